"""The app around the results screen, with the workbench's themes."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import SystemCommand
from textual.screen import Screen

from tui.app import Preferences, TriplescopeApp
from tui.evaluation.screen import ResultsScreen
from tui.evaluation.view import View
from tui.model.driver import Driver, Severity
from tui.model.state import State


class ResultsApp(TriplescopeApp):
    CSS_PATH = "../app.tcss"

    def __init__(
        self, view: View, preferences: Preferences, notices: Sequence[tuple[str, Severity]] = ()
    ) -> None:
        super().__init__(Driver(State()), preferences, notices)
        self._view = view
        self.replay: Path | None = None
        """The session that the user left the screen to see."""

    def get_default_screen(self) -> Screen[Any]:
        return ResultsScreen(self._view, self._leave_for)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for name in self._preferences.palettes:
            yield SystemCommand(
                f"Theme: {name}", "Use these colours from now on", partial(self.use_theme, name)
            )

    def _leave_for(self, session: Path) -> None:
        self.replay = session
        self.exit()
