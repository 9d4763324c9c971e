"""The keys as they are now bound, and what the marks on screen mean."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.keys import ACTIONS, Group, spelled
from triplescope.tui.layout import ARRANGEMENTS
from triplescope.tui.widgets.paint import look
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, column, message, wrapped
from triplescope.workspace.session_state import PANES

_KEY_COLUMN = 20
_NOTES = {
    "Mouse": "Click to point, double click to open, click ▸ to unfold. Tabs, buttons and the keys on the "
    "bottom line can be clicked.",
    "Figures": "A plain figure is exact. ≥ marks a lower bound, from a sample or a cut reply; ~ marks a "
    "share in a sample, or a count that the publisher declares. Under a class, "
    "the percentage is the share of its instances that have the property.",
}


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1,q", "close", show=False)]

    def __init__(self, groups: Sequence[Group]) -> None:
        super().__init__()
        self._groups = groups

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = "Help"
            box.border_subtitle = "↓ more · esc closes"
            yield TermList(lambda width: list(self._rows(width)))

    def _rows(self, width: int) -> Iterator[Row]:
        keymap = look(self).keymap
        yield from message("Letters and digits work in lists; in a text box, use the other key.", width)
        for group in self._groups:
            yield from (Row(), Row([Span(group.title, "title")]))
            for key in group.actions:
                keys = column(
                    Span(" ".join(dict.fromkeys(map(spelled, keymap.keys(key.id)))), "key"), _KEY_COLUMN
                )
                first, *rest = wrapped([Span(key.help)], width, _KEY_COLUMN)
                yield from (Row([*keys, *first.spans]), *rest)
        for title, text in _NOTES.items():
            yield from (Row(), Row([Span(title, "title")]), *message(text, width, "text"))


_JUMPS = {pane: f"Go to {pane.title()}" for pane in PANES} | {
    f"{name}_layout": f"Arrange the panes to {name}" for name in ARRANGEMENTS
}


class Jump(Dialog[str]):
    """The digits of the panes and arrangements, for where a digit would be typed. It returns an action."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(number), f"go('{name}')", show=False) for number, name in enumerate(_JUMPS, start=1)
    ]

    def compose(self) -> ComposeResult:
        rows = [
            Row([Span(f"{number}  ", "key"), Span(text, action=f"screen.go('{name}')")], key=name)
            for number, (name, text) in enumerate(_JUMPS.items(), start=1)
        ]
        rows.insert(len(PANES), Row())
        with Vertical(classes="dialog") as box:
            box.border_title = "Jump to"
            yield TermList(lambda width: rows)

    def action_go(self, name: str) -> None:
        self.dismiss(ACTIONS[name].command)
