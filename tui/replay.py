"""The workbench showing a saved session, one step at a time."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from grounding.text import one_line
from tui.app import TriplescopeApp
from tui.keys import bindings
from tui.model.replay import ReplayDriver
from tui.widgets.bar import Bar
from tui.widgets.rows import Row, Span
from tui.workbench import Workbench


class ReplayScreen(Workbench):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Replay")
    LEADING_KEYS = ("next_step", "previous_step", "first_step", "last_step")

    def __init__(self, driver: ReplayDriver) -> None:
        super().__init__(driver)
        self._replay = driver
        self._step_bar = Bar(self._step_row, id="step")

    def compose(self) -> ComposeResult:
        title, *rest = super().compose()
        yield from (title, self._step_bar, *rest)

    def action_step(self, steps: int) -> None:
        self._show_step(self._replay.position + steps)

    def action_end_step(self, end: int) -> None:
        self._show_step(end % max(len(self._replay.steps), 1))

    def _show_step(self, position: int) -> None:
        self.app.clear_notifications()
        self._replay.go_to(position)
        self.restore()
        self._step_bar.refresh()

    def _step_row(self, width: int) -> Row:
        steps, position = self._replay.steps, self._replay.position
        if not steps:
            return Row([Span("Replay: nothing happened in this session.", "warning")])
        total = str(len(steps))
        return Row(
            [
                Span("Replay ", "warning"),
                Span(" ◀ ", "key" if position else "border", action="step(-1)"),
                Span(f"{position + 1:>{len(total)}}/{total}", "title"),
                Span(" ▶ ", "key" if position + 1 < len(steps) else "border", action="step(1)"),
                Span(" " + one_line(steps[position].narration.headline, 300), shrinks=True),
            ]
        )


class ReplayApp(TriplescopeApp):
    driver: ReplayDriver

    def make_workbench(self) -> Workbench:
        return ReplayScreen(self.driver)
