"""A SPARQL endpoint as a source.

It pages past the endpoint's row cap, hides the engine's own graphs, and falls back on the named graphs
where the default graph is empty.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

from msgspec.structs import replace

from triplescope.grounding.common.cache import CacheDir
from triplescope.grounding.common.errors import (
    BadInput,
    GroundingError,
    IsADump,
    SourceError,
    SourceTimeout,
    SourceUnreachable,
)
from triplescope.grounding.model.engines import UNKNOWN, Engine, engine_at
from triplescope.grounding.model.results import (
    Result,
    Row,
    as_count,
    byte_limit_note,
    found_nothing,
    row_limit_note,
)
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabularies import WIKIBASE, wikibase_predicate
from triplescope.grounding.model.vocabulary import WIKIDATA_INSTANCE_OF
from triplescope.grounding.model.wikibase import IN_SUBGRAPH, WIKIDATA_BASE, Wikibase, wikibase_prefixes
from triplescope.grounding.sources.base import EngineSource, Limits, Once, count_traffic
from triplescope.grounding.sources.replies import Reply, ResultPage, cap_note, interpret
from triplescope.grounding.sources.time_budget import TimeBudget
from triplescope.grounding.sparql.guard import Query, check
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.rewrite import graphs_named_in, outermost, with_dataset

if TYPE_CHECKING:
    from triplescope.grounding.sources.transport import Transport

MAX_GRAPHS = 200
_PROBE_SECONDS = 8
_DOCUMENT_BYTES = 20_000_000
# Paging stops a little before the time limit, to hand over the pages that it has.
_PAGING_SHARE = 0.95
_GRAPH_PARAMETERS = ("default-graph-uri", "named-graph-uri")
_NO_GRAPH = "urn:triplescope:no-such-graph"
_ANYTHING = "SELECT ?s { ?s ?p ?o } LIMIT 1"
_WIKIBASE = (
    f"SELECT ?claim ?class ?other {{ {{ SELECT ?claim {{ ?s <{WIKIBASE}directClaim> ?claim }} LIMIT 1 }} "
    # An extract of Wikidata may have its items without its properties.
    f"UNION {{ SELECT ?class {{ ?s <{WIKIDATA_INSTANCE_OF}> ?class }} LIMIT 1 }} "
    f"UNION {{ SELECT ?other {{ ?s <{IN_SUBGRAPH}> ?other }} LIMIT 1 }} }}"
)


class Endpoint(EngineSource):
    """A SPARQL endpoint, reached over HTTP."""

    def __init__(self, spec: SourceSpec, limits: Limits | None = None, cache: Path | None = None) -> None:
        super().__init__(spec.name, limits, is_remote=True)
        self.spec = spec
        self.url = spec.public_location
        self._adopt(engine_at(spec.location), "")
        self.row_cap = 0
        self.named_graphs = Once(self._list_graphs)
        """Lists the named graphs, without the engine's own. It gives None if that takes too long."""
        self._cache = cache
        self._cache_dir: CacheDir | None = None
        self._transport: Transport | None = None
        self._dataset = list(spec.graphs)
        self._fallback = Once(self._fall_back_on_named_graphs)
        self._has_answered = False
        self._bare_url, self._graphs_in_url = _without_graphs(spec.location)
        self._needs_from: bool | None = None
        self._checking_dataset = asyncio.Lock()
        self._wikibase: Wikibase | None = None
        self._knows_wikibase = False

    def _adopt(self, engine: Engine, version: str) -> None:
        self.engine, self.engine_version = engine, version
        self.prefixes |= engine.namespaces
        self._budget = TimeBudget(self.name, engine.seconds_per_minute) if engine.seconds_per_minute else None

    @property
    def folder(self) -> Path:
        """The endpoint's cache folder. Each user has a separate one, as they may see different data."""
        spec = self.spec
        self._cache_dir = self._cache_dir or CacheDir(
            self._cache, (spec.location, spec.graphs, spec.user, spec.secret_env)
        )
        return self._cache_dir.path

    @property
    def is_public(self) -> bool:
        return not (self.spec.auth or self._dataset) and self.spec.location == self.url

    def is_service(self, spec: SourceSpec) -> bool:
        return spec == self.spec

    def learn_row_cap(self, rows: int) -> bool:
        known, self.row_cap = self.row_cap, rows
        return known != rows

    @property
    def transport(self) -> "Transport":
        assert self._transport is not None, "open() comes first"
        return self._transport

    async def document(self, url: str, accept: str) -> Reply | None:
        """Fetches another document from the endpoint's server, such as its VoID; None if there is none."""
        from triplescope.grounding.sources.http import Request

        await self.open()
        with suppress(GroundingError, TimeoutError, ValueError):
            async with asyncio.timeout(_PROBE_SECONDS):
                request = Request(url, {"Accept": accept}, stays_home=True)
                reply = await self.transport.http.fetch(request, _DOCUMENT_BYTES)
            return reply if reply.status == 200 and not reply.cut else None
        return None

    async def once(self, text: str) -> Result | None:
        """One request, with no paging; None if it fails."""
        await self.open()
        limits = replace(self.limits, seconds=min(_PROBE_SECONDS, self.limits.seconds), rows=Limits().rows)
        with suppress(GroundingError, TimeoutError):
            async with asyncio.timeout(limits.seconds):
                return (await self._send(check(text), limits)).result
        return None

    async def wikibase(self) -> Wikibase | None:
        """The wiki whose data it holds, whose prefixes it then gets. The reply also shows the engine."""
        if not self._knows_wikibase:
            result = await self.once(_WIKIBASE) or Result("rows")
            claim = wikibase_predicate("".join(term.value for term in result.column("claim")[:1]))
            other_graph = "".join(term.value for term in result.column("other")[:1])
            if claim or result.column("class"):
                self._wikibase = Wikibase(claim.base if claim else WIKIDATA_BASE, other_graph)
            self._knows_wikibase = self._has_answered  # One that was down is asked again.
        if self._wikibase:
            is_blazegraph = self.engine.has_blazegraph_extensions or not self.engine.name
            self.prefixes |= wikibase_prefixes(self._wikibase.base, is_blazegraph=is_blazegraph)
        return self._wikibase

    async def _open(self) -> None:
        def connect() -> "Transport":
            from triplescope.grounding.sources.http import Http
            from triplescope.grounding.sources.transport import Transport

            return Transport(Http(self.spec))

        # Importing httpx and reading the CA bundle would each stall the screen.
        self._transport = await asyncio.to_thread(connect)

    async def _close(self) -> None:
        await self._fallback.cancel()
        await self.named_graphs.cancel()
        if self._transport:
            await self._transport.http.aclose()
        if self._cache_dir:
            self._cache_dir.close()

    async def _execute(self, query: Query, limits: Limits) -> Result:
        deadline = asyncio.get_running_loop().time() + limits.seconds * _PAGING_SHARE
        dataset = self._dataset
        result, is_capped = await self._send(query, limits)
        if not dataset and not query.names_dataset and not result.partial and found_nothing(result):
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await self._fallback()
            if self._dataset:
                result, is_capped = await self._send(query, limits)
        rows = len(result.rows)
        if result.kind == "triples":
            return result if result.partial else replace(result, partial=await self._cut_triples(rows))
        looks_capped = (self.engine.may_cap_rows and may_be_capped(rows)) or 0 < rows == self.row_cap
        is_capped |= looks_capped and not result.partial
        if query.form != "SELECT" or not is_capped:
            return result
        return await _all_pages(
            query.text,
            result,
            lambda text: self._send(replace(query, text=text), limits),
            limits,
            deadline,
            keeps_blank_labels=self.engine.keeps_blank_labels,
        )

    async def _send(self, query: Query, limits: Limits) -> ResultPage:
        if query.names_dataset:
            return await self._request(query, limits, self.spec.location)
        if self._dataset or self._graphs_in_url:
            return await self._request_in_graphs(query, limits)
        # With its graphs hidden, Virtuoso gives wrong rows for GRAPH.
        return await self._request(query, limits, self.spec.location, hides_system=not query.names_graph)

    async def _request_in_graphs(self, query: Query, limits: Limits) -> ResultPage:
        """Queries the selected graphs by the protocol's parameters, or by FROM if those are ignored."""
        graphs = dict.fromkeys(_GRAPH_PARAMETERS, self._dataset) if self._dataset else self._graphs_in_url
        default, named = (graphs.get(name, []) for name in _GRAPH_PARAMETERS)
        if self._dataset and query.names_graph and self.engine.holds_many_datasets:
            named = list(dict.fromkeys([*named, *graphs_named_in(query.text)]))
            graphs = dict(zip(_GRAPH_PARAMETERS, (default, named), strict=True))
        are_iris = bool(default) and all(map(is_writable_iri, (*default, *named)))
        async with self._checking_dataset:
            if self._needs_from is None:
                self._needs_from = are_iris and await self._ignores_parameters(default, limits)
        if self._needs_from:
            text = with_dataset(query.text, query.form, default, named if query.names_graph else ())
            return await self._request(replace(query, text=text), limits, self._bare_url)
        return await self._request(query, limits, self.spec.location, graphs if self._dataset else {})

    async def _ignores_parameters(self, graphs: list[str], limits: Limits) -> bool:
        async def finds(*, by_parameter: Sequence[str] = (), by_from: Sequence[str] = ()) -> bool | None:
            """Whether these graphs hold any triple; None if the request is refused."""
            query = check(with_dataset(_ANYTHING, "SELECT", by_from, ()))
            parameters = {_GRAPH_PARAMETERS[0]: list(by_parameter)} if by_parameter else {}
            try:
                return bool((await self._request(query, limits, self._bare_url, parameters)).result.rows)
            except (SourceTimeout, IsADump):
                raise
            except GroundingError:
                if by_parameter is graphs:
                    raise
                return None

        if await finds(by_parameter=[_NO_GRAPH]):
            if not await finds(by_from=[_NO_GRAPH]) and await finds(by_from=graphs) is not None:
                return True
            cause = (
                f"{self.name} cannot be limited to some graphs: it ignores default-graph-uri, and ignores or "
                "refuses FROM."
            )
            if self._dataset:
                raise SourceUnreachable(f"{cause} Open it whole, and use GRAPH in your queries.")
            self.remarks.append(f"{cause} All of it is queried, whatever its URL says.")
            return False
        # One that ignores the parameter also finds nothing if its own default graph is empty.
        return not await finds(by_parameter=graphs) and bool(await finds(by_from=graphs))

    async def _request(
        self,
        query: Query,
        limits: Limits,
        url: str,
        parameters: Mapping[str, list[str]] = {},
        *,
        hides_system: bool = False,
    ) -> ResultPage:
        from triplescope.grounding.sources.transport import Message

        sent = replace(query, text=self.engine.without_system_graphs(query.text)) if hides_system else query
        async with self._budget.spending(limits.seconds) if self._budget else nullcontext():
            count_traffic(1, len(sent.text))
            reply = await self.transport.send(Message(url, sent, parameters, limits, self.engine))
        count_traffic(0, len(reply.body))
        if self.engine is UNKNOWN or self._has_moved(reply):
            self._adopt(*reply.engine(sent.text))
        elif not self._has_answered:
            named, version = reply.engine(sent.text)
            self.engine_version = version if named.name == self.engine.name else self.engine_version
        self.row_cap = reply.row_cap or self.row_cap
        if hides_system and self.engine.without_system_graphs(query.text) != sent.text:
            return await self._request(query, limits, url, hides_system=True)
        try:
            page = await asyncio.to_thread(
                interpret, reply, sent, limits, self.name, self.transport.http.credentials
            )
        except SourceError as error:
            may_be_a_file = reply.status in (200, 403, 404, 405, 501) and not isinstance(error, SourceTimeout)
            if may_be_a_file and not self._has_answered and await self.transport.serves_a_dump():
                message = f"{self.name} is an RDF file, not an endpoint. Add it with --dump."
                raise IsADump(message, self.spec.location) from None
            raise
        self._has_answered = True
        return page

    def _has_moved(self, reply: Reply) -> bool:
        """Whether a service that we know by its address or its proxy now runs on another engine."""
        return bool(self.engine.hosts) and reply.contradicts(self.engine)

    async def _cut_triples(self, triples: int) -> str:
        """A note if a row cap silently cut a CONSTRUCT. It tests whether a SELECT that long is cut."""
        if not self.engine.cuts_triples_silently or triples < 10:
            return ""
        if not self.row_cap:
            await self.once(f"SELECT (1 AS ?x) {{ ?s ?p ?o }} LIMIT {triples + 1}")
        return cap_note(self.row_cap) if 0 < self.row_cap <= triples else ""

    async def _list_graphs(self) -> list[str] | None:
        await self.open()
        if not self.engine.has_named_graphs:
            return []
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                # `GRAPH ?g {}` would be cheaper, but Virtuoso answers it with one empty row.
                text = f"SELECT DISTINCT ?g {{ GRAPH ?g {{ ?s ?p ?o }} }} LIMIT {MAX_GRAPHS + 10}"
                result, _ = await self._send(replace(check(text), names_dataset=True), Limits(_PROBE_SECONDS))
        except BadInput:
            return []  # Some engines have no named graphs, and refuse the keyword.
        except (SourceError, TimeoutError):
            return None if self.engine.has_named_graphs else []
        found = {term.value for term in result.column("g") if term.is_iri}
        return sorted(found - set(self.engine.system_graphs)) if found or not result.partial else None

    async def _fall_back_on_named_graphs(self) -> None:
        """Where the default graph is empty, the named graphs stand in for it, as they do for a file."""
        may_be_empty = self.engine.has_named_graphs and not self._wikibase
        anything = await self.once(_ANYTHING) if may_be_empty else None
        if anything is None or anything.rows or anything.partial or "graph-uri=" in self.spec.location:
            return
        graphs = await self.named_graphs() or []
        if len(graphs) > MAX_GRAPHS:
            self.remarks.append(
                f"The default graph is empty, and there are over {MAX_GRAPHS} named graphs. Select some."
            )
        elif graphs:
            self._dataset = graphs
            self.remarks.append("The default graph is empty, so the named graphs are queried as one.")


