"""The debugger's actions. A step that has run is changed in a fork, never in place."""

from collections.abc import Callable, Mapping
from functools import partial

from triplescope.agent.debug import interventions
from triplescope.agent.debug.causes import likely_cause
from triplescope.agent.debug.comparison import compare, side_of_run
from triplescope.agent.debug.timeline import arguments_of, query_key, query_of, state_of
from triplescope.agent.runs import FORM_TOOLS, AgentRun
from triplescope.agent.settings import checked_question
from triplescope.agent.tools import registry
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionError
from triplescope.sessions.steps import Step
from triplescope.tui.controller.replay import ReplayController
from triplescope.tui.dialogs.call_form import CallForm
from triplescope.tui.dialogs.picker import Checklist, Choice, Picker
from triplescope.tui.dialogs.text import Prompt, TextEditor
from triplescope.tui.keys import Group
from triplescope.tui.panes.agent import AgentPane
from triplescope.tui.panes.query.pane import QueryPane
from triplescope.tui.panes.transcript import Place
from triplescope.tui.screens.inspector import Inspected, Inspector
from triplescope.tui.screens.runs import ComparisonView, RunTree
from triplescope.workspace.comparison import Expected

_BREAKS = {
    "on_every_step": "Every step",
    "on_error": "An error",
    "on_empty": "An empty result",
    "on_answer": "The final answer",
}
_YOU = " you"
_DEBUGGER = Group("Debugger", 30, live_only=True)
_RUNS = Group("Runs", 40)


def _callable_tools(run: AgentRun) -> list[ev.Payload]:
    form_tools = registry.definitions(FORM_TOOLS) if run.current.form_prompt else []
    return [*run.current.tools, *form_tools]


