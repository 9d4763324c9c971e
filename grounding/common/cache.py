"""What is kept between runs so as not to be computed again. All of it may be deleted at any time."""

import hashlib
import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from triplescope.grounding.common.files import lock_file, write_atomically
from triplescope.grounding.common.scratch import Scratch

KEPT_DAYS = 30
CONFIRMED_FILE = "confirmed"
"""Beside a downloaded copy. It is touched whenever the server sends that copy, or says that it is current."""
SUMMARY_FILE = "summary.json"
INDEX_FILE = "index.sqlite"
COLUMNS_FILE = "columns.duckdb"
T = TypeVar("T")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def read_cached(file: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=kind)
    except (OSError, ValueError):
        return None


def write_cached(file: Path, value: object) -> None:
    """Writes a value as JSON. A failure is ignored, as a missing cache only costs time."""
    with suppress(OSError):
        write_atomically(file, msgspec.json.encode(value))


def is_recent(file: Path, seconds: float = 86_400) -> bool:
    try:
        return time.time() - file.stat().st_mtime < seconds
    except OSError:
        return False


class CacheDir:
    """A folder for one state of one source. It is not removed while any process has it open."""

    def __init__(self, cache: Path | None, source: object, state: object = "") -> None:
        """Without a usable `cache`, the folder is a temporary one."""
        if cache is not None:
            with suppress(OSError):
                self.path = cache / "sources" / f"{digest(source)}-{digest(state)}"
                self._held: IO[str] | Scratch = self._claim()
                return
        self._held = Scratch()
        self.path = self._held.path

    def close(self) -> None:
        self._held.close()

    def _claim(self) -> IO[str]:
        is_new = not self.path.exists()
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.path.mkdir(exist_ok=True)
        lock = (self.path / "open").open("w")
        lock_file(lock, shared=True)
        if not is_new:
            return lock
        for other in self.path.parent.iterdir():
            if other != self.path:
                _remove_if_stale(other, same_source=other.name[:20] == self.path.name[:20])
        return lock


def _remove_if_stale(folder: Path, *, same_source: bool) -> None:
    with suppress(OSError), (folder / "open").open() as lock:
        is_stale = same_source or time.time() - os.fstat(lock.fileno()).st_mtime > KEPT_DAYS * 86_400
        if is_stale and lock_file(lock, wait=False, unsupported=False):
            shutil.rmtree(folder)


def files_under(path: str) -> list[str]:
    """The file itself, or what a folder holds at any depth, less what is hidden."""
    if not os.path.isdir(path):  # noqa: PTH112  Path's own raises on a name that is too long.
        return [path]
    return [file for file, why_not in walk(path) if not why_not]


def walk(folder: str) -> list[tuple[str, str]]:
    """Yields each file under a folder, in order, with the reason to skip it, if any. Follows links."""
    found, linked = list[tuple[str, str]](), list[str]()
    waiting, visited = [folder], dict[tuple[int, int], str]()
    # Links go last, so that a folder is known by its own name.
    while waiting or linked:
        path = (waiting or linked).pop()
        try:
            state = Path(path).stat()
            if stat.S_ISDIR(state.st_mode):
                first = visited.setdefault((state.st_dev, state.st_ino), path)
                if first != path:
                    found.append((path, f"the same folder as {first}"))
                    continue
                for entry in list(os.scandir(path)):
                    if is_hidden(entry.name):
                        found.append((entry.path, "hidden"))
                    else:
                        (linked if entry.is_symlink() else waiting).append(entry.path)
            else:
                found.append((path, "" if stat.S_ISREG(state.st_mode) else "a pipe or a device"))
        except OSError as error:
            is_dead = isinstance(error, FileNotFoundError)
            found.append((path, "a dead link" if is_dead else f"not readable: {error.strerror}"))
    return sorted(found)


def is_hidden(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name in ("__MACOSX", "__pycache__")


def file_fingerprint(paths: list[str]) -> str:
    """Differs whenever a file under `paths` is written, replaced, added or removed."""
    return ascii(list(file_states(paths).items()))


def file_states(paths: list[str]) -> dict[str, tuple[int, ...]]:
    return {file: file_state(file) for path in paths for file in files_under(path)}


def file_state(file: str) -> tuple[int, ...]:
    try:
        found = os.stat(file)  # noqa: PTH116  Making a Path takes longer than the call.
    except OSError:
        return ()
    # The change time catches an edit that keeps the size and puts the old date back.
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def code_fingerprint() -> int:
    """A number that changes with the installed code, so that an upgrade does not reuse old caches."""
    total = 0
    for folder, inner, names in os.walk(Path(__file__).parent.parent):
        inner[:] = [name for name in inner if not is_hidden(name)]
        modules = (name for name in names if name.endswith((".py", ".toml")) and not is_hidden(name))
        total += sum(sum(file_state(f"{folder}/{name}")[:2]) for name in modules)
    return total % 2**62
