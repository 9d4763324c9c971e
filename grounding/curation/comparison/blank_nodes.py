"""Comparing blank nodes by what is said of them, since their labels mean nothing.

Terms are strings as N-Triples writes them, but for the property, which is a bare IRI. A component is a set of
blank nodes that links join, with every triple that touches it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

Quad = tuple[str, str, str, str]
# Telling apart nodes that look alike costs the square of this.
_MOST_TO_SEPARATE = 60


def is_blank(term: str) -> bool:
    return term.startswith("_:")


def unmatched_triples(old: Iterable[Quad], new: Iterable[Quad]) -> tuple[list[Quad], list[Quad]]:
    """The triples of each side's components that the other side lacks."""
    before: defaultdict[int, list[list[Quad]]] = defaultdict(list)
    for component in components(old):
        before[component_hash(component)].append(component)
    added = []
    for component in components(new):
        if twins := before.get(component_hash(component)):
            twins.pop()
        else:
            added += component
    return [quad for twins in before.values() for component in twins for quad in component], added


def components(quads: Iterable[Quad]) -> Iterable[list[Quad]]:
    leaders: dict[str, str] = {}

    def leader(node: str) -> str:
        while (above := leaders.get(node, node)) != node:
            leaders[node] = node = leaders.get(above, above)
        return node

    quads = list(quads)
    for subject, _, value, _ in quads:
        if is_blank(subject) and is_blank(value):
            leaders[leader(value)] = leader(subject)
    found: defaultdict[str, list[Quad]] = defaultdict(list)
    for quad in quads:
        found[leader(quad[0] if is_blank(quad[0]) else quad[2])].append(quad)
    return found.values()


def component_hash(component: Sequence[Quad]) -> int:
    """Equal for components that differ only in their labels. It holds within one process."""
    facts: defaultdict[str, list[int]] = defaultdict(list)
    links = []
    for subject, predicate, value, graph in component:
        if not is_blank(subject):
            facts[value].append(hash((0, subject, predicate, graph)))
        elif not is_blank(value):
            facts[subject].append(hash((1, value, predicate, graph)))
        else:
            links.append((subject, hash((predicate, graph)), value))
    nodes = {*facts, *(node for link in links for node in link[::2])}
    colours = {node: _combined(facts[node]) for node in nodes}
    if len(links) == len(nodes) - 1 == len({value for *_, value in links}):
        return _of_tree(colours, links)
    colours, whole = _refined(colours, links)
    sizes = Counter(colours.values())
    # Refinement alone cannot tell some regular graphs apart. Marking one node at a time does.
    alike = [node for node in nodes if sizes[colours[node]] > 1] if len(nodes) <= _MOST_TO_SEPARATE else []
    return _combined([whole, *(_refined(colours | {node: 0}, links)[1] for node in alike)])


def _of_tree(colours: dict[str, int], links: list[tuple[str, int, str]]) -> int:
    """The signature of a component that is a tree. It does not recurse, as an RDF list can be very deep."""
    below: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for subject, link, value in links:
        below[subject].append((link, value))
    order = list(colours.keys() - {value for *_, value in links})
    for node in order:
        order += (value for _, value in below[node])
    for node in reversed(order):
        colours[node] = hash((colours[node], _combined(hash((link, colours[v])) for link, v in below[node])))
    return colours[order[0]]


def _refined(colours: dict[str, int], links: list[tuple[str, int, str]]) -> tuple[dict[str, int], int]:
    """Colours each node by its neighbours until that splits no more of them. Also gives a hash of it all."""
    while True:
        around: defaultdict[str, list[int]] = defaultdict(list)
        for subject, link, value in links:
            around[subject].append(hash((0, link, colours[value])))
            around[value].append(hash((1, link, colours[subject])))
        finer = {node: hash((colour, _combined(around[node]))) for node, colour in colours.items()}
        if len(set(finer.values())) == len(set(colours.values())):
            return finer, _combined(finer.values())
        colours = finer


def _combined(hashes: Iterable[int]) -> int:
    return hash(tuple(sorted(hashes)))
