"""Answering one query: choose the sources, fetch what it can use, and have Oxigraph evaluate it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError, OverBudget
from triplescope.grounding.federation import property_paths
from triplescope.grounding.federation.algebra import (
    HIDDEN,
    Bind,
    GraphNames,
    GroupPattern,
    PathPattern,
    Service,
    SideGroup,
    Subquery,
    Union,
    ValuesClause,
    is_monotone,
    mentioned_in,
    patterns_in,
    within,
)
from triplescope.grounding.federation.bindings import BindingTable, Domain, Domains, blank_of, narrowed, only
from triplescope.grounding.federation.compiler import compile_query
from triplescope.grounding.federation.fetcher import Fetcher, distinct_values
from triplescope.grounding.federation.fragment import InlineTable, Quad, as_nquads, domains_of
from triplescope.grounding.federation.members import ExecutionStats, Member, gather_or_cancel
from triplescope.grounding.federation.planner import Task, next_round, tasks_of
from triplescope.grounding.federation.services import Services, columns_of
from triplescope.grounding.federation.source_selection import MANY
from triplescope.grounding.model.results import PlanStep, Result, Row
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.worker_messages import Data
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sparql.tree import Edit, Node, Parsed, edited, in_scope

# Fetching all that a pattern can use, cheapest part first, each part narrowed by what the others found.
#
# A solution on the fetched triples is a solution on the merged graph, and the other way round, because:
#
# - domains come only from parts that every solution must match, so no solution falls outside them;
# - OPTIONAL, MINUS and EXISTS are narrowed only by variables that are certainly bound where they stand;
# - nothing is narrowed across a LIMIT, or across grouping except by its keys.


_MAX_COMPUTED = 20_000
_REDUCING_PASSES = 4


@dataclass
class Cap:
    """The most rows that each request may bring, for a query that needs only some."""

    rows: int
    reaches_inside: bool
    """Whether it also applies to nested groups, and not only to the outermost patterns."""
    has_cut: bool = False


@dataclass
class GroupFetcher:
    """Fetches what a group of patterns needs, narrowing each part by the rows of those before it."""

    fetcher: Fetcher
    services: Services
    answer: Callable[[Subquery], Awaitable[Result]]
    compute: Callable[[Bind, Sequence[Row]], Awaitable[Result | None]]
    inlined: dict[Node, InlineTable] = field(default_factory=dict)
    """The rows that stand in for SERVICE clauses and sliced subqueries."""

    async def query(self, query: Subquery, outer: Domains, cap: Cap | None = None) -> Domains | None:
        found = await self.group(query.where, outer, cap=cap)
        visible = {} if query.is_grouped else found or {}
        if found is not None or query.is_grouped:
            await gather_or_cancel(self.group(test, visible, is_bound=True) for test in query.tests)
        return found

    async def group(
        self, group: GroupPattern, outer: Domains, *, is_bound: bool = False, cap: Cap | None = None
    ) -> Domains | None:
        """The domains of the variables that it certainly binds; None if it has no solution within `outer`.

        With `is_bound`, the variables of `outer` have values when its filters are evaluated.
        """
        progress = _Progress(group, outer)
        waiting = tasks_of(group, self.fetcher)
        while waiting:
            ready = next_round(waiting, progress.domains, progress.bound_before, self.fetcher)
            waiting = [task for task in waiting if task not in ready]
            outcomes = await gather_or_cancel(self._run(task, progress, cap) for task in ready)
            for task, outcome in zip(ready, outcomes, strict=True):
                if isinstance(outcome, BindingTable):
                    self._note_join(task, outcome, progress.domains)
                if outcome is None or not progress.take(task, outcome):
                    return None
            if not progress.reduce():
                return None
        domains = progress.domains
        certain = only(domains, progress.bound_before(len(group.elements)))
        visible = only(domains, [*certain, *outer]) if is_bound else certain
        asides = [
            (element.group, only(domains, progress.bound_before(place)), element.sees_outside)
            for place, element in enumerate(group.elements)
            if isinstance(element, SideGroup)
        ]
        asides += ((test, visible, True) for test in group.tests)
        await gather_or_cancel(self.group(inner, known, is_bound=sees) for inner, known, sees in asides)
        return certain

    async def _run(self, task: Task, progress: "_Progress", cap: Cap | None) -> BindingTable | Domains | None:
        domains, element = progress.domains, task.element
        inner_cap = cap if cap and cap.reaches_inside else None
        match element:
            case ValuesClause():
                return {name: Domain.of(terms) for name, terms in element.columns.items()}
            case Bind():
                return await self._bind(
                    element, only(domains, progress.bound_before(task.places[0])), progress
                )
            case PathPattern():
                return await property_paths.follow(self.fetcher, element, domains)
            case GroupPattern():
                return await self.group(element, domains, cap=inner_cap)
            case Union():
                return _either(
                    await gather_or_cancel(self.group(b, domains, cap=inner_cap) for b in element.branches)
                )
            case Subquery():
                return await self._subquery(element, domains)
            case GraphNames():
                await self.fetcher.graph_names(element.graph)
                return {}
            case Service():
                return await self._service(element, domains, cap)
        table, is_cut = await self.fetcher.table(task.unit, domains, cap.rows if cap else None)
        if cap:
            cap.has_cut |= is_cut
        return table

    async def _service(self, service: Service, domains: Domains, cap: Cap | None) -> BindingTable | Domains:
        limit = cap.rows if cap and not service.is_silent else None
        self.inlined[service.node], table, is_cut = await self.services.rows(service, domains, limit)
        if cap:
            cap.has_cut |= is_cut
        return {} if table is None else table

    async def _subquery(self, query: Subquery, domains: Domains) -> Domains | None:
        if query.is_sliced and query.stands_alone:
            # A copy of its rows lets it stop at its LIMIT. Blank nodes may yet be fetched under new labels.
            result = await self.answer(query)
            if all(term is None or term.kind in ("uri", "literal") for row in result.rows for term in row):
                self.inlined[query.node] = rows = InlineTable(result.columns, result.rows)
                return domains_of(rows) if result.rows else None
        found = await self.query(query, {} if query.is_sliced else only(domains, query.shared))
        if found is None:
            return {} if query.is_grouped else None
        return only(found, query.shared)

    async def _bind(self, bind: Bind, known: Domains, progress: "_Progress") -> Domains:
        """The values that a BIND can give, such as IRIs made from identifiers, if a pattern uses them."""
        inputs = [known[name].terms for name in bind.inputs if name in known]
        has_blanks = any(term.kind not in ("uri", "literal") for terms in inputs for term in terms)
        if len(inputs) < len(bind.inputs) or has_blanks or prod(map(len, inputs)) > _MAX_COMPUTED:
            return {}
        if not _is_used(bind, progress.group):
            return {}
        result = await self.compute(bind, list(product(*inputs)))
        if result is None or result.partial or any(row[0] is None for row in result.rows):
            return {}  # An expression that fails leaves its variable free to match anything.
        sources = frozenset(name for each in bind.inputs for name in known[each].sources)
        return {bind.variable: Domain(frozenset(result.column(bind.variable)), {}, sources)}

    def _note_join(self, task: Task, table: BindingTable, domains: Domains) -> None:
        shared = [name for name in table.variables if name in domains]
        name = table.asked_by or min(shared, key=lambda name: len(domains[name]), default="")
        if name and not name.startswith(HIDDEN):
            self.fetcher.stats.note_join(name, task.written, domains[name], table.domain(name))


class _Progress:
    """What the parts of one group have shown so far."""

    def __init__(self, group: GroupPattern, outer: Domains) -> None:
        self.group, self.domains = group, outer
        self._bound: dict[int, Sequence[str]] = {}
        self._tables: list[BindingTable] = []

    def bound_before(self, place: int) -> list[str]:
        return [name for at, names in self._bound.items() if at < place for name in names]

    def take(self, task: Task, outcome: BindingTable | Domains) -> bool:
        """Narrows the domains by a task's outcome. Returns whether there can still be a solution."""
        if isinstance(outcome, BindingTable):
            self._tables.append(table := outcome.matching(self.domains))
            if not table.rows:
                return False
            outcome = table.domains()
        self.domains = narrowed(self.domains, outcome)
        if task.unit:
            self._bound |= {at: pattern.variables for at, pattern in zip(task.places, task.unit, strict=True)}
        else:
            self._bound[task.places[0]] = list(outcome)
        return all(self.domains[name] for name in outcome)

    def reduce(self) -> bool:
        """Narrows earlier tables by what later ones ruled out. Returns whether there can be a solution."""
        for _ in range(_REDUCING_PASSES):
            has_changed = False
            for place, table in reversed(list(enumerate(self._tables))):
                self._tables[place] = smaller = table.matching(self.domains)
                if not smaller.rows:
                    return False
                if len(smaller.rows) < len(table.rows):
                    self.domains, has_changed = narrowed(self.domains, smaller.domains()), True
            if not has_changed:
                break
        return True


