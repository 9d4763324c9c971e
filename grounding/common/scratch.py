"""Temporary folders, which may hold a graph. One that a killed process left goes at the next start."""

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO

from triplescope.grounding.common.files import lock_file

_PREFIX = "triplescope-"
_LOCK = ".in-use"


class Scratch:
    """A temporary folder. It lasts until it is closed or dropped, or the process ends."""

    def __init__(self) -> None:
        remove_abandoned()
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
        lock = (self.path / f"{_LOCK}.new").open("w")
        lock_file(lock)
        Path(lock.name).rename(self.path / _LOCK)  # Only now, so that nobody finds it unlocked.
        self.close = weakref.finalize(self, _remove, self.path, lock)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self.close()


def _remove(folder: Path, lock: IO[str]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.close()


def remove_abandoned() -> None:
    """Removes this user's temporary folders of ours that no process holds."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if folder.lstat().st_uid == os.getuid():
                    _remove_if_free(folder)


def _remove_if_free(folder: Path) -> None:
    with (folder / _LOCK).open() as lock:
        if lock_file(lock, wait=False, unsupported=False):
            shutil.rmtree(folder)
