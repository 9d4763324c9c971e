"""A comparison as release notes: what was renamed or changed in bulk, and what is then left to tell."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from triplescope.grounding.curation.comparison.bulk import in_bulk
from triplescope.grounding.curation.comparison.entities import change_of
from triplescope.grounding.curation.comparison.renames import Renames
from triplescope.grounding.curation.model import ChangeKind, EntityChange, GraphDiff, Notes, TermCount


def in_order(entities: Iterable[EntityChange], labels: Mapping[str, str]) -> list[EntityChange]:
    labelled = (replace(entity, label=labels.get(entity.iri, entity.label)) for entity in entities)
    return sorted(labelled, key=lambda entity: (not entity.label, entity.label.casefold(), entity.iri))


def counts_of(entities: Iterable[EntityChange]) -> dict[ChangeKind, int]:
    return dict(Counter(kind for entity in entities for kind in entity.listed_under))


def after_renames(
    entities: Sequence[EntityChange], renames: Renames | None, naming: Collection[str]
) -> Sequence[EntityChange]:
    """The renamed terms, and the changes that no renaming explains."""
    if not (renames and renames.new_names):
        return entities
    changes = (change_of(*delta, naming) for delta in renames.deltas)
    left = {change.iri: change for change in changes if change}
    for new, old in renames.singles.items():
        change = left.get(new, EntityChange(new, "", "changed", []))
        left[new] = replace(change, kinds=["renamed", *change.kinds], old_iri=old)
    return [*left.values(), *(entity for entity in entities if entity.iri.startswith("_:"))]


def notes_on(
    diff: GraphDiff,
    entities: Sequence[EntityChange],
    renames: Renames | None,
    naming: Collection[str],
    class_of: Callable[[list[str]], str],
) -> Notes | None:
    """None if nothing can be said more briefly than `diff` says it."""
    bulk, rest = in_bulk(entities, naming, class_of)
    new_names = renames.new_names if renames else {}
    if not (bulk or new_names):
        return None
    classes, properties = (_merged(counts, new_names) for counts in (diff.classes, diff.properties))
    return Notes(renames.moves if renames else [], bulk, rest, classes, properties, counts_of(rest))


def _merged(counts: Sequence[TermCount], new_names: Mapping[str, str]) -> list[TermCount]:
    by_name: defaultdict[str, list[TermCount]] = defaultdict(list)
    for entry in counts:
        by_name[new_names.get(entry.iri, entry.iri)].append(entry)
    merged = (
        TermCount(iri, sum(entry.old for entry in entries), sum(entry.new for entry in entries))
        for iri, entries in by_name.items()
    )
    return [entry for entry in merged if entry.old != entry.new]
