"""What a search asks for, and what it returns."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Literal

import msgspec

from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import STANDARD_PREFIXES

HitKind = Literal["class", "property", "entity"]
Field = Literal["name", "alias", "iri", "value", "comment", "meaning", "resolver", "none"]
_KIND_ORDER = {"class": 0, "property": 1, "entity": 2}
# The same match counts for less on an IRI or another attribute than on a name.
WEIGHTS: dict[Field, float] = {"name": 1.0, "alias": 0.95, "iri": 0.8, "value": 0.8, "comment": 0.6}


class Lookup(msgspec.Struct, frozen=True, omit_defaults=True):
    """A search for entities by name."""

    text: str
    limit: int
    class_iri: str | None = None
    all_attributes: bool = True
    widely: bool = False
    """Whether to search long definitions, and inside compound words, too."""
    is_sentence: bool = False
    """Asks for the stored terms that some of the text's words fit, in place of hits."""


class Hit(msgspec.Struct, frozen=True):
    """One match of a search."""

    iri: str
    label: str
    kind: HitKind
    score: float
    classes: tuple[str, ...] = ()
    field: Field = "name"
    """What matched."""
    matched: str = ""
    """The text that matched, when it is not the label."""
    property: str = ""
    """The property that holds that text, if it is known."""
    typo: bool = False


class Hits(msgspec.Struct, frozen=True):
    """The matches of a search, and why there may be more."""

    text: str
    hits: list[Hit]
    partial: str = ""
    """Why there may be matches that were not seen."""
    lexical: str = ""
    """Why classes and properties were matched by their words alone, not also by meaning."""
    resolver: str | msgspec.UnsetType = msgspec.UNSET
    """What the user should know of the source's resolver. Unset if it has none."""
    terms: list[Term] | msgspec.UnsetType = msgspec.UNSET
    """For a sentence: the literals that it may mention, and the IRIs whose local names it may."""


Resolve = Callable[[Lookup], Awaitable[Hits | None]]
"""A search by the source's resolver; None if it has none."""


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    """The hits by score, each IRI once. A class or property wins over the same IRI as an entity."""
    best: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (_KIND_ORDER[hit.kind], -hit.score, hit.matched)):
        best.setdefault(hit.iri, hit)
    return sorted(
        best.values(), key=lambda h: (-h.score, _KIND_ORDER[h.kind], h.label, _digits(h.iri), h.iri)
    )


def _digits(iri: str) -> int:
    """A tie-break for Wikidata, where the namesake with the shorter number is usually better known."""
    return len(iri) if iri.startswith(STANDARD_PREFIXES["wd"]) else 0


def why(hit: Hit, prefixes: Prefixes, labels: Mapping[str, str] = {}) -> str:
    if hit.field in ("meaning", "none"):
        return "close in meaning" if hit.field == "meaning" else "no match; listed as it is much used"
    if hit.field == "resolver":
        return one_line(hit.matched, 80) or "by the resolver"
    if hit.property:
        where = one_line(labels.get(hit.property) or prefixes.shorten(hit.property))
    elif hit.field == "iri":
        return "nearly matches its IRI" if hit.typo else "matches its IRI"
    else:
        where = hit.field
    return " ".join(
        filter(None, ("near" if hit.typo else "", where, hit.matched and f"“{one_line(hit.matched, 80)}”"))
    )


class Nearest(msgspec.Struct, frozen=True, omit_defaults=True):
    """The candidates that are closest in meaning to a text."""

    ranked: list[tuple[int, float]] = []
    """The places of the nearest candidates, each with its cosine."""
    absent: str = ""
    """Why there is no ranking."""


class SemanticRanker:
    """Ranks texts by meaning. This base class ranks nothing, for when embeddings are off."""

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        """The candidates closest to `text`. With `keep`, their vectors are kept for later calls."""
        return Nearest(absent="embeddings are off")

    async def finishes_loading(self) -> bool:
        """Waits while a model is loading, and says whether one was: then a search is worth repeating."""
        return False
