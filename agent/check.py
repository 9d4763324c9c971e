"""Re-running the agent's logic against a recording, to see whether it would now act differently."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from agent.loop import Agent
from agent.playback import Ended, RecordedModel, Recording, played_context
from agent.prompt import INSTRUCTIONS
from agent.runs import AgentRun, add_to
from agent.tools import registry
from grounding.prefixes import Prefixes
from grounding.schema.model import ClassSummary, Summary
from sessions import events as ev


@dataclass(frozen=True)
class Verdict:
    run: str
    question: str
    tool_calls: int = 0
    """How many were repeated before the run ended or differed."""
    difference: str = ""


async def check_runs(events: Sequence[ev.Event]) -> list[Verdict]:
    """A verdict for each run. Raises ValueError if the recording is damaged."""
    own: dict[str, list[ev.RunEvent]] = {}
    for event in events:
        if isinstance(event, ev.RunEvent):
            own.setdefault(event.run, []).append(event)
    verdicts, summary = [], Summary()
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
                    verdicts.append(await _check(run.copy(), own[event.run]))
    return verdicts


async def _check(run: AgentRun, events: Sequence[ev.RunEvent]) -> Verdict:
    """The agent starts afresh after each thing that the user did, as it does live."""
    calls, stretch = 0, list[ev.RunEvent]()
    for event in (*events[bool(run.fork) :], None):
        if event and not ev.is_by_user(event):
            stretch.append(event)
            continue
        if stretch:
            recording = Recording(run.started, stretch)
            difference = await _play(run, recording, is_start=isinstance(stretch[0], ev.RunStarted))
            calls += recording.tool_calls
            if difference:
                return Verdict(run.name, run.started.question, calls, difference)
        for done in (*stretch, event):
            if done and not isinstance(done, ev.RunStarted):
                run.add(done)
        stretch = []
    return Verdict(run.name, run.started.question, calls)


async def _play(run: AgentRun, recording: Recording, *, is_start: bool) -> str:
    started, context = run.started, played_context(run.current, recording, run.summary)
    if is_start:  # The run's settings are taken as recorded; its wording is today's.
        today = {tool["function"]["name"]: tool for tool in started.tools}
        today |= {tool["function"]["name"]: tool for tool in registry.definitions(list(today))}
        started = replace(started, prompt=INSTRUCTIONS, tools=list(today.values()))

    def compare(event: ev.RunEvent) -> None:
        # The rows past those that were kept cannot be hashed again.
        if isinstance(event, ev.ToolFinished) and isinstance(recorded := recording.peek(), ev.ToolFinished):
            event = replace(event, fingerprint=recorded.fingerprint)
        recording.compare(event)

    try:
        earlier = None if is_start else run.events
        agent = Agent(started, context, RecordedModel(recording), compare, earlier=earlier)
        while agent.state.finished is None:
            recording.peek()
            await agent.step()
    except Ended as ended:
        return str(ended)
    return ""
