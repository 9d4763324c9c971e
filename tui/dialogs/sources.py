"""Adding a source, and confirming that one is to be removed."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from grounding.errors import BadInput
from grounding.text import one_line
from tui.dialogs.base import Dialog, buttons
from tui.widgets.bar import Bar
from tui.widgets.line_input import LineInput
from tui.widgets.rows import Row


class AddSource(Dialog[bool]):
    def __init__(self, add: Callable[[str], None]) -> None:
        super().__init__()
        self._add = add
        self._input = LineInput("graph.ttl or https://host/sparql")
        self._problem = Static(markup=False, classes="problem")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = "Add a source"
            yield Static("A file, a folder, the URL of a SPARQL endpoint or a dump, or “demo”.")
            yield self._input
            yield self._problem
            yield Bar(lambda width: Row(tail=buttons("Add")))

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        try:
            # Terminals put quotes around a path that is dragged in.
            self._add(self._input.value.strip().strip("'\""))
        except BadInput as error:
            self._problem.update(one_line(str(error), 400))
        else:
            self.dismiss(True)


class ConfirmRemoval(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,y", "confirm", show=False)]

    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = one_line(source)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = "Remove a source"
            yield Static(
                f"Remove “{self._source}” from the catalog? Its data is not touched.\n", markup=False
            )
            yield Bar(lambda width: Row(tail=buttons("Remove")))

    def action_confirm(self) -> None:
        self.dismiss(True)
