"""Reading a table as spreadsheets and people save it: any common separator, and rows above the header."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import plain_key, read_text
from triplescope.grounding.common.text import one_line

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """By the column's `plain_key`, without surrounding space. A missing cell is empty."""


def read(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows below the header, which is the first row that names all of `required`."""
    text = read_text(path, legacy_encoding="cp1252")
    separator, header_line, names = header(path, text, required)
    if repeated := next((name for name in names if name and names.count(name) > 1), ""):
        raise BadInput(f"{path}, line {header_line}: the column “{repeated}” is there twice. Remove one.")
    rows = []
    try:
        for line, cells in _records(text, separator):
            is_comment = cells[0].startswith("#") and not any(cells[1:])
            if line <= header_line or is_comment or list(map(plain_key, cells)) == names:
                continue
            if any(cells[len(names) :]):
                raise BadInput(
                    f"{path}, line {line}: it has {len(cells)} cells and the header has {len(names)}. "
                    f"Put quotes around a value that holds {separator!r}."
                )
            padded = [*cells, *[""] * len(names)]
            rows.append(Row(line, {name: cell for name, cell in zip(names, padded, strict=False) if name}))
    except csv.Error as error:
        raise BadInput(f"{path}, {error}. Correct the quotes there.") from None
    return rows


def header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    closest: list[str] = []
    top = text.split("\n", _ROWS_ABOVE_HEADER)[:_ROWS_ABOVE_HEADER]
    for line, content in enumerate(top, 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([content[:10_000]], delimiter=separator, skipinitialspace=True), [])
            names = list(map(plain_key, cells))
            if len(set(names) & set(required)) > len(set(closest) & set(required)):
                closest = names
            if set(required) <= set(names):
                return separator, line, names
    missing = ", ".join(name for name in required if name not in closest)
    found = f" Its header has: {one_line(', '.join(filter(None, closest)))}." if closest else ""
    raise BadInput(f"{path} has no column named {missing}.{found} Name the columns in a header row.")


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line that it starts on."""
    end = "\0"  # Text holds none, so a row that swallows it has an unclosed quote.
    reader = csv.reader(io.StringIO(f"{text}\n{end}"), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            if record == [end]:
                return
            if record and record[-1].endswith(end):
                raise csv.Error("a quote is never closed")
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: {error}") from None
