"""The graph to validate: one plain copy on disk, of which only what is needed is read into memory."""

import mmap
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pyoxigraph as ox

from triplescope.grounding.curation.places.blank_nodes import fingerprint
from triplescope.grounding.curation.validation.shapes import Shape, Shapes
from triplescope.grounding.curation.validation.triples import SUBCLASS, TYPE, Triples, closure
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.results.native import NativeTerm, from_native

_LONG_NUMBER = re.compile(rb'"(?:[-+]?[\d.]{18}|[-\d]+T[\d:]+\.\d{18})[^"\s]*"\^')


def blank_nodes_in(triple: ox.Triple | ox.Quad) -> Iterator[ox.BlankNode]:
    for term in (triple.subject, triple.object):
        if isinstance(term, ox.Triple):
            yield from blank_nodes_in(term)
        elif isinstance(term, ox.BlankNode):
            yield term


class Data:
    def __init__(self, reader: Reader, copy: Path, shapes: Shapes) -> None:
        self.copy, self._shapes = copy, shapes
        reader.feed(lambda quads: ox.serialize((q.triple for q in quads), copy, ox.RdfFormat.N_TRIPLES))
        self.tags = reader.tags
        self.is_empty = not copy.stat().st_size
        self._subclasses: dict[NativeTerm, list[NativeTerm]] = {}

    def lines(self) -> Iterator[str]:
        with self.copy.open(encoding="utf-8", newline="\n") as file:
            yield from file

    def quads(self) -> Iterator[ox.Quad]:
        return ox.parse(path=self.copy, format=ox.RdfFormat.N_TRIPLES, lenient=True)

    @cached_property
    def triples(self) -> Triples:
        """Those that a constraint can ask about."""
        if any(one.name == "closed" for one in self._shapes.constraints):
            return Triples(self.quads())
        named = {TYPE, SUBCLASS, *(triple.object for triple in self._shapes.listed)}
        return Triples(quad for quad in self.quads() if quad.predicate in named)

    @cached_property
    def has_long_numbers(self) -> bool:
        if self.is_empty:
            return False
        with self.copy.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return bool(_LONG_NUMBER.search(text))

    @cached_property
    def _with_blank_nodes(self) -> list[ox.Quad]:
        text = "".join(line for line in self.lines() if "_:" in line)
        return list(ox.parse(text, ox.RdfFormat.N_TRIPLES, lenient=True))

    @cached_property
    def blank_nodes(self) -> dict[ox.BlankNode, int]:
        """Numbered in the order of reading."""
        nodes = dict.fromkeys(node for quad in self._with_blank_nodes for node in blank_nodes_in(quad))
        return {node: place for place, node in enumerate(nodes)}

    @cached_property
    def _parents(self) -> dict[NativeTerm, NativeTerm]:
        return {quad.object: quad.subject for quad in reversed(self._with_blank_nodes)}

    @cached_property
    def _facts(self) -> dict[NativeTerm, list[ox.Quad]]:
        found: dict[NativeTerm, list[ox.Quad]] = {}
        for quad in self._with_blank_nodes:
            found.setdefault(quad.subject, []).append(quad)
        return found

    def print_of(self, node: NativeTerm) -> str:
        if not isinstance(node, ox.BlankNode):
            return ""
        return fingerprint(
            (one.predicate.value, from_native(one.object)) for one in self._facts.get(node, ())
        )

    def owner_of(self, node: NativeTerm) -> str:
        """The IRI that leads to a blank node. It compresses paths, so a long list is climbed once."""
        trail = set()
        while isinstance(node, ox.BlankNode) and node in self._parents and node not in trail:
            trail.add(node)
            node = self._parents[node]
        for blank in trail:
            self._parents[blank] = node
        return node.value if trail and isinstance(node, ox.NamedNode) else ""

    def subclasses(self, top: NativeTerm) -> list[NativeTerm]:
        """The class and those below it, by the data and the shapes together."""
        if top not in self._subclasses:
            graphs = self.triples, self._shapes.triples
            self._subclasses[top] = closure(
                [top], lambda parent: [one for graph in graphs for one in graph.subjects(SUBCLASS, parent)]
            )
        return self._subclasses[top]

    def targeted(self, kind: str, term: NativeTerm) -> list[NativeTerm]:
        if kind == "targetNode":
            return [term]
        if kind == "targetClass":
            return [node for one in self.subclasses(term) for node in self.triples.subjects(TYPE, one)]
        return list(self.triples.links(term, backward=kind == "targetObjectsOf"))

    def has_a_target(self, shapes: list[Shape]) -> bool:
        targets = [target for shape in shapes for target in shape.targets]
        # The text usually shows one at once, which spares reading the graph.
        endings = tuple(f" {TYPE} {term} .\n" for kind, term in targets if kind == "targetClass")
        if endings and any(line.endswith(endings) for line in self.lines()):
            return True
        return any(self.targeted(*target) for target in targets)
