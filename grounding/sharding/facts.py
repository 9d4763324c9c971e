"""The graph to be split, held in memory, and what the rules need to know of it."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from grounding.errors import BadInput
from grounding.files.reading import Reader
from grounding.sources.worker.protocol import Input
from grounding.vocabulary import RDF_TYPE, RDFS

MAX_TRIPLES = 5_000_000


class Facts:
    def __init__(self, path: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            reader = Reader([Input(str(path.absolute()))], Path(scratch), lambda done: None)
            self.quads = reader.feed(_distinct)
        self.prefixes = reader.prefixes
        self.instances: defaultdict[str, list[object]] = defaultdict(list)
        self.classes: defaultdict[object, set[str]] = defaultdict(set)
        self.by_predicate: defaultdict[str, list[ox.Quad]] = defaultdict(list)
        for quad in self.quads:
            self.by_predicate[quad.predicate.value].append(quad)
        for quad in self.by_predicate.get(RDF_TYPE, ()):
            if isinstance(quad.object, ox.NamedNode) and quad.object.value not in self.classes[quad.subject]:
                self.instances[quad.object.value].append(quad.subject)
                self.classes[quad.subject].add(quad.object.value)
        self._ends: dict[str, set[str]] = {}

    def classes_at_ends(self, predicate: str) -> set[str]:
        """Its declared domain and range. Failing one with instances, the class that all nodes there have."""
        if predicate not in self._ends:
            self._ends[predicate] = self._end(predicate, "domain", 0) | self._end(predicate, "range", 2)
        return self._ends[predicate]

    def _end(self, predicate: str, axiom: str, place: int) -> set[str]:
        declared = {
            quad.object.value
            for quad in self.by_predicate.get(RDFS + axiom, ())
            if str(quad.subject) == f"<{predicate}>" and isinstance(quad.object, ox.NamedNode)
        }
        nodes = {quad[place] for quad in self.by_predicate.get(predicate, ())}
        if declared & self.instances.keys() or not nodes or predicate == RDF_TYPE:
            return declared
        common = set.intersection(*(self.classes.get(node, set()) for node in nodes))
        return set(sorted(common, key=lambda iri: (len(self.instances[iri]), iri))[:1])


def _distinct(quads: Iterator[ox.Quad]) -> list[ox.Quad]:
    """With blank nodes numbered as they come, so that the same graph gives the same files."""
    labels: dict[ox.BlankNode, ox.BlankNode] = {}
    found: dict[ox.Quad, None] = {}
    for quad in quads:
        if any(isinstance(term, ox.BlankNode) for term in quad):
            terms: list[Any] = [
                labels.setdefault(t, ox.BlankNode(f"b{len(labels)}")) if isinstance(t, ox.BlankNode) else t
                for t in quad
            ]
            quad = ox.Quad(*terms)
        found[quad] = None
        if len(found) > MAX_TRIPLES:
            raise BadInput(
                f"The graph is over the limit of {MAX_TRIPLES:,} triples for sharding. Use a part of it."
            )
    return list(found)
