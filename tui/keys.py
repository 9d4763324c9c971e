"""Actions and their keys.

An action is declared once, beside its handler. Bindings, the key bar, help, the palette and remapping
are all made from the declarations:

    @_PATHS.action("back", "b,backspace", "Back", "Go back", when=lambda pane: pane.state.position > 0)
    def back(self) -> None: ...

A key works from every pane, unless `when` tests `pane.is_current`. A pane's `KEYS` puts an action on the
bottom line, and a `Span` with `action="screen.do('back')"` is a button for it.
A handler's `BadInput` becomes a notice.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from textual.binding import Binding, BindingType
from textual.keys import Keys, format_key, key_to_character

Handler = TypeVar("Handler", bound=Callable[..., None])


class Action(NamedTuple):
    id: str
    """Its name under [keys] in the settings."""
    keys: str
    label: str
    help: str
    command: str
    """What Textual runs for its keys."""
    priority: bool = False
    handler: Callable[..., None] | None = None
    when: Callable[[Any], object] = lambda owner: True
    """Given the object that has the handler, whether it would do something now."""
    live_only: bool = False
    takes_focus: bool = False


ACTIONS: dict[str, Action] = {}
GROUPS: list["Group"] = []


class Group:
    """The actions under one heading of the help."""

    def __init__(
        self, title: str, rank: int, *actions: Action, live_only: bool = False, takes_focus: bool = False
    ) -> None:
        """`rank` orders the help. Of the available actions that share a key, the first in the help gets it.

        `actions` are those that Textual runs itself. A replay offers no `live_only` action. With
        `takes_focus`, the pane that has the handler is focused before it runs.
        """
        self.title, self.rank, self.live_only, self._takes_focus = title, rank, live_only, takes_focus
        self.actions: list[Action] = []
        for action in actions:
            self._add(action)
        GROUPS.append(self)
        GROUPS.sort(key=lambda group: group.rank)

    def action(
        self,
        id: str,
        keys: str,
        label: str,
        help: str,
        *,
        when: Callable[[Any], object] = lambda owner: True,
        live_only: bool | None = None,
        priority: bool = False,
    ) -> Callable[[Handler], Handler]:
        """Makes a method the handler of a new action, which the workbench runs as `do(id)`."""

        def declare(handler: Handler) -> Handler:
            is_live = self.live_only if live_only is None else live_only
            self._add(
                Action(
                    id, keys, label, help, f"do('{id}')", priority, handler, when, is_live, self._takes_focus
                )
            )
            return handler

        return declare

    def _add(self, action: Action) -> None:
        assert action.id not in ACTIONS, f"Two actions are named {action.id}"
        ACTIONS[action.id] = action
        self.actions.append(action)


_MODIFIERS = re.compile(r"((ctrl|shift|alt|super|meta)\+)*")
_NEEDED = ("quit", "palette")
"""Every other action can be reached through the palette."""
_SHOWN_AS = {
    "ctrl+@": "ctrl+space",
    "ctrl+underscore": "ctrl+/",
    "ctrl+slash": "ctrl+/",
    "escape": "esc",
    "backspace": "bksp",
    "enter": "enter",
    "delete": "del",
}


def bindings(*groups: Group) -> list[BindingType]:
    return [
        Binding(action.keys, action.command, action.label, show=False, priority=action.priority, id=action.id)
        for group in groups
        for action in group.actions
    ]


class Keymap:
    def __init__(self, remapped: Mapping[str, str]) -> None:
        """Raises ValueError, with a message for the user, if `remapped` is not usable."""
        self.remapped = {name: keys.replace(" ", "") for name, keys in remapped.items()}
        for name, keys in self.remapped.items():
            if name not in ACTIONS:
                raise ValueError(f"“{name}” is not an action. The actions are: {', '.join(ACTIONS)}")
            if not all(map(_is_key, keys.split(","))):
                raise ValueError(f'“{keys}” is not a key. Write keys like "ctrl+r", "f9" or "x,f9"')
        # The user's key wins over a default, so that a new action breaks nobody's settings.
        for name in remapped:
            for other in sorted(ACTIONS.keys() - {name}):
                if shared := set(self.keys(name)) & set(self.keys(other)):
                    left = [key for key in self.keys(other) if key not in shared]
                    if other in remapped or (other in _NEEDED and not left):
                        raise ValueError(f"{min(shared)} would do both {name} and {other}. Remap one of them")
                    self.remapped[other] = ",".join(left)

    def keys(self, name: str) -> list[str]:
        return list(filter(None, self.remapped.get(name, ACTIONS[name].keys).split(",")))

    def shown(self, name: str, *, typing: bool = False) -> str:
        """The key to advertise. While the user is typing, letters are text, so it is another one."""
        usable = [key for key in self.keys(name) if not (typing and is_text(key))]
        return in_short(usable[0]) if usable else ""


def is_text(key: str) -> bool:
    character = key_to_character(key)
    return character is not None and character.isprintable()


def in_short(key: str) -> str:
    return spelled(key).replace("ctrl+", "^")


def spelled(key: str) -> str:
    if re.fullmatch(r"f\d+", key):
        return key.upper()
    return _SHOWN_AS.get(key) or (key if "+" in key or key == "tab" else format_key(key))


def _is_key(key: str) -> bool:
    name = _MODIFIERS.sub("", key, count=1)
    return len(name) == 1 or len(format_key(name)) == 1 or name in {member.value for member in Keys}
