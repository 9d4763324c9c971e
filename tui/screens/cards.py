"""Shows, edits and verifies the card of the selected sources."""

from collections.abc import Awaitable, Callable, Container, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from triplescope.grounding.cards.dictionary import join_lines
from triplescope.grounding.cards.model import Card, mapping, text_of, texts
from triplescope.grounding.cards.store import file_stem
from triplescope.grounding.cards.verify import Report
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import counted, one_line
from triplescope.tui.dialogs.files import FilePrompt
from triplescope.tui.dialogs.terms import Button, TermDialog
from triplescope.tui.dialogs.text import TextEditor
from triplescope.tui.panes.base import Pane
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.cards import CardEditor
from triplescope.workspace.rows import (
    Row,
    Span,
    linked_spans,
    message,
    sparql_spans,
    without_known_prefixes,
    wrapped,
)

EXAMPLE = "example "


class CardRows:
    def __init__(self, card: Card, unfolded: Container[str], width: int) -> None:
        self._card, self._unfolded, self._width = card, unfolded, width

    def all(self, report: Report | None) -> Iterator[Row]:
        card = self._card
        yield from message(card.description or "It has no description.", self._width, "text")
        yield from message(" · ".join(card.keywords), self._width) if card.keywords else ()
        notes = (f"{term}: {note}" for term, its_notes in card.notes.items() for note in its_notes)
        more = [*texts(card.document.get("schema_delta")), *join_lines(card)]
        for title, rows in (
            ("Checked just now", self._report(report) if report else ()),
            ("Notes", self._lines("note", notes)),
            ("Warnings", self._warnings()),
            ("Examples", self._examples()),
            (f"Counts and shapes  {text_of(card.section('counted').get('date'))}", self._shapes()),
            ("Identifiers and joins", self._lines("join", more)),
        ):
            if section := list(rows):
                yield from (Row(), Row([Span(one_line(title), "title")]), *section)

    def _lines(self, kind: str, lines: Iterable[str], role: str = "text", indent: int = 2) -> Iterator[Row]:
        for number, line in enumerate(lines):
            spans = linked_spans(line, self._card.prefixes, role)
            yield from wrapped(spans, self._width, indent, f"{kind} {number}")

    def _folding(self, key: str, title: str, aside: str, inside: Iterable[Row]) -> Iterator[Row]:
        is_open = key in self._unfolded
        yield Row(
            [Span(one_line(title, 400), shrinks=True)],
            [Span(one_line(aside, 40), "muted")],
            key,
            fold=is_open,
        )
        yield from inside if is_open else ()

    def _query(self, key: str, sparql: str, lead: str = "") -> Iterator[Row]:
        yield from message(lead, self._width, indent=4) if lead and sparql else ()
        spans = sparql_spans(without_known_prefixes(sparql, self._card.prefixes), self._card.prefixes)
        yield from wrapped(spans, self._width, 6, key) if sparql else ()

    def _report(self, report: Report) -> Iterator[Row]:
        if not report.drifts:
            role = "warning" if report.unchecked else "success"
            yield from self._lines("sound", [f"{report.headline}."], role)
        yield from self._lines("drift", (f"{d.subject}: {d.message}" for d in report.drifts), "warning")
        yield from self._lines("unchecked", (f"Not checked: {text}" for text in report.unchecked), "muted")

    def _warnings(self) -> Iterator[Row]:
        for number, gotcha in enumerate(self._card.gotchas):
            key = f"warning {number}"
            inside = [
                *self._lines(f"{key} say", [gotcha.say], indent=4),
                *self._query(f"{key} wrong", gotcha.wrong, "Wrong"),
                *self._query(f"{key} right", gotcha.right, "Right"),
            ]
            yield from self._folding(key, gotcha.say, "", inside)

    def _examples(self) -> Iterator[Row]:
        for number, example in enumerate(self._card.examples):
            key, rows = f"{EXAMPLE}{number}", example.verified.get("result_rows")
            aside = " · ".join(
                filter(None, (counted(rows, "row") if type(rows) is int else "", example.complexity))
            )
            yield from self._folding(
                key, example.question or example.id, aside, self._query(f"{key} ", example.sparql)
            )

    def _shapes(self) -> Iterator[Row]:
        counts, shapes = self._card.section("entity_counts"), self._card.section("shapes")
        for name in dict.fromkeys([*counts, *shapes]):
            key, count = f"shape {name}", counts.get(name)
            basis = self._card.basis_of(name)
            aside = f"{count:,} {basis}" if type(count) is int else ""
            lines = [f"{term}  {text_of(line)}" for term, line in mapping(shapes.get(name)).items()]
            if lines or not aside:
                inside = self._lines(f"{key} line", lines or [text_of(count)], indent=4)
                yield from self._folding(key, str(name), aside, inside)
            else:
                yield Row([Span(one_line(str(name)), shrinks=True)], [Span(aside, "muted")], key, indent=2)


