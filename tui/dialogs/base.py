"""What dialogs have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.sessions.log import SessionError
from triplescope.tui.widgets.paint import Bar
from triplescope.workspace.rows import Row, Span

T = TypeVar("T")
HELP_KEY = Binding("f1,question_mark", "app.help", show=False, id="help")


class Dialog(ModalScreen[T | None]):
    """Escape, or a click outside it, closes it with no answer."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close it", show=False), HELP_KEY]

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """Closes this dialog. Textual's method would close whichever screen is on top."""
        return super().dismiss(result) if self.is_active else AwaitComplete()

    def action_close(self) -> None:
        self.dismiss(None)

    def on_click(self, event: events.Click) -> None:
        if self.is_active and self.get_widget_at(*event.screen_offset)[0] is self:
            self.action_close()


class Form(Dialog[T]):
    """A dialog that stays open, and says why, if what the user entered is refused."""

    def __init__(self) -> None:
        super().__init__()
        self._problem = Static(markup=False, classes="problem")

    @contextmanager
    def _showing_refusal(self) -> Iterator[None]:
        try:
            yield
        except (BadInput, SessionError) as error:
            self._problem.update(one_line(str(error), 400))
        except OSError as error:  # Even asking whether a file exists can fail.
            self._problem.update(f"{error.strerror or 'That file cannot be used'}. Give another path.")


def buttons(confirm: str, key: str = "enter") -> list[Span]:
    return [
        Span(" Cancel (esc) ", "muted", action="close"),
        Span(f" {confirm} ({key}) ", "tab", action="confirm"),
    ]


class Confirm(Dialog[bool]):
    KEY = "enter"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "confirm", show=False),
        Binding("n", "close", show=False),
    ]

    def __init__(self, title: str, question: str, button: str) -> None:
        super().__init__()
        self._heading, self._question, self._button = title, one_line(question, 600), button

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._heading
            yield Static(f"{self._question}\n", markup=False)
            yield Bar(lambda width: Row(tail=buttons(self._button, self.KEY)))

    def action_confirm(self) -> None:
        self.dismiss(True)
