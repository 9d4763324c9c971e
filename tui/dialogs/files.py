"""Asking where to write a file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType

from triplescope.tui.dialogs.base import Confirm
from triplescope.tui.dialogs.text import Prompt


class ConfirmReplacing(Confirm):
    """Asks before replacing a file. Enter does nothing, as it may be a repeated key press."""

    KEY = "y"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "nothing", show=False)]

    def __init__(self, path: Path) -> None:
        super().__init__("Replace a file", f"{path.name} exists in {path.parent}. Replace it?", "Replace")


class FilePrompt(Prompt):
    def __init__(
        self,
        title: str,
        question: str,
        locate: Callable[[str], Path],
        write: Callable[[Path], None],
        *,
        value: str,
        current: Path | None = None,
    ) -> None:
        """`locate` refuses what must not be written. The user confirms replacing any file but `current`."""
        super().__init__(title, question, "Save", lambda given: write(locate(given)), value=value)
        self._locate, self._current = locate, current

    def action_confirm(self) -> None:
        write = super().action_confirm

        def answered(yes: bool | None) -> None:
            if yes:
                self.call_later(write)

        with self._showing_refusal():
            path = self._locate(self._given)
            if path != self._current and os.path.lexists(path):
                self.app.clear_notifications()  # In a small window they would cover the question.
                self.app.push_screen(ConfirmReplacing(path), answered)
            else:
                write()
