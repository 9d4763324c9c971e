"""The work behind the Query pane: drafts, tabs, running, the doctor, and labels."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from triplescope.grounding.common.errors import GroundingError, NeedsConsent
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.doctor.checked_query import Reply
from triplescope.grounding.model.hits import Hit
from triplescope.grounding.model.results import KEPT_ROWS, Result, iris_in
from triplescope.grounding.results.rows import fingerprint_if_cut
from triplescope.sessions import events as ev
from triplescope.sessions.events import to_payload
from triplescope.sessions.library import QueryLibrary
from triplescope.tui.controller.base import Controller
from triplescope.workspace.workspace import Workspace

_EDIT_PAUSE_SECONDS = 0.5
_SUGGESTING_PAUSE_SECONDS = {"local": 0.03, "remote": 0.3}
_LABELS_AT_ONCE = 400


async def label_late_rows(
    controller: Controller, workspace: Workspace, source: str, result: Result | None
) -> None:
    """Reads the labels of rows that arrive after a switch of source, before the old one closes."""
    if result and source != controller.state.graph_name:
        with suppress(GroundingError):
            if labels := await workspace.labels(iris_in(result.rows[:KEPT_ROWS])):
                controller.emit(ev.LabelsRead(labels, source))


class QueryController:
    def __init__(self, controller: Controller, library: QueryLibrary, workspace: Workspace) -> None:
        self._controller, self._state, self._jobs = controller, controller.state, controller.jobs
        self._library = library
        self._draft = self._state.editor
        self.use(workspace)

    def use(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._asked_for_labels: set[str] = set()
        self._unlabelled: list[str] = []

    @property
    def job_names(self) -> list[str]:
        return [f"query {number}" for number in self._state.tabs]

    def edit(self, text: str) -> None:
        self._draft = well_formed(text)
        self._jobs.start("draft", self._save_draft_soon())

    async def _save_draft_soon(self) -> None:
        await asyncio.sleep(_EDIT_PAUSE_SECONDS)
        self.save_draft()

    def save_draft(self) -> None:
        if self._draft != self._state.editor:
            self._controller.emit(ev.EditorChanged(self._draft, self._state.tab_number))

    def change_tabs(self, event: ev.Event) -> None:
        self.save_draft()
        if isinstance(event, ev.TabClosed):
            self.cancel(event.tab)
            if text := self._state.tabs[event.tab].text.strip():  # So that closing a tab loses nothing.
                self._library.remember(text, self._state.graph_name)
        self._controller.emit(event)
        self._draft = self._state.editor

    def run(self, text: str) -> None:
        tab = self._state.tab_number
        self.cancel(tab)
        self._draft = well_formed(text)
        self.save_draft()
        self._controller.emit(ev.QueryStarted(self._draft, tab))
        if self._draft.strip():
            self._library.remember(self._draft.strip(), self._state.graph_name)
        self._jobs.start(f"query {tab}", self._run(self._draft, tab, self._workspace))

    def cancel(self, tab: int) -> None:
        self._jobs.cancel(f"query {tab}", f"plan {tab}")
        if query := self._state.tabs[tab].query:
            query.examining = False
            if query.running:
                self._controller.emit(ev.QueryFinished(cancelled=True, tab=tab))

    async def _run(self, text: str, tab: int, workspace: Workspace) -> None:
        query = self._state.tabs[tab].query
        assert query is not None

        async def show(reply: Reply) -> None:
            if isinstance(reply, GroundingError):
                self._controller.emit(ev.QueryFinished(error=str(reply), tab=tab))
            else:
                kept = reply.bounded()
                self._controller.emit(ev.QueryFinished(to_payload(kept), tab=tab))
                query.result = reply
                await label_late_rows(self._controller, workspace, query.source, reply)
                if fingerprint := await asyncio.to_thread(fingerprint_if_cut, reply, kept):
                    self._controller.emit(ev.ResultFingerprinted(fingerprint, tab))
            query.examining = True

        try:
            diagnosis = (await workspace.run_query(text, show)).diagnosis
        except GroundingError as error:
            diagnosis = None
            if isinstance(error, NeedsConsent):
                query.unknown_host = error.host
            if query.running:
                await show(error)
        if diagnosis and diagnosis.findings:
            self._controller.emit(ev.QueryDiagnosed(to_payload(diagnosis), tab))
        query.examining = False
        self._controller.on_change(["query"])
        count = await workspace.rows_without_limit(text, query.result) if query.result else None
        if count and (shown := self._state.tabs.get(tab)) and shown.query is query:
            self._controller.emit(ev.RowsCounted(*count, tab))

    async def suggest(self, name: str, class_iri: str | None, show: Callable[[list[Hit]], None]) -> None:
        await asyncio.sleep(
            _SUGGESTING_PAUSE_SECONDS["remote" if self._workspace.source.is_remote else "local"]
        )
        with suppress(GroundingError):
            async for found in self._workspace.suggest_entities(name, class_iri):
                show(found.hits)

    def want_labels(self, iris: list[str]) -> None:
        new = [iri for iri in iris if iri not in self._asked_for_labels and iri not in self._state.labels]
        if new and self._workspace.specs:
            self._asked_for_labels.update(new)
            self._unlabelled += new
            if not self._jobs.running("labels"):
                self._jobs.start("labels", self._read_labels())

    async def _read_labels(self) -> None:
        """Reads the wanted labels, the latest first, as those are on screen."""
        while batch := self._unlabelled[-_LABELS_AT_ONCE:]:
            del self._unlabelled[-_LABELS_AT_ONCE:]
            with suppress(GroundingError):
                if labels := await self._workspace.labels(batch):
                    self._controller.emit(ev.LabelsRead(labels))
        self._controller.on_change(["query"])  # A large result waits for the last of them.
