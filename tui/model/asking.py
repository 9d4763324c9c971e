"""Running the agent from the workbench, and keeping track of its server."""

from contextlib import aclosing

from agent.loop import Agent
from agent.model.client import ServerModel
from agent.model.protocol import ModelError, NoServer
from agent.planning import NO_MODEL, plan
from agent.tools.context import CatalogDatabases, Context
from grounding.errors import GroundingError
from sessions.events import ModelReplied, RunAdjusted, RunEvent, RunFinished
from tui.model.connection import Connection, Setup
from tui.model.driver import Driver
from tui.model.state import ServerStatus


class Asking:
    def __init__(self, driver: Driver, setup: Setup) -> None:
        self._driver = driver
        self._setup = setup
        self.model = ServerModel(setup.model)
        self._served = NO_MODEL
        self._agent: Agent | None = None

    async def find_server(self) -> None:
        address = self.model.server
        try:
            self._served = await self.model.connect()
            status = ServerStatus(address, "ready", self.model.name)
        except ModelError as error:
            self._served = NO_MODEL
            status = ServerStatus(address, "absent" if isinstance(error, NoServer) else "failed", str(error))
        self._driver.state.passing.server = status
        self._driver.on_change(["agent"])

    async def ask(self, question: str, connection: Connection) -> None:
        driver, state, setup = self._driver, self._driver.state, self._setup
        try:
            await self.find_server()
            databases = CatalogDatabases(
                [*setup.catalog.entries(), *connection.specs], setup.limits, setup.cache
            )
            context = Context(await connection.recorded_graph(), databases)
            run = str(len(state.runs) + 1)
            started = plan(
                run,
                question,
                context,
                self._served,
                setup.model,
                setup.agent,
                state.conversation,
                list(state.pinned),
            )
        except GroundingError as error:
            driver.on_notice(str(error), "error")
            return
        finally:
            state.passing.waiting_question = ""
            driver.on_change(["agent"])
        self._agent = Agent(started, context, self.model, self._emit, self._stream)
        async with aclosing(databases):
            if (await self._agent.run()).status == "model_failed":
                await self.find_server()

    def stop(self) -> None:
        self._driver.state.passing.waiting_question = ""
        if self._agent is not None:
            self._agent.finish("stopped")
        self._driver.on_change(["agent"])

    def _emit(self, event: RunEvent) -> None:
        if isinstance(event, ModelReplied | RunAdjusted | RunFinished):
            self._driver.state.passing.stream = {}
        self._driver.emit(event)

    def _stream(self, channel: str, text: str) -> None:
        stream = self._driver.state.passing.stream
        stream[channel] = stream.get(channel, "") + text
        self._driver.on_change(["agent"])
