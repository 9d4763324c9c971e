"""As much of an overview as the summary tells. It takes no query, so it is there with the first figures."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from triplescope.grounding.common.text import local_name, one_line, some_of
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.overview import Arrow, Entry, GraphKind, Listing, Overview, Topic
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.schema import ontology, subject
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.schema.links import links_of, main_links
from triplescope.grounding.schema.overview import about_of, facts_of, title_of, vocabularies_in

LISTED = 12
FEW_LINKS = 7
"""A picture with more has only those that it needs to be whole."""
_RELATED = 4
_PROPERTIES = 8
_DESCRIPTION = 260
_NAME = 100
_VOCABULARIES = 3
_FIRST_FACTS = ("Period", "Languages", "Vocabularies")


def outline_of(summary: Summary, name: str) -> Overview:
    """`name` is the title of a graph that gives itself none."""
    kind, about, title = subject.kind_of(summary), about_of(summary), title_of(summary)
    data = subject.data_classes(summary, kind)
    if kind is GraphKind.ONTOLOGY and (defined := ontology.defined_classes(summary)):
        entries = [Entry(iri, size) for iri, size in list(defined.items())[:LISTED]]
        listing, central = Listing(Topic.DEFINED, entries, len(defined)), [entry.iri for entry in entries]
        arrows = ontology.subclass_links(summary, central)
    else:
        shown = (data or summary.classes)[:LISTED]
        entries = [Entry(entry.iri, entry.count, entry.basis) for entry in shown]
        listing = Listing(Topic.CLASSES, entries, len(summary.classes))
        central = [entry.iri for entry in subject.most_central_first(summary, shown)]
        arrows = _arrows(summary, data or summary.classes)
    listings = [with_related(listing, arrows)] if entries else []
    if kind is GraphKind.WIKIBASE or not entries:
        listings += _properties(summary, kind)
    largest = sorted(summary.classes, key=lambda entry: -entry.count)[:LISTED]
    is_described = about and title in ("", about.title)
    overview = Overview(
        kind,
        one_line(title or name),
        _opening(about.description) if about and is_described else "",
        subject.in_a_sentence(summary),
        with_period(_facts(summary, kind), subject.years_in(summary)),
        listings,
        [Entry(e.iri, e.count, e.basis) for e in largest if e.iri not in central],
        main_links(arrows, central, FEW_LINKS),
        {},
        notes=list(summary.notes),
    )
    return named(overview, summary, {})


def with_period(facts: Mapping[str, str], years: Iterable[int]) -> dict[str, str]:
    ordered = dict.fromkeys(_FIRST_FACTS, "") | dict(facts) | {"Period": subject.period_of(years)}
    return {caption: text for caption, text in ordered.items() if text}


def with_related(listing: Listing, arrows: Sequence[Arrow]) -> Listing:
    """Each class with those that it links to most, or if there are none, those that link to it."""
    ranked = sorted(arrows, key=lambda arrow: -arrow.uses)

    def related(iri: str) -> list[str]:
        targets = [arrow.target for arrow in ranked if arrow.source == iri != arrow.target]
        sources = [arrow.source for arrow in ranked if arrow.target == iri != arrow.source]
        return list(dict.fromkeys([*targets, *sources]))[:_RELATED]

    return replace(listing, entries=[replace(entry, related=related(entry.iri)) for entry in listing.entries])


def named(overview: Overview, summary: Summary, labels: Mapping[str, str]) -> Overview:
    """With a name for each of its IRIs: the label or the local name, and a prefix only to tell two apart."""
    prefixes, known_labels = Prefixes(summary.prefixes), {**known.KNOWN_LABELS, **summary.labels(), **labels}
    entries = [
        *(entry for listing in overview.listings for entry in listing.entries),
        *overview.other_classes,
    ]
    terms = [iri for entry in entries for iri in (entry.iri, *entry.related)]
    terms += (end for arrow in overview.links for end in (arrow.source, arrow.target))
    names = {iri: known_labels.get(iri) or local_name(iri) or iri for iri in terms}
    for entry in overview.other_classes:  # “Class” or “Statement” alone would be a riddle.
        if known.vocabulary_of(entry.iri) and entry.iri not in known_labels:
            names[entry.iri] = prefixes.shorten(entry.iri)
    uses = Counter(name.casefold() for name in names.values())
    for iri, name in names.items():
        if uses[name.casefold()] > 1:
            is_label = name != local_name(iri)
            names[iri] = f"{name} ({prefixes.shorten(iri)})" if is_label else prefixes.shorten(iri)
    for arrow in overview.links:
        label = "is a" if arrow.property == summary.subclass_of else known_labels.get(arrow.property, "")
        names.setdefault(arrow.property, _as_verb(arrow.property, label))
    for example in (entry.example.value for entry in entries if entry.example and entry.example.is_iri):
        names.setdefault(example, known_labels.get(example) or local_name(example) or example)
    return replace(
        overview, names={iri: one_line(" ".join(name.split()), _NAME) for iri, name in names.items()}
    )


def _as_verb(property_iri: str, label: str) -> str:
    """In words. On an arrow, “has part” must not become “part”."""
    name = plain_name(property_iri, label)
    is_had = re.match(r"(\w+\d[a-z]?[_ ])?has(?![a-z])", label or local_name(property_iri))
    return f"has {name}" if is_had and not name.startswith("has") else name


def _facts(summary: Summary, kind: GraphKind) -> dict[str, str]:
    facts = facts_of(summary)
    vocabularies = vocabularies_in(summary, unknown=True, by_prefix=True)
    facts["Vocabularies"] = one_line(some_of(vocabularies, _VOCABULARIES), 300)
    facts["Dated"] = re.sub(r"(?<=-[0-9]{2})T.*", "", facts.get("Dated", ""))
    if kind is GraphKind.WIKIBASE and not title_of(summary):  # They are those of one item's page.
        facts |= {"Version": "", "Dated": ""}
    return facts


def _arrows(summary: Summary, classes: Sequence[ClassSummary]) -> list[Arrow]:
    among = {entry.iri for entry in classes}
    return [
        Arrow(link.source.iri, link.property, link.target, link.triples)
        for link in links_of(summary)
        if link.source.iri in among and link.target in among and _is_plain(link.property)
        if link.property not in summary.typing
    ]


def _is_plain(property_iri: str) -> bool:
    """Wikibase says each thing with several predicates, of which the direct claim is the plain one."""
    claim = known.wikibase_predicate(property_iri)
    return claim is None or claim.form == "directClaim"


def _properties(summary: Summary, kind: GraphKind) -> list[Listing]:
    """A Wikibase's items are known by what is claimed of them, and so are nodes that have no class."""
    used = sorted(summary.properties, key=lambda entry: -entry.count)
    if kind is GraphKind.WIKIBASE:
        used = [entry for entry in used if known.wikibase_predicate(entry.iri) and _is_plain(entry.iri)]
    most = _PROPERTIES if summary.classes else LISTED
    entries = [Entry(entry.iri, entry.count, entry.basis) for entry in used[:most]]
    return [Listing(Topic.PROPERTIES, entries, len(used))] if entries else []


def _opening(description: str) -> str:
    """Its first sentences."""
    text = " ".join(description.split())
    if len(text) <= _DESCRIPTION:
        return f"{text}." if text[-1:].isalnum() else text
    whole = re.match(r".{40,}[a-z)”\"]{2}[.!?](?= [A-Z])", text[: _DESCRIPTION + 2])
    return whole[0] if whole else text[:_DESCRIPTION].rpartition(" ")[0] + "…"
