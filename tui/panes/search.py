"""Search as you type."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input

from triplescope.grounding.common.text import counted
from triplescope.grounding.model.hits import Hit, why
from triplescope.tui.controller.base import Controller
from triplescope.tui.layout import Demand
from triplescope.tui.panes.base import Pane
from triplescope.tui.widgets.editor import LineInput
from triplescope.workspace.rows import Row, Span, iri_span, message, with_aside

_FEW_HITS = 3


class SearchPane(Pane):
    NAME = "search"
    # The arrows steer the hits while the cursor stays in the box.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "steer(1)", show=False),
        Binding("up", "steer(-1)", show=False),
    ]

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.input = LineInput("Type a name…", enabled=controller.is_live)
        self._shown_for = ""
        self._open_when_found = False

    @property
    def stops(self) -> list[Widget]:
        return [self.input] if self.controller.is_live else [self.list]

    @property
    def demand(self) -> Demand:
        return Demand(is_idle=not self.state.search_text)

    def compose(self) -> ComposeResult:
        yield self.input
        yield self.list

    def rows(self, width: int) -> list[Row]:
        state = self.state
        if not state.search_text.strip():
            return message(
                (
                    "Finds classes, properties and entities, by name, value or IRI. "
                    "Add in:Class to search one class."
                ),
                width,
            )
        if state.search_error:
            return message(state.search_error, width, "error")
        if state.hits is None or (state.transient.searching and not state.hits.hits):
            waiting = state.transient.progress.get("analysis")
            return message(f"Waiting for the index: {waiting.drawn(8)}" if waiting else "Searching…", width)
        labels = state.summary.labels() if state.summary else {}
        rows = [self._row(hit, width, labels) for hit in state.hits.hits]
        said = message(state.hits.resolver, width, "warning") if state.hits.resolver else []
        if state.hits.partial:
            return rows + said + message(f"Partial: {state.hits.partial}.", width, "warning")
        rows = (rows or message("Nothing matches. Try fewer or shorter words.", width)) + said
        if state.hits.lexical and len(state.hits.hits) < _FEW_HITS:
            rows += message(f"Matched by words only: {state.hits.lexical}.", width)
        return rows

    def subtitle(self) -> str:
        if self.state.transient.searching:
            return "searching…"
        found = self.state.hits
        return (
            counted(len(found.hits), "hit") + (" · lexical" if found.lexical else "")
            if found and found.text
            else ""
        )

    def show(self) -> None:
        text = self.state.hits.text if self.state.hits else ""
        # The cursor stays on the best hit as better ones arrive, unless the user has moved it.
        to_top = text != self._shown_for or not self.list.cursor
        super().show()
        if to_top:
            self.list.rebuild(cursor_key="")
        self._shown_for = text
        if self._open_when_found and not self.state.transient.searching:
            self._open_when_found = False
            if self.has_focus_within:
                self.choose()

    def restore(self) -> None:
        self.input.show(self.state.search_text)
        self.show()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._open_when_found = False
        self.controller.search(event.value)

    def on_input_submitted(self) -> None:
        # Enter right after typing means the best hit for that text, not for the text before it.
        if self.state.transient.searching and not self.list.cursor:
            self._open_when_found = True
        else:
            self.choose()

    def on_descendant_focus(self) -> None:
        self._rest_cursor()

    def on_descendant_blur(self) -> None:
        self._rest_cursor()

    def action_steer(self, rows: int) -> None:
        self.list.action_move(rows)

    def _rest_cursor(self) -> None:
        self.list.rests_cursor = self.input.has_focus
        self.list.refresh()

    def _row(self, hit: Hit, width: int, labels: dict[str, str]) -> Row:
        prefixes, summary = self.state.prefixes, self.state.summary
        name = iri_span(hit.iri, prefixes, hit.kind, hit.label)
        spans = with_aside(name, prefixes.shorten(hit.iri), width)
        if hit.field != "name" or hit.matched or hit.typo:
            spans = [name, Span(f"  {why(hit, prefixes, labels)}", "muted", shrinks=True)]
        tail = Span(hit.kind, "muted")
        if hit.classes:
            known = summary.class_named(hit.classes[0]) if summary else None
            tail = iri_span(hit.classes[0], prefixes, "muted", known.label if known else "")
        return Row(spans, [tail], key=hit.iri)
