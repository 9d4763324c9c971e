"""The work behind the Search and Paths panes, and the links and query plans between files."""

import asyncio
from collections.abc import Sequence

from triplescope.grounding.common.errors import GroundingError, SourceUnreachable
from triplescope.grounding.model.paths import Group, Hop
from triplescope.grounding.model.terms import Term
from triplescope.sessions import events as ev
from triplescope.sessions.events import to_payload
from triplescope.tui.controller.base import Controller
from triplescope.workspace.session_state import LINKS_SECTION, QueryRun
from triplescope.workspace.workspace import Workspace

_TYPING_PAUSE_SECONDS = {"local": 0.03, "remote": 0.3}


class ExploreController:
    """Runs one of the workspace's operations for each request, and records its result as an event."""

    def __init__(self, controller: Controller, workspace: Workspace) -> None:
        self._controller, self._workspace = controller, workspace

    async def search(self, text: str) -> None:
        workspace = self._workspace
        is_remote = workspace.source.is_remote or any(spec.resolver for spec in workspace.specs)
        await asyncio.sleep(_TYPING_PAUSE_SECONDS["remote" if is_remote else "local"])
        await self._search(text)
        while await workspace.ranker.finishes_loading():
            await self._search(text)

    async def _search(self, text: str) -> None:
        state = self._controller.state
        is_repeat = not state.transient.searching
        try:
            async for hits in self._workspace.search_in_stages(text):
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
            node = to_payload(await self._workspace.neighbours(term))
        except GroundingError as error:
            problem = str(error)
        self._controller.state.transient.opening = None
        self._controller.emit(ev.NodeOpened(to_payload(term), node, problem, list(map(to_payload, via))))

    async def find_routes(self, start: str, end: str) -> None:
        routes, problem = None, ""
        try:
            routes = to_payload(await self._workspace.routes(start, end))
        except GroundingError as error:
            problem = str(error)
        self._controller.state.transient.opening = None
        self._controller.emit(ev.RoutesFound(start, end, routes, problem))

    async def load_more(self, term: Term, group: Group) -> None:
        try:
            values, labels, offset = await self._workspace.more_neighbours(term, group)
        except GroundingError as error:
            self._controller.on_notice(str(error), "error")
            return
        self._controller.emit(
            ev.LinksPaged(group.property, group.incoming, list(map(to_payload, values)), labels, offset)
        )

    async def find_links(self) -> None:
        try:
            links, _, gaps = await self._workspace.links()
            if gaps:  # Links that were not looked for must not seem to be absent.
                raise SourceUnreachable(" ".join(gaps))
        except GroundingError as error:
            self._controller.on_notice(str(error), "error")
            self._controller.fold("schema", LINKS_SECTION, False)  # Unfolding it tries again.
            return
        self._controller.emit(ev.SourceLinksFound(list(map(to_payload, links))))
        self._controller.on_change(["paths"])

    async def plan(self, query: QueryRun, tab: int) -> None:
        try:
            plan = (await self._workspace.plan(query.text)).plan
        except GroundingError as error:
            event = ev.QueryPlanned(error=str(error), tab=tab)
        else:
            event = ev.QueryPlanned(to_payload(plan) if plan else None, tab=tab)
        # Selecting an agent's step may have put another query in the tab.
        if (shown := self._controller.state.tabs.get(tab)) and shown.query is query:
            self._controller.emit(event)
