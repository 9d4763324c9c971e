"""The latest steps of a session's runs as rows, each drawn again only when it has changed."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from triplescope.agent.runs import AgentRun
from triplescope.sessions.steps import Step
from triplescope.tui.panes.transcript import Transcript, step_key
from triplescope.workspace.rows import Row, Span
from triplescope.workspace.session_state import State

STEPS_AT_FIRST = 30
MORE_STEPS = 200


class Place(NamedTuple):
    run: AgentRun
    step: Step | None = None


class RunRows:
    def __init__(self, buttons: Callable[[AgentRun], list[Span]]) -> None:
        self._buttons = buttons
        self.steps_shown = STEPS_AT_FIRST
        self.places: dict[str, Place] = {}
        """By the key of the row."""
        self._drawn: dict[str, tuple[object, list[Row]]] = {}

    def of(self, state: State, width: int) -> list[Row]:
        self._state, self._width, self._kept, self._drawn, self.places = state, width, self._drawn, {}, {}
        self._folds: dict[str, list[tuple[str, bool]]] = {}
        for (pane, key), is_open in state.folds.items():
            if pane == "agent":
                self._folds.setdefault(key.partition(" event")[0], []).append((key, is_open))
        rows: list[Row] = []
        room = self.steps_shown
        for place, run in reversed(list(enumerate(state.runs.values(), start=1))):
            if room <= 0:
                return [_earlier("runs", 0), Row(), *rows]
            divider = (
                [Row(), Row([Span("── New conversation ──", "muted")])]
                if place == state.conversation_start
                else []
            )
            rows = [*self._run(run, room), *divider, *([Row()] if rows else []), *rows]
            room -= len(run.steps) + 1
        return rows

    def _run(self, run: AgentRun, room: int) -> list[Row]:
        transcript = Transcript(run, self._state, self._width)
        rows = [*self._block(f"{run.name} question", Place(run), None, transcript.opening())]
        steps = run.steps
        if run.fork and (reused := [step for step in steps if step.number < run.fork.step]):
            key = f"{run.name} reused"
            is_open = self._state.is_open("agent", key)
            rows.append(
                Row(
                    [Span(f"Earlier steps, as in run {run.fork.parent}", "muted", shrinks=True)],
                    key=key,
                    fold=is_open,
                )
            )
            self.places[key] = Place(run)
            steps = steps if is_open else steps[len(reused) :]
        rows += [_earlier("steps", 2)] if len(steps) > room else []
        for step in steps[-room:]:
            key = step_key(run.name, step.number)
            version = step, step.is_done or run.finished, self._folds.get(key)
            rows += self._block(key, Place(run, step), version, transcript.step(step))
        if end := run.finished:
            buttons, labels = self._buttons(run), len(self._state.labels)
            rows += self._block(
                f"{run.name} end", Place(run), (end, labels, buttons), transcript.ending(end, buttons)
            )
        return rows

    def _block(self, key: str, place: Place, version: object, rows: Iterable[Row]) -> list[Row]:
        """`rows` is lazy, and left unread if the block is as it was."""
        version = version, self._width
        kept = self._kept.get(key)
        self._drawn[key] = kept if kept and kept[0] == version else (version, list(rows))
        self.places |= dict.fromkeys((row.key for row in self._drawn[key][1]), place)
        return self._drawn[key][1]


def _earlier(what: str, indent: int) -> Row:
    return Row(
        [Span(f"Show earlier {what}", "accent", action="show_earlier")], key=f"earlier {what}", indent=indent
    )
