"""Runs today's agent against a recorded session's replies, and reports where its behaviour differs."""

import copy
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

import msgspec
from msgspec.structs import replace

from triplescope.agent import prompt_files
from triplescope.agent.llm.protocol import ModelError, OnText, Reply, Request
from triplescope.agent.runs import AgentRun, add_to
from triplescope.agent.setup import restart, resume
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import Context, Databases, ToolServices
from triplescope.grounding.common.errors import error_of_kind
from triplescope.grounding.common.text import one_line
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hits, Lookup, Nearest, SemanticRanker
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.sources.base import Source
from triplescope.sessions import events as ev

# Endings that came from outside: the logic has nothing to reproduce there.
_EXTERNAL_ENDINGS = ("stopped", "interrupted", "model_failed")
# The codes follow from fields that are compared, and an old session's were worked out on reading it.
_NOT_COMPARED = ("at", "code", "repair")
_OUR_WORDS = ("request", "in_words", "prompt", "form_prompt", "tools")
"""Fields that are not compared in a run of another release."""
_EXCERPT = 100


class PlaybackEnded(Exception):
    """The recording has run out or, if there is a message, differs from what the agent does now."""


class Recording(Source, SemanticRanker):
    """Plays the model and the source from a run's events, and compares what the agent emits."""

    def __init__(self, started: ev.RunStarted, events: Sequence[ev.RunEvent]) -> None:
        super().__init__(started.source, is_remote=started.is_remote)
        self.languages = Languages.parse(started.language)
        self._left = deque(events)
        self._skipped = _NOT_COMPARED if started.behaviour == ev.BEHAVIOUR else (*_NOT_COMPARED, *_OUR_WORDS)
        self.tool_calls = 0

    def peek(self) -> ev.RunEvent:
        end = self._left[0] if self._left else None
        if end is None or (
            isinstance(end, ev.RunFinished) and (end.status in _EXTERNAL_ENDINGS or end.code == "time_limit")
        ):
            raise PlaybackEnded
        return self._left[0]

    def compare(self, event: ev.RunEvent) -> None:
        recorded = self.peek()
        if type(recorded) is not type(event):
            raise PlaybackEnded(f"it now gives {_name(event)} where the recording has {_name(recorded)}")
        for field in event.__struct_fields__:
            then, now = getattr(recorded, field), getattr(event, field)
            if field not in self._skipped and then != now:
                raise PlaybackEnded(_difference_text(f"{field} of {_name(event)}", then, now))
        self._left.popleft()
        self.tool_calls += isinstance(event, ev.ToolFinished)

    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        recorded = self.peek()
        if not isinstance(recorded, ev.SourceReplied):
            raise PlaybackEnded(
                f"it now sends a query where the recording has {_name(recorded)}: {one_line(text)}"
            )
        if recorded.result is None:
            raise error_of_kind(recorded.error_kind, recorded.error)
        return ev.from_payload(recorded.result, Result)

    async def lookup(self, request: Lookup) -> Hits | None:
        reply = self.looked_up(request.text)
        return None if reply is None else ev.from_payload(reply, Hits)

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        found = ev.from_payload(self.looked_up(text) or {}, Nearest)
        if any(not 0 <= place < len(candidates) for place, _ in found.ranked):
            raise PlaybackEnded(f"it now looks for “{one_line(text)}” among other terms")
        return found

    def looked_up(self, text: str) -> ev.Payload | None:
        recorded = self.peek()
        if not isinstance(recorded, ev.LookupAnswered):
            raise PlaybackEnded(
                f"it now looks up “{one_line(text)}” where the recording has {_name(recorded)}"
            )
        if recorded.error:
            raise error_of_kind(recorded.error_kind, recorded.error)
        return recorded.reply


class RecordedModel:
    """A model that gives the replies of a recording."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        recorded = self._recording.peek()
        if isinstance(recorded, ev.RunAdjusted) and recorded.cause:
            raise ModelError(recorded.error, recorded.cause)
        if not isinstance(recorded, ev.ModelReplied):
            raise PlaybackEnded(f"it now calls the model where the recording has {_name(recorded)}")
        reply = Reply(**{name: getattr(recorded, name) for name in Reply.__struct_fields__})
        # In guided mode the calls were worked out from the text, which is part of what is checked.
        return replace(reply, calls=[]) if request.more else reply


class _RecordedDatabases(Databases):
    def __init__(self, started: ev.RunStarted, recording: Recording) -> None:
        self.listed, self._recording = started.databases, recording

    async def open(self, name: str) -> Graph:
        reply = self._recording.looked_up(name) or {}
        source = copy.copy(self._recording)  # It shares the events that are left.
        source.name, source.is_remote = name, bool(reply.get("is_remote"))
        return Graph(source, ev.from_payload(reply.get("summary", {}), Summary), source)


class _RecordedServices(ToolServices):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording

    async def answer(self, context: Context, topic: str, details: ev.Payload) -> ev.Payload | None:
        """The recorded answer. An answer of None was not recorded, so it is None if another event is next."""
        recorded = self._recording.peek()
        is_asked = isinstance(recorded, ev.LookupAnswered) and recorded.request.get("desk") == topic
        return self._recording.looked_up(topic) if is_asked else None


def played_context(started: ev.RunStarted, recording: Recording, summary: Summary) -> Context:
    return Context(
        Graph(recording, summary, recording),
        _RecordedDatabases(started, recording),
        services=_RecordedServices(recording),
    )


def _name(event: ev.Event) -> str:
    return str(event.__struct_config__.tag)


def _difference_text(what: str, then: object, now: object) -> str:
    old, new = (v if isinstance(v, str) else msgspec.json.encode(v).decode() for v in (then, now))
    same = len(commonprefix([old, new]))  # noqa: RUF071  They are texts, not paths.
    start = max(0, same - _EXCERPT // 3)
    old, new = (("…" if start else "") + one_line(text[start:], _EXCERPT) for text in (old, new))
    return f"the {what} differs\n  recorded: {old}\n  now:      {new}"


@dataclass(frozen=True)
class ReplayCheck:
    """The outcome of replaying one run."""

    run: str
    question: str
    tool_calls: int = 0
    """How many were repeated before the run ended or differed."""
    difference: str = ""
    unchecked: tuple[str, ...] = ()
    """The turns of another release's run that this one cannot repeat."""


