"""Bytes to text, atomic writes and file locks, and reading a small text file that a person saved."""

import fcntl
import json
import os
import re
import shutil
from pathlib import Path
from typing import IO, Any

from triplescope.grounding.common.errors import BadInput

MAX_BYTES = 20_000_000
SPARE_BYTES = 500_000_000
"""The disk space that downloading and unpacking leave free."""
# As copied from a chat or a README.
_FENCED = re.compile(r"```\w*\n(.*\n)```\s*", re.DOTALL)
_CONTAINERS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"\x1f\x8b": "compressed",
}


def encoding_of(start: bytes) -> str:
    """Which of UTF-8, UTF-16 and UTF-32 some text is in, with a byte-order mark or without."""
    return json.detect_encoding(start)


def decode(data: bytes, errors: str = "strict") -> str:
    """Bytes as text, without the byte-order mark. `errors` is as for `bytes.decode`."""
    return data.decode(encoding_of(data), errors)


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole.

    A symbolic link is followed. The file keeps its permissions, unless it is to be `private` to its owner.
    """
    path = path.resolve()
    draft = path.with_name(f".{os.urandom(8).hex()}.new")
    try:
        draft.touch(0o600 if private else 0o666)
        draft.write_bytes(data)
        if path.exists() and not private:
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def lock_file(
    file: IO[Any] | int, *, shared: bool = False, wait: bool = True, unsupported: bool = True
) -> bool:
    """Lock an open file until it is closed. False if another holds the lock and `wait` is off.

    Some network file systems have no locks. There the answer is `unsupported`.
    """
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except OSError:
        return unsupported
    return True


def read_text(path: Path, *, max_bytes: int = MAX_BYTES, legacy_encoding: str = "") -> str:
    """A text file's content, with "\\n" line endings. `legacy_encoding` is used if it is not Unicode."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise BadInput(f"Cannot read {path}: {reason}. Check the path.") from None
    if len(data) > max_bytes:
        raise BadInput(
            f"{path} is over the limit of {max_bytes / 1e6:g} MB. Check that it is the right file."
        )
    for magic, what in _CONTAINERS.items():
        if data.startswith(magic):
            raise BadInput(f"{path} is {what}, not text. Save it as text, in UTF-8.")
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        if not legacy_encoding:
            line = data.count(b"\n", 0, error.start) + 1
            raise BadInput(f"{path} is not in UTF-8 (see line {line}). Save it as UTF-8.") from None
        text = data.decode(legacy_encoding, "replace")
    if "\0" in text:
        raise BadInput(f"{path} is not text. Save it as UTF-8.")
    text = re.sub(r"\r\n?", "\n", text).rstrip("\x1a")
    fenced = _FENCED.fullmatch(text)
    return "\n" + fenced[1] if fenced else text  # The line numbers stay true.


def plain_key(name: str) -> str:
    """A key or a column's name, whatever its case and spacing: "Endpoint URL" is "endpoint_url"."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def user_path(given: str | Path) -> Path:
    """The path with `~` expanded. `Path.expanduser` would raise on the name of an unknown user."""
    return Path(os.path.expanduser(given))  # noqa: PTH111
