"""Fills the panes with the selected sources' status and schema."""

import asyncio

from triplescope.grounding.common.errors import GroundingError, IsADump, NeedsFetch, NeedsLenience
from triplescope.grounding.model.spec import Status
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.model.worker_messages import Progress
from triplescope.sessions.events import ClassRead, SchemaFailed, SchemaRead, SourceChecked, to_payload
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.overview import OverviewReader
from triplescope.workspace.session_state import PANES, WHOLE_GRAPH
from triplescope.workspace.workspace import Workspace


class Connection:
    """Reads a workspace's status and schema in the background, and shows and records them as they arrive."""

    def __init__(self, controller: Controller, workspace: Workspace, *, refresh: bool = False) -> None:
        self.workspace = workspace
        workspace.on_progress, workspace.saved_summary = self._show_progress, controller.state.summary
        self.is_current = True
        self.overview = OverviewReader(controller, workspace)
        self._controller = controller
        self._refresh = refresh
        self._recorded = controller.state.summary
        self._schema_ended = asyncio.Event()

    async def recorded_summary(self) -> Summary:
        """The summary for an agent run, which the session must hold for the run to be checked."""
        graph = await self.workspace.summarised_graph()
        self.record_summary()
        return graph.summary

    async def read(self) -> None:
        """Reads the statuses and the schema. Raises IsADump if a URL turns out to be a file."""
        state = self._controller.state
        names = [WHOLE_GRAPH, *(spec.name for spec in self.workspace.specs)]
        state.statuses |= {
            name: Status("loading", graphs=state.statuses[name].graphs if name in state.statuses else [])
            for name in names
        }
        state.transient.reading_schema = True
        self._controller.on_change(PANES)
        self.workspace.expect_search()
        jobs = [
            asyncio.create_task(job) for job in (self._read_statuses(), self._read_schema(), self._warm_up())
        ]
        try:
            await asyncio.gather(*jobs)
        finally:
            for job in jobs:
                job.cancel()

    async def _warm_up(self) -> None:
        await self._schema_ended.wait()  # The schema goes first.
        await self.workspace.warm_up()

    def _show_progress(self, progress: Progress) -> None:
        if not self.is_current:
            return
        state = self._controller.state
        running = state.transient.progress
        if progress.outline:
            # A resumed session keeps its saved schema.
            if not (self.workspace.summary or (state.summary and state.summary.finished)):
                state.show_summary(progress.outline)
        elif progress.is_over:
            running.pop(progress.task, None)
        else:
            running[progress.task] = progress
        panes = ["sources", "search"]
        if not self.workspace.summary:
            panes.append("schema")
        if state.query and state.query.running:
            panes.append("query")
        self._controller.on_change(panes)

    async def look_for_changes(self) -> None:
        transient = self._controller.state.transient
        if (changed := await self.workspace.source.changed_files()) != transient.changed_files:
            transient.changed_files = changed
            self._controller.on_change(["sources"])

    async def read_class(self, entry: ClassSummary) -> None:
        """Read a class that the time budget left out."""
        try:
            entry = await self.workspace.read_class(entry)
        except GroundingError as error:
            self._controller.on_notice(str(error), "error")
            return
        self._controller.emit(ClassRead(to_payload(entry)))
        self._recorded = self.workspace.summary

    def record_summary(self) -> None:
        summary = self.workspace.summary
        if summary is not None and (summary != self._recorded or self._controller.state.schema_error):
            self._controller.emit(SchemaRead(to_payload(summary)))
            self._recorded = summary

    async def _read_statuses(self) -> None:
        workspace, emit = self.workspace, self._controller.emit
        whole = await workspace.status()
        emit(SourceChecked(WHOLE_GRAPH, to_payload(whole)))
        if len(workspace.specs) == 1:
            emit(SourceChecked(workspace.specs[0].name, to_payload(whole)))
        await self._schema_ended.wait()  # What follows asks the sources again, so it goes last.
        async for spec, status in workspace.source_statuses(whole):
            emit(SourceChecked(spec.name, to_payload(status)))

    async def _read_schema(self) -> None:
        controller, state = self._controller, self._controller.state
        # A resumed session keeps showing its saved schema until the new one is whole.
        show_progress = not (state.summary and state.summary.finished)
        is_first = True
        try:
            async for summary in self.workspace.schema_in_stages(refresh=self._refresh):
                if show_progress:
                    state.show_summary(summary)
                    controller.on_change(PANES if is_first else ["schema"])
                is_first = False
            self.record_summary()
            state.transient.unfetched = self.workspace.graph.summary.file_account.not_fetched
        except IsADump:
            raise
        except GroundingError as error:
            self.record_summary()
            state.transient.unfetched = [error.url] if isinstance(error, NeedsFetch) else []
            state.transient.needs_lenience = isinstance(error, NeedsLenience)
            controller.emit(SchemaFailed(str(error)))
        state.transient.reading_schema = False
        self._schema_ended.set()
        has_links = self.workspace.summary and self.workspace.summary.source_links
        controller.on_change(["sources", "schema", *(["paths"] if has_links else [])])
