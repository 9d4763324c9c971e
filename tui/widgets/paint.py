"""Drawing spans in the current theme's colours."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, cast

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from triplescope.themes import Palette
from triplescope.tui.keys import Keymap
from triplescope.workspace.rows import Row, Span, lay_out


class Look(Protocol):
    """What widgets need from the app."""

    palette: Palette
    role_styles: Mapping[str, Style]
    keymap: Keymap


def look(widget: Widget) -> Look:
    return cast(Look, widget.app)


def paint(widget: Widget, base: Style, spans: Sequence[Span], backdrop: str = "", marked: int = -1) -> Strip:
    styles = look(widget).role_styles
    base += styles.get(backdrop)
    return Strip(
        Segment(span.text, base + styles[span.role] + (styles["target"] if index == marked else None))
        for index, span in enumerate(spans)
        if span.text
    )


def span_at(spans: Sequence[Span], x: int) -> int | None:
    for index, span in enumerate(spans):
        x -= cell_len(span.text)
        if x < 0:
            return index
    return None


class Bar(Widget):
    ALLOW_SELECT = False

    def __init__(
        self, build: Callable[[int], Row], *, id: str | None = None, target: Widget | None = None
    ) -> None:
        """`build` makes the row for a width, each time that the bar is drawn.

        Clicks run the actions of `target`, or else of the screen.
        """
        super().__init__(id=id)
        self._build, self._target = build, target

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
            await self.app.run_action(spans[index].action, self._target or self.screen)
