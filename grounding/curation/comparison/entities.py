"""What the triples that came and went mean for one entity."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from triplescope.grounding.curation.comparison.structures import (
    likeness,
    structure_in_words,
    unordered,
    without_shared_parts,
)
from triplescope.grounding.curation.model import ChangeKind, Difference, EntityChange
from triplescope.grounding.model.structures import Structure
from triplescope.grounding.model.vocabularies import DEPRECATED, DEPRECATED_KINDS, NAME_NODES, PARENTS, TOP_OF
from triplescope.grounding.model.vocabulary import RDF_TYPE

MAX_DIFFERENCES = 100
_MOST_TO_PAIR = 30
_PLACING = frozenset({*PARENTS, *TOP_OF})
_DEPRECATED_KINDS = frozenset(f"<{iri}>" for iri in DEPRECATED_KINDS)
_ORDER: tuple[ChangeKind, ...] = ("deprecated", "relabelled", "moved", "value", "reordered")
Fact = tuple[str, Structure, str]
"""A property, a value and a graph."""


class Delta(NamedTuple):
    """What the two versions say differently of one subject."""

    iri: str
    gone: Sequence[Fact]
    come: Sequence[Fact]
    was_there: bool
    is_there: bool


def change_of(
    iri: str,
    gone: Sequence[Fact],
    come: Sequence[Fact],
    was_there: bool,
    is_there: bool,
    naming: Collection[str],
) -> EntityChange | None:
    if not (was_there and is_there):
        classes = sorted({v.term[1:-1] for p, v, _ in (*gone, *come) if p == RDF_TYPE and v.term[:1] == "<"})
        if is_there:
            return EntityChange(iri, "", "added", ["added"], classes)
        return EntityChange(iri, "", "removed", ["removed"], classes)
    # A component that changed may hold some values that did not.
    before, after = Counter(gone), Counter(come)
    sides: defaultdict[tuple[str, str], tuple[list[Structure], list[Structure]]] = defaultdict(
        lambda: ([], [])
    )
    for side, facts in enumerate((before - after, after - before)):
        for predicate, value, graph in sorted(facts.elements()):
            sides[predicate, graph][side].append(value)
    found = [
        (_kind(predicate, old, new, naming), predicate, graph, old, new)
        for (predicate, graph), (olds, news) in sorted(sides.items())
        for old, new in _paired(predicate, olds, news)
    ]
    if not found:
        return None
    found.sort(key=lambda one: _ORDER.index(one[0]))
    differences = [_difference(*one) for one in found[:MAX_DIFFERENCES]]
    kinds = list(dict.fromkeys(kind for kind, *_ in found))
    return EntityChange(iri, "", "changed", kinds, [], differences, len(found) - len(differences))


def _difference(
    kind: ChangeKind, predicate: str, graph: str, old: Structure | None, new: Structure | None
) -> Difference:
    if old and new and kind != "reordered":
        old, new = without_shared_parts(old, new)
    return Difference(
        predicate,
        structure_in_words(old) if old else [],
        structure_in_words(new) if new else [],
        graph[1:-1],
        kind,
    )


def _paired(
    predicate: str, olds: list[Structure], news: list[Structure]
) -> Iterator[tuple[Structure | None, Structure | None]]:
    nested = {unordered(predicate, new): new for new in news if not new.term}
    for old in [old for old in olds if nested and not old.term]:
        if twin := nested.pop(unordered(predicate, old), None):
            olds.remove(old)
            news.remove(twin)
            yield old, twin
    if len(olds) == len(news) == 1:
        yield olds[0], news[0]
        return
    left = dict(enumerate(news))
    for old in olds:
        scores = {n: likeness(old, new) for n, new in left.items()} if len(news) <= _MOST_TO_PAIR else {}
        best = max(scores, key=scores.__getitem__, default=-1)
        yield old, left.pop(best) if scores.get(best) else None
    yield from ((None, new) for new in left.values())


def _kind(
    predicate: str, old: Structure | None, new: Structure | None, naming: Collection[str]
) -> ChangeKind:
    if old and new and unordered(predicate, old) == unordered(predicate, new):
        return "reordered"
    if new and (
        (predicate in DEPRECATED and new.term.lower().startswith(('"true"', '"1"')))
        or (new.term in _DEPRECATED_KINDS and predicate in (RDF_TYPE, *PARENTS))
    ):
        return "deprecated"
    # A label that only gains or loses its language tag reads the same.
    is_reworded = (
        old
        and new
        and (old.facts or old.term.rpartition('"')[0] != new.term.rpartition('"')[0] or old.term[:1] == "<")
    )
    if is_reworded and (predicate in naming or predicate in NAME_NODES):
        return "relabelled"
    if predicate in _PLACING and any(value and value.term.startswith("<") for value in (old, new)):
        return "moved"
    return "value"
