"""The selected sources while they are open: their status, and their schema as it fills in."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump, SourceUnreachable
from triplescope.grounding.connect import connect, fill, probe, status_of, with_traits
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import SemanticRanker
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.model.summary import ClassSummary, Summary
from triplescope.grounding.model.worker_messages import Progress
from triplescope.grounding.sources.base import Source
from triplescope.grounding.sources.local import LocalSource
from triplescope.sessions.events import ClassRead, SchemaFailed, SchemaRead, SourceChecked, to_payload
from triplescope.tui.controller.base import Controller
from triplescope.tui.controller.setup import Setup
from triplescope.workspace.session_state import PANES, WHOLE_GRAPH

# How long other panes wait for the schema, which sharpens their work, before going on without it.
_PATIENCE_SECONDS = 3


class Connection:
    def __init__(
        self,
        controller: Controller,
        specs: Sequence[SourceSpec],
        setup: Setup,
        meaning: SemanticRanker,
        *,
        refresh: bool = False,
    ) -> None:
        self.specs = list(specs)
        self.source = connect(specs, setup.limits, setup.cache, setup.reach)
        self.source.on_progress = self._show_progress
        self.is_current = True
        self._controller = controller
        self._setup = setup
        self._ranker = meaning
        self._refresh = refresh
        self._summary: Summary | None = None
        self._recorded = controller.state.summary
        self._outlined = asyncio.Event()
        self._ended = asyncio.Event()

    @property
    def graph(self) -> Graph:
        return Graph(self.source, self._summary or self._recorded or Summary(), self._ranker)

    def selected_source(self) -> Source:
        if not self.specs:
            raise BadInput("No source is selected. Choose one in the Sources pane.")
        return self.source

    async def ready_graph(self) -> Graph:
        source = self.selected_source()
        if isinstance(source, LocalSource):
            await source.summary()  # A file that cannot be read fails here, with its own message.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._outlined.wait(), _PATIENCE_SECONDS)
        return self.graph

    async def summarised_graph(self) -> Graph:
        """With at least an outline, and if it comes soon, the whole summary."""
        await self.ready_graph()
        await self._outlined.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), _PATIENCE_SECONDS)
        if self._summary is None:
            raise SourceUnreachable(self._controller.state.schema_error or "The sources changed. Ask again.")
        return self.graph

    async def recorded_graph(self) -> Graph:
        """The graph for an agent run, whose summary the session must hold for the run to be checked."""
        await self.summarised_graph()
        self.record_summary()
        return self.graph

    async def read(self) -> None:
        """Raises IsADump if a URL turns out to be one."""
        state = self._controller.state
        names = [WHOLE_GRAPH, *(spec.name for spec in self.specs)]
        state.statuses |= {
            name: Status("loading", graphs=state.statuses[name].graphs if name in state.statuses else [])
            for name in names
        }
        state.transient.reading_schema = True
        self._controller.on_change(PANES)
        if isinstance(self.source, LocalSource):
            self.source.wants_index = True
        jobs = [
            asyncio.create_task(job) for job in (self._read_statuses(), self._read_schema(), self._warm())
        ]
        try:
            await asyncio.gather(*jobs)
        finally:
            for job in jobs:
                job.cancel()
            self._outlined.set()
            self._ended.set()

    async def _warm(self) -> None:
        """Have a file's store and index ready before they are asked for. The schema goes first."""
        await self._ended.wait()
        if isinstance(self.source, LocalSource):
            await asyncio.gather(self.source.open(), self.source.index(), return_exceptions=True)

    def _show_progress(self, progress: Progress) -> None:
        if not self.is_current:
            return
        running = self._controller.state.transient.progress
        if progress.is_over:
            running.pop(progress.task, None)
        else:
            running[progress.task] = progress
        self._controller.on_change(["sources", "search"] if self._summary else ["sources", "schema"])

    async def read_class(self, entry: ClassSummary) -> None:
        """Read a class that the time budget left out."""
        from triplescope.grounding.schema.profile import profile_class

        try:
            entry = await profile_class(self.graph, entry)
        except GroundingError as error:
            self._controller.on_notice(str(error), "error")
            return
        self._controller.emit(ClassRead(to_payload(entry)))
        self._summary = self._recorded = self._controller.state.summary

    def record_summary(self) -> None:
        if self._summary is not None and (
            self._summary != self._recorded or self._controller.state.schema_error
        ):
            self._controller.emit(SchemaRead(to_payload(self._summary)))
            self._recorded = self._summary

    async def _read_statuses(self) -> None:
        whole = await status_of(self.source)
        self._controller.emit(SourceChecked(WHOLE_GRAPH, to_payload(whole)))
        if len(self.specs) == 1:
            self._controller.emit(SourceChecked(self.specs[0].name, to_payload(whole)))
        await self._ended.wait()  # What follows asks the sources again, so it goes last.
        for spec in self.specs:
            if len(self.specs) > 1:
                status = await probe(spec, self._setup.limits, self._setup.cache)
            elif (status := await with_traits(self.source, whole)) is whole:
                return
            self._controller.emit(SourceChecked(spec.name, to_payload(status)))

    async def _read_schema(self) -> None:
        controller, state = self._controller, self._controller.state
        # A resumed session keeps showing its saved schema until the new one is whole.
        show_progress = not (state.summary and state.summary.finished)
        try:
            async for summary in fill(self.source, refresh=self._refresh):
                self._summary = summary
                is_first = not self._outlined.is_set()
                self._outlined.set()
                if show_progress:
                    state.show_summary(summary)
                    controller.on_change(PANES if is_first else ["schema"])
            self.record_summary()
        except IsADump:
            raise
        except GroundingError as error:
            self.record_summary()
            controller.emit(SchemaFailed(str(error)))
        state.transient.reading_schema = False
        self._outlined.set()
        self._ended.set()
        controller.on_change(
            ["schema", "paths"] if self._summary and self._summary.source_links else ["schema"]
        )
