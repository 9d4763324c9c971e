"""What panes can ask for, live or in a replay. What needs a source is in LiveController."""

import asyncio
import logging
import time
import traceback
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from triplescope.agent.debug import provenance
from triplescope.agent.debug.timeline import query_of
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.hits import Hit
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.results.rows import Arrangement
from triplescope.grounding.schema.hierarchy import Axis
from triplescope.sessions.events import (
    AnswerShown,
    Bookmarked,
    Event,
    Folded,
    Noted,
    ResultArranged,
    StepSelected,
    TabOpened,
    to_payload,
)
from triplescope.sessions.folder import SessionFolder
from triplescope.sessions.library import QueryLibrary
from triplescope.sessions.log import SessionError
from triplescope.workspace.session_state import State

_REPEAT_SECONDS = 10
_log = logging.getLogger(__name__)


class Jobs:
    """Named background tasks. Starting one cancels the earlier task of that name."""

    def __init__(self, on_crash: Callable[[BaseException], None]) -> None:
        self._on_crash = on_crash
        self._named: dict[str, asyncio.Task[None]] = {}
        self._all: set[asyncio.Task[None]] = set()

    def start(self, name: str, work: Coroutine[None, None, None]) -> None:
        self.cancel(name)
        task = self._named[name] = asyncio.create_task(work, name=name)
        self._all.add(task)
        task.add_done_callback(self._ended)

    def cancel(self, *names: str) -> None:
        for task in self.running(*names):
            task.cancel()
            del self._named[task.get_name()]

    def running(self, *names: str) -> list[asyncio.Task[None]]:
        return [task for name in names if (task := self._named.get(name)) and not task.done()]

    @property
    def is_idle(self) -> bool:
        return not self._all

    async def cancel_all(self) -> None:
        for task in self._all:
            task.cancel()
        await asyncio.gather(*self._all, return_exceptions=True)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._all.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._on_crash(error)


Severity = Literal["information", "warning", "error"]


class Controller:
    is_live = False
    library: QueryLibrary | None = None
    log_file = Path("triplescope.log")

    def __init__(self, state: State, path: Path = Path(), folder: SessionFolder | None = None) -> None:
        """`path` is the session's file, and `folder` holds the user's others."""
        self.path, self.folder = path, folder or SessionFolder(path.parent)
        self.state = state
        self.jobs = Jobs(self._crashed)
        self.crashes: list[BaseException] = []
        self._reported: dict[object, float] = {}
        self.on_change: Callable[[Iterable[str]], None] = lambda panes: None
        self.on_notice: Callable[[str, Severity], None] = lambda message, severity: None

    def emit(self, event: Event) -> None:
        self.on_change([self.state.apply(event)])

    def start(self) -> None:
        return None

    async def stop(self) -> None:
        await self.jobs.cancel_all()

    def _crashed(self, error: BaseException) -> None:
        self.report(error)

    def report(self, error: BaseException) -> None:
        """Shows and logs an error that nothing caught. One that comes with every frame is told rarely."""
        if isinstance(error, BadInput | SessionError):
            self.on_notice(str(error), "error")
            return
        frames = traceback.walk_tb(error.__traceback__)
        place, now = (type(error), *[(frame.f_code, line) for frame, line in frames][-1:]), time.monotonic()
        if place not in self._reported:
            self.crashes.append(error)
        elif now < self._reported[place] + _REPEAT_SECONDS:
            return
        self._reported[place] = now
        _log.error("Internal error", exc_info=error)
        self.on_notice(
            f"Internal error ({type(error).__name__}). Your session is saved, and you can go on. "
            f"Please report it, with {self.log_file}.",
            "error",
        )

    def fold(self, pane: str, key: str, is_open: bool) -> None:
        self.emit(Folded(pane, key, is_open))

    def arrange(self, how: Arrangement) -> None:
        self.emit(ResultArranged(to_payload(how), self.state.tab_number))

    def select_tab(self, number: int) -> None:
        self.change_tabs(TabOpened(number))

    def change_tabs(self, event: Event) -> None:
        self.emit(event)

    def save_draft(self) -> None:
        return None

    def select_step(self, run: str, step: int) -> None:
        """Moves the panes to what an agent's step touched."""
        self.jobs.start("step", self._select_step(run, step))

    async def _select_step(self, name: str, number: int) -> None:
        run = self.state.runs[name]
        if (step := run.step(number)) is None:
            return
        node = hits = None
        with suppress(ValueError):  # A damaged reply shows nothing.
            node, hits = await provenance.node_of(run, step), provenance.hits_of(run, step)
        self.save_draft()
        query, tab = query_of(step), self.state.tab_for_agent()
        self.change_tabs(
            StepSelected(
                name,
                number,
                tab if query else 0,
                query,
                provenance.class_of(run, step),
                to_payload(hits) if hits else None,
                to_payload(node) if node else None,
            )
        )

    def show_answer(self, run: AgentRun) -> None:
        """Puts an answer's query and rows in a tab, which stays behind if the user is writing."""
        if not (run.finished and run.finished.status == "answered" and run.finished.sparql and run.result):
            return
        self.save_draft()
        tab = self.state.tab_for_agent()
        is_writing = self.state.focus == "query" and tab != self.state.tab_number
        self.change_tabs(AnswerShown(run.name, tab, in_background=is_writing))
        if is_writing:
            self.on_notice(f"The agent's rows are in the tab “answer {run.name}”.", "information")

    def mark(self, event: Noted | Bookmarked) -> None:
        """Adds a note or a bookmark. Raises SessionError if it cannot be saved."""
        self.emit(event)

    # Things that merely happen as the user looks around.

    def focus(self, pane: str) -> None:
        return None

    def edit(self, text: str) -> None:
        return None

    def search(self, text: str) -> None:
        return None

    def want_hierarchy(self, axis: Axis) -> None:
        return None

    def follow_overview(self, *, is_shown: bool) -> None:
        """Fills in the overview while it is on the screen."""

    def want_audit(self) -> None:
        return None

    def want_labels(self, iris: list[str]) -> None:
        return None

    def suggest_entities(self, name: str, class_iri: str | None, show: Callable[[list[Hit]], None]) -> None:
        return None

    def look_for_changes(self) -> None:
        """Notices if a file of the selected sources has changed."""

    def writable(self, path: Path, also_read: Sequence[SourceSpec] = ()) -> Path:
        """The path, or BadInput if the file is part of a source."""
        return path
