"""Reading and editing the versioned TOML files that users also edit by hand."""

import fcntl
import os
import tomllib
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grounding.errors import BadInput
from grounding.text import decode


def read(path: Path, version: int) -> dict[str, Any]:
    """The file's tables; none if it does not exist."""
    try:
        document = tomllib.loads(_text(path))
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"Cannot read {path}: {_reason(error)}. Correct the file, or move it away.") from None
    found = document.get("version", version)
    if not isinstance(found, int) or found > version:
        raise BadInput(
            f"{path} has format version {found}, and this Triplescope reads up to {version}. Upgrade it."
        )
    return document


@contextmanager
def edit(path: Path, version: int) -> Iterator[MutableMapping[str, Any]]:
    """Change the file under a lock, keeping its comments, and replace it in one step."""
    import tomlkit

    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_name(f".{path.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            read(path, version)
            document = tomlkit.parse(_text(path))
            document.setdefault("version", version)
            yield document
            draft = path.with_name(f".{path.name}.new")
            # Private, because an endpoint's URL may hold a password.
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(tomlkit.dumps(document).encode())
            draft.replace(path)
    except OSError as error:
        raise BadInput(
            f"Cannot write {path}: {_reason(error)}. Make it writable, or set TRIPLESCOPE_HOME."
        ) from None


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except FileNotFoundError:
        return ""


def _reason(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error)
