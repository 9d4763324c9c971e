"""The work behind the Search and Paths panes. It is imported at first use, to keep start-up short."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from grounding.errors import GroundingError
from grounding.paths.class_routes import find_routes
from grounding.paths.model import Group, Hop
from grounding.paths.neighbours import expand, next_page
from grounding.search.find import resolver_of, search_in_stages
from grounding.terms import Term
from sessions import events as ev
from sessions.events import to_payload
from tui.model.connection import Connection
from tui.model.driver import Driver

_TYPING_PAUSE_SECONDS = {"local": 0.03, "remote": 0.3}


class Exploring:
    def __init__(self, driver: Driver, connection: Connection, config: Path) -> None:
        self._driver, self._config = driver, config
        self._connection = connection

    async def search(self, text: str) -> None:
        is_remote = self._connection.source.is_remote or any(spec.resolver for spec in self._connection.specs)
        await asyncio.sleep(_TYPING_PAUSE_SECONDS["remote" if is_remote else "local"])
        await self._search(text)
        while await self._connection.graph.meaning.finishes_loading():
            await self._search(text)

    async def _search(self, text: str) -> None:
        state = self._driver.state
        is_repeat = not state.passing.searching
        try:
            graph = await self._connection.ready_graph()
            resolver = resolver_of(graph, self._connection.specs, self._config)
            async for hits in search_in_stages(graph, text, resolver=resolver):
                if hits.hits and not is_repeat:
                    state.hits, state.search_error = hits, ""
                    self._driver.on_change(["search"])
            event = ev.Searched(text, to_payload(hits))
        except GroundingError as error:
            event = ev.Searched(text, error=str(error))
        state.passing.searching = False
        self._driver.emit(event)

    async def open(self, term: Term, via: Sequence[Hop]) -> None:
        node, problem = None, ""
        try:
            node = to_payload(await expand(await self._connection.ready_graph(), term))
        except GroundingError as error:
            problem = str(error)
        self._driver.state.passing.opening = None
        self._driver.emit(ev.NodeOpened(to_payload(term), node, problem, list(map(to_payload, via))))

    async def find_routes(self, start: str, end: str) -> None:
        routes, problem = None, ""
        try:
            routes = to_payload(await find_routes(await self._connection.ready_graph(), start, end))
        except GroundingError as error:
            problem = str(error)
        self._driver.state.passing.opening = None
        self._driver.emit(ev.RoutesFound(start, end, routes, problem))

    async def load_more(self, term: Term, group: Group) -> None:
        try:
            values, labels, offset = await next_page(await self._connection.ready_graph(), term, group)
        except GroundingError as error:
            self._driver.on_notice(str(error), "error")
            return
        self._driver.emit(
            ev.LinksPaged(group.property, group.incoming, list(map(to_payload, values)), labels, offset)
        )
