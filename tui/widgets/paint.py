"""Drawing spans in the current theme's colours."""

from collections.abc import Mapping, Sequence
from typing import Protocol, cast

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from themes import Palette
from tui.keys import Keymap
from tui.widgets.rows import Span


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
