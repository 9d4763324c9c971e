"""Drawing the SPARQL editor and its results."""

from collections.abc import Sequence
from functools import cached_property

from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from triplescope.grounding.common.text import one_line
from triplescope.grounding.completion import problems_in
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import KEPT_ROWS, Result, found_nothing, iris_in
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import Term
from triplescope.grounding.results.rows import Arrangement, arranged, arranging_iris, chart_columns
from triplescope.grounding.sparql.tree import Problem
from triplescope.grounding.sparql.writer import QueryWriter
from triplescope.tui.controller.base import Controller
from triplescope.tui.layout import Demand
from triplescope.tui.panes.base import TERM_KEYS, Pane
from triplescope.tui.panes.query.completion import Completion
from triplescope.tui.panes.query.rows import divider_row, plan_rows, report_rows, tabs_row
from triplescope.tui.widgets.editor import Editor, editable
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.results_table import ChartRows, TableRows
from triplescope.workspace.rows import Row, Span, message
from triplescope.workspace.session_state import QueryRun

# Labels are fetched a block of rows at a time, as the rows come into view.
_LABEL_BLOCK = 100
_USUAL_LINES = 8
_FRAME = Size(4, 4)
"""The border, padding and scrollbar across; the border and the two bars down."""
_EDITOR_KEYS = ("run", "repair", "allow_host", "format", "history", "save", "new_tab", *TERM_KEYS)
_RESULT_KEYS = (
    "repair",
    "with_services",
    "plan",
    "open",
    "sort",
    "filter",
    "view",
    "chart",
    "export",
    *TERM_KEYS[1:-1],
)


