"""The keys as they are now bound, and what the marks on screen mean."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen

from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.keys import ACTIONS, Action, Group, spelled
from triplescope.tui.layout import ARRANGEMENTS
from triplescope.tui.widgets.paint import look
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, column, message, wrapped
from triplescope.workspace.session_state import PLACES

_KEY_COLUMN = 20
_NOTES = {
    "Mouse": "Click to point, double click to open, click ▸ to unfold. Tabs, buttons and the keys on the "
    "bottom line can be clicked.",
    "Figures": "A plain figure is exact. ≥ marks a lower bound, from a sample or a cut reply; ~ marks a "
    "share in a sample, or a count that the publisher declares. Under a class, "
    "the percentage is the share of its instances that have the property.",
}
_GROUPS_OF = {
    "sources": ("Sources", "Card"),
    "schema": ("Schema", "Curation"),
    "query": ("Editor", "Results"),
    "paths": ("Paths",),
    "agent": ("Query and agent", "Debugger"),
}
_PURPOSES = {
    "overview": "The arrows move over every name here. Enter on a class shows its properties in Schema; "
    "on an example, its links in Paths; on a question or a finding, its rows in Query.",
    "sources": "The files and endpoints that you have opened. Those that are ticked are read as one graph.",
    "schema": "Every class, with its count. Unfold it for its properties, and a property for its values.",
    "search": "Type a name, a value or an IRI; add in:Class to search one class. The arrows steer, and enter "
    "opens.",
    "query": "Write SPARQL above, and read its rows below. The graph's prefixes declare themselves.",
    "paths": "A node's links in both directions. Enter walks along one.",
    "agent": "Ask in your own words. Each of the model's steps is shown, and can be inspected.",
}


class Here(NamedTuple):
    """What the help begins with: the pane or screen that it was opened from."""

    title: str
    actions: Sequence[Action]
    purpose: str = ""


def keys_of_pane(pane: str, own: Sequence[str], groups: Sequence[Group], can: Callable[[str], bool]) -> Here:
    """Those of its `own` that work now, and then the rest of its groups."""
    more = (a.id for group in groups if group.title in _GROUPS_OF.get(pane, ()) for a in group.actions)
    names = dict.fromkeys([*filter(can, own), *more])
    return Here(f"In {pane.title()}", [ACTIONS[name] for name in names], _PURPOSES[pane])


def keys_of_screen(screen: Screen[Any]) -> Here:
    """For a dialog or a screen over the workbench. A key is told of by its description, or by its button."""
    buttons = {button.action: button.help or button.label for button in getattr(screen, "BUTTONS", ())}
    actions: dict[str, Action] = {}
    for key, binding in screen._bindings:
        text = binding.description or buttons.get(binding.action, "")
        if binding.id in ACTIONS:
            actions[binding.id] = ACTIONS[binding.id]
        elif text and not binding.action.startswith(("app.", "screen.")):
            keys = f"{actions[text].keys},{key}" if text in actions else key
            actions[text] = Action("", keys, "", text, binding.action)
    own_first = sorted(actions.values(), key=lambda action: (bool(action.id), action.command == "close"))
    return Here("On this screen", own_first)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1,q", "close", show=False)]

    def __init__(self, groups: Sequence[Group], here: Here) -> None:
        super().__init__()
        self._groups, self._here = groups, here

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = "Help"
            box.border_subtitle = "↓ more · esc closes"
            yield TermList(lambda width: list(self._rows(width)))

    def _rows(self, width: int) -> Iterator[Row]:
        yield Row([Span(self._here.title, "title")])
        yield from message(self._here.purpose, width, "text") if self._here.purpose else ()
        yield from self._keys(self._here.actions, width)
        yield Row()
        yield from message("Letters and digits work in lists; in a text box, use the other key.", width)
        for group in self._groups:
            yield from (Row(), Row([Span(group.title, "title")]), *self._keys(group.actions, width))
        for title, text in _NOTES.items():
            yield from (Row(), Row([Span(title, "title")]), *message(text, width, "text"))

    def _keys(self, actions: Iterable[Action], width: int) -> Iterator[Row]:
        for action in actions:
            keys = look(self).keymap.keys(action.id) if action.id else action.keys.split(",")
            shown = column(Span(" ".join(dict.fromkeys(map(spelled, keys))), "key"), _KEY_COLUMN)
            first, *rest = wrapped([Span(action.help)], width, _KEY_COLUMN)
            yield from (Row([*shown, *first.spans]), *rest)


_JUMPS = {pane: f"Go to {pane.title()}" for pane in PLACES} | {
    f"{name}_layout": f"Arrange the panes to {name}" for name in ARRANGEMENTS
}


class Jump(Dialog[str]):
    """The digits of the panes and arrangements, for where a digit would be typed. It returns an action."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(number), f"go('{name}')", show=False) for number, name in enumerate(_JUMPS)
    ]

    def compose(self) -> ComposeResult:
        rows = [
            Row([Span(f"{number}  ", "key"), Span(text, action=f"screen.go('{name}')")], key=name)
            for number, (name, text) in enumerate(_JUMPS.items())
        ]
        rows.insert(len(PLACES), Row())
        with Vertical(classes="dialog") as box:
            box.border_title = "Jump to"
            yield TermList(lambda width: rows)

    def action_go(self, name: str) -> None:
        self.dismiss(ACTIONS[name].command)
