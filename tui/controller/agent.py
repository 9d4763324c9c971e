"""Running the agent from the workbench: starting, pausing, stepping and forking, and its server."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial

from triplescope.agent.config import NO_MODEL, plan
from triplescope.agent.debug import interventions
from triplescope.agent.debug.interventions import YOUR_TURN, reason_to_pause
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import ModelError, ModelSettings, NoServer
from triplescope.agent.loop import Agent
from triplescope.agent.runs import AgentRun
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.registry import PLUGIN_PROBLEMS
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.sessions import events as ev
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.connection import Connection
from triplescope.tui.controller.query import label_late_rows
from triplescope.workspace.session_state import ServerStatus
from triplescope.workspace.settings import load

_EVERY_STEP = ev.Breakpoints(on_every_step=True)


class AgentController:
    def __init__(self, controller: Controller, connection: Callable[[], Connection]) -> None:
        self._controller, self._state, self._connection = controller, controller.state, connection
        self.settings = connection().workspace.settings.model
        self._model = ServerModel(self.settings)
        self._served = NO_MODEL
        self._agent: Agent | None = None
        for problem in PLUGIN_PROBLEMS:
            controller.on_notice(problem, "warning")

    @property
    def profiles(self) -> dict[str, Callable[[], ModelSettings]]:
        """The models that the settings name. Each is read only when it is chosen."""
        workspace = self._connection().workspace

        def read(name: str) -> ModelSettings:
            return load(workspace.home.settings_file, profile=name).model

        return {name: partial(read, name) for name in workspace.settings.models}

    async def aclose(self) -> None:
        await self._model.aclose()

    async def find_server(self) -> None:
        address = self._model.server
        try:
            self._served = await self._model.connect()
            status = ServerStatus(address, "ready", self._model.name)
        except ModelError as error:
            self._served = NO_MODEL
            status = ServerStatus(address, "absent" if isinstance(error, NoServer) else "failed", str(error))
        self._state.transient.server = status
        self._controller.on_change(["agent"])

    def ask(self, question: str, *, is_manual: bool = False) -> None:
        if self._controller.jobs.running("agent"):
            self._controller.on_notice("The agent is still working. Stop it first, or wait.", "warning")
            return
        self._state.transient.waiting_question = question
        self._start(self._ask(question, is_manual))

    def go_on(self, *, one_step: bool = False) -> None:
        if run := self._state.paused_run:
            self._start(self._go_on(run, one_step))

    def reply(self, text: str) -> None:
        if (run := self._state.paused_run) and run.open_question:
            self._emit(interventions.reply(run, text))
            self.go_on()

    def pause(self) -> None:
        """It takes effect once the model or the tool has finished, so nothing is asked for twice."""
        if self._state.transient.agent == "working":
            self._state.transient.agent = "pausing"
            self._controller.on_change(["agent"])

    def stop(self) -> None:
        self._controller.jobs.cancel("agent")
        if self._agent is not None:
            self._agent.finish("stopped")
        if run := self._state.open_run:
            self._emit(ev.RunFinished(run.name, "stopped"))
        self._set_idle()

    def fork(self, run: AgentRun, step: int, *, keeps_call: bool) -> AgentRun:
        self._require_source(run)
        name = self._state.next_run_name
        self._emit(ev.RunForked(name, run.name, step, keeps_call))
        return self._state.runs[name]

    def change_model(self, settings: ModelSettings, target: Callable[[], AgentRun]) -> None:
        """Later questions use it too. `target` is asked for only once the server has answered."""
        self._start(self._change_model(settings, target))

    def _start(self, work: Coroutine[None, None, None]) -> None:
        async def guarded() -> None:
            try:
                await work
            except GroundingError as error:
                self._controller.on_notice(str(error), "error")
            except Exception:
                self._set_idle()
                raise
            self._set_idle()

        self._state.transient.agent = "working"
        self._controller.on_change(["agent"])
        self._controller.jobs.start("agent", guarded())

    def _set_idle(self) -> None:
        transient = self._state.transient
        self._agent, transient.agent, transient.waiting_question, transient.stream = None, "idle", "", {}
        self._controller.on_change(["agent"])

    @asynccontextmanager
    async def _context(self, run: AgentRun | None = None) -> AsyncIterator[Context]:
        """A run keeps the summary that it started with, or its requests could not be rebuilt."""
        connection = self._connection()
        summary = await connection.recorded_summary()
        async with connection.workspace.tool_context(run.summary if run else summary) as context:
            yield context

    def _plan(self, question: str, context: Context) -> ev.RunStarted:
        state = self._state
        return plan(
            state.next_run_name,
            question,
            context,
            self._served,
            self.settings,
            self._connection().workspace.settings.agent,
            state.conversation,
            list(state.pinned),
        )

    async def _ask(self, question: str, is_manual: bool) -> None:
        if not is_manual:
            await self.find_server()
        async with self._context() as context:
            started = self._plan(question, context)
            if is_manual:
                started = ev.RunChanged("", "", dict(interventions.MANUAL)).applied_to(started)
            started = interventions.with_questions(started)
            self._state.transient.waiting_question = ""
            await self._run_steps(Agent(started, context, self._model, self._emit, self._stream))

    async def _go_on(self, run: AgentRun, one_step: bool) -> None:
        self._require_source(run)
        if run.current.mode != "manual" and self._served is NO_MODEL:
            await self.find_server()
        async with self._context(run) as context:
            # Only the user's own server is ever asked, whichever the session names.
            now = run.current
            is_other = (now.model, now.server) != (self._served.name, self._served.address)
            if now.mode != "manual" and self._served is not NO_MODEL and is_other:
                self._emit(interventions.change_model(run, self._plan(now.question, context)))
            elif now.mode in ("none", "mcp"):
                self._emit(interventions.change_model(run, None))
            agent = Agent(run.started, context, self._model, self._emit, self._stream, run.events)
            await self._run_steps(agent, _EVERY_STEP if one_step else None)

    async def _change_model(self, settings: ModelSettings, target: Callable[[], AgentRun]) -> None:
        model = ServerModel(settings)
        try:
            served = await model.connect()
        except ModelError as error:
            await model.aclose()
            raise BadInput(str(error)) from None
        old, self._model, self._served, self.settings = self._model, model, served, settings
        await old.aclose()
        self._state.transient.server = ServerStatus(model.server, "ready", model.name)
        async with self._context() as context:
            run = target()
            self._emit(interventions.change_model(run, self._plan(run.started.question, context)))

    async def _run_steps(self, agent: Agent, also: ev.Breakpoints | None = None) -> None:
        self._agent, run, why = agent, self._state.runs[agent.state.started.run], ""
        workspace = self._connection().workspace
        while not run.finished and not (why := why or self._needs_user(agent)):
            await agent.step()
            why = reason_to_pause(run, self._state.breakpoints)
            if self._state.transient.agent == "pausing" or (also and reason_to_pause(run, also)):
                why = why or "as you asked"
        if not run.finished:
            self._emit(ev.RunPaused(run.name, self._needs_user(agent) or why))
        elif run.finished.status == "model_failed":
            await self.find_server()
        else:
            self._controller.show_answer(run)
            await label_late_rows(self._controller, workspace, run.started.source, run.result)

    def _needs_user(self, agent: Agent) -> str:
        if not agent.state.is_models_turn:
            return ""
        if agent.state.mode == "manual":
            return YOUR_TURN
        return "no model server answers" if self._served is NO_MODEL else ""

    def _require_source(self, run: AgentRun) -> None:
        if run.started.source != self._state.graph_name:
            raise BadInput(f"That run was on {run.started.source}. Select it in the Sources pane first.")

    def _emit(self, event: ev.RunEvent) -> None:
        if isinstance(event, ev.ModelReplied | ev.RunAdjusted | ev.RunFinished):
            self._state.transient.stream = {}
        self._controller.emit(event)

    def _stream(self, channel: str, text: str) -> None:
        stream = self._state.transient.stream
        stream[channel] = stream.get(channel, "") + text
        self._controller.on_change(["agent"])
