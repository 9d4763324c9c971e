"""Groups a run's events into steps: the brief, then each tool call with the model's turn that made it."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

from triplescope.sessions import events as ev

E = TypeVar("E", bound=ev.RunEvent)
_TOOL_EVENTS = (ev.SourceReplied, ev.LookupAnswered, ev.ToolFinished, ev.Briefed)


class Step(msgspec.Struct, frozen=True):
    """One tool call with the model's turn that made it, or the brief."""

    number: int
    """0 for the brief."""
    start: int
    """How many of the run's events come before it."""
    events: tuple[ev.RunEvent, ...] = ()
    call: ev.ToolCall | None = None
    """As it ran or will run; None for the brief, and while the model has made none."""

    def each(self, kind: type[E]) -> Iterator[E]:
        return (event for event in self.events if isinstance(event, kind))

    @property
    def name(self) -> str:
        is_brief = not self.number or any(self.each(ev.Briefed))
        return self.call.name if self.call else "brief" if is_brief else "no call"

    @property
    def outcome(self) -> ev.ToolFinished | None:
        return next(self.each(ev.ToolFinished), None)

    @property
    def is_done(self) -> bool:
        return bool(self.events) and isinstance(self.events[-1], ev.ToolFinished | ev.Briefed)

    @property
    def shown(self) -> str:
        """What the model was given."""
        last = self.events[-1] if self.events else None
        return last.text if isinstance(last, ev.ToolFinished | ev.Briefed) else ""

    @property
    def found_nothing(self) -> bool:
        return self.outcome is not None and self.outcome.code == "empty"

    @property
    def query_reply(self) -> ev.SourceReplied | None:
        """The reply to the query in the call's arguments, not to the tool's further queries."""
        sparql = self.outcome.sparql if self.outcome else ""
        return next((reply for reply in self.each(ev.SourceReplied) if reply.query == sparql), None)

    def cut(self, *, keeps_call: bool) -> int:
        """How many of the run's events a fork here keeps: up to the tool, or only up to the model's turn."""
        redone = _TOOL_EVENTS if keeps_call else (*_TOOL_EVENTS, ev.ModelReplied, ev.RunAdjusted)
        places = (place for place, event in enumerate(self.events) if isinstance(event, redone))
        return self.start + next(places, len(self.events))
