"""The source catalog, and the actions on the selected sources' card."""

from collections.abc import Awaitable, Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from textual.geometry import Size

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.model.reading import Files, Skipped
from triplescope.grounding.model.spec import Status
from triplescope.sessions.events import SourceInfo
from triplescope.tui.controller.base import Controller
from triplescope.tui.dialogs.base import Confirm
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.keys import Group
from triplescope.tui.layout import Demand
from triplescope.tui.panes.base import GRAPH_KEYS, Pane
from triplescope.workspace.rows import WIDE, Row, Span, iri_span, message, with_aside

if TYPE_CHECKING:
    from triplescope.workspace.cards import CardEditor

_SOURCE = "source "
_LOOK_SECONDS = 2
_FILES_LISTED = 500
_CARD_JOB = "card"
_SOURCES = Group("Sources", 80, live_only=True)
_CARD = Group("Card", 90, live_only=True)


class SourcesPane(Pane):
    NAME = "sources"
    KEYS = (
        "open_leniently",
        "choose",
        "toggle",
        "add_source",
        "remove_source",
        "reload_source",
        "fetch",
        *GRAPH_KEYS,
        "card",
    )

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._graphs: dict[str, tuple[str, str]] = {}
        """The source and graph of each graph's row."""
        self._has_told_of_change = False
        self._asked_about: set[str] = set()

    def on_mount(self) -> None:
        if self.controller.is_live:
            self.set_interval(_LOOK_SECONDS, self.controller.look_for_changes)

    def show(self) -> None:
        super().show()
        transient = self.state.transient
        if transient.changed_files and not self._has_told_of_change:
            again = f"To read it again, press {self.key('reload_source')} in the Sources pane."
            self.controller.on_notice(f"{self._change_in_words()} {again}", "warning")
        self._has_told_of_change = bool(transient.changed_files)
        # Without its context a file does not open at all, so that is asked at once. Imports can wait.
        is_blocked = self.state.schema_error and not self._asked_about.issuperset(transient.unfetched)
        if is_blocked and self.screen.is_active:
            self._asked_about.update(transient.unfetched)
            self.allow_fetch()

    def _change_in_words(self) -> str:
        first, *others = self.state.transient.changed_files
        more = f" and {counted(len(others), 'other file')} have" if others else " has"
        return f"{one_line(Path(first).name, 60)}{more} changed."

    @property
    def source_name(self) -> str | None:
        """The source under the cursor."""
        row = self.list.row
        return row.key.removeprefix(_SOURCE) if row and row.key.startswith(_SOURCE) else None

    @property
    def _selected(self) -> list[str]:
        return [source.name for source in self.state.selected]

    @property
    def demand(self) -> Demand:
        height = len(self.list.rows) + 2
        return Demand(wanted=Size(0, min(height, 6)), tallest=height if self.is_current else min(height, 11))

    def rows(self, width: int) -> list[Row]:
        listed = self.state.transient.catalog or self.state.selected
        rows = [] if listed else message("The catalog is empty.", width)
        self._graphs = {}
        for source in listed:
            status = self.state.statuses.get(source.name, Status("idle"))
            rows.append(self._row(source, status, width))
            if status.error and (width >= WIDE or source.name not in self._selected):
                rows += message(status.error, width, "error", indent=4)
            rows += self._details(source, status, width)
        rows += self._file_rows(width)
        rows += (
            Row([Span(progress.drawn(max(width - 20, 4)), "warning")])
            for progress in self.state.transient.progress.values()
        )
        if self.controller.is_live:
            rows.append(
                Row([Span("+ Add a file or endpoint", "accent", action="screen.do('add_source')")], key="add")
            )
        return rows

    def subtitle(self) -> str:
        if any(source.kind == "demo" for source in self.state.selected):
            return "synthetic demo data"
        return f"{counted(len(self._selected), 'source')} as one graph" if len(self._selected) > 1 else ""

    def choose(self) -> None:
        if name := self.source_name:
            self.live.select([name])
        elif self.list.row and self.list.row.key in self._graphs:
            self.live.select_graph(*self._graphs[self.list.row.key], alone=True)

    def flip(self, row: Row) -> None:
        if row.fold is None:
            self.action_tick()
        else:
            super().flip(row)

    def action_tick(self) -> None:
        if self.list.row and self.list.row.key in self._graphs:
            self.live.select_graph(*self._graphs[self.list.row.key], alone=False)
        elif name := self.source_name:
            others = [other for other in self._selected if other != name]
            self.live.select(others if name in self._selected else [*others, name])

    @_SOURCES.action("add_source", "a", "Add", "Add a source")
    def add_source(self) -> None:
        question = "A file, a folder, the URL of a SPARQL endpoint or a dump, or “demo”."
        prompt = Prompt(
            "Add a source",
            question,
            "Add",
            self.live.add_source,
            example="graph.ttl or https://host/sparql",
        )
        self.app.push_screen(prompt, lambda added: self.host.go_to("schema") if added else None)

    @_SOURCES.action(
        "remove_source",
        "d,delete",
        "Remove",
        "Remove the source from the catalog",
        when=lambda pane: pane.is_current and pane.source_name,
    )
    def remove_source(self) -> None:
        if name := self.source_name:
            question = f"Remove “{one_line(name)}” from the catalog? Its data is not touched."
            self.app.push_screen(
                Confirm("Remove a source", question, "Remove"),
                lambda yes: self.live.remove_source(name) if yes else None,
            )

    @_SOURCES.action(
        "reload_source",
        "r",
        "Reload",
        "Reload or check the source",
        when=lambda pane: (pane.is_current and pane.source_name) or pane.state.transient.changed_files,
    )
    def reload_source(self) -> None:
        if name := self._selected[0] if self.state.transient.changed_files else self.source_name:
            self.live.reload_source(name)

    @_SOURCES.action(
        "fetch",
        "D",
        "Download",
        "Download the contexts and imports that the files name",
        when=lambda pane: pane.is_current and pane.state.transient.unfetched,
    )
    def allow_fetch(self) -> None:
        first, *others = self.state.transient.unfetched
        question = (
            f"The files name {first}{f' and {len(others)} more' if others else ''}. Download the contexts "
            "and imports that they name, and any that those name? Copies are kept in the cache."
        )
        self.app.push_screen(
            Confirm("Download linked files", question, "Download"),
            lambda yes: self.live.allow_fetch() if yes else None,
        )

    @_SOURCES.action(
        "open_leniently",
        "L",
        "Open anyway",
        "Open a faulty file as --lenient does",
        when=lambda pane: pane.state.transient.needs_lenience,
    )
    def open_leniently(self) -> None:
        self.live.open_leniently()

    def _card_editor(self) -> "CardEditor":
        from triplescope.workspace.cards import CardEditor  # It loads the YAML library.

        return CardEditor(self.live.workspace)

    @_CARD.action(
        "card",
        "K,shift+f10",
        "Card",
        "Show the source's card, and make it if there is none",
        when=lambda pane: pane.state.selected,
    )
    def show_card(self) -> None:
        from triplescope.tui.screens.cards import CardView  # It loads the YAML library.

        self._require_idle_card()
        self.app.push_screen(CardView(self, self._card_editor()))

    @_CARD.action(
        "card_example",
        "X,shift+f11",
        "Example",
        "Add the editor's query to the card as an example",
        when=lambda pane: pane.state.selected and pane.host.query_text.strip(),
    )
    def card_example(self) -> None:
        sparql = self.host.query_text
        question = "Which question does the editor's query answer? It is run once more, and must return rows."
        self._add_to_card(
            "Add an example to the card", question, lambda cards, text: cards.add_example(text, sparql)
        )

    @_CARD.action(
        "card_note",
        "O",
        "Note",
        "Add a note on this class or property to the card",
        when=lambda pane: pane.state.selected and pane.host.pane.is_on_iri,
    )
    def card_note(self) -> None:
        if term := self.host.pane.term:
            iri = term.value
            question = f"What should a reader know about {one_line(self.state.prefixes.shorten(iri))}?"
            self._add_to_card(
                "Add a note to the card", question, lambda cards, text: cards.add_note(iri, text)
            )

    def _add_to_card(
        self, title: str, question: str, add: Callable[["CardEditor", str], Awaitable[None]]
    ) -> None:
        cards = self._card_editor()

        async def job(text: str) -> None:
            try:
                await add(cards, text)
            except GroundingError as error:
                self.controller.on_notice(f"“{one_line(text, 300)}” is not added. {error}", "error")
            else:
                self.controller.on_notice(f"Added to the card of {cards.name}.", "information")

        def submit(text: str) -> None:
            if not text:
                raise BadInput("Write a line first.")
            self._require_idle_card()
            self.controller.jobs.start(_CARD_JOB, job(text))

        self.app.push_screen(Prompt(title, question, "Add", submit))

    def _require_idle_card(self) -> None:
        if self.controller.jobs.running(_CARD_JOB):
            raise BadInput("The card is still being written. Try again in a moment.")

    def _file_rows(self, width: int) -> Iterator[Row]:
        transient = self.state.transient
        if transient.changed_files:
            yield from message(self._change_in_words(), width, "warning")
            label = self.labelled("Reload", "reload_source")
            yield Row([Span(label, "key", action="screen.do('reload_source')")], key="reload")
        if transient.unfetched:
            what = "its context" if self.state.schema_error else counted(len(transient.unfetched), "import")
            button = Span(self.labelled(f"Download {what}…", "fetch"), "key", action="fetch")
            yield Row([button], key="fetch", hint=one_line(" ".join(transient.unfetched), 300))
        files = self.state.summary.file_account if self.state.summary else Files()
        if not files.skipped and len(files.read) <= len(self._selected):
            return
        is_open = self.state.is_open(self.NAME, "files", False)
        title = f"{counted(len(files.read), 'file')} read, {len(files.skipped):,} skipped"
        yield Row([Span(title, "muted", shrinks=True)], key="files", fold=is_open)
        entries = chain(files.skipped, (Skipped(path, "") for path in files.read)) if is_open else ()
        for entry in islice(entries, _FILES_LISTED):
            name = Span(one_line(Path(entry.path).name), "muted" if entry.reason else "text", shrinks=True)
            spans = with_aside(name, entry.reason, width, at=24)
            hint = one_line(f"{entry.path}: {entry.reason or 'read'}", 500)
            yield Row(
                spans,
                [Span(" ✗" if entry.reason else " ●", "muted")],
                f"file {entry.path}",
                indent=2,
                hint=hint,
            )
        if is_open and (more := len(files.read) + len(files.skipped) - _FILES_LISTED) > 0:
            yield from message(f"{more:,} more: see schema --json.", width, indent=2)

    def action_fetch(self) -> None:
        if self.state.transient.unfetched:
            self.allow_fetch()

    def _details(self, source: SourceInfo, status: Status, width: int) -> Iterator[Row]:
        if details := status.details():
            key = f"about {source.name}"
            is_open = self.state.is_open(self.NAME, key, width >= WIDE)
            brief = [
                text
                for what, text in details
                if what in ("engine", "latency") and status.traits and status.traits.engine
            ]
            title = Span(one_line(" · ".join(brief) or "About the endpoint"), "muted", shrinks=True)
            yield Row([title], key=key, indent=2, fold=is_open)
            for what, text in details if is_open else ():
                spans = [Span(f"{what:<12}", "muted"), Span(one_line(text), shrinks=True)]
                yield Row(spans, key=f"{key} {what}", indent=4, hint=f"{what}: {text}")
        if not status.graphs:
            return
        key = f"graphs {source.name}"
        is_open = self.state.is_open(self.NAME, key, bool(source.graphs))
        chosen = f"{len(source.graphs)} of " if source.graphs else ""
        yield Row(
            [Span(chosen + counted(len(status.graphs), "named graph"), "muted")],
            key=key,
            indent=2,
            fold=is_open,
        )
        for graph in status.graphs if is_open else ():
            is_used = graph.iri in source.graphs
            box = Span("[x]" if is_used else "[ ]", "accent" if is_used else "muted", action="tick")
            size = [] if graph.triples is None else [Span(f"{graph.triples:,}", "muted")]
            self._graphs[f"{key} {graph.iri}"] = source.name, graph.iri
            name = iri_span(graph.iri, self.state.prefixes, "entity")
            yield Row([box, Span(" "), name], size, f"{key} {graph.iri}", indent=4, first_stop=1)

    def _row(self, source: SourceInfo, status: Status, width: int) -> Row:
        chosen = source.name in self._selected
        name = Span(one_line(source.name), "title" if chosen else "text", shrinks=True, is_cell=True)
        spans = [
            Span("[x]" if chosen else "[ ]", "accent" if chosen else "muted", action="tick"),
            Span(" "),
            *with_aside(name, source.description or source.location, width, at=16),
        ]
        tail = {
            "idle": [Span(one_line(source.kind), "muted"), Span(" ○", "muted")],
            "loading": [Span("loading ◌", "warning")],
            "ready": [Span(status.size), Span(" ●", "success")],
            "failed": [Span("failed ✗", "error")],
        }[status.state]
        size = f"{status.size_in_words} ({status.basis})" if status.state == "ready" else ""
        hint = " · ".join(filter(None, (status.error or source.location, size, source.description)))
        return Row(spans, tail, key=_SOURCE + source.name, first_stop=1, hint=hint)
