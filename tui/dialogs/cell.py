"""One value in full."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from grounding.prefixes import Prefixes
from grounding.terms import Term
from grounding.text import counted
from tui.dialogs.base import Dialog
from tui.widgets.rows import Row, message
from tui.widgets.term_list import TermList

MAX_SHOWN = 200_000


class CellView(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "copy", show=False),
        Binding("v,q", "close", show=False),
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
