"""The controller of a working session. It does what the panes ask, and records it."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from triplescope.agent.settings import info_of
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump, SourceUnreachable
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.common.urls import redacted
from triplescope.grounding.model.hits import Hit, SemanticRanker
from triplescope.grounding.model.paths import Group, Hop
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.results.rows import Arrangement
from triplescope.grounding.schema.hierarchy import Axis
from triplescope.sessions import events as ev
from triplescope.sessions.events import to_payload
from triplescope.sessions.library import QueryLibrary
from triplescope.sessions.log import SessionWriter
from triplescope.tui.controller.agent import AgentController
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.connection import Connection
from triplescope.tui.controller.query import QueryController
from triplescope.tui.controller.reports import audit_for_schema_pane
from triplescope.workspace.home import Home
from triplescope.workspace.outputs import refuse_source
from triplescope.workspace.session_state import (
    LINKS_SECTION,
    OVERVIEW,
    PANES,
    QueryRun,
    ServerStatus,
    State,
)
from triplescope.workspace.settings import Settings
from triplescope.workspace.workspace import Workspace

_READERS = (
    "graph",
    "changes",
    "class",
    "hierarchy",
    "links",
    "audit",
    OVERVIEW,
    "search",
    "paths",
    "labels",
    "suggest",
)
_TYPING_PAUSE_SECONDS = {"local": 0.03, "remote": 0.3}


class LiveController(Controller):
    is_live = True

    library: QueryLibrary

    def __init__(
        self,
        state: State,
        writer: SessionWriter,
        specs: Sequence[SourceSpec],
        home: Home,
        settings: Settings,
        allowed_hosts: Iterable[str] = (),
    ) -> None:
        super().__init__(state, writer.path, home.sessions)
        self._writer, self._home, self._settings = writer, home, settings
        self._allowed_hosts = set(allowed_hosts)
        self._catalog = home.catalog
        self._known = {spec.name: spec for spec in specs}
        self._first_specs = specs
        self._ranker: SemanticRanker | None = None
        self._retired: list[Connection] = []
        self.library, self.log_file = QueryLibrary(home.data), home.log_file
        writer.on_failure = lambda message: self.on_notice(message, "error")
        state.transient.server = ServerStatus(redacted(settings.model.base_url))
        self._close_loose_ends()
        self._read_catalog()
        self._note_selection(specs)

    # Opening sources loads their libraries, so these are made at first use, after the first frame.

    @cached_property
    def _connection(self) -> Connection:
        return Connection(self, self._open_workspace(self._first_specs, SemanticRanker()))

    @cached_property
    def _queries(self) -> QueryController:
        return QueryController(self, self.library, self.workspace)

    @cached_property
    def agent(self) -> AgentController:
        return AgentController(self, lambda: self._connection)

    @property
    def workspace(self) -> Workspace:
        """The sources that are selected now."""
        return self._connection.workspace

    def _open_workspace(self, specs: Sequence[SourceSpec], ranker: SemanticRanker | None) -> Workspace:
        return Workspace(
            specs,
            self._home,
            self._settings,
            allowed_hosts=self._allowed_hosts,
            interactive=True,
            ranker=ranker,
        )

    def emit(self, event: ev.Event) -> None:
        self._writer.append(event)
        super().emit(event)

    @property
    def is_saved(self) -> bool:
        return self._writer.is_saved

    def start(self) -> None:
        self._connect(self.workspace.specs)
        try:
            self._catalog.add(self.workspace.specs)
        except BadInput as error:
            self.on_notice(str(error), "warning")

    async def stop(self) -> None:
        self._queries.save_draft()
        self._connection.record_summary()
        self._close_loose_ends()
        await self.jobs.cancel_all()
        self._writer.close()
        for connection in (*self._retired, self._connection):
            await connection.workspace.close()
        if "agent" in vars(self):
            await self.agent.aclose()

    def focus(self, pane: str) -> None:
        if pane != self.state.focus:
            self.emit(ev.PaneFocused(pane))
        # The server is looked for only once the user turns to the agent.
        if (
            pane == "agent"
            and self.state.transient.server.state != "ready"
            and not self.jobs.running("server")
        ):
            self.jobs.start("server", self.agent.find_server())

    def fold(self, pane: str, key: str, is_open: bool) -> None:
        super().fold(pane, key, is_open)
        entry = self.workspace.graph.summary.class_named(key) if pane == "schema" and is_open else None
        if entry and (entry.properties is None or entry.error) and not self.state.transient.reading_schema:
            self.jobs.start("class", self._connection.read_class(entry))
        self._find_links_if_wanted()

    def want_hierarchy(self, axis: Axis) -> None:
        async def read() -> None:
            try:
                self.emit(ev.HierarchyRead(axis.iri, to_payload(await self.workspace.hierarchy(axis))))
            except GroundingError as error:
                self.on_notice(str(error), "error")
                self.fold("schema", f"tree {axis.iri}", False)  # Unfolding it tries again.

        if not self.jobs.running("hierarchy"):
            self.jobs.start("hierarchy", read())

    def follow_overview(self, *, is_shown: bool) -> None:
        if "_connection" in vars(self):  # Not before the first frame.
            self._connection.overview.follow(is_shown=is_shown)

    def want_audit(self) -> None:
        if not self.jobs.running("audit"):
            self.jobs.start("audit", audit_for_schema_pane(self, self.workspace))

    def _find_links_if_wanted(self) -> None:
        state = self.state
        is_wanted = state.has_several_files and state.is_open("schema", LINKS_SECTION)
        if is_wanted and state.file_links is None and not self.jobs.running("links"):
            self.jobs.start("links", self._find_links())

    # Sources

    def select(self, names: list[str], *, refresh: bool = False) -> None:
        specs = [self._known[name] for name in names if name in self._known]
        self._note_selection(specs)
        self._connect(specs, refresh=refresh)
        self.search(self.state.search_text)

    def select_graph(self, name: str, graph: str, *, alone: bool) -> None:
        """Uses only that graph of the source, or else adds it to the graphs in use or drops it."""
        if spec := self._known.get(name):
            others = [] if alone else [other for other in spec.graphs if other != graph]
            is_dropped = spec.graphs == (graph,) or (not alone and graph in spec.graphs)
            self._change(spec, graphs=others if is_dropped else [*others, graph])

    def _change(self, spec: SourceSpec, **changes: object) -> None:
        try:
            self._known[spec.name] = spec.changed(**changes)
            self._catalog.add([self._known[spec.name]])
        except BadInput as error:
            self.on_notice(str(error), "error")
        self._read_catalog()
        selected = [source.name for source in self.state.selected]
        self.select(selected if spec.name in selected else [spec.name])

    def add_source(self, location: str) -> None:
        specs = self._catalog.resolve([location])
        self._catalog.add(specs)
        self._read_catalog()
        self.select([spec.name for spec in specs])

    def remove_source(self, name: str) -> None:
        try:
            if any(spec.name == name for spec in self._catalog.entries()):
                self._catalog.remove([name])
        except BadInput as error:
            self.on_notice(str(error), "error")
            return
        self._known.pop(name, None)
        self.state.statuses.pop(name, None)
        self._read_catalog()
        if name in (selected := [source.name for source in self.state.selected]):
            self.select(selected)

    def reload_source(self, name: str) -> None:
        if name in (selected := [source.name for source in self.state.selected]):
            self.select(selected, refresh=True)
        elif name in self._known:
            self.state.statuses[name] = Status("loading")
            self.on_change(["sources"])
            self.jobs.start(f"probe {name}", self._probe(self._known[name]))

    def allow_fetch(self) -> None:
        self._read_files_again(fetch=True)

    def open_leniently(self) -> None:
        self._read_files_again(lenient=True)

    def _read_files_again(self, **options: bool) -> None:
        """The catalog is not changed, so the options last for this session."""
        specs = [spec if spec.is_endpoint else spec.changed(**options) for spec in self.workspace.specs]
        self._known |= {spec.name: spec for spec in specs}
        self.select([spec.name for spec in specs], refresh=True)

    def look_for_changes(self) -> None:
        if not self.jobs.running("changes"):
            self.jobs.start("changes", self._connection.look_for_changes())

    def _read_catalog(self) -> None:
        try:
            self._known = {spec.name: spec for spec in self._catalog.entries()} | self._known
        except BadInput as error:
            self.on_notice(str(error), "error")
        self.state.transient.catalog = [info_of(self._known[name]) for name in sorted(self._known)]
        self.on_change(["sources"])

    def _note_selection(self, specs: Sequence[SourceSpec]) -> None:
        if (infos := [info_of(spec) for spec in specs]) != self.state.selected:
            self.emit(ev.SourcesSelected(infos))

    def _connect(self, specs: Sequence[SourceSpec], *, refresh: bool = False) -> None:
        self.jobs.cancel(*_READERS)
        old, workspace = self._connection, self._open_workspace(specs, self._ranker)
        self._connection, self._ranker = Connection(self, workspace, refresh=refresh), workspace.ranker
        old.is_current = False
        self._retired.append(old)
        self.jobs.start(
            f"retire {id(old)}", self._retire(old, self.jobs.running(*self._queries.job_names, "agent"))
        )
        self._queries.use(workspace)
        state = self.state
        state.transient.changed_files, state.transient.unfetched = [], []
        state.transient.needs_lenience = False
        if refresh:
            state.file_links, state.hierarchies, state.audit = None, {}, None
        state.transient.opening, state.transient.reading_schema, state.transient.progress = None, False, {}
        state.statuses = {
            name: status for name, status in state.statuses.items() if status.state != "loading"
        }
        if specs:
            self.jobs.start("graph", self._read(self._connection))
            self._find_links_if_wanted()
        self.on_change(PANES)

    async def _read(self, connection: Connection) -> None:
        try:
            await connection.read()
        except IsADump as error:
            self._change(
                next(spec for spec in connection.workspace.specs if spec.location == error.location),
                dump=True,
            )

    async def _retire(self, connection: Connection, users: list[asyncio.Task[None]]) -> None:
        """Closes a connection once the queries and the run that started on it have ended."""
        if users:
            await asyncio.wait(users)
        await connection.workspace.close()
        self._retired.remove(connection)

    async def _probe(self, spec: SourceSpec) -> None:
        self.emit(ev.SourceChecked(spec.name, to_payload(await self.workspace.check_source(spec))))

    # Search and paths

    def search(self, text: str) -> None:
        if text or self.state.search_text:
            self.state.search_text, self.state.transient.searching = text, True
            self.on_change(["search"])
            self.jobs.start("search", self._search_after_pause(well_formed(text)))

    def open(self, term: Term, via: Sequence[Hop] = ()) -> None:
        if term.kind in ("bnode", "triple"):
            self.on_notice("It has no name to look up. Open a node that links to it.", "warning")
            return
        self.state.transient.opening = term
        self.on_change(["paths"])
        self.jobs.start("paths", self._open(term, via))

    def find_routes(self, start: str, end: str) -> None:
        self.state.transient.opening = iri(end)
        self.on_change(["paths"])
        self.jobs.start("paths", self._find_routes(start, end))

    def tick(self, node: str, property_iri: str, incoming: bool) -> None:
        self.emit(
            ev.Ticked(node, property_iri, incoming, (node, property_iri, incoming) not in self.state.ticks)
        )

    def load_more(self, group: Group) -> None:
        if self.state.visit and not self.jobs.running("paths"):
            self.jobs.start("paths", self._load_more(self.state.visit.term, group))

    def move_in_history(self, steps: int) -> None:
        self.jobs.cancel("paths")
        was_opening, self.state.transient.opening = self.state.transient.opening, None
        if not was_opening and 0 <= self.state.position + steps < len(self.state.visits):
            self.emit(ev.HistoryMoved(steps))
        self.on_change(["paths"])

    async def _search_after_pause(self, text: str) -> None:
        workspace = self.workspace
        is_remote = workspace.source.is_remote or any(spec.resolver for spec in workspace.specs)
        await asyncio.sleep(_TYPING_PAUSE_SECONDS["remote" if is_remote else "local"])
        await self._search(text)
        while await workspace.ranker.finishes_loading():
            await self._search(text)

    async def _search(self, text: str) -> None:
        state = self.state
        is_repeat = not state.transient.searching
        try:
            async for hits in self.workspace.search_in_stages(text):
                if hits.hits and not is_repeat:
                    state.hits, state.search_error = hits, ""
                    self.on_change(["search"])
            event = ev.Searched(text, to_payload(hits))
        except GroundingError as error:
            event = ev.Searched(text, error=str(error))
        state.transient.searching = False
        self.emit(event)

    async def _open(self, term: Term, via: Sequence[Hop]) -> None:
        node, problem = None, ""
        try:
            node = to_payload(await self.workspace.neighbours(term))
        except GroundingError as error:
            problem = str(error)
        self.state.transient.opening = None
        self.emit(ev.NodeOpened(to_payload(term), node, problem, list(map(to_payload, via))))

    async def _find_routes(self, start: str, end: str) -> None:
        routes, problem = None, ""
        try:
            routes = to_payload(await self.workspace.routes(start, end))
        except GroundingError as error:
            problem = str(error)
        self.state.transient.opening = None
        self.emit(ev.RoutesFound(start, end, routes, problem))

    async def _load_more(self, term: Term, group: Group) -> None:
        try:
            values, labels, offset = await self.workspace.more_neighbours(term, group)
        except GroundingError as error:
            self.on_notice(str(error), "error")
            return
        self.emit(
            ev.LinksPaged(group.property, group.incoming, list(map(to_payload, values)), labels, offset)
        )

    async def _find_links(self) -> None:
        try:
            links, _, gaps = await self.workspace.links()
            if gaps:  # Links that were not looked for must not seem to be absent.
                raise SourceUnreachable(" ".join(gaps))
        except GroundingError as error:
            self.on_notice(str(error), "error")
            self.fold("schema", LINKS_SECTION, False)  # Unfolding it tries again.
            return
        self.emit(ev.SourceLinksFound(list(map(to_payload, links))))
        self.on_change(["paths"])

    # Query

    @property
    def endpoint(self) -> SourceSpec | None:
        specs = self.workspace.specs
        return specs[0] if len(specs) == 1 and self.workspace.source.is_remote else None

    def edit(self, text: str) -> None:
        self._queries.edit(text)

    def change_tabs(self, event: ev.Event) -> None:
        self._queries.change_tabs(event)

    def save_draft(self) -> None:
        self._queries.save_draft()

    def open_tab(self, name: str, path: str) -> None:
        self.select_tab(max(self.state.tabs) + 1)
        if name:
            self.name_tab(name, path)

    def name_tab(self, name: str, path: str) -> None:
        self.emit(ev.TabNamed(self.state.tab_number, well_formed(name), well_formed(path)))

    def close_tab(self) -> None:
        self._queries.change_tabs(ev.TabClosed(self.state.tab_number))

    def run_query(self, text: str) -> None:
        self._queries.run(text)

    def writable(self, path: Path, also_read: Sequence[SourceSpec] = ()) -> Path:
        refuse_source(path, [*self._known.values(), *also_read], self._home)
        return path

    def allow_host(self, host: str) -> None:
        self._allowed_hosts.add(host)

    def arrange(self, how: Arrangement) -> None:
        super().arrange(how)
        query, tab = self.state.query, self.state.tab_number
        if how.plan and query and not query.plan and not self.jobs.running(f"plan {tab}"):
            self.jobs.start(f"plan {tab}", self._plan(query, tab))

    async def _plan(self, query: QueryRun, tab: int) -> None:
        try:
            plan = (await self.workspace.plan(query.text)).plan
        except GroundingError as error:
            event = ev.QueryPlanned(error=str(error), tab=tab)
        else:
            event = ev.QueryPlanned(to_payload(plan) if plan else None, tab=tab)
        # Selecting an agent's step may have put another query in the tab.
        if (shown := self.state.tabs.get(tab)) and shown.query is query:
            self.emit(event)

    def cancel_query(self) -> None:
        self._queries.cancel(self.state.tab_number)

    def want_labels(self, iris: list[str]) -> None:
        if iris:
            self._queries.want_labels(iris)

    def suggest_entities(self, name: str, class_iri: str | None, show: Callable[[list[Hit]], None]) -> None:
        self.jobs.start("suggest", self._queries.suggest(name, class_iri, show))

    def _close_loose_ends(self) -> None:
        """Records as ended the queries and the run that were in progress when the app stopped."""
        for number, tab in self.state.tabs.items():
            if tab.query and (tab.query.running or tab.query.examining):
                self._queries.cancel(number)
        self.jobs.cancel("agent")
        if (run := self.state.open_run) and not run.paused:
            self.emit(ev.RunFinished(run.name, "interrupted"))

    def _crashed(self, error: BaseException) -> None:
        self._close_loose_ends()
        super()._crashed(error)
