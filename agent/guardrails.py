"""The rules that stop a run at its limits and refuse a repeated or hopeless tool call."""

import json
from dataclasses import replace

from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.runs import FORM_TOOLS, RunState
from triplescope.agent.tools import registry
from triplescope.agent.tools.base import ToolResult
from triplescope.agent.tools.query import QUERY_TOOLS
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.sessions.events import RunCode, SentBack, ToolCall
from triplescope.sessions.modes import Mode

TIME_UP = "The run reached its limit of time."
EMPTY_QUERIES_IN_A_ROW = 2


def limit_reached(state: RunState) -> tuple[RunCode, str] | None:
    """The limit's code, and a message about it."""
    started = state.started
    if state.turns >= started.max_turns:
        return "turn_limit", f"The model reached its limit of {state.turns} turns."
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
    return [name for name in state.tool_names if name not in (*QUERY_TOOLS, "answer", "cancel", "ask_user")]


def refusal(state: RunState, call: ToolCall) -> str:
    """Why the call is not run; empty if it may be."""
    signature = _signature(state, call)
    for number, (earlier, end) in enumerate(state.finished_calls, start=1):
        if (
            call.name not in ("answer", *FORM_TOOLS)
            and not end.refused
            and signature
            and _signature(state, earlier) == signature
        ):
            return (
                f"Not run: this repeats call {number}, which gave “{end.headline}”. "
                f"Do something else, or call answer."
            )
    if call.name == "ask_user" and any(c.name == call.name and not e.failed for c, e in state.finished_calls):
        return "Not run: the user was asked once already. Take the likeliest reading."
    if call.name in QUERY_TOOLS and must_explore(state) and not _takes_the_repair(state, signature):
        return (
            "Not run: the last two queries found nothing, so change approach. "
            f"Use the repair if one was given, or first call one of: {', '.join(explorers(state))}."
        )
    return ""


def checked_answer(state: RunState, call: ToolCall, result: ToolResult) -> ToolResult:
    """Sends a doubtful query or sentence back to the model once. After that, the user is warned."""
    if result.ends_run != "answered":
        return result
    earlier = [(c.name, end) for c, end in state.finished_calls]
    same = [(name, end) for name, end in earlier if end.sparql == result.sparql]
    is_users = call.id in state.users_calls
    # In form mode code wrote the query, and the model could do nothing about a warning.
    can_mend = state.mode in (Mode.TOOLS, Mode.GUIDED) and not is_users and not limit_reached(state)
    if result.fruitless and result.repair and not any(name == "answer" for name, _ in same):
        if not (is_users and result.form):
            return _sent_back(
                result, "query", "Use the repair, or call answer with the same query to insist."
            )
    elif can_mend and result.warnings and not any(end.warnings for _, end in same):
        advice = "Mend what the warning says, or call answer with the same query to insist."
        return _sent_back(result, "query", advice)
    # A guided model is small: asked again, it is likelier to lose its query than to mend its sentence.
    may_reword = (
        can_mend and state.mode == Mode.TOOLS and not any(e.sent_back == "sentence" for _, e in earlier)
    )
    if may_reword and result.review.unsupported:
        advice = (
            f"The rows do not support {result.review.unsupported} in your sentence. "
            "Call answer again and say only what they show, or mend the query."
        )
        return _sent_back(result, "sentence", advice)
    return replace(result, text="\n".join([result.text, *(f"Warning: {w}" for w in result.review.warnings)]))


def _sent_back(result: ToolResult, what: SentBack, advice: str) -> ToolResult:
    text = f"Not accepted yet. {advice}\n{result.text}"
    return replace(result, text=text, ends_run=None, failed=True, code="bad_call", sent_back=what)


def _signature(state: RunState, call: ToolCall) -> tuple[object, ...] | None:
    tool, given = registry.TOOLS.get(call.name), parse_arguments(call.arguments)
    if call.name in state.started.mounted and given is not None:
        return call.name, "", json.dumps(given, sort_keys=True)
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
