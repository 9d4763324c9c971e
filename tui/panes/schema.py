"""The live schema summary: classes, untyped groups, the hierarchy, properties and findings."""

from collections.abc import Iterator
from functools import partial

from rich.cells import cell_len
from textual.geometry import Size

from triplescope.grounding.common.text import counted, one_line, show_count
from triplescope.grounding.curation.sheet import headline_of
from triplescope.grounding.model.overview import GraphKind
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import is_writable_iri, literal
from triplescope.grounding.model.vocabulary import RDF_TYPE
from triplescope.grounding.schema import overview
from triplescope.grounding.schema.describe import headline, join_query, plain_name, without_made_up_prefixes
from triplescope.grounding.schema.hierarchy import Links, Tree, axes_of, class_tree
from triplescope.grounding.schema.links import incoming_links
from triplescope.grounding.schema.subject import kind_of
from triplescope.grounding.sparql.writer import QueryWriter
from triplescope.tui.controller.base import Controller
from triplescope.tui.keys import Group
from triplescope.tui.layout import Demand
from triplescope.tui.panes.base import GRAPH_KEYS, TERM_KEYS, Pane
from triplescope.tui.panes.classes import ClassRows, link_rows
from triplescope.tui.panes.trees import TreeRows
from triplescope.tui.screens.curation import SEVERITY_ROLES
from triplescope.tui.screens.instances import InstanceTable
from triplescope.workspace.rows import Row, Span, iri_span, message, wrapped
from triplescope.workspace.session_state import FINDINGS_SECTION, OVERVIEW

_SCHEMA = Group("Schema", 66)
_DESCRIPTION_LINES = 4
_SUBTITLE_ROOM = 38
_CLASSES_SHOWN_WHOLE = 50
_MARGINS = 7
_WIDEST = 52


class _Derived:
    """What follows from one summary, worked out once and not at each drawing."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.labels = summary.labels()
        self.incoming = incoming_links(summary)
        self.classes = class_tree(summary)
        self.entries = {entry.iri: entry for entry in (*summary.empty_classes, *summary.classes)}
        self.data, self.machinery = overview.by_role(summary)
        self.axes = axes_of(summary)
        self.short_names = without_made_up_prefixes(summary)
        self.is_ontology = kind_of(summary) is GraphKind.ONTOLOGY
        prefixes, names = Prefixes(summary.prefixes), self.short_names | self.labels
        largest = summary.classes[:_CLASSES_SHOWN_WHOLE]
        rows = (f"{names.get(e.iri) or prefixes.shorten(e.iri)} {e.count:,}" for e in largest)
        self.width = min(max(map(cell_len, rows), default=0) + _MARGINS, _WIDEST)
        """At which the classes' names are whole."""


def _descendants(tree: Tree, iri: str) -> list[Span]:
    below = len(tree.below(iri) - {iri})
    return [Span(f"{below:,}", "muted")] if below else []


