"""A dialog that fills the window with a list whose terms lead into the panes."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from textual.actions import parse as parse_action
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from triplescope.grounding.common.text import one_line
from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.dialogs.text import CellView
from triplescope.tui.keys import ACTIONS
from triplescope.tui.panes.base import Pane
from triplescope.tui.widgets.paint import Bar, look
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, width_of

_TERM_ACTIONS = ("open", "insert", "copy", "view")


class Button(NamedTuple):
    key: str
    action: str
    label: str
    help: str = ""
    """For F1, where the label is too short to tell."""


def key_spans(*shown: Button) -> list[Span]:
    """Keys with their labels, each of which can be clicked."""
    return [
        span
        for key, action, label, _ in shown
        for span in (Span(key, "key", action=action), Span(f" {label}  ", action=action))
    ]


class TermDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "close", show=False),
        *(Binding(ACTIONS[name].keys, f"{name}_term", show=False, id=name) for name in _TERM_ACTIONS),
    ]
    BUTTONS: ClassVar[Sequence[Button]] = ()

    def __init__(self, pane: Pane) -> None:
        super().__init__()
        self.pane, self.controller = pane, pane.controller
        self.box = Vertical(classes="dialog full")
        self.list = TermList(self.rows)
        self._bars = [Bar(self._term_row), Bar(self._keys_row)]

    def compose(self) -> ComposeResult:
        with self.box:
            yield from (*self.above(), self.list, *self._bars)

    def above(self) -> ComposeResult:
        yield from ()

    def rows(self, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def leave(self, then: Callable[[], object]) -> None:
        """Closes the dialog, for something to be done in the panes."""
        if self.is_active:
            self.dismiss(None)
            self.pane.call_later(then)

    def on_term_list_moved(self) -> None:
        for bar in self._bars:
            bar.refresh()

    def on_term_list_chosen(self) -> None:
        # A subclass's handler runs first, and may have closed the dialog.
        if self.is_active and self.check_action("open_term", ()):
            self.action_open_term()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        term = self.list.term
        if action in ("open_term", "insert_term"):
            return self.controller.is_live and term is not None and term.kind in ("uri", "literal")
        return term is not None or not action.endswith("_term")

    def action_open_term(self) -> None:
        if term := self.list.term:
            self.pane.live.open(term)
            self.leave(lambda: self.pane.host.go_to("paths"))

    def action_insert_term(self) -> None:
        if term := self.list.term:
            self.leave(lambda: self.pane.host.insert_into_query(term))

    def action_copy_term(self) -> None:
        if term := self.list.term:
            self.app.copy_to_clipboard(term.value)
            self.notify(f"Copied {one_line(term.value, 120)}", markup=False, timeout=2)

    def action_view_term(self) -> None:
        if term := self.list.term:
            self.app.push_screen(CellView(term, self.controller.state.prefixes, ""))

    def _term_row(self, width: int) -> Row:
        term = self.list.term
        text = term.value if term and term.kind != "bnode" else self.list.row.hint if self.list.row else ""
        return Row([Span(one_line(text, 2_000), "muted", term, shrinks=True)])

    def _keys_row(self, width: int) -> Row:
        keymap, closing = look(self).keymap, key_spans(Button("esc", "close", "Close"))
        on_term = (Button(keymap.shown(name), f"{name}_term", ACTIONS[name].label) for name in _TERM_ACTIONS)
        shown: list[Span] = []
        for button in (*self.BUTTONS, *on_term):
            _, name, parameters = parse_action(button.action)
            if (
                self.check_action(name, parameters)
                and width_of([*shown, *key_spans(button), *closing]) <= width
            ):
                shown += key_spans(button)
        return Row(shown, closing)
