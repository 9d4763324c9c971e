"""Re-running the agent's logic against a recording, to see whether it would now act differently."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from agent.loop import Agent
from agent.model.protocol import Message, OnText, Reply
from grounding.errors import error_of_kind
from grounding.graph import Graph
from grounding.results.result import Result
from grounding.schema.model import ClassSummary, Summary
from grounding.search.hits import Hits, Lookup
from grounding.search.meaning import Meaning, Nearest
from grounding.sources.base import Source
from grounding.text import one_line
from sessions.events import (
    ClassRead,
    Event,
    LookupAnswered,
    ModelReplied,
    Payload,
    RunEvent,
    RunFinished,
    RunStarted,
    SchemaRead,
    SourceReplied,
    SourcesSelected,
    ToolFinished,
    from_payload,
)

# Endings that came from outside: the logic has nothing to reproduce there.
_IMPOSED = ("stopped", "interrupted", "model_failed")
_EXCERPT = 100


@dataclass(frozen=True)
class Verdict:
    run: str
    question: str
    tool_calls: int
    """How many were repeated before the run ended or differed."""
    difference: str = ""


class _Ended(Exception):
    """The recording has no more to compare; with a message, it differs."""


class _Recording(Source, Meaning):
    """Plays the model and the source from a run's events, and compares what the agent emits."""

    def __init__(self, started: RunStarted, events: Sequence[RunEvent]) -> None:
        super().__init__(started.source, is_remote=started.is_remote)
        self._left = deque(events)
        self.tool_calls = 0

    def peek(self) -> RunEvent:
        if not self._left or (isinstance(self._left[0], RunFinished) and self._left[0].status in _IMPOSED):
            raise _Ended
        return self._left[0]

    def compare(self, event: RunEvent) -> None:
        recorded = self.peek()
        if type(recorded) is not type(event):
            raise _Ended(f"it now gives {_name(event)} where the recording has {_name(recorded)}")
        for field in event.__struct_fields__:
            then, now = getattr(recorded, field), getattr(event, field)
            if field != "at" and then != now:
                raise _Ended(_contrast(f"{field} of {_name(event)}", then, now))
        self._left.popleft()
        self.tool_calls += isinstance(event, ToolFinished)

    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        recorded = self.peek()
        if not isinstance(recorded, SourceReplied):
            raise _Ended(f"it now sends a query where the recording has {_name(recorded)}: {one_line(text)}")
        if recorded.result is None:
            raise error_of_kind(recorded.error_kind, recorded.error)
        return from_payload(recorded.result, Result)

    async def lookup(self, request: Lookup) -> Hits | None:
        reply = self._looked_up(request.text)
        return None if reply is None else from_payload(reply, Hits)

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        found = from_payload(self._looked_up(text) or {}, Nearest)
        if any(not 0 <= place < len(candidates) for place, _ in found.ranked):
            raise _Ended(f"it now looks for “{one_line(text)}” among other terms")
        return found

    def _looked_up(self, text: str) -> Payload | None:
        recorded = self.peek()
        if not isinstance(recorded, LookupAnswered):
            raise _Ended(f"it now looks up “{one_line(text)}” where the recording has {_name(recorded)}")
        if recorded.error:
            raise error_of_kind(recorded.error_kind, recorded.error)
        return recorded.reply


class _RecordedModel:
    def __init__(self, started: RunStarted, recording: _Recording) -> None:
        self.name, self.server = started.model, started.server
        self._recording = recording

    async def complete(self, messages: list[Message], tools: list[Message], on_text: OnText) -> Reply:
        recorded = self._recording.peek()
        if not isinstance(recorded, ModelReplied):
            raise _Ended(f"it now calls the model where the recording has {_name(recorded)}")
        return Reply(**{name: getattr(recorded, name) for name in Reply.__struct_fields__})


async def check_runs(events: Sequence[Event]) -> list[Verdict]:
    """A verdict for each run. Raises ValueError if the recording is damaged."""
    verdicts = []
    summary = Summary()
    for position, event in enumerate(events):
        match event:
            case SourcesSelected():
                summary = Summary()
            case SchemaRead():
                summary = from_payload(event.summary, Summary)
            case ClassRead():
                summary = summary.with_class(from_payload(event.entry, ClassSummary))
            case RunStarted():
                own = [e for e in events[position:] if isinstance(e, RunEvent) and e.run == event.run]
                verdicts.append(await _check(event, own, summary))
    return verdicts


async def _check(started: RunStarted, events: Sequence[RunEvent], summary: Summary) -> Verdict:
    recording = _Recording(started, events)
    model = _RecordedModel(started, recording)
    difference = ""
    try:
        graph = Graph(recording, summary, recording)
        await Agent(started.run, started.question, graph, model, started.max_turns, recording.compare).run()
    except _Ended as ended:
        difference = str(ended)
    return Verdict(started.run, started.question, recording.tool_calls, difference)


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
