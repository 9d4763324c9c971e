"""The controller of a replay: it shows a saved session and runs nothing."""

import asyncio
import gc

from triplescope.sessions import events as ev
from triplescope.sessions.folder import SessionFolder
from triplescope.sessions.log import Session
from triplescope.tui.controller.base import Controller
from triplescope.workspace.comparison import Expected
from triplescope.workspace.replay import Replay

_MANY_STEPS = 500


class ReplayController(Controller):
    def __init__(self, session: Session, folder: SessionFolder) -> None:
        self.replay = Replay(session)
        self.expected: Expected | None = None
        """For a run of an evaluation, what it should have found."""
        super().__init__(self.replay.state, session.path, folder)

    def start(self) -> None:
        self.jobs.start("checkpoints", self._build_checkpoints())

    def emit(self, event: ev.Event) -> None:
        self.replay.invalidate()  # The user's own looking around is not part of the recording.
        super().emit(event)

    def go_to(self, position: int) -> None:
        self.replay.go_to(position)
        self.state = self.replay.state

    def mark(self, event: ev.Noted | ev.Bookmarked) -> None:
        self.replay.mark(event)

    async def _build_checkpoints(self) -> None:
        for _ in self.replay.checkpoints():
            await asyncio.sleep(0.001)
        if len(self.replay.steps) > _MANY_STEPS:
            # Or a full pass of the collector over the session would now and then hold up a step.
            gc.collect()
            gc.freeze()