class QueryView(Pane):
    NAME = "query"

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.editor = Editor(self._problems_in, read_only=not controller.is_live)
        self._bars = [
            Bar(
                lambda width: tabs_row(self.state, self.editor, width, is_live=controller.is_live),
                target=self,
            ),
            Bar(
                lambda width: divider_row(
                    self.state, self.editor, self.shown, width, is_live=controller.is_live
                )
            ),
        ]
        self.shown: Result | None = None
        """The result as it is sorted and filtered."""
        self._shown_from: tuple[Result | None, Arrangement | None, int] = (None, None, 0)
        self._arranging: list[str] = []
        """The IRIs by whose labels it is sorted or filtered."""
        self._labelled: tuple[int, ...] | None = None
        self._last_table: tuple[object, TableRows | None] = (None, None)
        self._editor_height = 0
        self._favours_editor = False
        self._tab = self.state.tab
        self._checked_with = self.state.summary

    @cached_property
    def completion(self) -> Completion:
        completion = Completion(self.editor, self.controller)
        self.mount(completion.suggestions)
        return completion

    @property
    def keys(self) -> tuple[str, ...]:
        return _EDITOR_KEYS if self.editor.has_focus else _RESULT_KEYS

    @property
    def stops(self) -> list[Widget]:
        return [self.editor, self.list] if self.list.rows and self.state.query else [self.editor]

    @property
    def term(self) -> Term | None:
        return self.editor.term_at_cursor(self.state.prefixes) if self.editor.has_focus else self.list.term

    @property
    def alert(self) -> Problem | None:
        return self.editor.problem_near_cursor if self.editor.has_focus else None

    @property
    def demand(self) -> Demand:
        if self.state.query is None:
            return Demand(is_idle=not self.state.editor.strip() and len(self.state.tabs) == 1)
        table = self._last_table[1] if self.list.header else None
        lines = min(self.editor.document.line_count, _USUAL_LINES) + min(self._result_lines, _USUAL_LINES + 4)
        return Demand(wanted=Size(table.wanted_width if table else 0, lines) + _FRAME)

    @property
    def _result_lines(self) -> int:
        """The lines that the results need, with the header and a scrollbar."""
        return len(self.list.rows) + (2 if self.list.header else 0)

    def _divide(self) -> None:
        """Shares the pane's height between the editor and the results."""
        room, text = self.size.height - len(self._bars), self.editor.wrapped_document.height
        if self._favours_editor:
            height = min(max(text + 1, room - self._result_lines), room - min(self._result_lines, room // 2))
            height = min(height, max(text + 1, room // 3)) if self.state.query else height
        else:
            height = min(text, max(room - self._result_lines, room // 4))
        if (height := max(height, 2)) != self._editor_height:
            self._editor_height = self.editor.styles.height = height
            self.editor.call_after_refresh(self.editor.scroll_cursor_visible)

    def on_resize(self) -> None:
        self._divide()

    def follow_focus(self, focused: Widget | None) -> None:
        self._favours_editor = focused is self.editor
        self._divide()

    def on_term_list_moved(self) -> None:
        self._divide()

    def compose(self) -> ComposeResult:
        yield from (self._bars[0], self.editor, self._bars[1], self.list)

    def on_mount(self) -> None:
        if self.controller.is_live:
            self.editor.placeholder = (
                f"Write SPARQL here, or press {self.key('insert', typing=True)} on any IRI to start from it."
            )
        self.watch(self.list, "scroll_y", self._ask_for_labels, init=False)

    def rows(self, width: int) -> Sequence[Row]:
        query, result = self.state.query, self.shown
        self.list.header, self.list.min_width = None, 0
        if query is None:
            return message("Results appear here. Prefixes of the graph declare themselves.", width)
        if query.running:
            stages = self.state.transient.progress
            if stage := stages.get("loading") or stages.get("downloading"):
                return message(f"Waiting for the store: {stage.drawn(8)}", width)
            if not (self.state.summary and self.state.summary.finished) and (stage := stages.get("analysis")):
                return message(f"Waiting for the schema: {stage.drawn(8)}", width)
            return message(f"Running on {query.source}…", width)
        if query.arrangement.plan:
            return self._plan(query, width)
        if self.host.can("allow_host"):
            said = (
                f"SERVICE names {query.unknown_host}, which is not in the catalog, so it was not contacted."
            )
            button = Span(self.labelled("Allow it…", "allow_host"), "key", action="screen.do('allow_host')")
            return [*message(said, width, "warning"), Row([button], key="allow")]
        if query.result is None or found_nothing(query.result) or query.arrangement.doctor:
            apply_key = self.key("repair") if self.host.can("repair") else ""
            return [*self._outcome(query, width), *report_rows(query, self.state.prefixes, apply_key, width)]
        if result is None or not result.rows:
            return message(
                "true" if query.result.kind == "boolean" else "No row passes the filter.", width, "title"
            )
        if query.arrangement.chart and (columns := chart_columns(result)):
            return ChartRows(result, columns, *self._names, width)
        return self._table(result, query.arrangement, width)

    def _plan(self, query: QueryRun, width: int) -> Sequence[Row]:

        if query.plan_error:
            return message(query.plan_error, width, "error")
        if query.plan is None:
            return message("Running it with the files apart…", width)
        self.controller.want_labels(
            [t.value for join in query.plan.joins for t in join.unmatched if t.is_iri]
        )
        export_key = self.host.key_for("with_services") or f"{self.key('cancel')} {self.key('with_services')}"
        export_key = export_key if self.host.can("with_services") else ""
        return list(plan_rows(query.plan, self.state, width, export_key))

    def _table(self, result: Result, how: Arrangement, width: int) -> TableRows:
        """The same rows as before if nothing has changed, so that they are not drawn again."""
        (prefixes, labels), (drawn, table) = self._names, self._last_table
        setting = (id(result), how, id(prefixes), id(labels), len(labels), width)
        if table is None or setting != drawn:
            table = TableRows(result, how, prefixes, labels, width)
            self._last_table = setting, table
        self.list.header, self.list.min_width = table.header, table.width
        return table

    def _outcome(self, query: QueryRun, width: int) -> Sequence[Row]:
        result = query.result
        if result is None:
            # The doctor's word on a query that does not parse says more than the engine's.
            is_explained = query.diagnosis and query.diagnosis.findings[0].severity == "error"
            return (
                []
                if is_explained
                else message(query.error or "Cancelled.", width, "error" if query.error else "muted")
            )
        if result.kind == "boolean":
            return message(result.size, width, "title")
        if not found_nothing(result):
            return []
        cells = (
            f"?{name} = {term.value if term else 'unbound'}"
            for row in result.rows
            for name, term in zip(result.columns, row, strict=True)
        )
        return message(", ".join(cells) or "No rows.", width, "title")

    def subtitle(self) -> str:
        result = self.state.query.result if self.state.query else None
        if self._awaits_labels:
            return "reading the labels to sort or filter by…"
        return one_line(f"partial: {result.partial}") if result and result.partial else ""

    @property
    def _awaits_labels(self) -> bool:
        """A few rows follow their labels as they arrive; many would jump about."""
        return len(self._arranging) > KEPT_ROWS and bool(self.controller.jobs.running("labels"))

    @property
    def has_rows(self) -> bool:
        query = self.state.query
        return bool(query and query.result and query.result.rows and not query.arrangement.plan)

    def show(self) -> None:
        if self._tab is not self.state.tab:
            self._show_text()
        if self._checked_with is not self.state.summary:
            self._checked_with = self.state.summary
            self.editor.check_again()
        before = self._shown_from[0]
        is_new = self._arrange()
        super().show()
        if is_new:
            self.list.rebuild(cursor_key="", keeps_column=before is self._shown_from[0])
        self._ask_for_labels()
        self._refresh_bars()

    def restore(self) -> None:
        self._show_text()
        self.show()

    def run(self) -> None:
        self.editor.declare_prefixes(self.state.prefixes)
        self.editor.close_suggestions()
        self.live.run_query(self.editor.text)

    def load(self, text: str, name: str = "", path: str = "") -> None:
        """Opens a query in a new tab, unless this one is empty, so the user's text is never replaced."""
        if self.editor.text.strip() and self.editor.text != editable(text):
            self.live.open_tab(name, path)
            self._show_text()
        elif name:
            self.live.name_tab(name, path)
        self.editor.replace_all(text)

    def insert(self, term: Term) -> None:
        if self.editor.text.strip():
            self.editor.insert_term(term, self.state.prefixes)
        else:
            self.load(QueryWriter(self.state.summary or Summary(), self.state.prefixes).starter(term))

    def on_text_area_changed(self) -> None:
        if self._tab is self.state.tab:
            self.controller.edit(self.editor.text)
        self._favours_editor |= self.editor.has_focus
        self._divide()
        self._refresh_bars()

    def on_editor_checked(self) -> None:
        self._refresh_bars()

    def on_completing_box_typed(self, event: Editor.Typed) -> None:
        self.completion.update(is_asked=event.is_asked)

    def _show_text(self) -> None:
        self._tab = self.state.tab
        if self.editor.text != editable(self.state.editor):
            with self.editor.prevent(Editor.Changed):
                self.editor.close_suggestions()
                self.editor.load_text(editable(self.state.editor))
            self.editor.move_cursor(self.editor.document.end)  # In a short editor, past the prefixes.

    def _problems_in(self, text: str) -> list[Problem]:

        return problems_in(text, self.state.summary or Summary(), self.state.prefixes)

    def _arrange(self) -> bool:
        """Sorts and filters the result, and says whether other rows are now shown."""
        query = self.state.query
        result, how = (query.result, query.arrangement) if query else (None, None)
        is_new = result is not self._shown_from[0] or how != self._shown_from[1]
        if is_new:
            self._arranging = arranging_iris(result, how) if result and how else []
        elif self._awaits_labels:
            return False
        labels = len(self._names[1].keys() & self._arranging)
        if is_new or labels != self._shown_from[2]:
            self._shown_from, self._labelled = (result, how, labels), None
            self.shown = arranged(result, how, self._names[1]) if result and how else None
            self._want_labels(self._arranging)
        return is_new

    @property
    def _names(self) -> tuple[Prefixes, dict[str, str]]:
        return self.state.names_in(self.state.query.source if self.state.query else self.state.graph_name)

    def _want_labels(self, iris: list[str]) -> None:
        if self.state.query and self.state.query.source == self.state.graph_name:
            self.controller.want_labels(iris)

    def _refresh_bars(self) -> None:
        for bar in self._bars:
            bar.refresh()

    def _ask_for_labels(self) -> None:
        top = self.list.scroll_offset.y
        blocks = (top // _LABEL_BLOCK, (top + self.list.size.height) // _LABEL_BLOCK + 1)
        if self.shown and (wanted := (*blocks, id(self.state.labels))) != self._labelled:
            self._labelled = wanted
            self._want_labels(iris_in(self.shown.rows[blocks[0] * _LABEL_BLOCK : blocks[1] * _LABEL_BLOCK]))
