"""A class as a table, with its columns, order, facets and totals."""

from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.files import user_path
from triplescope.grounding.common.text import counted, one_line, show_share
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.results.rows import Arrangement
from triplescope.grounding.tables import reading
from triplescope.grounding.tables.columns import by_period_of
from triplescope.grounding.tables.filters import filter_typed, in_words
from triplescope.grounding.tables.instances import InstanceTables, as_shown, as_written, headline, lists_in
from triplescope.grounding.tables.model import (
    PAGE_ROWS,
    Column,
    Facet,
    Figure,
    Filter,
    FilterKind,
    Layout,
    Page,
    Period,
)
from triplescope.sessions.events import TableShown, to_payload
from triplescope.tui.dialogs.files import FilePrompt
from triplescope.tui.dialogs.picker import Choice, Picker, SearchDialog
from triplescope.tui.dialogs.terms import Button, TermDialog
from triplescope.tui.panes.base import Pane
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.results_table import ChartRows, TableRows
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace import row_exports
from triplescope.workspace.outputs import save_bytes
from triplescope.workspace.rows import Row, Span, message

_JOB = "table"
_HINTS = {Kind.NUMBER: "a range such as 10..20", Kind.DATE: "a range such as 1900..1950-06"}
_BUTTONS = (
    Button("f", "facet", "Filter", "Filter by this column's values"),
    Button("a", "add_column", "Add column", "Add a column, or one from a linked class"),
    Button("d", "drop_column", "Drop", "Drop this column; on the first, choose one to drop"),
    Button("s", "sort", "Sort", "Sort by this column: up, down, or not"),
    Button("g", "group", "Group", "Make totals by this column"),
    Button("m", "measure", "Measure", "Choose what the totals add up"),
    Button("n", "page(1)", "Next", "Go to the next page"),
    Button("p", "page(-1)", "Back", "Go to the page before"),
    Button("u", "undo", "Undo", "Undo the last change"),
    Button("S", "sparql", "SPARQL", "Open the table as a query"),
    Button("e", "export", "Export", "Export all its rows"),
)


class FacetDialog(SearchDialog[Filter]):
    def __init__(
        self, column: Column, facet: Facet, chosen: Sequence[Filter], typed: Callable[[str], Filter]
    ) -> None:
        super().__init__(f"Choose, or type {_HINTS.get(column.kind, 'words')}…")
        self._column, self._facet, self._chosen, self._typed = column, facet, chosen, typed
        counts = {entry.filter: f"{entry.count:,}" for entry in facet.entries}
        self._counts = {one: "" for one in chosen if one not in counts} | counts

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = Content(one_line(f"Filter by {self._column.name}", 70))
            box.border_subtitle = "enter adds or drops it · esc closes"
            yield from (self._input, self._problem, self._list)

    def _rows(self, width: int) -> list[Row]:
        typed, rows = self._input.value.strip(), []
        for place, (one, count) in enumerate(self._counts.items()):
            text = one_line(in_words(one, self._facet.labels), 300)
            if all(word in text.casefold() for word in typed.casefold().split()):
                box = Span("■ " if one in self._chosen else "□ ", "accent")
                role = "text" if one.kind in (FilterKind.VALUE, FilterKind.RANGE) else "warning"
                rows.append(Row([box, Span(text, role, shrinks=True)], [Span(count, "muted")], str(place)))
        if typed:
            rows.append(Row([Span(one_line(f"Filter by “{typed}”"), "accent", shrinks=True)], key="typed"))
        cut = message(f"{self._facet.partial.capitalize()}.", width) if self._facet.partial else []
        return (rows or message("Nothing matches.", width)) + cut

    def action_choose(self) -> None:
        key, typed = self._list.row.key if self._list.row else "", self._input.value.strip()
        with self._showing_refusal():
            if key or typed:
                self.dismiss(list(self._counts)[int(key)] if key.isdigit() else self._typed(typed))


