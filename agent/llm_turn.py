"""One call to the model: builds the request, turns the reply into events, and adapts to server errors."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from triplescope.agent import guided
from triplescope.agent.form import replies, requests
from triplescope.agent.form.choosing import Choosing
from triplescope.agent.form.steps import BEFORE_THE_BRIEF, next_step, to_check
from triplescope.agent.llm.protocol import NO_THINKING, ModelError, Reply, Request
from triplescope.agent.prompts import CHARACTERS_PER_TOKEN, CUT_OFF, REMINDER, messages_of, reply_tokens
from triplescope.agent.runs import RunState
from triplescope.sessions.events import ModelReminded, ModelReplied, RunAdjusted, RunEvent, ToolCall
from triplescope.sessions.modes import Mode, Purpose

MAX_CALLS_PER_TURN = 8
MAX_TURNS_WITHOUT_CALL = 3
_ATTEMPTS = {"overflow": 4, "cut": 4, "broke_off": 2}
_REMINDERS = {"guided": "Reply with one action, as JSON."}
_GUIDED_TOKENS = {True: 700, False: 200}
_TOO_LONG = {
    "overflow": "The request did not fit the server's context",
    "cut": "The server cut the prompt without saying so",
}
_GRAMMAR_FORMS = ("structured_outputs", "grammar", "none")
"""In the order in which they are tried on a server that does not say what it is."""
_FENCED = re.compile(r"```\w*\n(.+?)```", re.DOTALL)


def request_for(state: RunState) -> Request:
    request = _request_in_mode(state)
    return msgspec.structs.replace(request, max_tokens=reply_tokens(state)) if _thinks(state) else request


def _thinks(state: RunState) -> bool:
    return any(adjustment.thinks for adjustment in state.adjustments)


def _request_in_mode(state: RunState) -> Request:
    if state.mode == Mode.MCP:
        return Request([], [], 0)
    if state.mode == Mode.FORM:
        return requests.request_for(state)
    if state.mode != Mode.GUIDED:
        return Request(messages_of(state), state.started.tools, reply_tokens(state))
    tokens = min(reply_tokens(state), _GUIDED_TOKENS[state.writes_query])
    if state.writes_query:
        return Request(messages_of(state, guided.INSTRUCTION), [], tokens, dict(NO_THINKING))
    return Request(
        messages_of(state, guided.action_instruction(state)),
        [],
        tokens,
        guided.action_constraint(state) | NO_THINKING,
    )


def digest_of(request: Request) -> str:
    return hashlib.sha256(msgspec.json.encode(request, order="sorted")).hexdigest()[:16]


def events_of(state: RunState, request: Request, reply: Reply) -> Iterator[RunEvent]:
    """The events that a reply leads to. Apply each to `state` before taking the next."""
    run, is_cut = state.started.run, reply.finish_reason == "length"
    calls, wants_query, purpose = reply.calls, False, None
    fields: dict[str, Any] = msgspec.structs.asdict(reply)
    text = (reply.content or reply.reasoning).strip()
    # Some models cannot be told not to think, and some servers do not show the thoughts.
    has_begun = replies.is_form(reply.content) if state.mode == Mode.FORM else reply.content
    only_thought = (
        is_cut and not has_begun and state.mode != Mode.TOOLS and request.max_tokens < reply_tokens(state)
    )
    if only_thought:
        calls, wants_query = [], state.mode == Mode.FORM or state.writes_query
    elif state.mode == Mode.FORM:
        purpose = next_step(choosing := Choosing(state))
        # With no grammar, a model may go straight to its form.
        is_early = purpose in (Purpose.KIND, Purpose.TERMS) and Purpose.FORM not in choosing.said
        if is_early and replies.is_form(text):
            purpose = Purpose.FORM
        if purpose == Purpose.CHECK and (checked := to_check(choosing)):
            fields["about"] = checked.candidate.sparql
        wants_query = purpose in BEFORE_THE_BRIEF
        calls = replies.calls_for(choosing, purpose, text, reply, is_cut=is_cut)
    elif state.mode == Mode.GUIDED:
        calls = []
        if not state.writes_query:
            calls, wants_query = guided.chosen_action(state, text)
        elif (fenced := _FENCED.search(text)) or not is_cut:
            query = fenced[1].strip() if fenced else text
            calls = [ToolCall("", guided.WRITE_QUERY, json.dumps({"query": query}))]
    fields["calls"] = [
        ToolCall(call.id or f"call{len(state.history):03}{number:02}", call.name, call.arguments)
        for number, call in enumerate(calls[:MAX_CALLS_PER_TURN])
    ]
    yield ModelReplied(run, digest_of(request), **fields, wants_query=wants_query, purpose=purpose)
    if only_thought:
        yield RunAdjusted(run, "The model thinks though told not to, so it gets more tokens.", thinks=True)
    elif (
        state.turns_without_call >= MAX_TURNS_WITHOUT_CALL
        and state.started.may_switch
        and state.mode == Mode.TOOLS
    ):
        yield RunAdjusted(run, "The model calls no tool, so it is guided from here.", mode=Mode.GUIDED)
    elif not (calls or wants_query or purpose) and state.turns_without_call < MAX_TURNS_WITHOUT_CALL:
        yield ModelReminded(run, CUT_OFF if is_cut else _REMINDERS.get(state.mode, REMINDER))


def adjustment_for(state: RunState, request: Request, error: ModelError) -> RunAdjusted | None:
    """How the run can go on after the model's error; None if nothing is left to try."""
    run, tried = state.started.run, sum(adjustment.cause == error.kind for adjustment in state.adjustments)
    change = None
    if error.kind == "no_tools" and state.started.may_switch and state.mode == Mode.TOOLS:
        change = RunAdjusted(run, f"{error} Until then, the model is guided.", mode=Mode.GUIDED)
    # Form mode's requests have nothing to leave out.
    elif error.kind in _TOO_LONG and tried < _ATTEMPTS[error.kind] and state.mode != Mode.FORM:
        sent = len(msgspec.json.encode([request.messages, request.tools])) / CHARACTERS_PER_TOKEN
        context = int(min(state.context, sent + request.max_tokens, sent * 4 / 3) * 0.7)
        change = RunAdjusted(run, f"{_TOO_LONG[error.kind]}, so it is shortened.", context=context)
    elif error.kind == "broke_off" and tried < _ATTEMPTS["broke_off"]:
        change = RunAdjusted(run, f"{error} Asking again.")
    elif error.kind == "refused" and state.mode == Mode.FORM and state.grammar_form != "none":
        change = _next_form(state)
    elif state.mode == Mode.FORM and Choosing(state).best:
        change = RunAdjusted(
            run, f"{error} The answer is chosen from the candidates so far.", stops_asking=True
        )
    return msgspec.structs.replace(change, cause=error.kind or "failed", error=str(error)) if change else None


def _next_form(state: RunState) -> RunAdjusted:
    tried = {state.started.grammar_form, *(adjustment.grammar_form for adjustment in state.adjustments)}
    form = next(form for form in _GRAMMAR_FORMS if form not in tried)
    then = "Forms are no longer constrained." if form == "none" else f"Trying it as “{form}”."
    return RunAdjusted(
        state.started.run,
        f"The server refused the grammar as “{state.grammar_form}”. {then}",
        grammar_form=form,
    )
