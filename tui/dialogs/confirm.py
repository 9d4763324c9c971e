"""Asking before something is done that cannot be undone."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from grounding.text import one_line
from tui.dialogs.base import Dialog, buttons
from tui.widgets.bar import Bar
from tui.widgets.rows import Row


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,y", "confirm", show=False)]

    def __init__(self, title: str, question: str, button: str) -> None:
        super().__init__()
        self._heading, self._question, self._button = title, one_line(question, 600), button

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._heading
            yield Static(f"{self._question}\n", markup=False)
            yield Bar(lambda width: Row(tail=buttons(self._button)))

    def action_confirm(self) -> None:
        self.dismiss(True)
