"""Hierarchies: of classes, of properties, of concepts, and along any other tree-shaped property."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import msgspec

from triplescope.grounding.common.closure import reachable
from triplescope.grounding.graph import Graph
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Summary
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.schema.machinery import defines_terms

MAX_LINKS = 50_000
MAX_REMOTE_LINKS = 10_000
_FEWEST_LINKS = 3


class Axis(NamedTuple):
    """The property that a hierarchy follows."""

    iri: str
    is_downward: bool
    """Whether it leads from a parent to its child."""


class Links(msgspec.Struct, frozen=True, omit_defaults=True):
    """A hierarchy as it was read. Sessions store it."""

    nodes: list[str]
    pairs: list[tuple[int, int]]
    """A child and its parent, by their places in `nodes`."""
    tops: list[int] = []
    """Those that the graph declares to be at the top."""
    partial: str = ""


class Tree:
    """A hierarchy. A node may have several parents, and there may be cycles."""

    def __init__(self, links: Iterable[tuple[str, str]], tops: Iterable[str] = ()) -> None:
        self.children: defaultdict[str, list[str]] = defaultdict(list)
        self._parents: dict[str, list[str]] = {}
        self._tops = dict.fromkeys(tops)
        for child, parent in dict.fromkeys(links):
            self.children[parent].append(child)
            self._parents.setdefault(child, []).append(parent)
        self.nodes = list(dict.fromkeys([*self._tops, *self.children, *self._parents]))
        self._below: dict[str, set[str]] = {}

    @classmethod
    def of(cls, links: Links) -> "Tree":
        name = links.nodes.__getitem__
        return cls(((name(child), name(parent)) for child, parent in links.pairs), map(name, links.tops))

    def below(self, node: str) -> set[str]:
        """Its descendants. It is among them if it lies on a cycle."""
        if node not in self._below:
            self._below[node] = set(reachable(self.children.get(node, ()), self.children))
        return self._below[node]

    def is_on_cycle(self, node: str) -> bool:
        return node in self.children and node in self._parents and node in self.below(node)

    @cached_property
    def roots(self) -> list[str]:
        """Declared tops, then the largest branches, then one member of each cycle that nothing is above."""
        found = [node for node in self.nodes if node in self._tops or node not in self._parents]
        found.sort(key=lambda node: (node not in self._tops, -len(self.below(node)), node))
        reached = {*found, *(node for root in found for node in self.below(root))}
        looped = (node for node in self.nodes if node not in reached and self.is_on_cycle(node))
        for node in sorted(looped, key=lambda node: (-len(self.below(node)), node)):
            if node not in reached:
                found.append(node)
                reached |= self.below(node)
        return found


def class_tree(summary: Summary) -> Tree:
    entries = (*summary.classes, *summary.empty_classes)
    return Tree((entry.iri, parent) for entry in entries for parent in entry.parents)


def axes_of(summary: Summary) -> list[Axis]:
    """The properties that form a hierarchy, other than subclassing. One stands for its inverse too."""
    used = {entry.iri for entry in summary.properties}
    found = {iri: Axis(iri, False) for iri in (*known.BROADER, *known.SUBPROPERTY_OF) if iri in used}
    found |= {
        iri: Axis(iri, True) for iri in known.NARROWER if iri in used and known.INVERSES.get(iri) not in found
    }
    for entry in summary.classes:
        if defines_terms(entry):
            continue
        for use in entry.properties or ():
            is_known = use.iri in (*known.PARENTS, *known.NARROWER, *known.STRUCTURE, *known.SYMMETRIC)
            if not is_known and is_writable_iri(use.iri) and not known.wikibase_predicate(use.iri):
                found |= {axis.iri: axis for axis in _if_tree_shaped(entry, use) if axis.iri not in found}
    return list(found.values())


def _if_tree_shaped(entry: ClassSummary, use: PropertyUse) -> Iterator[Axis]:
    """Yields an axis if most of a property's links stay in the class, and one end is never repeated."""
    values = use.values
    within = sum(target.count for target in use.targets if target.iri == entry.iri)
    if values and within >= max(values.triples / 2, _FEWEST_LINKS):
        if use.most == 1 and values.distinct < values.triples:
            yield Axis(use.iri, False)
        elif use.most > 1 and values.distinct == values.triples:
            yield Axis(use.iri, True)


async def read_hierarchy(graph: Graph, axis: Axis) -> Links:
    def pattern(iri: str, is_downward: bool) -> str:
        return (
            f"{{ ?parent {iri_ref(iri)} ?child }}" if is_downward else f"{{ ?child {iri_ref(iri)} ?parent }}"
        )

    patterns = [pattern(*axis)]
    if (inverse := known.INVERSES.get(axis.iri)) and graph.uses(inverse):
        patterns.append(pattern(inverse, not axis.is_downward))
    most = MAX_REMOTE_LINKS if graph.source.is_remote else MAX_LINKS
    result = await graph.source.run(
        f"SELECT DISTINCT ?child ?parent {{ {' UNION '.join(patterns)} FILTER(isIRI(?child) && "
        f"isIRI(?parent)) }} "
        f"LIMIT {most + 1}"
    )
    pairs = sorted((row["child"].value, row["parent"].value) for row in result.records("child", "parent"))
    tops = await _tops(graph) if axis.iri.startswith(known.VOCABULARIES["skos"].namespaces) else []
    places = {
        node: place
        for place, node in enumerate(dict.fromkeys([*tops, *(n for pair in pairs[:most] for n in pair)]))
    }
    partial = result.partial
    if not partial and len(pairs) > most:
        partial = f"only {most:,} of its links were read, so its top and its counts may be wrong"
    numbered = [(places[child], places[parent]) for child, parent in pairs[:most]]
    return Links(list(places), numbered, [places[top] for top in tops], partial)


async def _tops(graph: Graph) -> list[str]:
    patterns = [f"{{ ?top {iri_ref(iri)} ?scheme }}" for iri in known.TOP_OF if graph.uses(iri)]
    patterns += (f"{{ ?scheme {iri_ref(iri)} ?top }}" for iri in known.HAS_TOP if graph.uses(iri))
    query = (
        f"SELECT DISTINCT ?top {{ {' UNION '.join(patterns)} FILTER(isIRI(?top)) }} LIMIT {MAX_REMOTE_LINKS}"
    )
    return sorted(row["top"].value for row in await graph.records(query, "top")) if patterns else []
