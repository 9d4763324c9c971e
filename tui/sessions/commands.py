"""What the keys for the session do."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from triplescope.agent.debug.comparison import RunComparison, compare
from triplescope.agent.debug.interventions import checked
from triplescope.agent.settings import checked_question
from triplescope.grounding.common.errors import BadInput
from triplescope.sessions.events import Bookmarked, Noted
from triplescope.sessions.reader import SessionError, read
from triplescope.tui.controller.replay import ReplayController
from triplescope.tui.debugger.comparing import ComparisonView
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.sessions.browser import SessionBrowser
from triplescope.workspace import report
from triplescope.workspace.comparison import side_of_session
from triplescope.workspace.formatting import gist
from triplescope.workspace.replay import Replay

if TYPE_CHECKING:
    from triplescope.tui.workbench import Workbench

T = TypeVar("T")


class SessionCommands:
    def __init__(self, screen: "Workbench") -> None:
        self._screen, self._app, self._driver = screen, screen.app, screen.driver

    def _in_background(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """A long session takes a moment to read."""

        async def job() -> None:
            try:
                then(await asyncio.to_thread(work))
            except (BadInput, SessionError) as error:
                self._driver.on_notice(str(error), "error")

        self._driver.save_draft()
        self._driver.jobs.start("session", job())

    def sessions(self) -> None:
        browser = SessionBrowser(self._driver.folder, self._driver.path, self._compare_with)
        self._app.push_screen(browser, lambda path: self._replay(path) if path else None)

    def _replay(self, path: Path) -> None:
        from triplescope.tui.replay import ReplayScreen

        def show(driver: ReplayController) -> None:
            driver.on_notice = self._driver.on_notice
            self._app.push_screen(ReplayScreen(driver))

        self._in_background(lambda: ReplayController(read(path), self._driver.folder), show)

    def _compare_with(self, other: Path) -> None:
        def compared() -> RunComparison:
            return compare(side_of_session(read(other)), side_of_session(read(self._driver.path)))

        self._in_background(compared, lambda comparison: self._app.push_screen(ComparisonView(comparison)))

    def note(self) -> None:
        driver = self._driver
        before = (
            driver.replay.notes.get(driver.replay.position, "")
            if isinstance(driver, ReplayController)
            else ""
        )

        def submit(text: str) -> None:
            if text or before:
                driver.save_draft()
                driver.mark(Noted(checked(text)))
                self._marked("Noted." if text else "The note is removed.")

        self._app.push_screen(
            Prompt(
                "Note", "It shows at this step of the replay and the report.", "Save", submit, value=before
            )
        )

    def bookmark(self) -> None:
        driver = self._driver
        is_on = not (
            isinstance(driver, ReplayController) and driver.replay.position in driver.replay.bookmarks
        )
        driver.save_draft()
        driver.mark(Bookmarked(is_on))
        self._marked("Bookmarked." if is_on else "The bookmark is removed.")

    def _marked(self, message: str) -> None:
        self._screen.refresh_bars()
        self._screen.notify(message, timeout=2)

    def report(self) -> None:
        driver = self._driver

        def submit(given: str) -> None:
            path = report.new_file(given)
            self._in_background(
                lambda: report.save(Replay(read(driver.path)), path, report.format_of(path)),
                lambda _: driver.on_notice(f"Wrote {path}", "information"),
            )

        self._app.push_screen(
            Prompt(
                "Export a report",
                "A new file that ends in .html or .md.",
                "Export",
                submit,
                value=f"{driver.path.stem}.html",
            )
        )

    def add_to_benchmark(self) -> None:
        from triplescope.agent.evaluation.questions import add_question

        state, place = self._driver.state, self._screen.agent.place
        from_agent = self._screen.pane is self._screen.agent or not self._screen.editor.editor.text.strip()
        sparql = (from_agent and self._screen.agent.sparql) or self._screen.editor.editor.text
        if not sparql.strip():
            raise BadInput("There is no query to add. Write one in the editor, or ask the agent.")
        questions: list[str] = []

        def add(given: str) -> None:
            name = add_question(Path(given), questions[-1], sparql, state.prefixes)
            state.passing.benchmark = given
            self._driver.on_notice(f"Added to {given} as question {name}.", "information")

        where = Prompt(
            "Add to a benchmark",
            "A CSV file, which is made if it is new.",
            "Add",
            add,
            value=state.passing.benchmark,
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
