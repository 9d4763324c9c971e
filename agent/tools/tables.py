"""The tool that shows a class as a table, or its totals."""

from collections.abc import Sequence
from functools import partial

from triplescope.agent.tools.base import DATABASE, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.lookup import resolve
from triplescope.grounding.results import formats
from triplescope.grounding.schema.profile import profile_class
from triplescope.grounding.tables.instances import InstanceTables, as_text_table, headline

_ROWS = 50
_MAX_CHARACTERS = 20_000


async def instances(
    context: Context,
    class_iri: str,
    columns: Sequence[str] = (),
    where: Sequence[str] = (),
    sort: str = "",
    descending: bool = False,
    by: Sequence[str] = (),
    sum: str = "",
    database: str = "",
) -> ToolResult:
    graph = await context.graph_of(database)
    class_iri = await resolve(graph, class_iri, "class")
    tables = await InstanceTables.of(graph, class_iri, _ROWS, partial(profile_class, graph))
    page = await tables.page(await tables.layout_of(columns, where, sort, descending, by, sum), _ROWS)
    lines = [headline(page), *page.warnings]
    if page.partial:
        lines.append(f"Partial: {page.partial}.")
    lines += formats.table(as_text_table(page), graph.prefixes)
    return ToolResult("\n".join(lines), headline(page), code="ok" if page.rows else "empty")


_PARAMETERS = (
    Parameter("class_iri", "The class's IRI or name"),
    Parameter("columns", "Names of columns, or paths such as ex:a/^ex:b", False, "array"),
    Parameter(
        "where", "Each as COLUMN=VALUE, COLUMN=LOW..HIGH, COLUMN=missing or COLUMN~WORDS", False, "array"
    ),
    Parameter("sort", "A column", False),
    Parameter("descending", "Sort in reverse", False, "boolean"),
    Parameter(
        "by", "One or two columns for totals; a date may end in :year, :month or :decade", False, "array"
    ),
    Parameter("sum", "With by, the column to add up instead of counting", False),
    DATABASE,
)
TOOLS = (
    Tool("instances", "Show a class as a table, or its totals.", _PARAMETERS, instances, _MAX_CHARACTERS),
)
