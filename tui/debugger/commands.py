"""What the debugger's keys do. A step that has run is changed in a fork, never in place."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from triplescope.agent.debug import interventions
from triplescope.agent.debug.comparison import compare, side_of_run
from triplescope.agent.debug.timeline import arguments_of, query_key, query_of, state_of
from triplescope.agent.llm.protocol import ModelSettings
from triplescope.agent.prompts import system_prompt
from triplescope.agent.runs import AgentRun
from triplescope.agent.settings import checked_question
from triplescope.agent.tools import registry
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.sessions import events as ev
from triplescope.tui.debugger.availability import target_step
from triplescope.tui.dialogs.call_form import CallForm
from triplescope.tui.dialogs.picker import Checklist, Choice, Picker
from triplescope.tui.dialogs.text import Prompt, TextEditor
from triplescope.tui.panes.transcript import Place
from triplescope.tui.screens.inspector import Inspected, Inspector
from triplescope.tui.screens.runs import ComparisonView, RunTree

if TYPE_CHECKING:
    from triplescope.tui.workbench import Workbench

_BREAKS = {
    "on_every_step": "Every step",
    "on_error": "An error",
    "on_empty": "An empty result",
    "on_answer": "The final answer",
}
_YOU = " you"


class DebuggerCommands:
    def __init__(self, screen: "Workbench") -> None:
        self._screen, self._app, self._controller = screen, screen.app, screen.controller
        self._state = screen.controller.state
        self._place = screen.agent.place

    @property
    def _at(self) -> Place:
        assert self._place is not None
        return self._place

    # Running

    def pause(self) -> None:
        self._screen.live.agent.pause()

    def go_on(self) -> None:
        self._screen.live.agent.go_on()

    def step_once(self) -> None:
        self._screen.live.agent.go_on(one_step=True)

    def breakpoints(self) -> None:
        points = self._state.breakpoints
        offered = state_of(self._place.run, 0).tool_names if self._place else []
        tools = dict.fromkeys([*offered, *points.tools, *registry.ALWAYS, *registry.TOOLS])
        choices = [Choice(text, "", name) for name, text in _BREAKS.items()]
        choices += (Choice(name, "before this tool", name) for name in tools)

        def apply(chosen: list[str]) -> None:
            every_step, error, empty, answer = (name in chosen for name in _BREAKS)
            self._controller.emit(
                ev.Breakpoints(every_step, error, empty, answer, tuple(n for n in chosen if n in tools))
            )

        ticked = [*(name for name in _BREAKS if getattr(points, name)), *points.tools]
        self._app.push_screen(Checklist("Pause the agent at", choices, ticked, apply))

    # Changing a step

    def _before_call(self) -> AgentRun:
        """The run, paused before the step's tool: itself if it is there, and else a fork."""
        run, step = self._at.run, target_step(self._at)
        assert step is not None
        if run is self._state.paused_run and not step.is_done:
            return run
        return self._screen.live.agent.fork(run, step.number, keeps_call=True)

    def _is_in_place(self) -> bool:
        run, step = self._at
        return run is self._state.paused_run and not (step and step.is_done)

    def _turn_number(self) -> int:
        run, step = self._at
        if step is None and run.finished and run.finished.status in ("answered", "cancelled"):
            step = target_step(self._at)
        return step.number if step else run.next_number

    def _before_turn(self) -> AgentRun:
        if self._is_in_place():
            return self._at.run
        return self._screen.live.agent.fork(self._at.run, self._turn_number(), keeps_call=False)

    def _change(self, run: Callable[[], AgentRun], event: Callable[[AgentRun], ev.RunEvent]) -> None:
        self._controller.emit(event(run()))
        self._show_the_pause()

    def _show_the_pause(self) -> None:
        self._screen.agent.restore()
        self._screen.action_go_to("agent", 1)

    def edit_call(self) -> None:
        step = target_step(self._at)
        assert step is not None
        if not query_key(step):
            self._fill_in(step.name, arguments_of(step), self._before_call, interventions.edit)
            return
        self._before_call()
        self._screen.agent.restore()
        self._screen.editor.load(
            with_declarations(query_of(step), self._at.run.prefixes), f"step {step.number}"
        )
        self._write_in_editor()

    def _write_in_editor(self) -> None:
        self._screen.action_go_to("query")
        key = self._screen.agent.key("give_query", typing=True)
        self._controller.on_notice(
            f"Edit and try the query here. {key} gives it to the agent.", "information"
        )

    def give_query(self) -> None:
        run, text = self._state.paused_run, self._screen.editor.editor.text
        assert run is not None
        if not text.strip():
            raise BadInput("The editor is empty. Write a query first.")
        self._app.clear_notifications()
        if run.pending:
            step = run.steps[-1]
            self._change(
                lambda: run, lambda run: interventions.edit(run, arguments_of(step) | {query_key(step): text})
            )
        else:
            self._play("execute_query", {"query": text})

    def _fill_in(
        self,
        tool: str,
        given: Mapping[str, object],
        run: Callable[[], AgentRun],
        event: Callable[[AgentRun, Mapping[str, object]], ev.RunEvent],
    ) -> None:
        self._app.push_screen(
            CallForm(
                tool,
                self._at.run.current.tools,
                given,
                lambda new: self._change(run, lambda r: event(r, new)),
            )
        )

    def skip(self) -> None:
        self._change(self._before_call, interventions.skip)

    def replace_result(self) -> None:
        step = target_step(self._at)
        assert step is not None
        title = f"What the model is given by step {step.number}" if step.number else "The brief"
        self._edit_text(title, step.shown, self._before_call, interventions.replace_result)

    def _edit_text(
        self,
        title: str,
        text: str,
        run: Callable[[], AgentRun],
        event: Callable[[AgentRun, str], ev.RunEvent],
    ) -> None:
        def submit(new: str) -> None:
            new = interventions.checked(new)
            self._change(run, lambda r: event(r, new))

        self._app.push_screen(TextEditor(title, text, submit))

    def hint(self) -> None:
        def submit(text: str) -> None:
            if not text:
                raise BadInput("The hint is empty. Type one, or cancel.")
            text = interventions.checked(text)
            self._change(self._before_turn, lambda run: ev.Hinted(run.name, text))

        self._app.push_screen(Prompt("Hint", "The model reads it before its next turn.", "Add", submit))

    def change_prompt(self) -> None:
        prompt = system_prompt(state_of(self._at.run))
        self._edit_text("The system prompt", prompt, self._before_turn, interventions.change_prompt)

    def change_tools(self) -> None:
        now = state_of(self._at.run).tool_names
        choices = [
            Choice(name, "", name)
            for name in dict.fromkeys([*now, *registry.TOOLS])
            if name not in registry.ALWAYS
        ]

        def apply(names: list[str]) -> None:
            self._change(self._before_turn, lambda run: interventions.change_tools(run, names))

        self._app.push_screen(Checklist("The model's tools", choices, now, apply))

    def change_model(self) -> None:
        agent = self._screen.live.agent
        now = agent.settings
        options: dict[str, Callable[[], ModelSettings]] = {
            f" {mode}": partial(replace, now, mode=mode) for mode in ("auto", "tools", "guided")
        }
        choices = [Choice(f"{now.name or 'This server'}, mode{mode}", "", mode) for mode in options]
        choices += (Choice(name, "profile", name) for name in agent.profiles)
        options |= agent.profiles

        def choose(value: str) -> None:
            if value == _YOU:
                self._change(self._before_turn, lambda run: interventions.change_model(run, None))
            else:
                agent.change_model(
                    options[value]() if value in options else replace(now, name=value.strip()),
                    self._before_turn,
                )

        choices.append(Choice("You, by hand", "needs no server", _YOU))
        self._app.push_screen(
            Picker("Go on with", "Choose, or type a model's name…", choices, choose, takes_text=True)
        )

    def again(self) -> None:
        self._screen.live.agent.fork(self._at.run, self._turn_number(), keeps_call=False)
        self._show_the_pause()

    def fork(self) -> None:
        step = target_step(self._at)
        has_call, is_in_place = bool(step and step.call), self._is_in_place()
        offered = {
            "edit_call": has_call and "Edit the call",
            "replace_result": step and f"Replace the {'result' if step.number else 'brief'}",
            "skip": has_call and "Skip the call",
            "hint": "Add a hint",
            "change_prompt": "Change the prompt",
            "change_tools": "Change the tools",
            "change_model": "Change the model",
            "again": (has_call or not is_in_place) and "Let the model take the turn again",
        }
        title = (
            "Change the paused run"
            if is_in_place
            else f"Fork run {self._at.run.name} at step {self._turn_number()}"
        )
        chosen: list[str] = []
        choices = [Choice(text, "", name) for name, text in offered.items() if isinstance(text, str)]
        self._app.push_screen(
            Picker(title, "Choose a change…", choices, chosen.append),
            lambda _: self._screen.do(self, chosen[0]) if chosen else None,
        )

    # Playing the model

    def play(self) -> None:
        if (run := self._state.paused_run) is None:

            def start(question: str) -> None:
                self._screen.live.agent.ask(checked_question(question), is_manual=True)

            words = "What is the question? You then pick each tool call; no server is needed."
            self._app.push_screen(
                Prompt("Play the model", words, "Start", start, value=self._screen.agent.input.value)
            )
            return
        functions = [tool["function"] for tool in run.current.tools]
        choices = [Choice(f"{f['name']}: {f.get('description', '')}", "", f["name"]) for f in functions]
        chosen: list[str] = []
        self._app.push_screen(
            Picker("Call a tool", "Choose a tool…", choices, chosen.append),
            lambda _: self._call(run, chosen[0]) if chosen else None,
        )

    def _call(self, run: AgentRun, tool: str) -> None:
        if tool == "execute_query":
            self._write_in_editor()
            return
        last = next(filter(None, map(query_of, reversed(run.steps))), self._screen.editor.editor.text)
        given = {"sparql": last} if tool == "answer" else {}
        self._app.push_screen(CallForm(tool, run.current.tools, given, partial(self._play, tool)))

    def _play(self, tool: str, arguments: Mapping[str, object]) -> None:
        run = self._state.paused_run
        assert run is not None
        self._change(lambda: run, lambda run: interventions.play(run, tool, arguments))
        self.step_once()

    # Looking

    def inspect(self) -> None:
        run = self._at.run

        def closed(inspected: Inspected | None) -> None:
            if inspected is None:
                return
            self._screen.action_go_to("agent", -1)
            self._screen.agent.point_at(run.name, inspected.step)
            self._controller.select_step(run.name, inspected.step)
            if inspected.command:
                self._place = Place(run, run.step(inspected.step))
                self._screen.do(self, inspected.command)

        step = self._at.step or next(
            (s for s in run.steps if s.found_nothing or (s.outcome and s.outcome.failed)), run.steps[-1]
        )
        can_fork = self._controller.is_live and self._state.transient.agent == "idle"
        self._app.push_screen(Inspector(run, step.number, can_fork=can_fork), closed)

    def compare(self, other: str = "") -> None:
        run, names = self._at.run, list(self._state.runs)
        place = names.index(run.name)
        other = other or (run.fork.parent if run.fork else names[place - 1 if place else 1])
        first, second = sorted((other, run.name), key=names.index)
        sides = (
            side_of_run(self._state.runs[name], f"Run {name}", self._state.labels) for name in (first, second)
        )
        self._app.push_screen(ComparisonView(compare(*sides)))

    def tree(self) -> None:
        def go_to(name: str | None) -> None:
            if name:
                self._screen.action_go_to("agent", -1)
                self._screen.agent.point_at(name, None)

        self._app.push_screen(RunTree(self._state.runs, self._at.run.name, self.compare), go_to)
