"""A card as one page for people. It is made from the card and an audit, if there is one."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from triplescope.grounding.cards import privacy
from triplescope.grounding.cards.dictionary import rebuilt_summary
from triplescope.grounding.cards.examples import today
from triplescope.grounding.cards.model import Card, listed, mapping, text_of, texts
from triplescope.grounding.cards.shapes import UNTYPED, recorded_shapes
from triplescope.grounding.common.text import CODE_BEFORE_WORDS, counted, is_opaque, local_name, one_line
from triplescope.grounding.curation.model import Audit
from triplescope.grounding.curation.sheet import headline_of
from triplescope.grounding.model.overview import Arrow
from triplescope.grounding.model.vocabularies import LABELS, MACHINERY_NAMESPACES, SUBCLASS_OF
from triplescope.grounding.model.vocabulary import LANG_STRING, NUMERIC_TYPES, RDF, XSD_BOOLEAN, XSD_STRING
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.schema.links import main_links
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.workspace import diagram
from triplescope.workspace.documents import Block, Heading, Section, Svg, TableBlock, Text, as_html

_ARROWS = 12
_ROWS = 10
"""A class's table goes on beyond these only for properties that are not rare."""
_RARE_PERCENT = 10
_FACT = re.compile(r"(?<=\.) (Period|Version|Licence|By|Dated|Vocabularies|Languages): ")
"""How `card make` appends facts to the description."""
_KINDS = dict.fromkeys(NUMERIC_TYPES, "a number") | {
    XSD_STRING: "text",
    LANG_STRING: "text",
    RDF + "XMLLiteral": "formatted text",
    RDF + "HTML": "formatted text",
    XSD_BOOLEAN: "yes or no",
    "IRI": "a link",
    "blank node": "an unnamed node",
}
_WITHHELD = "not shown"


def write(card: Card, audit: Audit | None = None) -> str:
    return as_html(list(_Page(card).blocks(audit)))


