"""What the user can do to a paused run. Each is an event, so a replay shows it and a check repeats it."""

import json
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from triplescope.agent.debug.provenance import iris_in_text
from triplescope.agent.debug.timeline import state_of
from triplescope.agent.runs import AgentRun
from triplescope.agent.tools import registry
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import well_formed
from triplescope.sessions import events as ev

MAX_TEXT = 20_000
MANUAL = {"mode": "manual", "model": "you", "server": "", "why_mode": "you play the model"}
_OF_A_MODEL = (
    *("model", "server", "mode", "why_mode", "may_switch", "context", "grammar_form", "temperature"),
    *("max_turns", "max_tokens", "max_total_tokens", "max_seconds", "form_prompt"),
    *("server_kind", "own_temperature", "top_p", "seed", "extra_body"),
)
_SKIPPED = "Not run: the user skipped this call. Do something else."


def checked(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise BadInput(f"That is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    return well_formed(text)


def _written(arguments: Mapping[str, object]) -> str:
    return checked(json.dumps(arguments, ensure_ascii=False))


def edit(run: AgentRun, arguments: Mapping[str, object]) -> ev.RunEvent:
    call = run.pending[0]
    return ev.CallEdited(run.name, ev.ToolCall(call.id, call.name, _written(arguments)))


def skip(run: AgentRun) -> ev.RunEvent:
    return ev.ToolFinished(
        run.name, run.pending[0].id, _SKIPPED, "skipped", refused=True, by_user=True, code="ok"
    )


def replace_result(run: AgentRun, text: str) -> ev.RunEvent:
    text = checked(text)
    if not run.pending:
        return ev.Briefed(run.name, text, iris_in_text(text, run.prefixes), "", by_user=True)
    return ev.ToolFinished(run.name, run.pending[0].id, text, "your result", by_user=True, code="ok")


def play(run: AgentRun, tool: str, arguments: Mapping[str, object]) -> ev.RunEvent:
    call = ev.ToolCall(f"user{len(run.events):05}", tool, _written(arguments))
    return ev.ModelReplied(run.name, "", calls=[call], finish_reason="tool_calls", by_user=True)


def with_questions(started: ev.RunStarted) -> ev.RunStarted:
    """For a run that someone watches. Only a model that calls tools is trusted to word a question itself."""
    if started.mode in ("none", "manual"):
        return started
    tools = registry.definitions(["ask_user"] * (started.mode == "tools"))
    return replace(started, can_ask=True, tools=[*started.tools, *tools])


def reply(run: AgentRun, text: str) -> ev.RunEvent:
    """To the run's open question. A number picks that option."""
    options = run.open_question.options if run.open_question else []
    by_number = {str(number): option for number, option in enumerate(options, start=1)}
    if text.isdecimal() and text not in by_number:
        raise BadInput(f"Type a number from 1 to {len(options)}, or reply in words.")
    return ev.UserReplied(run.name, by_number.get(text) or ev.Option(checked(text)))


def change_prompt(run: AgentRun, prompt: str) -> ev.RunEvent:
    field = "form_prompt" if state_of(run).mode == "form" else "prompt"
    return ev.RunChanged(run.name, "another prompt", {field: checked(prompt), "instruction": ""})


def change_tools(run: AgentRun, names: Sequence[str]) -> ev.RunEvent:
    before = {tool["function"]["name"]: tool for tool in run.current.tools}
    known = {tool["function"]["name"]: tool for tool in registry.definitions(list(registry.TOOLS))} | before
    wanted = [*names, *registry.ALWAYS]
    now = dict.fromkeys([*(name for name in before if name in wanted), *wanted])
    said = [f"without {name}" for name in before if name not in now]
    said += (f"with {name}" for name in now if name not in before)
    return ev.RunChanged(
        run.name, ", ".join(said) or "the same tools", {"tools": [known[name] for name in now]}
    )


def change_model(run: AgentRun, planned: ev.RunStarted | None) -> ev.RunEvent:
    """To the model that `planned` was made for; with None, to the user."""
    if planned is None:
        return ev.RunChanged(run.name, "you play the model", dict(MANUAL))
    changes = {name: getattr(planned, name) for name in _OF_A_MODEL}
    return ev.RunChanged(run.name, f"model {planned.model}, in {planned.mode} mode", changes)


YOUR_TURN = "your turn"
_ENDINGS = ("answer", "cancel", "run_form")


def reason_to_pause(run: AgentRun, points: ev.Breakpoints) -> str:
    """Asked after each thing that the agent does; empty if it may go on."""
    if run.open_question:
        return "a question for you"
    last = run.events[-1] if run.events else None
    done = next((step for step in run.steps[-2:] if step.is_done and step.events[-1] is last), None)
    call = run.pending[0].name if run.pending else ""
    model_erred = isinstance(last, ev.ModelReminded) or (isinstance(last, ev.RunAdjusted) and last.cause)
    reasons = {
        "an error": points.on_error and (model_erred or (done and done.outcome and done.outcome.failed)),
        "an empty result": points.on_empty and done and done.found_nothing,
        "the final answer": points.on_answer and call in _ENDINGS,
        call: call and call in points.tools,
        "every step": points.on_every_step and (call or done),
    }
    return next((f"a break at {reason}" for reason, is_met in reasons.items() if is_met), "")


def in_words(points: ev.Breakpoints) -> list[str]:
    named = {
        "every step": points.on_every_step,
        "errors": points.on_error,
        "empty results": points.on_empty,
        "the answer": points.on_answer,
    }
    return [*(name for name, is_on in named.items() if is_on), *points.tools]
