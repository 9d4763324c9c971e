"""How the classes of a summary are joined: by links, and by their hierarchy."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from triplescope.grounding.common.text import Basis
from triplescope.grounding.model.summary import ClassSummary, Summary


class Link(NamedTuple):
    source: ClassSummary
    property: str
    target: str
    triples: int
    basis: Basis


def links_of(summary: Summary) -> Iterator[Link]:
    """The links from each class and untyped group to the classes that it points to."""
    for entry in (*summary.classes, *summary.untyped):
        for use in entry.properties or ():
            for target in use.targets:
                if target.kind == "class":
                    yield Link(entry, use.iri, target.iri, target.count, use.basis)


def incoming_links(summary: Summary) -> defaultdict[str, list[Link]]:
    """The links into each class, most used first."""
    found: defaultdict[str, list[Link]] = defaultdict(list)
    for link in sorted(links_of(summary), key=lambda link: -link.triples):
        found[link.target].append(link)
    return found


def subclasses(summary: Summary) -> defaultdict[str, list[ClassSummary]]:
    found: defaultdict[str, list[ClassSummary]] = defaultdict(list)
    for entry in (*summary.classes, *summary.empty_classes):
        for parent in entry.parents:
            found[parent].append(entry)
    return found
