"""A session's runs for other programs: conversations to fine-tune on, and OpenTelemetry spans."""

import json
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType

from triplescope.agent.debug.conversations import conversation_of
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.sessions.log import Session
from triplescope.workspace.session_state import fold


def is_export(start: bytes) -> bool:
    return start.startswith((b'{"messages": [', b'{"resourceSpans": ['))


def as_messages(session: Session, warn: Callable[[str], None]) -> str:
    lines = []
    for run in _runs(session):
        if (conversation := conversation_of(run)) is None:
            warn(f"Run {one_line(run.name)} asked no model, so it is left out.")
            continue
        if "exact" in conversation:
            warn(
                f"Run {one_line(run.name)} was sent in other words than this version uses. It has "
                '"exact": false.'
            )
        lines.append(json.dumps(conversation, ensure_ascii=False) + "\n")
    return "".join(lines)


def as_spans(session: Session) -> str:
    spans = _spans_module()
    return str(spans.as_json(spans.spans_of(_runs(session), session.path.stem)))


def send_spans(session: Session, collector: str) -> int:
    """Sends a session's runs to a trace collector, and gives the number of spans."""
    spans = _spans_module()
    spans.send(found := spans.spans_of(_runs(session), session.path.stem), collector)
    return len(found)


def _runs(session: Session) -> Iterable[AgentRun]:
    return fold(session.events)[0].runs.values()


def _spans_module() -> ModuleType:
    try:
        return import_module("triplescope.workspace.spans")
    except ImportError:
        raise BadInput(
            "Spans need OpenTelemetry's SDK. In the clone, run `uv tool install '.[otel]'`."
        ) from None
