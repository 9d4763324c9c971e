"""Appending events to a session file as they happen."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from triplescope.grounding.common.files import lock_file
from triplescope.sessions.events import Event, Header
from triplescope.sessions.reader import SessionError, read_header

# A reader holds the lock for a moment, to see whether anyone is writing.
_GLANCE_SECONDS = 0.05


class SessionBusy(SessionError):
    pass


def is_being_written(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not lock_file(file, shared=True, wait=False)
    except OSError:
        return False


class SessionWriter:
    """One write per event and no buffer, so a killed process loses no event that it finished.

    The file is locked while it is open: two processes never write one session.
    """

    def __init__(self, path: Path, header: Header) -> None:
        """Start the session at `path`, or go on with the one that is there."""
        self.path = path
        self.on_failure: Callable[[str], None] = lambda message: None
        self._unwritten = bytearray()
        self._told = ""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file: int | None = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        except OSError as error:
            raise SessionError(
                f"Cannot write {path}: {error.strerror}. Choose another file, or set TRIPLESCOPE_HOME."
            ) from None
        try:
            self._claim(self._file, header)
        except SessionError:
            self.close()
            raise

    def append(self, event: Event) -> None:
        """Never raises. What a full disk refuses is kept, and written with the next event."""
        if self._file is None:
            return
        self._unwritten += (
            msgspec.json.encode(msgspec.structs.replace(event, at=round(time.time(), 3))) + b"\n"
        )
        failure = self._flush(self._file)
        if failure and failure != self._told:
            self.on_failure(failure)
        self._told = failure

    @property
    def is_saved(self) -> bool:
        return not self._unwritten

    def _flush(self, file: int) -> str:
        try:
            while self._unwritten:
                del self._unwritten[: os.write(file, self._unwritten)]
        except OSError as error:
            return f"Cannot save to {self.path}: {error.strerror}. Free some space to go on saving."
        return ""

    def close(self) -> None:
        if self._file is not None:
            self._flush(self._file)
            os.close(self._file)
            self._file = None

    def _claim(self, file: int, header: Header) -> None:
        if not lock_file(file, wait=False):
            time.sleep(_GLANCE_SECONDS)
            if not lock_file(file, wait=False):
                raise SessionBusy(f"Another process is writing {self.path}. Wait, or choose another file.")
        size = os.fstat(file).st_size
        if not size:
            self.append(header)
            self._told = ""  # Nobody listens yet, so a full disk is told with the next event.
            return
        read_header(self.path)
        if os.pread(file, 1, size - 1) != b"\n":
            self._mend_last_line(file, size)

    def _mend_last_line(self, file: int, size: int) -> None:
        tail = self.path.read_bytes().rpartition(b"\n")[2]
        try:
            msgspec.json.decode(tail)
            self._unwritten += b"\n"
        except (ValueError, RecursionError):
            os.ftruncate(file, size - len(tail))
