"""Reads and appends to a session file. Every complete event opens, even beside damaged lines."""

import mmap
import os
import time
from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_
from pathlib import Path

import msgspec

from triplescope.grounding.common import version
from triplescope.grounding.common.files import lock_file
from triplescope.grounding.common.urls import query_without_secrets
from triplescope.sessions.events import EVENT_TYPES, FORMAT, VERSION, Event, Header
from triplescope.sessions.migration import with_codes

MAX_FILE_BYTES = 1_000_000_000
_MAX_HEADER_BYTES = 65_536


class SessionError(Exception):
    """A session cannot be read or written. The message names the cause and the next step."""


def session_header(origin: str, note: str = "") -> Header:
    """The first line of a new session. `origin` is the command that records it."""
    return Header(FORMAT, VERSION, f"triplescope {version.VERSION}", origin, note)


class _Envelope(msgspec.Struct):
    type: str = ""
    format: str = ""
    version: int = 0


_ENVELOPE = msgspec.json.Decoder(_Envelope)
_EVENT = msgspec.json.Decoder(reduce(or_, EVENT_TYPES.values()))
_UNREADABLE = (ValueError, RecursionError)


class Session(msgspec.Struct):
    """The events read from a session file, and what had to be skipped."""

    path: Path
    header: Header
    events: list[Event] = []
    lines: list[int] = []
    """The line that each event is on."""
    bytes_read: int = 0
    lines_read: int = 0
    damaged_lines: list[int] = []
    torn: bool = False
    """The last line was cut in mid-write."""
    unknown_types: set[str] = set()

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.damaged_lines:
            lines = ", ".join(map(str, self.damaged_lines[:10]))
            found.append(f"Skipped {len(self.damaged_lines)} damaged line(s): {lines}.")
        if self.torn:
            found.append("The last line was cut short and is skipped; all before it is whole.")
        if self.unknown_types:
            found.append(f"Skipped events of {len(self.unknown_types)} unknown type(s); upgrade to see them.")
        return found


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            line = file.readline(_MAX_HEADER_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise SessionError(
            f"Cannot read {path}: {error.strerror}. `triplescope sessions` lists the saved ones."
        ) from None
    try:
        envelope = _ENVELOPE.decode(line)
        if envelope.format != FORMAT:
            raise ValueError
        if envelope.version > VERSION:
            raise SessionError(
                f"{path} has session format {envelope.version}, and this Triplescope reads up to {VERSION}. "
                "Upgrade it."
            )
        return msgspec.json.decode(line, type=Header)
    except _UNREADABLE:
        raise SessionError(
            f"{path} is not a Triplescope session: its first line is no session header. "
            "`triplescope sessions` lists the saved ones."
        ) from None


def read(path: Path) -> Session:
    session = unread(path)
    read_on(session)
    return session


def unread(path: Path) -> Session:
    """Opens a session and reads its header, but no event yet."""
    session = Session(path, read_header(path))
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SessionError(
            f"{path} is over the limit of 1 GB. Its first lines are a session too: use `head`."
        )
    return session


def read_on(session: Session) -> None:
    """Adds what has been written since the last reading. A torn line is read again the next time."""
    for event in new_events(session):
        session.events.append(event)
        session.lines.append(session.lines_read + 1)


def new_events(session: Session) -> Iterator[Event]:
    """Yields the events written since the last reading. The session does not keep them."""
    try:
        with session.path.open("rb") as file:
            file.seek(session.bytes_read)
            for line in file:
                is_ended = line.endswith(b"\n")
                event = not session.lines_read or line.isspace() or _decoded(session, line)
                if isinstance(event, Event):
                    yield event
                is_sound = event is not False
                session.torn = not (is_sound or is_ended)
                if session.torn:
                    return
                if not is_sound:
                    session.damaged_lines.append(session.lines_read + 1)
                session.bytes_read += len(line)
                session.lines_read += is_ended
    except OSError as error:
        raise SessionError(f"Cannot read {session.path}: {error.strerror}. Check the file.") from None


def _decoded(session: Session, line: bytes) -> Event | bool:
    """The line's event; or, if there is none, whether the line is an event of a later version."""
    try:
        return with_codes(_EVENT.decode(line))
    except _UNREADABLE:
        try:
            name = _ENVELOPE.decode(line).type
        except _UNREADABLE:
            return False
        if name and name not in EVENT_TYPES:
            session.unknown_types.add(name)
        return name in session.unknown_types


# A reader holds the lock for a moment, to see whether anyone is writing.
_LOCK_RETRY_SECONDS = 0.05


class SessionBusy(SessionError):
    """Another process is writing the session."""


def is_being_written(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not lock_file(file, shared=True, wait=False)
    except OSError:
        return False


class SessionWriter:
    """Appends events to a session, unbuffered, so a killed process loses none that it finished.

    The file is locked while it is open: two processes never write one session.
    """

    def __init__(self, path: Path, header: Header) -> None:
        """Start the session at `path`, or go on with the one that is there."""
        self.path = path
        self.on_failure: Callable[[str], None] = lambda message: None
        self._unwritten = bytearray()
        self._last_failure = ""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file: int | None = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        except OSError as error:
            raise SessionError(
                f"Cannot write {path}: {error.strerror}. Choose another file, or set TRIPLESCOPE_HOME."
            ) from None
        try:
            self._lock_and_prepare(self._file, header)
        except SessionError:
            self.close()
            raise

    def append(self, event: Event) -> None:
        """Writes an event, and never raises. What a full disk refuses is written with the next event."""
        if self._file is None:
            return
        line = msgspec.json.encode(msgspec.structs.replace(event, at=round(time.time(), 3)), enc_hook=dict)
        self._unwritten += query_without_secrets(line.decode()).encode() + b"\n"
        failure = self._flush(self._file)
        if failure and failure != self._last_failure:
            self.on_failure(failure)
        self._last_failure = failure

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

    def _lock_and_prepare(self, file: int, header: Header) -> None:
        if not lock_file(file, wait=False):
            time.sleep(_LOCK_RETRY_SECONDS)
            if not lock_file(file, wait=False):
                raise SessionBusy(f"Another process is writing {self.path}. Wait, or choose another file.")
        size = os.fstat(file).st_size
        if not size:
            self.append(header)
            self._last_failure = ""  # Nobody listens yet, so a full disk is told with the next event.
            return
        read_header(self.path)
        if os.pread(file, 1, size - 1) != b"\n":
            self._repair_last_line(file, size)

    def _repair_last_line(self, file: int, size: int) -> None:
        with mmap.mmap(file, size, access=mmap.ACCESS_READ) as data:
            tail = data[data.rfind(b"\n") + 1 :]
        try:
            msgspec.json.decode(tail)
            self._unwritten += b"\n"
        except (ValueError, RecursionError):
            os.ftruncate(file, size - len(tail))
