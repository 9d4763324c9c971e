"""Lists, searches, copies, renames and deletes the saved sessions."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import msgspec

from triplescope.sessions.events import Event, Header
from triplescope.sessions.log import SessionBusy, SessionError, SessionWriter, is_being_written, read_header

EXAMPLE = Path(__file__).parent / "examples" / "demo.jsonl"
MAX_NAME = 100
SEARCHED_BYTES = 50_000_000
_SEARCHED_TYPES = tuple(
    b'{"type":"%s"' % kind
    for kind in (b"sources_selected", b"run_started", b"query_started", b"searched", b"noted")
)


class _SearchFields(msgspec.Struct):
    type: str
    question: str = ""
    text: str = ""
    sources: list[dict[str, object]] = []


class SavedSession(msgspec.Struct):
    """A session as the list of sessions shows and searches it."""

    path: Path
    origin: str
    changed: float
    sources: str = ""
    question: str = ""
    """The last one."""
    words: str = ""
    """Its name, sources, questions, queries, searches and notes, in lower case."""

    def matches(self, text: str) -> bool:
        return all(word in self.words for word in text.casefold().split())


class SessionFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def new_path(self) -> Path:
        return self.path / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.jsonl"

    def newest_first(self) -> Iterator[tuple[Path, Header]]:
        files = [file for file in self.path.glob("*.jsonl") if file.is_file()]
        for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
            with suppress(SessionError):
                yield file, read_header(file)

    def latest(self, origin: str | None = None) -> Path | None:
        return next((file for file, header in self.newest_first() if origin in (None, header.origin)), None)

    def entries(self) -> Iterator[SavedSession]:
        for path, header in self.newest_first():
            with suppress(OSError):
                yield _saved_session(path, header)

    def continue_or_copy(self, path: Path, header: Header) -> SessionWriter:
        """A writer for `path`, or for a copy of it if another process is writing it."""
        try:
            return SessionWriter(path, header)
        except SessionBusy:
            return SessionWriter(self.branch(path, header), header)

    def branch(self, path: Path, header: Header, lines: int | None = None, *more: Event) -> Path:
        """A new session with the first `lines` lines of `path`, events of unknown type included."""
        new = self.new_path()
        SessionWriter(new, header).close()
        try:
            with path.open("rb") as old, new.open("ab") as copy:
                copy.writelines(islice(old, 1, lines))
        except OSError as error:
            new.unlink(missing_ok=True)
            raise SessionError(f"Cannot copy {path}: {error.strerror}. Start anew with --new.") from None
        with closing(SessionWriter(new, header)) as writer:
            for event in more:
                writer.append(event)
        return new


def _saved_session(path: Path, header: Header) -> SavedSession:
    saved, words = SavedSession(path, header.origin, path.stat().st_mtime), [path.stem, header.origin]
    with path.open("rb") as file:
        for line in file.readlines(SEARCHED_BYTES):
            with suppress(ValueError, RecursionError):
                if line.startswith(_SEARCHED_TYPES):
                    fields = msgspec.json.decode(line, type=_SearchFields)
                    names = " + ".join(str(source.get("name")) for source in fields.sources)
                    saved.sources, saved.question = names or saved.sources, fields.question or saved.question
                    words += (names, fields.question, fields.text)
    saved.words = "\n".join(dict.fromkeys(words)).casefold()
    return saved


def _require_idle(path: Path) -> None:
    if is_being_written(path):
        raise SessionBusy(f"{path.stem} is open. Quit the program that writes it, and try again.")


def rename(path: Path, name: str) -> Path:
    name = name.strip().removesuffix(".jsonl")
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or "/" in name or name.startswith("."):
        raise SessionError(f"Give a name of up to {MAX_NAME} characters, with no “/” and no leading dot.")
    target = path.with_name(f"{name}.jsonl")
    _require_idle(path)
    try:
        if target != path and target.exists():
            raise SessionError(f"There is already a session named “{name}”. Choose another name.")
        return path.rename(target)
    except OSError as error:
        raise SessionError(f"Cannot rename {path}: {error.strerror}. Check its folder.") from None


def delete(path: Path) -> None:
    _require_idle(path)
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise SessionError(f"Cannot delete {path}: {error.strerror}. Check its folder.") from None


def annotate(path: Path, event: Event) -> None:
    """Adds a note or bookmark. The file keeps its date, which decides what is resumed."""
    if path == EXAMPLE:
        raise SessionError("The example cannot be changed. Carry on from it to get your own copy.")
    header, failures = read_header(path), list[str]()
    with closing(SessionWriter(path, header)) as writer:
        before = path.stat()
        writer.on_failure = failures.append
        writer.append(event)
    if failures:
        raise SessionError(failures[0])
    with suppress(OSError):
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
