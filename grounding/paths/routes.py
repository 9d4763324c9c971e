"""Finding the shortest routes between two entities, or between two classes.

Entities are searched from both ends. For classes, the summary proposes routes and the data checks them.
Both are quick and can miss a route, so where they find none, the data is searched whole (`reach.py`).
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import msgspec

from triplescope.grounding.graph import Graph, count_each, labels_for, values_blocks
from triplescope.grounding.model.paths import Hop, Route, Routes
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.model.vocabularies import EDITORIAL
from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS, WIKIDATA_DIRECT, WIKIDATA_INSTANCE_OF
from triplescope.grounding.paths.neighbours import is_numbered
from triplescope.grounding.paths.reach import DataSearch
from triplescope.grounding.schema.links import subclasses, with_descendants
from triplescope.grounding.search.entities import classes_of
from triplescope.grounding.sparql.writer import class_path

FILLERS = {
    OWL + "someValuesFrom": "some",
    OWL + "allValuesFrom": "only",
    OWL + "hasValue": "value",
    OWL + "onClass": "a number of",
}
MAX_HOPS = 6
MAX_ROUTES = 10
_CANDIDATES = 200
_MAX_FRONTIER = 500
_MAX_LINKS = 5_000
COUNTED_MATCHES = 10_000
_MAX_CHECKS = 30
_CANDIDATES_EACH = 300
# For a source that cannot be scanned, and rations requests.
_FEW_HOPS = 4
_FEW_CHECKS = 5
_NARROW_FRONTIER = 100
_SAMPLED_MATCHES = 1_000
_UNTYPED = ""
_Edges = dict[str, dict[Hop, int]]


class _Side:
    """A breadth-first search from one end. `back` leads from each node towards that end."""

    def __init__(self, origin: str) -> None:
        self.back: dict[str, list[Hop]] = {origin: []}
        self.frontier = [origin]
        self.cut = False

    async def advance(self, graph: Graph) -> None:
        reached: dict[str, list[Hop]] = {}
        widest = _NARROW_FRONTIER if graph.summary.lookups_only else _MAX_FRONTIER
        self.cut |= len(self.frontier) > widest
        # Sharing a class is no route: it would join almost any two nodes.
        # Nor is sharing an editor or a status. The search of the data finds those, as a last resort.
        shared = (*graph.summary.typing, *filter(graph.uses, (*EDITORIAL, RDFS + "isDefinedBy")))
        wanted = f"isIRI(?v) && ?p NOT IN ({', '.join(map(iri_ref, shared))})"
        if graph.summary.lookups_only and WIKIDATA_INSTANCE_OF in graph.summary.typing:
            # Statement nodes repeat the direct claims, in two links for one.
            wanted += f' && STRSTARTS(STR(?p), "{WIKIDATA_DIRECT}")'
        for values in values_blocks("n", self.frontier[:widest]):
            for incoming, pattern in _patterns(graph):
                result = await graph.probe(
                    f"SELECT DISTINCT ?n ?p ?v{' ?by' * ('?by' in pattern)} {{ {values} {pattern} "
                    f"FILTER({wanted}) }} LIMIT {_MAX_LINKS}"
                )
                self.cut |= bool(result.partial) or result.row_count >= _MAX_LINKS
                for row in result.records("n", "p", "v"):
                    if row["v"].value not in self.back:
                        hop = Hop(
                            row["p"].value,
                            not incoming,
                            row["n"].value,
                            row["by"].value if "by" in row else "",
                        )
                        reached.setdefault(row["v"].value, []).append(hop)
        self.back |= reached
        self.frontier = sorted(reached)

    def ways_home(self, node: str) -> Iterator[list[Hop]]:
        if not self.back[node]:
            yield []
        for hop in sorted(self.back[node], key=msgspec.structs.astuple):
            for rest in self.ways_home(hop.node):
                yield [hop, *rest]


def _patterns(graph: Graph) -> Iterator[tuple[bool, str]]:
    """Each way from ?n to ?v by ?p, and whether it is against the link."""
    yield from ((False, "?n ?p ?v"), (True, "?v ?p ?n"))
    if fillers := ", ".join(iri_ref(iri) for iri in FILLERS if graph.uses(iri)):
        about = f"?r {iri_ref(OWL + 'onProperty')} ?p FILTER(isIRI(?p) && ?by IN ({fillers}))"
        to_restriction = restriction_path(graph.summary, iri_ref)
        yield False, f"?n {to_restriction} ?r . ?r ?by ?v . {about}"
        yield True, f"?r ?by ?n . ?v {to_restriction} ?r . {about}"


def restriction_path(summary: Summary, write: Callable[[str], str]) -> str:
    """From a class to the restrictions that it is said to meet."""
    used = {entry.iri for entry in summary.properties}
    links = [iri for iri in (RDFS + "subClassOf", OWL + "equivalentClass") if iri in used] or [
        RDFS + "subClassOf"
    ]
    direct = write(links[0]) if len(links) == 1 else f"({'|'.join(map(write, links))})"
    if OWL + "intersectionOf" not in used:
        return direct
    member = f"{write(OWL + 'intersectionOf')}/{write(RDF + 'rest')}*/{write(RDF + 'first')}"
    return f"{direct}|{direct}/{member}"


async def entity_routes(graph: Graph, start: str, end: str) -> Routes:
    """Routes through IRIs, in either direction. Those through the least linked nodes come first."""
    near, far = _Side(start), _Side(end)
    for _ in range(_FEW_HOPS if graph.summary.lookups_only else MAX_HOPS):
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
    gap = "a node had too many links to follow, so routes may be missing" if near.cut or far.cut else ""
    if not found:
        found, gap = await _search_data(graph, start, end, {})
    routes = [Route(hops) for hops in found[:MAX_ROUTES]]
    nodes = [start, end, *(hop.node for route in routes for hop in route.hops if hop.node)]
    labels = await labels_for(graph, [*nodes, *_numbered_properties(routes)])
    return Routes(start, end, routes, labels, await properties_of(graph, nodes), partial=gap)


def _numbered_properties(routes: list[Route]) -> list[str]:
    return [hop.property for route in routes for hop in route.hops if is_numbered(hop.property)]


async def _search_data(
    graph: Graph, start: str, end: str, classes: dict[str, tuple[str, ...]]
) -> tuple[list[list[Hop]], str]:
    """The shortest routes, and why the search gave up, if it did."""

    def membership(node: str, variable: str) -> str:
        if node not in classes:
            return f"VALUES {variable} {{ {iri_ref(node)} }}"
        # Virtuoso loses rows where a path with * stands in a subquery, so the subclasses are listed.
        names = " ".join(map(iri_ref, filter(is_writable_iri, classes[node])))
        return f"VALUES {variable}class {{ {names} }} {variable} {graph.summary.is_a} {variable}class ."

    search = DataSearch(graph, partial(membership, start), partial(membership, end), bool(classes))
    await search.run(MAX_HOPS, MAX_ROUTES)
    return [_ending_at(end, hops) for hops in search.found], search.gave_up


def _ending_at(end: str, hops: list[Hop]) -> list[Hop]:
    return [*hops[:-1], msgspec.structs.replace(hops[-1], node=end)]


async def properties_of(graph: Graph, nodes: list[str]) -> dict[str, list[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for values in values_blocks("n", nodes):
        result = await graph.attempt(f"SELECT DISTINCT ?n ?p {{ {values} ?n ?p ?v }}")
        for row in result.records("n", "p") if result else ():
            found[row["n"].value].add(row["p"].value)
    return {node: sorted(found[node]) for node in sorted(found)}


async def _incoming_links(graph: Graph, nodes: list[str]) -> Counter[str]:
    if graph.summary.lookups_only:
        return Counter(await count_each(graph, "?v ?p {}", nodes))
    links: Counter[str] = Counter()
    for values in values_blocks("n", nodes):
        result = await graph.attempt(f"SELECT ?n (COUNT(*) AS ?links) {{ {values} ?v ?p ?n }} GROUP BY ?n")
        links.update(
            {row["n"].value: as_count(row.get("links")) for row in result.records("n")} if result else {}
        )
    return links


def _reversed(origin: str, hops: list[Hop]) -> list[Hop]:
    nodes = [origin, *(hop.node for hop in hops)]
    return [
        Hop(hop.property, not hop.incoming, node, hop.restriction)
        for hop, node in zip(hops, nodes, strict=False)
    ][::-1]


async def find_routes(graph: Graph, start: str, end: str) -> Routes:
    """Between two entities, two classes, or one of each."""
    kinds = {iri: family for iri in (start, end) if (family := _classes_with_instances(graph.summary, iri))}
    # A class with no instance of its own is also a node of its ontology, with links of its own.
    is_node = not any(map(graph.summary.class_named, (start, end)))
    if not kinds or (is_node and _is_about_ontology(graph.summary, start, end, kinds)):
        return await entity_routes(graph, start, end)
    found = await _class_routes(graph, start, end, kinds)
    if found.routes or found.partial:
        return found
    if is_node:
        return await entity_routes(graph, start, end)
    unused = (entry.iri for entry in graph.summary.empty_classes if entry.iri in {start, end} - kinds.keys())
    return msgspec.structs.replace(found, remark=" ".join([await _unused(graph, iri) for iri in unused]))


async def _unused(graph: Graph, iri: str) -> str:
    """Ontologies often have two names for one class, and the data uses one."""
    same = iri_ref(OWL + "equivalentClass")
    result = await graph.attempt(
        f"SELECT DISTINCT ?class {{ {iri_ref(iri)} {same}|^{same} ?class }} LIMIT 20"
    )
    others = (term.value for term in (result.column("class") if result else ()))
    used = next((other for other in others if _classes_with_instances(graph.summary, other)), "")
    advice = f" Its equivalent, {graph.prefixes.shorten(used)}, has some." if used else ""
    return f"{graph.prefixes.shorten(iri)} has no instances.{advice}"


def _is_about_ontology(summary: Summary, start: str, end: str, kinds: dict[str, tuple[str, ...]]) -> bool:
    """Whether one end is a class with no instances at all, or the two share theirs."""
    if start in kinds and end in kinds:
        return not set(kinds[start]).isdisjoint(kinds[end])
    return any(entry.iri in {start, end} - kinds.keys() for entry in summary.empty_classes)


def _classes_with_instances(summary: Summary, iri: str) -> tuple[str, ...]:
    """The class itself, or if it has no instance of its own, its subclasses that have."""
    if summary.class_named(iri):
        return (iri,)
    entry = next((entry for entry in summary.empty_classes if entry.iri == iri), None)
    return tuple(c.iri for c in with_descendants(entry, subclasses(summary)) if c.count) if entry else ()


async def _class_routes(graph: Graph, start: str, end: str, classes: dict[str, tuple[str, ...]]) -> Routes:
    entities = [iri for iri in (start, end) if iri not in classes]
    kinds = await classes_of(graph, entities) | classes
    proposals = _proposals(_edges(graph.summary), kinds[start], kinds[end])
    checks = _FEW_CHECKS if graph.summary.lookups_only else _MAX_CHECKS
    candidates = dict.fromkeys(tuple(_ending_at(end, hops)) for hops in islice(proposals, checks))
    routes: list[Route] = []
    unchecked = 0
    for hops in candidates:
        # A route one link longer than the shortest often means more; longer ones seldom do.
        if len(routes) == MAX_ROUTES or (routes and len(hops) > len(routes[0].hops) + 1):
            break
        route = await _checked(graph, start, list(hops), entities)
        unchecked += route is None
        routes += [route] if route and route.matches else []
    gaps = [f"{unchecked} possible routes could not be checked in time"] if unchecked else []
    if any(entry.properties is None or entry.error for entry in graph.summary.classes):
        gaps.append("the summary lacks some links")
    if not routes:
        found, gave_up = await _search_data(graph, start, end, classes)
        # Each was seen in the data, so one that cannot be counted in time occurs at least once.
        routes = [await _checked(graph, start, hops, entities) or Route(hops, 1, "partial") for hops in found]
        gaps = [*gaps, gave_up] if gave_up else []
    routes.sort(key=lambda route: (len(route.hops), -route.matches, sum(hop.incoming for hop in route.hops)))
    nodes = {start, end, *(hop.node for route in routes for hop in route.hops)} - {_UNTYPED, *entities}
    entries = [e for e in (*graph.summary.classes, *graph.summary.empty_classes) if e.iri in nodes]
    return Routes(
        start,
        end,
        routes,
        {entry.iri: entry.label for entry in entries if entry.label}
        | await labels_for(graph, [*entities, *_numbered_properties(routes)]),
        {e.iri: [use.iri for use in e.properties or ()] for e in entries}
        | await properties_of(graph, entities),
        list(dict.fromkeys([*(entry.iri for entry in entries), *sorted(nodes)])),
        "; ".join(gaps),
    )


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
            patterns.append(f"{names[place]} {class_path(graph.summary, node)} {iri_ref(node)} .")
    is_sample = graph.summary.lookups_only
    if is_sample:
        # One pattern's matches are cut short, and all else is looked up from those.
        first = -1 if nodes[-1] in entities else 0
        patterns.insert(0, f"{{ SELECT * {{ {patterns.pop(first)} }} LIMIT {_SAMPLED_MATCHES} }}")
    result = await graph.attempt(
        f"SELECT (COUNT(*) AS ?matches) {{ {{ SELECT DISTINCT * {{ {' '.join(patterns)} }} "
        f"LIMIT {COUNTED_MATCHES} }} }}",
        is_quick=True,
    )
    if result is None or result.partial:
        return None
    matches = sum(map(as_count, result.column("matches")))
    return Route(hops, matches, "exact" if matches < COUNTED_MATCHES and not is_sample else "partial")