def _either(outcomes: Sequence[Domains | None]) -> Domains | None:
    found = [domains for domains in outcomes if domains is not None]
    if not found:
        return None
    common = only(found[0], (name for name in found[0] if all(name in other for other in found)))
    for other in found[1:]:
        common = {name: domain | other[name] for name, domain in common.items()}
    return common


def _is_used(bind: Bind, group: GroupPattern) -> bool:
    """Whether a pattern uses its variable, or one that a later BIND makes from it."""
    names = {bind.variable}
    for part in within(group):
        if isinstance(part, Bind) and names.intersection(part.inputs):
            names.add(part.variable)
    return any(names.intersection(mentioned_in(part)) for part in within(group))


Evaluate = Callable[[str, Limits, Data], Awaitable[Result]]
_FIRST_CAP = 100
_CAP_GROWTH = 8
_KEPT = "urn:triplescope:kept"


class Executor:
    """Answers one query: fetches the triples that it can use, then evaluates it on them."""

    def __init__(
        self,
        parsed: Parsed,
        members: Sequence[Member],
        member_for: Callable[[str], Member],
        evaluate: Evaluate,
        stats: ExecutionStats,
        limits: Limits,
    ) -> None:
        self.query = compile_query(parsed)
        self.fetcher = Fetcher(members, stats)
        self._text, self._prologue = parsed.text, parsed.text[: self.query.node.start]
        self._services = Services(stats, member_for, self._prologue)
        self._evaluate, self._stats, self._limits = evaluate, stats, limits
        self._inner_limits = replace(limits, rows=stats.budget)

    async def choose_sources(self) -> None:
        await self.fetcher.selection.choose(patterns_in(self.query))

    async def result(self) -> Result:
        sole = self._sole_member()
        if sole and (not sole.source.is_remote or self._is_large()):
            return await send_whole(self._stats, sole, self._text, self._limits)
        try:
            if self.query.node.name == "DESCRIBE":
                return await self._describe()
            return await self._answer(self.query, self._limits)
        except OverBudget:
            if sole is None:
                raise
        return await send_whole(self._stats, sole, self._text, self._limits)

    def _sole_member(self) -> Member | None:
        """The one source that has anything to do with the query, if there is one."""
        patterns, parts = patterns_in(self.query), within(self.query)
        is_open = self.query.node.name == "DESCRIBE" or any(
            isinstance(part, Service | GraphNames)
            or (isinstance(part, PathPattern) and part.path.may_be_empty)
            for part in parts
        )
        members = {member for pattern in patterns for member in self.fetcher.selection.members_for(pattern)}
        return members.pop() if len(members) == 1 and not is_open else None

    def _is_large(self) -> bool:
        return all(self.fetcher.cost((pattern,), {}) >= MANY for pattern in patterns_in(self.query))

    def _group_fetcher(self) -> GroupFetcher:
        return GroupFetcher(self.fetcher, self._services, self._inner, self._compute)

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
            group_fetcher = self._group_fetcher()
            await group_fetcher.query(query, {})
        except OverBudget:
            if wanted is None or self._stats.rows_left <= 0:
                raise
            return await self._first_rows(query, wanted, limits)
        return await self._evaluated(query, group_fetcher.inlined, limits)

    def _rows_wanted(self, query: Subquery) -> int | None:
        """How many rows answer the query, if any rows will do; None if it needs them all."""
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
            group_fetcher, cap = self._group_fetcher(), Cap(rows, is_monotone(query.where))
            found = await group_fetcher.query(query, {}, cap)
            if not cap.has_cut:
                return await self._evaluated(query, group_fetcher.inlined, limits)
            if found is not None:
                kept = {} if cap.reaches_inside else found
                result = await self._evaluated(query, group_fetcher.inlined, limits, kept)
                counted = result
                if node.name == "CONSTRUCT":
                    counted = await self._evaluated(
                        query, group_fetcher.inlined, self._inner_limits, as_select=True
                    )
                if counted.boolean or len(counted.rows) >= wanted or counted.partial:
                    return result
            rows *= _CAP_GROWTH

    async def _describe(self) -> Result:
        node, group_fetcher = self.query.node, self._group_fetcher()
        await group_fetcher.query(self.query, {})
        nodes = {part.term for part in node.projection if part.term}
        names = [part.name for part in node.projection if part.op == "var"]
        names = names if node.projection else in_scope(node.where)
        if names and node.where:
            found = await self._evaluated(
                self.query, group_fetcher.inlined, self._inner_limits, as_select=True
            )
            nodes |= {term for name in names for term in found.column(name)}
        members = self.fetcher.selection.members
        iris = [term for term in nodes if term.is_iri]
        has_blanks = any(term.kind == "bnode" for term in nodes)
        blanks = {blank_of(member.number) for member in members} if has_blanks else set()
        await property_paths.fetch_descriptions(self.fetcher, Domain.of([*iris, *blanks]))
        if has_blanks or not iris:
            return await self._evaluated(self.query, group_fetcher.inlined, self._limits)
        # More triples could change which nodes a LIMIT picks.
        await self.fetcher.settle_blanks()
        data = await self._data([])
        return await self._evaluate(
            f"DESCRIBE ?n {{ {InlineTable(['n'], [(t,) for t in iris]).subquery()} }}", self._limits, data
        )

    async def _evaluated(
        self,
        query: Subquery,
        inlined: dict[Node, InlineTable],
        limits: Limits,
        kept: Domains | None = None,
        *,
        as_select: bool = False,
    ) -> Result:
        """Evaluates the query on the fetched triples.

        With `kept`, only rows within those domains count, as an OPTIONAL may be unfetched for the others.
        """
        await self.fetcher.settle_blanks()
        node = query.node
        unused = {p.node: InlineTable(columns_of(p)) for p in within(query) if isinstance(p, Service)}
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
        inputs = InlineTable(bind.inputs, rows).subquery()
        name = f"?{bind.variable}"
        text = (
            f"{self._prologue}SELECT DISTINCT {name} {{ {{ {inputs} }} BIND({bind.expression} AS {name}) }}"
        )
        try:
            return await self._evaluate(text, self._inner_limits, Data(b""))
        except GroundingError:
            return None


async def send_whole(stats: ExecutionStats, member: Member, text: str, limits: Limits) -> Result:
    started = time.monotonic()
    result = await stats.request(member, text, "", rows=limits.rows)
    stats.note_step(PlanStep("the whole query", member.name, len(result.rows), 1, time.monotonic() - started))
    return replace(result, partial=result.partial and f"{member.name}: {result.partial}")


def _is_one_query(where: Node | None) -> bool:
    return where is None or [part.op for part in where.args] == ["query"]


def _outermost(inlined: dict[Node, InlineTable]) -> list[Edit]:
    edits: list[Edit] = []
    for node in sorted(inlined, key=lambda node: (node.start, -node.end)):
        if not edits or node.start >= edits[-1].end:
            text = inlined[node].subquery()
            edits.append(Edit(node.start, node.end, text if node.op == "query" else f"{{ {text} }}"))
    return edits
