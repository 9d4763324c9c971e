"""Running the agent from the workbench, and keeping track of its server."""

from agent.loop import Agent
from agent.model.client import ServerModel
from agent.model.protocol import ModelError, ModelSettings, NoServer
from grounding.errors import GroundingError
from sessions.events import ModelReplied, RunEvent, RunFinished
from tui.model.connection import Connection
from tui.model.driver import Driver
from tui.model.state import ServerStatus


class Asking:
    def __init__(self, driver: Driver, settings: ModelSettings) -> None:
        self._driver = driver
        self._settings = settings
        self.model = ServerModel(settings)
        self._agent: Agent | None = None

    async def find_server(self) -> None:
        address = self.model.server
        try:
            await self.model.connect()
            status = ServerStatus(address, "ready", self.model.name)
        except ModelError as error:
            status = ServerStatus(address, "absent" if isinstance(error, NoServer) else "failed", str(error))
        self._driver.state.passing.server = status
        self._driver.on_change(["agent"])

    async def ask(self, question: str, connection: Connection) -> None:
        driver, state = self._driver, self._driver.state
        try:
            await self.find_server()
            if state.passing.server.state != "ready":
                return
            graph = await connection.recorded_graph()
        except GroundingError as error:
            driver.on_notice(str(error), "error")
            return
        finally:
            state.passing.waiting_question = ""
            driver.on_change(["agent"])
        run = str(len(state.runs) + 1)
        self._agent = Agent(
            run, question, graph, self.model, self._settings.max_turns, self._emit, self._stream
        )
        if (await self._agent.run()).status == "model_failed":
            await self.find_server()

    def stop(self) -> None:
        self._driver.state.passing.waiting_question = ""
        if self._agent is not None:
            self._agent.finish("stopped")
        self._driver.on_change(["agent"])

    def _emit(self, event: RunEvent) -> None:
        if isinstance(event, ModelReplied | RunFinished):
            self._driver.state.passing.stream = {}
        self._driver.emit(event)

    def _stream(self, channel: str, text: str) -> None:
        stream = self._driver.state.passing.stream
        stream[channel] = stream.get(channel, "") + text
        self._driver.on_change(["agent"])
