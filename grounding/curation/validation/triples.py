"""Triples in memory, with every literal as it was written, and SHACL's property paths over them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import pyoxigraph as ox

from triplescope.grounding.model.vocabulary import RDF, RDF_TYPE, RDFS, STANDARD_PREFIXES
from triplescope.grounding.results.native import NativeTerm

SH = STANDARD_PREFIXES["sh"]
TYPE, SUBCLASS = ox.NamedNode(RDF_TYPE), ox.NamedNode(RDFS + "subClassOf")
FIRST, REST, NIL = (ox.NamedNode(RDF + name) for name in ("first", "rest", "nil"))
T = TypeVar("T")
_Links = dict[NativeTerm, list[NativeTerm]]


@cache
def sh(name: str) -> ox.NamedNode:
    return ox.NamedNode(SH + name)


class PropertyPath(NamedTuple):
    operator: str
    """As SPARQL writes it; empty for a single property."""
    node: NativeTerm
    """The property, or the path's node in the shapes."""
    parts: tuple["PropertyPath", ...] = ()

    def __str__(self) -> str:
        if not self.operator:
            return str(self.node)
        inner = self.operator.join(map(str, self.parts))
        if self.operator == "^":
            return f"^({inner})" if inner.startswith("^") else f"^{inner}"
        return f"({inner})" if self.operator in "/|" else f"({inner}){self.operator}"


def closure(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    """The nodes of `start`, and all that any number of steps lead to."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for node in found:
        for other in step(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


class Triples:
    def __init__(self, triples: Iterable[ox.Triple | ox.Quad]) -> None:
        self._forward: defaultdict[NativeTerm, _Links] = defaultdict(dict)
        self._backward: dict[NativeTerm, _Links] = {}
        for triple in triples:
            self._forward[triple.predicate].setdefault(triple.subject, []).append(triple.object)
        for links in self._forward.values():
            links |= {node: list(dict.fromkeys(values)) for node, values in links.items() if len(values) > 1}
        self.predicates = list(self._forward)

    def links(self, predicate: NativeTerm, *, backward: bool = False) -> _Links:
        """The property's objects by subject, or its subjects by object."""
        if not backward:
            return self._forward[predicate]
        if predicate not in self._backward:
            subjects = self._backward[predicate] = {}
            for subject, values in self._forward[predicate].items():
                for value in values:
                    subjects.setdefault(value, []).append(subject)
        return self._backward[predicate]

    def objects(self, node: NativeTerm, predicate: NativeTerm) -> list[NativeTerm]:
        return self._forward[predicate].get(node, [])

    def subjects(self, predicate: NativeTerm, node: NativeTerm) -> list[NativeTerm]:
        return self.links(predicate, backward=True).get(node, [])

    def about(self, node: NativeTerm) -> Iterator[tuple[NativeTerm, NativeTerm]]:
        return (
            (predicate, value) for predicate in self.predicates for value in self.objects(node, predicate)
        )

    def items(self, head: NativeTerm) -> list[NativeTerm] | None:
        """The members of the RDF list that starts at `head`; None if it is no list."""
        found: dict[NativeTerm, NativeTerm] = {}
        while head != NIL:
            first, rest = self.objects(head, FIRST), self.objects(head, REST)
            if head in found or len(first) != 1 or len(rest) != 1:
                return None
            found[head], head = first[0], rest[0]
        return list(found.values())

    def follow(self, node: NativeTerm, path: PropertyPath, backward: bool = False) -> list[NativeTerm]:
        operator, parts = path.operator, path.parts
        if not operator:
            return self.subjects(path.node, node) if backward else self.objects(node, path.node)
        if operator == "^":
            return self.follow(node, parts[0], not backward)
        found = [node]
        if operator == "/":
            for part in parts[::-1] if backward else parts:
                found = list(dict.fromkeys(end for at in found for end in self.follow(at, part, backward)))
            return found
        ends = [end for part in parts for end in self.follow(node, part, backward)]
        if operator in "*+":
            ends = closure(ends, lambda at: self.follow(at, parts[0], backward))
        return list(dict.fromkeys(found + ends if operator in "*?" else ends))
