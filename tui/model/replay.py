"""Stepping through a saved session. Nothing here touches a source, a model or the network."""

from dataclasses import dataclass

from sessions import events as ev
from tui.model.driver import Driver
from tui.model.narration import Narration, narrate
from tui.model.state import State, fold


@dataclass
class Step:
    event: ev.Event
    narration: Narration
    pane: str
    end: int
    """How many events have happened once the step is done."""


def steps_of(events: list[ev.Event]) -> list[Step]:
    """`events` must be sound. Events too small to be a step join the step before them."""
    state = State()
    steps: list[Step] = []
    for count, event in enumerate(events, start=1):
        pane = state.apply(event)
        narration = narrate(event, state)
        if narration is None:
            if steps:
                steps[-1].end = count
            continue
        if steps and _supersedes(event, steps[-1].event):
            steps.pop()
        steps.append(Step(event, narration, pane, count))
    return steps


def _supersedes(event: ev.Event, before: ev.Event) -> bool:
    """Typing is recorded at every pause; only where it led is a step."""
    if isinstance(before, ev.EditorChanged):
        return isinstance(event, ev.EditorChanged | ev.QueryFinished)
    if isinstance(before, ev.Searched) and isinstance(event, ev.Searched):
        return event.text.startswith(before.text) or before.text.startswith(event.text)
    return False


class ReplayDriver(Driver):
    def __init__(self, events: list[ev.Event]) -> None:
        super().__init__(State())
        self._events = fold(events)[1]
        self.damaged = len(events) - len(self._events)
        self.steps = steps_of(self._events)
        self.position = 0
        self._applied = 0
        self.go_to(0)

    def go_to(self, position: int) -> None:
        if not self.steps:
            return
        self.position = max(0, min(position, len(self.steps) - 1))
        step = self.steps[self.position]
        if step.end < self._applied:
            self.state, self._applied = State(), 0
        for event in self._events[self._applied : step.end]:
            self.state.apply(event)
        self._applied = step.end
        self.state.focus = step.pane
