"""Asking for one line of text."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from grounding.errors import BadInput
from grounding.text import one_line, printable
from sessions.reading import SessionError
from tui.dialogs.base import Dialog, buttons
from tui.widgets.bar import Bar
from tui.widgets.line_input import LineInput
from tui.widgets.rows import Row


class Prompt(Dialog[bool]):
    def __init__(
        self,
        title: str,
        question: str,
        button: str,
        submit: Callable[[str], None],
        *,
        value: str = "",
        example: str = "",
    ) -> None:
        """If `submit` refuses the text, the dialog stays open and says why."""
        super().__init__()
        self._heading, self._question, self._button, self._submit = title, question, button, submit
        self._input = LineInput(example, value=value)
        self._problem = Static(markup=False, classes="problem")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._heading
            yield Static(printable(self._question), markup=False)
            yield self._input
            yield self._problem
            yield Bar(lambda width: Row(tail=buttons(self._button)))

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        try:
            # Terminals put quotes around a path that is dragged in.
            self._submit(self._input.value.strip().strip("'\""))
        except (BadInput, SessionError) as error:
            self._problem.update(one_line(str(error), 400))
        else:
            self.dismiss(True)
