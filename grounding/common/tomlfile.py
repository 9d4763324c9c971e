"""Reading and editing the versioned TOML files that users also edit by hand."""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import lock_file, plain_key, read_text, write_atomically
from triplescope.grounding.common.text import one_line

_COMMON_MISTAKES = (
    (r"=\s*[“”‘’]", 'Use straight quotes ("), not curly ones.'),
    ("\xa0", "Replace the no-break space with a plain one."),
    (r'"[^"]*\\', "Put a path with backslashes in single quotes."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"=\s*[0-9]+,[0-9]", "Write a number with a decimal point, and no commas."),
    (r"""^[^=]*=\s*[^\s"'\[{0-9]""", "Put quotes around text."),
)


def read(path: Path, version: int) -> dict[str, Any]:
    """The file's tables; none if it does not exist."""
    text = _text(path)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"Cannot read {path}: {error}. {_advice(text, error)}") from None
    found = document.get("version", version)
    if not isinstance(found, int):
        raise BadInput(f"In {path}, version must be a whole number. Write version = {version}.")
    if found > version:
        raise BadInput(
            f"{path} has format version {found}, and this Triplescope reads up to {version}. Upgrade it."
        )
    return document


def require_known(
    keys: Iterable[str], known: Collection[str], where: str, *, allows_others: bool = False
) -> None:
    """Raises for a key in the wrong case and, unless `allows_others`, for any unknown key."""
    for key in keys:
        if key not in known and plain_key(key) in known:
            raise BadInput(f"In {where}, write the key “{key}” as {plain_key(key)}.")
        if key not in known and not allows_others:
            raise BadInput(f"In {where}, “{one_line(key, 60)}” is not a key. Use one of: {', '.join(known)}.")


@contextmanager
def edit(path: Path, version: int) -> Iterator[MutableMapping[str, Any]]:
    """Change the file under a lock, keeping its comments, and replace it in one step."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_name(f".{path.name}.lock").open("w") as lock:
            lock_file(lock)
            document: MutableMapping[str, Any] = read(path, version)
            dumps: Callable[[Any], str] = tomli_w.dumps
            if "#" in (text := _text(path)):
                import tomlkit  # Slow to import, and only it keeps comments.

                document, dumps = tomlkit.parse(text), tomlkit.dumps
            document.setdefault("version", version)
            yield document
            # Private, because an endpoint's URL may hold a password.
            write_atomically(path, dumps(document).encode(), private=True)
    except OSError as error:
        raise BadInput(
            f"Cannot write {path}: {error.strerror}. Make it writable, or set TRIPLESCOPE_HOME."
        ) from None


def plain(table: Any) -> dict[str, Any]:
    """A table of a document under `edit`, as ordinary Python values."""
    return dict(table.unwrap() if hasattr(table, "unwrap") else table)


def _text(path: Path) -> str:
    return read_text(path) if os.path.exists(path) else ""  # noqa: PTH110


def _advice(text: str, error: Exception) -> str:
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    return next(
        (advice for sign, advice in _COMMON_MISTAKES if re.search(sign, line)),
        "Correct the file, or move it away.",
    )
