"""The selected sources while they are open, and every operation on them.

Every command imports this, so each operation imports its own code.
"""

from __future__ import annotations

import asyncio
import dataclasses
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from triplescope.agent.llm.protocol import HOW_TO_GET_A_MODEL, ModelError, ModelSettings, NoServer
from triplescope.agent.settings import MountedTool, checked_question, info_of
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump, SourceUnreachable
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.connect import connect, probe, status_of, summarise
from triplescope.grounding.doctor.checked_query import (
    CheckedQuery,
    CheckedResult,
    OnReply,
    Reply,
    run_checked,
)
from triplescope.grounding.doctor.model import Diagnosis, Finding
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.hits import HitKind, Hits, Lookup, SemanticRanker
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.wikibase import WIKIDATA_BASE, WIKIDATA_PREFIXES
from triplescope.grounding.model.worker_messages import Progress
from triplescope.grounding.search.embedding import ranker_from
from triplescope.grounding.sources.base import Links, Source
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sparql.writer import declared_prefixes, undeclared_prefixes, with_declarations
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionWriter, read, session_header
from triplescope.workspace.home import Home
from triplescope.workspace.settings import Settings, load

if TYPE_CHECKING:
    from triplescope.agent.setup import AgentSetup
    from triplescope.agent.tools.context import Context
    from triplescope.grounding.context.brief import Brief
    from triplescope.grounding.model.paths import Group, Node, Routes, Value
    from triplescope.grounding.schema.hierarchy import Axis
    from triplescope.grounding.schema.hierarchy import Links as HierarchyLinks
    from triplescope.grounding.tables.instances import InstanceTables
    from triplescope.workspace.answer import Answer
    from triplescope.workspace.session_state import State

# How long an interactive operation waits for the schema, which sharpens its work, before going on without.
_PATIENCE_SECONDS = 3
_log = logging.getLogger(__name__)


