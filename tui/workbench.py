"""The screen with the six panes: where they are, which has the focus, and the keys that cross them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.reactive import Reactive
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input, TextArea

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import Term
from triplescope.sessions.events import ConversationReset, LayoutChosen
from triplescope.sessions.log import SessionError
from triplescope.tui import bars
from triplescope.tui.controller.base import Controller
from triplescope.tui.debugger import Debugger
from triplescope.tui.dialogs.help import Help, Jump, keys_of_pane
from triplescope.tui.frames import SettlingScreen
from triplescope.tui.improving import Improving
from triplescope.tui.keys import ACTIONS, GROUPS, Action, Group, bindings, in_short, is_text
from triplescope.tui.layout import ARRANGEMENTS, DEFAULT_ARRANGEMENT, PaneArea, Plan
from triplescope.tui.panes.agent import AgentPane
from triplescope.tui.panes.base import Pane
from triplescope.tui.panes.overview import OverviewPane
from triplescope.tui.panes.paths import PathsPane
from triplescope.tui.panes.query.pane import QueryPane
from triplescope.tui.panes.schema import SchemaPane
from triplescope.tui.panes.search import SearchPane
from triplescope.tui.panes.sources import SourcesPane
from triplescope.tui.screens.curation import CurationActions
from triplescope.tui.screens.sessions import SessionActions
from triplescope.tui.widgets.paint import Bar, look
from triplescope.tui.widgets.term_list import LIST_ACTIONS
from triplescope.workspace.rows import Row, Span
from triplescope.workspace.session_state import OVERVIEW, PANES, PLACES

MIN_SIZE_FOR_ALL_PANES = (120, 30)
_REDRAW_SECONDS = 1 / 30
_QUERY_AND_AGENT = Group("Query and agent", 20, live_only=True)
Group(
    "Panes",
    110,
    Action("next_pane", "tab", "Next", "Go to the next pane", "next_stop(1)"),
    Action("previous_pane", "shift+tab", "Previous", "Go to the previous pane", "next_stop(-1)"),
    Action("jump", "ctrl+o", "Jump", "Jump to a pane", "jump"),
    *(
        Action(
            pane,
            f"{n},ctrl+f,slash" if pane == "search" else str(n),
            pane.title(),
            f"Go to {pane.title()}",
            f"go_to('{pane}')",
        )
        for n, pane in enumerate(PLACES)
    ),
    Action("maximise", "f10", "Maximise", "Maximise or restore the pane", "maximise"),
    *(
        Action(f"{name}_layout", str(n), "", f"Arrange the panes to {name}", f"use_layout('{name}')")
        for n, name in enumerate(ARRANGEMENTS, start=len(PANES) + 1)
    ),
)
Group(
    "App",
    120,
    Action("help", "f1,question_mark", "Help", "Show the keys", "help"),
    Action("palette", "ctrl+p", "Commands", "Open the command palette", "app.command_palette"),
    Action("quit", "ctrl+q", "Quit", "Quit; the session is already saved", "app.quit"),
)


class Workbench(SettlingScreen, inherit_bindings=False):
    AUTO_FOCUS = ""
    LEADING_KEYS: ClassVar[tuple[str, ...]] = ()
    # Textual's would draw the whole screen at each change of focus; the two panes redraw themselves.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self._maximised = False
        self.editor, self.agent = QueryPane(controller), AgentPane(controller)
        others = (kind(controller) for kind in (OverviewPane, SourcesPane, SchemaPane, SearchPane, PathsPane))
        self.panes: dict[str, Pane] = {p.NAME: p for p in (self.editor, self.agent, *others)}
        for pane in self.panes.values():
            pane.host = self
        self.pane = self.panes[self._first_pane]
        self._grown = self.pane
        """The pane that the layout favours. After a click it lags behind the focus."""
        self._growing: Timer | None = None
        self._area = PaneArea(self._plan(), *(self.panes[name] for name in PLACES))
        self._dock = Bar(self._dock_row, id="dock")
        self._bars = [
            Bar(self._title_row, id="title"),
            self._dock,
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
    def is_drawn(self) -> bool:
        return not self._stale and self._grown is self.pane

    def compose(self) -> ComposeResult:
        self._arrange()
        yield self._bars[0]
        yield self._area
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
        self.go_to(self._first_pane)

    def _point_at_selected_step(self) -> None:
        selected, shown = self.controller.state.selected_step, self._shown_step
        self._shown_step = selected
        if selected and selected is not shown and selected.class_iri:
            self._point_at_class(selected.class_iri)

    def _point_at_class(self, class_iri: str) -> None:
        classes = self.panes["schema"].list
        classes.rebuild(cursor_key=class_iri)
        classes.call_after_refresh(lambda: classes.scroll_to(y=classes.cursor, animate=False))

    def show_class(self, class_iri: str) -> None:
        self.controller.fold("schema", class_iri, True)
        self.go_to("schema")
        self._point_at_class(class_iri)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # Textual would style every widget again; none has changed.

    def _update_focus_styles(self, focused: Widget | None = None, blurred: Widget | None = None) -> None:
        """Textual would style all that is in the two panes again. Only their own frames change."""
        nodes = (node for widget in (focused, blurred) if widget for node in widget.ancestors)
        self.app.stylesheet.update_nodes({node for node in nodes if isinstance(node, Pane)}, animate=True)

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget.has_focus and isinstance(event.widget.parent, Pane):
            self.pane = event.widget.parent
            self.controller.focus(self.pane.NAME)
            self._grow_after_click()
            self._changed(["sources", "query", "agent"])  # Their buttons name the keys that work.
            self.refresh_bars()

    def _grow_after_click(self) -> None:
        """Enlarges the clicked pane later, so that nothing moves during a double click or a drag."""

        def grow() -> None:
            if self.app.mouse_captured:
                self._grow_after_click()
            else:
                self._grown = self.pane
                self._arrange()

        if self._growing:
            self._growing.stop()
        if self._grown is not self.pane:
            self._growing = self.set_timer(self.app.CLICK_CHAIN_TIME_THRESHOLD, grow)

    def on_click(self, event: events.Click) -> None:
        clicked = self.get_widget_at(*event.screen_offset)[0]
        if isinstance(clicked, Pane):  # Its frame.
            self.go_to(clicked.NAME)

    def on_term_list_moved(self) -> None:
        self._arrange()

    def on_editor_checked(self) -> None:
        self.refresh_bars()

    def on_text_area_selection_changed(self) -> None:
        self.refresh_bars()

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "do" or self.can(str(parameters[0]))

    def can(self, action_id: str) -> bool:
        """Whether the action would do something now."""
        action = ACTIONS[action_id]
        if action.live_only and not self.controller.is_live:
            return False
        return action.handler is None or bool(action.when(self._owner(action)))

    def key_for(self, action_id: str) -> str:
        """A key that runs the action from where the focus is, as it is shown. Empty if none does."""
        keymap, action = look(self).keymap, ACTIONS[action_id]
        if action in LIST_ACTIONS.actions:
            return keymap.shown(action_id)
        if not self.can(action_id):
            return ""
        for key in keymap.keys(action_id):
            ahead = takewhile(lambda other: other != action_id, self._actions_by_key.get(key, ()))
            if self._passes(key, action) and not any(map(self.can, ahead)):
                return in_short(key)
        return ""

    @cached_property
    def _actions_by_key(self) -> dict[str, list[str]]:
        """The actions that each key is bound to, in the order in which they are tried."""
        actions = [action for group in self.ACTION_GROUPS for action in group.actions]
        found: dict[str, list[str]] = {}
        for action in sorted(actions, key=lambda action: not action.priority):
            for key in look(self).keymap.keys(action.id):
                found.setdefault(key, []).append(action.id)
        return found

    def _passes(self, key: str, action: Action) -> bool:
        """Whether the focused text box leaves the key to the screen."""
        box = self._box
        if box is None or key == "ctrl+c":  # It copies only a selection.
            return True
        return not is_text(key) and (action.priority or key not in box._bindings.key_to_bindings)

    @property
    def _box(self) -> Widget | None:
        """The text box that the user is typing in."""
        is_box = self.controller.is_live and isinstance(self.focused, Input | TextArea)
        return self.focused if is_box else None

    def action_do(self, action_id: str) -> None:
        action = ACTIONS[action_id]
        owner = self._owner(action)
        assert action.handler is not None
        if action.takes_focus and isinstance(owner, Pane) and owner is not self.pane:
            self.go_to(owner.NAME)
        try:
            action.handler(owner)
        except (BadInput, SessionError) as error:
            self.controller.on_notice(str(error), "error")

    def _owner(self, action: Action) -> object:
        """The object that has the handler. One that every pane has goes to the pane with the focus."""

        def candidates() -> Iterator[object]:
            yield from (self.pane, *self.panes.values(), self)
            yield SessionActions(self.agent)
            yield Debugger(self.agent, self.editor)
            yield Improving(self.agent)
            yield CurationActions(self.pane)

        handler = action.handler
        assert handler is not None
        return next(one for one in candidates() if getattr(type(one), handler.__name__, None) is handler)

    @property
    def help_groups(self) -> list[Group]:
        return [*self.ACTION_GROUPS, LIST_ACTIONS]

    # Panes

    def action_go_to(self, name: str) -> None:
        self.go_to(name)

    def go_to(self, name: str, stop: int = 0) -> None:
        self.pane = self._grown = self.panes[name]
        self._arrange()
        self.set_focus(self.pane.stops[stop], scroll_visible=False)
        for pane in self.panes.values():
            pane.follow_focus(self.focused)

    def action_next_stop(self, direction: int) -> None:
        has_overview = self.pane.NAME == OVERVIEW or not self.panes[OVERVIEW].demand.is_idle
        names = PLACES if has_overview else PANES
        stops = [(name, number) for name in names for number in range(len(self.panes[name].stops))]
        widgets = self.pane.stops
        here = stops.index((self.pane.NAME, widgets.index(self.focused) if self.focused in widgets else 0))
        self.go_to(*stops[(here + direction) % len(stops)])

    def action_jump(self) -> None:
        async def chosen(action: str | None) -> None:
            if action:
                await self.run_action(action)

        self.app.push_screen(Jump(), chosen)

    def action_use_layout(self, name: str) -> None:
        if name != self._arrangement:
            self.controller.emit(LayoutChosen(name))
        self._maximised = False
        self._arrange()
        if self.shows_one_pane:
            self.controller.on_notice(
                "The arrangement shows in a window of at least {}×{}.".format(*MIN_SIZE_FOR_ALL_PANES),
                "information",
            )

    def action_maximise(self) -> None:
        self._maximised = not self._maximised
        self._arrange()

    def action_help(self) -> None:
        here = keys_of_pane(self.pane.NAME, self._own_keys, self.help_groups, self.can)
        self.app.push_screen(Help(self.help_groups, here))

    # Between the editor and the other panes

    @property
    def query_text(self) -> str:
        return self.editor.editor.text

    def insert_into_query(self, term: Term) -> None:
        self.editor.insert(term)
        self.go_to("query")

    def run_in_editor(self, text: str) -> None:
        self.editor.load(text)
        self.editor.run()
        self.go_to("query")

    @_QUERY_AND_AGENT.action(
        "run",
        "ctrl+j,ctrl+enter",
        "Run",
        "Run the query",
        when=lambda self: self.focused is not self.agent.input,
        priority=True,
    )
    def run_query(self) -> None:
        self.editor.run()
        if self.shows_one_pane and self.pane is not self.editor:
            self.go_to("query")

    @_QUERY_AND_AGENT.action(
        "cancel",
        "escape",
        "Cancel",
        "Cancel the query or the working agent; or else leave the text box",
        when=lambda self: self._maximised or self._box or self._cancellable,
        live_only=False,
    )
    def cancel(self) -> None:
        if stop := self._cancellable:
            stop()
        elif self._box:
            self.pane.leave_box()
        else:
            self.action_maximise()

    @_QUERY_AND_AGENT.action(
        "stop",
        "ctrl+c",
        "Stop",
        "End the agent's run, even a paused one",
        when=lambda self: self.agent.is_busy,
    )
    def stop_agent(self) -> None:
        self.agent.live.agent.stop()

    @_QUERY_AND_AGENT.action(
        "agent_query",
        "ctrl+g",
        "Edit query",
        "Open the agent's query in the editor",
        when=lambda self: self.agent.sparql and not self.can("give_query"),
    )
    def edit_agent_query(self) -> None:
        self.editor.load(self.agent.sparql)
        self.go_to("query")

    @_QUERY_AND_AGENT.action(
        "new_conversation",
        "N,shift+f2",
        "Anew",
        "Start a new conversation with the agent",
        when=lambda self: self.controller.state.conversation or self.controller.state.pinned,
    )
    def new_conversation(self) -> None:
        self.controller.emit(ConversationReset())

    # Drawing

    @property
    def _cancellable(self) -> Callable[[], None] | None:
        """The work that escape would cancel. Never a paused run, nor another pane's while the user types."""
        state, box = self.controller.state, self._box
        if not self.controller.is_live:
            return None
        is_in_empty_question = box is self.agent.input and not self.agent.input.value
        stops_agent = state.transient.agent == "working" and (box is None or is_in_empty_question)
        stops_query = state.query and state.query.running and box in (None, self.editor.editor)
        if stops_agent and (self.pane is self.agent or not stops_query):
            return self.stop_agent
        return self.pane.live.cancel_query if stops_query else None

    @property
    def _first_pane(self) -> str:
        """The pane to focus at the start."""
        state = self.controller.state
        if state.focus or not self.panes[OVERVIEW].demand.is_idle:
            return state.focus or OVERVIEW
        return "schema" if state.selected else "sources"

    @property
    def _arrangement(self) -> str:
        chosen = self.controller.state.arrangement
        return chosen if chosen in ARRANGEMENTS else DEFAULT_ARRANGEMENT

    def _plan(self) -> Plan:
        demands = {name: pane.demand for name, pane in self.panes.items()}
        if self._grown is not self.pane:  # It was clicked, and must not go from under the pointer.
            demands[self.pane.NAME] = demands[self.pane.NAME]._replace(is_idle=False)
        alone = self.shows_one_pane
        return Plan(self._arrangement, (self.pane if alone else self._grown).NAME, demands, alone)

    def _arrange(self) -> None:
        plan = self._plan()
        shown = plan.shown(self.app.size.width)
        for name, pane in self.panes.items():
            is_new, pane.display = name in shown and not pane.display, name in shown
            if is_new and name == OVERVIEW:
                self._changed([OVERVIEW])
        self._dock.display = not plan.is_alone
        self.controller.follow_overview(is_shown=OVERVIEW in shown)
        self._area.follow(plan)
        self.refresh_bars()

    def _changed(self, panes: Iterable[str]) -> None:
        """Marks panes for redrawing. Many changes in a row, such as streamed words, make one redraw."""
        was_drawn = not self._stale
        self._stale.update(filter(None, panes))
        if was_drawn and self._stale and self.is_running:
            self.set_timer(_REDRAW_SECONDS, self.catch_up)

    def catch_up(self) -> bool:
        if not self._stale:
            return False
        self._redraw()
        return True

    def _redraw(self) -> None:
        stale, self._stale = self._stale, set()
        if (selected := self.controller.state.selected_step) is not self._shown_step:
            self.panes["search" if selected and selected.hits else "schema"].restore()
            stale |= set(PANES)
        if "query" in stale:  # They share labels.
            stale |= {"agent", "schema"}
        if "schema" in stale:
            stale.add(OVERVIEW)
        for name in stale:
            try:
                self.panes[name].show()
            except Exception as error:  # The other panes are still drawn.
                self.controller.report(error)
        self._point_at_selected_step()
        self._arrange()

    def refresh_bars(self) -> None:
        for bar in self._bars:
            bar.refresh()

    def _title_row(self, width: int) -> Row:
        return bars.title_row(
            self.controller.state,
            width,
            self._arrangement,
            tabs_at=self.pane.NAME if self.shows_one_pane else None,
        )

    def _status_row(self, width: int) -> Row:
        if problem := self.pane.alert:
            return Row([Span(one_line(problem.message, 400), problem.severity, shrinks=True)])
        return bars.status_row(self.pane.term, self.pane.hint, self.controller.state.prefixes, width)

    def _dock_row(self, width: int) -> Row:
        hidden = [name for name in PLACES if not self.panes[name].display]
        return bars.dock_row(hidden, self.key_for("jump") if self._box else "", width)

    @property
    def _own_keys(self) -> list[str]:
        """The actions that belong to where the focus is."""
        here = [*self.LEADING_KEYS, "give_query", *(["cancel"] if self._cancellable else []), *self.pane.keys]
        return (
            here if self.controller.is_live else [name for name in here if name not in ("choose", "toggle")]
        )

    def _keys_row(self, width: int) -> Row:
        always = ["maximise", "next_pane", "jump", "palette", "quit", "help"]
        return bars.keys_row(self._own_keys, always, self.key_for, width)

    # Last, so that the actions above are declared.
    ACTION_GROUPS: ClassVar[list[Group]] = [group for group in GROUPS if group is not LIST_ACTIONS]
    BINDINGS: ClassVar[list[BindingType]] = bindings(*ACTION_GROUPS)
