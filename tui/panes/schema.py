"""The live schema summary."""

from collections.abc import Iterator

from grounding.figures import show_count, show_share
from grounding.schema.describe import headline, target_name
from grounding.schema.model import ClassSummary, PropertyUse, Summary, Target
from grounding.terms import iri
from grounding.text import local_name, one_line
from tui.panes.base import TERM_KEYS, Pane
from tui.widgets.rows import WIDE, Row, Span, column, iri_span, message, width_of, with_aside

_ALL_PROPERTIES = "properties"


class SchemaPane(Pane):
    NAME = "schema"
    KEYS = (*TERM_KEYS, "toggle")

    def rows(self, width: int) -> list[Row]:
        state, summary = self.state, self.state.summary
        rows = message(state.schema_error, width, "error") if state.schema_error else []
        if summary is None:
            waiting = (
                f"Reading {state.graph_name}…" if state.selected else "Select a source to see what it holds."
            )
            return rows or message(waiting, width)
        if rows:
            rows += message("Below is what was read before.", width, "warning")
        for note in summary.notes:
            rows += message(note, width, "warning")
        if not summary.properties and not summary.classes:
            return rows + message("0 triples in the default graph. Add or select another source.", width)
        if not summary.classes:
            rows += message("Nothing here has an rdf:type.", width)
        labels = {entry.iri: entry.label for entry in summary.properties}
        labels |= {entry.iri: entry.label for entry in summary.classes}
        for entry in summary.classes:
            rows += self._class_rows(
                entry, labels, width, by_default=entry is summary.classes[0] and bool(entry.properties)
            )
        return [*rows, *self._property_list(summary, width)]

    def subtitle(self) -> str:
        summary = self.state.summary
        if summary and self.state.passing.reading_schema and not summary.finished:
            done = sum(entry.properties is not None for entry in summary.classes)
            return f"reading class {done + 1} of {len(summary.classes)}"
        return headline(summary) if summary else ""

    def _titled(self, value: str, label: str, role: str, width: int) -> list[Span]:
        name = iri_span(value, self.state.prefixes, role, label)
        return with_aside(name, self.state.prefixes.shorten(value) if label else "", width)

    def _class_rows(
        self, entry: ClassSummary, labels: dict[str, str], width: int, *, by_default: bool
    ) -> Iterator[Row]:
        is_open = self.state.is_open(self.NAME, entry.iri, by_default)
        count = Span(show_count(entry.count, entry.basis), "text" if entry.basis == "exact" else "warning")
        yield Row(self._titled(entry.iri, entry.label, "class", width), [count], entry.iri, fold=is_open)
        if not is_open:
            return
        if not entry.properties:
            unread = "reading…" if self.driver.is_live else "not read"
            state = unread if entry.properties is None else "no other properties"
            yield from message(entry.error or state, width, "error" if entry.error else "muted", indent=2)
            return
        names = [
            iri_span(use.iri, self.state.prefixes, "property", labels.get(use.iri, ""))
            for use in entry.properties
        ]
        name_width = min(max(width_of([name]) for name in names), (width - 12) * 11 // 20)
        for use, name in zip(entry.properties, names, strict=True):
            yield from self._use_rows(f"{entry.iri} {use.iri}", use, column(name, name_width), labels, width)

    def _use_rows(
        self, key: str, use: PropertyUse, name: list[Span], labels: dict[str, str], width: int
    ) -> Iterator[Row]:
        targets = [self._target(target, labels) for target in use.targets]
        share = show_share(use.coverage, use.basis)
        spans = [*name, Span(" "), *_gauge(use.coverage, 10 if width >= WIDE else 1)]
        spans += [
            Span(share.rjust(5 if width >= WIDE or use.basis != "exact" else 4), "muted"),
            Span(" "),
            *targets[:1],
        ]
        if len(targets) < 2:
            yield Row(spans, key=key, indent=4)
            return
        is_open = self.state.is_open(self.NAME, key)
        yield Row([*spans, Span(f" +{len(targets) - 1}", "muted")], key=key, indent=2, fold=is_open)
        for number, (target, span) in enumerate(zip(use.targets, targets, strict=True) if is_open else ()):
            count = Span(show_count(target.count, use.basis), "muted")
            yield Row([Span("→ ", "muted"), span], [count], f"{key} {number}", indent=6)

    def _target(self, target: Target, labels: dict[str, str]) -> Span:
        if target.kind == "class":
            return iri_span(target.iri, self.state.prefixes, "class", labels.get(target.iri, ""))
        if target.iri:
            return Span(one_line(local_name(target.iri)), "literal", iri(target.iri), shrinks=True)
        return Span(target_name(target, self.state.prefixes), "muted", shrinks=True)

    def _property_list(self, summary: Summary, width: int) -> Iterator[Row]:
        is_open = self.state.is_open(self.NAME, _ALL_PROPERTIES, not summary.classes)
        yield Row(
            [Span("All properties", "muted")], key=_ALL_PROPERTIES, fold=is_open, hint="With their triples"
        )
        for entry in summary.properties if is_open else ():
            name = self._titled(entry.iri, entry.label, "property", width)
            yield Row(name, [Span(show_count(entry.count, entry.basis))], f"property {entry.iri}", indent=2)


def _gauge(share: float, cells: int) -> list[Span]:
    if cells == 1:
        return [Span("○◔◑◕●"[4 if share == 1 else min(3, round(share * 4))] + " ", "accent")]
    filled = cells if share == 1 else min(cells - 1, round(share * cells))
    return [Span("━" * filled, "accent"), Span("─" * (cells - filled), "border")]
