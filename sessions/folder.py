"""The folder of saved sessions."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from sessions.events import Header
from sessions.reading import SessionError, read_header
from sessions.writing import SessionBusy, SessionWriter

EXAMPLE = Path(__file__).parent / "examples" / "demo.jsonl"


class SessionFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def new_path(self) -> Path:
        return self.path / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.jsonl"

    def newest_first(self) -> Iterator[tuple[Path, Header]]:
        files = [file for file in self.path.glob("*.jsonl") if file.is_file()]
        for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
            try:
                yield file, read_header(file)
            except SessionError:
                continue

    def latest(self, origin: str | None = None) -> Path | None:
        return next((file for file, header in self.newest_first() if origin in (None, header.origin)), None)

    def continue_or_copy(self, path: Path, header: Header) -> SessionWriter:
        """A writer for `path`, or for a copy of it if another process is writing it."""
        try:
            return SessionWriter(path, header)
        except SessionBusy:
            copy = SessionWriter(self.new_path(), header)
            copy.close()
            try:
                shutil.copyfile(path, copy.path)
            except OSError as error:
                raise SessionError(f"Cannot copy {path}: {error.strerror}. Start anew with --new.") from None
            return SessionWriter(copy.path, header)
