"""What a graph is about: its kind, its central classes, its period, and a sentence that says so."""

import math
import re
from collections.abc import Iterable, Sequence

from triplescope.grounding.common.english import plural
from triplescope.grounding.common.text import counted, local_name, show_count
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.overview import GraphKind
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.model.terms import DATE_TYPES
from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS, SKOS
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.schema.links import incoming_links
from triplescope.grounding.schema.machinery import defines_terms
from triplescope.grounding.schema.overview import about_of, by_role

CONCEPT = SKOS + "Concept"
PROPERTY_KINDS = (OWL + "ObjectProperty", OWL + "DatatypeProperty", RDF + "Property")
_SKOS_NAMESPACES = (SKOS, *known.VOCABULARIES["skosxl"].namespaces)
_TOPICS = 4
_BOOKKEEPING = re.compile(r"modif|updat|retriev|generated|import|timestamp|last.?change", re.IGNORECASE)
_LAST_YEAR = 2200
"""A later one stands for “no end”."""


def kind_of(summary: Summary) -> GraphKind:
    predicates = (*summary.typing, *(entry.iri for entry in summary.properties))
    claims = sum(known.wikibase_predicate(iri) is not None for iri in predicates)
    if summary.lookups_only or 2 * claims > len(predicates):
        return GraphKind.WIKIBASE
    data, machinery = by_role(summary)
    of_skos = [entry for entry in summary.classes if _is_of_thesaurus(entry)]
    rest = [entry for entry in data if not _is_of_thesaurus(entry)]
    declared = [entry for entry in summary.classes if entry.iri in known.CLASS_KINDS]
    if summary.class_named(CONCEPT) and _size(of_skos) >= max(4 * _size(rest), _size(declared)):
        return GraphKind.THESAURUS
    return GraphKind.ONTOLOGY if declared and 10 * _size(data) < _size(machinery) else GraphKind.DATA


def _size(entries: Iterable[ClassSummary]) -> int:
    return sum(entry.count for entry in entries)


def _is_of_thesaurus(entry: ClassSummary) -> bool:
    usual = {use.iri for use in entry.properties or () if use.coverage > 0.5}
    return entry.iri.startswith(_SKOS_NAMESPACES) or bool(usual & {SKOS + "inScheme", SKOS + "prefLabel"})


def data_classes(summary: Summary, kind: GraphKind) -> list[ClassSummary]:
    """The classes of the things that the graph describes, largest first."""
    data = {entry.iri for entry in by_role(summary)[0]}
    if kind is GraphKind.THESAURUS:
        data |= {entry.iri for entry in summary.classes if _is_of_thesaurus(entry)}
    if kind is GraphKind.WIKIBASE:  # “No value” is a class there, and each item's page is a dataset.
        data = {entry.iri for entry in summary.classes if not defines_terms(entry)}
        data = {iri for iri in data if not known.wikibase_predicate(iri) and iri not in known.DATASET_KINDS}
    return sorted((entry for entry in summary.classes if entry.iri in data), key=lambda entry: -entry.count)


def most_central_first(summary: Summary, entries: Iterable[ClassSummary]) -> list[ClassSummary]:
    """A central class is large, has many properties and links, and its instances have names."""
    incoming = incoming_links(summary)

    def rank(entry: ClassSummary) -> tuple[bool, float]:
        uses = entry.properties or ()
        names = (*summary.naming, *known.NAME_NODES)
        weight = 2 if any(use.iri in names and use.coverage >= 0.5 for use in uses) else 1
        breadth = math.sqrt(len(uses) + len(incoming[entry.iri]))
        # A name or a measurement that is a node of its own is a value, and not what the graph is about.
        return entry.iri in known.VALUE_KINDS, -math.log1p(entry.count) * breadth * weight

    return sorted(entries, key=rank)


def in_a_sentence(summary: Summary) -> str:
    """Such as “A graph of 28 triples about persons (3) and firms (1).”"""
    kind = kind_of(summary)
    size = f"{show_count(summary.triples, summary.basis)} {'triple' if summary.triples == 1 else 'triples'}"
    if kind is GraphKind.ONTOLOGY:
        classes = len(summary.empty_classes) + sum(map(_is_defined_here, summary.classes))
        properties = _size(entry for entry in summary.classes if entry.iri in PROPERTY_KINDS)
        terms = f"{counted(classes, 'class', 'classes')} and {counted(properties, 'property', 'properties')}"
        return f"An ontology of {size}, with {terms}."
    central = most_central_first(summary, data_classes(summary, kind) or summary.classes)
    if not central:
        properties_named = dict.fromkeys(plain_name(entry.iri, entry.label) for entry in summary.properties)
        return f"A graph of {size} with no classes, on {_in_a_row(list(properties_named)[:_TOPICS])}."
    if len(summary.classes) > _TOPICS:
        central = [entry for entry in central if entry.count > 1] or central
    nouns: dict[str, ClassSummary] = {}
    for entry in central:
        if len(nouns) < _TOPICS:
            nouns.setdefault(plural(plain_name(entry.iri, entry.label)), entry)
    topics = [f"{noun} ({show_count(entry.count, entry.basis)})" for noun, entry in nouns.items()]
    if others := len(summary.classes) - len(topics):
        topics.append(counted(others, "more class", "more classes"))
    if kind is GraphKind.THESAURUS:
        return f"A thesaurus of {size}, with {_in_a_row(topics)}."
    lead = "A Wikibase graph" if kind is GraphKind.WIKIBASE else "A graph"
    return f"{lead} of {size} about {_in_a_row(topics)}."


def _is_defined_here(entry: ClassSummary) -> bool:
    return not entry.iri.startswith((RDF, RDFS, *known.MACHINERY_NAMESPACES))


def _in_a_row(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:]))) or "nothing that could be read"


def is_about_the_subject(property_iri: str) -> bool:
    """Whether its dates are those of the things described, and not of the work on their records."""
    if claim := known.wikibase_predicate(property_iri):
        return claim.form == "directClaim"
    return property_iri not in known.EDITORIAL and not _BOOKKEEPING.search(local_name(property_iri))


def years_in(summary: Summary) -> list[int]:
    """The first and last year of each of the data's dates. An ontology or a thesaurus has no period."""
    about, kind = about_of(summary), kind_of(summary)
    entries = data_classes(summary, kind) if kind in (GraphKind.DATA, GraphKind.WIKIBASE) else []
    return [
        int(year[0])
        for entry in entries
        if not (about and entry.iri == about.kind and entry.count == 1)
        for use in entry.properties or ()
        if use.values and use.values.range and is_about_the_subject(use.iri)
        if all(target.iri in DATE_TYPES for target in use.targets[:1])
        for end in use.values.range
        if (year := re.match(r"-?[0-9]{4,}(?![.0-9])", end))
    ]


def period_of(years: Iterable[int]) -> str:
    """Such as “1790 to 2014”."""
    real = [year for year in years if year <= _LAST_YEAR]
    ends = dict.fromkeys((min(real), max(real))) if real else {}
    return " to ".join(map(_year_in_words, ends))


def _year_in_words(year: int) -> str:
    if year >= 0:
        return str(year)
    return f"{-year} BCE" if year > -10_000 else f"{-year:,} BCE"
