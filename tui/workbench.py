"""The screen with the six panes: where they are, which has the focus, and the keys that cross them."""

from collections.abc import Iterable
from typing import ClassVar

from textual import events
from textual.actions import parse as parse_action
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, TextArea

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.sessions.events import ConversationReset, Pinned
from triplescope.sessions.log import SessionError
from triplescope.tui import bars
from triplescope.tui.availability import is_available
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.live import LiveController
from triplescope.tui.keys import BY_ID, bindings
from triplescope.tui.panes.agent import AgentPane
from triplescope.tui.panes.base import Pane
from triplescope.tui.panes.paths import PathsPane
from triplescope.tui.panes.query.pane import QueryPane
from triplescope.tui.panes.schema import SchemaPane
from triplescope.tui.panes.search import SearchPane
from triplescope.tui.panes.sources import SourcesPane
from triplescope.tui.widgets.paint import Bar, look
from triplescope.workspace.rows import Row, Span
from triplescope.workspace.session_state import PANES

MIN_SIZE_FOR_ALL_PANES = (120, 30)
_REDRAW_SECONDS = 1 / 30
_COLUMNS = {"left": ("sources", "schema", "search"), "middle": ("query", "paths"), "right": ("agent",)}


class Workbench(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = bindings(
        "Any IRI or value",
        "Query and agent",
        "Debugger",
        "Runs",
        "Session",
        "Editor",
        "Results",
        "Sources",
        "Card",
        "Paths",
        "Panes",
        "App",
    )
    LEADING_KEYS: ClassVar[tuple[str, ...]] = ()
    # Textual's would draw the whole screen at each change of focus; the two panes redraw themselves.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self._maximised = False
        self.sources, self.editor, self.agent = (
            SourcesPane(controller),
            QueryPane(controller),
            AgentPane(controller),
        )
        self.paths = PathsPane(controller)
        others = (SchemaPane(controller), SearchPane(controller), self.paths)
        self.panes: dict[str, Pane] = {p.NAME: p for p in (self.sources, self.editor, self.agent, *others)}
        self.pane = self.panes[self._first_pane]
        self._columns = {
            name: Vertical(*(self.panes[p] for p in inside), id=name) for name, inside in _COLUMNS.items()
        }
        self._bars = [
            Bar(self._title_row, id="title"),
            Bar(self._status_row, id="status"),
            Bar(self._keys_row, id="keys"),
        ]
        self._stale: set[str] = set()
        self._shown_step = controller.state.selected_step

    @property
    def shows_one_pane(self) -> bool:
        width, height = self.app.size
        return self._maximised or width < MIN_SIZE_FOR_ALL_PANES[0] or height < MIN_SIZE_FOR_ALL_PANES[1]

    @property
    def live(self) -> LiveController:
        return self.pane.live

    @property
    def is_drawn(self) -> bool:
        return not self._stale

    def compose(self) -> ComposeResult:
        self._arrange()
        yield self._bars[0]
        yield Horizontal(*self._columns.values(), id="panes")
        yield from self._bars[1:]

    def on_mount(self) -> None:
        self.controller.on_change = self._changed
        self.restore()
        self.call_after_refresh(self.controller.start)

    def on_unmount(self) -> None:
        self.controller.on_change = lambda panes: None

    def restore(self) -> None:
        for pane in self.panes.values():
            pane.restore()
        self._point_at_selected_step()
        self.action_go_to(self._first_pane)

    def _point_at_selected_step(self) -> None:
        selected, shown = self.controller.state.selected_step, self._shown_step
        self._shown_step = selected
        if selected and selected is not shown and selected.class_iri:
            classes = self.panes["schema"].list
            classes.rebuild(cursor_key=selected.class_iri)
            classes.call_after_refresh(classes.scroll_to, y=classes.cursor, animate=False)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # Textual would style every widget again; none has changed.

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget.has_focus and isinstance(event.widget.parent, Pane):
            self.pane = event.widget.parent
            self.controller.focus(self.pane.NAME)
            self.refresh_bars()

    def on_click(self, event: events.Click) -> None:
        clicked = self.get_widget_at(*event.screen_offset)[0]
        if isinstance(clicked, Pane):  # Its frame.
            self.action_go_to(clicked.NAME)

    def on_term_list_moved(self) -> None:
        self.refresh_bars()

    def on_text_area_selection_changed(self) -> None:
        self.refresh_bars()

    def on_pane_open_term(self) -> None:
        self.action_open_term()

    def on_pane_run_query(self, message: Pane.RunQuery) -> None:
        self._run_in_editor(message.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "cancel":
            return self._maximised or self._is_busy
        return is_available(self, action, parameters)

    # Panes

    def action_go_to(self, name: str, stop: int = 0) -> None:
        self.pane = self.panes[name]
        self._arrange()
        self.set_focus(self.pane.stops[stop], scroll_visible=False)

    def action_next_stop(self, direction: int) -> None:
        stops = [(name, number) for name in PANES for number in range(len(self.panes[name].stops))]
        own = self.pane.stops
        here = stops.index((self.pane.NAME, own.index(self.focused) if self.focused in own else 0))
        self.action_go_to(*stops[(here + direction) % len(stops)])

    def action_jump(self) -> None:
        from triplescope.tui.dialogs.help import Jump

        self.app.push_screen(Jump(), lambda name: self.action_go_to(name) if name else None)

    def action_maximise(self) -> None:
        self._maximised = not self._maximised
        self._arrange()

    def action_help(self) -> None:
        from triplescope.tui.dialogs.help import Help

        self.app.push_screen(Help(is_live=self.controller.is_live))

    # Terms

    def action_open_term(self) -> None:
        if term := self.pane.term:
            self.controller.open(term, self.paths.via(term) if self.pane is self.paths else ())
            if self.controller.state.transient.opening:
                self.action_go_to("paths")

    def action_insert_term(self) -> None:
        term = self.pane.term
        if term and term.kind == "bnode":
            self.notify("A blank node has no name that a query can use. Use a variable.", severity="warning")
        elif term:
            self.editor.insert(term)
            self.action_go_to("query")

    def action_copy_term(self) -> None:
        if term := self.pane.term:
            self.app.copy_to_clipboard(term.value)
            self.notify(f"Copied {one_line(term.value, 120)}", markup=False, timeout=2)

    def action_pin_term(self) -> None:
        if term := self.pane.term:
            is_on = term.value not in self.controller.state.pinned
            self.controller.emit(Pinned(term.value, is_on))
            self.controller.want_labels([term.value])
            self.notify(f"{'Pinned for' if is_on else 'Unpinned from'} the agent.", timeout=2)

    def action_new_conversation(self) -> None:
        self.controller.emit(ConversationReset())

    def action_history(self, steps: int) -> None:
        self.controller.move_in_history(steps)
        self.action_go_to("paths")

    def action_find_routes(self) -> None:
        if (visit := self.controller.state.visit) and (term := self.pane.term):
            self.controller.find_routes(visit.term.value, term.value)
            self.action_go_to("paths")

    def action_tick(self) -> None:
        self.paths.action_tick()

    def action_take_path(self) -> None:
        self._run_in_editor(self.paths.sparql())

    # Query and agent

    def _run_in_editor(self, text: str) -> None:
        self.editor.load(text)
        self.editor.run()
        self.action_go_to("query")

    def action_query(self, command: str, *arguments: object) -> None:
        if self.pane is not self.editor or command == "new_tab":
            self.action_go_to("query")
        self.editor.commands.do(command, *arguments)

    def action_run_query(self) -> None:
        self.editor.run()
        if self.shows_one_pane and self.pane is not self.editor:
            self.action_go_to("query")

    def action_cancel(self) -> None:
        query = self.controller.state.query
        if not self._is_busy:
            self.action_maximise()
        elif query and query.running and not (self.pane is self.agent and self.agent.is_busy):
            self.controller.cancel_query()
        else:
            self.live.agent.stop()

    def action_take_query(self) -> None:
        self.editor.load(self.agent.sparql)
        self.action_go_to("query")

    def action_debug(self, command: str) -> None:
        from triplescope.tui.debugger.commands import DebuggerCommands

        self.do(DebuggerCommands(self), command)

    def action_session(self, command: str) -> None:
        from triplescope.tui.screens.sessions import SessionCommands

        self.do(SessionCommands(self), command)

    def action_card(self, command: str) -> None:
        from triplescope.tui.screens.cards import CardCommands

        self.do(CardCommands(self), command)

    def do(self, commands: object, name: str) -> None:
        try:
            getattr(commands, name)()
        except (BadInput, SessionError) as error:
            self.controller.on_notice(str(error), "error")

    # Sources

    def action_add_source(self) -> None:
        from triplescope.tui.dialogs.text import Prompt

        question = "A file, a folder, the URL of a SPARQL endpoint or a dump, or “demo”."
        prompt = Prompt(
            "Add a source",
            question,
            "Add",
            self.controller.add_source,
            example="graph.ttl or https://host/sparql",
        )
        self.app.push_screen(prompt, lambda added: self.action_go_to("schema") if added else None)

    def action_remove_source(self) -> None:
        from triplescope.tui.dialogs.base import Confirm

        if name := self.sources.source_name:
            question = f"Remove “{one_line(name)}” from the catalog? Its data is not touched."
            self.app.push_screen(
                Confirm("Remove a source", question, "Remove"),
                lambda yes: self.controller.remove_source(name) if yes else None,
            )

    def action_reload_source(self) -> None:
        if name := self.sources.source_name:
            self.controller.reload_source(name)

    # Drawing

    @property
    def _is_busy(self) -> bool:
        query = self.controller.state.query
        # Escape in another pane must not end a run that waits for the user.
        is_stoppable = self.agent.is_busy and (
            self.pane is self.agent or not self.controller.state.paused_run
        )
        return self.controller.is_live and (bool(query and query.running) or is_stoppable)

    @property
    def _first_pane(self) -> str:
        """With room for one pane only, a new session starts on what the graph holds."""
        return self.controller.state.focus or ("schema" if self.shows_one_pane else "search")

    def _arrange(self) -> None:
        alone = self.shows_one_pane
        self.set_class(alone, "-one-pane")
        for name, column in self._columns.items():
            column.display = not alone or self.pane.NAME in _COLUMNS[name]
        for pane in self.panes.values():
            pane.display = not alone or pane is self.pane
        self.refresh_bars()

    def _changed(self, panes: Iterable[str]) -> None:
        """Many changes in a row, such as streamed words, make one redraw."""
        was_drawn = self.is_drawn
        self._stale.update(filter(None, panes))
        if was_drawn and self._stale and self.is_running:
            self.set_timer(_REDRAW_SECONDS, self._redraw)

    def _redraw(self) -> None:
        stale, self._stale = self._stale, set()
        if (selected := self.controller.state.selected_step) is not self._shown_step:
            self.panes["search" if selected and selected.hits else "schema"].restore()
            stale |= set(PANES)
        if "query" in stale:  # They share labels.
            stale |= {"agent", "schema"}
        for name in stale:
            self.panes[name].show()
        self._point_at_selected_step()
        self.refresh_bars()

    def refresh_bars(self) -> None:
        for bar in self._bars:
            bar.refresh()

    def _title_row(self, width: int) -> Row:
        return bars.title_row(
            self.controller.state, width, tabs_at=self.pane.NAME if self.shows_one_pane else None
        )

    def _status_row(self, width: int) -> Row:
        if problem := self.pane.alert:
            return Row([Span(one_line(problem.message, 400), problem.severity, shrinks=True)])
        return bars.status_row(self.pane.term, self.pane.hint, self.controller.state.prefixes, width)

    def _keys_row(self, width: int) -> Row:
        here = [*self.LEADING_KEYS, "give_query", *(["cancel"] if self._is_busy else []), *self.pane.keys]
        if not self.controller.is_live:
            here = [name for name in here if name not in ("choose", "toggle")]
        always = ["maximise", "next_pane", "jump", "palette", "quit", "help"]
        typing = self.controller.is_live and isinstance(self.focused, Input | TextArea)
        return bars.keys_row(list(filter(self.can, here)), always, look(self).keymap, width, typing=typing)

    def can(self, key_id: str) -> bool:
        """Whether the key would do something now."""
        _, action, parameters = parse_action(BY_ID[key_id].action)
        return self.check_action(action, parameters)
