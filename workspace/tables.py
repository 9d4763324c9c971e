"""A class of a workspace as a table, and that table as rows to show or to write."""

from collections.abc import Sequence

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.results.rows import with_label_columns
from triplescope.grounding.tables import reading
from triplescope.grounding.tables.columns import Columns, classes_for, variable_for
from triplescope.grounding.tables.model import PAGE_ROWS, Cell, Column, Facet, Table, View
from triplescope.grounding.tables.queries import TableQueries, names_of
from triplescope.workspace.workspace import Workspace

SHOWN_COLUMNS = 8
WRITTEN_COLUMNS = 40


class InstanceTables:
    """Tables of one class."""

    def __init__(self, graph: Graph, class_iri: str, most_rows: int) -> None:
        self.graph, self._class_iri, self._most_rows = graph, class_iri, most_rows
        self.columns = Columns(graph, classes_for(graph, class_iri))

    @classmethod
    async def of(cls, workspace: Workspace, class_name: str) -> "InstanceTables":
        graph = await workspace.summarised_graph()
        class_iri = await workspace.resolve(class_name, "class")
        if not (classes := classes_for(graph, class_iri)):
            name = one_line(graph.prefixes.shorten(class_iri))
            raise BadInput(f"Nothing has the class {name}. `schema` lists those that have instances.")
        for entry in [entry for entry in classes if entry.properties is None][:SHOWN_COLUMNS]:
            await workspace.read_class(entry)
        return cls(workspace.graph, class_iri, workspace.settings.limits.rows)

    def first_view(self, most: int = SHOWN_COLUMNS) -> View:
        return View(self._class_iri, self.columns.main(most)[0])

    def view_of(self, columns: Sequence[str] = (), where: Sequence[str] = (), sort: str = "") -> View:
        """Columns are given by name or path; a filter as `COLUMN=TEXT`."""
        view = self.first_view(WRITTEN_COLUMNS)
        if columns:
            view = replace(view, columns=self.columns.named_apart(list(map(self.columns.written, columns))))
        for condition in where:
            name, sign, text = condition.partition("=")
            if not (sign and text):
                raise BadInput(f"“{one_line(condition, 60)}” is no filter. Write it as COLUMN=VALUE.")
            view = view.toggled(
                reading.filter_from(self.columns.written(name.strip()), text.strip(), self.graph)
            )
        return replace(view, sort=self.columns.written(sort) if sort else None)

    async def page(self, view: View, size: int = PAGE_ROWS) -> Table:
        table = await reading.read_table(self.graph, view, size)
        shown = {column.path for column in view.columns}
        return replace(
            table, left_out=sum(column.path not in shown for column in self.columns.main(10**6)[0])
        )

    async def whole(self, view: View, most: int | None = None) -> Table:
        """All its rows, up to `most`, or else up to the limit on a query's."""
        table = await self.page(replace(view, offset=0), most or self._most_rows)
        size = len(table.rows)
        is_cut = size < table.total if table.total is not None else size >= self._most_rows
        if is_cut and not (view.groups or table.partial or size == most):
            among = f" of {table.total:,}" if table.total else ""
            return replace(table, partial=f"it has only the first {size:,}{among} instances")
        return table

    async def facet(self, view: View, column: Column) -> Facet:
        return await reading.read_facet(self.graph, view, column)

    def sparql(self, view: View) -> str:
        return TableQueries(self.graph, view).for_editor()


def headline(table: Table) -> str:
    view, size = table.view, len(table.rows)
    among = "instances" if table.total is None else counted(table.total, "instance")
    if view.groups:
        return f"{reading.figure_name(view)} by {' and '.join(c.name for c in view.groups)}, over {among}"
    if table.total == size:
        return among
    return f"{view.offset + 1:,} to {view.offset + size:,} of {among}" if size else f"none of {among}"


def as_shown(table: Table) -> Result:
    """Several values stand in one cell, by their labels."""

    is_mixed = len({term.language for row in table.rows for cell in row for term in cell} - {""}) > 1

    def shown(cell: Cell) -> Term | None:
        if len(cell) == 1 and cell[0].language and not is_mixed:
            return literal(cell[0].value)
        return reading.joined(cell, (reading.name_of(term, table.labels) for term in cell))

    return Result(
        "rows", tuple(table.header), [tuple(map(shown, row)) for row in table.rows], partial=table.partial
    )


def as_written(table: Table) -> Result:
    """With IRIs in full, and their labels in columns beside them."""
    names = ["instance", *names_of(table.view.columns)]
    if table.view.groups:
        names = [variable_for(table.header[0]), *table.header[1:]]
    labels = dict(table.labels)

    def written(cell: Cell) -> Term | None:
        term = reading.joined(cell, (term.value for term in cell))
        if term and len(cell) > 1 and any(one.is_iri and one.value in table.labels for one in cell):
            labels[term.value] = "; ".join(reading.name_of(one, table.labels) for one in cell)
        return term

    rows = [tuple(map(written, row)) for row in table.rows]
    result = Result("rows", tuple(names), rows, partial=table.partial)
    return with_label_columns(result, labels)
