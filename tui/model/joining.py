"""The work behind links and plans for files, which are one store unless their joins are asked for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grounding.errors import GroundingError
from grounding.federation.links import links_between
from grounding.federation.source import Federation
from sessions import events as ev
from sessions.events import to_payload
from tui.model.connection import Connection
from tui.model.driver import Driver
from tui.model.setup import Setup
from tui.model.state import LINKS_SECTION, QueryRun


class Joining:
    def __init__(self, driver: Driver, connection: Connection, setup: Setup) -> None:
        self._driver, self._specs, self._setup = driver, connection.specs, setup

    async def find_links(self) -> None:
        try:
            async with self._apart() as federation:
                links = await links_between(federation.members)
        except GroundingError as error:
            self._driver.on_notice(str(error), "error")
            self._driver.fold("schema", LINKS_SECTION, False)  # Unfolding it tries again.
            return
        self._driver.emit(ev.SourceLinksFound(list(map(to_payload, links))))
        self._driver.on_change(["paths"])

    async def plan(self, query: QueryRun, tab: int) -> None:
        try:
            async with self._apart() as federation:
                plan = (await federation.run(query.text)).plan
        except GroundingError as error:
            event = ev.QueryPlanned(error=str(error), tab=tab)
        else:
            event = ev.QueryPlanned(to_payload(plan) if plan else None, tab=tab)
        # Selecting an agent's step may have put another query in the tab.
        if (shown := self._driver.state.tabs.get(tab)) and shown.query is query:
            self._driver.emit(event)

    @asynccontextmanager
    async def _apart(self) -> AsyncIterator[Federation]:
        setup = self._setup
        federation = Federation("", self._specs, setup.limits, setup.cache, setup.reach, files_apart=True)
        try:
            await federation.open()
            yield federation
        finally:
            await federation.close()
