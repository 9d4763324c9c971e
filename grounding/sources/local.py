"""Files and folders, queried by embedded Oxigraph in a worker process."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from grounding.errors import BadInput, SourceError, SourceUnreachable, error_of_kind
from grounding.results.result import Result, Row
from grounding.sources.base import EngineSource, Limits
from grounding.sources.worker.protocol import LENGTH, Failed, Load, Loaded, Rows, Run, frame
from grounding.sparql.guard import Query

_MAX_IDLE_RUNNERS = 3
_REPLY: msgspec.msgpack.Decoder[Loaded | Rows | Failed] = msgspec.msgpack.Decoder(Loaded | Rows | Failed)


class LocalSource(EngineSource):
    def __init__(self, name: str, paths: Sequence[Path], limits: Limits | None = None) -> None:
        super().__init__(name, limits, is_remote=False)
        self.paths = list(paths)
        self._holder: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None
        self._idle: list[socket.socket] = []

    async def _open(self) -> None:
        self._control, theirs = _socket_pair()
        with theirs:
            self._holder = _start_holder(theirs)
        try:
            await _send(self._control, Load([str(path.absolute()) for path in self.paths]))
            reply = await _receive(self._control)
        except ConnectionError:
            raise SourceUnreachable(
                f"The process loading {self.name} died, probably out of memory. "
                "Serve the graph from a SPARQL engine and open its URL."
            ) from None
        assert isinstance(reply, Loaded)
        self.prefixes = reply.prefixes

    async def _execute(self, query: Query, limits: Limits) -> Result:
        if query.uses_service:
            raise BadInput(
                "SERVICE does not run on files. Add that endpoint as a source, select both, "
                "and write the query without SERVICE."
            )
        runner = self._idle.pop() if self._idle else self._new_runner()
        try:
            await _send(runner, Run(query.text, limits.rows, limits.bytes))
            result = await _receive_result(runner)
        except BaseException as error:
            runner.close()  # This ends the runner, and with it the query.
            if isinstance(error, ConnectionError):
                raise SourceError(
                    "Oxigraph stopped on this query, which is probably too large for it. Simplify the query."
                ) from None
            raise
        if self._control and len(self._idle) < _MAX_IDLE_RUNNERS:
            self._idle.append(runner)
        else:
            runner.close()
        return result

    def _new_runner(self) -> socket.socket:
        ours, theirs = _socket_pair()
        with theirs:
            try:
                if self._control is None:
                    raise BrokenPipeError
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            except OSError:
                ours.close()
                raise SourceUnreachable(f"The process holding {self.name} ended. Open it again.") from None
        return ours

    async def _close(self) -> None:
        for connection in filter(None, (*self._idle, self._control)):
            connection.close()
        self._idle, self._control = [], None
        if self._holder is not None:
            self._holder.kill()
            await asyncio.to_thread(self._holder.wait)


def _start_holder(control: socket.socket) -> subprocess.Popen[bytes]:
    # Our package names are generic, so nothing may put the working folder on the child's import path.
    working_folder = Path.cwd()
    entries = map(Path, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    import_path = [str(entry) for entry in entries if entry.is_absolute() and entry != working_folder]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "grounding.sources.worker.holder", str(control.fileno())],
        pass_fds=[control.fileno()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(import_path)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    return ours, theirs


async def _send(connection: socket.socket, message: msgspec.Struct) -> None:
    await asyncio.get_running_loop().sock_sendall(connection, frame(message))


async def _receive(connection: socket.socket) -> Loaded | Rows:
    async def exactly(size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            part = await asyncio.get_running_loop().sock_recv(connection, min(size - len(data), 1 << 20))
            if not part:
                raise ConnectionResetError
            data += part
        return data

    reply = _REPLY.decode(await exactly(LENGTH.unpack(await exactly(LENGTH.size))[0]))
    if isinstance(reply, Failed):
        raise error_of_kind(reply.kind, reply.message)
    return reply


async def _receive_result(runner: socket.socket) -> Result:
    rows: list[Row] = []
    while True:
        reply = await _receive(runner)
        assert isinstance(reply, Rows)
        rows += reply.result.rows
        if not reply.more:
            return msgspec.structs.replace(reply.result, rows=rows)
        await asyncio.sleep(0)
