"""The browser of saved sessions, and the keys that annotate or export the present one."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message

from triplescope.agent.debug.comparison import RunComparison, compare
from triplescope.agent.debug.interventions import checked
from triplescope.agent.settings import checked_question
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.sessions import folder
from triplescope.sessions.events import Bookmarked, Noted
from triplescope.sessions.folder import SavedSession, SessionFolder
from triplescope.sessions.log import SessionError, read
from triplescope.tui.controller.replay import ReplayController
from triplescope.tui.dialogs.base import Confirm
from triplescope.tui.dialogs.picker import SearchDialog
from triplescope.tui.dialogs.terms import Button, key_spans
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.keys import Group
from triplescope.tui.panes.agent import AgentPane
from triplescope.tui.screens.runs import ComparisonView
from triplescope.tui.widgets.paint import Bar
from triplescope.workspace import report
from triplescope.workspace.comparison import side_of_session
from triplescope.workspace.formatting import gist
from triplescope.workspace.replay import Replay
from triplescope.workspace.rows import Row, Span, column, message

_KEYS = (
    Button("enter", "choose", "Replay"),
    Button("F2", "rename", "Rename"),
    Button("F4", "compare", "Compare"),
    Button("F8", "delete", "Delete"),
    Button("esc", "close", "Close"),
)


class SessionBrowser(SearchDialog[Path]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(b.key.lower(), b.action, b.label, show=False) for b in _KEYS if b.key.startswith("F")),
    ]

    def __init__(self, saved: SessionFolder, current: Path, compare_with: Callable[[Path], None]) -> None:
        super().__init__("Search names, sources, questions, queries and notes…")
        self._folder, self._current, self._compare_with = saved, current, compare_with
        self._entries: list[SavedSession] | None = None

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog wide") as box:
            box.border_title = "Sessions"
            yield from (self._input, self._list, Bar(lambda width: Row(key_spans(*_KEYS))))

    def on_mount(self) -> None:
        self._read()

    def _read(self) -> None:
        async def read() -> None:
            self._entries = await asyncio.to_thread(lambda: list(self._folder.entries()))
            self._list.rebuild()

        self.run_worker(read(), exclusive=True)

    def _rows(self, width: int) -> list[Row]:
        if self._entries is None:
            return message("Reading…", width)
        rows = [self._row(entry, width) for entry in self._entries if entry.matches(self._input.value)]
        return rows or message(
            "Nothing matches." if self._entries else "No session has been saved yet.", width
        )

    def _row(self, entry: SavedSession, width: int) -> Row:
        return Row(
            [
                Span("● " if entry.path == self._current else "  ", "accent"),
                *column(Span(one_line(entry.path.stem), "title"), max(width // 4, 21)),
                Span(" "),
                *column(Span(one_line(entry.sources), "class"), width // 5),
                Span(" " + one_line(entry.question), shrinks=True),
            ],
            [Span(time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.changed)), "muted")],
            str(entry.path),
        )

    @property
    def _path(self) -> Path | None:
        return Path(self._list.row.key) if self._list.row else None

    def action_choose(self) -> None:
        if path := self._path:
            self.dismiss(path)

    def action_compare(self) -> None:
        if path := self._path:
            self._compare_with(path)

    def action_rename(self) -> None:
        if path := self._path:

            def rename(name: str) -> None:
                folder.rename(path, name)
                self._read()

            self.app.push_screen(
                Prompt("Rename", "The session's new name.", "Rename", rename, value=path.stem)
            )

    def action_delete(self) -> None:
        if (path := self._path) is None:
            return

        def delete(is_confirmed: bool | None) -> None:
            try:
                if is_confirmed:
                    folder.delete(path)
                    self._read()
            except SessionError as error:
                self.notify(one_line(str(error), 400), severity="error", markup=False)

        self.app.push_screen(
            Confirm("Delete a session", f"Delete “{path.stem}”? This cannot be undone.", "Delete"), delete
        )


T = TypeVar("T")
_SESSION = Group("Session", 50)


class OpenReplay(Message):
    """Asks the app to show a saved session above the present screen."""

    def __init__(self, controller: ReplayController) -> None:
        super().__init__()
        self.controller = controller


class SessionActions:
    def __init__(self, agent: AgentPane) -> None:
        self._agent, self._host, self._app, self._controller = agent, agent.host, agent.app, agent.controller

    def _in_background(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Reads a session off the event loop, as a long one takes a moment."""

        async def job() -> None:
            try:
                then(await asyncio.to_thread(work))
            except (BadInput, SessionError) as error:
                self._controller.on_notice(str(error), "error")

        self._controller.save_draft()
        self._controller.jobs.start("session", job())

    @_SESSION.action("sessions", "S,shift+f8", "Sessions", "Browse, replay, rename and delete saved sessions")
    def sessions(self) -> None:
        browser = SessionBrowser(self._controller.folder, self._controller.path, self._compare_with)
        self._app.push_screen(browser, lambda path: self._replay(path) if path else None)

    def _replay(self, path: Path) -> None:
        def show(controller: ReplayController) -> None:
            controller.on_notice = self._controller.on_notice
            self._app.post_message(OpenReplay(controller))

        self._in_background(lambda: ReplayController(read(path), self._controller.folder), show)

    def _compare_with(self, other: Path) -> None:
        def compared() -> RunComparison:
            return compare(side_of_session(read(other)), side_of_session(read(self._controller.path)))

        self._in_background(compared, lambda comparison: self._app.push_screen(ComparisonView(comparison)))

    @_SESSION.action("note", "A", "Note", "Add a note at this point of the session")
    def note(self) -> None:
        controller = self._controller
        before = (
            controller.replay.notes.get(controller.replay.position, "")
            if isinstance(controller, ReplayController)
            else ""
        )

        def submit(text: str) -> None:
            if text or before:
                controller.save_draft()
                controller.mark(Noted(checked(text)))
                self._marked("Noted." if text else "The note is removed.")

        self._app.push_screen(
            Prompt(
                "Note", "It shows at this step of the replay and the report.", "Save", submit, value=before
            )
        )

    @_SESSION.action("bookmark", "M", "Bookmark", "Bookmark this point of the session")
    def bookmark(self) -> None:
        controller = self._controller
        is_on = not (
            isinstance(controller, ReplayController)
            and controller.replay.position in controller.replay.bookmarks
        )
        controller.save_draft()
        controller.mark(Bookmarked(is_on))
        self._marked("Bookmarked." if is_on else "The bookmark is removed.")

    def _marked(self, message: str) -> None:
        self._host.refresh_bars()
        self._app.notify(message, timeout=2)

    @_SESSION.action(
        "add_to_benchmark", "Q", "Benchmark", "Add the question and the editor's query to a benchmark"
    )
    def add_to_benchmark(self) -> None:
        from triplescope.agent.evaluation.questions import add_question  # It imports ruamel.yaml.

        state, place = self._controller.state, self._agent.place
        from_agent = self._agent.is_current or not self._host.query_text.strip()
        sparql = (from_agent and self._agent.sparql) or self._host.query_text
        if not sparql.strip():
            raise BadInput("There is no query to add. Write one in the editor, or ask the agent.")
        questions: list[str] = []

        def add(given: str) -> None:
            name = add_question(Path(given), questions[-1], sparql, state.prefixes)
            state.transient.benchmark = given
            self._controller.on_notice(f"Added to {given} as question {name}.", "information")

        where = Prompt(
            "Add to a benchmark",
            "A CSV file, which is made if it is new.",
            "Add",
            add,
            value=state.transient.benchmark,
        )
        asked = place.run.started.question if place else ""
        what = Prompt(
            "Add to a benchmark",
            f"Which question does this query answer?\n{gist(sparql)}",
            "Next",
            lambda text: questions.append(checked_question(text)),
            value=asked,
        )

        def ask_where(is_given: bool | None) -> None:
            if is_given:
                self._app.push_screen(where)

        self._app.push_screen(what, ask_where)

    @_SESSION.action("report", "E", "Report", "Export the session as Markdown or HTML")
    def report(self) -> None:
        controller = self._controller

        def submit(given: str) -> None:
            path = report.new_file(given)
            self._in_background(
                lambda: report.save(Replay(read(controller.path)), path, report.format_of(path)),
                lambda _: controller.on_notice(f"Wrote {path}", "information"),
            )

        self._app.push_screen(
            Prompt(
                "Export a report",
                "A new file that ends in .html or .md.",
                "Export",
                submit,
                value=f"{controller.path.stem}.html",
            )
        )
