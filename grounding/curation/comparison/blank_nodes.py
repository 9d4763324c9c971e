"""Comparing blank nodes by what is said of them, since their labels mean nothing.

Terms are strings as N-Triples writes them, but for the property, which is a bare IRI. A component is a set of
blank nodes that links join, with every triple that touches it. A node's colour is a digest of what is said of
it and of its neighbours.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

Quad = tuple[str, str, str, str]
_Colours = dict[str, str]
_Link = tuple[str, str, str]
_LABEL = re.compile(r"(?<!\S)_:\S+")
_SPARE_GUESSES = 1_000


class _Shape(NamedTuple):
    """A component as coloured nodes, and the links between them."""

    colours: _Colours
    links: list[_Link]

    @property
    def signature(self) -> str:
        """Equal for components that differ only in their labels, and for some regular ones that do not."""
        return _digest(self.colours.values())


def is_blank(term: str) -> bool:
    return term.startswith("_:")


def relabelled(term: str, new_label: Callable[[str], str]) -> str:
    """The term with other labels for the blank node that it is, or for those that a triple term holds."""
    head, quote, text = term.partition('"')
    return _LABEL.sub(lambda found: new_label(found[0]), head) + quote + text


def unmatched_triples(old: Iterable[Quad], new: Iterable[Quad]) -> tuple[list[Quad], list[Quad]]:
    """The triples of each side's components that the other side lacks."""
    before: defaultdict[str, list[list[Quad]]] = defaultdict(list)
    for component in components(old):
        before[_shape_of(component).signature].append(component)
    added = []
    for component in components(new):
        shape = _shape_of(component)
        alike = before[shape.signature]
        for place in reversed(range(len(alike))):
            if not shape.links or _are_isomorphic(_shape_of(alike[place]), shape):
                del alike[place]
                break
        else:
            added += component
    return [quad for alike in before.values() for component in alike for quad in component], added


def components(quads: Iterable[Quad]) -> Iterable[list[Quad]]:
    leaders: dict[str, str] = {}

    def leader(node: str) -> str:
        while (above := leaders.get(node, node)) != node:
            leaders[node] = node = leaders.get(above, above)
        return node

    quads = list(quads)
    for first, *others in map(_nodes_in, quads):
        for other in others:
            leaders[leader(other)] = leader(first)
    found: defaultdict[str, list[Quad]] = defaultdict(list)
    for quad in quads:
        found[leader(_nodes_in(quad)[0])].append(quad)
    return found.values()


def _nodes_in(quad: Quad) -> list[str]:
    subject, _, value, graph = quad
    inner = value.partition('"')[0].split() if value.startswith("<<") else [value]
    return [term for term in (subject, *inner, graph) if term[:2] == "_:"]


def _shape_of(component: Sequence[Quad]) -> _Shape:
    facts: defaultdict[str, list[str]] = defaultdict(list)
    links = []
    for number, quad in enumerate(component):
        nodes = _nodes_in(quad)
        terms = ["_:" if term in nodes else term for term in quad]
        if quad[2].startswith("<<"):
            terms[2] = relabelled(quad[2], lambda label: "_:")
        pattern = " ".join(terms)
        if len(nodes) == 1:
            facts[nodes[0]].append(pattern)
        elif len(nodes) == 2:
            links.append((nodes[0], pattern, nodes[1]))
        else:  # The quad itself stands as a node.
            links += ((str(number), f"{place} {pattern}", node) for place, node in enumerate(nodes))
    colours = {node: _digest(facts[node]) for node in {*facts, *(n for link in links for n in link[::2])}}
    if len(links) == len(colours) - 1 == len({value for *_, value in links}):
        return _folded_tree(colours, links)
    return _refined(colours, links)


def _folded_tree(colours: _Colours, links: list[_Link]) -> _Shape:
    """A tree as its root alone, whose colour tells it all. An RDF list is too deep to recurse into."""
    below: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for subject, link, value in links:
        below[subject].append((link, value))
    order = list(colours.keys() - {value for *_, value in links})
    for node in order:
        order += (value for _, value in below[node])
    for node in reversed(order):
        if below[node]:
            colours[node] = _digest([colours[node], *(link + colours[value] for link, value in below[node])])
    return _Shape({order[0]: colours[order[0]]}, [])


def _refined(colours: _Colours, links: list[_Link]) -> _Shape:
    """Colours each node by its neighbours until that splits no more of them."""
    while True:
        around = {node: [colour] for node, colour in colours.items()}
        for subject, link, value in links:
            around[subject].append(f"> {link} {colours[value]}")
            around[value].append(f"< {link} {colours[subject]}")
        finer = {node: _digest(said) for node, said in around.items()}
        if len(set(finer.values())) == len(set(colours.values())):
            return _Shape(finer, links)
        colours = finer


def _are_isomorphic(old: _Shape, new: _Shape) -> bool:
    """Looks for a pairing of nodes that keeps every link. If it gives up, the component counts as changed."""
    wanted = Counter(new.links)
    choices = [iter([(old, new)])]
    for _ in range(_SPARE_GUESSES + 4 * len(old.colours)):
        if not choices:
            break
        if not (guess := next(choices[-1], None)):
            choices.pop()
        elif guess[0].signature == guess[1].signature:
            ranked = (sorted(shape.colours, key=shape.colours.__getitem__) for shape in guess)
            partner = dict(zip(*ranked, strict=True))
            if Counter((partner[s], link, partner[o]) for s, link, o in old.links) == wanted:
                return True
            choices.append(_guesses(*guess))
    return False


def _guesses(old: _Shape, new: _Shape) -> Iterator[tuple[_Shape, _Shape]]:
    """Marks one of the old nodes that look alike, and in turn each new node that it could be."""
    sizes = Counter(old.colours.values())
    node = max(old.colours, key=lambda node: sizes[old.colours[node]])
    marked = _refined(old.colours | {node: ""}, old.links)
    for other, colour in new.colours.items():
        if colour == old.colours[node]:
            yield marked, _refined(new.colours | {other: ""}, new.links)


def _digest(lines: Iterable[str]) -> str:
    return blake2b("\n".join(sorted(lines)).encode(), digest_size=16).hexdigest()
