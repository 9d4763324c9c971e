"""Asking the agent, and watching it work."""

from collections.abc import Iterator

from textual.app import ComposeResult
from textual.widget import Widget

from triplescope.agent.debug.interventions import YOUR_TURN, in_words
from triplescope.agent.debug.timeline import query_of
from triplescope.agent.llm.local.install import NAME as BUILT_IN_MODEL
from triplescope.agent.llm.protocol import VLLM_COMMAND
from triplescope.agent.runs import AgentRun
from triplescope.agent.settings import checked_question
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.completion import Option
from triplescope.grounding.model.hits import Hit
from triplescope.grounding.model.results import iris_in
from triplescope.grounding.model.terms import Term
from triplescope.sessions.events import Hinted, UserAsked
from triplescope.tui.controller.base import Controller
from triplescope.tui.dialogs.base import Confirm
from triplescope.tui.keys import ACTIONS
from triplescope.tui.layout import Demand
from triplescope.tui.panes.base import TERM_KEYS, Pane
from triplescope.tui.panes.transcript import (
    FINAL_ROWS,
    MORE_STEPS,
    Place,
    RunRows,
    button_rows,
    step_key,
    streaming_rows,
)
from triplescope.tui.widgets.editor import Suggestions
from triplescope.tui.widgets.question_box import QuestionBox
from triplescope.workspace.rows import Row, Span, iri_span, message, wrapped

_ASK = "Ask a question…"
_REPLY = "Type a number, or a reply…"