class Workspace:
    """Some sources, read as one graph. Nothing is read or contacted until an operation needs it.

    Each operation reads as much of the schema as it needs, and waits for that. In an `interactive` workspace
    the caller runs `schema_in_stages` in the background instead, and operations wait for it only briefly.
    """

    def __init__(
        self,
        specs: Sequence[SourceSpec],
        home: Home,
        settings: Settings | None = None,
        *,
        allowed_hosts: set[str] | None = None,
        interactive: bool = False,
        ranker: SemanticRanker | None = None,
        files_apart: bool = False,
    ) -> None:
        """`allowed_hosts` may be named by SERVICE; the set is shared, so later additions count.

        Files are loaded into one store, unless `files_apart` makes each a source of its own.
        """
        self.specs, self.home = list(specs), home
        self.settings = settings or load(home.settings_file)
        self.allowed_hosts = set() if allowed_hosts is None else allowed_hosts
        self.interactive = interactive
        self.ranker = ranker or ranker_from(
            self.settings.search.embeddings, home.cache, waits=not interactive
        )
        self.summary: Summary | None = None
        """As much of the schema as has been read."""
        self.saved_summary: Summary | None = None
        """A resumed session's schema, which stands in until some of the present one has been read."""
        self.on_progress: Callable[[Progress], None] = lambda progress: None
        self.on_warning: Callable[[str], None] = _log.warning
        policy = ServicePolicy(home.catalog.entries, self.allowed_hosts, self.settings.federation.endpoint)
        self.source = connect(specs, self.settings.limits, home.cache, policy, files_apart=files_apart)
        self.source.on_progress = lambda progress: self.on_progress(progress)
        for source in (self.source, *self.source.parts):
            source.languages = Languages.parse(self.settings.language)
        self._last_graph = Graph(self.source)
        self._mounted: dict[str, list[MountedTool]] = {}
        self._remarks_told: set[str] = set()
        self._is_whole = False
        self._schema_error = ""
        self._outlined, self._schema_ended = asyncio.Event(), asyncio.Event()
        _log.info("Sources: %s", ", ".join(f"{s.name} ({s.kind} {s.public_location})" for s in specs))

    def reopened(self, specs: Sequence[SourceSpec] | None = None, *, files_apart: bool = False) -> Workspace:
        """A workspace with the same settings that sees these sources, or others, as they are now."""
        other = Workspace(
            self.specs if specs is None else specs,
            self.home,
            self.settings,
            allowed_hosts=self.allowed_hosts,
            ranker=self.ranker,
            files_apart=files_apart,
        )
        if not self.interactive:
            other.on_progress, other.on_warning = self.on_progress, self.on_warning
        return other

    def specs_with_dump(self, error: IsADump) -> list[SourceSpec]:
        """The specs to start again with, as what was taken for an endpoint is a file. Else raises `error`."""
        specs = [spec.changed(dump=True) if spec.location == error.location else spec for spec in self.specs]
        if specs == self.specs:
            raise error
        return specs

    def tell_remarks(self, tell: Callable[[str], None]) -> None:
        """Tells what the sources have noticed while they were read, each thing once."""
        for remark in self.source.remarks:
            if remark not in self._remarks_told:
                self._remarks_told.add(remark)
                tell(remark)

    async def close(self) -> None:
        await self.source.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    # The sources and their schema

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def graph(self) -> Graph:
        """The source with what is known of its schema at this moment."""
        summary, last = self.summary or self.saved_summary or Summary(), self._last_graph
        is_same = last.source is self.source and last.summary is summary and last.ranker is self.ranker
        # A graph keeps what it works out. Only the source's prefixes, which it may fall back on, can change.
        if not (is_same and summary.prefixes):
            self._last_graph = Graph(self.source, summary, self.ranker)
        return self._last_graph

    def selected_source(self) -> Source:
        if not self.specs:
            raise BadInput("No source is selected. Choose one in the Sources pane.")
        return self.source

    async def status(self) -> Status:
        """The size of the whole graph, or why it cannot be read. Raises only IsADump."""
        return await status_of(self.source)

    async def check_source(self, spec: SourceSpec) -> Status:
        """Opens any one source, selected or not, only to tell its size and what it can do."""
        return await probe(spec, self.settings.limits, self.home.cache)

    async def source_statuses(self, whole: Status) -> AsyncIterator[tuple[SourceSpec, Status]]:
        """Yields each source's status, where it says more than `whole`, the result of `status`."""
        for spec in self.specs:
            if len(self.specs) > 1:
                yield spec, await self.check_source(spec)
            elif (status := await self.source.with_traits(whole)) is not whole:
                yield spec, status

    async def schema(self, *, refresh: bool = False) -> Summary:
        """The whole summary. With `refresh`, an endpoint is read again, not taken from the cache."""
        if refresh or not (self.summary and self._is_whole):
            self.summary, self._is_whole = await summarise(self.selected_source(), refresh=refresh), True
        return self.summary

    async def schema_in_stages(self, *, refresh: bool = False) -> AsyncIterator[Summary]:
        """Ever fuller summaries. Each is in `summary` by the time that it is given."""
        try:
            async with aclosing(self.source.summaries(refresh=refresh)) as summaries:
                async for summary in summaries:
                    self.summary = summary
                    self._outlined.set()
                    yield summary
            self._is_whole = True
        except GroundingError as error:
            self._schema_error = str(error)
            raise
        finally:
            self._outlined.set()
            self._schema_ended.set()

    async def read_class(self, entry: ClassSummary) -> ClassSummary:
        """Reads a class that the schema's time budget left out, and adds it to `summary`."""
        from triplescope.grounding.schema.profile import profile_class

        entry = await profile_class(self.graph, entry)
        self.summary = self.graph.summary.with_class(entry)
        return entry

    async def tables(self, class_name: str) -> InstanceTables:
        from triplescope.grounding.tables.instances import InstanceTables

        graph, class_iri = await self.summarised_graph(), await self.resolve(class_name, "class")
        return await InstanceTables.of(graph, class_iri, self.settings.limits.rows, self.read_class)

    async def hierarchy(self, axis: Axis) -> HierarchyLinks:
        from triplescope.grounding.schema.hierarchy import read_hierarchy

        return await read_hierarchy(await self.ready_graph(), axis)

    def expect_search(self) -> None:
        """Asks for files to be indexed while their schema is read, which saves reading them twice."""
        if self.source:
            self.source.wants_index, self.source.wants_outlines = True, self.interactive

    async def warm_up(self) -> None:
        """Gets the store and the index of files ready before they are asked for."""
        if self.source:
            await self.source.preload()

    async def ready_graph(self, *, whole: bool = False) -> Graph:
        """The graph with an outline of its schema, or the `whole`. The app waits for that only briefly."""
        source = self.selected_source()
        if self.interactive:
            await source.require_readable()
            await _wait_briefly(self._outlined)
        elif whole:
            await self.schema()
        elif self.summary is None:
            self.summary = await source.outline()
        return self.graph

    async def summarised_graph(self) -> Graph:
        """The graph with its whole schema. The app waits for an outline, and briefly for the rest."""
        await self.ready_graph(whole=True)
        if self.interactive:
            await self._outlined.wait()
            await _wait_briefly(self._schema_ended)
        if self.summary is None:
            raise SourceUnreachable(self._schema_error or "The sources changed. Ask again.")
        return self.graph

    async def finished_graph(self) -> Graph:
        """The graph with its whole schema, however long that takes."""
        if self.interactive:
            self.selected_source()
            await self._schema_ended.wait()
        return await self.summarised_graph()

    # Search and paths

    async def search_in_stages(
        self, text: str, kind: HitKind | None = None, class_name: str | None = None, limit: int = 30
    ) -> AsyncIterator[Hits]:
        """The hits so far, each time that there are more."""
        from triplescope.grounding import lookup

        if kind in (None, "entity"):
            self.expect_search()
        graph = await self.ready_graph(whole=bool(class_name) and kind == "property")
        class_iri = await lookup.resolve(graph, class_name, "class") if class_name else None
        resolver = lookup.resolver_of(graph, self.specs, self.home.config)
        async for hits in lookup.search_in_stages(graph, well_formed(text), kind, class_iri, limit, resolver):
            yield hits

    async def search(
        self, text: str, kind: HitKind | None = None, class_name: str | None = None, limit: int = 30
    ) -> Hits:
        """Classes, properties and entities by name, best first."""
        return [hits async for hits in self.search_in_stages(text, kind, class_name, limit)][-1]

    async def suggest_entities(self, text: str, class_iri: str | None) -> AsyncIterator[Hits]:
        """A few entities for completing a name in a query, in stages."""
        from triplescope.grounding.search.entities import entities_in_stages

        async for hits in entities_in_stages(await self.ready_graph(), Lookup(text, 10, class_iri, False)):
            yield hits

    async def resolve(self, text: str, kind: HitKind | None = None) -> str:
        """The IRI that is meant by a full IRI, a prefixed name or an exact name."""
        from triplescope.grounding import lookup

        return await lookup.resolve(await self.ready_graph(), well_formed(text), kind)

    async def labels(self, iris: Iterable[str]) -> dict[str, str]:
        return await labels_for(await self.ready_graph(), iris)

    async def neighbours(self, term: Term) -> Node:
        """The links of an IRI, or the holders of a literal."""
        from triplescope.grounding.paths import neighbours

        return await neighbours.expand(await self.ready_graph(), term)

    async def neighbours_named(self, text: str) -> list[Node]:
        """The node of that name; or else, and always for text in quotes, the holders of that value."""
        from triplescope.grounding.model.paths import Node
        from triplescope.grounding.paths import neighbours

        graph, text = await self.ready_graph(), well_formed(text)
        if len(text) > 1 and text[0] == text[-1] == '"':
            return await neighbours.holders_of(graph, text[1:-1]) or [Node(literal(text[1:-1]), [], {})]
        try:
            return [await self.neighbours(iri(await self.resolve(text)))]
        except BadInput:
            if holders := await neighbours.holders_of(graph, text):
                return holders
            raise

    async def more_neighbours(
        self, term: Term, group: Group
    ) -> tuple[list[Value], dict[str, str], int | None]:
        """The next page of a group of links: its values, their labels, and where the page after starts."""
        from triplescope.grounding.paths import neighbours

        return await neighbours.next_page(await self.ready_graph(), term, group)

    async def routes(self, start: str, end: str) -> Routes:
        """The shortest routes between two IRIs, each of an entity or a class."""
        from triplescope.grounding.paths import routes

        return await routes.find_routes(await self.ready_graph(whole=True), start, end)

    # Queries

    async def run_query(self, text: str, on_reply: OnReply | None = None) -> CheckedQuery:
        """Runs a query, with the graph's prefixes declared for it, and has the doctor check it.

        `on_reply` gets the result or the error before the doctor starts.
        """
        _log.debug("Query: %s", text)
        return await run_checked(self.source, await self._declared(text), self._check, on_reply)

    async def query(self, text: str, on_reply: OnReply | None = None) -> CheckedResult:
        """The result of `run_query`, with its warnings. Raises if the query fails."""
        return (await self.run_query(text, on_reply)).result()

    async def _declared(self, text: str) -> str:
        return with_declarations(text, await self.prefixes_for(text), " ")

    async def _check(self, sparql: str, reply: Reply) -> Diagnosis:
        """Diagnoses a query. Outside the app, the schema is read only if the query found nothing."""
        with suppress(GroundingError):  # The reply stands, even if the doctor cannot work.
            if self.interactive:
                return await self.diagnose(sparql, reply) if sparql.strip() else Diagnosis([])
            if isinstance(reply, Result):
                if found_nothing(reply) and not self.source.is_remote:
                    return await self.diagnose(sparql, reply)
                return Diagnosis(await self.warnings(sparql, reply))
            from triplescope.grounding.doctor.without_schema import refused_extensions

            return Diagnosis(refused_extensions(self.source, sparql, reply))
        return Diagnosis([])

    async def rows_without_limit(self, text: str, result: Result) -> tuple[int, bool] | None:
        """How many rows a query has without its LIMIT, and whether that is all; None if it is not known."""
        from triplescope.grounding.sources import counting

        return await counting.rows_without_limit(self.source, text, result)

    async def prefixes_for(self, text: str) -> Prefixes:
        """The prefixes that a query may use. An endpoint may define its own, so none is made up for it."""
        source = self.selected_source()
        await source.open()
        if WIKIDATA_PREFIXES.keys() & set(undeclared_prefixes(text)) - source.prefixes.keys():
            await source.wikibase()
        known = Prefixes(source.prefixes).namespaces
        is_one_endpoint = source.is_remote and len(self.specs) == 1
        if not (is_one_endpoint or known.keys() >= set(undeclared_prefixes(text))):
            known = (await self.ready_graph()).prefixes.namespaces
        return Prefixes(known | declared_prefixes(text))

    async def plan(self, text: str) -> Result:
        """Runs a query with each file as a source of its own, so the result's `plan` says what went where."""
        async with self.reopened(files_apart=True) as apart:
            return await apart.source.run(await apart._declared(text))

    async def links(self) -> Links:
        async with self.reopened(files_apart=True) as apart:
            links = await apart.selected_source().links()
        apart.tell_remarks(self.on_warning)
        return links

    async def diagnose(self, text: str, outcome: Reply | None = None) -> Diagnosis:
        """What is wrong with a query, and a repair. `outcome` is what it gave, if the caller has run it."""
        from triplescope.grounding.doctor.diagnose import diagnose
        from triplescope.grounding.doctor.other_sources import OtherSources

        graph = await self.summarised_graph()
        others = OtherSources(self.specs, self.home.catalog.entries(), self.home.cache)
        return await diagnose(graph, text, outcome, others)

    async def warnings(self, text: str, result: Result) -> list[Finding]:
        """What the doctor finds without the schema. Of endpoints, only Wikidata's are asked anything more."""
        if self.source.is_remote:
            if WIKIDATA_BASE not in (text := await self._declared(text)):
                return []
            from triplescope.grounding.doctor.without_schema import wikidata_warnings

            return await wikidata_warnings(self.source, text, result)
        from triplescope.grounding.doctor.quick import quick_warnings

        return await quick_warnings(Graph(self.source), await self._declared(text), result)

    # The agent

    @asynccontextmanager
    async def tool_context(
        self, summary: Summary | None = None, *, for_search: bool = True, for_run: bool = False
    ) -> AsyncIterator[Context]:
        """What the agent's tools work on. A resumed run gives the `summary` that it started with."""
        from triplescope.agent.tools.context import CatalogDatabases, Context, ToolServices
        from triplescope.agent.tools.registry import PLUGIN_PROBLEMS

        for problem in PLUGIN_PROBLEMS:
            self.on_warning(problem)
        if for_search:
            self.expect_search()
        graph = Graph(self.source, summary, self.ranker) if summary else await self.summarised_graph()
        catalog, agent, home = self.home.catalog.entries(), self.settings.agent, self.home
        services = ToolServices(self.specs, catalog, home.config, agent.mcp_servers, home.cache)
        services.mounted = await self.mounted_tools() if for_run else ()
        databases = CatalogDatabases([*catalog, *self.specs], self.settings.limits, home.cache)
        async with aclosing(databases):
            yield Context(graph, databases, services=services, with_cards=agent.cards)

    async def mounted_tools(self, warn: Callable[[str], None] | None = None) -> list[MountedTool]:
        """The tools of the MCP servers in the settings. Each server is asked only until it has answered."""
        servers = self.settings.agent.mcp_servers
        for name in [name for name in servers if name not in self._mounted]:
            from triplescope.agent.mcp_client import mount

            try:
                self._mounted[name] = await mount(name, servers[name])
            except GroundingError as error:
                (warn or self.on_warning)(f"{error} Until then the model reaches it through call_mcp_tool.")
        return [tool for name in servers for tool in self._mounted.get(name, ())]

    async def briefs(self, questions: Iterable[str]) -> AsyncGenerator[tuple[str, Brief], None]:
        """For each question, what the agent would be told of the graph at the start."""
        from triplescope.agent.tools.brief import card_for_brief
        from triplescope.grounding.context.brief import brief_for

        async with self.tool_context() as context:
            card = None
            try:
                card = await card_for_brief(context)
            except BadInput as error:
                self.on_warning(f"The card is not used. {error}")
            for question in questions:
                about = checked_question(question) if question.strip() else ""
                yield question, await brief_for(context.graph, about, card=card)

    @contextmanager
    def recording(self, origin: str, path: Path | None = None) -> Iterator[tuple[SessionWriter, State]]:
        """A session for agent runs, and its state before the first of them.

        If the schema has not been read yet, call `record_schema` before the first run.
        """
        from triplescope.workspace.session_state import fold

        with closing(SessionWriter(path or self.home.sessions.new_path(), session_header(origin))) as writer:
            writer.on_failure = self.on_warning
            state = fold(read(writer.path).events)[0]
            selected = ev.SourcesSelected(list(map(info_of, self.specs)))
            writer.append(selected)
            state.apply(selected)
            if self.summary or self.saved_summary:
                self.record_schema(writer)
            yield writer, state

    def record_schema(self, writer: SessionWriter) -> None:
        from triplescope.workspace.session_state import WHOLE_GRAPH

        summary = self.graph.summary
        status = ev.to_payload(Status("ready", summary.triples, summary.basis))
        for name in (WHOLE_GRAPH, self.name) if len(self.specs) == 1 else (WHOLE_GRAPH,):
            writer.append(ev.SourceChecked(name, status))
        writer.append(ev.SchemaRead(ev.to_payload(summary)))

    def agent_setup(self, model: ModelSettings | None = None) -> AgentSetup:
        """The agent as the user has set it up, with another `model` if one is given."""
        from triplescope.workspace.agent_setup import user_setup

        setup = user_setup(self.home, self.settings)
        return dataclasses.replace(setup, model=model or setup.model)

    async def ask(
        self,
        question: str,
        *,
        session: Path | None = None,
        draft: bool = False,
        on_event: Callable[[ev.RunEvent], None] = lambda event: None,
    ) -> Answer:
        """Lets the agent answer, and records the run. An existing `session`'s conversation goes on."""
        from triplescope.agent.config import NO_MODEL
        from triplescope.agent.llm.client import ServerModel
        from triplescope.workspace.agent_setup import next_request
        from triplescope.workspace.answer import answer_of

        question, setup = checked_question(question), self.agent_setup()
        async with aclosing(ServerModel(setup.model)) as model, self.tool_context(for_run=True) as context:
            try:
                served = await model.connect()
            except ModelError as error:
                served = NO_MODEL
                self.on_warning(f"triplescope: {error}")
                if isinstance(error, NoServer):
                    self.on_warning(HOW_TO_GET_A_MODEL)
            with self.recording("ask", session) as (writer, state):

                def emit(event: ev.RunEvent) -> None:
                    writer.append(event)
                    on_event(event)

                agent = setup.start(
                    next_request(state, question, is_draft=draft), context, model, served, emit
                )
                await agent.run()
        return answer_of(agent.state, agent.result, writer.path)


async def _wait_briefly(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), _PATIENCE_SECONDS)
