"""The card on screen. It closes with what the user chose to do in the panes, if anything."""

from collections.abc import Awaitable, Callable
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from triplescope.grounding.cards import mie
from triplescope.grounding.cards.model import Card
from triplescope.grounding.cards.store import file_stem
from triplescope.grounding.cards.verify import Report
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.files import read_text
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import Term
from triplescope.tui.cards.rows import EXAMPLE, CardRows
from triplescope.tui.controller.base import Jobs
from triplescope.tui.controller.cards import CardController
from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.dialogs.text import Prompt, TextEditor
from triplescope.tui.keys import bindings
from triplescope.tui.widgets.paint import Bar
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, message

_JOB = "card view"
_KEYS = (
    ("s", "take_query", "Run example"),
    ("e", "edit", "Edit"),
    ("r", "remake", "Make again"),
    ("v", "verify", "Verify"),
    ("x", "export", "Export"),
)


Choice = tuple[Literal["run"], str] | tuple[Literal["open", "insert"], Term]


class CardEditor(TextEditor):
    def on_mount(self) -> None:
        box = self.query_one(".dialog")
        box.add_class("wide")
        box.styles.max_height = "100%"


class CardView(Dialog[Choice]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "close", show=False),
        *bindings("Any IRI or value"),
        *(Binding(key, action, show=False) for key, action, _ in _KEYS),
    ]

    def __init__(self, work: CardController, jobs: Jobs) -> None:
        super().__init__()
        self._work, self._jobs = work, jobs
        self._card: Card | None = None
        self._report: Report | None = None
        self._status = Span("")
        self._unfolded: set[str] = set()
        self._list, self._bar = TermList(self._rows), Bar(self._keys)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog wide") as box:
            box.border_title = Content(one_line(f"The card of {self._work.name}"))
            box.border_subtitle = Content(one_line(self._work.path.name))
            yield from (self._list, self._bar)

    def on_mount(self) -> None:
        async def load() -> None:
            self._card = await self._work.card()

        self._start("Reading the card…" if self._work.path.exists() else "Making the card…", load)

    def on_unmount(self) -> None:
        self._jobs.cancel(_JOB)

    def on_term_list_flipped(self, event: TermList.Flipped) -> None:
        self._unfolded ^= {event.row.key}
        self._list.rebuild()

    def on_term_list_chosen(self) -> None:
        (self.action_take_query if self._query else self.action_open_term)()

    def on_term_list_moved(self) -> None:
        self._bar.refresh()

    @property
    def _query(self) -> str:
        row = self._list.row
        if self._card and row and row.key.startswith(EXAMPLE):
            return self._card.examples[int(row.key.split()[1])].sparql
        return ""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_idle = not self._jobs.running(_JOB)
        return {
            "take_query": bool(self._query),
            "edit": is_idle and self._work.path.exists(),
            "remake": is_idle,
            "pin_term": False,
            "verify": is_idle and self._card is not None,
            "export": self._card is not None,
        }.get(action, True)

    def action_take_query(self) -> None:
        if self._query:
            self.dismiss(("run", self._query))

    def action_open_term(self) -> None:
        if term := self._list.term:
            self.dismiss(("open", term))

    def action_insert_term(self) -> None:
        if term := self._list.term:
            self.dismiss(("insert", term))

    def action_copy_term(self) -> None:
        if term := self._list.term:
            self.app.copy_to_clipboard(term.value)
            self.notify(f"Copied {one_line(term.value, 120)}", markup=False, timeout=2)

    def action_edit(self) -> None:
        def submit(text: str) -> None:
            self._card, self._report = self._work.replace_text(text), None
            self._show("Saved.", "success")

        try:
            self.app.push_screen(
                CardEditor("Edit the card", read_text(self._work.path, max_bytes=mie.MAX_BYTES), submit)
            )
        except BadInput as error:
            self._show(str(error), "error")

    def action_remake(self) -> None:
        async def remake() -> None:
            self._report, (self._card, problems) = None, await self._work.remake()
            self._show(
                " ".join(["Made again, with your edits.", *problems]), "warning" if problems else "success"
            )

        self._start("Making the card again…", remake)

    def action_verify(self) -> None:
        async def verify() -> None:
            self._report = await self._work.verify()

        self._start("Comparing the card with its source…", verify)

    def action_export(self) -> None:
        def submit(file: str) -> None:
            assert self._card is not None
            self._show(f"Wrote {self._work.export(self._card, file)}.", "success")

        question = "A .md file gets a data dictionary with a diagram; a .yaml file gets MIE v3."
        self.app.push_screen(
            Prompt("Export the card", question, "Export", submit, value=f"{file_stem(self._work.name)}.md")
        )

    def _start(self, doing: str, work: Callable[[], Awaitable[None]]) -> None:
        async def job() -> None:
            try:
                await work()
            except GroundingError as error:
                self._show(str(error), "error")
            if self._status.text == doing:
                self._show("")

        self._jobs.start(_JOB, job())
        self._show(doing, "warning")

    def _show(self, status: str, role: str = "text") -> None:
        self._status = Span(status, role)
        self._list.rebuild(cursor_key="")
        self._list.scroll_home(animate=False)
        self._bar.refresh()

    def _rows(self, width: int) -> list[Row]:
        rows = [*message(self._status.text, width, self._status.role), Row()] if self._status.text else []
        return [*rows, *(CardRows(self._card, self._unfolded, width).all(self._report) if self._card else ())]

    def _keys(self, width: int) -> Row:
        usable = [entry for entry in (*_KEYS, ("esc", "close", "Close")) if self.check_action(entry[1], ())]
        pairs = (
            (Span(key, "key", action=action), Span(f" {label}  ", action=action))
            for key, action, label in usable
        )
        return Row([span for pair in pairs for span in pair])
