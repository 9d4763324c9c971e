"""The app around the results screen, with the workbench's themes."""

from collections.abc import Sequence
from typing import Any

from textual.screen import Screen

from tui.app import Preferences, TriplescopeApp
from tui.evaluation.screen import ResultsScreen
from tui.evaluation.view import View
from tui.model.driver import Driver, Severity
from tui.model.state import State


class ResultsApp(TriplescopeApp):
    """It ends with the path of a session if the user wants its replay."""

    CSS_PATH = "../app.tcss"

    def __init__(
        self, view: View, preferences: Preferences, notices: Sequence[tuple[str, Severity]] = ()
    ) -> None:
        super().__init__(Driver(State()), preferences, notices)
        self._view = view

    def get_default_screen(self) -> Screen[Any]:
        return ResultsScreen(self._view, self.exit)
