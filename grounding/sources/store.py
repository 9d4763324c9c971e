"""Embedded Oxigraph, in a worker process."""

import asyncio
import socket
from collections.abc import Callable

from msgspec.structs import replace

from triplescope.grounding.common.errors import SourceError, SourceUnreachable
from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.worker_messages import Data, Job, Loaded, Progress, Rows, Run
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.worker.parent import Worker, receive, send, socket_pair

_MAX_IDLE_RUNNERS = 3


class LocalStore:
    def __init__(self, name: str) -> None:
        self._name = name
        self.holder: Worker | None = None
        self._idle: list[socket.socket] = []

    async def load(self, job: Job, on_progress: Callable[[Progress], None]) -> Loaded:
        self.holder = Worker("store_server")
        try:
            reply = await self.holder.reply(on_progress, job)
        finally:
            on_progress(Progress("loading", is_over=True))
        assert isinstance(reply, Loaded)
        return reply

    async def run(self, text: str, limits: Limits, data: Data | None = None) -> Result:
        runner = self._idle.pop() if self._idle else self._new_runner()
        try:
            await send(runner, Run(text, limits.rows, limits.bytes, data))
            result = await _receive_result(runner)
        except BaseException as error:
            runner.close()  # This ends the runner, and with it the query.
            if isinstance(error, ConnectionError):
                raise SourceError(
                    "Oxigraph stopped on this query, which is probably too large for it. Simplify the query."
                ) from None
            raise
        if self.holder and len(self._idle) < _MAX_IDLE_RUNNERS:
            self._idle.append(runner)
        else:
            runner.close()
        return result

    async def close(self) -> None:
        holder, self.holder = self.holder, None
        while self._idle:
            self._idle.pop().close()
        if holder:
            await holder.stop()

    def _new_runner(self) -> socket.socket:
        ours, theirs = socket_pair()
        with theirs:
            try:
                if self.holder is None:
                    raise BrokenPipeError
                socket.send_fds(self.holder.control, [b"."], [theirs.fileno()])
            except OSError:
                ours.close()
                raise SourceUnreachable(f"The process holding {self._name} ended. Open it again.") from None
        return ours


class ScratchStore(LocalStore):
    def __init__(self) -> None:
        super().__init__("the fetched triples")

    def start(self) -> None:
        """Early, so that the process is ready by the time that the triples are."""
        self.holder = self.holder or Worker("temp_store")

    async def evaluate(self, text: str, limits: Limits, data: Data) -> Result:
        self.start()
        return await self.run(text, limits, data)


async def _receive_result(runner: socket.socket) -> Result:
    rows: list[Row] = []
    while True:
        reply = await receive(runner)
        assert isinstance(reply, Rows)
        rows += reply.result.rows
        if not reply.more:
            return replace(reply.result, rows=rows)
        await asyncio.sleep(0)
