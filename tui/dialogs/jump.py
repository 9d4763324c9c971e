"""Jumping to a pane with one more key, which works while typing too."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from tui.dialogs.base import Dialog
from tui.model.state import PANES
from tui.widgets.rows import Row, Span
from tui.widgets.term_list import TermList


class Jump(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(number), f"go('{pane}')", show=False) for number, pane in enumerate(PANES, start=1)
    ]

    def compose(self) -> ComposeResult:
        rows = [
            Row([Span(f"{number}  ", "key"), Span(pane.title(), action=f"screen.go('{pane}')")], key=pane)
            for number, pane in enumerate(PANES, start=1)
        ]
        with Vertical(classes="dialog") as box:
            box.border_title = "Jump to"
            yield TermList(lambda width: rows)

    def action_go(self, pane: str) -> None:
        self.dismiss(pane)
