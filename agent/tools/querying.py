"""The tools that run SPARQL, and those that end a run."""

import re
from dataclasses import replace

from agent.tools.base import Outcome, Parameter, Tool
from grounding.errors import BadInput
from grounding.graph import Graph
from grounding.labels import labels_for
from grounding.paths.describe import Describer
from grounding.prefixes import Prefixes
from grounding.results.result import iris_in
from grounding.sparql.guard import check
from grounding.sparql.prologue import declared_prefixes, with_declarations

ROWS_SHOWN = 10
_FENCE = re.compile(r"\A\s*```\w*\n(.*?)\s*```\s*\Z", re.DOTALL)


async def execute_query(graph: Graph, query: str) -> Outcome:
    sparql = with_declarations(_FENCE.sub(r"\1", query).strip(), graph.prefixes)
    if check(sparql).uses_service:
        raise BadInput("SERVICE is not available. Query this graph alone.")
    result = await graph.source.run(sparql)
    shown = result.rows[:ROWS_SHOWN]
    prefixes = Prefixes(graph.prefixes.namespaces | declared_prefixes(sparql))
    describer = Describer(prefixes, await labels_for(graph, iris_in(shown)))
    lines = [result.size + (f", the first {len(shown)} shown" if len(shown) < result.row_count else "")]
    if result.partial:
        lines.append(f"Partial: {result.partial}.")
    if shown:
        lines.append(" | ".join(f"?{name}" for name in result.columns))
        lines += (" | ".join(map(describer.term, row)) for row in shown)
    elif result.kind != "boolean":
        lines.append("Check each link's direction and each value's form with the explore tools.")
    headline = result.size + (", partial" if result.partial else "")
    return Outcome("\n".join(lines), headline, sparql=sparql, result=result)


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
