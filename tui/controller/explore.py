"""The work behind the Search and Paths panes. It is imported at first use, to keep start-up short."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.connect import federate
from triplescope.grounding.federation.links import links_between
from triplescope.grounding.federation.source import Federation
from triplescope.grounding.lookup import resolver_of, search_in_stages
from triplescope.grounding.model.paths import Group, Hop
from triplescope.grounding.model.terms import Term
from triplescope.grounding.paths.neighbours import expand, next_page
from triplescope.grounding.paths.routes import find_routes
from triplescope.sessions import events as ev
from triplescope.sessions.events import to_payload
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.connection import Connection
from triplescope.tui.controller.setup import Setup
from triplescope.workspace.session_state import LINKS_SECTION, QueryRun

_TYPING_PAUSE_SECONDS = {"local": 0.03, "remote": 0.3}


class ExploreController:
    def __init__(self, controller: Controller, connection: Connection, config: Path) -> None:
        self._controller, self._config = controller, config
        self._connection = connection

    async def search(self, text: str) -> None:
        is_remote = self._connection.source.is_remote or any(spec.resolver for spec in self._connection.specs)
        await asyncio.sleep(_TYPING_PAUSE_SECONDS["remote" if is_remote else "local"])
        await self._search(text)
        while await self._connection.graph.ranker.finishes_loading():
            await self._search(text)

    async def _search(self, text: str) -> None:
        state = self._controller.state
        is_repeat = not state.transient.searching
        try:
            graph = await self._connection.ready_graph()
            resolver = resolver_of(graph, self._connection.specs, self._config)
            async for hits in search_in_stages(graph, text, resolver=resolver):
                if hits.hits and not is_repeat:
                    state.hits, state.search_error = hits, ""
                    self._controller.on_change(["search"])
            event = ev.Searched(text, to_payload(hits))
        except GroundingError as error:
            event = ev.Searched(text, error=str(error))
        state.transient.searching = False
        self._controller.emit(event)

    async def open(self, term: Term, via: Sequence[Hop]) -> None:
        node, problem = None, ""
        try:
            node = to_payload(await expand(await self._connection.ready_graph(), term))
        except GroundingError as error:
            problem = str(error)
        self._controller.state.transient.opening = None
        self._controller.emit(ev.NodeOpened(to_payload(term), node, problem, list(map(to_payload, via))))

    async def find_routes(self, start: str, end: str) -> None:
        routes, problem = None, ""
        try:
            routes = to_payload(await find_routes(await self._connection.ready_graph(), start, end))
        except GroundingError as error:
            problem = str(error)
        self._controller.state.transient.opening = None
        self._controller.emit(ev.RoutesFound(start, end, routes, problem))

    async def load_more(self, term: Term, group: Group) -> None:
        try:
            values, labels, offset = await next_page(await self._connection.ready_graph(), term, group)
        except GroundingError as error:
            self._controller.on_notice(str(error), "error")
            return
        self._controller.emit(
            ev.LinksPaged(group.property, group.incoming, list(map(to_payload, values)), labels, offset)
        )


class LinksController:
    def __init__(self, controller: Controller, connection: Connection, setup: Setup) -> None:
        self._controller, self._specs, self._setup = controller, connection.specs, setup

    async def find_links(self) -> None:
        try:
            async with self._apart() as federation:
                links = await links_between(federation.members)
        except GroundingError as error:
            self._controller.on_notice(str(error), "error")
            self._controller.fold("schema", LINKS_SECTION, False)  # Unfolding it tries again.
            return
        self._controller.emit(ev.SourceLinksFound(list(map(to_payload, links))))
        self._controller.on_change(["paths"])

    async def plan(self, query: QueryRun, tab: int) -> None:
        try:
            async with self._apart() as federation:
                plan = (await federation.run(query.text)).plan
        except GroundingError as error:
            event = ev.QueryPlanned(error=str(error), tab=tab)
        else:
            event = ev.QueryPlanned(to_payload(plan) if plan else None, tab=tab)
        # Selecting an agent's step may have put another query in the tab.
        if (shown := self._controller.state.tabs.get(tab)) and shown.query is query:
            self._controller.emit(event)

    @asynccontextmanager
    async def _apart(self) -> AsyncIterator[Federation]:
        setup = self._setup
        federation = federate(self._specs, setup.limits, setup.cache, setup.reach, files_apart=True)
        try:
            await federation.open()
            yield federation
        finally:
            await federation.close()
