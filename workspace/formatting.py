"""Wording that the panes and the printed forms share."""

import json
import re
from collections.abc import Sequence

from triplescope.agent.answers.outcome import Attempt
from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.text import counted, duration, one_line
from triplescope.grounding.model.results import Result
from triplescope.sessions import events as ev

RUN_ENDINGS = {
    "answered": "Answered",
    "drafted": "Drafted, not run",
    "found_nothing": "Found nothing",
    "cancelled": "The model gave up",
    "no_answer": "No answer",
    "no_model": "No model",
    "stopped": "Stopped",
    "interrupted": "Interrupted",
    "model_failed": "The model failed",
    "source_failed": "The source failed",
}
GAVE_UP = ("cancelled", "no_answer")


def ending_text(status: str, *, found_nothing: bool = False, warnings: Sequence[str] = ()) -> str:
    """How a run ended, in words. It is plain “Answered” only with rows and no warning."""
    if status == "answered" and (found_nothing or warnings):
        return (
            RUN_ENDINGS["found_nothing"]
            if found_nothing
            else f"Answered, with {counted(len(warnings), 'warning')}"
        )
    return RUN_ENDINGS.get(status, status)


def ending_of(run: AgentRun) -> str:
    if (end := run.finished) is None:
        return "Paused" if run.paused else "Running"
    return ending_text(end.status, found_nothing=run.found_nothing, warnings=end.warnings)


def attempt_lines(attempts: Sequence[Attempt]) -> list[str]:
    return [
        f"- {one_line(tried.tool, 40)}: {one_line(tried.text, 300)} → {one_line(tried.outcome)}"
        for tried in attempts
    ]


def tried_lines(attempts: Sequence[Attempt]) -> list[str]:
    return ["What was tried:", *attempt_lines(attempts)] if attempts else []


def ending_notes(run: AgentRun) -> list[str]:
    """The lines that go with a run's answer: its warnings, and what it tried if it found nothing."""
    if (end := run.finished) is None:
        return []
    lines = [f"Warning: {warning}" for warning in end.warnings]
    if run.found_nothing:
        lines += [*filter(None, [end.reason]), *tried_lines(run.attempts)]
    elif end.status in GAVE_UP:
        lines += tried_lines(run.attempts)
    return lines


def mode_text(started: ev.RunStarted) -> str:
    return f"Mode: {started.mode} ({started.why_mode})"


def change_text(event: ev.RunEvent) -> str:
    """What the user changed; empty for any other event."""
    match event:
        case ev.RunChanged():
            return f"Changed: {event.what}"
        case ev.Hinted():
            return f"Hint: {event.text}"
        case ev.UserReplied():
            return f"Reply: {event.reply.text}"
        case ev.CallEdited():
            return "The call was edited"
        case ev.Briefed(by_user=True):
            return "The brief was replaced"
    return ""


def call_text(call: ev.ToolCall) -> str:
    """A call's arguments on one line."""
    arguments = parse_arguments(call.arguments)
    if arguments is None:
        return call.arguments
    return ", ".join(v if isinstance(v, str) else f"{k}={json.dumps(v)}" for k, v in arguments.items())


def alternative_lines(alternative: ev.Alternative) -> list[str]:
    return [*alternative.in_words.splitlines(), *(f"  → {', '.join(row)}" for row in alternative.rows)]


def result_headline(result: Result) -> str:
    notes = [result.size, duration(result.seconds)]
    notes += [f"first {len(result.rows):,} kept"] if result.omitted else []
    notes += [f"{counted(result.shortened, 'long value')} cut"] if result.shortened else []
    return " · ".join(notes)


def gist(query: str) -> str:
    """A query on one line, without its prefixes."""
    return one_line(" ".join(re.sub(r"(?i)PREFIX\s+\S*\s*<[^>]*>", "", query[:3_000]).split()), 200)


def mark_text(mark: ev.RunMarked) -> str:
    said = f"Marked {mark.verdict}" if mark.verdict else "The mark is removed"
    if mark.sparql:
        said += ", with the right query"
    return f"{said}: {mark.note}" if mark.note else said
