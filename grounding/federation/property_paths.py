"""Fetching the edges that a property path can use, a step at a time from whichever end is known."""

from dataclasses import replace

from triplescope.grounding.federation.algebra import (
    END,
    HIDDEN,
    START,
    PathPattern,
    Pattern,
    PropertyPath,
    Slot,
    Unit,
)
from triplescope.grounding.federation.bindings import (
    Branch,
    Domain,
    Domains,
    Origin,
    blank_of,
    in_order,
    narrowed_to,
    usable,
)
from triplescope.grounding.federation.fetcher import Fetcher
from triplescope.grounding.federation.members import Member, gather_or_cancel
from triplescope.grounding.federation.source_selection import MANY
from triplescope.grounding.model.terms import Term

# After this many steps, a property that is not large is fetched whole rather than step by step.
_PATIENT_STEPS = 8
_NOTHING = Domain(frozenset())


def ends_of(walk: PathPattern, domains: Domains) -> list[Domain | None]:
    return [Domain.of([end]) if isinstance(end, Term) else domains.get(end) for end in (walk.start, walk.end)]


async def follow(fetcher: Fetcher, walk: PathPattern, domains: Domains) -> Domains | None:
    """The values that the far end can take; None if there is no such path."""
    start, end = ends_of(walk, domains)
    if start is None and end is None:
        edges = [_any_triple(walk.graph, START, END, walk.written)] if walk.path.may_be_empty else []
        await gather_or_cancel(fetcher.table((edge,), {}) for edge in (*edges, *walk.path.edges()))
        return {}
    is_backward = start is None or (end is not None and len(end) < len(start))
    known, far = (end, walk.start) if is_backward else (start, walk.end)
    assert known is not None
    reached = await _Walker(fetcher, is_backward).reach(walk.path, known)
    await _witness(fetcher, walk, known)
    if not reached or (isinstance(far, Term) and far not in reached):
        return None
    return {far: reached} if isinstance(far, str) else {}


async def fetch_descriptions(fetcher: Fetcher, nodes: Domain) -> None:
    """Fetches the triples of these nodes, and those of the blank nodes that they lead to."""
    edge = PropertyPath("edge", edge=_any_triple(None, START, END, "DESCRIBE"))
    await _Walker(fetcher, is_backward=False).closure(edge, nodes, through_blanks_only=True)


class _Walker:
    def __init__(self, fetcher: Fetcher, is_backward: bool) -> None:
        self._fetcher, self._is_backward = fetcher, is_backward
        self._near, self._far = (END, START) if is_backward else (START, END)

    async def reach(self, path: PropertyPath, nodes: Domain) -> Domain:
        if not nodes:
            return _NOTHING
        if path.edge:
            table = (await self._fetcher.table((path.edge,), {self._near: nodes}))[0]
            return table.matching({self._near: nodes}).domain(self._far)
        if path.op == "/":
            for part in path.parts[::-1] if self._is_backward else path.parts:
                nodes = await self.reach(part, nodes)
            return nodes
        reached = nodes if path.op in ("*", "?") else _NOTHING
        if path.op in ("*", "+"):
            return reached | await self.closure(path.parts[0], nodes)
        for found in await gather_or_cancel(self.reach(part, nodes) for part in path.parts):
            reached |= found
        return reached

    async def closure(
        self, step: PropertyPath, frontier: Domain, *, through_blanks_only: bool = False
    ) -> Domain:
        reached, seen, steps = _NOTHING, set[Term](), 0
        while frontier:
            # Blank nodes cannot be told apart, so they count as seen once all of a source's have been.
            origins = self._origins(frontier, steps)
            seen |= frontier.terms - {blank_of(member) for member, origin in origins.items() if origin}
            if (steps := steps + 1) == _PATIENT_STEPS:
                small = [(edge,) for edge in step.edges() if self._fetcher.cost((edge,), {}) < MANY]
                await gather_or_cancel(self._fetcher.table(unit, {}) for unit in small)
            found = await self.reach(step, replace(frontier, origins=origins))
            reached |= found
            new = (t for t in found.terms - seen if t.kind == "bnode" or not through_blanks_only)
            frontier = replace(found, terms=frozenset(new))
        return reached

    @staticmethod
    def _origins(frontier: Domain, steps: int) -> dict[int, Origin]:
        return {m: usable(origin) if steps < _PATIENT_STEPS else () for m, origin in frontier.origins.items()}


def _any_triple(graph: Slot | None, subject: str, value: str, written: str) -> Pattern:
    return Pattern(
        subject, f"{HIDDEN}any", value, f"{HIDDEN}graph" if isinstance(graph, str) else graph, written=written
    )


async def _witness(fetcher: Fetcher, walk: PathPattern, nodes: Domain) -> None:
    """Fetches a triple of each node: a zero-length path matches only nodes that the graph has."""
    if not walk.path.may_be_empty:
        return
    units = [(_any_triple(walk.graph, *ends, walk.written),) for ends in ((START, END), (END, START))]
    if isinstance(walk.graph, str):
        await gather_or_cancel(fetcher.table(unit, {START: nodes}) for unit in units)
        return
    graph = () if walk.graph is None else (walk.graph,)
    known = {term for quad in fetcher.fragment.quads() if quad[3:] == graph for term in (quad[0], quad[2])}
    unknown = in_order(term for term in nodes.terms - known if term.kind != "bnode")

    def lookups(unit: Unit, member: Member) -> list[Branch]:
        each = (
            narrowed_to(unit, START, Domain.of([term]), member.number, member.dialect) for term in unknown
        )
        # A condition also matches other terms, so its first row may not be the one that is wanted.
        return [replace(branch, limit=1) if branch.values else branch for found in each for branch in found]

    blanks = replace(nodes, terms=frozenset(term for term in nodes.terms if term.kind == "bnode"))
    if blanks and any(len(quad) > 3 for quad in fetcher.fragment.quads()):  # They may be from another graph.
        await gather_or_cancel(fetcher.table(unit, {START: blanks}) for unit in units)
    await gather_or_cancel(
        fetcher.fetch(member, lookups(unit, member), "is the node there?")
        for member in fetcher.selection.members
        for unit in units
    )
