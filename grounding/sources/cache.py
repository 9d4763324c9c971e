"""What is kept between runs so as not to be computed again. All of it may be deleted at any time."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec

KEPT_DAYS = 30
SUMMARY_FILE = "summary.json"
INDEX_FILE = "index.sqlite"
T = TypeVar("T")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def read_cached(file: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=kind)
    except (OSError, ValueError):
        return None


def write_cached(file: Path, value: object) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError):
        draft = file.with_suffix(f".{os.getpid()}.part")
        draft.write_bytes(msgspec.json.encode(value))
        draft.replace(file)


class Shelf:
    """A folder for one state of one source. It is not removed while any process has it open."""

    def __init__(self, cache: Path | None, source: object, state: object = "") -> None:
        """Without a usable `cache`, the folder is a temporary one."""
        self._lock: IO[str] | None = None
        if cache is not None:
            with suppress(OSError):
                self.path = cache / "sources" / f"{digest(source)}-{digest(state)}"
                self._lock = self._claim()
        if self._lock is None:
            self.path = Path(tempfile.mkdtemp(prefix="triplescope-"))

    def close(self) -> None:
        if self._lock is None:
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            self._lock.close()

    def _claim(self) -> IO[str]:
        is_new = not self.path.exists()
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.path.mkdir(exist_ok=True)
        lock = (self.path / "open").open("w")
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_SH)
        for other in self.path.parent.iterdir() if is_new else ():
            if other != self.path:
                _remove_if_stale(other, same_source=other.name[:20] == self.path.name[:20])
        return lock


def _remove_if_stale(folder: Path, *, same_source: bool) -> None:
    with suppress(OSError), (folder / "open").open() as lock:
        if same_source or time.time() - os.fstat(lock.fileno()).st_mtime > KEPT_DAYS * 86_400:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
