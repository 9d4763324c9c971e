"""Why a hit matched, in a few words."""

from grounding.prefixes import Prefixes
from grounding.search.hits import Hit
from grounding.text import one_line


def why(hit: Hit, prefixes: Prefixes) -> str:
    if hit.field in ("meaning", "none"):
        return "close in meaning" if hit.field == "meaning" else "no match; listed as it is much used"
    if hit.field == "resolver":
        return one_line(hit.matched, 80) or "by the resolver"
    where = (
        one_line(prefixes.shorten(hit.property))
        if hit.property
        else "IRI"
        if hit.field == "iri"
        else hit.field
    )
    return " ".join(
        filter(None, ("near" if hit.typo else "", where, hit.matched and f"“{one_line(hit.matched, 80)}”"))
    )
