"""Ticking any number of choices."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from grounding.errors import BadInput
from grounding.text import one_line
from tui.dialogs.base import Dialog, buttons
from tui.dialogs.picker import Choice
from tui.widgets.bar import Bar
from tui.widgets.rows import Row, Span
from tui.widgets.term_list import TermList


class Checklist(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "confirm", show=False, priority=True)]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        ticked: Iterable[str],
        submit: Callable[[list[str]], None],
    ) -> None:
        super().__init__()
        self._heading, self._choices, self._ticked, self._submit = title, choices, set(ticked), submit
        self._list = TermList(self._rows)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._heading
            yield from (self._list, Bar(lambda width: Row([Span("space ticks", "muted")], buttons("Use"))))

    def _rows(self, width: int) -> list[Row]:
        return [
            Row(
                [
                    Span(
                        f"[{'x' if choice.value in self._ticked else ' '}] {one_line(choice.text)}",
                        action="screen.tick",
                        shrinks=True,
                    )
                ],
                [Span(choice.note, "muted")],
                choice.value,
            )
            for choice in self._choices
        ]

    def on_term_list_flipped(self) -> None:
        self.action_tick()

    def action_tick(self) -> None:
        if row := self._list.row:
            self._ticked ^= {row.key}
            self._list.rebuild()

    def action_confirm(self) -> None:
        try:
            self._submit([choice.value for choice in self._choices if choice.value in self._ticked])
        except BadInput as error:
            self.notify(one_line(str(error), 400), severity="error", markup=False)
        self.dismiss(True)
