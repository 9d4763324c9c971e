"""Marking a run, keeping its fix, and testing that on other questions."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from triplescope.agent.debug.interventions import checked, edit
from triplescope.agent.debug.provenance import iris_in_query
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.sessions import events as ev
from triplescope.tui.dialogs.picker import Choice, Picker
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.keys import Group
from triplescope.tui.panes.agent import AgentPane
from triplescope.workspace.formatting import gist

if TYPE_CHECKING:
    from triplescope.workspace.cards import CardEditor

_IMPROVING = Group("Improving the agent", 42, live_only=True)


class Improving:
    """Acts on the run under the Agent pane's cursor. What these actions need is slow to import."""

    def __init__(self, agent: AgentPane) -> None:
        self._agent, self._app, self._state, self._place = agent, agent.app, agent.state, agent.place

    @property
    def _run(self) -> AgentRun:
        assert self._place is not None
        return self._place.run

    def _is_on_finished_run(self) -> bool:
        return self._agent.has_focus_within and bool(self._place and self._place.run.finished)

    def _choose(self, title: str, options: dict[tuple[str, str], Callable[[], None]]) -> None:
        """`options` are by their text and note."""
        chosen: list[str] = []
        choices = [Choice(text, note, str(place)) for place, (text, note) in enumerate(options)]
        self._app.push_screen(
            Picker(title, "Choose…", choices, chosen.append),
            lambda _: list(options.values())[int(chosen[0])]() if chosen else None,
        )

    def _has_alternatives(self) -> bool:
        return self._is_on_finished_run() and bool(self._run.finished and self._run.finished.alternatives)

    @_IMPROVING.action(
        "take_alternative",
        "O",
        "Alternative",
        "Take the alternative under the cursor, or else the likeliest",
        when=_has_alternatives,
    )
    def take_alternative(self) -> None:
        """In a fork, so that the first answer stays, and this one can be kept as an example."""
        run, row, agent = self._run, self._agent.list.row, self._agent.live.agent
        assert run.finished is not None
        pointed = re.search(r" alternative (\d+)", row.key) if row else None
        taken = run.finished.alternatives[int(pointed[1]) - 1 if pointed else 0]
        fork = agent.fork(run, run.steps[-1].number, keeps_call=True)
        self._agent.controller.emit(edit(fork, {"form": taken.form, "reading": str(taken.reading)}))
        agent.go_on()

    # Marking

    @_IMPROVING.action("mark_run", "Z", "Mark", "Mark the run right or wrong", when=_is_on_finished_run)
    def mark_run(self) -> None:
        run, mark = self._run, self._mark
        editor = self._agent.host.query_text.strip()
        assert run.finished is not None
        options: dict[tuple[str, str], Callable[[], None]] = {}
        if run.finished.status == "answered":
            options["Right", ""] = partial(mark, "right", "")
        options["Wrong", "with a note"] = partial(self._mark_wrong, "")
        if editor and editor.split() != run.finished.sparql.split():
            options[f"Wrong; the editor has the right query: {gist(editor)}", ""] = partial(
                self._mark_wrong, editor
            )
        if run.name in self._state.marks:
            options["Remove the mark", ""] = partial(mark, "", "")
        self._choose(f"Run {run.name} is", options)

    def _mark(self, verdict: ev.Verdict, note: str, sparql: str = "") -> None:
        self._agent.controller.emit(ev.RunMarked(self._run.name, verdict, note, sparql))

    def _mark_wrong(self, sparql: str) -> None:
        def submit(note: str) -> None:
            if sparql:
                check(sparql)
            self._mark("wrong", note and checked(note), with_declarations(sparql, self._state.prefixes))

        self._app.push_screen(
            Prompt("Mark it wrong", "What is wrong? You may leave this empty.", "Mark", submit)
        )

    # Keeping a fix

    @_IMPROVING.action(
        "keep_fix",
        "s",
        "Keep",
        "Keep the run's fix as a condition, a note or an example",
        when=_is_on_finished_run,
    )
    def keep_fix(self) -> None:
        from triplescope.workspace.fixes import fix_of

        run = self._run
        fix, end = fix_of(run), run.finished
        assert end is not None
        options: dict[tuple[str, str], Callable[[], None]] = {}
        if fix.is_general:
            changed = [key.replace("_", " ") for key in fix.setup]
            if fix.hints:
                changed.append("hint")
            what = ", ".join(changed)
            options[f"As a condition, for any graph ({what})", ""] = self._keep_condition
        if end.status == "answered" and not run.found_nothing:
            options["As an example on the card", ""] = partial(
                self._add_to_card, lambda cards: cards.add_example(run.started.question, end.sparql, end.form)
            )
        if terms := self._terms(run):
            options["As a note on the card", ""] = partial(self._keep_note, terms, " ".join(fix.hints))
        if not options:
            raise BadInput("This run has nothing to keep. Fork it, and mend it first.")
        self._choose(f"Keep the fix of run {run.name}", options)

    def _keep_condition(self) -> None:
        from triplescope.workspace.fixes import save_as_condition

        def submit(name: str) -> None:
            path = save_as_condition(self._run, name, self._agent.live.workspace.home)
            self._state.transient.conditions = ["default", name]
            key = self._agent.key("evaluate")
            self._agent.controller.on_notice(
                f"Wrote {path}. {key} tests it on other questions.", "information"
            )

        self._app.push_screen(Prompt("Keep as a condition", "Its name.", "Save", submit))

    def _terms(self, run: AgentRun) -> list[str]:
        """The classes and properties of its query; first those that its parent's lacks."""
        parent = self._state.runs.get(run.fork.parent) if run.fork else None
        ours, theirs = (
            iris_in_query(one.finished.sparql, run.prefixes) if one and one.finished else []
            for one in (run, parent)
        )
        known = {entry.iri for entry in (*run.summary.classes, *run.summary.properties)}
        known -= set(run.summary.typing)  # A note on `rdf:type` would reach no form.
        return sorted((iri for iri in ours if iri in known), key=lambda iri: iri in theirs)

    def _keep_note(self, terms: list[str], text: str) -> None:
        def ask(iri: str) -> None:
            def submit(note: str) -> None:
                if not note:
                    raise BadInput("Write a line first.")
                self._add_to_card(lambda cards: cards.add_note(iri, note))

            question = f"What should a model know about {one_line(shorten(iri))}?"
            self._app.push_screen(Prompt("Keep as a note", question, "Add", submit, value=text))

        shorten = self._run.prefixes.shorten
        self._choose("A note on", {(shorten(iri), ""): partial(ask, iri) for iri in terms})

    def _add_to_card(self, add: Callable[["CardEditor"], Awaitable[None]]) -> None:
        from triplescope.workspace.cards import CardEditor

        controller, run = self._agent.live, self._run

        async def job() -> None:
            try:
                if run.current.source != self._state.graph_name:
                    raise BadInput(
                        f"That run was on {run.current.source}. Select it in the Sources pane first."
                    )
                await add(cards := CardEditor(controller.workspace))
            except GroundingError as error:
                controller.on_notice(f"It is not added. {error}", "error")
            else:
                self._state.transient.conditions = ["no_cards", "default"]
                controller.on_notice(f"Added to the card of {cards.name}.", "information")

        controller.jobs.start(f"keep {id(job)}", job())

    # Testing it

    @_IMPROVING.action(
        "evaluate",
        "G",
        "Evaluate",
        "Evaluate the agent on marked runs or a benchmark",
        when=lambda self: self._state.selected,
    )
    def evaluate(self) -> None:
        from triplescope.tui.screens.evaluation.live import start_or_show

        start_or_show(self._agent)