def _without_graphs(url: str) -> tuple[str, dict[str, list[str]]]:
    """The URL less the parameters that choose graphs, and those parameters."""
    parts = urlsplit(url)
    graphs = {name: values for name, values in parse_qs(parts.query).items() if name in _GRAPH_PARAMETERS}
    rest = (pair for pair in parts.query.split("&") if pair.partition("=")[0] not in _GRAPH_PARAMETERS)
    return parts._replace(query="&".join(rest)).geturl(), graphs


Send = Callable[[str], Awaitable[ResultPage]]


class PagedQuery:
    """A SELECT query in the parts that a page of it is built from."""

    def __init__(self, text: str) -> None:
        tokens = code_tokens(text)
        outer = outermost(tokens)
        start = next(token.start for token in outer if token.keyword == "SELECT")
        self.prologue, self.dataset = text[:start], ""
        self.limit: int | None = None
        self.offset = 0
        self.is_ordered = any(token.keyword == "ORDER" for token in outer)
        end = next((token.start for token in outer if token.keyword == "VALUES"), len(text))
        self.values, self.body, position = text[end:], "", start
        for token, after, third in zip(outer, outer[1:], [*outer[2:], None], strict=False):
            last = third if after.keyword == "NAMED" and third else after
            if token.keyword == "FROM":
                self.dataset += f" {text[token.start : last.end]}"
            elif token.keyword == "LIMIT" and after.text.isdecimal():
                self.limit = int(after.text)
            elif token.keyword == "OFFSET" and after.text.isdecimal():
                self.offset = int(after.text)
            else:
                continue
            self.body += text[position : token.start]
            position = last.end
        self.body += text[position:end] + "\n"

    def count(self, most: int) -> str:
        return f"{self.prologue} SELECT (COUNT(*) AS ?rows){self.dataset} {{ {{ {self._bounded(most)} }} }}"

    def page(self, columns: tuple[str, ...], most: int, start: int, size: int) -> str:
        """Only a total order keeps pages from overlapping, so every column breaks ties.

        The sort is in a subquery because Virtuoso refuses to sort past row 10,000 otherwise.
        """
        variables = " ".join(f"?{name}" for name in columns)
        if self.is_ordered:
            inner, start = f"{self.body} {variables} {self.values}\n", start + self.offset
        else:
            inner = f"SELECT {variables} {{ {{ {self._bounded(most)} }} }} ORDER BY {variables}"
        return (
            f"{self.prologue} SELECT {variables}{self.dataset} {{ {{ {inner} }} }} "
            f"LIMIT {size} OFFSET {start}"
        )

    def _bounded(self, most: int) -> str:
        offset = f" OFFSET {self.offset}" if self.offset else ""
        return f"{self.body} LIMIT {min(most, self.limit or most)}{offset} {self.values}\n"


