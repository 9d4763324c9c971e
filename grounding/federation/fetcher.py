"""Fetches the rows of patterns from the sources that hold them, narrowed by the values known so far."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from triplescope.grounding.common.text import counted
from triplescope.grounding.federation.algebra import HIDDEN, Pattern, Slot, Subquery, Unit, variables_of
from triplescope.grounding.federation.bindings import (
    BindingTable,
    Branch,
    Dialect,
    Domains,
    head,
    in_order,
    is_matched_as_written,
    narrowed_to,
)
from triplescope.grounding.federation.fragment import Fragment, InlineTable, relabel
from triplescope.grounding.federation.members import (
    ExecutionStats,
    Member,
    Replies,
    gather_or_cancel,
    send_selects,
)
from triplescope.grounding.federation.source_selection import (
    MANY,
    ROWS_FOR_A_SUBJECT,
    ROWS_FOR_AN_OBJECT,
    SourceSelection,
)
from triplescope.grounding.model.results import PlanStep, Row, as_count
from triplescope.grounding.model.terms import Term, iri_ref

_BRANCHES_AT_ONCE = 20
_MAX_PREDICATES = 50
_MAX_REFETCHED_VALUES = 2_000
# Long enough for all that one round asks for to be waiting.
_GATHERING_SECONDS = 0.001


class _Fetched(NamedTuple):
    rows: list[tuple[Term, ...]]
    request: Replies
    is_cut_by_limit: bool


class Fetcher:
    """Fetches the rows of patterns from the members that hold them, and keeps their triples."""

    def __init__(self, members: Sequence[Member], stats: ExecutionStats) -> None:
        self.stats = stats
        self.fragment = Fragment()
        self.selection = SourceSelection(members, stats, self.fragment)
        self._waiting: dict[
            tuple[Member, bool], tuple[list[Branch], asyncio.Task[dict[Branch, _Fetched]]]
        ] = {}
        self._sending: set[asyncio.Task[dict[Branch, _Fetched]]] = set()

    def close(self) -> None:
        for task in list(self._sending):
            task.cancel()

    def members_for(self, unit: Unit) -> list[Member]:
        return [
            m
            for m in self.selection.members_for(unit[0])
            if all(m in self.selection.members_for(p) for p in unit)
        ]

    def is_at_hand(self, unit: Unit) -> bool:
        return all((unit, member) in self.selection.whole for member in self.members_for(unit))

    def cost(self, unit: Unit, domains: Domains) -> int:
        """About how many rows fetching it now would bring."""
        if self.is_at_hand(unit):
            return 0
        whole = sum(self._estimate(unit, member) for member in self.members_for(unit))
        variable, rows = _best_variable(unit, domains)
        return min(whole, rows) if variable else whole

    async def table(
        self, unit: Unit, domains: Domains, limit: int | None = None
    ) -> tuple[BindingTable, bool]:
        """Fetches at least the rows that agree with `domains`. Also returns whether `limit` cut them."""
        members, variable = self.members_for(unit), _best_variable(unit, domains)[0]
        table = BindingTable(
            variables_of(unit), [], {}, frozenset(member.name for member in members), variable
        )

        async def from_one(member: Member) -> bool:
            if (unit, member) in self.selection.whole:
                table.rows += self.selection.whole[unit, member]
                table.origins[member.number] = (Branch(unit),)
                return False
            branches = await self._branches(unit, variable, domains, member, is_limited=limit is not None)
            table.origins[member.number] = tuple(branches)
            how = _how(branches, variable, len(domains[variable]) if variable else 0, limit)
            found = await self.fetch(member, [replace(branch, limit=limit) for branch in branches], how)
            table.rows += (row for each in found for row in each.rows)
            is_cut = any(each.is_cut_by_limit for each in found)
            if branches == [Branch(unit)] and not is_cut:
                self.selection.whole[unit, member] = found[0].rows
            return is_cut

        return table, any(await gather_or_cancel(map(from_one, members)))

    async def fetch(self, member: Member, branches: Sequence[Branch], how: str) -> list[_Fetched]:
        if not branches:
            return []
        started = time.monotonic()
        found = await gather_or_cancel(self._enqueue(member, branch) for branch in branches)
        rows, sent = sum(len(each.rows) for each in found), len({id(each.request) for each in found})
        written = " . ".join(pattern.written for pattern in branches[0].unit)
        self.stats.note_step(PlanStep(written, member.name, rows, sent, time.monotonic() - started, how))
        return found

    async def graph_names(self, graph: Slot) -> None:
        def write(tag: str, dialect: Dialect) -> str:
            if isinstance(graph, str):
                return f"{head(tag, ['?v0'])} {{ GRAPH ?v0 {{ ?s ?p ?o }} }}"
            name = iri_ref(graph.value)
            return f"{head(tag, [f'({name} AS ?v0)'])} {{ GRAPH {name} {{ ?s ?p ?o }} }} LIMIT 1"

        async def from_one(member: Member) -> None:
            replies = await send_selects(self.stats, member, [write], 1, "GRAPH", names_graph=True)
            names = (row[0] for row in replies.rows[0] if row[0] and row[0].is_iri)
            self.fragment.graphs |= {n for n in names if n.value not in member.source.engine.system_graphs}

        await gather_or_cancel(map(from_one, self.selection.members))

    async def settle_blanks(self) -> None:
        """Fetches each endpoint's blank nodes again in one reply, as a label holds for one reply only."""
        await gather_or_cancel(self._settle(*each) for each in self.fragment.unsettled().items())

    async def _settle(self, member: Member, branches: list[Branch]) -> None:
        if len(branches) > 3 * _BRANCHES_AT_ONCE or sum(b.size for b in branches) > _MAX_REFETCHED_VALUES:
            if member.source.engine.keeps_blank_labels:
                return
            branches = list(dict.fromkeys(Branch(branch.unit) for branch in branches))
        started = time.monotonic()
        replies = await self._send(member, branches, blanks_only=True)
        self.fragment.drop_blanks(member)
        for branch, rows in zip(branches, replies.rows, strict=True):
            self.fragment.add(member, branch, rows, replies)
        count, seconds = sum(map(len, replies.rows)), time.monotonic() - started
        self.stats.note_step(PlanStep("blank nodes", member.name, count, 1, seconds, "again, in one reply"))

    def _estimate(self, unit: Unit, member: Member) -> int:
        return min(self.selection.rows(pattern, member) for pattern in unit)

    async def _branches(
        self, unit: Unit, variable: str, domains: Domains, member: Member, *, is_limited: bool
    ) -> list[Branch]:
        estimate = max(self.selection.rows(pattern, member) for pattern in unit)
        is_large = estimate >= MANY // 3
        # Sending a value costs about as much as receiving a row.
        if variable and (estimate >= MANY or is_limited or estimate > 1.5 * len(domains[variable])):
            return narrowed_to(
                _with_predicates(unit, domains), variable, domains[variable], member.number, member.dialect
            )
        unit = _with_predicates(unit, domains)
        if is_large and not is_limited and not variable:
            await self._require_room(member, Branch(unit))
        return [Branch(unit)]

    async def _require_room(self, member: Member, branch: Branch) -> None:
        """Counts a branch's rows first, and raises if fetching them would pass the budget."""
        most, about = self.stats.rows_left, " . ".join(pattern.written for pattern in branch.unit)

        write = partial(branch.select_count, most=most + 1, is_filtered=True)
        replies = await send_selects(self.stats, member, [write], 1, about, names_graph=branch.names_graph)
        if sum(as_count(row[0]) for row in replies.rows[0]) > most:
            raise self.stats.over_budget(member, about)

    async def _enqueue(self, member: Member, branch: Branch) -> _Fetched:
        # Virtuoso's own triples cannot be hidden from a query that names a graph.
        key = member, branch.names_graph
        waiting = self._waiting[key][0] if key in self._waiting else None
        room = member.dialect.batch * 2 - sum(each.size for each in waiting or ())
        if waiting is None or len(waiting) >= _BRANCHES_AT_ONCE or branch.size > room:
            waiting = []
            task = asyncio.create_task(self._send_soon(key, waiting))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            task.add_done_callback(self._sending.discard)
            self._sending.add(task)
            self._waiting[key] = waiting, task
        if branch not in waiting:
            waiting.append(branch)
        return (await asyncio.shield(self._waiting[key][1]))[branch]

    async def _send_soon(self, key: tuple[Member, bool], branches: list[Branch]) -> dict[Branch, _Fetched]:
        await asyncio.sleep(_GATHERING_SECONDS)
        if key in self._waiting and self._waiting[key][0] is branches:
            del self._waiting[key]
        replies = await self._send(key[0], branches)
        return {
            branch: _Fetched(
                self.fragment.add(key[0], branch, rows, replies),
                replies,
                branch.limit is not None and len(rows) >= branch.limit,
            )
            for branch, rows in zip(branches, replies.rows, strict=True)
        }

    async def _send(self, member: Member, branches: list[Branch], *, blanks_only: bool = False) -> Replies:
        return await send_selects(
            self.stats,
            member,
            [partial(branch.select, blanks_only=blanks_only) for branch in branches],
            max(len(branch.variables) for branch in branches),
            " . ".join(pattern.written for pattern in branches[0].unit),
            names_graph=any(branch.names_graph for branch in branches),
        )