class AgentPane(Pane):
    NAME = "agent"

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.input = QuestionBox(_ASK, self._earlier_questions)
        self.input.suggestions = Suggestions(self.input.take)
        self.input.display = controller.is_live
        self._runs = RunRows(self._ending_buttons)
        self._latest: AgentRun | None = None
        self._labelled: AgentRun | None = None
        self._was_paused = False

    @property
    def keys(self) -> tuple[str, ...]:
        if self.state.paused_run and self.controller.is_live:
            return ("go_on", "step_once", "edit_call", "play", "inspect", "fork", "stop", "breakpoints")
        return (
            "pause",
            "agent_query",
            "inspect",
            "fork",
            "compare",
            "mark_run",
            "keep_fix",
            "evaluate",
            "breakpoints",
            "new_conversation",
            *TERM_KEYS,
        )

    @property
    def stops(self) -> list[Widget]:
        return [self.input, self.list] if self.controller.is_live else [self.list]

    @property
    def term(self) -> Term | None:
        return self.list.term if self.list.has_focus else None

    @property
    def is_busy(self) -> bool:
        return self.state.transient.agent != "idle" or self.state.open_run is not None

    @property
    def place(self) -> Place | None:
        """The run and step under the cursor, or else the latest run."""
        row = self.list.row if self.list.has_focus else None
        drawn = self._runs.places.get(row.key) if row else None
        if drawn and (run := self.state.runs.get(drawn.run.name)):
            return Place(run, drawn.step and run.step(drawn.step.number))
        return Place(run) if (run := self.state.latest_run) else None

    @property
    def sparql(self) -> str:
        """The query under the cursor, or else that run's last."""
        if (place := self.place) is None:
            return ""
        run, step = place
        query = (query_of(step) if step else "") or (run.finished.sparql if run.finished else "")
        return query or next(filter(None, map(query_of, reversed(run.steps))), "")

    @property
    def demand(self) -> Demand:
        state = self.state
        is_starting = state.transient.model_setup or state.transient.waiting_question
        return Demand(is_idle=not (state.runs or state.pinned or is_starting or self.input.value))

    def compose(self) -> ComposeResult:
        yield self.list
        yield self.input
        if self.input.suggestions:
            yield self.input.suggestions

    def rows(self, width: int) -> list[Row]:
        state = self.state
        rows = self._runs.of(state, width)
        gap = [Row()] if rows else []
        if run := state.paused_run:  # The controls come last, which is where the cursor rests.
            return [*rows, *self._standing_rows(), *self._paused_rows(run, width)]
        if not self.controller.is_live:
            rows = rows or message("No question has been asked yet.", width)
        elif progress := state.transient.model_setup:
            rows += [*gap, *message(f"Setting up {BUILT_IN_MODEL}. The other panes work meanwhile.", width)]
            rows.append(Row([Span(progress.drawn(max(width - 20, 4)), "warning")]))
            rows += button_rows([self._button("stop")], width, "controls")
        elif state.transient.waiting_question:
            rows += [*gap, *self._working("Starting…", width)]
        elif self.is_busy:
            rows += streaming_rows(state.open_run, state.transient.stream, width) if state.open_run else ()
            rows += self._working("Pausing…" if state.transient.agent == "pausing" else "Working…", width)
        elif not rows or state.transient.server.state in ("absent", "failed"):
            rows += [*gap, *self._server_rows(width)]
        return [*rows, *self._standing_rows()]

    def _standing_rows(self) -> list[Row]:
        state, rows = self.state, []
        for pinned in state.pinned:
            name = iri_span(pinned, state.prefixes, "entity", state.labels.get(pinned, ""))
            rows.append(Row([Span("Pinned ", "warning"), name], key=f"pin {pinned}"))
        if points := in_words(state.breakpoints):
            text = Span(
                one_line(f"Breaks at {', '.join(points)}"),
                "muted",
                action="screen.do('breakpoints')",
                shrinks=True,
            )
            rows.append(Row([Span("◆ ", "error"), text], key="breakpoints"))
        return rows

    def subtitle(self) -> str:
        server = self.state.transient.server
        if not self.controller.is_live:
            return one_line(self._latest.current.model) if self._latest else ""
        return {"unknown": "", "ready": server.detail, "absent": "no server", "failed": "server error"}[
            server.state
        ]

    def show(self) -> None:
        latest, is_paused = self.state.latest_run, bool(self.state.paused_run) and self.controller.is_live
        if is_paused != self._was_paused:
            self._was_paused, self.list.is_following = is_paused, True
            is_asked = is_paused and bool(latest and latest.open_question)
            self.input.placeholder = _REPLY if is_asked else "Add a hint…" if is_paused else _ASK
            if is_paused and not is_asked and self.input.has_focus:
                self.call_after_refresh(self._leave_empty_box)
        if latest is not self._latest:
            self._latest = latest
            self.list.is_following = True
            # The box keeps a question until a run takes it, so one that finds no server is not lost.
            if latest and latest.started.model and latest.started.question == self.input.value.strip():
                self.input.show("")
        if latest and latest.result and latest is not self._labelled:
            self._labelled = latest
            self.controller.want_labels(iris_in(latest.result.rows[:FINAL_ROWS]))
        super().show()

    def _leave_empty_box(self) -> None:
        """Moves the focus out of an empty question box, so that the debugger's letter keys work."""
        if self.input.has_focus and not self.input.value:
            self.list.focus()

    def restore(self) -> None:
        self.list.is_following = True
        self.show()

    def flip(self, row: Row) -> None:
        super().flip(row)
        place = self._runs.places.get(row.key)
        if place and place.step and row.key == step_key(place.run.name, place.step.number):
            self.controller.select_step(place.run.name, place.step.number)

    def point_at(self, run: str, step: int | None) -> None:
        key = f"{run} question:0" if step is None else step_key(run, step)
        if step is not None and (fork := self.state.runs[run].fork) and step < fork.step:
            self.controller.fold(self.NAME, f"{run} reused", True)
        self.list.is_following = False
        self.list.rebuild(cursor_key=key)
        while key not in self._runs.places and any(row.key.startswith("earlier") for row in self.list.rows):
            self._runs.steps_shown *= 2
            self.list.rebuild(cursor_key=key)

    def _earlier_questions(self) -> list[str]:
        """The questions that were asked before, this session's first."""
        asked_here = (run.started.question for run in reversed(self.state.runs.values()))
        return list(dict.fromkeys([*asked_here, *self.live.library.questions()]))

    def on_completing_box_typed(self, event: QuestionBox.Typed) -> None:
        box, summary, phrases = self.input, self.state.summary, self.input.phrases
        if not (phrases and summary):
            return
        names = [
            Option(one_line(entry.label or local_name(entry.iri)), role, note=role)
            for role, entries in (("class", summary.classes), ("property", summary.properties))
            for entry in entries
        ]
        box.offer(names)

        def add(hits: list[Hit]) -> None:
            if box.phrases == phrases and box.has_focus and box.wants_suggestions:
                kinds = summary.labels()
                found = (
                    Option(one_line(hit.label), "entity", note=kinds.get(kind) or local_name(kind))
                    for hit in hits
                    for kind in hit.classes[:1] or [""]
                )
                box.offer([*names, *found])

        # An endpoint is not searched for every word of a sentence.
        name = next((phrase for phrase in phrases if all(w[0].isupper() for w in phrase.split()[:-1])), "")
        is_local = all(source.kind != "endpoint" for source in self.state.selected)
        if name and (is_local or event.is_asked or (name[0].isupper() and not box.value.startswith(name))):
            self.controller.suggest_entities(phrases[-1] if box.value.startswith(name) else name, None, add)

    def on_question_box_submitted(self) -> None:
        if not self.input.value.strip():
            return
        text, run = checked_question(self.input.value), self.state.paused_run
        if run and run.open_question:
            self.action_reply(text)
        elif run:
            self.controller.emit(Hinted(run.name, text))
            self.input.show("")
            self.list.focus()
        else:
            self.live.library.remember_question(text, self.state.graph_name)
            self.live.agent.ask(text)

    def action_reply(self, text: str) -> None:
        try:
            self.live.agent.reply(text)
        except BadInput as error:
            self.controller.on_notice(str(error), "warning")
        else:
            self.input.show("")

    def action_show_earlier(self) -> None:
        self._runs.steps_shown += MORE_STEPS
        self.show()

    def action_copy_command(self) -> None:
        self.app.copy_to_clipboard(VLLM_COMMAND)
        self.notify("Copied the vllm command.")

    def action_use_built_in(self) -> None:
        if self.is_busy:
            return
        agent, latest = self.live.agent, self.state.latest_run
        unanswered = latest.started.question if latest and not latest.started.model else ""
        question = unanswered if unanswered == self.input.value.strip() else ""
        try:
            needs = agent.built_in_needs()
        except BadInput as error:
            self.controller.on_notice(str(error), "warning")
            return
        if needs:
            dialog = Confirm("Run a model here", needs, "Download")
            self.app.push_screen(dialog, lambda yes: agent.use_built_in(question) if yes else None)
        else:
            agent.use_built_in(question)

    def _button(self, name: str, label: str = "") -> Span:
        key = ACTIONS[name]
        return Span(self.labelled(label or key.label, name), "accent", action=f"screen.{key.command}")

    def _ending_buttons(self, run: AgentRun) -> list[Span]:
        has_query = self.controller.is_live and run.finished and run.finished.sparql
        buttons = [self._button("agent_query", "Open in the editor")] if has_query else []
        if self.controller.is_live and run.finished and run.finished.alternatives:
            buttons.append(self._button("take_alternative", "Take an alternative"))
        return [*buttons, self._button("inspect"), *([self._button("compare")] if run.fork else [])]

    def _working(self, text: str, width: int) -> list[Row]:
        buttons = [self._button("pause"), self._button("stop")]
        return [Row([Span(f"● {text}", "warning")], key="working"), *button_rows(buttons, width, "controls")]

    def _paused_rows(self, run: AgentRun, width: int) -> Iterator[Row]:
        if run.open_question:
            yield from self._option_rows(run.open_question, width)
            return
        what = (
            f"step {run.next_number}"
            if run.pending
            else "the model's turn"
            if run.next_number
            else "the brief"
        )
        is_yours = run.paused == YOUR_TURN and not run.pending
        text = "Your turn: choose a tool" if is_yours else f"Paused before {what}: {run.paused}"
        yield from wrapped([Span(f"▶ {text}", "warning")], width, key="paused")
        if self.controller.is_live:
            names = [] if is_yours else ["go_on", "step_once"]
            names += (
                ["edit_call", "skip", "replace_result"]
                if run.pending
                else ["play"]
                if run.next_number
                else []
            )
            buttons = [
                *map(self._button, names),
                self._button("fork", "More"),
                self._button("stop"),
            ]
            yield from button_rows(buttons, width, "controls")

    def _option_rows(self, asked: UserAsked, width: int) -> Iterator[Row]:
        is_live = self.controller.is_live
        for number, option in enumerate(asked.options, start=1):
            span = Span(f"{number}. {option.text}", "accent", action=f"reply('{number}')" if is_live else "")
            yield from wrapped([span], width, 4, f"option {number}")
        if is_live:
            go_on = self._button("go_on", "Go on with no reply")
            yield from button_rows([go_on, self._button("stop")], width, "controls")

    def _server_rows(self, width: int) -> Iterator[Row]:
        server = self.state.transient.server
        if server.state in ("absent", "failed"):
            yield from message(server.detail, width, "warning" if server.state == "absent" else "error")
        else:
            yield from message("Ask about the graph in plain words. Every step shows here.", width, "text")
        if server.state == "unknown":
            yield Row()
        if server.state != "ready":
            offer = Span(f"Run {BUILT_IN_MODEL} here, with no server", "accent", action="use_built_in")
            yield from wrapped([offer], width, key="built in")
        if server.state == "absent" and self.state.runs:  # In short, so that the run above stays in view.
            yield Row([Span("Copy the vllm serve command", "accent", action="copy_command")], key="copy")
        elif server.state in ("unknown", "absent"):
            yield Row()
            where = f" at {server.address}" if server.state == "unknown" else ""
            lines = VLLM_COMMAND.replace(" --", " \\\n  --").splitlines()
            fits = max(map(len, lines)) <= width
            yield from message(f"Or use a model server{where}.{' To start one:' if fits else ''}", width)
            yield from (Row(), *(Row([Span(line, "literal")]) for line in lines), Row()) if fits else ()
            copy = "Copy this command" if fits else "Copy the vllm command"
            yield Row([Span(copy, "accent", action="copy_command")], key="copy")
            yield Row()
            yield from message("The other panes work without it.", width)
            yield Row([Span("Play the model yourself", "accent", action="screen.do('play')")], key="play")
