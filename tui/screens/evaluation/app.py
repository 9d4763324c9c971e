"""An app that shows only an evaluation's results."""

from collections.abc import Sequence
from typing import Any

from textual.screen import Screen

from triplescope.tui.app import Preferences, TriplescopeApp
from triplescope.tui.controller.base import Controller, Severity
from triplescope.tui.screens.evaluation.screen import ResultsScreen
from triplescope.tui.screens.evaluation.view import View
from triplescope.workspace.session_state import State


class ResultsApp(TriplescopeApp):
    """Shows an evaluation. Its return value is a session's path, if the user wants that replayed."""

    CSS_PATH = "../../app.tcss"

    def __init__(
        self, view: View, preferences: Preferences, notices: Sequence[tuple[str, Severity]] = ()
    ) -> None:
        super().__init__(Controller(State()), preferences, notices)
        self._view = view

    def get_default_screen(self) -> Screen[Any]:
        return ResultsScreen(self._view, lambda session, expected: self.exit(session))