async def check_runs(events: Sequence[ev.Event]) -> list[ReplayCheck]:
    """A verdict for each run. Raises ValueError if the recording is damaged."""
    events_by_run: dict[str, list[ev.RunEvent]] = {}
    for event in events:
        if isinstance(event, ev.RunEvent):
            events_by_run.setdefault(event.run, []).append(event)
    checks, summary = [], Summary()
    runs: dict[str, AgentRun] = {}
    for event in events:
        match event:
            case ev.SourcesSelected():
                summary = Summary()
            case ev.SchemaRead():
                summary = ev.from_payload(event.summary, Summary)
            case ev.ClassRead():
                summary = summary.with_class(ev.from_payload(event.entry, ClassSummary))
            case ev.RunEvent():
                add_to(runs, event, summary, Prefixes())
                run = runs.get(event.run) if isinstance(event, ev.RunStarted | ev.RunForked) else None
                if run and run.started.tools:  # With no tools it is one reply, and has no logic to check.
                    checks.append(await _check(run.copy(), events_by_run[event.run]))
    return checks


async def _check(run: AgentRun, events: Sequence[ev.RunEvent]) -> ReplayCheck:
    """Replays one run. The agent is rebuilt after each thing that the user did, as it is in the app.

    Another release sent other queries, whose replies are not recorded. So each turn of its run is played
    apart, from the recorded events before it, and one that differs is no fault of the run.
    """
    is_ours = run.started.behaviour == ev.BEHAVIOUR
    calls, turns, segment, unchecked = 0, 0, list[ev.RunEvent](), list[str]()
    for event in (*events[bool(run.fork) :], None):
        is_played = event is not None and not ev.is_by_user(event)
        if event and is_played and (is_ours or not isinstance(event, ev.ModelReplied)):
            segment.append(event)
            continue
        if segment:
            turns += sum(isinstance(done, ev.ModelReplied) for done in segment)
            recording = Recording(run.current, segment)
            difference = await _play(run, recording, is_start=isinstance(segment[0], ev.RunStarted))
            calls += recording.tool_calls
            if difference and is_ours:
                return ReplayCheck(run.name, run.started.question, calls, difference)
            if difference:
                unchecked.append(f"turn {turns}" if turns else "the brief")
        for done in (*segment, None if is_played else event):
            if done and not isinstance(done, ev.RunStarted):
                run.add(done)
        segment = [event] if event and is_played else []
    return ReplayCheck(run.name, run.started.question, calls, unchecked=tuple(unchecked))


async def _play(run: AgentRun, recording: Recording, *, is_start: bool) -> str:
    context, model = played_context(run.current, recording, run.summary), RecordedModel(recording)

    def compare(event: ev.RunEvent) -> None:
        # The rows past those that were kept cannot be hashed again.
        if isinstance(event, ev.ToolFinished) and isinstance(recorded := recording.peek(), ev.ToolFinished):
            event = replace(event, fingerprint=recorded.fingerprint)
        recording.compare(event)

    try:
        if is_start:
            agent = restart(_in_todays_words(run.started), context, model, compare)
        else:
            agent = resume(run, context, model, compare)
        while agent.state.finished is None:
            recording.peek()
            await agent.step()
    except PlaybackEnded as ended:
        return str(ended)
    return ""


def _in_todays_words(started: ev.RunStarted) -> ev.RunStarted:
    """The run with this release's prompts and tool descriptions, except where the user worded them."""
    tools = {tool["function"]["name"]: tool for tool in started.tools}
    tools |= {tool["function"]["name"]: tool for tool in registry.definitions(list(tools))}
    today = {
        "prompt": prompt_files.DEFAULT.system,
        "form_prompt": started.form_prompt and prompt_files.DEFAULT.form,
        "tools": list(tools.values()),
    }
    return replace(started, **{name: new for name, new in today.items() if name not in started.own_wording})
