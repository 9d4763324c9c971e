"""The shortest routes between two entities, searched from both ends."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import msgspec

from triplescope.grounding.graph import Graph, labels_for, values_blocks
from triplescope.grounding.model.paths import Hop, Route, Routes
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import iri_ref

MAX_HOPS = 6
MAX_ROUTES = 10
_CANDIDATES = 200
_MAX_FRONTIER = 500
_MAX_LINKS = 5_000


class _Side:
    """A breadth-first search from one end. `back` leads from each node towards that end."""

    def __init__(self, origin: str) -> None:
        self.back: dict[str, list[Hop]] = {origin: []}
        self.frontier = [origin]
        self.cut = False

    async def advance(self, graph: Graph) -> None:
        reached: dict[str, list[Hop]] = {}
        self.cut |= len(self.frontier) > _MAX_FRONTIER
        # Sharing a class is no route: it would join almost any two nodes.
        typing = ", ".join(map(iri_ref, graph.summary.typing))
        for values in values_blocks("n", self.frontier[:_MAX_FRONTIER]):
            for incoming, pattern in ((False, "?n ?p ?v"), (True, "?v ?p ?n")):
                result = await graph.probe(
                    f"SELECT DISTINCT ?n ?p ?v {{ {values} {pattern} "
                    f"FILTER(isIRI(?v) && ?p NOT IN ({typing})) }} LIMIT {_MAX_LINKS}"
                )
                self.cut |= bool(result.partial) or result.row_count >= _MAX_LINKS
                for row in result.records("n", "p", "v"):
                    if row["v"].value not in self.back:
                        hop = Hop(row["p"].value, not incoming, row["n"].value)
                        reached.setdefault(row["v"].value, []).append(hop)
        self.back |= reached
        self.frontier = sorted(reached)

    def ways_home(self, node: str) -> Iterator[list[Hop]]:
        if not self.back[node]:
            yield []
        for hop in sorted(self.back[node], key=msgspec.structs.astuple):
            for rest in self.ways_home(hop.node):
                yield [hop, *rest]


async def entity_routes(graph: Graph, start: str, end: str) -> Routes:
    """Routes through IRIs, in either direction. Those through the least linked nodes come first."""
    near, far = _Side(start), _Side(end)
    for _ in range(MAX_HOPS):
        if near.back.keys() & far.back.keys() or not (near.frontier and far.frontier):
            break
        await min(near, far, key=lambda side: len(side.frontier)).advance(graph)
    joined = (
        _reversed(middle, first) + second
        for middle in sorted(near.back.keys() & far.back.keys())
        for first in near.ways_home(middle)
        for second in far.ways_home(middle)
    )
    found = list(islice(joined, _CANDIDATES))
    links = await _incoming_links(graph, [hop.node for hops in found for hop in hops[:-1]])
    found.sort(key=lambda hops: (len(hops), sum(links[hop.node] for hop in hops[:-1])))
    routes = [Route(hops) for hops in found[:MAX_ROUTES]]
    nodes = [start, end, *(hop.node for route in routes for hop in route.hops)]
    partial = "a node had too many links to follow, so routes may be missing" if near.cut or far.cut else ""
    return Routes(
        start, end, routes, await labels_for(graph, nodes), await properties_of(graph, nodes), partial=partial
    )


async def properties_of(graph: Graph, nodes: list[str]) -> dict[str, list[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for values in values_blocks("n", nodes):
        result = await graph.attempt(f"SELECT DISTINCT ?n ?p {{ {values} ?n ?p ?v }}")
        for row in result.records("n", "p") if result else ():
            found[row["n"].value].add(row["p"].value)
    return {node: sorted(found[node]) for node in sorted(found)}


async def _incoming_links(graph: Graph, nodes: list[str]) -> Counter[str]:
    links: Counter[str] = Counter()
    for values in values_blocks("n", nodes):
        result = await graph.attempt(f"SELECT ?n (COUNT(*) AS ?links) {{ {values} ?v ?p ?n }} GROUP BY ?n")
        links.update(
            {row["n"].value: as_count(row.get("links")) for row in result.records("n")} if result else {}
        )
    return links


def _reversed(origin: str, hops: list[Hop]) -> list[Hop]:
    nodes = [origin, *(hop.node for hop in hops)]
    return [Hop(hop.property, not hop.incoming, node) for hop, node in zip(hops, nodes, strict=False)][::-1]
