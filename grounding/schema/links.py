"""How the classes of a summary are joined: by links, and by their hierarchy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from triplescope.grounding.common.text import Basis
from triplescope.grounding.model.overview import Arrow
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


def main_links(arrows: Iterable[Arrow], classes: Sequence[str], fill: int) -> list[Arrow]:
    """The commonest link between each two classes, in the order that a picture of `classes` needs them.

    First each class has its own commonest, however rare. Then come the links that join the picture's
    parts, and others until there are `fill`. Of a link and its inverse, that from the earlier class is taken.
    """
    places = {iri: place for place, iri in enumerate(classes)}
    by_pair: dict[frozenset[str], Arrow] = {}
    for arrow in sorted(arrows, key=lambda arrow: (-arrow.uses, places.get(arrow.source, len(places)))):
        if arrow.source in places or arrow.target in places:
            by_pair.setdefault(frozenset((arrow.source, arrow.target)), arrow)
    between = [arrow for arrow in by_pair.values() if arrow.source != arrow.target]
    firsts = [a for iri in classes for a in [a for a in between if iri in (a.source, a.target)][:1]]
    parts: dict[str, frozenset[str]] = {}
    joining = []
    for arrow in (*firsts, *(a for a in between if a.source in places and a.target in places)):
        one, other = (parts.get(end, frozenset([end])) for end in (arrow.source, arrow.target))
        if one != other:
            parts |= dict.fromkeys(one | other, one | other)
            joining.append(arrow)
    return list(dict.fromkeys([*joining, *by_pair.values()]))[: max(len(joining), fill)]
