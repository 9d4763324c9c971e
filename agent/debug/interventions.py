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
from triplescope.grounding.model.summary import Summary
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Mode

MAX_TEXT = 20_000
MANUAL = {"mode": Mode.MANUAL, "model": "you", "server": "", "why_mode": "you play the model"}
OF_A_SERVER = ("model", "server", "server_kind", "own_temperature", "context", "grammar_form")
OF_A_MODE = ("mode", "why_mode", "may_switch")
SAMPLING = ("temperature", "top_p", "seed", "extra_body")
LIMITS = ("max_turns", "max_tokens", "max_total_tokens", "max_seconds")
MODELLESS = (Mode.NONE, Mode.MANUAL, Mode.MCP)
"""The modes of a run that has no model of its own."""
_SHARED_BY_A_COPY = 0.8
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
    """Lets a run ask the user. Only a model that calls tools may word the question itself."""
    if started.mode in (Mode.NONE, Mode.MANUAL):
        return started
    tools = registry.definitions(["ask_user"]) if started.mode == Mode.TOOLS else []
    return replace(started, can_ask=True, tools=[*started.tools, *tools])


def reply(run: AgentRun, text: str) -> ev.RunEvent:
    """The user's reply to the run's open question. A number picks that option."""
    options = run.open_question.options if run.open_question else []
    by_number = {str(number): option for number, option in enumerate(options, start=1)}
    if text.isdecimal() and text not in by_number:
        raise BadInput(f"Type a number from 1 to {len(options)}, or reply in words.")
    return ev.UserReplied(run.name, by_number.get(text) or ev.Option(checked(text)))


def _prompt_field(run: AgentRun) -> str:
    return "form_prompt" if state_of(run).mode == Mode.FORM else "prompt"


def prompt_of(run: AgentRun) -> str:
    return str(getattr(run.current, _prompt_field(run)))


def change_prompt(run: AgentRun, prompt: str) -> ev.RunEvent:
    field = _prompt_field(run)
    reworded = list(dict.fromkeys([*run.current.own_wording, field]))
    return ev.RunChanged(run.name, "another prompt", {field: checked(prompt), "own_wording": reworded})


def change_instruction(run: AgentRun, instruction: str) -> ev.RunEvent:
    return ev.RunChanged(run.name, "another instruction", {"instruction": checked(instruction).strip()})


def change_tools(run: AgentRun, names: Sequence[str]) -> ev.RunEvent:
    before = {tool["function"]["name"]: tool for tool in run.current.tools}
    known = {
        tool["function"]["name"]: tool
        for tool in (*registry.definitions(list(registry.TOOLS)), *run.started.tools, *run.current.tools)
    }
    wanted = [*(name for name in names if name in known), *registry.ALWAYS]
    now = dict.fromkeys([*(name for name in before if name in wanted), *wanted])
    said = [f"without {name}" for name in before if name not in now]
    said += (f"with {name}" for name in now if name not in before)
    return ev.RunChanged(
        run.name, ", ".join(said) or "the same tools", {"tools": [known[name] for name in now]}
    )


def hand_over(run: AgentRun) -> ev.RunEvent:
    return ev.RunChanged(run.name, "you play the model", dict(MANUAL))


def change_model(
    run: AgentRun, planned: ev.RunStarted, fields: Sequence[str], *, is_forced: bool = False
) -> ev.RunChanged:
    """Takes those `fields` from `planned`, and leaves the rest of the run's set-up as it is."""
    now = run.current
    if now.mode in MODELLESS:
        fields = [*fields, *OF_A_SERVER, *OF_A_MODE]
    new = {name: getattr(planned, name) for name in fields}
    if now.server_kind == planned.server_kind and now.mode not in MODELLESS:
        new.pop("grammar_form", None)  # A condition may have turned it off.
    if is_forced and "context" in new and now.mode not in MODELLESS:
        new["context"] = min(now.context, planned.context)
    if new.get("mode") == Mode.FORM:
        new |= {"form_prompt": now.form_prompt or planned.form_prompt, "with_brief": True}
    # The mode stays in even if it is the same, as the run may have fallen back to another.
    changes = {name: value for name, value in new.items() if name == "mode" or value != getattr(now, name)}
    said = []
    if "model" in new:
        said.append(f"model {planned.model}")
    if "mode" in new:
        said.append(f"{planned.mode} mode")
    what = ", in ".join(said) or f"your own {', '.join(changes)}"
    if is_forced and "model" in new and now.mode not in MODELLESS:
        is_same = planned.model == now.model
        what += " on your own server" if is_same else f", as none of your servers has {now.model}"
    return ev.RunChanged(run.name, what, changes, is_forced)


def move_to_copy(run: AgentRun, name: str, is_remote: bool, summary: Summary | None) -> ev.RunEvent:
    """Moves a run to another source. Raises BadInput if that lacks its classes and properties."""
    wanted, found = (
        {entry.iri for entry in (*s.classes, *s.properties)} for s in (run.summary, summary or Summary())
    )
    if not name or len(wanted & found) < len(wanted) * _SHARED_BY_A_COPY:
        has = f", and {name} has only {len(wanted & found)} of its {len(wanted)} classes and properties"
        raise BadInput(
            f"That run was on {run.current.source}{has if name and summary else ''}. "
            "Select it, or your copy of it, in the Sources pane first."
        )
    what = f"source {name}, in place of {run.current.source}"
    if summary and summary.triples and run.summary.triples and summary.triples != run.summary.triples:
        what += f" ({summary.triples:,} triples, where that had {run.summary.triples:,})"
    return ev.RunChanged(run.name, what, {"source": name, "is_remote": is_remote}, is_forced=True)


YOUR_TURN = "your turn"
_ENDINGS = ("answer", "cancel", "choose_form")


def reason_to_pause(run: AgentRun, points: ev.Breakpoints) -> str:
    """The breakpoint or question that the agent's last action reached; empty if none."""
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
