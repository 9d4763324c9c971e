"""One line of text whose parts can be clicked: the tabs, the status line, the keys."""

from collections.abc import Callable

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from tui.widgets.paint import paint, span_at
from tui.widgets.rows import Row, Span, lay_out


class Bar(Widget):
    ALLOW_SELECT = False

    def __init__(self, build: Callable[[int], Row], *, id: str | None = None) -> None:
        """`build` makes the row for a width, each time that the bar is drawn."""
        super().__init__(id=id)
        self._build = build

    @property
    def spans(self) -> list[Span]:
        return lay_out(self._build(self.size.width), self.size.width)

    def render_line(self, y: int) -> Strip:
        base = self.rich_style
        return paint(self, base, self.spans).adjust_cell_length(self.size.width, base)

    async def on_click(self, event: events.Click) -> None:
        spans, offset = self.spans, event.get_content_offset(self)
        index = span_at(spans, offset.x) if offset else None
        if index is not None and spans[index].action:
            event.stop()
            await self.app.run_action(spans[index].action, self.screen)
