"""The measured part of a card: counts, and one line for each property of each class."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from triplescope.grounding.cards.model import Card, Document, mapping, text_of
from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.text import Basis, counted, show_share
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.overview import GraphKind
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Summary, Target
from triplescope.grounding.model.terms import iri
from triplescope.grounding.schema import ontology
from triplescope.grounding.schema.describe import cardinality, language_names, values_in_brief
from triplescope.grounding.schema.subject import kind_of

MAX_CLASSES = 40
MAX_PROPERTIES = 40
_ONTOLOGY_CLASSES = 12
TRIPLES = "triples"
UNTYPED = "untyped nodes"
NAMELESS_TARGETS = {"iri": "IRI", "blank": "blank node", "triple": "triple term"}
_TRIPLES = re.compile(r"([0-9,]{1,24}) triples?")


class Use(NamedTuple):
    """One property of a class, as parsed from its line in a card."""

    targets: frozenset[str]
    """IRIs, or the values of NAMELESS_TARGETS."""
    share: str
    triples: int | None
    details: str

    @property
    def is_exact(self) -> bool:
        return bool(self.share) and not self.share.startswith("~")


Shapes = dict[str, dict[str, Use]]


def measured(summary: Summary, prefixes: Prefixes, date: str) -> Document:
    """The sections entity_counts, counted and shapes."""

    def name(value: str) -> str:
        return prefixes.write(iri(value)) if value else UNTYPED

    shown = summary.classes[:MAX_CLASSES]
    bases = {TRIPLES: summary.basis} | {name(entry.iri): entry.basis for entry in shown}
    usual = Counter(bases.values()).most_common(1)[0][0]
    shapes = {
        name(entry.iri): {name(use.iri): _line(use, prefixes, name) for use in uses[:MAX_PROPERTIES]}
        for entry in (*shown, _all_untyped(summary))
        if (uses := entry.properties)
    }
    about: Document = {"date": date, "basis": usual}
    about["other_bases"] = {key: basis for key, basis in bases.items() if basis != usual}
    about["gaps"] = list(summary.notes)
    listed = {entry.iri: {use.iri for use in (entry.properties or [])[:MAX_PROPERTIES]} for entry in shown}
    listed[""] = {use.iri for use in (_all_untyped(summary).properties or [])[:MAX_PROPERTIES]}
    about["not_shown"] = not_shown(summary, listed)
    return {
        "entity_counts": {TRIPLES: summary.triples} | {name(entry.iri): entry.count for entry in shown},
        "counted": {key: value for key, value in about.items() if value},
        "shapes": shapes,
    }


async def ontology_in(graph: Graph) -> tuple[Document, list[str]]:
    """If the graph is an ontology, the section with its own main classes and links, and the IRIs in that."""
    summary = graph.summary
    if kind_of(summary) is not GraphKind.ONTOLOGY or not (defined := ontology.defined_classes(summary)):
        return {}, []
    classes = list(defined)[:_ONTOLOGY_CLASSES]
    links = [(a.source, a.property, a.target) for a in await ontology.links_of_classes(graph, classes)]
    among = [link for link in links if link[0] in classes and link[2] in classes]

    def name(value: str) -> str:
        return graph.prefixes.write(iri(value))

    section = {
        "subclasses": {name(value): defined[value] for value in classes},
        "links": [" ".join(map(name, link)) for link in among[:MAX_PROPERTIES]],
    }
    return section, [*classes, *(link[1] for link in among[:MAX_PROPERTIES])]


def not_shown(summary: Summary, listed: dict[str, set[str]]) -> Document:
    """A digest of what a compact card leaves out, so that a change there is still seen."""
    classes = sorted((e.iri, e.count) for e in summary.classes if e.iri not in listed)
    uses = sorted(
        (entry.iri, use.iri, sorted((t.kind, t.iri, t.count) for t in use.targets))
        for entry in (*summary.classes, _all_untyped(summary))
        for use in entry.properties or ()
        if use.iri not in listed.get(entry.iri, ())
    )
    if not (classes or uses):
        return {}
    return {"classes": len(classes), "properties": len(uses), "digest": digest(classes, uses)[:12]}


def recorded_shapes(card: Card) -> Shapes:
    """The shapes that a card records, by class IRI. The key "" holds the untyped nodes."""
    return {
        "" if owner == UNTYPED else card.iri_of(str(owner)): {
            card.iri_of(str(name)): _read(text_of(line), card.iri_of) for name, line in mapping(lines).items()
        }
        for owner, lines in card.section("shapes").items()
    }


def present_shapes(summary: Summary) -> Shapes:
    """The shapes that a summary shows now, for each class whose properties have been read."""
    prefixes = Prefixes(summary.prefixes)
    return {
        entry.iri: {use.iri: _read(_line(use, prefixes, str), str) for use in entry.properties}
        for entry in (*summary.classes, _all_untyped(summary))
        if entry.properties is not None
    }


def _line(use: PropertyUse, prefixes: Prefixes, name: Callable[[str], str]) -> str:
    targets = dict.fromkeys(name(t.iri) if t.iri else NAMELESS_TARGETS[t.kind] for t in use.targets)
    is_counted = use.values and use.basis == use.values.basis == "exact"
    is_link = bool(use.targets) and use.targets[0].kind in ("class", "blank")
    fields = (
        " | ".join(targets) or "?",
        show_share(use.coverage, use.basis),
        counted(use.values.triples, "triple") if use.values and is_counted else "",
        f"{cardinality(use)} each" if use.most > 1 else "",
        language_names(use),
        values_in_brief(use.values, prefixes) if use.values and not is_link else "",
    )
    return "; ".join(filter(None, fields))


def _read(line: str, iri_of: Callable[[str], str]) -> Use:
    targets, share, *rest = [*line.split("; "), ""]
    triples = _TRIPLES.fullmatch(rest[0]) if rest else None
    return Use(
        frozenset(iri_of(target) for target in targets.split(" | ") if target != "?"),
        share,
        int(triples[1].replace(",", "") or 0) if triples else None,
        "; ".join(filter(None, rest[1:] if triples else rest)),
    )


def _all_untyped(summary: Summary) -> ClassSummary:
    """All groups of untyped nodes merged into one, as the groups have no stable names."""
    nodes = sum(group.count for group in summary.untyped)
    if len(summary.untyped) == 1:
        return summary.untyped[0]
    holders: Counter[str] = Counter()
    targets: defaultdict[str, Counter[Target]] = defaultdict(Counter)
    basis: Basis = next((group.basis for group in summary.untyped if group.basis != "exact"), "exact")
    for group in summary.untyped:
        for use in group.properties or ():
            holders[use.iri] += round(use.coverage * group.count)
            targets[use.iri].update({Target(t.kind, t.iri, 0): t.count for t in use.targets})
    uses = [
        PropertyUse(
            name,
            count / max(nodes, 1),
            basis,
            [Target(t.kind, t.iri, n) for t, n in targets[name].most_common()],
        )
        for name, count in holders.most_common()
    ]
    return ClassSummary("", "", nodes, basis, properties=uses)
