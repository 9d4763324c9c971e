"""Choosing from a list by typing some of its words."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from grounding.errors import BadInput
from grounding.text import one_line
from sessions.reading import SessionError
from tui.dialogs.base import Dialog
from tui.model.phrases import gist
from tui.widgets.line_input import LineInput
from tui.widgets.rows import Row, Span, message
from tui.widgets.term_list import TermList


class Choice(NamedTuple):
    text: str
    note: str
    value: str


class Picker(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "steer(1)", show=False),
        Binding("up", "steer(-1)", show=False),
    ]

    def __init__(
        self,
        title: str,
        placeholder: str,
        choices: Sequence[Choice],
        choose: Callable[[str], None],
        *,
        takes_text: bool = False,
    ) -> None:
        """With `takes_text`, text that matches no choice is chosen itself."""
        super().__init__()
        self._heading, self._choices, self._choose, self._takes_text = title, choices, choose, takes_text
        self._input = LineInput(placeholder)
        self._list = TermList(self._rows)
        self._list.rests_cursor = True
        self._problem = Static(markup=False, classes="problem")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = self._heading, "enter chooses · esc closes"
            yield from (self._input, self._problem, self._list)

    def _rows(self, width: int) -> list[Row]:
        words = self._input.value.casefold().split()
        rows = [
            Row(
                [Span(gist(choice.text), shrinks=True)],
                [Span(one_line(choice.note, 26), "muted")],
                str(place),
            )
            for place, choice in enumerate(self._choices)
            if all(word in f"{choice.text} {choice.note}".casefold() for word in words)
        ]
        empty = "Nothing matches." if self._choices else "There is nothing here yet."
        return rows or message(
            empty + (" Enter takes what you have typed." if self._takes_text else ""), width
        )

    def on_input_changed(self) -> None:
        self._list.rebuild(cursor_key="")

    def action_steer(self, rows: int) -> None:
        self._list.action_move(rows)

    def on_input_submitted(self) -> None:
        self.on_term_list_chosen()

    def on_term_list_chosen(self) -> None:
        row = self._list.row
        try:
            if row or self._takes_text:
                self._choose(self._choices[int(row.key)].value if row else self._input.value)
                self.dismiss(True)
        except (BadInput, SessionError) as error:
            self._problem.update(one_line(str(error), 400))
