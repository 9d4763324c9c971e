"""Confirming that a source is to be removed."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from grounding.text import one_line
from tui.dialogs.base import Dialog, buttons
from tui.widgets.bar import Bar
from tui.widgets.rows import Row


class ConfirmRemoval(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,y", "confirm", show=False)]

    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = one_line(source)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = "Remove a source"
            yield Static(
                f"Remove “{self._source}” from the catalog? Its data is not touched.\n", markup=False
            )
            yield Bar(lambda width: Row(tail=buttons("Remove")))

    def action_confirm(self) -> None:
        self.dismiss(True)
