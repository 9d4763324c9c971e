"""The worker's side of a worker process: it takes a job, reports progress, and ends with the app."""

import os
import resource
import select
import shutil
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from triplescope.grounding.common.errors import (
    GroundingError,
    NeedsFetch,
    NeedsLenience,
    SourceError,
    SourceUnreachable,
)
from triplescope.grounding.common.files import lock_file
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.worker_messages import LENGTH, Failed, Job, Progress, frame

_REPORT_SECONDS = 0.1
WATCH_SECONDS = 0.02
MORE_MEMORY = "raise memory_mb under [limits] in the settings"


class Child:
    """A worker process's job, and its socket to the app."""

    def __init__(self, control: socket.socket) -> None:
        self.control = control
        self.job = msgspec.msgpack.decode(receive(control), type=Job)
        self.folder = Path(self.job.folder)
        self._reported = (time.monotonic(), "")

    def send(self, message: msgspec.Struct) -> None:
        self.control.sendall(frame(message))

    def report(self, stage: str, done: float | None = None) -> None:
        when, last_stage = self._reported
        if stage != last_stage or time.monotonic() - when > _REPORT_SECONDS:
            self._reported = (time.monotonic(), stage)
            self.send(Progress(stage, done))

    @contextmanager
    def working_on(self, name: str) -> Iterator[Path]:
        """An empty temporary folder, once no other process is doing the same work."""
        with self._watched(), work_folder(self.folder, name) as temp_dir:
            yield temp_dir

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Ends the process if it takes too much memory, or if the app has gone.

        The app sends nothing while it waits, so anything to read means that it has.
        """
        done, signal = socket.socketpair()

        most = peak_megabytes() + self.job.memory_mb

        def watch() -> None:
            while not (ready := select.select([self.control, done], [], [], WATCH_SECONDS * 5)[0]):
                if peak_megabytes() > most:
                    problem = f"Reading the graph passed the limit of {self.job.memory_mb:,} MB of memory"
                    self.send(Failed(SourceUnreachable.kind, f"{problem}. To read it, {MORE_MEMORY}."))
                    break
            if done not in ready:
                os._exit(0)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            signal.close()
            watcher.join()
            done.close()


@contextmanager
def work_folder(parent: Path, name: str) -> Iterator[Path]:
    temp_dir = parent / f"{name}.part"
    with (parent / f"{name}.lock").open("w") as lock:
        lock_file(lock)
        shutil.rmtree(temp_dir, ignore_errors=True)
        temp_dir.mkdir()
        try:
            yield temp_dir
        finally:
            shutil.rmtree(temp_dir, ignore_errors=True)


def run(work: Callable[[Child], None]) -> NoReturn:
    with suppress(ConnectionError):
        child = Child(socket.socket(fileno=int(sys.argv[1])))
        try:
            work(child)
        except GroundingError as error:
            url = error.url if isinstance(error, NeedsFetch) else ""
            child.send(Failed(error.kind, str(error), url, isinstance(error, NeedsLenience)))
        except Exception as error:
            message = (
                f"Could not process the graph ({type(error).__name__}: {one_line(str(error))}). "
                f"Check the free memory, and the space under {child.folder.parent}."
            )
            child.send(Failed(SourceError.kind, message))
    os._exit(0)  # Freeing a large graph takes seconds.


def peak_megabytes() -> float:
    """The process's peak memory. It is polled, as macOS enforces no limit and Linux counts unused space."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def receive(connection: socket.socket) -> bytes:
    def exactly(size: int) -> bytes:
        data = b""
        while len(data) < size:
            part = connection.recv(size - len(data))
            if not part:
                raise ConnectionResetError
            data += part
        return data

    return exactly(LENGTH.unpack(exactly(LENGTH.size))[0])
