"""Changes in words, such as "412 concepts gained a German label"."""

from collections.abc import Mapping, Sequence

from triplescope.grounding.common.english import plural
from triplescope.grounding.common.text import is_opaque, local_name
from triplescope.grounding.curation.model import BulkChange
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabulary import OWL
from triplescope.grounding.schema.describe import plain_name

_LANGUAGES = {
    "ar": "an Arabic",
    "cs": "a Czech",
    "da": "a Danish",
    "de": "a German",
    "el": "a Greek",
    "en": "an English",
    "es": "a Spanish",
    "fi": "a Finnish",
    "fr": "a French",
    "hu": "a Hungarian",
    "it": "an Italian",
    "ja": "a Japanese",
    "ko": "a Korean",
    "la": "a Latin",
    "nl": "a Dutch",
    "no": "a Norwegian",
    "pl": "a Polish",
    "pt": "a Portuguese",
    "ru": "a Russian",
    "sv": "a Swedish",
    "tr": "a Turkish",
    "uk": "a Ukrainian",
    "zh": "a Chinese",
}
"""Any other is given by its tag."""


def bulk_in_words(change: BulkChange, labels: Mapping[str, str]) -> list[Part]:
    shared = change.difference
    who = f"{change.count:,} {_plural_of(change.class_iri, labels)}"
    link: list[Part] = [iri(shared.property)]
    if shared.graph:
        link += [" in ", iri(shared.graph)]
    if change.action == "retagged":
        return [f"{who} kept the text of ", *link, ", which went from ", *shared.old, " to ", *shared.new]
    if shared.old and shared.new:
        return [f"{who} changed ", *link, " from ", *shared.old, " to ", *shared.new]
    if shared.old or shared.new:
        return [f"{who} {change.action} ", *link, " ", *shared.old, *shared.new]
    if shared.property == OWL + "annotatedSource":
        return [f"{who} {change.action} an annotation on one of their triples"]
    what = _LANGUAGES.get(change.language, "a")
    tag = f", in @{change.language}" if change.language and change.language not in _LANGUAGES else ""
    if change.is_name:
        return [f"{who} {change.action} {what} label (", *link, f"){tag}"]
    return [f"{who} {change.action} {what} value of ", *link, tag]


def _plural_of(class_iri: str, labels: Mapping[str, str]) -> str:
    if not class_iri or (is_opaque(class_iri) and class_iri not in labels):
        return "entities"
    return plural(plain_name(class_iri, labels.get(class_iri, "")))


def told_apart(parts: Sequence[Part], others: Sequence[Part], labels: Mapping[str, str]) -> list[Part]:
    """One side of a change, with its local name after each term that the other side has a namesake of."""
    namesakes = {labels.get(term.value) for term in others if isinstance(term, Term) and term not in parts}
    told: list[Part] = []
    for part in parts:
        told.append(part)
        if isinstance(part, Term) and part not in others and labels.get(part.value, "") in namesakes:
            told.append(f" <{local_name(part.value)}>")
    return told
