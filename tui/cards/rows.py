"""A card as rows that fold."""

from collections.abc import Container, Iterable, Iterator

from triplescope.grounding.cards.dictionary import join_lines
from triplescope.grounding.cards.model import Card, mapping, text_of, texts
from triplescope.grounding.cards.verify import Report
from triplescope.grounding.common.text import counted, one_line
from triplescope.workspace.rows import (
    Row,
    Span,
    linked_spans,
    message,
    sparql_spans,
    without_known_prefixes,
    wrapped,
)

EXAMPLE = "example "


class CardRows:
    def __init__(self, card: Card, unfolded: Container[str], width: int) -> None:
        self._card, self._unfolded, self._width = card, unfolded, width

    def all(self, report: Report | None) -> Iterator[Row]:
        card = self._card
        yield from message(card.description or "It has no description.", self._width, "text")
        yield from message(" · ".join(card.keywords), self._width) if card.keywords else ()
        notes = (f"{term}: {note}" for term, own in card.notes.items() for note in own)
        more = [*texts(card.document.get("schema_delta")), *join_lines(card)]
        for title, rows in (
            ("Checked just now", self._report(report) if report else ()),
            ("Notes", self._lines("note", notes)),
            ("Warnings", self._warnings()),
            ("Examples", self._examples()),
            (f"Counts and shapes  {text_of(card.section('counted').get('date'))}", self._shapes()),
            ("Identifiers and joins", self._lines("join", more)),
        ):
            if own := list(rows):
                yield from (Row(), Row([Span(one_line(title), "title")]), *own)

    def _lines(self, kind: str, lines: Iterable[str], role: str = "text", indent: int = 2) -> Iterator[Row]:
        for number, line in enumerate(lines):
            spans = linked_spans(line, self._card.prefixes, role)
            yield from wrapped(spans, self._width, indent, f"{kind} {number}")

    def _folding(self, key: str, title: str, aside: str, inside: Iterable[Row]) -> Iterator[Row]:
        is_open = key in self._unfolded
        yield Row(
            [Span(one_line(title, 400), shrinks=True)],
            [Span(one_line(aside, 40), "muted")],
            key,
            fold=is_open,
        )
        yield from inside if is_open else ()

    def _query(self, key: str, sparql: str, lead: str = "") -> Iterator[Row]:
        yield from message(lead, self._width, indent=4) if lead and sparql else ()
        spans = sparql_spans(without_known_prefixes(sparql, self._card.prefixes), self._card.prefixes)
        yield from wrapped(spans, self._width, 6, key) if sparql else ()

    def _report(self, report: Report) -> Iterator[Row]:
        if not report.drifts:
            ran = counted(report.queries, "query", "queries")
            yield from self._lines("sound", [f"Nothing has drifted; {ran} run."], "success")
        yield from self._lines("drift", (f"{d.subject}: {d.message}" for d in report.drifts), "warning")
        yield from self._lines("unchecked", (f"Not checked: {text}" for text in report.unchecked), "muted")

    def _warnings(self) -> Iterator[Row]:
        for number, gotcha in enumerate(self._card.gotchas):
            key = f"warning {number}"
            inside = [
                *self._lines(f"{key} say", [gotcha.say], indent=4),
                *self._query(f"{key} wrong", gotcha.wrong, "Wrong"),
                *self._query(f"{key} right", gotcha.right, "Right"),
            ]
            yield from self._folding(key, gotcha.say, "", inside)

    def _examples(self) -> Iterator[Row]:
        for number, example in enumerate(self._card.examples):
            key, rows = f"{EXAMPLE}{number}", example.verified.get("result_rows")
            aside = " · ".join(
                filter(None, (counted(rows, "row") if type(rows) is int else "", example.complexity))
            )
            yield from self._folding(
                key, example.question or example.id, aside, self._query(f"{key} ", example.sparql)
            )

    def _shapes(self) -> Iterator[Row]:
        counts, shapes = self._card.section("entity_counts"), self._card.section("shapes")
        for name in dict.fromkeys([*counts, *shapes]):
            key, count = f"shape {name}", counts.get(name)
            basis = self._card.basis_of(name)
            aside = f"{count:,} {basis}" if type(count) is int else ""
            lines = [f"{term}  {text_of(line)}" for term, line in mapping(shapes.get(name)).items()]
            if lines or not aside:
                inside = self._lines(f"{key} line", lines or [text_of(count)], indent=4)
                yield from self._folding(key, str(name), aside, inside)
            else:
                yield Row([Span(one_line(str(name)), shrinks=True)], [Span(aside, "muted")], key, indent=2)
