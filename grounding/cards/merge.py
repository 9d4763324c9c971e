"""Making a card again without losing what its curator did.

A card keeps a digest of each part as it was made. A part that still matches is ours to replace. One that
differs or has no digest is the curator's, and one that has a digest but is gone was removed on purpose.
"""

from collections.abc import Iterator

from triplescope.grounding.cards.model import FORMAT_VERSION, Card, Document, listed, mapping
from triplescope.grounding.cards.shapes import TRIPLES
from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.version import VERSION

_MEASURED = ("mie_spec", "sources", "prefixes", "entity_counts", "counted", "shapes", "made")
_BY_KEY = ("discovery", "graphs", "id_join_map")
_BY_ID = ("examples", "global_gotchas")


def stamped(document: Document) -> Card:
    parts = {name: fingerprint(value) for name, value in _parts(document)}
    return Card(
        document | {"made": {"version": FORMAT_VERSION, "by": f"triplescope {VERSION}", "parts": parts}}
    )


def fingerprint(value: object) -> str:
    if isinstance(value, dict):
        value = sorted((str(key), fingerprint(item)) for key, item in value.items() if key != "verified")
    return "x" + digest(value.strip() if isinstance(value, str) else value)[:7]


def edited_parts(card: Card) -> set[str]:
    """Those that someone changed, added or removed."""
    made, present = mapping(card.section("made").get("parts")), dict(_parts(card.document))
    return {
        name
        for name in {*made, *present}
        if name not in present or made.get(name) != fingerprint(present[name])
    }


def merged(old: Card | None, new: Card) -> Card:
    if old is None:
        return new
    edited = edited_parts(old)
    document: Document = {}
    for key in dict.fromkeys([*new.document, *old.document]):
        before, after = old.document.get(key), new.document.get(key)
        if key in _BY_ID:
            document[key] = list(
                _chosen(dict(_items(key, before)), dict(_items(key, after)), edited).values()
            )
        elif key in _BY_KEY and isinstance(before or {}, dict):
            own = {name.partition("/")[2] for name in edited if name.startswith(f"{key}/")}
            document[key] = _chosen(mapping(before), mapping(after), own)
        elif key in (old if key in edited or key in _BY_KEY else new).document:
            document[key] = before if key in edited or key in _BY_KEY else after
    counts = old.section("entity_counts")
    ours = (
        {key for key in counts if key == TRIPLES or old.prefixes.expand(str(key))}
        if old.section("made")
        else ()
    )
    return (
        Card(document, old.text)
        .changed(
            entity_counts=new.section("entity_counts")
            | {
                key: n
                for key, n in counts.items()
                if key not in ours and key not in new.section("entity_counts")
            },
            prefixes=old.section("prefixes") | new.section("prefixes"),
            notes=_renamed_notes(old, new),
            made=old.section("made") | new.section("made"),
        )
        .without_empty("notes", *_BY_KEY, *_BY_ID)
    )


def _chosen(before: Document, after: Document, edited: set[str]) -> Document:
    return {
        name: (before if str(name) in edited else after)[name]
        for name in dict.fromkeys([*after, *before])
        if name in (before if str(name) in edited else after)
    }


def _renamed_notes(old: Card, new: Card) -> object:
    """A prefix may have come to stand for another namespace."""
    if not isinstance(notes := old.document.get("notes"), dict):
        return notes
    moved = {
        name for name, iri in new.section("prefixes").items() if old.section("prefixes").get(name, iri) != iri
    }
    return {
        f"<{old.iri_of(term)}>" if str(term).partition(":")[0] in moved else term: v
        for term, v in notes.items()
    }


def _parts(document: Document) -> Iterator[tuple[str, object]]:
    for key, value in document.items():
        if key in _BY_ID:
            yield from _items(key, value)
        elif key in _BY_KEY:
            yield from ((f"{key}/{name}", item) for name, item in mapping(value).items())
        elif key not in _MEASURED:
            yield key, value


def _items(section: str, entries: object) -> Iterator[tuple[str, object]]:
    seen = set()
    for place, entry in enumerate(listed(entries)):
        name = f"{section}/{mapping(entry).get('id')}"
        yield f"{name}#{place}" if name in seen else name, entry
        seen.add(name)
