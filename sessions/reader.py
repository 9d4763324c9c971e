"""Reading a session file. Every complete event opens, whatever happened to the lines around it."""

from functools import reduce
from operator import or_
from pathlib import Path

import msgspec

from triplescope.sessions.events import EVENT_TYPES, FORMAT, VERSION, Event, Header
from triplescope.sessions.migration import with_codes

MAX_FILE_BYTES = 1_000_000_000
_MAX_HEADER_BYTES = 65_536


class SessionError(Exception):
    """The message names the cause and the next step."""


class _Envelope(msgspec.Struct):
    type: str = ""
    format: str = ""
    version: int = 0


_ENVELOPE = msgspec.json.Decoder(_Envelope)
_EVENT = msgspec.json.Decoder(reduce(or_, EVENT_TYPES.values()))
_UNREADABLE = (ValueError, RecursionError)


class Session(msgspec.Struct):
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
    session = Session(path, read_header(path))
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SessionError(
            f"{path} is over the limit of 1 GB. Its first lines are a session too: use `head`."
        )
    read_on(session)
    return session


def read_on(session: Session) -> None:
    """Adds what has been written since the last reading. A torn line is read again the next time."""
    try:
        with session.path.open("rb") as file:
            file.seek(session.bytes_read)
            for line in file:
                is_ended = line.endswith(b"\n")
                is_sound = not session.lines_read or line.isspace() or _add(session, line)
                session.torn = not (is_sound or is_ended)
                if session.torn:
                    return
                if not is_sound:
                    session.damaged_lines.append(session.lines_read + 1)
                session.bytes_read += len(line)
                session.lines_read += is_ended
    except OSError as error:
        raise SessionError(f"Cannot read {session.path}: {error.strerror}. Check the file.") from None


def _add(session: Session, line: bytes) -> bool:
    try:
        session.events.append(with_codes(_EVENT.decode(line)))
    except _UNREADABLE:
        try:
            name = _ENVELOPE.decode(line).type
        except _UNREADABLE:
            return False
        if name and name not in EVENT_TYPES:
            session.unknown_types.add(name)
        return name in session.unknown_types
    session.lines.append(session.lines_read + 1)
    return True
