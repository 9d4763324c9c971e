"""The rules that need no summary. Every query that finds rows meets them, so the others are not imported."""

from triplescope.grounding.doctor import misleading_rows
from triplescope.grounding.doctor.engine_faults import check_engine
from triplescope.grounding.doctor.expression_errors import check_expressions
from triplescope.grounding.doctor.misleading_rows import check_unbound
from triplescope.grounding.doctor.model import Finding
from triplescope.grounding.doctor.query_context import Prober, QueryContext
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.sparql.lexer import column_of, line_of


async def quick_warnings(graph: Graph, text: str, result: Result) -> list[Finding]:
    """What the rules that need no summary find in a query that gave `result`. No repair is tried."""
    context = QueryContext(text, Prober(graph))
    query = context.parsed.query
    if query is None or context.parsed.errors or any(node.op == "SERVICE" for node in query.walk()):
        return []
    context.prober.found_nothing = found_nothing(result)
    faults = []
    for rule in (check_unbound, check_engine, check_expressions):
        faults += [(d.code, d.message, d.offset) for d in await rule(context) if not d.is_hint]
    for problem in (
        *misleading_rows.cross_products(context),
        *await misleading_rows.inflated_counts(context),
    ):
        faults.append((problem.code, problem.message, problem.start))
    return [
        Finding("warning", code, message, line_of(text, offset), column_of(text, offset))
        for code, message, offset in faults
    ]
