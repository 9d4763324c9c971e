"""The live schema summary: classes, untyped groups, the hierarchy, properties and findings."""

from collections.abc import Iterator
from functools import cached_property

from triplescope.grounding.common.text import counted, show_count
from triplescope.grounding.curation.model import kind_of
from triplescope.grounding.curation.sheet import headline_of
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.model.vocabulary import RDF_TYPE
from triplescope.grounding.schema.describe import headline, join_query
from triplescope.grounding.schema.findings import CODES, SchemaFinding, findings
from triplescope.grounding.schema.links import incoming_links, subclasses
from triplescope.grounding.sparql.writer import QueryWriter
from triplescope.tui.controller.base import Controller
from triplescope.tui.panes.base import TERM_KEYS, Pane
from triplescope.tui.panes.classes import ClassRows, link_rows
from triplescope.workspace.rows import Row, Span, iri_span, message, wrapped

_MAX_DEPTH = 30
_SUBTITLE_ROOM = 38
_REPORT_NAMES = {"audit": "Audit", "validate": "Validation", "compare": "Changes"}


class _Derived:
    """What follows from one summary, worked out once and not at each drawing."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.labels = summary.labels()
        self.incoming = incoming_links(summary)
        self.children = subclasses(summary)

    @cached_property
    def findings(self) -> "list[SchemaFinding]":

        return findings(self.summary) if self.summary.finished else []


class SchemaPane(Pane):
    NAME = "schema"
    KEYS = (*TERM_KEYS, "card", "audit", "toggle")

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._derived = _Derived(Summary())
        self._is_first_frame = True

    def on_mount(self) -> None:
        self.call_after_refresh(self._show_findings)

    def _show_findings(self) -> None:
        """Working them out would hold up the first frame of a resumed session."""
        self._is_first_frame = False
        if self.state.summary:
            self.show()

    def rows(self, width: int) -> list[Row]:
        state, summary = self.state, self.state.summary
        rows = message(state.schema_error, width, "error") if state.schema_error else []
        if summary is None:
            return [*self._report(width), *(rows or self._waiting(width))]
        if self._derived.summary is not summary:
            self._derived = _Derived(summary)
        if rows:
            rows += message("Below is what was read before.", width, "warning")
        rows += self._report(width)
        for role, lines in (("warning", summary.notes), ("muted", summary.remarks)):
            rows += (row for line in lines for row in message(line, width, role))
        if not summary.properties and not summary.classes:
            return rows + message("0 triples. Add or select another source.", width)
        if summary.typing != (RDF_TYPE,):
            typing = iri_span(summary.typing[0], state.prefixes, "property")
            rows.append(Row([Span("Typed by ", "muted"), typing], key="typing"))
        elif not summary.classes:
            rows += message("Nothing here has a class, so nodes are grouped by their properties.", width)
        classes = ClassRows(
            state, self._derived.labels, self._derived.incoming, width, is_live=self.controller.is_live
        )
        entries = [*summary.classes, *summary.untyped]
        for entry in entries:
            rows += classes.of(entry, by_default=entry is entries[0] and bool(entry.properties))
        self.controller.want_labels(classes.unnamed)
        rows += (*self._hierarchy(classes), *self._properties(classes))
        if len(state.selected) > 1:
            rows += link_rows(state, width, is_live=self.controller.is_live)
        return rows if self._is_first_frame else [*rows, *self._findings(width)]

    def subtitle(self) -> str:
        summary = self.state.summary
        if summary and self.state.transient.reading_schema and not summary.finished:
            done = sum(entry.properties is not None for entry in summary.classes)
            return (
                f"reading class {done + 1} of {len(summary.classes)}"
                if done < len(summary.classes)
                else "reading…"
            )
        sizes = headline(summary) if summary else ""
        if summary is not self._derived.summary or self._is_first_frame or not self._derived.findings:
            return sizes
        found = len(self._derived.findings)
        whole = f"{sizes} · {counted(found, 'finding')}"
        return whole if len(whole) <= _SUBTITLE_ROOM else f"{sizes} · ⚠ {found}"

    def action_list_offenders(self, number: int) -> None:
        if self.controller.is_live:
            self.host.run_in_editor(self._derived.findings[number].query)

    def action_join(self, number: int) -> None:
        if self.controller.is_live and (links := self.state.source_links):
            writer = QueryWriter(self._derived.summary, self.state.prefixes)
            self.host.run_in_editor(join_query(links[number], writer))

    def _report(self, width: int) -> list[Row]:
        if not (report := self.state.report):
            return []
        text = self.labelled(f"{_REPORT_NAMES[kind_of(report)]}: {headline_of(report)}", "last_report")
        return wrapped([Span(text, "accent", action="screen.do('last_report')")], width, key="report")

    def _waiting(self, width: int) -> list[Row]:
        state = self.state
        if not state.selected:
            return message("Select a source to see what it holds.", width)
        bars = [
            Row([Span(p.drawn(max(width - 20, 4)), "warning")]) for p in state.transient.progress.values()
        ]
        return [*message(f"Reading {state.graph_name}…", width), *bars]

    def _section(self, key: str, title: Span, count: int, hint: str, indent: int = 0) -> Row:
        is_open = self.state.is_open(self.NAME, key)
        return Row([title], [Span(f"{count:,}", "muted")], key, indent, is_open, hint=hint)

    def _properties(self, classes: ClassRows) -> Iterator[Row]:
        properties = self._derived.summary.properties
        yield (
            head := self._section(
                "properties", Span("All properties", "muted"), len(properties), "With their triples"
            )
        )
        for entry in properties if head.fold else ():
            count = Span(show_count(entry.count, entry.basis))
            yield Row(classes.titled(entry, "property"), [count], f"property {entry.iri}", indent=2)

    def _hierarchy(self, classes: ClassRows) -> Iterator[Row]:
        summary, children = self._derived.summary, self._derived.children
        known = {entry.iri: entry for entry in (*summary.classes, *summary.empty_classes)}
        related = [e for e in known.values() if e.iri in children or not known.keys().isdisjoint(e.parents)]
        if not related:
            return
        hint = "Classes under their parents, each with its own instances"
        yield (head := self._section("hierarchy", Span("Hierarchy", "muted"), len(related), hint))

        def branch(entry: ClassSummary, above: tuple[str, ...]) -> Iterator[Row]:
            below = [child for child in children.get(entry.iri, ()) if child.iri not in above]
            key = " ".join(("under", *above, entry.iri))
            is_open = self.state.is_open(self.NAME, key) if below and len(above) < _MAX_DEPTH else None
            count = Span(show_count(entry.count, entry.basis), "text" if entry.count else "muted")
            yield Row(
                classes.titled(entry, "class"),
                [count],
                key,
                2 * len(above) + (4 if is_open is None else 2),
                is_open,
            )
            for child in below if is_open else ():
                yield from branch(child, (*above, entry.iri))

        # Classes that are each other's parents have no root, so then all are listed.
        for root in (
            ([e for e in related if known.keys().isdisjoint(e.parents)] or related) if head.fold else ()
        ):
            yield from branch(root, ())

    def _findings(self, width: int) -> Iterator[Row]:

        if not (found := self._derived.findings):
            return
        yield (
            head := self._section("findings", Span("Findings", "warning"), len(found), "What may need fixing")
        )
        for code, title in CODES.items() if head.fold else ():
            own = [number for number, finding in enumerate(found) if finding.code == code]
            if not own:
                continue
            yield (
                group := self._section(
                    f"findings {code}", Span(title), len(own), "Enter on one lists its offenders", 2
                )
            )
            for number in own if group.fold else ():
                text = Span(found[number].message, action=f"list_offenders({number})")
                first, *rest = wrapped([text], width, 6, f"finding {number}")
                yield Row(
                    [Span("• ", "warning"), *first.spans],
                    key=first.key,
                    indent=4,
                    hint="Enter lists the offenders",
                )
                yield from (Row(row.spans, indent=6) for row in rest)
