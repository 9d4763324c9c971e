"""Getting ready to show the app."""

import sys
from functools import partial

from triplescope import themes
from triplescope.grounding.common.errors import BadInput
from triplescope.tui.app import Preferences
from triplescope.tui.keys import Keymap
from triplescope.workspace.home import Home
from triplescope.workspace.settings import Settings, remember_theme


def require_terminal(otherwise: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput(f"The workbench needs a terminal. {otherwise}")


def load_preferences(home: Home, settings: Settings, theme: str | None) -> tuple[Preferences, list[str]]:
    """The preferences, and warnings about those that could not be followed."""
    palettes, warnings = themes.load_all(home.themes)
    chosen = theme or settings.theme
    if chosen not in palettes:
        problem = f"There is no theme named “{chosen}”. Use one of: {', '.join(palettes)}."
        if theme:
            raise BadInput(" ".join([*warnings, problem]))
        warnings.append(problem)
        chosen = themes.DEFAULT
    try:
        keymap = Keymap(settings.keys)
    except ValueError as error:
        raise BadInput(f"In {home.settings_file}, under [keys]: {error}.") from None
    return Preferences(palettes, chosen, keymap, partial(remember_theme, home.settings_file)), warnings
