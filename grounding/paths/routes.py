"""Finding the shortest routes between two entities, or between two classes.

Entities are searched from both ends. For classes, the summary proposes routes and the data checks them.
Both are quick and can miss a route, so where they find none, the data is searched whole (`reach.py`).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, product

import msgspec

from triplescope.grounding.common.text import is_opaque
from triplescope.grounding.graph import Graph, count_each, labels_for, values_blocks
from triplescope.grounding.model.paths import Hop, Route, Routes
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.model.vocabularies import EDITORIAL
from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS, WIKIDATA_DIRECT, WIKIDATA_INSTANCE_OF
from triplescope.grounding.paths.reach import DataSearch
from triplescope.grounding.query.fields import UNTYPED
from triplescope.grounding.query.routes import Link, Router
from triplescope.grounding.query.view import View
from triplescope.grounding.search.entities import classes_of
from triplescope.grounding.sparql.writer import membership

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
# For a source that cannot be scanned, and rations requests.
_FEW_HOPS = 4
_FEW_CHECKS = 5
_NARROW_FRONTIER = 100
_SAMPLED_MATCHES = 1_000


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
    return [hop.property for route in routes for hop in route.hops if is_opaque(hop.property)]


async def _search_data(
    graph: Graph, start: str, end: str, classes: dict[str, tuple[str, ...]]
) -> tuple[list[list[Hop]], str]:
    """The shortest routes, and why the search gave up, if it did."""

    def stop(node: str, variable: str) -> str:
        if node not in classes:
            return f"VALUES {variable} {{ {iri_ref(node)} }}"
        return " ".join(membership(variable, classes[node], graph.summary.is_a))

    search = DataSearch(graph, partial(stop, start), partial(stop, end), bool(classes))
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
    """The class and its subclasses, where they have instances."""
    return tuple(filter(is_writable_iri, summary.families().get(iri, ())))


async def _class_routes(graph: Graph, start: str, end: str, classes: dict[str, tuple[str, ...]]) -> Routes:
    entities = [iri for iri in (start, end) if iri not in classes]
    kinds = await classes_of(graph, entities) | classes
    proposals = _proposals(View(graph), kinds[start], kinds[end])
    checks = _FEW_CHECKS if graph.summary.lookups_only else _MAX_CHECKS
    candidates = dict.fromkeys(tuple(_ending_at(end, hops)) for hops in islice(proposals, checks))
    routes: list[Route] = []
    unchecked = 0
    for hops in candidates:
        route = await _checked(graph, start, list(hops), entities)
        if route is None:
            unchecked += 1
        elif route.matches:
            routes.append(route)
        if len(routes) == MAX_ROUTES:
            break
    gaps = [f"{unchecked} possible routes could not be checked in time"] if unchecked else []
    if any(entry.properties is None or entry.error for entry in graph.summary.classes):
        gaps.append("the summary lacks some links")
    if not routes:
        found, gave_up = await _search_data(graph, start, end, classes)
        # Each was seen in the data, so one that cannot be counted in time occurs at least once.
        routes = [await _checked(graph, start, hops, entities) or Route(hops, 1, "partial") for hops in found]
        gaps = [*gaps, gave_up] if gave_up else []
    routes.sort(key=lambda route: (len(route.hops), -route.matches, sum(hop.incoming for hop in route.hops)))
    nodes = {start, end, *(hop.node for route in routes for hop in route.hops)} - {UNTYPED, *entities}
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


def _proposals(view: View, starts: Sequence[str], ends: Sequence[str]) -> Iterator[list[Hop]]:
    """The summary's routes, shortest first. The data may lack them."""

    def hops_along(link: Link) -> list[Hop]:
        """One for all the classes that it reaches, if they have a common ancestor; or else one for each."""
        table, field = view.covering(link.reached), link.steps[0].field
        stops = [table.iri] if table and link.reached <= table.members else sorted(link.reached, reverse=True)
        return [Hop(field.iri, field.is_inverse, stop) for stop in stops]

    router = Router(view, through_untyped=True)
    routes = router.between(frozenset(starts), frozenset(ends), longest=MAX_HOPS)
    for route in sorted(routes, key=lambda route: len(route.links)):
        *through, last = map(hops_along, route.links)
        yield from map(list, product(*through, last[:1]))


async def _checked(graph: Graph, start: str, hops: list[Hop], entities: list[str]) -> Route | None:
    nodes = [start, *(hop.node for hop in hops)]
    names = [iri_ref(node) if node in entities else f"?n{place}" for place, node in enumerate(nodes)]
    patterns = []
    for place, node in enumerate(nodes):
        if place:
            hop, ends = hops[place - 1], (names[place - 1], names[place])
            patterns.append(f"{ends[hop.incoming]} {iri_ref(hop.property)} {ends[not hop.incoming]} .")
        if node == UNTYPED:
            patterns.append(f"FILTER(!isLiteral({names[place]}))")
        elif node not in entities:
            classes = _classes_with_instances(graph.summary, node) or [node]
            patterns.append(" ".join(membership(names[place], classes, graph.summary.is_a)))
    is_sample = graph.summary.lookups_only
    if is_sample:
        # One pattern's matches are cut short, and all else is looked up from those.
        first = -1 if nodes[-1] in entities else 0
        patterns.insert(0, f"{{ SELECT * {{ {patterns.pop(first)} }} LIMIT {_SAMPLED_MATCHES} }}")
    variables = " ".join(name for name in names if name.startswith("?"))
    result = await graph.attempt(
        f"SELECT (COUNT(*) AS ?matches) {{ {{ SELECT DISTINCT {variables} {{ {' '.join(patterns)} }} "
        f"LIMIT {COUNTED_MATCHES} }} }}",
        is_quick=True,
    )
    if result is None or result.partial:
        return None
    matches = sum(map(as_count, result.column("matches")))
    return Route(hops, matches, "exact" if matches < COUNTED_MATCHES and not is_sample else "partial")
