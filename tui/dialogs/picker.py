"""Choosing from a list by typing some of its words."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.tui.dialogs.base import Dialog, Form, buttons
from triplescope.tui.widgets.editor import LineInput
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.formatting import gist
from triplescope.workspace.rows import Row, Span, message

T = TypeVar("T")


class Choice(NamedTuple):
    text: str
    note: str
    value: str


class SearchDialog(Form[T]):
    """A box to type in, above a list that the arrows steer. Enter chooses as a click on the list does."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "steer(1)", show=False),
        Binding("up", "steer(-1)", show=False),
    ]

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self._input = LineInput(placeholder)
        self._list = TermList(self._rows)
        self._list.rests_cursor = True

    def _rows(self, width: int) -> list[Row]:
        raise NotImplementedError

    def on_input_changed(self) -> None:
        self._list.rebuild(cursor_key="")

    def action_steer(self, rows: int) -> None:
        self._list.action_move(rows)

    def on_input_submitted(self) -> None:
        self.action_choose()

    def on_term_list_chosen(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        raise NotImplementedError


class Picker(SearchDialog[bool]):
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
        super().__init__(placeholder)
        self._heading, self._choices, self._choose, self._takes_text = title, choices, choose, takes_text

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

    def action_choose(self) -> None:
        row = self._list.row
        with self._showing_refusal():
            if row or self._takes_text:
                self._choose(self._choices[int(row.key)].value if row else self._input.value)
                self.dismiss(True)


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
