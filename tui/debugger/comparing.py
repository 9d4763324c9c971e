"""Two runs side by side."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from triplescope.agent.debug.comparison import RunComparison
from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.comparison import contrast_rows


class ComparisonView(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,D", "close", show=False)]

    def __init__(self, comparison: RunComparison) -> None:
        super().__init__()
        self._comparison = comparison

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog wide") as box:
            box.border_title, box.border_subtitle = "Compare", "↓ more · esc closes"
            yield TermList(lambda width: list(contrast_rows(self._comparison, width)))
