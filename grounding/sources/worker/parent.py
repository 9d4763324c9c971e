"""The app's side of the worker processes: starting them, talking to them, and querying their stores."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import (
    NeedsFetch,
    NeedsLenience,
    SourceError,
    SourceUnreachable,
    error_of_kind,
)
from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.worker_messages import (
    DAMAGED,
    LENGTH,
    Data,
    Failed,
    Job,
    Loaded,
    Progress,
    Rows,
    Run,
    Written,
    frame,
)
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.worker import spare

_Reply = Loaded | Written | Rows | Progress
_REPLY: msgspec.msgpack.Decoder[_Reply | Failed] = msgspec.msgpack.Decoder(_Reply | Failed)


class DamagedStore(SourceError):
    """The store in the cache cannot be read."""


def child_process(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    # Our package names are generic, so nothing may put the working folder on the child's import path.
    working_folder = Path.cwd()
    entries = map(Path, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    import_path = [str(entry) for entry in entries if entry.is_absolute() and entry != working_folder]
    silent: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(import_path)},
        start_new_session=True,
        **silent | options,
    )


class Worker:
    """A child process, and the socket to it."""

    def __init__(self, name: str, package: str = "triplescope.grounding.sources.worker") -> None:
        self.process: subprocess.Popen[bytes] | spare.Spare
        if forked := spare.take(f"{package}.{name}"):
            self.process, self.control = forked, forked.control
            return
        self.control, theirs = socket_pair()
        with theirs:
            self.process = child_process(
                f"{package}.{name}",
                str(theirs.fileno()),
                pass_fds=[theirs.fileno()],
            )

    async def reply(self, on_progress: Callable[[Progress], None], job: Job | None = None) -> _Reply:
        try:
            if job:
                await send(self.control, job)
            while isinstance(reply := await receive(self.control), Progress):
                on_progress(reply)
        except ConnectionError:
            raise SourceUnreachable(
                "The process that read the graph died: the graph is too large for this machine's memory, or "
                "nests too deeply. Serve it from a SPARQL engine and open its URL."
            ) from None
        return reply

    async def stop(self) -> None:
        self.control.close()
        self.process.kill()
        await asyncio.to_thread(self.process.wait)


def socket_pair() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    return ours, theirs


async def send(connection: socket.socket, message: msgspec.Struct) -> None:
    await asyncio.get_running_loop().sock_sendall(connection, frame(message))


async def receive_frame(connection: socket.socket) -> bytearray:
    async def exactly(size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            part = await asyncio.get_running_loop().sock_recv(connection, min(size - len(data), 1 << 20))
            if not part:
                raise ConnectionResetError
            data += part
        return data

    return await exactly(LENGTH.unpack(await exactly(LENGTH.size))[0])


async def receive(connection: socket.socket) -> _Reply:
    reply = _REPLY.decode(await receive_frame(connection))
    if isinstance(reply, Failed):
        if reply.url:
            raise NeedsFetch(reply.message, reply.url)
        if reply.needs_lenience:
            raise NeedsLenience(reply.message)
        if reply.kind == DAMAGED:
            raise DamagedStore(reply.message)
        raise error_of_kind(reply.kind, reply.message)
    return reply


_MAX_IDLE_WORKERS = 3


class LocalStore:
    """An Oxigraph store in a worker process. Each running query has a process of its own."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.server: Worker | None = None
        self._idle: list[socket.socket] = []

    async def load(self, job: Job, on_progress: Callable[[Progress], None]) -> Loaded:
        self.server = Worker("store_server")
        try:
            reply = await self.server.reply(on_progress, job)
        finally:
            on_progress(Progress("loading", is_over=True))
        assert isinstance(reply, Loaded)
        return reply

    async def run(self, text: str, limits: Limits, data: Data | None = None) -> Result:
        connection = self._idle.pop() if self._idle else self._new_connection()
        try:
            await send(connection, Run(text, limits.rows, limits.bytes, limits.memory_mb, data))
            result = await _receive_result(connection)
        except BaseException as error:
            connection.close()  # This ends the query worker, and with it the query.
            if isinstance(error, ConnectionError):
                raise SourceError(
                    "Oxigraph stopped on this query, which is probably too large for it. Simplify the query."
                ) from None
            raise
        if self.server and len(self._idle) < _MAX_IDLE_WORKERS:
            self._idle.append(connection)
        else:
            connection.close()
        return result

    async def close(self) -> None:
        server, self.server = self.server, None
        while self._idle:
            self._idle.pop().close()
        if server:
            await server.stop()

    def _new_connection(self) -> socket.socket:
        ours, theirs = socket_pair()
        with theirs:
            try:
                if self.server is None:
                    raise BrokenPipeError
                socket.send_fds(self.server.control, [b"."], [theirs.fileno()])
            except OSError:
                ours.close()
                raise SourceUnreachable(f"The process holding {self._name} ended. Open it again.") from None
        return ours


class TempStore(LocalStore):
    """An empty store, which evaluates each query on the triples that are sent with it."""

    def __init__(self) -> None:
        super().__init__("the fetched triples")

    def start(self) -> None:
        """Starts the process early, so that it is ready by the time that the triples are."""
        self.server = self.server or Worker("query_worker")

    async def evaluate(self, text: str, limits: Limits, data: Data) -> Result:
        self.start()
        return await self.run(text, limits, data)


async def _receive_result(connection: socket.socket) -> Result:
    rows: list[Row] = []
    while True:
        reply = await receive(connection)
        assert isinstance(reply, Rows)
        rows += reply.result.rows
        if not reply.more:
            return replace(reply.result, rows=rows)
        await asyncio.sleep(0)