class _Page:
    def __init__(self, original: Card) -> None:
        self._card = card = privacy.for_sending(original)
        # A query that lost a contact detail is no longer the one that was checked.
        self._intact = {e.sparql for e in original.examples} | {g.right for g in original.gotchas}
        self._shapes = recorded_shapes(card)
        self._privacy = privacy.Privacy(rebuilt_summary(card, self._shapes))
        self._labels, self._meanings = (
            {card.iri_of(str(term)): text_of(text) for term, text in card.section(name).items()}
            for name in ("labels", "glossary")
        )
        self._counts = {}
        for term, count in card.section("entity_counts").items():
            lead = {"exact": "", "declared": "about "}.get(card.basis_of(term), "at least ")
            self._counts[card.iri_of(str(term))] = (
                f"{lead}{count:,}" if type(count) is int else text_of(count)
            )
        self._samples: dict[str, dict[str, str]] = {}
        for sample in map(self._values_in, listed(card.document.get("sample_triples"))):
            classes = (card.iri_of(value) for value in sample.values())
            self._samples.setdefault(next((iri for iri in classes if iri in self._shapes), ""), sample)
        # The samples are of the classes that the graph is about, the most central first.
        data = [iri for iri in self._shapes if iri and not iri.startswith(MACHINERY_NAMESPACES)]
        ranked = dict.fromkeys(iri for iri in (*self._samples, *data) if iri in self._shapes)
        self._main = sorted(ranked or self._shapes, key=lambda iri: not iri)[: diagram.MAX_BOXES]
        self._class_names = Counter(map(self._name, self._shapes))

    def blocks(self, audit: Audit | None) -> Iterator[Block]:
        card = self._card
        about, *rest = _FACT.split(card.description)
        facts = {name: text.removesuffix(".") for name, text in zip(rest[::2], rest[1::2], strict=True)}
        licence = facts.pop("Licence", "") or text_of(card.document.get("license"))
        files = [text_of(mapping(origin).get("location")) for origin in listed(card.document.get("sources"))]
        facts["Source"] = card.endpoint or ", ".join(files)
        facts["Counted"] = text_of(card.section("counted").get("date"))
        yield from (Heading(1, card.title), Text(about))
        yield TableBlock((), [fact for fact in facts.items() if fact[1]])
        for title, part in (
            ("How it fits together", self._diagram()),
            ("The main classes", (block for iri in self._main for block in self._class(iri))),
            ("Also counted", self._other_counts()),
            ("Questions that it answers", self._questions()),
            ("Known faults", _faults(audit)),
            ("Notes and traps for queries", self._traps()),
            ("Licence", [Text(licence or "None is recorded. Ask the publisher before you reuse the data.")]),
        ):
            if blocks := list(part):
                yield from (Heading(2, title), *blocks)

    def _diagram(self) -> Iterator[Block]:
        if self._card.section("ontology"):
            yield from self._ontology_diagram()
            return
        links = [
            Arrow(source, name, target, (use.triples or 1) / len(use.targets))
            for source in self._main
            for name, use in self._shapes[source].items()
            for target in self._main
            if target in use.targets
        ]
        if self._main:
            yield self._drawing({iri: self._counts.get(iri, "") for iri in self._main}, links)
            yield Text(
                "Each box is a class, with the number of things in it. Arrows are the main links, "
                "and ↻ is a link within a class. The tables below have the rest; "
                "“Filled” there is the share of a class that has the property."
            )

    def _ontology_diagram(self) -> Iterator[Block]:
        """The classes that it defines. Those with instances are only OWL's kinds of term."""
        card, section = self._card, self._card.section("ontology")
        sizes = {card.iri_of(str(term)): size for term, size in mapping(section.get("subclasses")).items()}
        triples = (list(map(card.iri_of, line.split())) for line in texts(section.get("links")))
        links = [
            Arrow(triple[0], triple[1], triple[2], 1 if triple[1] in SUBCLASS_OF else 2)
            for triple in triples
            if len(triple) == 3
        ]
        linked = {end for link in links if link.source != link.target for end in (link.source, link.target)}
        remarks = {
            iri: counted(size, "subclass", "subclasses") if type(size := sizes[iri]) is int and size else ""
            for iri in sorted(sizes, key=lambda iri: iri not in linked)[: diagram.MAX_BOXES]
        }
        if remarks:
            yield self._drawing(remarks, [a for a in links if a.source in remarks and a.target in remarks])
            yield Text(
                "Each box is one of the largest classes that the ontology defines or builds on. Arrows are "
                "what its axioms say of them, and ↻ is a link within a class. The tables below tell how its "
                "terms are described."
            )

    def _drawing(self, remarks: dict[str, str], links: list[Arrow]) -> Svg:
        """`remarks` has each class to draw, with what to say under its name."""

        def label(link: Arrow) -> str:
            return "is a" if link.property in SUBCLASS_OF else self._name(link.property)

        loops = {a.source: a for a in sorted(links, key=lambda link: link.uses) if a.source == a.target}
        between = main_links((a for a in links if a.source != a.target), list(remarks), _ARROWS)
        boxes = {
            iri: diagram.Box(
                self._title(iri), [remark, *([f"↻ {label(loops[iri])}"] if iri in loops else [])]
            )
            for iri, remark in remarks.items()
        }
        return Svg(diagram.as_svg(boxes, [diagram.Arrow(a.source, a.target, label(a)) for a in between]))

    def _class(self, iri: str) -> Iterator[Block]:
        sample, rows, uses = self._samples.get(iri, {}), [], self._shapes[iri]
        rare = [name for name in list(uses)[_ROWS:] if _is_rare(uses[name].share)]
        for name, use in ((name, use) for name, use in uses.items() if name not in rare):
            *some, last = sorted({_KINDS.get(target) or self._name(target) for target in use.targets}) or [""]
            kinds = f"{', '.join(some)} or {last}" if some else last
            example = self._value(sample.get(name, ""))
            details = _in_words(use.details, has_example=bool(example))
            if self._privacy.hides(iri, name):
                details, example = "", _WITHHELD
            about = " · ".join(filter(None, (self._card.prefixes.shorten(name), self._meaning(name))))
            rows.append((f"{self._title(name)}\n{about}", f"{kinds}\n{details}", use.share, example))
        yield Heading(3, self._title(iri))
        size = f"The graph has {self._counts.get(iri)} of these ({self._card.prefixes.shorten(iri)})."
        called = next((self._value(sample[name]) for name in LABELS if name in sample), "")
        is_named = called and not self._privacy.hides(iri)
        parts = (
            self._meaning(iri),
            self._counts.get(iri, "") and size,
            is_named and f"The example below is “{called}”.",
        )
        yield Text(" ".join(part for part in parts if part))
        yield TableBlock(("Property", "Holds", "Filled", "Example"), rows, has_asides=True)
        if rare:
            yield Text(f"Seldom filled: {'; '.join(f'{self._name(p)} ({uses[p].share})' for p in rare)}.")

    def _other_counts(self) -> Iterator[Block]:
        if others := [iri for iri in self._counts if iri not in self._main]:
            yield Text("; ".join(f"{self._title(iri)}: {self._counts.get(iri)}" for iri in others) + ".")
        if left_out := mapping(self._card.section("counted").get("not_shown")).get("classes"):
            yield Text(f"Smaller classes that are not listed: {left_out}.")

    def _questions(self) -> Iterator[Block]:
        for example in self._card.examples:
            date = text_of(example.verified.get("date"))
            run = f"checked on {date}" if date else "not checked"
            if query := self._query(example.sparql):
                yield Section(f"{example.question or example.id} ({run})", "", query, "sparql")

    def _traps(self) -> Iterator[Block]:
        card = self._card
        yield from (Text(gap) for gap in texts(card.section("counted").get("gaps")))
        for term, notes in card.notes.items():
            yield from (Text(f"{self._title(card.iri_of(term))} ({term}): {note}") for note in notes)
        for gotcha in card.gotchas:
            yield Text(gotcha.say)
            if query := self._query(gotcha.right):
                yield Section("A query that gets it right", "", query, "sparql")

    def _query(self, text: str) -> str:
        """Nothing, if it may quote a contact detail."""
        found = code_tokens(text)
        is_private = any(self._privacy.hides("", self._card.iri_of(token.text)) for token in found)
        if is_private and any(token.kind is Kind.STRING for token in found):
            return ""
        return text if text in self._intact else ""

    def _values_in(self, sample: object) -> dict[str, str]:
        """The first token of each property's value, in Turtle about one subject."""
        statements = groupby(code_tokens(str(sample))[1:], lambda token: token.text in (";", "]"))
        pairs = ([token.text for token in tokens] for is_end, tokens in statements if not is_end)
        return {self._card.iri_of(pair[0]): pair[1] for pair in pairs if len(pair) > 1}

    def _value(self, written: str) -> str:
        if written.startswith('"'):
            text = re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], written[1:-1])
            return _WITHHELD if text == "…" else text
        return self._labels.get(self._card.iri_of(written)) or written.strip("<>[")

    def _name(self, iri: str) -> str:
        if label := self._labels.get(iri, ""):
            return one_line(CODE_BEFORE_WORDS.sub("", label), 80)
        if iri and is_opaque(iri):
            return local_name(iri)
        return plain_name(iri) if iri else UNTYPED

    def _title(self, iri: str) -> str:
        name = self._name(iri)
        if iri in self._shapes and self._class_names[name] > 1:
            return self._card.prefixes.shorten(iri)
        return name[:1].upper() + name[1:]

    def _meaning(self, iri: str) -> str:
        """The glossary's entry, less the label that it starts with."""
        said, label = self._meanings.get(iri, ""), self._labels.get(iri, "")
        return "" if said == label else said.removeprefix(f"{label}: ")


