"""The tools that run SPARQL, and those that end a run."""

import re
from dataclasses import replace
from functools import partial

import msgspec

from triplescope.agent.answers.ambiguity import MAX_OPTIONS
from triplescope.agent.answers.outcome import is_empty
from triplescope.agent.answers.review import review
from triplescope.agent.tools.base import DATABASE, BadCall, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.errors import BadInput, GroundingError, error_of_kind
from triplescope.grounding.common.text import one_line
from triplescope.grounding.doctor.checked_query import Reply, run_checked
from triplescope.grounding.doctor.diagnose import diagnose, invented_terms
from triplescope.grounding.doctor.model import Diagnosis, diagnosis_lines
from triplescope.grounding.doctor.porting.extensions import SELF_CONTAINED
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, found_nothing, iris_in
from triplescope.grounding.paths.describe import Describer
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.services import service_names, unwrapped
from triplescope.grounding.sparql.writer import declared_prefixes, with_declarations

ROWS_SHOWN = 10
_FENCE = re.compile(r"\A\s*```\w*\n(.*?)\s*```\s*\Z", re.DOTALL)


async def execute_query(context: Context, query: str, database: str = "") -> ToolResult:
    graph, sparql = await _placed(context, query, database)
    if context.is_draft:
        return await _drafted(graph, sparql)
    lines: list[str] = []

    async def describe_rows(reply: Reply) -> None:
        if isinstance(reply, Result):
            lines.extend(await _rows(graph, sparql, reply))

    doctor = partial(_diagnosis, context, graph) if context.with_doctor else None
    reply, diagnosis, findings = await run_checked(graph.source, sparql, doctor, describe_rows)
    if isinstance(reply, GroundingError):
        failure = error_of_kind(reply.kind, "\n".join([str(reply), *diagnosis_lines(diagnosis)]))
        failure.repair = diagnosis.repaired or ""
        raise failure
    warnings = tuple(finding.message for finding in findings)
    outcome = ToolResult("", reply.size + (", partial" if reply.partial else ""), sparql=sparql, result=reply)
    if found_nothing(reply):
        outcome = replace(outcome, fruitless=True, code="empty")
    if is_empty(sparql, reply):
        outcome = replace(outcome, statement=" ".join(finding.message for finding in diagnosis.findings))
    elif not outcome.fruitless or diagnosis.repaired:  # That a pattern matches nothing is what “no” means.
        outcome = replace(outcome, warnings=warnings)
    if outcome.fruitless:
        lines += diagnosis_lines(diagnosis)
    elif warnings:
        lines[1:1] = (f"Warning: {warning}" for warning in warnings)  # Before the rows, which may be cut.
        lines += diagnosis_lines(msgspec.structs.replace(diagnosis, findings=[], trail=[]))
    repair = diagnosis.repaired if outcome.fruitless or warnings else ""
    return replace(outcome, text="\n".join(lines), repair=repair or "", other_source=diagnosis.source)


async def _drafted(graph: Graph, sparql: str) -> ToolResult:
    if errors := parse(sparql).errors:
        raise BadInput(" ".join(error.message for error in errors[:3]))
    lines = await invented_terms(graph, sparql) or ["It is valid. If it answers the question, call answer."]
    return ToolResult("\n".join(["Not run, as only a draft is wanted.", *lines]), "draft", sparql=sparql)


async def _diagnosis(context: Context, graph: Graph, sparql: str, outcome: Reply) -> Diagnosis:
    async def source_with(terms: set[str], query: str) -> tuple[str, str] | None:
        reply = await context.look_up(
            "other_source", database=graph.source.name, terms=sorted(terms), query=query
        )
        return (reply["source"], reply["outcome"]) if reply else None

    return await diagnose(graph, sparql, outcome, source_with)


async def _placed(context: Context, query: str, database: str) -> tuple[Graph, str]:
    """The graph that is to run the query, and the query as it gets it."""
    query = _FENCE.sub(r"\1", query).strip()
    if lone := unwrapped(parse(query)):
        query, database = lone.query, lone.service
    graph = await context.graph_of(database)
    sparql = with_declarations(query, graph.prefixes)
    if check(sparql).uses_service:
        _require_listed(context, sparql)
        if graph is not context.graph:
            raise BadInput("Give each database a SERVICE of its own, side by side, and name no database.")
    return graph, sparql


def _require_listed(context: Context, sparql: str) -> None:
    """Refuses a SERVICE outside the catalog, even one that the user allowed for their own queries."""
    listed = context.databases.listed
    for name in service_names(sparql):
        if name not in SELF_CONTAINED and not any(name in (info.name, info.location) for info in listed):
            known = ", ".join(
                f"<{info.location if info.kind == 'endpoint' else info.name}>" for info in listed
            )
            raise BadInput(
                f"SERVICE {one_line(name or 'there', 80)} is not in the catalog, so it is not contacted. "
                + (f"Use one of: {known}." if known else "Query this graph alone.")
            )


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
    if len(result.rows) > 1 and result.columns:
        lines.append(_column_counts(result))
    return lines


def _column_counts(result: Result) -> str:
    """Distinct and unbound counts. They reveal a repeating join, or an OPTIONAL that never matches."""
    counts = (
        f"?{name} {len(set(column) - {None}):,} distinct, {column.count(None):,} unbound"
        for name, column in zip(result.columns, zip(*result.rows, strict=True), strict=True)
    )
    return f"In {f'the first {len(result.rows):,}' if result.omitted else 'all'} rows: {'; '.join(counts)}."


async def answer(context: Context, sparql: str, answer: str = "", database: str = "") -> ToolResult:
    outcome = await execute_query(context, sparql, database)
    graph = (await _placed(context, sparql, database))[0]
    if invented := await invented_terms(graph, outcome.sparql):
        said = [line for line in invented if line not in outcome.text and not outcome.other_source]
        refusal = BadCall(
            "\n".join(
                ["That is not accepted, as it names what the graph does not have.", *said, outcome.text]
            )
        )
        refusal.repair = outcome.repair
        raise refusal
    question = f"{context.subject.earlier} {context.subject.question}" if context.subject else ""
    reviewed = await review(graph, question, outcome.sparql, outcome.result, answer)
    if context.is_draft:
        return replace(outcome, text="Kept as a draft, and not run.", ends_run="drafted", review=reviewed)
    return replace(outcome, ends_run="answered", review=reviewed)


async def cancel(context: Context, reason: str = "") -> ToolResult:
    return ToolResult("Cancelled.", "gave up", ends_run="cancelled", statement=reason)


async def ask_user(context: Context, question: str, options: str) -> ToolResult:
    choices = tuple(dict.fromkeys(one_line(part.strip(), 200) for part in options.split("|") if part.strip()))
    if not 1 < len(choices) <= MAX_OPTIONS:
        raise BadCall(f"Give from 2 to {MAX_OPTIONS} options in one string, with | between them.")
    text = "Asked. If no reply follows, take the likeliest, and say which in your answer."
    return ToolResult(text, "asked", statement=one_line(question, 300), options=choices)


ASK_USER = Tool(
    "ask_user",
    "Ask which thing was meant, only if the graph fits several readings equally well.",
    (Parameter("question", "A short question"), Parameter("options", "The choices, with | between them")),
    ask_user,
)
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
    ASK_USER,
)
QUERY_TOOLS = tuple(tool.name for tool in TOOLS if tool.handler is execute_query)
