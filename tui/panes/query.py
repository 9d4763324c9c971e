"""The SPARQL editor and its results."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.widget import Widget

from grounding.results.result import Result, iris_in
from grounding.schema.model import Summary
from grounding.sparql.writing import QueryWriter
from grounding.terms import Term
from grounding.text import one_line
from tui.model.driver import Driver
from tui.model.phrases import result_headline
from tui.panes.base import TERM_KEYS, Pane
from tui.widgets.bar import Bar
from tui.widgets.editor import Editor, editable
from tui.widgets.results_table import TableRows
from tui.widgets.rows import Row, Span, message, width_of

# Labels are fetched a block of rows at a time, as the rows come into view.
_LABEL_BLOCK = 100


class QueryPane(Pane):
    NAME = "query"
    KEYS = ("run", *TERM_KEYS)

    def __init__(self, driver: Driver) -> None:
        super().__init__(driver)
        self.editor = Editor(read_only=not driver.is_live)
        self._divider = Bar(self._divider_row)
        self._shown: Result | None = None
        self._labelled: tuple[int, int] | None = None

    @property
    def stops(self) -> list[Widget]:
        return [self.editor, self.list] if self.list.rows and self.state.query else [self.editor]

    @property
    def term(self) -> Term | None:
        return self.editor.term_at_cursor(self.state.prefixes) if self.editor.has_focus else self.list.term

    def compose(self) -> ComposeResult:
        yield self.editor
        yield self._divider
        yield self.list

    def on_mount(self) -> None:
        if self.driver.is_live:
            self.editor.placeholder = (
                f"Write SPARQL here, or press {self.key('insert')} on any IRI to start from it."
            )
        self.watch(self.list, "scroll_y", self._ask_for_labels, init=False)

    def rows(self, width: int) -> Sequence[Row]:
        query = self.state.query
        self.list.header, self.list.min_width = None, 0
        if query is None:
            return message("Results appear here. Prefixes of the graph declare themselves.", width)
        if query.running:
            return message(f"Running on {query.source}…", width)
        if query.result is None:
            return message(query.error or "Cancelled.", width, "error" if query.error else "muted")
        if query.result.kind == "boolean":
            return message(query.result.size, width, "title")
        if not query.result.rows:
            return message("No rows. Paths shows which way links point and how values are written.", width)
        table = TableRows(query.result, self.state.prefixes, self.state.labels, width)
        self.list.header, self.list.min_width = table.header, table.width
        return table

    def subtitle(self) -> str:
        result = self.state.query.result if self.state.query else None
        return one_line(f"partial: {result.partial}") if result and result.partial else ""

    def show(self) -> None:
        super().show()
        result = self.state.query.result if self.state.query else None
        if result is not self._shown:
            self._shown, self._labelled = result, None
            self.list.rebuild(cursor_key="")
        self._ask_for_labels()
        self._divider.refresh()

    def restore(self) -> None:
        if self.editor.text != editable(self.state.editor):
            with self.editor.prevent(Editor.Changed):
                self.editor.load_text(editable(self.state.editor))
        self.show()

    def run(self) -> None:
        self.editor.declare_prefixes(self.state.prefixes)
        self.driver.run_query(self.editor.text)

    def load(self, text: str) -> None:
        self.editor.replace_all(text)

    def insert(self, term: Term) -> None:
        if self.editor.text.strip():
            self.editor.insert_term(term, self.state.prefixes)
        else:
            self.load(QueryWriter(self.state.summary or Summary(), self.state.prefixes).starter(term))

    def on_text_area_changed(self) -> None:
        self.driver.edit(self.editor.text)
        self._divider.refresh()

    def _ask_for_labels(self) -> None:
        top = self.list.scroll_offset.y
        blocks = (top // _LABEL_BLOCK, (top + self.list.size.height) // _LABEL_BLOCK + 1)
        if self._shown and blocks != self._labelled:
            self._labelled = blocks
            self.driver.want_labels(
                iris_in(self._shown.rows[blocks[0] * _LABEL_BLOCK : blocks[1] * _LABEL_BLOCK])
            )

    def _divider_row(self, width: int) -> Row:
        query = self.state.query
        spans = [Span("Results", "title")]
        if query and query.result:
            spans += [Span(" · partial", "warning")] if query.result.partial else []
            spans.append(Span(f" · {result_headline(query.result)}", "muted", shrinks=True))
        if query and query.source != self.state.graph_name:
            spans.append(Span(one_line(f" · from {query.source}"), "warning", shrinks=True))
        elif query and editable(query.text) != self.editor.text:
            spans.append(Span(" · before edit", "warning", shrinks=True))
        label, action = ("■ Cancel", "cancel") if query and query.running else ("▶ Run", "run_query")
        button = [Span(f" {label} ", "tab", action=action)] if self.driver.is_live else []
        rule = "─" * (width - width_of([*spans, *button]) - 1 - len(button))
        return Row([*spans, Span(f" {rule}" if rule else "", "border")], button)
