"""Joining two writers' changes to the same card."""

from typing import Any

from triplescope.grounding.cards.model import Document, listed, mapping

_ABSENT: Any = object()


def combined(base: Document, first: Document, second: Document) -> Document:
    """A three-way merge of two versions of `base`. Where both changed one value, `first` wins."""
    values = {
        key: _value(*(version.get(key, _ABSENT) for version in (base, first, second)))
        for key in dict.fromkeys([*first, *second])
    }
    return {key: value for key, value in values.items() if value is not _ABSENT}


def _value(base: Any, first: Any, second: Any) -> Any:
    if base == first:
        return second
    if base == second or first == second:
        return first
    if first is _ABSENT:  # An edit is worth more than a removal.
        return second
    if isinstance(first, dict) and isinstance(second, dict):
        return combined(mapping(base), first, second)
    if isinstance(first, list) and isinstance(second, list):
        return list(combined(*map(_by_identity, (listed(base), first, second))).values())
    return first


def _by_identity(entries: list[Any]) -> Document:
    """List entries by a key to merge on: an example's or warning's id, or a note's text."""
    found: Document = {}
    for entry in entries:
        key = repr(mapping(entry).get("id", entry))
        while key in found:
            key += "+"
        found[key] = entry
    return found
