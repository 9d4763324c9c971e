"""What outlives a session: the queries that were run or saved by name, and the questions that were asked."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from triplescope.grounding.common.files import user_path, write_atomically
from triplescope.grounding.common.urls import query_without_secrets
from triplescope.sessions.log import SessionError

HISTORY_VERSION = 1
HISTORY_SHOWN = 1_000
_HISTORY_TAIL_BYTES = 4_000_000


class HistoryRecord(msgspec.Struct, frozen=True):
    """A line of the history file."""

    version: int
    at: float
    text: str
    source: str = ""


class QueryLibrary:
    """The history of queries that were run, and the queries saved by name."""

    def __init__(self, folder: Path) -> None:
        self._history = folder / "history.jsonl"
        self._questions = folder / "questions.jsonl"
        self._saved = folder / "queries"

    def remember(self, text: str, source: str) -> None:
        _append(self._history, text, source)

    def history(self) -> list[HistoryRecord]:
        return _newest_first(self._history)

    def remember_question(self, text: str, source: str) -> None:
        _append(self._questions, text, source)

    def questions(self) -> list[str]:
        return [record.text for record in _newest_first(self._questions)]

    def saved(self) -> list[Path]:
        return sorted(self._saved.glob("*.rq"))

    def path_for(self, given: str) -> Path:
        """A path is taken as it is, and anything else as the name of a saved query."""
        given = given.strip()
        if not given or not given.isprintable():
            raise SessionError("Give a name, or the path of a .rq file.")
        if "/" in given or re.search(r"\.(rq|sparql)\Z", given, re.IGNORECASE):
            return user_path(given).absolute()
        return self._saved / f"{given}.rq"

    def shown(self, path: Path) -> str:
        return path.stem if path.parent == self._saved else str(path)

    def write(self, path: Path, data: bytes) -> None:
        """Writes a file atomically, so that a failure leaves the old one whole."""
        try:
            if path.parent == self._saved:
                self._saved.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
        except OSError as error:
            raise SessionError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _append(path: Path, text: str, source: str) -> None:
    """Adds a line in one write, so that apps can share the file. A failure is ignored."""
    text = query_without_secrets(text)
    line = msgspec.json.encode(HistoryRecord(HISTORY_VERSION, round(time.time(), 3), text, source))
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb", 0) as file:
            file.write(b"\n" + line)  # The break comes first, in case the line before was torn.


def _newest_first(path: Path) -> list[HistoryRecord]:
    """The history, newest first, with each text once."""
    found: dict[str, HistoryRecord] = {}
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _HISTORY_TAIL_BYTES, 0))
        for line in reversed(file.readlines()):
            with suppress(ValueError):
                record = msgspec.json.decode(line, type=HistoryRecord)
                found.setdefault(record.text, record)
    return list(found.values())[:HISTORY_SHOWN]