class InstanceTable(TermDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(b.key, b.action, show=False) for b in _BUTTONS]
    BUTTONS = _BUTTONS

    def __init__(self, pane: Pane, class_iri: str) -> None:
        super().__init__(pane)
        self._class_iri, self._status = class_iri, Span("")
        self._tables: InstanceTables | None = None
        self._earlier: list[Layout] = []
        self._heads = [Bar(self._size_row), Bar(self._filters_row)]

    def above(self) -> ComposeResult:
        yield from self._heads

    @property
    def _table(self) -> Page | None:
        table = self.controller.state.table
        return table if table and table.view.class_iri == self._class_iri else None

    @property
    def _layout(self) -> Layout:
        assert self._table is not None
        return self._table.view

    @property
    def _source(self) -> InstanceTables:
        assert self._tables is not None
        return self._tables

    @property
    def _column(self) -> Column | None:
        """The one under the cursor. Among totals, the group that the cursor's column stands for."""
        if self._table is None:
            return None
        layout, place = self._layout, self.list.column
        if layout.groups:
            return layout.groups[min(max(place, 0), len(layout.groups) - 1)]
        return layout.columns[max(place - 1, 0)] if layout.columns else None

    def on_mount(self) -> None:
        state = self.controller.state
        name = (state.summary.labels() if state.summary else {}).get(self._class_iri)
        self.box.border_title = Content(one_line(name or state.prefixes.shorten(self._class_iri), 100))

        async def open_table() -> None:
            self._tables = await self.pane.live.workspace.tables(f"<{self._class_iri}>")
            await self._read(self._layout if self._table else self._tables.first_layout())

        if self.controller.is_live:
            self._start("Reading…", open_table())

    def on_unmount(self) -> None:
        self.controller.jobs.cancel(_JOB)

    def rows(self, width: int) -> Sequence[Row]:
        self.list.header, self.list.min_width = None, 0
        if (table := self._table) is None or not table.rows:
            if self._status.role == "error":
                return message(self._status.text, width, "error")
            return message("No rows." if table else "", width)
        layout, result = table.view, as_shown(table)
        how = Arrangement(layout.sort.name if layout.sort and not layout.groups else "", layout.descending)
        labels = {
            t.value: reading.name_of(t, table.labels) for row in result.rows for t in row if t and t.is_iri
        }
        if len(layout.groups) == 1:
            return ChartRows(result, ([0], 1), self.controller.state.prefixes, labels, width)
        has_names = not layout.groups and layout.columns and layout.columns[0].kind is Kind.TEXT
        first = 1 if layout.groups else layout.offset + 1
        prefixes, plain = self.controller.state.prefixes, [0] if has_names else []
        drawn = TableRows(
            result,
            how,
            prefixes,
            labels,
            width,
            first=first,
            asides=False,
            plain=plain,
            lists=lists_in(table),
        )
        self.list.header, self.list.min_width = drawn.header, drawn.width
        return drawn

    def _size_row(self, width: int) -> Row:
        table = self._table
        spans = [Span(one_line(headline(table)), "title")] if table else []
        if table and table.addable and not table.view.groups:
            spans.append(Span(f" · {counted(table.addable, 'more column')} to add", "muted"))
        if table and table.partial:
            spans.append(Span(one_line(f" · partial: {table.partial}", 300), "warning", shrinks=True))
        return Row(spans, [self._status._replace(text=one_line(self._status.text, 400), shrinks=True)])

    def _filters_row(self, width: int) -> Row:
        if not (table := self._table):
            return Row()
        said: dict[str, list[str]] = {}
        for one in table.view.filters:
            said.setdefault(one.column.name, []).append(in_words(one, table.labels))
        text = " · ".join(f"{name}: {' or '.join(filters)}" for name, filters in said.items())
        warnings = Span(one_line(" ".join(table.warnings), 300), "warning", shrinks=True)
        return Row([Span(one_line(text, 500), "accent", shrinks=True)], [warnings])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action not in {button.action.partition("(")[0] for button in _BUTTONS}:
            return super().check_action(action, parameters)
        if (table := self._table) is None or self._tables is None:
            return False
        layout, size = table.view, len(table.rows)
        has_more = layout.offset + size < table.total if table.total is not None else size == PAGE_ROWS
        return {
            "page": not layout.groups and (has_more if parameters == (1,) else layout.offset > 0),
            "undo": bool(self._earlier),
            "measure": bool(layout.groups) and any(column.kind is Kind.NUMBER for column in layout.columns),
            "sort": bool(layout.columns) and not layout.groups,
            "drop_column": bool(layout.groups or layout.columns),
            "add_column": not layout.groups,
            "facet": self._column is not None,
            "group": bool(layout.columns) and len(layout.groups) < 2,
        }.get(action, True)

    # Changing the layout

    def _change(self, **changes: object) -> None:
        self._show(replace(self._layout, **{"offset": 0, **changes}))

    def _show(self, layout: Layout, *, at_column: int | None = None) -> None:
        before = self._layout

        async def read() -> None:
            await self._read(layout)
            if at_column is not None:
                self.list.go_to_column(at_column)
            self._earlier.append(before)

        self._start("Reading…", read())

    def action_undo(self) -> None:
        self._start("Reading…", self._read(self._earlier.pop()))

    def action_page(self, direction: int) -> None:
        self._change(offset=max(self._layout.offset + direction * PAGE_ROWS, 0))

    def action_sort(self) -> None:
        layout, column = self._layout, self._column
        is_again = layout.sort == column
        self._change(
            sort=None if is_again and layout.descending else column,
            descending=is_again and not layout.descending,
        )

    def on_term_list_header_clicked(self, event: TermList.HeaderClicked) -> None:
        if self.check_action("sort", ()):
            column = self._layout.columns[max(event.column - 1, 0)]
            self._change(sort=column, descending=self._layout.sort == column and not self._layout.descending)

    def action_drop_column(self) -> None:
        layout, column = self._layout, self._column
        if layout.groups:
            self._change(groups=tuple(one for one in layout.groups if one != column))
        elif self.list.column > 0:
            self._drop(column)
        else:  # The instances' own column stays.
            choices = [Choice(one.name, "", str(place)) for place, one in enumerate(layout.columns)]
            self.app.push_screen(
                Picker("Drop a column", "A column…", choices, lambda n: self._drop(layout.columns[int(n)]))
            )

    def _drop(self, column: Column | None) -> None:
        layout = self._layout
        kept = tuple(one for one in layout.columns if one != column)
        self._change(columns=kept, sort=None if layout.sort == column else layout.sort)

    def action_add_column(self) -> None:
        columns = self._source.columns
        offered = {f" {n}": one for n, one in enumerate(columns.addable(self._layout.columns))}

        def add(value: str) -> None:
            wider = columns.named_apart([*self._layout.columns, offered.get(value) or columns.written(value)])
            self._show(replace(self._layout, columns=wider, offset=0), at_column=len(wider))

        choices = [
            Choice(
                one.name,
                show_share(one.coverage, "sampled" if one.path[1:] else "exact") if one.coverage else "",
                key,
            )
            for key, one in offered.items()
        ]
        self.app.push_screen(
            Picker("Add a column", "Its words, or a path such as ex:a/^ex:b…", choices, add, takes_text=True)
        )

    def action_group(self) -> None:
        layout = self._layout
        left = []
        for column in sorted(layout.columns, key=lambda column: column != self._column):
            left.append(column)
            if column.kind is Kind.DATE:
                left += (by_period_of(column, period) for period in Period)
        left = [column for column in left if column not in layout.groups]

        def add(place: str) -> None:
            groups = (*layout.groups, left[int(place)])
            numbers = (one for one in (layout.measure, *layout.columns) if one and one.kind is Kind.NUMBER)
            self._change(groups=groups, measure=next((one for one in numbers if one not in groups), None))

        choices = [Choice(column.name, "", str(place)) for place, column in enumerate(left)]
        self.app.push_screen(Picker("Then by" if layout.groups else "Totals by", "A column…", choices, add))

    def action_measure(self) -> None:
        numbers = [column for column in self._layout.columns if column.kind is Kind.NUMBER]
        views = [
            replace(self._layout, measure=one, aggregate=how)
            for one in numbers
            for how in (Figure.SUM, Figure.AVERAGE)
        ]
        views.append(replace(self._layout, aggregate=Figure.COUNT))
        choices = [Choice(reading.figure_name(layout), "", str(place)) for place, layout in enumerate(views)]
        self.app.push_screen(
            Picker("Each cell has", "A figure…", choices, lambda place: self._show(views[int(place)]))
        )

    def action_facet(self) -> None:
        layout, column = self._layout, self._column
        assert column is not None

        async def ask() -> None:
            facet = await self._source.facet(layout, column)
            chosen = [one for one in layout.filters if one.column.path == column.path]
            typed = partial(filter_typed, self._source.table, column)
            dialog = FacetDialog(column, facet, chosen, typed)
            self.call_later(
                self.app.push_screen, dialog, lambda one: self._show(layout.toggled(one)) if one else None
            )

        self._start("Counting…", ask())

    # Leaving with it

    def action_sparql(self) -> None:
        async def write() -> None:
            query = await self._source.sparql(self._layout)
            self.call_later(self.leave, partial(self.pane.host.run_in_editor, query))

        self._start("Writing…", write())

    def action_export(self) -> None:
        def locate(given: str) -> Path:
            if (path := user_path(given)).suffix.lower() not in row_exports.BY_ENDING:
                raise BadInput(f"End the name with one of: {' '.join(row_exports.BY_ENDING)}")
            return self.controller.writable(path)

        async def write(path: Path) -> None:
            source, format_name = self._source, row_exports.BY_ENDING[path.suffix.lower()]
            layout = source.with_coordinates(self._layout) if format_name == "html" else self._layout
            table = await source.whole(layout)
            prefixes, captions = source.graph.prefixes, source.captions(table)
            save_bytes(path, row_exports.as_file(as_written(table), format_name, prefixes, captions))
            said = f"Wrote {counted(len(table.rows), 'row')} to {path}."
            if table.partial:
                said += f" Partial: {table.partial}."
            self.controller.on_notice(said, "warning" if table.partial else "information")

        question = (
            "All the rows that pass the filters. Each link is its IRI, with its name in the next column. "
            "The ending sets the format: "
            f"{' '.join(row_exports.BY_ENDING)}"
        )
        self.app.push_screen(
            FilePrompt(
                "Export the table",
                question,
                locate,
                lambda path: self._start("Writing…", write(path)),
                value="instances.csv",
            )
        )

    async def _read(self, layout: Layout) -> None:
        table = await self._source.page(layout)
        if table != self._table:
            self.controller.emit(TableShown(to_payload(table)))
        self.list.rebuild(cursor_key="", keeps_column=True)

    def _start(self, doing: str, work: Coroutine[None, None, None]) -> None:
        async def job() -> None:
            try:
                await work
                self._say(Span(""))
            except GroundingError as error:
                self._say(Span(str(error), "error"))
                self.controller.on_notice(str(error), "error")

        self.controller.jobs.start(_JOB, job())
        self._say(Span(doing, "warning"))

    def _say(self, status: Span) -> None:
        self._status = status
        self.list.rebuild()
        for bar in self._heads:
            bar.refresh()
