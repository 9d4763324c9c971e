"""Changes that many entities share, so that a report can say each once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.curation.model import BulkAction, BulkChange, Difference, EntityChange
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.terms import Term, iri

_FEWEST_ALIKE = 10
_FEWEST_REWORDED = 50
"""Up to this many, texts that changed each in its own way are worth reading one by one."""


class _Pattern(NamedTuple):
    action: BulkAction
    property: str
    graph: str
    language: str = ""
    tags: tuple[Part, ...] = ()
    """For a text that was `retagged`, its language or datatype before and after."""


def in_bulk(
    entities: Sequence[EntityChange], naming: Collection[str], class_of: Callable[[list[str]], str]
) -> tuple[list[BulkChange], list[EntityChange]]:
    """The bulk changes, and the entities with what else changed. `class_of` names a class that all have."""
    members: defaultdict[_Pattern, dict[str, list[Difference]]] = defaultdict(lambda: defaultdict(list))
    for entity in entities:
        for difference in entity.differences:
            if difference.kind == "value" and difference.property:
                members[_pattern_of(difference)][entity.iri].append(difference)
    by_iri = {entity.iri: entity for entity in entities}
    bulk, told = [], set[int]()
    for pattern, sharing in sorted(members.items(), key=lambda item: -len(item[1])):
        every = [difference for differences in sharing.values() for difference in differences]
        shared = _shared(pattern, every)
        text = _literal_in(every[0].new)
        is_reworded = pattern.action == "changed" and not shared.new and text and not text.datatype
        if len(sharing) < (_FEWEST_REWORDED if is_reworded else _FEWEST_ALIKE):
            continue
        told.update(map(id, every))
        listed = [
            replace(by_iri[name], kinds=["value"], differences=differences, omitted=0)
            for name, differences in sharing.items()
        ]
        shared_class, is_name = class_of(list(sharing)), pattern.property in naming
        bulk.append(
            BulkChange(pattern.action, shared, len(listed), listed, shared_class, pattern.language, is_name)
        )
    rest = (_without(entity, told) for entity in entities)
    return bulk, [entity for entity in rest if entity.kinds]


def _pattern_of(difference: Difference) -> _Pattern:
    was, now = _literal_in(difference.old), _literal_in(difference.new)
    if was and now and was.value == now.value:
        return _Pattern("retagged", difference.property, difference.graph, "", (_tag_of(was), _tag_of(now)))
    action: BulkAction = "gained"
    if difference.old:
        action = "changed" if difference.new else "lost"
    text = now or was
    return _Pattern(action, difference.property, difference.graph, text.language if text else "")


def _shared(pattern: _Pattern, differences: Sequence[Difference]) -> Difference:
    if pattern.tags:
        return Difference(pattern.property, [pattern.tags[0]], [pattern.tags[1]], pattern.graph)
    if all(difference == differences[0] for difference in differences):
        return differences[0]
    return Difference(pattern.property, graph=pattern.graph)


def _literal_in(parts: Sequence[Part]) -> Term | None:
    if len(parts) == 1 and isinstance(parts[0], Term) and parts[0].kind == "literal":
        return parts[0]
    return None


def _tag_of(text: Term) -> Part:
    if text.language:
        return f"@{text.language}"
    return iri(text.datatype) if text.datatype else "plain text"


def _without(entity: EntityChange, told: Collection[int]) -> EntityChange:
    left = [difference for difference in entity.differences if id(difference) not in told]
    if len(left) == len(entity.differences):
        return entity
    has_values = entity.omitted or any(difference.kind == "value" for difference in left)
    kinds = [kind for kind in entity.kinds if kind != "value" or has_values]
    return replace(entity, differences=left, kinds=kinds)
