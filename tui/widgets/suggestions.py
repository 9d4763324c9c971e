"""The list of completions that floats under the cursor."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from textual import events
from textual.geometry import Offset
from textual.strip import Strip
from textual.widget import Widget

from triplescope.grounding.common.text import one_line
from triplescope.tui.widgets.paint import paint
from triplescope.workspace.rows import Row, Span, lay_out, width_of

if TYPE_CHECKING:
    from triplescope.grounding.completion import Option

_HEIGHT = 8
_MAX_WIDTH = 72


class Suggestions(Widget):
    ALLOW_SELECT = False

    def __init__(self, accept: "Callable[[Option], None]") -> None:
        super().__init__()
        self._accept = accept
        self._options: Sequence[Option] = ()
        self._cursor = 0
        self.is_steered = False
        """The user has moved in the list, so enter means this and not a new line."""
        self.display = False

    def offer(self, options: "Sequence[Option]", under: Offset) -> None:
        self._options, self._cursor, self.is_steered = options, 0, False
        self.display = bool(options)
        if options and isinstance(self.parent, Widget):
            room = self.parent.content_region
            width = min(
                max(width_of([*row.spans, *row.tail]) for row in map(_row, options)) + 2,
                _MAX_WIDTH,
                room.width,
            )
            self.styles.width, self.styles.height = (
                width,
                min(len(options), _HEIGHT, room.bottom - under.y - 1),
            )
            self.styles.offset = (max(min(under.x - 1 - room.x, room.width - width), 0), under.y + 1 - room.y)
            self.refresh()

    def steer(self, rows: int) -> None:
        self._cursor, self.is_steered = (self._cursor + rows) % len(self._options), True
        self.refresh()

    def accept(self) -> None:
        self.display = False
        self._accept(self._options[self._cursor])

    @property
    def _top(self) -> int:
        return max(self._cursor - self.size.height + 1, 0)

    def render_line(self, y: int) -> Strip:
        place = self._top + y
        spans = lay_out(_row(self._options[place]), self.size.width) if place < len(self._options) else []
        strip = paint(self, self.rich_style, spans, "cursor" if place == self._cursor else "")
        return strip.adjust_cell_length(self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if self._top + event.y < len(self._options):
            self._cursor = self._top + event.y
            self.accept()


def _row(option: "Option") -> Row:
    name = Span(one_line(option.text), option.role, shrinks=True)
    label = one_line(option.label)
    if option.role == "entity" and label:
        spans = [Span(label, "entity", shrinks=True)]
    else:
        is_news = label and label.replace(" ", "").lower() not in option.text.lower()
        spans = [name, *([Span(f"  {label}", "muted", shrinks=True)] if is_news else [])]
    return Row(spans, [Span(one_line(option.note), "muted", shrinks=True), Span(" ")], indent=1)
