"""Reading a small text file that a person saved, or saying why it cannot be read."""

import re
from pathlib import Path

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import decode

MAX_BYTES = 20_000_000
# As copied from a chat or a README.
_FENCED = re.compile(r"```\w*\n(.*\n)```\s*", re.DOTALL)
_CONTAINERS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"\x1f\x8b": "compressed",
}


def read_text(path: Path, *, max_bytes: int = MAX_BYTES, legacy_encoding: str = "") -> str:
    """With "\\n" for every line ending. `legacy_encoding` is used if the file is not Unicode."""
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
        raise BadInput(f"{path} is not text, or is UTF-16 with no byte-order mark. Save it as UTF-8.")
    text = re.sub(r"\r\n?", "\n", text).rstrip("\x1a")
    fenced = _FENCED.fullmatch(text)
    return "\n" + fenced[1] if fenced else text  # The line numbers stay true.


def plain_key(name: str) -> str:
    """A key or a column's name, whatever its case and spacing: "Endpoint URL" is "endpoint_url"."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())
