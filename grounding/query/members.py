"""The members of a container (`rdf:_1`, `rdf:_2`, …) or of a list, as one field of it."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Target, TargetKind
from triplescope.grounding.model.vocabulary import RDF, RDFS

MEMBER = RDFS + "member"
FIRST, REST, NUMBERED = RDF + "first", RDF + "rest", RDF + "_"


def with_member(entry: ClassSummary, places: frozenset[str]) -> ClassSummary:
    """With one more use, which stands for all its uses of the `places`."""
    uses = entry.properties or []
    if places.isdisjoint(use.iri for use in uses):
        return entry
    merged = _merged([use for use in uses if use.iri in places or use.iri == MEMBER])
    return msgspec.structs.replace(entry, properties=[merged, *(use for use in uses if use.iri != MEMBER)])


def _merged(uses: Sequence[PropertyUse]) -> PropertyUse:
    counts, languages = Counter[tuple[TargetKind, str]](), Counter[str]()
    for use in uses:
        counts.update({(target.kind, target.iri): target.count for target in use.targets})
        languages.update(use.languages)
    targets = [Target(kind, iri, count) for (kind, iri), count in counts.most_common()]
    fullest = max(uses, key=lambda use: use.coverage)
    return PropertyUse(MEMBER, fullest.coverage, fullest.basis, targets, languages=dict(languages))
