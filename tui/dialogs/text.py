"""Asking for one line of text."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from triplescope.grounding.common.text import counted, printable
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term
from triplescope.tui.dialogs.base import Dialog, Form, buttons
from triplescope.tui.widgets.editor import LineInput, TextBox
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, message


class Prompt(Form[bool]):
    def __init__(
        self,
        title: str,
        question: str,
        button: str,
        submit: Callable[[str], None],
        *,
        value: str = "",
        example: str = "",
    ) -> None:
        """If `submit` refuses the text, the dialog stays open and says why."""
        super().__init__()
        self._heading, self._question, self._button, self._submit = title, question, button, submit
        self._input = LineInput(example, value=value)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._heading
            yield Static(printable(self._question), markup=False)
            yield self._input
            yield self._problem
            yield Bar(lambda width: Row(tail=buttons(self._button)))

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        with self._showing_refusal():
            self._submit(self._given)
            self.dismiss(True)

    @property
    def _given(self) -> str:
        """The typed text, without the quotes that terminals put around a path that is dragged in."""
        return self._input.value.strip().strip("'\"")


class TextEditor(Form[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s,ctrl+j", "confirm", show=False, priority=True)]

    def __init__(self, title: str, text: str, submit: Callable[[str], None]) -> None:
        super().__init__()
        self._heading, self._submit = title, submit
        self._area = TextBox(printable(text), compact=True)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = self._heading
            yield from (self._area, self._problem, Bar(lambda width: Row(tail=buttons("Use", "ctrl+s"))))

    def action_confirm(self) -> None:
        with self._showing_refusal():
            self._submit(self._area.text)
            self.dismiss(True)


MAX_SHOWN = 200_000


class CellView(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy", show=False),
        Binding("v,V,q", "close", show=False),
    ]

    def __init__(self, term: Term, prefixes: Prefixes, label: str) -> None:
        super().__init__()
        self._term, self._prefixes, self._label = term, prefixes, label

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Value", "c copies · esc closes"
            yield TermList(self._rows)

    def _rows(self, width: int) -> list[Row]:
        term = self._term
        kind = {"uri": "IRI", "bnode": "blank node", "triple": "triple term"}.get(term.kind, "string")
        facts = [f"@{term.language}" if term.language else self._prefixes.shorten(term.datatype) or kind]
        facts += filter(None, [self._label]) if term.is_iri else [counted(len(term.value), "character")]
        facts += [f"the first {MAX_SHOWN:,} are shown"] if len(term.value) > MAX_SHOWN else []
        return [
            *message(" · ".join(facts), width),
            Row(),
            *message(term.value[:MAX_SHOWN], width, "entity" if term.is_iri else "text"),
        ]

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._term.value)
        self.action_close()
