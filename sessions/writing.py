"""Appending events to a session file as they happen."""

import fcntl
import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from sessions.events import Event, Header
from sessions.reading import SessionError, read_header


class SessionBusy(SessionError):
    pass


class SessionWriter:
    """One write per event and no buffer, so a killed process loses no event that it finished.

    The file is locked while it is open: two processes never write one session.
    """

    def __init__(self, path: Path, header: Header) -> None:
        """Start the session at `path`, or go on with the one that is there."""
        self.path = path
        self.on_failure: Callable[[str], None] = lambda message: None
        self._unwritten = b""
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
        was_failing = bool(self._unwritten)
        self._unwritten += (
            msgspec.json.encode(msgspec.structs.replace(event, at=round(time.time(), 3))) + b"\n"
        )
        try:
            while self._unwritten:
                self._unwritten = self._unwritten[os.write(self._file, self._unwritten) :]
        except OSError as error:
            if not was_failing:
                self.on_failure(
                    f"Cannot save to {self.path}: {error.strerror}. Free some space to go on saving."
                )

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _claim(self, file: int, header: Header) -> None:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SessionBusy(
                f"Another process is writing {self.path}. Wait, or choose another file."
            ) from None
        except OSError:
            pass  # Some network file systems have no locks.
        size = os.fstat(file).st_size
        if not size:
            self.append(header)
            return
        read_header(self.path)
        if os.pread(file, 1, size - 1) != b"\n":
            self._mend_last_line(file, size)

    def _mend_last_line(self, file: int, size: int) -> None:
        tail = self.path.read_bytes().rpartition(b"\n")[2]
        try:
            msgspec.json.decode(tail)
            self._unwritten = b"\n"
        except (ValueError, RecursionError):
            os.ftruncate(file, size - len(tail))