class SchemaPane(Pane):
    NAME = "schema"
    KEYS = ("instances", "open", *GRAPH_KEYS, *TERM_KEYS[1:], "card", "toggle")

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._derived = _Derived(Summary())
        self._trees: dict[str, tuple[Links, Tree]] = {}

    @property
    def demand(self) -> Demand:
        return Demand(wanted=Size(self._derived.width, 0))

    def rows(self, width: int) -> list[Row]:
        state, summary = self.state, self.state.summary
        rows = message(state.schema_error, width, "error") if state.schema_error else []
        if summary is None:
            return [*self.report_rows(width), *(rows or self.reading_rows(width))]
        if self._derived.summary is not summary:
            self._derived = _Derived(summary)
        if rows:
            rows += message("Below is what was read before.", width, "warning")
        rows += (*self._about(summary, width), *self.report_rows(width))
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
            state,
            self._derived.short_names | self._derived.labels,
            self._derived.incoming,
            width,
            is_live=self.controller.is_live,
        )
        rows += self._class_rows(classes, width)
        self.controller.want_labels(classes.unnamed)
        rows += self._properties(classes)
        if len(state.selected) > 1:
            rows += link_rows(state, width, is_live=self.controller.is_live)
        return [*rows, *self._findings(width)]

    def subtitle(self) -> str:
        summary = self.state.summary
        if summary and not summary.finished and (reading := self.state.transient.progress.get("analysis")):
            return f"partial · {reading.drawn(8)}"
        if summary and self.state.transient.reading_schema and not summary.finished:
            done = sum(entry.properties is not None for entry in summary.classes)
            return (
                f"reading class {done + 1} of {len(summary.classes)}"
                if done < len(summary.classes)
                else "reading…"
            )
        sizes = headline(summary) if summary else ""
        if not (summary and self.state.audit and self.state.audit.findings):
            return sizes
        found = len(self.state.audit.findings)
        whole = f"{sizes} · {counted(found, 'finding')}"
        return whole if len(whole) <= _SUBTITLE_ROOM else f"{sizes} · ⚠ {found}"

    def action_list_offenders(self, number: int) -> None:
        if self.controller.is_live and self.state.audit:
            self.host.run_in_editor(self.state.audit.findings[number].query)

    def action_join(self, number: int) -> None:
        if self.controller.is_live and (links := self.state.source_links):
            writer = QueryWriter(self._derived.summary, self.state.prefixes)
            self.host.run_in_editor(join_query(links[number], writer))

    def _about(self, summary: Summary, width: int) -> Iterator[Row]:
        about, facts = overview.about_of(summary), overview.facts_of(summary)
        title, is_open = (
            overview.title_of(summary),
            about is not None and self.state.is_open(self.NAME, "about", True),
        )
        size = Span(f"{show_count(summary.triples, summary.basis)} triples", "muted")
        if about:
            name = Span(one_line(title or "About it"), "title", shrinks=True)
            yield Row([name], [size], "about", fold=is_open, hint=title)
        elif facts:
            yield Row([Span(" · ".join(facts.values()), "muted", shrinks=True)])
        if is_open and about and about.description:
            lines = message(" ".join(about.description.split()), width, "text", 2)
            yield from lines[:_DESCRIPTION_LINES]
            if len(lines) > _DESCRIPTION_LINES:
                yield Row(
                    [Span(f"… ({self.key('view')} shows it all)", "accent", literal(about.description))],
                    key="description",
                    indent=2,
                )
        for caption, text in facts.items() if is_open else ():
            yield Row(
                [Span(f"{caption} ", "muted"), Span(text, shrinks=True)],
                key=f"about {caption}",
                indent=2,
                hint=text,
            )

    def _class_rows(self, classes: ClassRows, width: int) -> Iterator[Row]:
        """The data, the hierarchies, then an ontology's machinery. An ontology's hierarchy comes first."""
        derived = self._derived
        data, machinery = [*derived.data, *overview.untyped_data(derived.summary)], derived.machinery
        is_ontology = derived.is_ontology
        trees = [*self._hierarchy(classes, by_default=is_ontology), *self._other_trees(width)]
        main = overview.main_class(data)
        yield from trees if is_ontology else ()
        for entry in data:
            yield from classes.of(entry, by_default=entry is main and not is_ontology)
        yield from () if is_ontology else trees
        for entry in machinery:
            yield from classes.of(entry, by_default=False)

    def _other_trees(self, width: int) -> Iterator[Row]:
        state = self.state

        def label(iri: str) -> str:
            return state.labels.get(iri) or self._derived.labels.get(iri, "")

        for axis in self._derived.axes:
            key, name = f"tree {axis.iri}", plain_name(axis.iri, label(axis.iri))
            is_open, links = state.is_open(self.NAME, key), state.hierarchies.get(axis.iri)
            title = Span(f"Hierarchy by {name}", "muted", shrinks=True)
            size = [Span(f"{len(links.nodes):,}", "muted")] if links else []
            yield Row([title], size, key, fold=is_open, hint="From its top, with how many are below each")
            if is_open and links is None:
                self.controller.want_hierarchy(axis)
                yield from message("reading…" if self.controller.is_live else "not read", width, indent=2)
            elif is_open and links:
                if self._trees.get(axis.iri, (None,))[0] is not links:
                    self._trees[axis.iri] = links, Tree.of(links)
                tree = self._trees[axis.iri][1]
                drawn = TreeRows(
                    state,
                    tree,
                    key,
                    lambda iri: [iri_span(iri, state.prefixes, "entity", label(iri))],
                    partial(_descendants, tree),
                    lambda iri: ((label(iri) or iri).casefold(),),
                )
                yield from message(f"Partial: {links.partial}.", width, "warning", 2) if links.partial else ()
                yield from drawn.all()
                self.controller.want_labels(drawn.drawn)

    @_SCHEMA.action(
        "instances",
        "I",
        "Table",
        "Show the class's instances as a table",
        when=lambda pane: pane.class_for_table,
    )
    def show_instances(self) -> None:
        self.app.push_screen(InstanceTable(self.host.pane, self.class_for_table))

    @property
    def class_for_table(self) -> str:
        """The class under the cursor, or the one whose rows it is in; else that of the latest table."""
        term, derived, latest = self.host.pane.term, self._derived, self.state.table
        at = self.host.pane.list.row if self.host.pane.NAME in (self.NAME, OVERVIEW) else None
        row = at.key.partition(" ")[0] if at else ""
        for iri in (term.value if term else "", row) if self.controller.is_live else ():
            if iri in derived.entries and is_writable_iri(iri) and self._instances_under(iri):
                return iri
        return latest.view.class_iri if latest else ""

    def _instances_under(self, iri: str) -> int:
        """The instances of a class and its subclasses. One that is in two of them counts twice."""
        entries, below = self._derived.entries, self._derived.classes.below(iri)
        return sum(entries[one].count for one in {iri, *below} if one in entries)

    def _section(self, key: str, title: Span, count: int, hint: str) -> Row:
        is_open = self.state.is_open(self.NAME, key)
        return Row([title], [Span(f"{count:,}", "muted")], key, fold=is_open, hint=hint)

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

    def _hierarchy(self, classes: ClassRows, *, by_default: bool) -> Iterator[Row]:
        derived = self._derived
        tree, entries = derived.classes, derived.entries
        if not tree.nodes:
            return

        def named(iri: str) -> list[Span]:
            if entry := entries.get(iri):
                return classes.titled(entry, "class")
            return [iri_span(iri, self.state.prefixes, "class", self.state.labels.get(iri, ""))]

        def figure(iri: str) -> list[Span]:
            entry, below = entries.get(iri), len(tree.below(iri) - {iri})
            instances = [Span(show_count(entry.count, entry.basis))] if entry and entry.count else []
            if not below:
                return instances
            return [Span(f"{below:,} below{' · ' if instances else ''}", "muted"), *instances]

        is_open = self.state.is_open(self.NAME, "hierarchy", by_default)
        hint = "Classes under their parents, with the classes below each and its own instances"
        yield Row(
            [Span("Hierarchy", "muted")],
            [Span(f"{len(tree.nodes):,}", "muted")],
            "hierarchy",
            fold=is_open,
            hint=hint,
        )
        if is_open:
            drawn = TreeRows(
                self.state,
                tree,
                "under",
                named,
                figure,
                lambda iri: (derived.labels.get(iri, iri).casefold(),),
            )
            yield from drawn.all()
            self.controller.want_labels([iri for iri in drawn.drawn if iri not in entries])

    def _findings(self, width: int) -> Iterator[Row]:
        """The audit's findings. Unfolding the section runs an audit, if there has been none."""
        audit, is_open = self.state.audit, self.state.is_open(self.NAME, FINDINGS_SECTION)
        if audit is None and not self.controller.is_live:
            return
        size = [Span(f"{len(audit.findings):,}", "muted")] if audit else []
        hint = "What an audit finds that may need fixing"
        yield Row([Span("Findings", "warning")], size, FINDINGS_SECTION, fold=is_open, hint=hint)
        if not is_open:
            return
        if audit is None:
            self.controller.want_audit()
            yield from message("auditing…", width, indent=2)
            return
        if not audit.findings:
            yield from message(headline_of(audit), width, indent=2)
        for number, finding in enumerate(audit.findings):
            text = Span(finding.message, action=f"list_offenders({number})")
            first, *rest = wrapped([text], width, 4, f"finding {number}")
            bullet = Span("• ", SEVERITY_ROLES[finding.severity])
            yield Row([bullet, *first.spans], key=first.key, indent=2, hint="Enter lists the offenders")
            yield from (Row(row.spans, indent=4) for row in rest)
        for gap in audit.gaps:
            yield from message(gap, width, "warning", 2)
