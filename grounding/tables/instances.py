"""A class as a table, and that table as rows to show or to write."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace as with_changes

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, local_name, one_line
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.summary import ClassSummary
from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.query.view import View
from triplescope.grounding.results.rows import with_label_columns
from triplescope.grounding.search.unlisted import with_class, with_properties_of
from triplescope.grounding.tables.blanks import Blanks, count_blanks
from triplescope.grounding.tables.columns import Columns, names_of, variable_for
from triplescope.grounding.tables.coordinates import coordinate_columns
from triplescope.grounding.tables.facets import read_facet
from triplescope.grounding.tables.filters import filter_written, in_words
from triplescope.grounding.tables.model import PAGE_ROWS, Cell, Column, Facet, Layout, Page
from triplescope.grounding.tables.reading import figure_name, name_of, read_page
from triplescope.grounding.tables.selections import Selections

SHOWN_COLUMNS = 8
WRITTEN_COLUMNS = 40
_MAX_CLASSES_READ = 8
ClassReader = Callable[[ClassSummary], Awaitable[ClassSummary]]


class InstanceTables:
    """Tables of one class, with its subclasses."""

    def __init__(self, view: View, class_iri: str, most_rows: int, blanks: Blanks | None = None) -> None:
        self._view, self._most_rows = view, most_rows
        self.graph, self.table = view.graph, view.table_for(class_iri)
        self.columns = Columns(self.table, blanks)

    @classmethod
    async def of(cls, graph: Graph, class_iri: str, most_rows: int, read: ClassReader) -> "InstanceTables":
        """`read` gives the properties of a class that the summary's time budget left out."""
        graph = await with_class(graph, class_iri)
        if not (classes := View(graph).table_for(class_iri).entries):
            name = one_line(graph.prefixes.shorten(class_iri))
            raise BadInput(f"Nothing has the class {name}. `schema` lists those that have instances.")
        for entry in [entry for entry in classes if entry.properties is None][:_MAX_CLASSES_READ]:
            graph = with_changes(graph, summary=graph.summary.with_class(await read(entry)))
        if graph.summary.lookups_only:
            graph = await with_properties_of(graph, [entry.iri for entry in classes])
        view = await read_view(graph)
        return cls(view, class_iri, most_rows, await count_blanks(view.table_for(class_iri)))

    def first_layout(self, most: int = SHOWN_COLUMNS) -> Layout:
        return Layout(self.table.iri, self.columns.main(most))

    async def layout_of(
        self,
        columns: Sequence[str] = (),
        where: Sequence[str] = (),
        sort: str = "",
        descending: bool = False,
        by: Sequence[str] = (),
        summed: str = "",
    ) -> Layout:
        """Columns are given by name or path; a filter as `COLUMN=VALUE` or `COLUMN~WORDS`."""
        if len(by) > 2 or (summed and not by):
            raise BadInput("Totals are by one or two columns. Give --by once or twice.")
        layout = self.first_layout(WRITTEN_COLUMNS)
        if columns:
            layout = replace(
                layout, columns=self.columns.named_apart(list(map(self.columns.written, columns)))
            )
        filters = [await filter_written(self.table, self.columns, condition) for condition in where]
        for each in dict.fromkeys(filters):
            layout = layout.with_filter(each)
        return replace(
            layout,
            sort=self.columns.written(sort) if sort else None,
            descending=descending,
            groups=tuple(map(self.columns.written_group, by)),
            measure=self.columns.written(summed) if summed else None,
        )

    async def page(self, layout: Layout, size: int = PAGE_ROWS) -> Page:
        page = await read_page(self._view, layout, size)
        shown = {column.path for column in layout.columns}
        left_out = sum(column.path not in shown for column in self.columns.ranked)
        return replace(page, left_out=left_out, addable=len(self.columns.addable(layout.columns)))

    async def whole(self, layout: Layout, most: int | None = None) -> Page:
        """All its rows, up to `most`, or else up to the limit on a query's."""
        page = await self.page(replace(layout, offset=0), most or self._most_rows)
        size = len(page.rows)
        is_cut = size < page.total if page.total is not None else size >= self._most_rows
        if is_cut and not (layout.groups or page.partial or size == most):
            among = f" of {page.total:,}" if page.total else ""
            return replace(page, partial=f"it has only the first {size:,}{among} instances")
        return page

    def with_coordinates(self, layout: Layout) -> Layout:
        """For a page that plots them, if the class has any."""
        shown = {column.path for column in layout.columns}
        missing = [column for column in coordinate_columns(self.columns.offered) if column.path not in shown]
        if layout.groups or not missing:
            return layout
        return replace(layout, columns=self.columns.named_apart([*layout.columns, *missing]))

    def captions(self, page: Page) -> list[str]:
        """For a document: the class, what is shown of it, and the filters."""
        name = self._view.labels.get(self.table.iri) or local_name(self.table.iri)
        filters = [f"{one.column.name}: {in_words(one, page.labels)}" for one in page.view.filters]
        said = " · ".join([headline(page), *filters])
        return [name, said[:1].upper() + said[1:], *page.warnings]

    async def facet(self, layout: Layout, column: Column) -> Facet:
        return await read_facet(self._view, layout, column)

    async def sparql(self, layout: Layout) -> str:
        return await to_sparql(self._view, Selections(self._view, layout).for_editor())