class Debugger:
    """Acts on the run and step that were under the Agent pane's cursor when it was made."""

    def __init__(self, agent: AgentPane, query: QueryPane) -> None:
        self._agent, self._query, self._app, self._host = agent, query, agent.app, agent.host
        self._controller, self._state, self._place = agent.controller, agent.state, agent.place

    @property
    def _step(self) -> Step | None:
        """The step under the cursor; else the pending call; else the last step that was done."""
        run, step = self._at
        return step or next((step for step in reversed(run.steps) if step.call or step.is_done), None)

    # When the actions are available

    def _is_paused(self) -> bool:
        return self._state.paused_run is not None

    def _has_idle_focus(self) -> bool:
        """Whether the debugger's letter keys apply. They mean other things in other panes."""
        return self._state.transient.agent == "idle" and self._agent.has_focus_within

    def _can_change_run(self) -> bool:
        return self._has_idle_focus() and self._place is not None

    def _can_change_step(self) -> bool:
        return self._can_change_run() and self._step is not None

    def _can_change_call(self) -> bool:
        return self._can_change_run() and bool(self._step and self._step.call)

    def _can_give_query(self) -> bool:
        run = self._state.paused_run
        if run is None or not self._query.editor.has_focus:
            return False
        return bool(query_key(run.steps[-1]) if run.pending else run.next_number)

    def _can_play(self) -> bool:
        run = self._state.paused_run
        return self._has_idle_focus() and not (run and (run.pending or not run.next_number))

    def _can_inspect(self) -> bool:
        return self._agent.has_focus_within and bool(self._place and self._place.run.steps)

    @property
    def _at(self) -> Place:
        assert self._place is not None
        return self._place

    # Running

    @_DEBUGGER.action(
        "pause",
        "z,shift+f5",
        "Pause",
        "Pause the agent, once its model or tool has finished",
        when=lambda self: self._state.transient.agent == "working",
    )
    def pause(self) -> None:
        self._agent.live.agent.pause()

    @_DEBUGGER.action("go_on", "g,shift+f5", "Go on", "Let the paused agent go on", when=_is_paused)
    def go_on(self) -> None:
        self._agent.live.agent.go_on()

    @_DEBUGGER.action(
        "step_once", "n,shift+f6", "Step", "Let it take one turn or run one call", when=_is_paused
    )
    def step_once(self) -> None:
        self._agent.live.agent.go_on(one_step=True)

    @_DEBUGGER.action("breakpoints", "B,shift+f9", "Breaks", "Choose where the agent pauses")
    def breakpoints(self) -> None:
        self._agent.live.agent.with_mounted_tools(self._choose_breakpoints)

    def _choose_breakpoints(self, mounted: list[str]) -> None:
        points = self._state.breakpoints
        offered = state_of(self._place.run, 0).tool_names if self._place else []
        tools = dict.fromkeys([*offered, *mounted, *points.tools, *registry.ALWAYS, *registry.TOOLS])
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
        run, step = self._at.run, self._step
        assert step is not None
        if run is self._state.paused_run and not step.is_done:
            return run
        return self._agent.live.agent.fork(run, step.number, keeps_call=True)

    def _is_in_place(self) -> bool:
        run, step = self._at
        return run is self._state.paused_run and not (step and step.is_done)

    def _turn_number(self) -> int:
        run, step = self._at
        if step is None and run.finished and run.finished.status in ("answered", "drafted", "cancelled"):
            step = self._step
        return step.number if step else run.next_number

    def _before_turn(self) -> AgentRun:
        if self._is_in_place():
            return self._at.run
        return self._agent.live.agent.fork(self._at.run, self._turn_number(), keeps_call=False)

    def _change(self, run: Callable[[], AgentRun], event: Callable[[AgentRun], ev.RunEvent]) -> None:
        self._controller.emit(event(run()))
        self._show_the_pause()

    def _show_the_pause(self) -> None:
        self._agent.restore()
        self._host.go_to("agent", 1)

    @_DEBUGGER.action(
        "edit_call", "e", "Edit", "Edit the call; one that has run is forked", when=_can_change_call
    )
    def edit_call(self) -> None:
        step = self._step
        assert step is not None
        if not query_key(step):
            self._fill_in(step.name, arguments_of(step), self._before_call, interventions.edit)
            return
        self._before_call()
        self._agent.restore()
        self._query.load(with_declarations(query_of(step), self._at.run.prefixes), f"step {step.number}")
        self._write_in_editor()

    def _write_in_editor(self) -> None:
        self._host.go_to("query")
        key = self._agent.key("give_query", typing=True)
        self._controller.on_notice(
            f"Edit and try the query here. {key} gives it to the agent.", "information"
        )

    @_DEBUGGER.action(
        "give_query", "ctrl+g", "Give", "Give the editor's query to the paused agent", when=_can_give_query
    )
    def give_query(self) -> None:
        run, text = self._state.paused_run, self._query.editor.text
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
                _callable_tools(self._at.run),
                given,
                lambda new: self._change(run, lambda r: event(r, new)),
            )
        )

    @_DEBUGGER.action("skip", "x", "Skip", "Skip the call", when=_can_change_call)
    def skip(self) -> None:
        self._change(self._before_call, interventions.skip)

    @_DEBUGGER.action(
        "replace_result", "r", "Replace", "Replace the call's result, or the brief", when=_can_change_step
    )
    def replace_result(self) -> None:
        step = self._step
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

    @_DEBUGGER.action("hint", "H", "Hint", "Give the model a hint before this step", when=_can_change_run)
    def hint(self) -> None:
        def submit(text: str) -> None:
            if not text:
                raise BadInput("The hint is empty. Type one, or cancel.")
            text = interventions.checked(text)
            self._change(self._before_turn, lambda run: ev.Hinted(run.name, text))

        self._app.push_screen(Prompt("Hint", "The model reads it before its next turn.", "Add", submit))

    def change_prompt(self) -> None:
        prompt = interventions.prompt_of(self._at.run)
        self._edit_text("The system prompt", prompt, self._before_turn, interventions.change_prompt)

    def change_instruction(self) -> None:
        title, text = "What is added to the system prompt", self._at.run.current.instruction
        self._edit_text(title, text, self._before_turn, interventions.change_instruction)

    def change_tools(self) -> None:
        now = state_of(self._at.run).tool_names
        choices = [
            Choice(name, "", name)
            for name in dict.fromkeys([*now, *state_of(self._at.run, 0).tool_names, *registry.TOOLS])
            if name not in registry.ALWAYS
        ]

        def apply(names: list[str]) -> None:
            self._change(self._before_turn, lambda run: interventions.change_tools(run, names))

        self._app.push_screen(Checklist("The model's tools", choices, now, apply))

    def change_model(self) -> None:
        agent = self._agent.live.agent
        modes = {f" {mode}": mode for mode in ("auto", "tools", "guided", "form")}
        choices = [Choice(f"The same model, mode {mode}", "", value) for value, mode in modes.items()]
        choices += (Choice(name, "profile", name) for name in agent.profiles)

        def choose(value: str) -> None:
            if value == _YOU:
                self._change(self._before_turn, interventions.hand_over)
            elif value in modes:
                agent.change_model(self._before_turn, mode=modes[value])
            elif value in agent.profiles:
                agent.change_model(self._before_turn, profile=value)
            else:
                agent.change_model(self._before_turn, name=value.strip())

        choices.append(Choice("You, by hand", "needs no server", _YOU))
        self._app.push_screen(
            Picker("Go on with", "Choose, or type a model's name…", choices, choose, takes_text=True)
        )

    def again(self) -> None:
        self._agent.live.agent.fork(self._at.run, self._turn_number(), keeps_call=False)
        self._show_the_pause()

    # Playing the model

    @_DEBUGGER.action(
        "play", "m,shift+f7", "Play", "Play the model: pick the tool calls yourself", when=_can_play
    )
    def play(self) -> None:
        if (run := self._state.paused_run) is None:

            def start(question: str) -> None:
                self._agent.live.agent.ask(checked_question(question), is_manual=True)

            words = "What is the question? You then pick each tool call; no server is needed."
            self._app.push_screen(
                Prompt("Play the model", words, "Start", start, value=self._agent.input.value)
            )
            return
        functions = [tool["function"] for tool in _callable_tools(run)]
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
        last = next(filter(None, map(query_of, reversed(run.steps))), self._query.editor.text)
        given = {"sparql": last} if tool == "answer" else {}
        self._app.push_screen(CallForm(tool, _callable_tools(run), given, partial(self._play, tool)))

    def _play(self, tool: str, arguments: Mapping[str, object]) -> None:
        run = self._state.paused_run
        assert run is not None
        self._change(lambda: run, lambda run: interventions.play(run, tool, arguments))
        self.step_once()

    @_DEBUGGER.action(
        "fork",
        "F",
        "Fork",
        "Fork at this step, with another call, result, prompt, toolset or model",
        when=_can_change_run,
    )
    def fork(self) -> None:
        step = self._step
        has_call, is_in_place = bool(step and step.call), self._is_in_place()
        offered = {
            "edit_call": has_call and "Edit the call",
            "replace_result": step and f"Replace the {'result' if step.number else 'brief'}",
            "skip": has_call and "Skip the call",
            "hint": "Add a hint",
            "change_prompt": "Change the prompt",
            "change_instruction": "Change the instruction",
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
            lambda _: self._run_chosen(chosen[0]) if chosen else None,
        )

    def _run_chosen(self, method: str) -> None:
        """Runs what a dialog chose and reports its errors, as `Workbench.action_do` would."""
        try:
            getattr(self, method)()
        except (BadInput, SessionError) as error:
            self._controller.on_notice(str(error), "error")

    # Looking

    @_RUNS.action(
        "inspect",
        "v",
        "Inspect",
        "Inspect the step: request, reply, result, queries and IRIs",
        when=_can_inspect,
    )
    def inspect(self, number: int | None = None) -> None:
        run = self._at.run

        def closed(inspected: Inspected | None) -> None:
            if inspected is None:
                return
            self._host.go_to("agent", -1)
            self._agent.point_at(run.name, inspected.step)
            self._controller.select_step(run.name, inspected.step)
            if inspected.command:
                self._place = Place(run, run.step(inspected.step))
                self._run_chosen(inspected.command)

        step = self._at.step or next(
            (s for s in run.steps if s.found_nothing or (s.outcome and s.outcome.failed)), run.steps[-1]
        )
        can_fork = self._controller.is_live and self._state.transient.agent == "idle"
        number = step.number if number is None else number
        self._app.push_screen(Inspector(run, number, can_fork=can_fork, expected=self._expected), closed)

    @property
    def _expected(self) -> Expected | None:
        return self._controller.expected if isinstance(self._controller, ReplayController) else None

    def inspect_cause(self, run: AgentRun) -> None:
        """Opens the inspector on an evaluation's run, at the step that most likely led it astray."""
        if self._expected and (cause := likely_cause(run, self._expected.sparql)):
            self._place = Place(run)
            self.inspect(cause.step)

    @_RUNS.action(
        "compare",
        "D",
        "Compare",
        "Compare the run with its parent, or with the run before",
        when=lambda self: len(self._state.runs) > 1,
    )
    def compare(self, other: str = "") -> None:
        run, names = self._at.run, list(self._state.runs)
        place = names.index(run.name)
        other = other or (run.fork.parent if run.fork else names[place - 1 if place else 1])
        first, second = sorted((other, run.name), key=names.index)
        sides = (
            side_of_run(self._state.runs[name], f"Run {name}", self._state.labels) for name in (first, second)
        )
        self._app.push_screen(ComparisonView(compare(*sides)))

    @_RUNS.action(
        "tree", "T", "Forks", "Show the runs and their forks as a tree", when=lambda self: self._state.runs
    )
    def tree(self) -> None:
        def go_to(name: str | None) -> None:
            if name:
                self._host.go_to("agent", -1)
                self._agent.point_at(name, None)

        self._app.push_screen(RunTree(self._state.runs, self._at.run.name, self.compare), go_to)
