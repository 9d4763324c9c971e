"""The ways in which a graph may have stored a value, so that it can be looked up rather than scanned for."""

from collections import Counter

from grounding.schema.literals import is_well_formed
from grounding.schema.model import Summary
from grounding.terms import is_writable_iri, literal, quoted, to_ntriples
from grounding.vocabulary import LANG_STRING, XSD, XSD_STRING

_MAX_EACH = 12


def string_forms(text: str) -> list[str]:
    """Virtuoso does not match these two with each other."""
    return [quoted(text), f"{quoted(text)}^^<{XSD_STRING}>"]


def stored_forms(text: str, summary: Summary, *, typed: bool = False) -> list[str]:
    """As a string and in the graph's languages; with `typed`, also in each of its datatypes that fits."""
    languages, datatypes = Counter({"en": 1}), Counter({XSD + "integer": 1})
    for use in (use for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()):
        languages.update(use.languages)
        datatypes.update({t.iri: t.count for t in use.targets if t.kind == "datatype"} if typed else {})
    terms = [literal(text, language=tag) for tag, _ in languages.most_common(_MAX_EACH)]
    if typed:
        others = (iri for iri, _ in datatypes.most_common() if iri not in (XSD_STRING, LANG_STRING))
        terms += [
            t for t in (literal(text, iri) for iri in others if is_writable_iri(iri)) if is_well_formed(t)
        ][:_MAX_EACH]
    return list(dict.fromkeys([*string_forms(text), *map(to_ntriples, terms)]))
