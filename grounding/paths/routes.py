"""The shortest routes between two nodes, searched from both ends."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from grounding.graph import Graph
from grounding.labels import labels_for, values_blocks
from grounding.vocabulary import RDF_TYPE

MAX_HOPS = 6
MAX_ROUTES = 10
_MAX_FRONTIER = 500
_MAX_LINKS = 5_000


class Hop(msgspec.Struct, frozen=True):
    property: str
    incoming: bool
    node: str


class Routes(msgspec.Struct, frozen=True):
    start: str
    end: str
    routes: list[list[Hop]]
    labels: dict[str, str]
    partial: str = ""


class _Side:
    """A breadth-first search from one end. `back` leads from each node towards that end."""

    def __init__(self, origin: str) -> None:
        self.back: dict[str, list[Hop]] = {origin: []}
        self.frontier = [origin]
        self.cut = False

    async def advance(self, graph: Graph) -> None:
        reached: dict[str, list[Hop]] = {}
        self.cut |= len(self.frontier) > _MAX_FRONTIER
        for values in values_blocks("n", self.frontier[:_MAX_FRONTIER]):
            for incoming, pattern in ((False, "?n ?p ?v"), (True, "?v ?p ?n")):
                # Sharing a class is no route: it would join almost any two nodes.
                result = await graph.probe(
                    f"SELECT DISTINCT ?n ?p ?v {{ {values} {pattern} "
                    f"FILTER(isIRI(?v) && ?p != <{RDF_TYPE}>) }} LIMIT {_MAX_LINKS}"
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


async def find_routes(graph: Graph, start: str, end: str) -> Routes:
    """Routes through IRIs, in either direction, and never by rdf:type."""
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
    routes = list(islice(joined, MAX_ROUTES))
    labels = await labels_for(graph, [start, end, *(hop.node for route in routes for hop in route)])
    partial = "a node had too many links to follow, so routes may be missing" if near.cut or far.cut else ""
    return Routes(start, end, routes, labels, partial)


def _reversed(origin: str, hops: list[Hop]) -> list[Hop]:
    nodes = [origin, *(hop.node for hop in hops)]
    return [Hop(hop.property, not hop.incoming, node) for hop, node in zip(hops, nodes, strict=False)][::-1]
