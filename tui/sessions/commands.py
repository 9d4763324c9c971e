"""What the keys for the session do."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from agent.debugging.comparison import Comparison, compare
from agent.debugging.interventions import checked
from grounding.errors import BadInput
from sessions.events import Bookmarked, Noted
from sessions.reading import SessionError, read
from tui.debugger.comparing import ComparisonView
from tui.dialogs.prompt import Prompt
from tui.model.replay import ReplayDriver
from tui.model.sides import side_of_session
from tui.sessions import report
from tui.sessions.browser import SessionBrowser

if TYPE_CHECKING:
    from tui.workbench import Workbench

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
        from tui.replay import ReplayScreen

        def show(driver: ReplayDriver) -> None:
            driver.on_notice = self._driver.on_notice
            self._app.push_screen(ReplayScreen(driver))

        self._in_background(lambda: ReplayDriver(read(path), self._driver.folder), show)

    def _compare_with(self, other: Path) -> None:
        def compared() -> Comparison:
            return compare(side_of_session(read(other)), side_of_session(read(self._driver.path)))

        self._in_background(compared, lambda comparison: self._app.push_screen(ComparisonView(comparison)))

    def note(self) -> None:
        driver = self._driver
        before = driver.notes.get(driver.position, "") if isinstance(driver, ReplayDriver) else ""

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
        is_on = not (isinstance(driver, ReplayDriver) and driver.position in driver.bookmarks)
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
                lambda: report.save(
                    ReplayDriver(read(driver.path), driver.folder), path, report.format_of(path)
                ),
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
