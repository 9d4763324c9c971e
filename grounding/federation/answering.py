"""Answering one query: choose the sources, fetch what it can use, and have Oxigraph evaluate it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from grounding.errors import GroundingError, OverBudget
from grounding.federation import walking
from grounding.federation.compiling import compiled
from grounding.federation.domains import Domain, Domains, blank_of
from grounding.federation.fetching import Fetcher
from grounding.federation.fragment import Quad, as_nquads
from grounding.federation.gathering import Cap, Gatherer
from grounding.federation.ledger import Ledger
from grounding.federation.members import Member
from grounding.federation.patterns import (
    HIDDEN,
    Bind,
    GraphNames,
    Service,
    Subquery,
    Walk,
    is_monotone,
    patterns_in,
    within,
)
from grounding.federation.selection import MANY
from grounding.federation.services import Services, columns_of
from grounding.federation.shortcuts import distinct_values
from grounding.federation.tables import Inlined
from grounding.results.plan import Step
from grounding.results.result import Result, Row
from grounding.sources.base import Limits
from grounding.sources.worker.protocol import Data
from grounding.sparql.scope import in_scope
from grounding.sparql.tree import Edit, Node, Parsed, edited
from grounding.terms import Term, iri

Evaluate = Callable[[str, Limits, Data], Awaitable[Result]]
_FIRST_CAP = 100
_CAP_GROWTH = 8
_KEPT = "urn:triplescope:kept"


class Answering:
    def __init__(
        self,
        parsed: Parsed,
        members: Sequence[Member],
        member_for: Callable[[str], Member],
        evaluate: Evaluate,
        ledger: Ledger,
        limits: Limits,
    ) -> None:
        self.query = compiled(parsed)
        self.fetcher = Fetcher(members, ledger)
        self._text, self._prologue = parsed.text, parsed.text[: self.query.node.start]
        self._services = Services(ledger, member_for, self._prologue)
        self._evaluate, self._ledger, self._limits = evaluate, ledger, limits
        self._inner_limits = replace(limits, rows=ledger.budget)

    async def choose_sources(self) -> None:
        await self.fetcher.selection.choose(patterns_in(self.query))

    async def result(self) -> Result:
        sole = self._sole_holder()
        if sole and (not sole.source.is_remote or self._is_large()):
            return await send_whole(self._ledger, sole, self._text, self._limits)
        try:
            if self.query.node.name == "DESCRIBE":
                return await self._describe()
            return await self._answer(self.query, self._limits)
        except OverBudget:
            if sole is None:
                raise
        return await send_whole(self._ledger, sole, self._text, self._limits)

    def _sole_holder(self) -> Member | None:
        """The one source that has anything to do with the query, if there is one."""
        patterns, parts = patterns_in(self.query), within(self.query)
        is_open = self.query.node.name == "DESCRIBE" or any(
            isinstance(part, Service | GraphNames) or (isinstance(part, Walk) and part.path.may_be_empty)
            for part in parts
        )
        holders = {member for pattern in patterns for member in self.fetcher.selection.holders(pattern)}
        return holders.pop() if len(holders) == 1 and not is_open else None

    def _is_large(self) -> bool:
        return all(self.fetcher.cost((pattern,), {}) >= MANY for pattern in patterns_in(self.query))

    def _gatherer(self) -> Gatherer:
        return Gatherer(self.fetcher, self._services, self._inner, self._compute)

    async def _inner(self, query: Subquery) -> Result:
        result = await self._answer(query, self._inner_limits)
        if result.partial:
            raise OverBudget(f"A subquery's rows were {result.partial}. Give it a smaller LIMIT.")
        return result

    async def _answer(self, query: Subquery, limits: Limits) -> Result:
        if (values := await distinct_values(self.fetcher, query)) is not None:
            assert query.node.where is not None
            return await self._evaluated(query, {query.node.where: values}, limits)
        wanted = self._rows_wanted(query)
        if wanted is not None and query.node.offset is None:
            return await self._first_rows(query, wanted, limits)
        try:  # Pages are cut from the whole answer if that can be had, so that they fit together.
            gatherer = self._gatherer()
            await gatherer.query(query, {})
        except OverBudget:
            if wanted is None or self._ledger.rows_left <= 0:
                raise
            return await self._first_rows(query, wanted, limits)
        return await self._evaluated(query, gatherer.inlined, limits)

    def _rows_wanted(self, query: Subquery) -> int | None:
        """For a query that any so many rows will answer."""
        node = query.node
        if query.is_grouped or node.order_by or query.tests or node.values:
            return None
        names_graph = self.query.node.dataset or any(part.op == "GRAPH" for part in self.query.node.walk())
        if not is_monotone(query.where) and (
            names_graph or node.name == "CONSTRUCT" or _is_one_query(node.where)
        ):
            return None
        return 1 if node.name == "ASK" and not query.is_sliced else node.limit

    async def _first_rows(self, query: Subquery, wanted: int, limits: Limits) -> Result:
        """Fetches a little, and more until there are enough rows or there is no more to fetch."""
        node, rows = query.node, max(_FIRST_CAP, 2 * wanted)
        while True:
            gatherer, cap = self._gatherer(), Cap(rows, is_monotone(query.where))
            found = await gatherer.query(query, {}, cap)
            if not cap.has_cut:
                return await self._evaluated(query, gatherer.inlined, limits)
            if found is not None:
                kept = {} if cap.reaches_inside else found
                result = await self._evaluated(query, gatherer.inlined, limits, kept)
                counted = result
                if node.name == "CONSTRUCT":
                    counted = await self._evaluated(
                        query, gatherer.inlined, self._inner_limits, as_select=True
                    )
                if counted.boolean or len(counted.rows) >= wanted or counted.partial:
                    return result
            rows *= _CAP_GROWTH

    async def _describe(self) -> Result:
        node, gatherer = self.query.node, self._gatherer()
        await gatherer.query(self.query, {})
        nodes = {part.term for part in node.projection if part.term}
        names = [part.name for part in node.projection if part.op == "var"]
        names = names if node.projection else in_scope(node.where)
        if names and node.where:
            found = await self._evaluated(self.query, gatherer.inlined, self._inner_limits, as_select=True)
            nodes |= {term for name in names for term in found.column(name)}
        members = self.fetcher.selection.members
        iris = [term for term in nodes if term.is_iri]
        has_blanks = any(term.kind == "bnode" for term in nodes)
        blanks = {blank_of(member.number) for member in members} if has_blanks else set()
        await walking.describe(self.fetcher, Domain.of([*iris, *blanks]))
        if has_blanks or not iris:
            return await self._evaluated(self.query, gatherer.inlined, self._limits)
        # More triples could change which nodes a LIMIT picks.
        await self.fetcher.settle_blanks()
        data = await self._data([])
        return await self._evaluate(
            f"DESCRIBE ?n {{ {Inlined(['n'], [(t,) for t in iris]).subquery()} }}", self._limits, data
        )

    async def _evaluated(
        self,
        query: Subquery,
        inlined: dict[Node, Inlined],
        limits: Limits,
        kept: Domains | None = None,
        *,
        as_select: bool = False,
    ) -> Result:
        """With `kept`, only rows within those domains count: for any other, an OPTIONAL may be unfetched."""
        await self.fetcher.settle_blanks()
        node = query.node
        unused = {p.node: Inlined(columns_of(p)) for p in within(query) if isinstance(p, Service)}
        edits = _outermost(unused | inlined)
        extra: list[Quad] = []
        for name, domain in (kept or {}).items():
            assert node.where is not None
            if name.startswith(HIDDEN):
                continue
            marker = iri(f"{_KEPT}:{len(edits)}")
            extra += ((marker, marker, term, iri(_KEPT)) for term in self._terms_of(domain))
            test = f"\nFILTER EXISTS {{ GRAPH <{_KEPT}> {{ <{marker.value}> <{marker.value}> ?{name} }} }}"
            edits.append(Edit(node.where.end - 1, node.where.end - 1, test))
        if as_select:
            assert node.where is not None
            dataset = " ".join(self._text[part.start : part.end] for part in node.dataset)
            edits.append(Edit(node.start, node.where.start, f"SELECT * {dataset} "))
        text = self._prologue + edited(self._text[: node.end], edits)[node.start :]
        return await self._evaluate(text, limits, await self._data(extra))

    def _terms_of(self, domain: Domain) -> set[Term]:
        blanks = (
            self.fetcher.fragment.blanks(int(t.value))
            for t in domain.terms
            if t.value.isdecimal() and t.kind == "bnode"
        )
        return set(domain.terms).union(*blanks)

    async def _data(self, extra: list[Quad]) -> Data:
        fragment = self.fetcher.fragment
        quads = await asyncio.to_thread(as_nquads, [*fragment.quads(), *extra])
        return Data(quads, sorted(graph.value for graph in fragment.graphs))

    async def _compute(self, bind: Bind, rows: Sequence[Row]) -> Result | None:
        inputs = Inlined(bind.inputs, rows).subquery()
        name = f"?{bind.variable}"
        text = (
            f"{self._prologue}SELECT DISTINCT {name} {{ {{ {inputs} }} BIND({bind.expression} AS {name}) }}"
        )
        try:
            return await self._evaluate(text, self._inner_limits, Data(b""))
        except GroundingError:
            return None


async def send_whole(ledger: Ledger, member: Member, text: str, limits: Limits) -> Result:
    started = time.monotonic()
    result = await ledger.request(member, text, "", rows=limits.rows)
    ledger.note_step(Step("the whole query", member.name, len(result.rows), 1, time.monotonic() - started))
    return replace(result, partial=result.partial and f"{member.name}: {result.partial}")


def _is_one_query(where: Node | None) -> bool:
    return where is None or [part.op for part in where.args] == ["query"]


def _outermost(inlined: dict[Node, Inlined]) -> list[Edit]:
    edits: list[Edit] = []
    for node in sorted(inlined, key=lambda node: (node.start, -node.end)):
        if not edits or node.start >= edits[-1].end:
            text = inlined[node].subquery()
            edits.append(Edit(node.start, node.end, text if node.op == "query" else f"{{ {text} }}"))
    return edits