def headline(page: Page) -> str:
    layout, size = page.view, len(page.rows)
    among = "instances" if page.total is None else counted(page.total, "instance")
    if layout.groups:
        return f"{figure_name(layout)} by {' and '.join(c.name for c in layout.groups)}, over {among}"
    if page.total == size:
        return among
    if not size:
        return f"none of {among}"
    rows = f"{layout.offset + 1:,} to {layout.offset + size:,}"
    return f"instances {rows}" if page.total is None else f"{rows} of {among}"


def as_shown(page: Page) -> Result:
    """Several values stand in one cell, by their labels."""
    is_mixed = len({term.language for row in page.rows for cell in row for term in cell} - {""}) > 1

    def shown(cell: Cell) -> Term | None:
        if len(cell) > 1 or (cell and cell[0].language and not is_mixed):
            return _joined(cell, page)
        return next(iter(cell), None)

    rows = [tuple(map(shown, row)) for row in page.rows]
    return Result("rows", tuple(page.header), rows, partial=page.partial)


def lists_in(page: Page) -> dict[Term, list[str]]:
    """The values of each cell of `as_shown` that has several. A value may have a semicolon of its own."""
    cells = (cell for row in page.rows for cell in row if len(cell) > 1)
    return {_joined(cell, page): [name_of(term, page.labels) for term in cell] for cell in cells}


def _joined(cell: Cell, page: Page) -> Term:
    return literal("; ".join(name_of(term, page.labels) for term in cell))


def as_text_table(page: Page) -> Result:
    """As shown, with each link by its label. The instance itself keeps its IRI."""

    def named(term: Term | None) -> Term | None:
        return (
            literal(page.labels[term.value]) if term and term.is_iri and term.value in page.labels else term
        )

    result, kept = as_shown(page), 0 if page.view.groups else 1
    return replace(result, rows=[(*row[:kept], *map(named, row[kept:])) for row in result.rows])


def as_written(page: Page) -> Result:
    """With IRIs in full, and beside each link the name that the screen gives it."""
    names = ["instance", *names_of(page.view.columns)]
    if page.view.groups:
        names = [variable_for(page.header[0]), *page.header[1:]]
    links = (term for row in page.rows for cell in row for term in cell if term.is_iri)
    labels = {term.value: name_of(term, page.labels) for term in links}

    def written(cell: Cell) -> Term | None:
        if len(cell) <= 1:
            return next(iter(cell), None)
        text = "; ".join(term.value for term in cell)
        if any(term.is_iri for term in cell):
            labels[text] = "; ".join(name_of(term, page.labels) for term in cell)
        return literal(text)

    rows = [tuple(map(written, row)) for row in page.rows]
    result = Result("rows", tuple(names), rows, partial=page.partial)
    return with_label_columns(result, labels, of_first=None if page.view.groups else page.labels)
