"""What a search returns."""

from collections.abc import Iterable
from typing import Literal

import msgspec

HitKind = Literal["class", "property", "entity"]
_KIND_ORDER = {"class": 0, "property": 1, "entity": 2}


class Hit(msgspec.Struct, frozen=True):
    iri: str
    label: str
    kind: HitKind
    score: float
    classes: tuple[str, ...] = ()
    matched: str = ""
    """The value that matched, when it is not the label."""


class Hits(msgspec.Struct, frozen=True):
    text: str
    hits: list[Hit]
    partial: str = ""
    """Why there may be matches that were not seen."""


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    """Each IRI once. A class or property stays one, though it is also found as an entity."""
    best: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (_KIND_ORDER[hit.kind], -hit.score, hit.matched)):
        best.setdefault(hit.iri, hit)
    return sorted(best.values(), key=lambda hit: (-hit.score, _KIND_ORDER[hit.kind], hit.label, hit.iri))