def may_be_capped(rows: int) -> bool:
    """Whether a row count is a round number, as the cap of an endpoint that cuts silently is."""
    return rows >= 50 and (rows % 50 == 0 or rows.bit_count() == 1)


async def _all_pages(
    text: str, first: Result, send: Send, limits: Limits, deadline: float, *, keeps_blank_labels: bool
) -> Result:
    """All the rows of which `first` is the start; or as many as could be had, marked partial."""
    select, cap, most = PagedQuery(text), len(first.rows), limits.rows + 1
    if select.limit is not None and select.limit <= cap:
        return replace(first, partial="")
    if not all(re.fullmatch(r"\w+", name) for name in first.columns):
        return first
    rows: list[Row] = []
    total, partial = 0, first.partial
    try:
        async with asyncio.timeout_at(deadline):
            counted, _ = await send(select.count(most))
            total = 0 if counted.partial else sum(map(as_count, counted.column("rows")))
            if total <= cap:
                return replace(first, partial="") if total == cap else first
            size = 0
            while len(rows) < min(total, limits.rows) and size <= limits.bytes:
                wanted = min(cap, total - len(rows))
                page, is_capped = await send(select.page(first.columns, most, len(rows), wanted))
                if not page.rows or page.columns != first.columns or (page.partial and not is_capped):
                    break
                rows += page.rows
                size += sum(len(term.value) for row in page.rows for term in row if term)
            partial = byte_limit_note(limits.bytes) if size > limits.bytes else ""
    except (GroundingError, TimeoutError):
        if not total:
            return replace(
                first, partial=partial or f"{cap:,} rows may be the endpoint's cap; it could not count them"
            )
        partial = ""
    if len(rows) >= limits.rows and total > limits.rows:
        partial = row_limit_note(limits.rows)
    elif len(rows) != total:
        partial = partial or f"{cap_note(cap)}, and did not send all the later pages"
    elif not keeps_blank_labels and any(term and term.kind == "bnode" for row in rows for term in row):
        partial = "the rows came in pages, between which a blank node's label may differ"
    return replace(first, rows=max(rows[: limits.rows], first.rows, key=len), partial=partial)
