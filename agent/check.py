"""Re-running the agent's logic against a recording, to see whether it would now act differently."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from agent.loop import Agent
from agent.playback import Ended, RecordedModel, Recording, played_context
from agent.prompt import INSTRUCTIONS
from agent.state import RunState
from agent.tools import registry
from grounding.schema.model import ClassSummary, Summary
from sessions.events import (
    ClassRead,
    Event,
    RunEvent,
    RunStarted,
    SchemaRead,
    SourcesSelected,
    from_payload,
)


@dataclass(frozen=True)
class Verdict:
    run: str
    question: str
    tool_calls: int
    """How many were repeated before the run ended or differed."""
    difference: str = ""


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
    recording = Recording(started, events)
    context = played_context(started, recording, summary)
    # The run's settings are taken as recorded; its wording is today's.
    today = replace(started, prompt=INSTRUCTIONS, tools=registry.definitions(RunState(started).tool_names))
    difference = ""
    try:
        await Agent(today, context, RecordedModel(recording), recording.compare).run()
    except Ended as ended:
        difference = str(ended)
    return Verdict(started.run, started.question, recording.tool_calls, difference)
