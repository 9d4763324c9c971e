"""One step of a run in full, under the run's timeline."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from triplescope.agent.debug.timeline import Moment, moments
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.text import one_line
from triplescope.tui.debugger.pages import PAGES, TITLES, Pages
from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span

PHASE_ROLES = {
    "brief": "muted",
    "search": "class",
    "explore": "property",
    "execute": "keyword",
    "none": "error",
}
_LEVELS = "▁▂▃▄▅▆▇█"
_LABEL, _WIDE_CELL, _NARROW_CELL = 8, 10, 5
_NEARLY_FULL = 0.8


def timeline_rows(moments: Sequence[Moment], current: int, width: int) -> list[Row]:
    cell = _WIDE_CELL if len(moments) * _WIDE_CELL + _LABEL <= width else _NARROW_CELL
    room = max((width - _LABEL) // cell, 1)
    first = max(min(current - room // 2, len(moments) - room), 0)
    lines = [[Span(f"{label:<{_LABEL}}", "muted")] for label in ("step", "phase", "context")]
    for place, moment in enumerate(moments[first : first + room], start=first):
        for line, (text, role) in zip(
            lines, _cells(moment, place == current, cell == _WIDE_CELL), strict=True
        ):
            line += [Span(f"{text:<{cell - 1}}"[: cell - 1], role, action=f"go({place})"), Span(" ")]
    return [Row(line) for line in lines]


def _cells(moment: Moment, is_current: bool, is_wide: bool) -> list[tuple[str, str]]:
    step, share = moment.step, moment.context_share
    failed = bool(step.outcome and step.outcome.failed)
    mark = "↺" if moment.repeats else "!" if failed else "∅" if step.found_nothing else ""
    role = "tab" if is_current else "error" if failed else "warning" if mark else "text"
    fullness = (
        ""
        if share is None
        else _LEVELS[min(int(share * len(_LEVELS)), len(_LEVELS) - 1)] + " " * is_wide + f"{share:.0%}"
    )
    return [
        (f"{step.number}{' ' * is_wide}{mark}", role),
        (moment.phase, PHASE_ROLES[moment.phase]),
        (fullness, "warning" if share and share > _NEARLY_FULL else "muted"),
    ]


class Inspected(NamedTuple):
    step: int
    command: str = ""


class Inspector(Dialog[Inspected]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,n,l", "move(1)", show=False, priority=True),
        Binding("left,p,h", "move(-1)", show=False, priority=True),
        Binding("tab", "turn(1)", show=False, priority=True),
        Binding("shift+tab", "turn(-1)", show=False, priority=True),
        *(Binding(str(place + 1), f"page({place})", show=False) for place in range(len(PAGES))),
        Binding("c", "copy", show=False),
        Binding("F", "fork", show=False),
        Binding("q,v", "close", show=False),
    ]

    def __init__(self, run: AgentRun, step: int, *, can_fork: bool) -> None:
        super().__init__()
        self._run, self._can_fork = run.copy(), can_fork
        self._moments = moments(self._run)
        self._place, self._page = step - self._run.steps[0].number, 0
        self._pages = Pages(self._run, self._moments[self._place])
        self._list = TermList(lambda width: self._pages.rows(PAGES[self._page], width))

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog wide") as box:
            box.border_title = Content(one_line(f"Run {self._run.name}: {self._run.started.question}", 120))
            yield from (Bar(partial(self._timeline, line)) for line in range(3))
            yield from (Bar(self._tabs, id="pages"), self._list, Bar(self._keys))

    def _timeline(self, line: int, width: int) -> Row:
        return timeline_rows(self._moments, self._place, width)[line]

    def _tabs(self, width: int) -> Row:
        tabs = [
            Span(f" {title} ", "tab" if place == self._page else "muted", action=f"page({place})")
            for place, title in enumerate(TITLES)
        ]
        step = self._moments[self._place].step
        return Row(tabs, [Span(one_line(f"{step.number} {step.name}"), "title", shrinks=True)])

    def _keys(self, width: int) -> Row:
        keys = [("←→", "Step", "move(1)"), ("tab", "Page", "turn(1)"), ("c", "Copy", "copy")]
        keys += [*[("F", "Fork", "fork")] * self._can_fork, ("esc", "Close", "close")]
        spans = [
            span
            for key, label, action in keys
            for span in (Span(key, "key", action=action), Span(f" {label}  ", action=action))
        ]
        return Row(spans, [Span("! error ∅ empty ↺ loop", "muted")])

    def _show(self, place: int, page: int) -> None:
        place = max(0, min(place, len(self._moments) - 1))
        if place != self._place:
            self._pages = Pages(self._run, self._moments[place])
        self._place, self._page = place, page % len(PAGES)
        self._list.rebuild(cursor_key="")
        for bar in self.query(Bar):
            bar.refresh()

    def action_move(self, steps: int) -> None:
        self._show(self._place + steps, self._page)

    def action_go(self, place: int) -> None:
        self._show(place, self._page)

    def action_go_to_step(self, number: int) -> None:
        self._show(number - self._run.steps[0].number, 0)

    def action_turn(self, pages: int) -> None:
        self._show(self._place, self._page + pages)

    def action_page(self, page: int) -> None:
        self._show(self._place, page)

    def action_copy(self) -> None:
        row = self._list.row
        self.app.copy_to_clipboard(row.key if row else self._pages.as_json(PAGES[self._page]))
        self.notify("Copied.", timeout=2)

    def action_fork(self) -> None:
        if self._can_fork:
            self.dismiss(Inspected(self._moments[self._place].step.number, "fork"))

    def action_close(self) -> None:
        self.dismiss(Inspected(self._moments[self._place].step.number))
