"""The tools that run SPARQL, and those that end a run."""

import re
from dataclasses import replace

from agent.tools.base import Outcome, Parameter, Tool
from grounding.doctor.describe import for_a_model
from grounding.doctor.diagnose import diagnose
from grounding.errors import BadInput, GroundingError, SourceUnreachable, error_of_kind
from grounding.graph import Graph
from grounding.labels import labels_for
from grounding.paths.describe import Describer
from grounding.prefixes import Prefixes
from grounding.results.result import Result, found_nothing, iris_in
from grounding.sparql.guard import check
from grounding.sparql.prologue import declared_prefixes, with_declarations

ROWS_SHOWN = 10
_FENCE = re.compile(r"\A\s*```\w*\n(.*?)\s*```\s*\Z", re.DOTALL)


async def execute_query(graph: Graph, query: str) -> Outcome:
    sparql = with_declarations(_FENCE.sub(r"\1", query).strip(), graph.prefixes)
    if check(sparql).uses_service:
        raise BadInput("SERVICE is not available. Query this graph alone.")
    try:
        result = await graph.source.run(sparql)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        said = await _diagnosis(graph, sparql, error)
        raise error_of_kind(error.kind, "\n".join([str(error), *said])) from None
    shown = result.rows[:ROWS_SHOWN]
    prefixes = Prefixes(graph.prefixes.namespaces | declared_prefixes(sparql))
    describer = Describer(prefixes, await labels_for(graph, iris_in(shown)))
    lines = [result.size + (f", the first {len(shown)} shown" if len(shown) < result.row_count else "")]
    if result.partial:
        lines.append(f"Partial: {result.partial}.")
    if shown:
        lines.append(" | ".join(f"?{name}" for name in result.columns))
        lines += (" | ".join(map(describer.term, row)) for row in shown)
    if found_nothing(result):
        lines += await _diagnosis(graph, sparql, result)
    headline = result.size + (", partial" if result.partial else "")
    return Outcome("\n".join(lines), headline, sparql=sparql, result=result)


async def _diagnosis(graph: Graph, sparql: str, outcome: Result | GroundingError) -> list[str]:
    return for_a_model(await diagnose(graph, sparql, outcome))


async def answer(graph: Graph, sparql: str, answer: str = "") -> Outcome:
    return replace(await execute_query(graph, sparql), ends_run="answered", statement=answer)


async def cancel(graph: Graph, reason: str = "") -> Outcome:
    return Outcome("Cancelled.", "gave up", ends_run="cancelled", statement=reason)


TOOLS = (
    Tool(
        "execute_query",
        "Run a read-only SPARQL query and see the first rows.",
        (Parameter("query", "The SPARQL query", aliases=("sparql",)),),
        execute_query,
    ),
    Tool(
        "answer",
        "Finish with the query that answers the question. It is run once more.",
        (
            Parameter("sparql", "The final SPARQL query", aliases=("query",)),
            Parameter("answer", "The answer, in one sentence", required=False),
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
