"""Wording that the panes and the printed forms share."""

import json
import re

from triplescope.agent.llm.protocol import parse_arguments
from triplescope.grounding.common.text import counted, duration, one_line
from triplescope.grounding.model.results import Result
from triplescope.sessions import events as ev

RUN_ENDINGS = {
    "answered": "Answered",
    "cancelled": "The model gave up",
    "no_answer": "No answer",
    "no_model": "No model",
    "stopped": "Stopped",
    "interrupted": "Interrupted",
    "model_failed": "The model failed",
    "source_failed": "The source failed",
}


def mode_text(started: ev.RunStarted) -> str:
    return f"Mode: {started.mode} ({started.why_mode})"


def change_text(event: ev.RunEvent) -> str:
    """What the user changed; empty for any other event."""
    match event:
        case ev.RunChanged():
            return f"Changed: {event.what}"
        case ev.Hinted():
            return f"Hint: {event.text}"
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


def result_headline(result: Result) -> str:
    notes = [result.size, duration(result.seconds)]
    notes += [f"first {len(result.rows):,} kept"] if result.omitted else []
    notes += [f"{counted(result.shortened, 'long value')} cut"] if result.shortened else []
    return " · ".join(notes)


def gist(query: str) -> str:
    """On one line, without its prefixes."""
    return one_line(" ".join(re.sub(r"(?i)PREFIX\s+\S*\s*<[^>]*>", "", query[:3_000]).split()), 200)
