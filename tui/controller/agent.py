"""Running the agent from the workbench: starting, pausing, stepping and forking, and its server."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from triplescope.agent.config import NO_MODEL
from triplescope.agent.debug import interventions
from triplescope.agent.debug.interventions import (
    LIMITS,
    MODELLESS,
    OF_A_MODE,
    OF_A_SERVER,
    SAMPLING,
    YOUR_TURN,
    reason_to_pause,
)
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.local import install
from triplescope.agent.llm.protocol import ModelError, ModelInfo, ModelSettings, NoServer
from triplescope.agent.loop import Agent
from triplescope.agent.runs import AgentRun
from triplescope.agent.setup import Driver, resume
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.registry import PLUGIN_PROBLEMS
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.model.worker_messages import Progress
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Mode
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.connection import Connection
from triplescope.tui.controller.query import label_late_rows
from triplescope.tui.controller.run_models import RunModels
from triplescope.workspace.agent_setup import next_request
from triplescope.workspace.session_state import ServerStatus
from triplescope.workspace.settings import built_in, load

_EVERY_STEP = ev.Breakpoints(on_every_step=True)


class AgentController:
    def __init__(self, controller: Controller, connection: Callable[[], Connection]) -> None:
        self._controller, self._state, self._connection = controller, controller.state, connection
        workspace = connection().workspace
        self.settings = self._first_settings = workspace.settings.model
        if workspace.settings.condition:
            self.settings = self._first_settings = workspace.agent_setup().model
        self._model = ServerModel(self.settings)
        self._run_models = RunModels()
        self._served = NO_MODEL
        self._agent: Agent | None = None
        for problem in PLUGIN_PROBLEMS:
            controller.on_notice(problem, "warning")

    @property
    def profiles(self) -> list[str]:
        return list(self._connection().workspace.settings.models)

    def _profile(self, name: str) -> ModelSettings:
        return load(self._connection().workspace.home.settings_file, profile=name).model

    def _other_servers(self) -> Iterator[ModelSettings]:
        yield self._first_settings
        yield built_in(self._first_settings)
        for name in self.profiles:
            with suppress(BadInput):
                yield self._profile(name)

    async def aclose(self) -> None:
        await self._model.aclose()
        await self._run_models.aclose()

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

    def built_in_needs(self) -> str:
        return install.needs(Path(built_in(self.settings).file))

    def use_built_in(self, question: str) -> None:
        """Sets up the built-in model, to which the user has agreed, and then asks any `question`."""

        def show(progress: Progress | None) -> None:
            if progress != self._state.transient.model_setup:
                self._state.transient.model_setup = progress
                self._controller.on_change(["agent"])

        async def set_up() -> None:
            settings = built_in(self.settings)
            try:
                await install.install(Path(settings.file), show)
                show(Progress("loading the model"))
                await self._model.aclose()
                self.settings, self._model = settings, ServerModel(settings)
                await self.find_server()
            finally:
                show(None)
            if question and self._served is not NO_MODEL:
                await self._ask(question, Driver.WATCHED_MODEL)

        self._start(set_up())

    def ask(self, question: str, *, is_manual: bool = False) -> None:
        if self._controller.jobs.running("agent"):
            self._controller.on_notice("The agent is still working. Stop it first, or wait.", "warning")
            return
        self._state.transient.waiting_question = question
        self._start(self._ask(question, Driver.USER if is_manual else Driver.WATCHED_MODEL))

    def go_on(self, *, one_step: bool = False) -> None:
        if run := self._state.paused_run:
            self._start(self._go_on(run, one_step))

    def reply(self, text: str) -> None:
        if (run := self._state.paused_run) and run.open_question:
            self._emit(interventions.reply(run, text))
            self.go_on()

    def pause(self) -> None:
        """Pauses once the model or the tool has finished, so that nothing is asked for twice."""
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
        self._move_to_selected_source(run)  # It raises before there is a fork.
        name = self._state.next_run_name
        self._emit(ev.RunForked(name, run.name, step, keeps_call))
        return self._state.runs[name]

    def change_model(
        self, target: Callable[[], AgentRun], *, name: str = "", profile: str = "", mode: str = ""
    ) -> None:
        """Changes the model of the run that `target` gives, and of later questions.

        `target` is called only once the server has answered, as it may fork a run.
        """
        settings = self._profile(profile) if profile else self.settings
        settings = replace(settings, name=name or settings.name, mode=mode or settings.mode)
        stated = self._connection().workspace.settings.models.get(profile, {})
        fields = [] if mode else [*OF_A_SERVER]
        if mode or "mode" in stated:
            fields += OF_A_MODE
        fields += (key for key in (*SAMPLING, *LIMITS) if key in stated)
        self._start(self._change_model(settings, target, fields, profile))

    def with_mounted_tools(self, then: Callable[[list[str]], None]) -> None:
        workspace = self._connection().workspace

        async def listing() -> None:
            then([tool.name for tool in await workspace.mounted_tools(self._warn)])

        if workspace.settings.agent.mcp_servers:
            self._controller.jobs.start("mounts", listing())
        else:
            then([])

    def _warn(self, message: str) -> None:
        self._controller.on_notice(message, "warning")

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
        """The tools' context. A run keeps its first summary, or its requests could not be rebuilt."""
        connection = self._connection()
        summary = await connection.recorded_summary()
        async with connection.workspace.tool_context(run.summary if run else summary) as context:
            context.services.mounted = () if run else await connection.workspace.mounted_tools(self._warn)
            yield context

    def _plan(
        self, question: str, context: Context, served: ModelInfo, settings: ModelSettings
    ) -> ev.RunStarted:
        setup = self._connection().workspace.agent_setup(settings)
        return setup.plan(next_request(self._state, question), context, served)

    async def _ask(self, question: str, driver: Driver) -> None:
        if driver is not Driver.USER:
            await self.find_server()
        async with self._context() as context:
            setup = self._connection().workspace.agent_setup(self.settings)
            request = next_request(self._state, question, driver)
            self._state.transient.waiting_question = ""
            agent = setup.start(request, context, self._model, self._served, self._emit, self._stream)
            await self._run_steps(agent, has_model=self._served is not NO_MODEL)

    async def _go_on(self, run: AgentRun, one_step: bool) -> None:
        async with self._context(run) as context:
            if moved := self._move_to_selected_source(run):
                self._emit(moved)
            model = await self._model_for(run, context) if run.current.mode != Mode.MANUAL else None
            if run.current.mode in (Mode.NONE, Mode.MCP):
                self._emit(interventions.hand_over(run))
            agent = resume(run, context, model or self._model, self._emit, self._stream)
            await self._run_steps(agent, _EVERY_STEP if one_step else None, has_model=model is not None)

    async def _model_for(self, run: AgentRun, context: Context) -> ServerModel | None:
        """The model to resume a run with. Any difference from its set-up is recorded as a change."""
        if self._served is NO_MODEL:
            await self.find_server()
        now, served = run.current, self._served
        is_present = (now.model, now.server) == (served.name, served.address) and served is not NO_MODEL
        if is_present and all(getattr(now, key) == getattr(self.settings, key) for key in SAMPLING):
            return self._model
        present = replace(self.settings, name=served.name or self.settings.name)
        if (found := await self._run_models.find(now, present, self._other_servers())) is None:
            return None
        planned = self._plan(now.question, context, found.served, found.settings)
        is_other = (now.model, now.server) != (planned.model, planned.server)
        fields = [*OF_A_SERVER, *SAMPLING] if is_other else [*SAMPLING]
        if (change := interventions.change_model(run, planned, fields, is_forced=True)).changes:
            self._emit(change)
        return found.model

    async def _change_model(
        self, settings: ModelSettings, target: Callable[[], AgentRun], fields: list[str], profile: str
    ) -> None:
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
            if run.current.may_switch and "mode" not in fields and run.current.mode not in MODELLESS:
                # The run left the mode to be chosen for its model.
                settings, fields = replace(settings, mode="auto"), [*fields, *OF_A_MODE]
            planned = replace(self._plan(run.started.question, context, served, settings), profile=profile)
            if profile:
                fields = [*fields, "profile"]
            self._emit(interventions.change_model(run, planned, fields))

    async def _run_steps(self, agent: Agent, also: ev.Breakpoints | None = None, *, has_model: bool) -> None:
        self._agent, run, why = agent, self._state.runs[agent.state.started.run], ""
        workspace = self._connection().workspace
        while not run.finished and not (why := why or _needs_user(agent, has_model)):
            await agent.step()
            why = reason_to_pause(run, self._state.breakpoints)
            if self._state.transient.agent == "pausing" or (also and reason_to_pause(run, also)):
                why = why or "as you asked"
        if not run.finished:
            self._emit(ev.RunPaused(run.name, _needs_user(agent, has_model) or why))
        elif run.finished.status == "model_failed":
            await self._run_models.aclose()
            await self.find_server()
        else:
            self._controller.show_answer(run)
            await label_late_rows(self._controller, workspace, run.current.source, run.result)

    def _move_to_selected_source(self, run: AgentRun) -> ev.RunEvent | None:
        """The event that moves a run to the selected source; None if it is there.

        Raises BadInput if that source is no copy of the run's.
        """
        state = self._state
        if run.current.source == state.graph_name:
            return None
        is_remote = any(source.kind == "endpoint" for source in state.selected)
        return interventions.move_to_copy(run, state.graph_name, is_remote, state.summary)

    def _emit(self, event: ev.RunEvent) -> None:
        if isinstance(event, ev.ModelReplied | ev.RunAdjusted | ev.RunFinished):
            self._state.transient.stream = {}
        self._controller.emit(event)

    def _stream(self, channel: str, text: str) -> None:
        stream = self._state.transient.stream
        stream[channel] = stream.get(channel, "") + text
        self._controller.on_change(["agent"])


def _needs_user(agent: Agent, has_model: bool) -> str:
    if not agent.state.is_models_turn:
        return ""
    if agent.state.mode == Mode.MANUAL:
        return YOUR_TURN
    return "" if has_model else "no model server answers"
