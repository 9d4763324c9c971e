"""What dialogs have in common."""

from typing import ClassVar, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from tui.widgets.rows import Span

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Escape, or a click outside it, closes it with no answer."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", show=False)]

    def action_close(self) -> None:
        self.dismiss(None)

    def on_click(self, event: events.Click) -> None:
        if self.is_active and self.get_widget_at(*event.screen_offset)[0] is self:
            self.action_close()


def buttons(confirm: str, key: str = "enter") -> list[Span]:
    return [
        Span(" Cancel (esc) ", "muted", action="close"),
        Span(f" {confirm} ({key}) ", "tab", action="confirm"),
    ]