def _faults(audit: Audit | None) -> Iterator[Block]:
    """The audit's findings. Their cases are left out, as they may quote private values."""
    if audit is None:
        yield Text("The data was not audited for this page, so its faults are not known.")
        return
    extent = " Part of the data could not be checked." if audit.partial else ""
    yield Text(f"An audit on {today()}: {headline_of(replace(audit, gaps=[]))}.{extent}")
    rows = [
        (
            f"Accepted\n{one.severity}" if one.reason else one.severity.title(),
            one.message,
            one.reason or one.why,
        )
        for one in (*audit.findings, *audit.dismissed)
    ]
    if rows:
        cells = [[privacy.without_folders(privacy.masked(text)) for text in row] for row in rows]
        yield TableBlock(
            ("Severity", "Finding", "Why it matters, or why it is accepted"), cells, has_asides=True
        )


def _is_rare(share: str) -> bool:
    percent = re.search(r"[0-9.]+(?=%)", share)
    return percent is not None and float(percent[0]) < _RARE_PERCENT


def _in_words(details: str, *, has_example: bool) -> str:
    # The commonest values tell nothing once they are cut short.
    details = re.sub(r"(^|; )[^;]*… ×[0-9].*", "", details)
    if has_example:
        details = re.sub(r"(^|; )such as “.*", "", details)
    details = re.sub(
        r"(^|; )@([^;]*)", lambda found: f"{found[1]}language {found[2].replace(' @', ', ')}", details
    )
    details = re.sub(r"^(~?)[01]\.\.(\d+) each", r"up to \1\2 each", details)
    return re.sub(r"^(~?\d+)\.\.(\d+) each", r"\1 to \2 each", details)