def _best_variable(unit: Unit, domains: Domains) -> tuple[str, int]:
    """The variable whose values narrow the patterns most, and about how many rows those bring."""
    options = [
        (len(domains[slot]) * each, slot)
        for pattern in unit
        for slot, each in (
            (pattern.subject, ROWS_FOR_A_SUBJECT),
            (pattern.object, ROWS_FOR_AN_OBJECT),
            (pattern.predicate, MANY // 10),
            (pattern.graph, MANY),
        )
        if isinstance(slot, str) and slot in domains
    ]
    rows, variable = min(options, default=(0, ""))
    return variable, rows


def _with_predicates(unit: Unit, domains: Domains) -> Unit:
    def listed(slot: Slot) -> tuple[tuple[str, tuple[Term, ...]], ...]:
        if not (isinstance(slot, str) and 0 < len(domains.get(slot, ())) <= _MAX_PREDICATES):
            return ()
        iris = in_order(term for term in domains[slot].terms if term.is_iri)
        return ((slot, tuple(iris)),) if iris and all(map(is_matched_as_written, iris)) else ()

    return tuple(
        p if p.is_given(p.predicate) else replace(p, fixed=p.fixed + listed(p.predicate)) for p in unit
    )


def _how(branches: list[Branch], variable: str, values: int, limit: int | None) -> str:
    name = "" if variable.startswith(HIDDEN) else f" of ?{variable}"
    parts = [
        f"for {counted(values, 'value')}{name}" if any(branch.variable for branch in branches) else "",
        "filtered" if any(pattern.conditions for branch in branches for pattern in branch.unit) else "",
        f"at most {limit:,} rows" if limit else "",
    ]
    return ", ".join(filter(None, parts))


async def distinct_values(fetcher: Fetcher, query: Subquery) -> InlineTable | None:
    """For a SELECT DISTINCT over one triple pattern, fetches only the distinct values; else None."""
    node, pattern = query.node, next(iter(query.where.elements), None)
    is_one_triple = node.where and len(node.where.args) == len(query.where.elements) == 1
    if not (node.is_distinct and is_one_triple and isinstance(pattern, Pattern) and pattern.graph is None):
        return None
    used = {name for part in (*node.projection, *node.order_by) for name in part.variables()}
    columns = [name for name in pattern.variables if name in used]
    has_constant_value = any(name.startswith(f"{HIDDEN}h") for name in pattern.variables)
    if query.is_grouped or query.tests or node.values or has_constant_value:
        return None
    if not 0 < len(columns) < len(pattern.variables) or fetcher.is_at_hand((pattern,)):
        return None
    names = {
        name: f"?v{columns.index(name)}" if name in used else f"?c{place}"
        for place, name in enumerate(pattern.variables)
    }
    is_plain = all(part.op == "var" for part in node.projection) and not (node.order_by or node.offset)
    limit = f" LIMIT {2 * node.limit}" if is_plain and node.limit else ""

    def write(tag: str, dialect: Dialect) -> str:
        body = Branch((pattern,)).body(dialect, names)
        return f"{head(tag, map(names.__getitem__, columns))} {{ {body} }}{limit}"

    async def from_one(member: Member) -> list[Row]:
        started, stats = time.monotonic(), fetcher.stats
        replies = await send_selects(stats, member, [write], len(columns), pattern.written, names_graph=False)
        rows = [tuple(term and relabel(term, member) for term in row) for row in replies.rows[0]]
        stats.note_step(
            PlanStep(pattern.written, member.name, len(rows), 1, time.monotonic() - started, "distinct")
        )
        return rows

    found = await gather_or_cancel(map(from_one, fetcher.members_for((pattern,))))
    return InlineTable(columns, sorted({row for rows in found for row in rows}, key=repr))
