"""Routes between classes: proposed by the summary, then each checked against the data."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.paths import Hop, Route, Routes
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.paths.routes import MAX_HOPS, MAX_ROUTES, entity_routes, properties_of
from triplescope.grounding.search.entities import classes_of

COUNTED_MATCHES = 10_000
_MAX_CHECKS = 30
_CANDIDATES_EACH = 300
_UNTYPED = ""

_Edges = dict[str, dict[Hop, int]]


async def find_routes(graph: Graph, start: str, end: str) -> Routes:
    """Between two entities, two classes, or one of each."""
    classes = [iri for iri in (start, end) if graph.summary.class_named(iri)]
    if not classes:
        return await entity_routes(graph, start, end)
    entities = [iri for iri in (start, end) if iri not in classes]
    kinds = await classes_of(graph, entities) | {iri: (iri,) for iri in classes}
    candidates = list(islice(_proposals(_edges(graph.summary), kinds[start], kinds[end]), _MAX_CHECKS))
    routes: list[Route] = []
    unchecked = 0
    for hops in candidates:
        # A route one link longer than the shortest often means more; longer ones seldom do.
        if len(routes) == MAX_ROUTES or (routes and len(hops) > len(routes[0].hops) + 1):
            break
        route = await _checked(
            graph, start, [*hops[:-1], Hop(hops[-1].property, hops[-1].incoming, end)], entities
        )
        unchecked += route is None
        routes += [route] if route and route.matches and route not in routes else []
    routes.sort(key=lambda route: (len(route.hops), -route.matches, sum(hop.incoming for hop in route.hops)))
    nodes = {start, end, *(hop.node for route in routes for hop in route.hops)} - {_UNTYPED}
    entries = [entry for entry in graph.summary.classes if entry.iri in nodes]
    gaps = [f"{unchecked} possible routes could not be checked in time"] if unchecked else []
    gaps += (
        ["the summary lacks some links"]
        if any(e.properties is None or e.error for e in graph.summary.classes)
        else []
    )
    return Routes(
        start,
        end,
        routes,
        {entry.iri: entry.label for entry in entries if entry.label} | await labels_for(graph, entities),
        {e.iri: [use.iri for use in e.properties or ()] for e in entries}
        | await properties_of(graph, entities),
        [entry.iri for entry in entries],
        "; ".join(gaps),
    )


def shortest_routes(summary: Summary, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[str, list[Hop]]]:
    """For each pair of classes, the shortest route of up to three links that the summary proposes."""
    edges = _edges(summary)
    for start, end in pairs:
        yield from ((start, hops) for hops in islice(_proposals(edges, [start], [end], 3), 1))


def _edges(summary: Summary) -> _Edges:
    """Untyped nodes are one more stop: the check finds out which ways through them are real."""
    edges: _Edges = defaultdict(lambda: defaultdict(int))
    for entry in (*summary.classes, *summary.untyped):
        for use in entry.properties or ():
            for target in use.targets:
                if target.kind in ("class", "blank", "iri") and all(
                    map(is_writable_iri, filter(None, (entry.iri, use.iri, target.iri)))
                ):
                    edges[entry.iri][Hop(use.iri, False, target.iri)] += target.count
                    edges[target.iri][Hop(use.iri, True, entry.iri)] += target.count
    return edges


def _proposals(
    edges: _Edges, starts: Sequence[str], ends: Sequence[str], longest: int = MAX_HOPS
) -> Iterator[list[Hop]]:
    """Shortest first, and of one length those whose weakest link is the most used."""
    distance, waiting = dict.fromkeys(ends, 0), deque(ends)
    while waiting:
        node = waiting.popleft()
        for other in {hop.node for hop in edges[node]} - distance.keys():
            distance[other] = distance[node] + 1
            waiting.append(other)

    def walks(node: str, left: int, seen: frozenset[str]) -> Iterator[tuple[int, list[Hop]]]:
        for hop, count in edges[node].items():
            if left == 1 and hop.node in ends:
                yield count, [hop]
            elif (
                left > 1
                and hop.node not in seen
                and distance.get(hop.node, MAX_HOPS) < left
                and next(budget, None)
            ):
                for weakest, rest in walks(hop.node, left - 1, seen | {hop.node}):
                    yield min(count, weakest), [hop, *rest]

    for length in range(1, longest + 1):
        budget = iter(range(1, 20_000))
        found = (walk for start in starts for walk in walks(start, length, frozenset([*starts, *ends])))
        ranked = sorted(
            islice(found, _CANDIDATES_EACH),
            key=lambda walk: (_UNTYPED in {h.node for h in walk[1]}, -walk[0]),
        )
        yield from (hops for _, hops in ranked)


async def _checked(graph: Graph, start: str, hops: list[Hop], entities: list[str]) -> Route | None:
    nodes = [start, *(hop.node for hop in hops)]
    names = [iri_ref(node) if node in entities else f"?n{place}" for place, node in enumerate(nodes)]
    patterns = []
    for place, node in enumerate(nodes):
        if place:
            hop, ends = hops[place - 1], (names[place - 1], names[place])
            patterns.append(f"{ends[hop.incoming]} {iri_ref(hop.property)} {ends[not hop.incoming]} .")
        if node == _UNTYPED:
            patterns.append(f"FILTER(!isLiteral({names[place]}))")
        elif node not in entities:
            patterns.append(f"{names[place]} {graph.summary.is_a} {iri_ref(node)} .")
    result = await graph.attempt(
        f"SELECT (COUNT(*) AS ?matches) {{ {{ SELECT DISTINCT * {{ {' '.join(patterns)} }} "
        f"LIMIT {COUNTED_MATCHES} }} }}",
        is_quick=True,
    )
    if result is None or result.partial:
        return None
    matches = sum(map(as_count, result.column("matches")))
    return Route(hops, matches, "exact" if matches < COUNTED_MATCHES else "partial")
