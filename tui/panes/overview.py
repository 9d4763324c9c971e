"""The first screen: what the graph is. It stands in the space of the panes that have nothing to show."""

from triplescope.grounding.common.text import counted
from triplescope.grounding.curation.worst import with_findings
from triplescope.grounding.model.overview import Overview
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.overview.outline import outline_of
from triplescope.tui.controller.base import Controller
from triplescope.tui.layout import Demand
from triplescope.tui.panes.base import GRAPH_KEYS, Pane
from triplescope.workspace.overview_rows import OverviewRows, Waiting
from triplescope.workspace.rows import Row, Span, message
from triplescope.workspace.session_state import OVERVIEW


class OverviewPane(Pane):
    NAME = OVERVIEW
    KEYS = ("open_leniently", "choose", "instances", *GRAPH_KEYS, "card", "open", "insert", "copy", "view")

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._outline: tuple[Summary, Overview] | None = None

    @property
    def overview(self) -> Overview | None:
        """As much as is known. The user's own audit is the newer, and has their dismissals."""
        state, found = self.state, self.state.overview
        if found is None and state.summary:
            if not self._outline or self._outline[0] is not state.summary:
                self._outline = state.summary, outline_of(state.summary, state.graph_name)
            found = self._outline[1]
        return with_findings(found, state.audit) if found and state.audit else found

    @property
    def demand(self) -> Demand:
        state = self.state
        is_at_work = state.visit or state.transient.opening or state.runs or state.search_text.strip()
        has_rows = any(tab.query for tab in state.tabs.values())
        return Demand(is_idle=bool(is_at_work or has_rows or not state.selected))

    @property
    def hint(self) -> str:
        """The question or the finding under the cursor in full, as its column may cut it."""
        overview, span = self.overview, self.list.span
        if not (overview and span):
            return ""
        said = {f"start({n})": start.question for n, start in enumerate(overview.starts or ())}
        said |= {f"finding({n})": finding.message for n, finding in enumerate(overview.findings or ())}
        return said.get(span.action, "")

    def rows(self, width: int) -> list[Row]:
        state = self.state
        if not self.display:  # A large summary is not worked through for nobody.
            return []
        rows = message(state.schema_error, width, "error") if state.schema_error else []
        if state.transient.needs_lenience:
            text = self.labelled("Open it anyway, and say what was kept or skipped", "open_leniently")
            rows += [Row(), Row([Span(text, "accent", action="screen.do('open_leniently')")], key="lenient")]
        if (overview := self.overview) is None:
            return [*rows, Row(), self._to_sources()] if rows else self.reading_rows(width)
        if not overview.listings:
            said = (
                "0 triples." if state.summary and state.summary.finished else f"Reading {state.graph_name}…"
            )
            return [*rows, *message(said, width), self._to_sources()]
        if rows:
            rows += message("Below is what was read before.", width, "warning")
        after = [*self._remarks(width), *self.report_rows(width)]
        height = self.size.height - len(rows) - len(after)
        return [*rows, *OverviewRows(overview, width, self._waiting()).all(height), *after]

    def _remarks(self, width: int) -> list[Row]:
        """What Sources and Schema say of how the graph was read, as they may not be on the screen."""
        summary = self.state.summary or Summary()
        rows = [row for remark in summary.remarks for row in message(remark, width)]
        if skipped := len(summary.file_account.skipped):
            said = f"{counted(len(summary.file_account.read), 'file')} read, {skipped:,} skipped"
            button = Span(self.labelled(said, "sources"), "warning", action="screen.go_to('sources')")
            rows.append(Row([button], key="skipped"))
        return rows

    def subtitle(self) -> str:
        progress = self.state.transient.progress
        if self.state.transient.reading_schema:
            return progress["analysis"].drawn(8) if "analysis" in progress else "reading…"
        is_demo = any(source.kind == "demo" for source in self.state.selected)
        return "synthetic demo data" if is_demo else ""

    def _to_sources(self) -> Row:
        text = self.labelled("Add or select another source", "sources")
        return Row([Span(text, "accent", action="screen.go_to('sources')")], key="sources")

    def _waiting(self) -> Waiting:
        if not self.controller.is_live:
            return Waiting()
        transient = self.state.transient
        if transient.reading_schema or transient.reading_overview:
            looking = [Span("looking…", "muted")]
            return Waiting(looking, looking)
        audit = Span(self.labelled("Audit it for likely faults", "audit"), action="screen.do('audit')")
        return Waiting(findings=[Span("▸ ", "accent"), audit])

    def choose(self) -> None:
        """A class with instances leads to its properties in Schema, and anything else to Paths."""
        summary, term = self.state.summary, self.term
        if term and term.is_iri and summary and summary.class_named(term.value):
            self.host.show_class(term.value)
        else:
            self.open_term()

    def action_start(self, number: int) -> None:
        if (overview := self.overview) and overview.starts and self.live:
            self.host.run_in_editor(overview.starts[number].sparql)

    def action_finding(self, number: int) -> None:
        if (overview := self.overview) and overview.findings and self.live:
            self.host.run_in_editor(overview.findings[number].query)
