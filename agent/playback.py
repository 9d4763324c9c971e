"""Playing the model and the sources from a run's events."""

import copy
from collections import deque
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from agent.model.protocol import ModelError, OnText, Reply, Request
from agent.rules import TIME_UP
from agent.tools.context import Context, Databases
from agent.tools.desk import Desk
from grounding.errors import error_of_kind
from grounding.graph import Graph
from grounding.results.result import Result
from grounding.schema.model import Summary
from grounding.search.hits import Hits, Lookup
from grounding.search.meaning import Meaning, Nearest
from grounding.sources.base import Source
from grounding.text import one_line
from sessions.events import (
    Event,
    LookupAnswered,
    ModelReplied,
    Payload,
    RunAdjusted,
    RunEvent,
    RunFinished,
    RunStarted,
    SourceReplied,
    ToolFinished,
    from_payload,
)

# Endings that came from outside: the logic has nothing to reproduce there.
_IMPOSED = ("stopped", "interrupted", "model_failed")
_EXCERPT = 100


class Ended(Exception):
    """The recording has no more to compare; with a message, it differs."""


class Recording(Source, Meaning):
    """Plays the model and the source from a run's events, and compares what the agent emits."""

    def __init__(self, started: RunStarted, events: Sequence[RunEvent]) -> None:
        super().__init__(started.source, is_remote=started.is_remote)
        self._left = deque(events)
        self.tool_calls = 0

    def peek(self) -> RunEvent:
        end = self._left[0] if self._left else None
        if end is None or (
            isinstance(end, RunFinished) and (end.status in _IMPOSED or end.reason == TIME_UP)
        ):
            raise Ended
        return self._left[0]

    def compare(self, event: RunEvent) -> None:
        recorded = self.peek()
        if type(recorded) is not type(event):
            raise Ended(f"it now gives {_name(event)} where the recording has {_name(recorded)}")
        for field in event.__struct_fields__:
            then, now = getattr(recorded, field), getattr(event, field)
            if field != "at" and then != now:
                raise Ended(_contrast(f"{field} of {_name(event)}", then, now))
        self._left.popleft()
        self.tool_calls += isinstance(event, ToolFinished)

    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        recorded = self.peek()
        if not isinstance(recorded, SourceReplied):
            raise Ended(f"it now sends a query where the recording has {_name(recorded)}: {one_line(text)}")
        if recorded.result is None:
            raise error_of_kind(recorded.error_kind, recorded.error)
        return from_payload(recorded.result, Result)

    async def lookup(self, request: Lookup) -> Hits | None:
        reply = self.looked_up(request.text)
        return None if reply is None else from_payload(reply, Hits)

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        found = from_payload(self.looked_up(text) or {}, Nearest)
        if any(not 0 <= place < len(candidates) for place, _ in found.ranked):
            raise Ended(f"it now looks for “{one_line(text)}” among other terms")
        return found

    def looked_up(self, text: str) -> Payload | None:
        recorded = self.peek()
        if not isinstance(recorded, LookupAnswered):
            raise Ended(f"it now looks up “{one_line(text)}” where the recording has {_name(recorded)}")
        if recorded.error:
            raise error_of_kind(recorded.error_kind, recorded.error)
        return recorded.reply


class RecordedModel:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        recorded = self._recording.peek()
        if isinstance(recorded, RunAdjusted) and recorded.cause:
            raise ModelError(recorded.error, recorded.cause)
        if not isinstance(recorded, ModelReplied):
            raise Ended(f"it now calls the model where the recording has {_name(recorded)}")
        reply = Reply(**{name: getattr(recorded, name) for name in Reply.__struct_fields__})
        # In guided mode the calls were worked out from the text, which is part of what is checked.
        return replace(reply, calls=[]) if request.more else reply


class _RecordedDatabases(Databases):
    def __init__(self, started: RunStarted, recording: Recording) -> None:
        self.listed, self._recording = started.databases, recording

    async def open(self, name: str) -> Graph:
        reply = self._recording.looked_up(name) or {}
        source = copy.copy(self._recording)  # It shares the events that are left.
        source.name, source.is_remote = name, bool(reply.get("is_remote"))
        return Graph(source, from_payload(reply.get("summary", {}), Summary), source)


class _RecordedDesk(Desk):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording

    async def answer(self, context: Context, topic: str, details: Payload) -> Payload | None:
        """That there was nothing to know is not recorded."""
        recorded = self._recording.peek()
        is_asked = isinstance(recorded, LookupAnswered) and recorded.request.get("desk") == topic
        return self._recording.looked_up(topic) if is_asked else None


def played_context(started: RunStarted, recording: Recording, summary: Summary) -> Context:
    return Context(
        Graph(recording, summary, recording),
        _RecordedDatabases(started, recording),
        desk=_RecordedDesk(recording),
    )


def _name(event: Event) -> str:
    return str(event.__struct_config__.tag)


def _contrast(what: str, then: object, now: object) -> str:
    old, new = (v if isinstance(v, str) else msgspec.json.encode(v).decode() for v in (then, now))
    same = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = max(0, same - _EXCERPT // 3)
    old, new = (("…" if start else "") + one_line(text[start:], _EXCERPT) for text in (old, new))
    return f"the {what} differs\n  recorded: {old}\n  now:      {new}"