_JOB = "card view"
_BUTTONS = (
    Button("s", "take_query", "Run example", "Run this example in the editor"),
    Button("e", "edit", "Edit", "Edit the card"),
    Button("r", "remake", "Make again", "Make it again from the data, and keep your edits"),
    Button("v", "verify", "Verify", "Check it against the data"),
    Button("x", "export", "Export", "Export it, as a page for people or in another format"),
)


class WideEditor(TextEditor):
    def on_mount(self) -> None:
        box = self.query_one(".dialog")
        box.add_class("wide")
        box.styles.max_height = "100%"


class CardView(TermDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(b.key, b.action, show=False) for b in _BUTTONS]
    BUTTONS = _BUTTONS

    def __init__(self, pane: Pane, cards: CardEditor) -> None:
        super().__init__(pane)
        self._cards, self._jobs = cards, pane.controller.jobs
        self._card: Card | None = None
        self._report: Report | None = None
        self._status = Span("")
        self._unfolded: set[str] = set()
        self.box.border_title = Content(one_line(f"The card of {cards.name}"))
        self.box.border_subtitle = Content(one_line(cards.path.name))

    def on_mount(self) -> None:
        async def load() -> None:
            self._card = await self._cards.card()

        self._start("Reading the card…" if self._cards.path.exists() else "Making the card…", load)

    def on_unmount(self) -> None:
        self._jobs.cancel(_JOB)

    def on_term_list_flipped(self, event: TermList.Flipped) -> None:
        self._unfolded ^= {event.row.key}
        self.list.rebuild()

    def on_term_list_chosen(self) -> None:
        self.action_take_query()

    @property
    def _query(self) -> str:
        row = self.list.row
        if self._card and row and row.key.startswith(EXAMPLE):
            return self._card.examples[int(row.key.split()[1])].sparql
        return ""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_idle = not self._jobs.running(_JOB)
        return {
            "take_query": bool(self._query),
            "edit": is_idle and self._cards.path.exists(),
            "remake": is_idle,
            "verify": is_idle and self._card is not None,
            "export": self._card is not None,
            "view_term": False,  # Its key verifies here.
        }.get(action, super().check_action(action, parameters))

    def action_take_query(self) -> None:
        if self._query:
            self.leave(partial(self.pane.host.run_in_editor, self._query))

    def action_edit(self) -> None:
        def submit(text: str) -> None:
            self._card, self._report = self._cards.replace_text(text), None
            self._show("Saved.", "success")

        try:
            self.app.push_screen(WideEditor("Edit the card", self._cards.text(), submit))
        except BadInput as error:
            self._show(str(error), "error")

    def action_remake(self) -> None:
        async def remake() -> None:
            self._report, (self._card, problems) = None, await self._cards.remake()
            self._show(
                " ".join(["Made again, with your edits.", *problems]), "warning" if problems else "success"
            )

        self._start("Making the card again…", remake)

    def action_verify(self) -> None:
        async def verify() -> None:
            self._report = await self._cards.verify()

        self._start("Comparing the card with its source…", verify)

    def action_export(self) -> None:
        def write(path: Path) -> None:
            async def export() -> None:
                assert self._card is not None
                await self._cards.export(self._card, path)
                self._show(f"Wrote {path}.", "success")

            self._start("Writing…", export)

        question = "A .md file gets a data dictionary, .html a page to send, and .yaml MIE v3."
        self.app.push_screen(
            FilePrompt(
                "Export the card",
                question,
                self._cards.export_path,
                write,
                value=f"{file_stem(self._cards.name)}.md",
            )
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
        self.list.rebuild(cursor_key="")
        self.list.scroll_home(animate=False)
        self.on_term_list_moved()

    def rows(self, width: int) -> list[Row]:
        rows = [*message(self._status.text, width, self._status.role), Row()] if self._status.text else []
        return [*rows, *(CardRows(self._card, self._unfolded, width).all(self._report) if self._card else ())]
