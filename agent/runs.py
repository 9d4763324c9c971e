"""A run as its session tells it. A fork starts as a copy of the first events of another."""

import msgspec
from msgspec.structs import replace

from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.summary import Summary
from triplescope.sessions import events as ev
from triplescope.sessions.steps import Step


class AgentRun(msgspec.Struct):
    started: ev.RunStarted
    summary: Summary
    """As it was when the run started."""
    prefixes: Prefixes
    current: ev.RunStarted
    """`started`, with the changes that the user has made since."""
    fork: ev.RunForked | None = None
    events: list[ev.RunEvent] = []
    steps: list[Step] = []
    pending: list[ev.ToolCall] = []
    is_guided: bool = False
    """Whether it has been at any step."""
    paused: str = ""
    """Why it waits for the user; empty if it does not."""
    finished: ev.RunFinished | None = None
    result: Result | None = None

    @classmethod
    def of(cls, started: ev.RunStarted, summary: Summary, prefixes: Prefixes) -> "AgentRun":
        return cls(started, summary, prefixes, started, is_guided=started.mode == "guided")

    @property
    def name(self) -> str:
        return self.started.run

    @property
    def waiting_step(self) -> Step | None:
        return self.steps[-1] if self.steps and not self.steps[-1].is_done else None

    @property
    def next_number(self) -> int:
        """Of the step that is under way, or that would come next."""
        if self.steps:
            return self.steps[-1].number + self.steps[-1].is_done
        return 0 if self.started.with_brief else 1

    def step(self, number: int) -> Step | None:
        place = number - self.steps[0].number if self.steps else -1
        return self.steps[place] if 0 <= place < len(self.steps) else None

    def add(self, event: ev.RunEvent) -> None:
        """Raises ValueError for a damaged payload."""
        if isinstance(event, ev.RunPaused):
            self.paused = event.why
        elif isinstance(event, ev.RunFinished):
            self.result = ev.from_payload(event.result, Result) if event.result else None
            self.finished, self.paused = event, ""
        else:
            self.current = (
                event.applied_to(self.current) if isinstance(event, ev.RunChanged) else self.current
            )
            self.paused = self.paused if ev.is_by_user(event) else ""
            self.is_guided |= "guided" in (
                self.current.mode,
                isinstance(event, ev.RunAdjusted) and event.mode,
            )
            self._add_to_step(event)

    def _add_to_step(self, event: ev.RunEvent) -> None:
        if self.waiting_step is None:
            self.steps.append(Step(self.next_number, len(self.events)))
        self.events.append(event)
        if isinstance(event, ev.ModelReplied):
            self.pending = list(event.calls)
        elif isinstance(event, ev.CallEdited) and self.pending:
            self.pending = [event.call, *self.pending[1:]]
        step = self.steps[-1]
        self.steps[-1] = replace(step, events=(*step.events, event), call=next(iter(self.pending), None))
        if isinstance(event, ev.ToolFinished):
            self.pending = self.pending[1:]
            if self.pending:
                self.steps.append(Step(self.next_number, len(self.events), call=self.pending[0]))

    def forked(self, fork: ev.RunForked) -> "AgentRun":
        step = self.step(fork.step)
        run = AgentRun.of(replace(self.started, run=fork.run), self.summary, self.prefixes)
        for event in (*self.events[: step.cut(keeps_call=fork.keeps_call) if step else None], fork):
            run.add(event)
        run.fork, run.paused = fork, "forked"
        return run

    def copy(self) -> "AgentRun":
        return replace(self, events=list(self.events), steps=list(self.steps))


def add_to(runs: dict[str, AgentRun], event: ev.RunEvent, summary: Summary, prefixes: Prefixes) -> None:
    if isinstance(event, ev.RunStarted):
        runs[event.run] = AgentRun.of(event, summary, prefixes)
    elif isinstance(event, ev.RunForked):
        if parent := runs.get(event.parent):
            runs[event.run] = parent.forked(event)
    elif (run := runs.get(event.run)) and not run.finished:
        run.add(event)
