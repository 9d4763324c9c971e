"""An overview as lines, for its pane and for `schema --overview`."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

from triplescope.grounding.common.text import counted, one_line, show_count
from triplescope.grounding.model.overview import Entry, Listing, Overview, Topic
from triplescope.grounding.model.terms import iri
from triplescope.workspace import link_picture
from triplescope.workspace.rows import Row, Span, column, lay_out, message, width_of, wrapped

SEVERITY_MARKS = {"error": ("✖", "error"), "warning": ("▲", "warning"), "hint": ("●", "accent")}
_GAP = Span("  ")
_TWO_COLUMNS = 110
_MAX_FACT = 100
_PICTURE_LINES = 14
_FEWEST_PICTURE_LINES = 4
_FEWEST_ENTRIES = 5
_HEADING = 2
"""Its lines, with the empty one above it."""


class _Captions(NamedTuple):
    title: str
    unit: str
    related: str
    role: str


_CAPTIONS = {
    Topic.CLASSES: _Captions("Largest classes", "instances", "linked with", "class"),
    Topic.DEFINED: _Captions("Main classes", "subclasses", "linked with", "class"),
    Topic.BRANCHES: _Captions("Largest branches", "concepts", "includes", "entity"),
    Topic.PROPERTIES: _Captions("Most used properties", "triples", "", "property"),
}


class Waiting(NamedTuple):
    """What stands in the place of a part that has not been read."""

    starts: Sequence[Span] = ()
    findings: Sequence[Span] = ()


class OverviewRows:
    def __init__(self, overview: Overview, width: int, waiting: Waiting) -> None:
        self._overview, self._width, self._waiting = overview, width, waiting
        entries = [entry for listing in overview.listings for entry in listing.entries]
        titles = [cell_len(_title(listing)) for listing in overview.listings]
        names = [cell_len(_indent(entry) + overview.name(entry.iri)) for entry in entries]
        self._count_width = max((len(show_count(entry.count, entry.basis)) for entry in entries), default=0)
        self._name_width = min(max([*titles, *names], default=0), max(width - self._count_width - 2, 8))
        room = width - self._name_width - self._count_width - 2
        self._bar_width = max(min(room // 6, 14), 8) if room > 10 else 0
        self._room = room - self._bar_width - 1

    def all(self, height: int = 0) -> list[Row]:
        """The picture takes the lines that the rest leaves of `height`. A second listing gives up its end."""
        first, *others = [list(self._listing(each)) for each in self._overview.listings] or [[]]
        opening, also, below = self._opening(first, height), self._other_classes(), self._next_steps()
        second = [row for rows in others for row in rows]
        if not height or self._width < _TWO_COLUMNS:  # It is scrolled to anyway.
            return [*opening, *second, *also, *self._picture(_PICTURE_LINES), *below]
        room = height - len(opening) - len(also) - len(below)
        kept = min(len(second), _HEADING + _FEWEST_ENTRIES)
        picture = list(self._picture(min(max(room - kept - _HEADING, _FEWEST_PICTURE_LINES), _PICTURE_LINES)))
        if len(picture) + kept > room:
            return [*opening, *second[: max(room, kept)], *also, *below, *self._picture(_PICTURE_LINES)]
        return [*opening, *second[: room - len(picture)], *also, *picture, *below]

    def _opening(self, listing: list[Row], height: int) -> list[Row]:
        """What the graph is, and its largest classes. On a low screen, words that would hide one go below."""
        overview, width, facts = self._overview, self._width, list(self._facts())
        title = Row([Span(one_line(overview.title), "title", shrinks=True)])
        about = message(f"{overview.description} {overview.sentence}".strip(), width, "text")
        if not height or 1 + len(about) + len(facts) + len(listing) <= height:
            return [title, *about, *facts, *listing]
        lines = [title, *message(overview.sentence, width, "text"), *facts]
        room = max(height - len(listing) + 1, len(lines) - len(facts))
        rest = [
            *lines[room:],
            *(message(overview.description, width, "text") if overview.description else ()),
        ]
        gap = [Row()] if len(lines) < room else []
        return [*lines[:room], *gap, *listing[1:], *([Row(), *rest] if rest else ())]

    def _facts(self) -> Iterator[Row]:
        overview, width = self._overview, self._width
        line: list[Span] = []
        for caption, text in overview.facts.items():
            short = one_line(text.removeprefix("https://").removeprefix("http://"), _MAX_FACT)
            fact = [Span(one_line(f"{caption} "), "muted"), Span(short, shrinks=True)]
            if line and width_of([*line, *fact]) > width:
                yield Row(line[:-1])
                line = []
            line += [*fact, Span("   ")]
        if line:
            yield Row(line[:-1])
        yield from (row for note in overview.notes for row in message(note, width, "warning"))

    def _listing(self, listing: Listing) -> Iterator[Row]:
        captions = _CAPTIONS[listing.topic]
        has_related = any(entry.related for entry in listing.entries)
        example_width = self._room - 2
        if has_related:
            example_width = self._room * 2 // 5 if self._room >= 48 else self._room - 2
        related_width = self._room - example_width - 4
        figures = self._count_width + self._bar_width + 1
        head = [*column(Span(_title(listing), "title"), self._name_width), _GAP]
        head += column(Span(captions.unit, "muted"), figures)
        if related_width > 0:
            head += [_GAP, *column(Span(captions.related, "muted"), related_width)]
        has_examples = example_width >= 10 and any(entry.example for entry in listing.entries)
        yield from (Row(), Row([*head, _GAP, Span("for example" if has_examples else "", "muted")]))
        names = [self._overview.name(entry.iri) for entry in listing.entries]
        examples = [self._example(entry) for entry in listing.entries]
        largest = max((entry.count for entry in listing.entries), default=0)
        for entry, example in zip(listing.entries, examples, strict=True):
            name, indent = self._term(entry.iri, captions.role), _indent(entry)
            spans = [Span(indent, "muted")] if indent else []
            spans += [*column(name, self._name_width - len(indent), others=names), _GAP]
            count = Span(
                show_count(entry.count, entry.basis), "text" if entry.basis == "exact" else "warning"
            )
            spans += [
                *column(count, self._count_width, right=True),
                Span(" "),
                self._bar(entry.count, largest),
            ]
            if related_width > 0:
                spans += [_GAP, *self._related(entry, related_width)]
            if has_examples:
                spans += [_GAP, *column(example, example_width, others=[each.text for each in examples])]
            yield Row(spans, key=f"{entry.iri} {listing.topic}")

    def _term(self, value: str, role: str) -> Span:
        return Span(self._overview.name(value), role, iri(value))

    def _bar(self, count: int, largest: int) -> Span:
        halves = max(round(2 * self._bar_width * count / max(largest, 1)), 1 if count else 0)
        bar = "━" * (halves // 2) + "╸" * (halves % 2)
        return Span(bar.ljust(self._bar_width)[: self._bar_width], "accent")

    def _related(self, entry: Entry, width: int) -> list[Span]:
        """As many as fit whole."""
        spans: list[Span] = []
        for other in entry.related:
            more = [Span(", " if spans else "", "muted"), self._term(other, "text")]
            if width_of([*spans, *more]) <= width:
                spans += more
        if entry.related and not spans:
            return column(self._term(entry.related[0], "text"), width)
        return [*spans, Span(" " * (width - width_of(spans)))]

    def _example(self, entry: Entry) -> Span:
        if entry.example is None:
            return Span("")
        if entry.example.is_iri:
            return self._term(entry.example.value, "entity")
        return Span(one_line(" ".join(entry.example.value.split())), "literal", entry.example)

    def _other_classes(self) -> list[Row]:
        spans = [Span("Also made of ", "muted")]
        for entry in self._overview.other_classes:
            count = show_count(entry.count, entry.basis)
            name = self._term(entry.iri, "text")
            spans += [name._replace(text=f"{name.text} {count}"), Span(" · ", "muted")]
        return wrapped(spans[:-1], self._width, key="also") if self._overview.other_classes else []

    def _picture(self, height: int) -> Iterator[Row]:
        overview = self._overview
        iris = (name for link in overview.links for name in (link.source, link.property, link.target))
        names = {name: overview.name(name) for name in iris}
        if lines := link_picture.draw(overview.links, names, self._width, height):
            yield from (Row(), Row([Span("How they link", "title")]))
            yield from (Row(line, key=f"picture {number}") for number, line in enumerate(lines))

    def _next_steps(self) -> list[Row]:
        starts, findings = self._starts(), self._findings()
        if self._width < _TWO_COLUMNS or not (starts and findings):
            return [*self._stacked(starts, "start"), *self._stacked(findings, "finding")]
        left = min(max(map(width_of, starts)), self._width // 2)
        rows = [Row()]
        for number, (start, finding) in enumerate(zip_longest(starts, findings, fillvalue=[Span("")])):
            cell = [*start[:-1], *column(start[-1], left - width_of(start[:-1]))]
            last = finding[-1]._replace(shrinks=True)
            rows.append(
                Row([*cell, Span("    "), *finding[:-1], last], key=f"next {number}" if number else "")
            )
        return rows

    def _stacked(self, lines: Sequence[list[Span]], key: str) -> Iterator[Row]:
        if lines:
            yield from (Row(), Row(lines[0]))
        for number, (*mark, text) in enumerate(lines[1:]):
            first, *rest = wrapped([text], self._width, width_of(mark))
            yield Row([*mark, *first.spans], key=f"{key} {number}")
            yield from rest

    def _starts(self) -> list[list[Span]]:
        starts = self._overview.starts
        lines = [
            [Span("▸ ", "accent"), Span(one_line(start.question), action=f"start({number})")]
            for number, start in enumerate(starts or ())
        ]
        if starts is None and self._waiting.starts:
            lines = [list(self._waiting.starts)]
        return [[Span("Start from", "title")], *lines] if lines else []

    def _findings(self) -> list[list[Span]]:
        overview, title = self._overview, Span("Findings", "title")
        if overview.findings is None:
            return [[title], list(self._waiting.findings)] if self._waiting.findings else []
        lines = []
        for number, finding in enumerate(overview.findings):
            mark, role = SEVERITY_MARKS[finding.severity]
            lines.append(
                [Span(f"{mark} ", role), Span(one_line(finding.message, 400), action=f"finding({number})")]
            )
        if overview.finding_count > len(lines):
            title = Span(f"The most serious of {counted(overview.finding_count, 'finding')}", "title")
        if overview.has_gaps:
            heading = [title, Span(" · not all was checked", "warning")]
            return [heading, *(lines or [[Span("No fault in what was checked.", "muted")]])]
        return [[title], *(lines or [[Span("The audit found no fault.", "muted")]])]


def as_text(overview: Overview, width: int) -> str:
    """With the queries of its starts at the end, as a printed one cannot be chosen."""
    waiting = Waiting(findings=[Span("Not audited. --audit adds the findings.")])
    rows = OverviewRows(overview, width, waiting).all()
    lines = ["".join(span.text for span in lay_out(row, width)).rstrip() for row in rows]
    for start in overview.starts or ():
        lines += ["", f"# {one_line(start.question)}", start.sparql.strip()]
    return "\n".join(lines) + "\n"


def _indent(entry: Entry) -> str:
    return "└ " if entry.is_nested else ""


def _title(listing: Listing) -> str:
    title = _CAPTIONS[listing.topic].title
    # An ontology's main classes are chosen among its own, and the sentence counts the borrowed ones too.
    has_more = listing.total > len(listing.entries) and listing.topic is not Topic.DEFINED
    return f"{title}, of {listing.total:,}" if has_more else title
