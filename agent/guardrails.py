"""The rules that stop a run at its limits and refuse a repeated or hopeless tool call."""

import json

from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.runs import RunState
from triplescope.agent.tools import registry
from triplescope.agent.tools.query import QUERY_TOOLS
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.sessions.events import RunCode, ToolCall

TIME_UP = "The run reached its limit of time."
EMPTY_QUERIES_IN_A_ROW = 2
TURNS_WITH_FALLBACK = 6
"""A model that is small enough for the form seldom finds its way later than this."""


def limit_reached(state: RunState) -> tuple[RunCode, str] | None:
    """The limit's code, and a message about it."""
    started = state.started
    if state.turns >= started.max_turns:
        return "turn_limit", f"The model reached its limit of {state.turns} turns."
    if started.mode == "form" != state.mode and state.turns >= TURNS_WITH_FALLBACK and not state.is_told_more:
        return "turn_limit", "Neither a form nor a query of the model's own gave an answer."
    if state.tokens >= started.max_total_tokens:
        return "token_limit", f"The run reached its limit of {started.max_total_tokens:,} tokens."
    return ("time_limit", TIME_UP) if state.seconds >= started.max_seconds else None


def must_explore(state: RunState) -> bool:
    recent = [(call, end) for call, end in state.finished_calls if not end.refused][-EMPTY_QUERIES_IN_A_ROW:]
    is_stuck = len(recent) == EMPTY_QUERIES_IN_A_ROW and all(
        c.name in QUERY_TOOLS and end.fruitless for c, end in recent
    )
    return is_stuck and bool(explorers(state))


def explorers(state: RunState) -> list[str]:
    return [name for name in state.tool_names if name not in (*QUERY_TOOLS, "answer", "cancel")]


def refusal(state: RunState, call: ToolCall) -> str:
    """Why the call is not run; empty if it may be."""
    signature = _signature(call)
    for number, (earlier, end) in enumerate(state.finished_calls, start=1):
        if (
            call.name not in ("answer", "run_form")
            and not end.refused
            and signature
            and _signature(earlier) == signature
        ):
            return (
                f"Not run: this repeats call {number}, which gave “{end.headline}”. "
                f"Do something else, or call answer."
            )
    if call.name in QUERY_TOOLS and must_explore(state) and not _takes_the_repair(state, signature):
        return (
            "Not run: the last two queries found nothing, so change approach. "
            f"Use the repair if one was given, or first call one of: {', '.join(explorers(state))}."
        )
    return ""


def doubts_answer(state: RunState, sparql: str) -> bool:
    """An empty answer that the doctor can repair is sent back once. If the model insists, it stands."""
    return not any(call.name == "answer" and end.sparql == sparql for call, end in state.finished_calls)


def _signature(call: ToolCall) -> tuple[object, ...] | None:
    tool, given = registry.TOOLS.get(call.name), parse_arguments(call.arguments)
    try:
        accepted = tool.accept(given) if tool and given is not None else None
    except BadInput:
        return None
    if tool is None or accepted is None:
        return None
    return tool.handler, _normalized(str(accepted.pop("query", ""))), json.dumps(accepted, sort_keys=True)


def _normalized(query: str) -> str:
    return " ".join(token.text for token in code_tokens(query))


def _takes_the_repair(state: RunState, signature: tuple[object, ...] | None) -> bool:
    offers = (end.repair for _, end in state.finished_calls)
    return (
        signature is not None
        and bool(signature[1])
        and any(_normalized(offer).endswith(str(signature[1])) for offer in offers)
    )
