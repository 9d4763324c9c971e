"""A pane of the results screen."""

from collections.abc import Callable, Iterable

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from tui.widgets.rows import Row, width_of
from tui.widgets.term_list import TermList

BOXES = ("scores", "failures", "measures", "gold", "ours")


class Box(Widget):
    DEFAULT_CSS = """
    Box {
        layout: vertical;
        height: 1fr;
        padding: 0 0 0 1;
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-title-style: bold;
        border-subtitle-color: $text-muted;
    }
    Box:focus-within { border: round $border; border-title-color: $border; }
    """

    def __init__(self, name: str, build: Callable[[int], Iterable[Row]], *, pans: bool = False) -> None:
        """If it `pans`, rows that are too wide scroll sideways."""
        super().__init__(id=name)
        self._rows, self._pans = build, pans
        self.list = TermList(self._built)
        self.border_title = Content(f"{BOXES.index(name) + 1} {name.title()}")

    def compose(self) -> ComposeResult:
        yield self.list

    def _built(self, width: int) -> list[Row]:
        rows = list(self._rows(width))
        if self._pans:
            self.list.min_width = max((width_of(row.spans) for row in rows), default=0)
        return rows
