"""Searching the classes and properties of the summary. No request is made."""

from collections.abc import Sequence

from grounding.schema.model import ClassSummary, PropertySummary, Summary
from grounding.search.hits import Hit, HitKind, best_first
from grounding.search.matching import similarity
from grounding.text import local_name

# KGVoyager's threshold: weaker candidates only crowd a model's context.
PRUNE_BELOW = 0.125


def listed(summary: Summary, kind: HitKind) -> Sequence[ClassSummary | PropertySummary]:
    return summary.classes if kind == "class" else summary.properties if kind == "property" else ()


def search_vocabulary(summary: Summary, text: str, kind: HitKind, *, every_word: bool = True) -> list[Hit]:
    hits = []
    for entry in listed(summary, kind):
        names = (entry.label, local_name(entry.iri))
        score = max(similarity(text, name, every_word=every_word) for name in names)
        if score:
            hits.append(Hit(entry.iri, entry.label or names[1], kind, score))
    ranked = best_first(hits)
    return [hit for hit in ranked if hit.score >= PRUNE_BELOW * ranked[0].score]
