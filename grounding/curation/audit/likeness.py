"""How likely two resources are to be one thing. To share a rare value counts for more than a common one."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from triplescope.grounding.common.text import local_name, site_of
from triplescope.grounding.curation.audit.blocking import Facts, name_key
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import (
    DEFINITIONS,
    EDITORIAL,
    MODIFIED,
    NAME_NODES,
    NARROWER,
    NOTES,
    PARENTS,
    SYNONYMS,
    VALUE_NODES,
    VOCABULARIES,
)
from triplescope.grounding.model.vocabulary import DCTERMS, OWL, SKOS

SAME_AS = (OWL + "sameAs", SKOS + "exactMatch", *VOCABULARIES["schema"].iris("sameAs"))
_OF_THE_RECORD = frozenset({*DEFINITIONS, *NOTES, *EDITORIAL, *MODIFIED, *NARROWER, *VALUE_NODES})
_OF_THE_RECORD |= {*NAME_NODES, DCTERMS + "created"}
"""Two records of one thing may well differ in these."""
_PLACING = frozenset({*PARENTS, SKOS + "inScheme"})
_SLIGHT, _SOME, _STRONG = 0.25, 1.5, 3.0


class Likeness(NamedTuple):
    weight: float
    """Above 0 if the facts speak for one thing."""
    agreeing: int
    conflicting: int
    """Properties in which they differ, and two records of one thing would not."""
    are_named_apart: bool
    is_copy: bool
    """They have all the same facts."""


class Weigher:
    def __init__(self, summary: Summary, identifiers: Collection[str]) -> None:
        self._naming, self._typing, self._identifiers = summary.naming, summary.typing, identifiers
        self._triples, self._distinct, self._repeated = Counter[str](), Counter[str](), set[str]()
        self._common = Counter[tuple[str, Term]]()
        for use in (use for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()):
            if use.repeaters > use.holders / 10:
                self._repeated.add(use.iri)
            if use.values:
                self._triples[use.iri] += use.values.triples
                self._distinct[use.iri] += use.values.distinct
                self._common.update({(use.iri, value): count for value, count in use.values.common})

    def weigh(self, one: Term, ours: Facts, other: Term, theirs: Facts) -> Likeness | None:
        """None if they have no class in common, or if the graph says how they are related."""
        if any(other in values for values in ours.values()) or any(one in v for v in theirs.values()):
            return None
        classes = [
            {kind for name in self._typing for kind in facts.get(name, ())} for facts in (ours, theirs)
        ]
        if all(classes) and classes[0].isdisjoint(classes[1]):
            return None
        weight, agreeing, conflicting, are_named_apart = 0.0, 0, 0, False
        if not (classes[0] <= classes[1] or classes[1] <= classes[0]) or any(classes) != all(classes):
            weight -= _SOME
        for name in sorted((ours.keys() & theirs.keys()) - {*self._typing, *SYNONYMS}):
            left, right = ({v for v in facts[name] if v.kind != "bnode"} for facts in (ours, theirs))
            if name in self._naming:
                are_named_apart |= _are_named_apart(left, right)
            elif shared := left & right:
                weight += max(self._rarity(name, value) for value in shared)
                agreeing += 1
            elif left and right:
                cost = self._cost(name, left, right, one)
                weight -= cost
                conflicting += cost >= _SOME
        return Likeness(weight, agreeing, conflicting, are_named_apart, ours == theirs)

    def _rarity(self, name: str, value: Term) -> float:
        triples = self._triples[name] or 2
        holders = self._common[name, value] or max(triples / (self._distinct[name] or 1), 2)
        return min(max(math.log2(triples / holders) / 3, 0), _STRONG)

    def _cost(self, name: str, left: set[Term], right: set[Term], subject: Term) -> float:
        if name in SAME_AS:  # An authority that has a record for each knows them apart.
            sites = [{site_of(value.value) for value in values} for values in (left, right)]
            return 2 * _STRONG if sites[0] & sites[1] else 0
        own_name = local_name(subject.value)
        is_key = any(value.value.endswith(own_name) and len(own_name) > 2 for value in left)
        if name in _OF_THE_RECORD or name in self._identifiers or is_key:
            return _SLIGHT
        return _SOME if name in _PLACING or name in self._repeated else _STRONG


def _are_named_apart(left: set[Term], right: set[Term]) -> bool:
    """Whether their names differ in most of the languages that both have."""
    languages = {name.language for name in left} & {name.language for name in right}
    ours, theirs = ({(name.language, name_key(name.value)) for name in names} for names in (left, right))
    return 2 * len({language for language, _ in ours & theirs}) < len(languages)
