"""Editing a text of several lines."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static, TextArea

from grounding.errors import BadInput
from grounding.text import one_line, printable
from tui.dialogs.base import Dialog, buttons
from tui.widgets.bar import Bar
from tui.widgets.rows import Row


class TextEditor(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s,ctrl+j", "confirm", show=False, priority=True)]

    def __init__(self, title: str, text: str, submit: Callable[[str], None]) -> None:
        super().__init__()
        self._heading, self._submit = title, submit
        self._area = TextArea(printable(text), compact=True, highlight_cursor_line=False)
        self._area.cursor_blink = False
        self._problem = Static(markup=False, classes="problem")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._heading
            yield from (self._area, self._problem, Bar(lambda width: Row(tail=buttons("Use", "ctrl+s"))))

    def action_confirm(self) -> None:
        try:
            self._submit(self._area.text)
        except BadInput as error:
            self._problem.update(one_line(str(error), 400))
        else:
            self.dismiss(True)
