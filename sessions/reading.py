"""Reading a session file. Every complete event opens, whatever happened to the lines around it."""

from pathlib import Path

import msgspec

from sessions.events import EVENT_TYPES, FORMAT, VERSION, Event, Header

MAX_FILE_BYTES = 1_000_000_000
_MAX_HEADER_BYTES = 65_536


class SessionError(Exception):
    """The message names the cause and the next step."""


class _Envelope(msgspec.Struct):
    type: str = ""
    format: str = ""
    version: int = 0


_ENVELOPE = msgspec.json.Decoder(_Envelope)
_UNREADABLE = (ValueError, RecursionError)


class Session(msgspec.Struct):
    path: Path
    header: Header
    events: list[Event] = []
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
    with path.open("rb") as file:
        file.readline()
        for number, line in enumerate(file, start=2):
            try:
                if line.strip():
                    _add(session, line)
            except _UNREADABLE:
                if line.endswith(b"\n"):
                    session.damaged_lines.append(number)
                else:
                    session.torn = True
    return session


def _add(session: Session, line: bytes) -> None:
    name = _ENVELOPE.decode(line).type
    if name in EVENT_TYPES:
        session.events.append(msgspec.json.decode(line, type=EVENT_TYPES[name]))
    else:
        session.unknown_types.add(name)
