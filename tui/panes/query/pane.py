"""The SPARQL editor and its results."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.widget import Widget

from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.results import KEPT_ROWS, Result, found_nothing, iris_in
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import Term
from triplescope.grounding.results.rows import Arrangement, arranged, chart_columns
from triplescope.grounding.sparql.tree import Problem
from triplescope.grounding.sparql.writer import QueryWriter
from triplescope.tui.controller.base import Controller
from triplescope.tui.panes.base import TERM_KEYS, Pane
from triplescope.tui.panes.query import bars
from triplescope.tui.panes.query.reports import report_rows
from triplescope.tui.widgets.editor import Editor, editable
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.results_table import ChartRows, TableRows
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, message
from triplescope.workspace.session_state import QueryRun

if TYPE_CHECKING:
    from triplescope.tui.panes.query.commands import Commands
    from triplescope.tui.panes.query.completion import Completion

# Labels are fetched a block of rows at a time, as the rows come into view.
_LABEL_BLOCK = 100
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
    *TERM_KEYS[1:],
)


class QueryPane(Pane):
    NAME = "query"

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.editor = Editor(self._problems_in, read_only=not controller.is_live)
        self._bars = [
            Bar(lambda width: bars.tabs_row(self.state, self.editor, width, is_live=controller.is_live)),
            Bar(
                lambda width: bars.divider_row(
                    self.state, self.editor, self.shown, width, is_live=controller.is_live
                )
            ),
        ]
        self.shown: Result | None = None
        """The result as it is sorted and filtered."""
        self._shown_from: tuple[Result | None, Arrangement | None, int] = (None, None, 0)
        self._labelled: tuple[int, int] | None = None
        self._last_table: tuple[object, TableRows | None] = (None, None)
        self._tab = self.state.tab
        self._checked_with = self.state.summary

    @cached_property
    def commands(self) -> "Commands":
        from triplescope.tui.panes.query.commands import Commands

        return Commands(self)

    @cached_property
    def completion(self) -> "Completion":
        from triplescope.tui.panes.query.completion import Completion

        return Completion(self)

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

    def compose(self) -> ComposeResult:
        yield from (self._bars[0], self.editor, self._bars[1], self.list)

    def on_mount(self) -> None:
        if self.controller.is_live:
            self.editor.placeholder = (
                f"Write SPARQL here, or press {self.key('insert')} on any IRI to start from it."
            )
        self.watch(self.list, "scroll_y", self._ask_for_labels, init=False)

    def rows(self, width: int) -> Sequence[Row]:
        query, result = self.state.query, self.shown
        self.list.header, self.list.min_width = None, 0
        if query is None:
            return message("Results appear here. Prefixes of the graph declare themselves.", width)
        if query.running:
            return message(f"Running on {query.source}…", width)
        if query.arrangement.plan:
            return self._plan(query, width)
        if self.can("allow_host"):
            said = (
                f"SERVICE names {query.unknown_host}, which is not in the catalog, so it was not contacted."
            )
            button = Span(f"Allow it… ({self.key('allow_host')})", "key", action="screen.query('allow_host')")
            return [*message(said, width, "warning"), Row([button], key="allow")]
        if query.result is None or found_nothing(query.result) or query.arrangement.doctor:
            apply_key = self.key("repair") if self.can("repair") else ""
            return [*self._outcome(query, width), *report_rows(query, self.state.prefixes, apply_key, width)]
        if result is None or not result.rows:
            return message(
                "true" if query.result.kind == "boolean" else "No row passes the filter.", width, "title"
            )
        if query.arrangement.chart and (columns := chart_columns(result)):
            return ChartRows(result, columns, self.state.prefixes, self.state.labels, width)
        return self._table(result, query.arrangement, width)

    def _has_plan(self, query: QueryRun) -> bool:
        """For files, one is made when it is asked for."""
        state = self.state
        can_be_made = self.controller.is_live and state.has_several_files and query.source == state.graph_name
        return bool(query.plan or query.arrangement.plan or can_be_made)

    def _plan(self, query: QueryRun, width: int) -> Sequence[Row]:
        from triplescope.tui.panes.query.reports import plan_rows

        if query.plan_error:
            return message(query.plan_error, width, "error")
        if query.plan is None:
            return message("Running it with the files apart…", width)
        self.controller.want_labels(
            [t.value for join in query.plan.joins for t in join.unmatched if t.is_iri]
        )
        export_key = self.key("with_services") if self.can("with_services") else ""
        return list(plan_rows(query.plan, self.state, width, export_key))

    def _table(self, result: Result, how: Arrangement, width: int) -> TableRows:
        """The same rows as before if nothing has changed, so that they are not drawn again."""
        state, (drawn, table) = self.state, self._last_table
        setting = (id(result), how, id(state.prefixes), id(state.labels), len(state.labels), width)
        if table is None or setting != drawn:
            table = TableRows(result, how, state.prefixes, state.labels, width)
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
        return one_line(f"partial: {result.partial}") if result and result.partial else ""

    def can(self, command: str) -> bool:
        """Whether one of `Commands` would do something now."""
        query, live = self.state.query, self.controller.is_live
        has_rows = bool(query and query.result and query.result.rows and not query.arrangement.plan)
        diagnosis = query.diagnosis if query else None
        conditions = {
            "repair": live
            and bool(
                query
                and diagnosis
                and (diagnosis.repaired or diagnosis.source)
                and editable(query.text) == self.editor.text
            ),
            "doctor": bool(diagnosis) and has_rows,
            "plan": bool(query and query.result and self._has_plan(query)),
            "with_services": live
            and bool(query and query.arrangement.plan and query.plan and query.plan.with_services),
            "allow_host": live and bool(query and query.unknown_host),
            "next_tab": len(self.state.tabs) > 1,
            "chart": has_rows and bool(self.shown and chart_columns(self.shown)) and self.list.has_focus,
            "view": self.list.has_focus and self.list.term is not None,
            "sort": has_rows and self.list.has_focus and self.list.header is not None,
            "filter": has_rows and self.has_focus_within,
            "export": live and bool(query and query.result),
            "select_tab": True,
        }
        return conditions.get(command, live)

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
            self._labelled = None
            self.list.rebuild(cursor_key="", keeps_column=before is self._shown_from[0])
        self._ask_for_labels()
        self._refresh_bars()

    def restore(self) -> None:
        self._show_text()
        self.show()

    def run(self) -> None:
        self.editor.declare_prefixes(self.state.prefixes)
        self.editor.close_suggestions()
        self.controller.run_query(self.editor.text)

    def load(self, text: str, name: str = "", path: str = "") -> None:
        """In a new tab, unless this one is empty: what the user has written is never replaced."""
        if self.editor.text.strip() and self.editor.text != editable(text):
            self.controller.open_tab(name, path)
            self._show_text()
        elif name:
            self.controller.name_tab(name, path)
        self.editor.replace_all(text)

    def insert(self, term: Term) -> None:
        if self.editor.text.strip():
            self.editor.insert_term(term, self.state.prefixes)
        else:
            self.load(QueryWriter(self.state.summary or Summary(), self.state.prefixes).starter(term))

    def on_text_area_changed(self) -> None:
        if self._tab is self.state.tab:
            self.controller.edit(self.editor.text)
        self._refresh_bars()

    def on_editor_typed(self, event: Editor.Typed) -> None:
        self.completion.update(is_asked=event.is_asked)

    def on_term_list_header_clicked(self, event: TermList.HeaderClicked) -> None:
        self.commands.sort(event.column)

    def _show_text(self) -> None:
        self._tab = self.state.tab
        if self.editor.text != editable(self.state.editor):
            with self.editor.prevent(Editor.Changed):
                self.editor.load_text(editable(self.state.editor))

    def _problems_in(self, text: str) -> list[Problem]:
        from triplescope.grounding.completion import problems_in

        return problems_in(text, self.state.summary or Summary(), self.state.prefixes)

    def _arrange(self) -> bool:
        """Whether other rows are now shown."""
        query = self.state.query
        result, how = (query.result, query.arrangement) if query else (None, None)
        # A small result follows its labels as they arrive; a large one would jump about.
        by_labels = bool(result and how and (how.sort or how.filter) and len(result.rows) <= KEPT_ROWS)
        labels = len(self.state.labels) if by_labels else 0
        is_new = result is not self._shown_from[0] or how != self._shown_from[1]
        if is_new or labels != self._shown_from[2]:
            self._shown_from = (result, how, labels)
            self.shown = arranged(result, how, self.state.labels) if result and how else None
            self.controller.want_labels(iris_in(result.rows) if result and by_labels else [])
        return is_new

    def _refresh_bars(self) -> None:
        for bar in self._bars:
            bar.refresh()

    def _ask_for_labels(self) -> None:
        top = self.list.scroll_offset.y
        blocks = (top // _LABEL_BLOCK, (top + self.list.size.height) // _LABEL_BLOCK + 1)
        if self.shown and blocks != self._labelled:
            self._labelled = blocks
            self.controller.want_labels(
                iris_in(self.shown.rows[blocks[0] * _LABEL_BLOCK : blocks[1] * _LABEL_BLOCK])
            )
