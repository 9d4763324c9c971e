"""Stepping through a saved session. Nothing here touches a source, a model or the network."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.common.text import counted
from triplescope.sessions import events as ev
from triplescope.sessions.folder import annotate
from triplescope.sessions.log import Session, read_on
from triplescope.workspace.session_state import State, applied
from triplescope.workspace.transcript import Description, describe, is_step

# Going back starts from the last copy of the state, so it never folds more events than this.
_COPY_EVERY = 100
_DAMAGED = Description("This event is damaged, and is skipped")


class TranscriptLine(NamedTuple):
    """One step of a session: its position, its event and the words for it."""

    position: int
    event: ev.Event
    description: Description


def _supersedes(event: ev.Event, before: ev.Event) -> bool:
    """Whether an event makes the one before it no step. Of continued typing, only the end is one."""
    if isinstance(before, ev.EditorChanged):
        return isinstance(event, ev.EditorChanged | ev.QueryFinished)
    if isinstance(before, ev.Searched) and isinstance(event, ev.Searched):
        return event.text.startswith(before.text) or before.text.startswith(event.text)
    return False


class Replay:
    """A position in a saved session, and the state of the panes at that position."""

    def __init__(self, session: Session) -> None:
        self.state, self.path = State(), session.path
        self.session, self._events = session, session.events
        self.steps: list[int] = []
        """The place of each step's event. Events too small to be a step join the step before them."""
        self.position = 0
        self.description = Description("")
        self.notes: dict[int, str] = {}
        self.bookmarks: set[int] = set()
        self._damaged: set[int] = set()
        self._copies = [State()]
        self._applied: int | None = None
        self._indexed = 0
        self._index()
        self.go_to(0)

    @property
    def warnings(self) -> list[str]:
        """The session's warnings, with those about the damaged events that have been reached so far."""
        damaged = [f"Skipped {counted(len(self._damaged), 'damaged event')}."] if self._damaged else []
        return self.session.warnings + damaged

    def invalidate(self) -> None:
        """Call this after changing `state`, so that the next move rebuilds it from the recording."""
        self._applied = None

    def go_to(self, position: int) -> None:
        if not self.steps:
            return
        self.position = max(0, min(position, len(self.steps) - 1))
        at, end = self.steps[self.position], self._end_of(self.position)
        if self._applied is None or not 0 <= at - self._applied < _COPY_EVERY:
            self._applied = at - at % _COPY_EVERY
            self.state = self._copy_at(at // _COPY_EVERY).copy()
        self._fold(self.state, self._applied, at)
        pane, self.description = self._describe(self.state, at)
        self._fold(self.state, at + 1, end)
        self._applied, self.state.focus = end, pane or self.state.focus

    def pause_after(self, position: int) -> float:
        """The seconds that passed until the next step."""
        here, there = (
            self._events[self.steps[p]].at for p in (position, min(position + 1, len(self.steps) - 1))
        )
        return there - here

    def transcript(self, start: int = 0) -> Iterator[TranscriptLine]:
        if start >= len(self.steps):
            return
        copy = self.steps[start] // _COPY_EVERY
        state, done = self._copy_at(copy).copy(), copy * _COPY_EVERY
        for position, at in enumerate(self.steps[start:], start=start):
            self._fold(state, done, at)
            yield TranscriptLine(position, self._events[at], self._describe(state, at)[1])
            done = at + 1

    def read_on(self) -> bool:
        """Reads what has been added to the file, and says whether there was anything."""
        read_on(self.session)
        has_grown = len(self._events) > self._indexed
        self._index()
        return has_grown

    def mark(self, event: ev.Noted | ev.Bookmarked) -> None:
        if self.steps:
            annotate(self.path, replace(event, line=self.session.lines[self.steps[self.position]]))
            self.read_on()

    def branch_point(self) -> tuple[int, list[ev.Event]]:
        """How many lines lead to this step, and the events that make them a session to go on with."""
        if not self.steps:
            return 1, []
        at, end = self.steps[self.position], self._end_of(self.position)
        # The next tool's first requests join this step, but it must start afresh.
        end = next((n for n in range(at + 1, end) if isinstance(self._events[n], ev.RunEvent)), end)
        run = self.state.open_run
        paused = [ev.RunPaused(run.name, "carried on from a replay")] if run else []
        last = self.session.lines[end - 1]
        marks = (
            e for e in self._events[end:] if isinstance(e, ev.Noted | ev.Bookmarked) and 0 < e.line <= last
        )
        return last, [*marks, *paused, ev.PaneFocused(self.state.focus)]

    def _index(self) -> None:
        events, steps = self._events, self.steps
        for at in range(self._indexed, len(events)):
            event = events[at]
            if is_step(event):
                if steps and _supersedes(event, events[steps[-1]]):
                    steps.pop()
                steps.append(at)
            elif isinstance(event, ev.Noted | ev.Bookmarked):
                self._take_mark(event, bisect_right(self.session.lines, event.line) - 1 if event.line else at)
        self._indexed = len(events)

    def _take_mark(self, event: ev.Noted | ev.Bookmarked, about: int) -> None:
        position = max(bisect_right(self.steps, about) - 1, 0)
        if isinstance(event, ev.Bookmarked):
            (self.bookmarks.add if event.is_on else self.bookmarks.discard)(position)
        elif event.text:
            # A note made while working adds to the step; one made in a replay is an edit of its note.
            earlier = "" if event.line else self.notes.get(position, "")
            self.notes[position] = f"{earlier} {event.text}".strip()
        else:
            self.notes.pop(position, None)

    def _end_of(self, position: int) -> int:
        end = self.steps[position + 1] if position + 1 < len(self.steps) else self._indexed
        # Typing that a later step superseded belongs to that step.
        return next((at for at in range(self.steps[position] + 1, end) if is_step(self._events[at])), end)

    def _fold(self, state: State, start: int, end: int) -> None:
        self._damaged.update(at for at in range(start, end) if applied(state, self._events[at]) is None)

    def _describe(self, state: State, at: int) -> tuple[str, Description]:
        if (pane := applied(state, self._events[at])) is None:
            self._damaged.add(at)
        return pane or "", (pane is not None and describe(self._events[at], state)) or _DAMAGED

    def _copy_at(self, number: int) -> State:
        while (done := len(self._copies) - 1) < number:
            self._copies.append(self._copies[-1].copy())
            self._fold(self._copies[-1], done * _COPY_EVERY, (done + 1) * _COPY_EVERY)
        return self._copies[number]

    def checkpoints(self) -> Iterator[State]:
        """Builds the saved copies of the state one by one, so that a later jump to any step is quick."""
        for number in range(len(self._events) // _COPY_EVERY + 1):
            yield self._copy_at(number)
