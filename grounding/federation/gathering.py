"""Fetching all that a pattern can use, cheapest part first, each part narrowed by what the others found.

A solution on the fetched triples is a solution on the merged graph, and the other way round, because:

- domains come only from parts that every solution must match, so no solution falls outside them;
- OPTIONAL, MINUS and EXISTS are narrowed only by variables that are certainly bound where they stand;
- nothing is narrowed across a LIMIT, or across grouping except by its keys.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

from grounding.federation import walking
from grounding.federation.domains import Domain, Domains, Table, narrowed, only
from grounding.federation.fetching import Fetcher
from grounding.federation.ledger import together
from grounding.federation.ordering import Task, next_round, tasks_of
from grounding.federation.patterns import (
    HIDDEN,
    Aside,
    Bind,
    GraphNames,
    Group,
    Service,
    Subquery,
    Union,
    Values,
    Walk,
    mentioned_in,
    within,
)
from grounding.federation.services import Services
from grounding.federation.tables import Inlined, domains_of
from grounding.results.result import Result, Row
from grounding.sparql.tree import Node

_MAX_COMPUTED = 20_000
_REDUCING_PASSES = 4


@dataclass
class Cap:
    """For a query that wants only some rows: how many each request may bring."""

    rows: int
    reaches_inside: bool
    """Otherwise it is for the outermost patterns alone."""
    has_cut: bool = False


@dataclass
class Gatherer:
    fetcher: Fetcher
    services: Services
    answer: Callable[[Subquery], Awaitable[Result]]
    compute: Callable[[Bind, Sequence[Row]], Awaitable[Result | None]]
    inlined: dict[Node, Inlined] = field(default_factory=dict)
    """The rows that stand in for SERVICE clauses and sliced subqueries."""

    async def query(self, query: Subquery, outer: Domains, cap: Cap | None = None) -> Domains | None:
        found = await self.group(query.where, outer, cap=cap)
        visible = {} if query.is_grouped else found or {}
        if found is not None or query.is_grouped:
            await together(self.group(test, visible, is_bound=True) for test in query.tests)
        return found

    async def group(
        self, group: Group, outer: Domains, *, is_bound: bool = False, cap: Cap | None = None
    ) -> Domains | None:
        """The domains of the variables that it certainly binds; None if it has no solution within `outer`.

        With `is_bound`, the variables of `outer` have values when its filters are evaluated.
        """
        progress = _Progress(group, outer)
        waiting = tasks_of(group, self.fetcher)
        while waiting:
            ready = next_round(waiting, progress.domains, progress.bound_before, self.fetcher)
            waiting = [task for task in waiting if task not in ready]
            outcomes = await together(self._run(task, progress, cap) for task in ready)
            for task, outcome in zip(ready, outcomes, strict=True):
                if isinstance(outcome, Table):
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
            if isinstance(element, Aside)
        ]
        asides += ((test, visible, True) for test in group.tests)
        await together(self.group(inner, known, is_bound=sees) for inner, known, sees in asides)
        return certain

    async def _run(self, task: Task, progress: "_Progress", cap: Cap | None) -> Table | Domains | None:
        domains, element = progress.domains, task.element
        inner_cap = cap if cap and cap.reaches_inside else None
        match element:
            case Values():
                return {name: Domain.of(terms) for name, terms in element.columns.items()}
            case Bind():
                return await self._bind(
                    element, only(domains, progress.bound_before(task.places[0])), progress
                )
            case Walk():
                return await walking.follow(self.fetcher, element, domains)
            case Group():
                return await self.group(element, domains, cap=inner_cap)
            case Union():
                return _either(
                    await together(self.group(b, domains, cap=inner_cap) for b in element.branches)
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

    async def _service(self, service: Service, domains: Domains, cap: Cap | None) -> Table | Domains:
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
                self.inlined[query.node] = rows = Inlined(result.columns, result.rows)
                return domains_of(rows) if result.rows else None
        found = await self.query(query, {} if query.is_sliced else only(domains, query.shared))
        if found is None:
            return {} if query.is_grouped else None
        return only(found, query.shared)

    async def _bind(self, bind: Bind, known: Domains, progress: "_Progress") -> Domains:
        """What an expression can give, such as an IRI made from an identifier, if a pattern uses it."""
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

    def _note_join(self, task: Task, table: Table, domains: Domains) -> None:
        shared = [name for name in table.variables if name in domains]
        name = table.asked_by or min(shared, key=lambda name: len(domains[name]), default="")
        if name and not name.startswith(HIDDEN):
            self.fetcher.ledger.note_join(name, task.written, domains[name], table.domain(name))


class _Progress:
    """What the parts of one group have shown so far."""

    def __init__(self, group: Group, outer: Domains) -> None:
        self.group, self.domains = group, outer
        self._bound: dict[int, Sequence[str]] = {}
        self._tables: list[Table] = []

    def bound_before(self, place: int) -> list[str]:
        return [name for at, names in self._bound.items() if at < place for name in names]

    def take(self, task: Task, outcome: Table | Domains) -> bool:
        """Whether there can still be a solution."""
        if isinstance(outcome, Table):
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
        """Lets what a later part ruled out narrow the variables of the earlier ones."""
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


def _is_used(bind: Bind, group: Group) -> bool:
    """Whether a pattern uses its variable, or one that a later BIND makes from it."""
    names = {bind.variable}
    for part in within(group):
        if isinstance(part, Bind) and names.intersection(part.inputs):
            names.add(part.variable)
    return any(names.intersection(mentioned_in(part)) for part in within(group))
