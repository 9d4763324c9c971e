"""What to say of a graph before its classes: what it calls itself, its vocabularies and its languages."""

import re
from collections import Counter

import msgspec

from triplescope.grounding.common.text import counted, local_name, one_line, some_of, split_iri
from triplescope.grounding.model.about import MIXED_LICENCES, About
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.model.vocabularies import (
    DEFINITIONS,
    STRUCTURE,
    VALUE_KINDS,
    VOCABULARY_KINDS,
    vocabulary_of,
)
from triplescope.grounding.model.vocabulary import XSD_STRING
from triplescope.grounding.schema.machinery import machinery

_LISTED = 6
_SITE = re.compile(r"https?://(www\.)?(.+)")
_UNTELLING_PREFIX = re.compile(r".?|(ns|j\.)\d*")
_TAKEN_FOR_GRANTED = ("rdf", "rdfs", "xsd")


def about_of(summary: Summary) -> About | None:
    return None if summary.about is msgspec.UNSET else summary.about


def vocabularies_in(summary: Summary, *, unknown: bool = False, by_prefix: bool = False) -> list[str]:
    """The titles of the vocabularies that the graph uses, most used first.

    An `unknown` one has its IRI, or with `by_prefix`, the name that the graph gives it.
    """
    uses, names = Counter[str](), _given_names(Prefixes(summary.prefixes)) if by_prefix else {}
    for entry in (*summary.classes, *summary.properties):
        if (vocabulary := vocabulary_of(entry.iri)) and vocabulary.prefix not in _TAKEN_FOR_GRANTED:
            uses[vocabulary.title] += entry.count
        elif unknown and not vocabulary and (site := _SITE.match(split_iri(entry.iri)[0])):
            uses[names.get(site[0]) or site[2].rstrip("/#")] += entry.count
    return [title for title, _ in uses.most_common()]


def _given_names(prefixes: Prefixes) -> dict[str, str]:
    """By namespace, its first prefix that says more than the namespace does."""
    return {
        namespace: name
        for name, namespace in reversed(prefixes.namespaces.items())
        if not (_UNTELLING_PREFIX.fullmatch(name) or prefixes.is_made_up(name))
    }


def languages_in(summary: Summary) -> list[str]:
    """The tags, the most used first. It leads with a remark if most texts that could have one do not."""
    uses = [use for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()]
    tags = Counter[str]()
    for use in uses:
        tags.update(use.languages)
    worded = {*summary.naming, *DEFINITIONS, *(use.iri for use in uses if use.languages)}
    untagged = sum(t.count for use in uses if use.iri in worded for t in use.targets if t.iri == XSD_STRING)
    lead = ["mostly untagged"] if 0 < tags.total() < untagged else []
    return [*lead, *(tag for tag, _ in tags.most_common())]


def title_of(summary: Summary) -> str:
    """The graph's title. If it is only that of an ontology that comes with data, or of a part, it says so."""
    about = about_of(summary)
    if about is None or not about.title:
        return ""
    if others := _others_like(about, summary):
        return f"“{about.title}” and {counted(others, f'more {local_name(about.kind).lower()}')}"
    data = sum(entry.count for entry in by_role(summary)[0])
    is_part = about.kind == VOCABULARY_KINDS[0] and data > sum(entry.count for entry in summary.classes) / 10
    return f"Data with the ontology “{about.title}”" if is_part else about.title


def _others_like(about: About, summary: Summary) -> int:
    """How many datasets or catalogues stand beside the one described, and are not its parts."""
    entry = summary.class_named(about.kind)
    if entry is None or not about.title or about.kind in VOCABULARY_KINDS:
        return 0
    are_linked = any(target.iri == about.kind for use in entry.properties or () for target in use.targets)
    return 0 if are_linked else entry.count - 1


def facts_of(summary: Summary) -> dict[str, str]:
    """The version, licence and other facts that are known, by caption."""
    about = about_of(summary) or About("")
    facts = {
        "Version": about.version,
        "Licence": about.licence,
        "By": about.publisher,
        "Dated": about.modified,
        "Vocabularies": some_of(vocabularies_in(summary), _LISTED),
        "Languages": some_of(languages_in(summary), _LISTED),
    }
    if _others_like(about, summary):  # What one of them says does not hold for the graph.
        facts |= {"Version": "", "By": "", "Dated": ""}
        if about.licence not in ("", MIXED_LICENCES):
            facts["Licence"] += f" (of “{about.title}”)"
    return {caption: one_line(text, 300) for caption, text in facts.items() if text}


def by_role(summary: Summary) -> tuple[list[ClassSummary], list[ClassSummary]]:
    """Splits the classes into those of the data, with value nodes last, and those of the ontology."""
    apart = machinery(summary)
    data = sorted((e for e in summary.classes if e.iri not in apart), key=lambda e: e.iri in VALUE_KINDS)
    return data, [e for e in summary.classes if e.iri in apart]


def main_class(entries: list[ClassSummary]) -> ClassSummary | None:
    """The first class with at least half as many statements as the class with the most."""
    said = [entry.count * sum(use.coverage for use in entry.properties or ()) for entry in entries]
    enough = max(said, default=0) / 2
    return next((entry for entry, much in zip(entries, said, strict=True) if much and much >= enough), None)


def untyped_data(summary: Summary) -> list[ClassSummary]:
    """The groups of untyped nodes, except the cells of lists and the parts of axioms."""
    return [
        group
        for group in summary.untyped
        if not (group.properties and all(use.iri in STRUCTURE for use in group.properties))
    ]
