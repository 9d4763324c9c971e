"""Counts a run's calls, invalid queries and sources used, as the SPARQL-MCP and KGVoyager papers do."""

from collections.abc import Iterable, Iterator, Sequence

from triplescope.agent.evaluation.store import Measures
from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.runs import RunState
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.query import QUERY_TOOLS
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Plan
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.services import unwrapped
from triplescope.grounding.sparql.writer import undeclared_prefixes
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Mode

VALID = "valid"
ERROR_KINDS = {
    "syntax": "does not parse",
    "prefix": "unknown prefix",
    "braces": "unmatched braces",
    "service": "bad SERVICE",
    "cut_off": "cut at the token limit",
    "timeout": "timed out",
    "rejected": "rejected by the source",
}


def measure_run(
    started: ev.RunStarted, events: Sequence[ev.RunEvent], context: Context, seconds: float
) -> Measures:
    state, verdicts = RunState(started), []
    seen: list[tuple[str, str]] = []
    replies: list[ev.SourceReplied] = []
    targets: list[list[str]] = []
    for event in events:
        if isinstance(event, ev.SourceReplied):
            replies.append(event)
        elif isinstance(event, ev.ModelReplied):
            replies.clear()
            if state.mode == Mode.GUIDED and state.writes_query and event.finish_reason == "length":
                verdicts.append("cut_off")
        elif isinstance(event, ev.ToolFinished) and state.pending:
            call = state.pending[0]
            for query, database in _query_in(call, event):
                signature = (" ".join(token.text for token in code_tokens(query)), database)
                # To hand in a query that was tried is not to write another.
                if call.name != "answer" or not (signature in seen or _was_run(state, query)):
                    seen.append(signature)
                    verdicts.append(_verdict(event.sparql or query, event, replies, context.graph.prefixes))
                targets.append(_consulted(context, query, database, replies))
            replies.clear()
        state.apply(event)
    return Measures(
        calls=[call.name for call, _ in state.finished_calls],
        queries=verdicts,
        repeated=len(seen) - len(set(seen)),
        model_calls=sum(isinstance(e, ev.ModelReplied) and ev.is_from_the_model(e) for e in events),
        tokens=state.tokens,
        seconds=round(seconds, 3),
        consulted=sorted({name for names in targets for name in names}),
        final=targets[-1] if targets and state.finished and state.finished.status == "answered" else [],
        mode=str(state.mode),
    )


def source_names(names: Iterable[str]) -> list[str]:
    """Files that are read as one store go by one name."""
    return sorted({part for name in names for part in name.split(" + ")})


def _consulted(context: Context, query: str, database: str, replies: Sequence[ev.SourceReplied]) -> list[str]:
    if not (replies and replies[0].result):
        return []
    if plan := replies[0].result.get("plan"):
        return source_names(use.name for use in ev.from_payload(plan, Plan).sources if use.requests)
    lone = unwrapped(parse(query))
    try:
        return source_names([context.name_of(lone.service if lone else database)])
    except BadInput:
        return []


def _query_in(call: ev.ToolCall, end: ev.ToolFinished) -> Iterator[tuple[str, str]]:
    """The query and the database that the call names, if it is one that runs a query."""
    if call.name == "run_form" and end.sparql:
        yield end.sparql, ""
    elif call.name in (*QUERY_TOOLS, "answer"):
        try:
            given = registry.TOOLS[call.name].accept(parse_arguments(call.arguments) or {})
        except BadInput:
            return
        yield str(given.get("query") or given.get("sparql") or ""), str(given.get("database", ""))


def _was_run(state: RunState, query: str) -> bool:
    return any(end.sparql == query for _, end in state.finished_calls)


def _verdict(
    query: str, end: ev.ToolFinished, replies: Sequence[ev.SourceReplied], prefixes: Prefixes
) -> str:
    # The model's own query is the first that a call sends; the doctor's come after it.
    if not end.failed or (replies and not replies[0].error):
        return VALID
    if replies and replies[0].error_kind == "timeout":
        return "timeout"
    tokens, errors = code_tokens(query), parse(query, prefixes.namespaces).errors
    texts = [token.text for token in tokens]
    services = [token.end for token in tokens if token.keyword == "SERVICE"]
    if not errors:
        return VALID if end.refused else "service" if services else "rejected"
    if texts.count("{") != texts.count("}"):
        return "braces"
    if any(0 <= errors[0].start - place <= 1 for place in services):
        return "service"
    blamed = query[errors[0].start : errors[0].end].partition(":")
    is_unknown = blamed[1] and blamed[0] in set(undeclared_prefixes(query)) - prefixes.namespaces.keys()
    return "prefix" if is_unknown else "syntax"
