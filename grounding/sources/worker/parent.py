"""The app's side of a worker process."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from triplescope.grounding.common.errors import SourceUnreachable, error_of_kind
from triplescope.grounding.model.worker_messages import (
    LENGTH,
    Failed,
    Job,
    Loaded,
    Progress,
    Rows,
    Written,
    frame,
)

_Reply = Loaded | Written | Rows | Progress
_REPLY: msgspec.msgpack.Decoder[_Reply | Failed] = msgspec.msgpack.Decoder(_Reply | Failed)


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
    def __init__(self, name: str) -> None:
        self.control, theirs = socket_pair()
        with theirs:
            self.process = child_process(
                f"triplescope.grounding.sources.worker.{name}",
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
        raise error_of_kind(reply.kind, reply.message)
    return reply
