"""Fills in the overview in the background, and only while it is on the screen."""

import asyncio
import importlib

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.model.overview import Overview
from triplescope.sessions.events import OverviewRead, to_payload
from triplescope.tui.controller.base import Controller
from triplescope.workspace.session_state import OVERVIEW
from triplescope.workspace.workspace import Workspace

_PAUSE_SECONDS = 0.2
"""A user who goes straight on to a search or a query costs the source nothing."""


class OverviewReader:
    def __init__(self, controller: Controller, workspace: Workspace) -> None:
        self._controller, self._workspace = controller, workspace
        self._unaudited: Overview | None = None
        self._is_done = False

    def follow(self, *, is_shown: bool) -> None:
        """Starts or carries on with the work, or leaves it for later."""
        jobs, state = self._controller.jobs, self._controller.state
        is_ready = self._workspace.summary and not (state.transient.reading_schema or state.schema_error)
        state.transient.reading_overview = bool(is_shown and is_ready and not self._is_done)
        if not state.transient.reading_overview:
            jobs.cancel(OVERVIEW)
        elif not jobs.running(OVERVIEW):
            jobs.start(OVERVIEW, self._read())
            self._controller.on_change([OVERVIEW])

    async def _read(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        try:
            await self._read_stages()
        except GroundingError:
            pass  # The outline stands. If the source is down, the user's own work will say so.
        except Exception as error:
            self._controller.report(error)
        self._is_done, self._controller.state.transient.reading_overview = True, False
        self._controller.on_change([OVERVIEW])

    async def _read_stages(self) -> None:
        # Importing the audit's checks would hold up the keys.
        await asyncio.to_thread(importlib.import_module, "triplescope.workspace.overview")
        from triplescope.workspace.overview import audited, overview_of

        if self._unaudited is None:
            self._unaudited = await overview_of(self._workspace, audit=False)
            if self._controller.state.overview is None:  # A resumed session has one with its findings.
                self._record(self._unaudited)
        self._record(await audited(self._workspace, self._unaudited))

    def _record(self, overview: Overview) -> None:
        if overview != self._controller.state.overview:
            self._controller.emit(OverviewRead(to_payload(overview)))
