"""The tools that run SPARQL, and those that end a run."""

import re
from dataclasses import replace

from agent.tools.base import DATABASE, Outcome, Parameter, Tool
from agent.tools.context import Context
from grounding.doctor.describe import for_a_model
from grounding.doctor.diagnose import diagnose, invented_terms
from grounding.errors import BadInput, GroundingError, SourceUnreachable, error_of_kind
from grounding.graph import Graph
from grounding.labels import labels_for
from grounding.paths.describe import Describer
from grounding.prefixes import Prefixes
from grounding.results.result import Result, found_nothing, iris_in
from grounding.sparql.guard import check
from grounding.sparql.parsing.queries import parse
from grounding.sparql.prologue import declared_prefixes, with_declarations
from grounding.sparql.tree import Edit, edited

ROWS_SHOWN = 10
_FENCE = re.compile(r"\A\s*```\w*\n(.*?)\s*```\s*\Z", re.DOTALL)


async def execute_query(context: Context, query: str, database: str = "") -> Outcome:
    query, service = _without_lone_service(_FENCE.sub(r"\1", query).strip())
    graph = await context.graph_of(service or database)
    sparql = with_declarations(query, graph.prefixes)
    if check(sparql).uses_service:
        raise BadInput("SERVICE cannot join sources here. Query this graph alone.")
    try:
        result = await graph.source.run(sparql)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        said = for_a_model(await diagnose(graph, sparql, error)) if context.with_doctor else []
        raise error_of_kind(error.kind, "\n".join([str(error), *said])) from None
    lines = await _rows(graph, sparql, result)
    outcome = Outcome("", result.size + (", partial" if result.partial else ""), sparql=sparql, result=result)
    outcome = replace(outcome, fruitless=found_nothing(result))
    if outcome.fruitless and context.with_doctor:
        diagnosis = await diagnose(graph, sparql, result)
        lines += for_a_model(diagnosis)
        outcome = replace(outcome, has_repair=diagnosis.repaired is not None)
    return replace(outcome, text="\n".join(lines))


def _without_lone_service(query: str) -> tuple[str, str]:
    """A query that is all one SERVICE is that source's own; the catalog then decides if it may be asked."""
    tree = parse(query).query
    elements = tree.where.args if tree and tree.where else []
    if [element.op for element in elements] != ["SERVICE"] or not (url := elements[0].args[0].iri):
        return query, ""
    return edited(query, [Edit(elements[0].start, elements[0].args[1].start, "")]), url


async def _rows(graph: Graph, sparql: str, result: Result) -> list[str]:
    shown = result.rows[:ROWS_SHOWN]
    prefixes = Prefixes(graph.prefixes.namespaces | declared_prefixes(sparql))
    describer = Describer(prefixes, await labels_for(graph, iris_in(shown)))
    lines = [result.size + (f", the first {len(shown)} shown" if len(shown) < result.row_count else "")]
    if result.partial:
        lines.append(f"Partial: {result.partial}.")
    if shown:
        lines.append(" | ".join(f"?{name}" for name in result.columns))
        lines += (" | ".join(map(describer.term, row)) for row in shown)
    return lines


async def answer(context: Context, sparql: str, answer: str = "", database: str = "") -> Outcome:
    outcome = await execute_query(context, sparql, database)
    graph = await context.graph_of(_without_lone_service(sparql)[1] or database)
    if invented := await invented_terms(graph, outcome.sparql):
        said = [line for line in invented if line not in outcome.text]
        raise BadInput(
            "\n".join(
                ["That is not accepted, as it names what the graph does not have.", *said, outcome.text]
            )
        )
    return replace(outcome, ends_run="answered", statement=answer)


async def cancel(context: Context, reason: str = "") -> Outcome:
    return Outcome("Cancelled.", "gave up", ends_run="cancelled", statement=reason)


_QUERY = Parameter("query", "The SPARQL query", aliases=("sparql", "sparql_query", "q"))
_UNLISTED_DATABASE = DATABASE._replace(is_listed=False)
TOOLS = (
    Tool(
        "execute_query",
        "Run a read-only SPARQL query and see the first rows.",
        (_QUERY, _UNLISTED_DATABASE),
        execute_query,
    ),
    Tool("run_sparql", "Run a read-only SPARQL query on a database.", (_QUERY, DATABASE), execute_query),
    Tool(
        "run_sparql_query", "Run a read-only SPARQL query on an endpoint.", (_QUERY, DATABASE), execute_query
    ),
    Tool(
        "answer",
        "Finish with the query that answers the question. It is run once more.",
        (
            Parameter("sparql", "The final SPARQL query", aliases=("query", "sparql_query")),
            Parameter("answer", "The answer, in one sentence", required=False),
            _UNLISTED_DATABASE,
        ),
        answer,
    ),
    Tool(
        "cancel",
        "Give up, if the graph cannot answer the question.",
        (Parameter("reason", "What is missing", required=False),),
        cancel,
    ),
)
QUERY_TOOLS = tuple(tool.name for tool in TOOLS if tool.handler is execute_query)
