"""Telling the classes of a graph's data from those that only describe its ontology."""

from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.model.vocabularies import (
    DEFINING,
    MACHINERY_NAMESPACES,
    STRUCTURE,
    STRUCTURE_KINDS,
)
from triplescope.grounding.model.vocabulary import OWL, STANDARD_PREFIXES
from triplescope.grounding.schema.links import incoming_links

_SHACL = STANDARD_PREFIXES["sh"]
_DEFINING = frozenset({*DEFINING, *STRUCTURE})


def machinery(summary: Summary) -> set[str]:
    """The classes of classes, properties and shapes, and those that nothing but these points to."""
    found = {entry.iri for entry in summary.classes if defines_terms(entry)}
    incoming = incoming_links(summary)
    while True:
        more = {
            entry.iri
            for entry in summary.classes
            if entry.iri not in found
            and (sources := {link.source.iri for link in incoming[entry.iri]} - {entry.iri, ""})
            and sources <= found
            and not _links_to_data(entry, found)
        }
        if not more:
            return found
        found |= more


def defines_terms(entry: ClassSummary) -> bool:
    """Whether the instances are themselves terms of a vocabulary, or parts of their definitions."""
    if entry.iri.startswith(MACHINERY_NAMESPACES) or entry.iri in STRUCTURE_KINDS:
        return entry.iri != OWL + "Thing"
    return any(
        use.coverage > 0.5 and (use.iri in _DEFINING or use.iri.startswith(_SHACL))
        for use in entry.properties or ()
    )


def _links_to_data(entry: ClassSummary, found: set[str]) -> bool:
    return any(
        target.kind == "class" and target.iri not in {entry.iri, *found}
        for use in entry.properties or ()
        for target in use.targets[:1]
    )
