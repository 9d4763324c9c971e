"""What all panes have in common."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.model import kind_of
from triplescope.grounding.curation.sheet import headline_of
from triplescope.grounding.model.paths import Hop
from triplescope.grounding.model.terms import Term, is_writable_iri
from triplescope.grounding.sparql.tree import Problem
from triplescope.sessions.events import Pinned
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.live import LiveController
from triplescope.tui.dialogs.text import CellView
from triplescope.tui.keys import Group
from triplescope.tui.layout import Demand
from triplescope.tui.widgets.paint import look
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, Span, message, wrapped
from triplescope.workspace.session_state import PLACES, State

TERM_KEYS = ("open", "insert", "copy", "route", "pin", "view")
GRAPH_KEYS = ("audit", "validate", "compare_versions")
_REPORT_NAMES = {"audit": "Audit", "validate": "Validation", "compare": "Changes", "duplicates": "Duplicates"}
_TERM = Group("Any IRI or value", 10)
_LONG = Group("A value that is cut", 45)  # After the debugger, which has a `v` too.


class Host(Protocol):
    """What a pane may ask of the screen that holds it."""

    pane: "Pane"
    """The one with the focus."""

    @property
    def query_text(self) -> str: ...

    def go_to(self, name: str, stop: int = 0) -> None: ...

    def insert_into_query(self, term: Term) -> None: ...

    def run_in_editor(self, text: str) -> None: ...

    def show_class(self, class_iri: str) -> None: ...

    def can(self, action_id: str) -> bool: ...

    def key_for(self, action_id: str) -> str: ...

    def refresh_bars(self) -> None: ...


class Pane(Widget):
    NAME: ClassVar[str]
    KEYS: ClassVar[tuple[str, ...]] = TERM_KEYS
    """The keys to advertise while the pane has the focus."""
    host: Host
    """Set by the screen that makes the pane."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(id=self.NAME)
        self.controller = controller
        self._subtitle = ""
        self.list = TermList(self.rows, follows_end=self.NAME == "agent")
        self.border_title = Content(f"{PLACES.index(self.NAME)} {self.NAME.title()}")

    @property
    def state(self) -> State:
        return self.controller.state

    @property
    def live(self) -> LiveController:
        """The controller, for what needs a source. In a replay it raises BadInput."""
        if not isinstance(self.controller, LiveController):
            raise BadInput("A replay runs nothing. Choose “Go live” to carry on from this step.")
        return self.controller

    @property
    def is_current(self) -> bool:
        return self.host.pane is self

    @property
    def stops(self) -> list[Widget]:
        """The widgets that tab visits, the main one first."""
        return [self.list]

    @property
    def demand(self) -> Demand:
        return Demand()

    @property
    def term(self) -> Term | None:
        """What open, insert and copy would act on."""
        return self.list.term

    @property
    def is_on_iri(self) -> bool:
        term = self.term
        return term is not None and term.is_iri and is_writable_iri(term.value)

    @property
    def keys(self) -> tuple[str, ...]:
        return self.KEYS

    @property
    def alert(self) -> Problem | None:
        """What the status line should say before all else."""
        return None

    @property
    def hint(self) -> str:
        return self.list.row.hint if self.list.row else ""

    def compose(self) -> ComposeResult:
        yield self.list

    def rows(self, width: int) -> Sequence[Row]:
        raise NotImplementedError

    def reading_rows(self, width: int) -> list[Row]:
        """What stands in the place of a summary that has not arrived."""
        state = self.state
        if not state.selected:
            where = self.labelled("in Sources", "sources")
            return message(f"Select a source {where} to see what it holds.", width)
        bars = (progress.drawn(min(max(width - 20, 4), 40)) for progress in state.transient.progress.values())
        return [*message(f"Reading {state.graph_name}…", width), *(Row([Span(b, "warning")]) for b in bars)]

    def report_rows(self, width: int) -> list[Row]:
        """What was last shown in a dialog, and the way back to it."""
        report, table, said = self.state.report, self.state.table, {}
        if report:
            said["last_report"] = f"{_REPORT_NAMES[kind_of(report)]}: {headline_of(report)}"
        if table and not self.controller.is_live:
            said["instances"] = f"A table of {self.state.prefixes.shorten(table.view.class_iri)}"
        buttons = {
            name: Span(self.labelled(text, name), "accent", action=f"screen.do('{name}')")
            for name, text in said.items()
        }
        return [row for name, button in buttons.items() for row in wrapped([button], width, key=name)]

    def subtitle(self) -> str:
        return ""

    def show(self) -> None:
        """Draw the state."""
        self.list.rebuild()
        if (subtitle := self.subtitle()) != self._subtitle:  # Setting it draws the whole pane again.
            self._subtitle, self.border_subtitle = subtitle, Content(subtitle)

    def restore(self) -> None:
        """Also take from the state what the user types, after a resume or a step of a replay."""
        self.show()

    def key(self, name: str, *, typing: bool = False) -> str:
        return look(self).keymap.shown(name, typing=typing)

    def labelled(self, label: str, name: str) -> str:
        """A button's text, with the keys that press it from where the focus is now."""
        key = self.host.key_for(name)
        if not key and self.is_current and not self.list.has_focus and self.host.can(name):
            key = self.key(name) and f"{self.key('cancel')} {self.key(name)}"
        return f"{label} ({key})" if key else label

    def leave_box(self) -> None:
        self.list.focus(scroll_visible=False)
        self.follow_focus(self.list)

    def follow_focus(self, focused: Widget | None) -> None:
        """The keys have moved the focus. Not called for a click: nothing may move under the pointer."""

    def on_term_list_chosen(self) -> None:
        self.choose()

    def on_term_list_flipped(self, message: TermList.Flipped) -> None:
        self.flip(message.row)

    def choose(self) -> None:
        self.open_term()

    def flip(self, row: Row) -> None:
        if row.fold is not None:
            self.controller.fold(self.NAME, row.key, not row.fold)

    def via(self, term: Term) -> Sequence[Hop]:
        """The links that led to `term`, if the pane knows them."""
        return ()

    @_TERM.action("open", "o,f2", "Open", "Open it in Paths", when=lambda pane: pane.term, live_only=True)
    def open_term(self) -> None:
        if term := self.term:
            self.live.open(term, self.via(term))
            if self.state.transient.opening:
                self.host.go_to("paths")

    @_TERM.action(
        "insert", "i,f3", "Insert", "Insert it into the editor", when=lambda pane: pane.term, live_only=True
    )
    def insert_term(self) -> None:
        term = self.term
        if term and term.kind == "bnode":
            self.notify("A blank node has no name that a query can use. Use a variable.", severity="warning")
        elif term:
            self.host.insert_into_query(term)

    @_TERM.action("copy", "c,f5", "Copy", "Copy it", when=lambda pane: pane.term)
    def copy_term(self) -> None:
        if term := self.term:
            self.app.copy_to_clipboard(term.value)
            self.notify(f"Copied {one_line(term.value, 120)}", markup=False, timeout=2)

    @_LONG.action("view", "v,V", "View", "Show the value in full", when=lambda pane: pane.term)
    def view_term(self) -> None:
        if term := self.term:
            self.app.push_screen(CellView(term, self.state.prefixes, self.state.labels.get(term.value, "")))

    @_TERM.action(
        "pin",
        "p,shift+f3",
        "Pin",
        "Pin it for the agent, or unpin it",
        when=lambda pane: pane.is_on_iri,
        live_only=True,
    )
    def pin_term(self) -> None:
        if term := self.term:
            is_on = term.value not in self.state.pinned
            self.controller.emit(Pinned(term.value, is_on))
            self.controller.want_labels([term.value])
            self.notify(f"{'Pinned for' if is_on else 'Unpinned from'} the agent.", timeout=2)
