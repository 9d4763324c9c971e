"""A curator's own checks: SELECT queries in .rq files, each of whose rows is an offender."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from triplescope.grounding.common.cache import files_under
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import read_text
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.curation.model import SEVERITIES, Severity
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.sparql import guard
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.writer import with_declarations

_SETTING = re.compile(r"\s*#+\s*(severity|title|why)\s*[:=]\s*(.*)", re.IGNORECASE)
_OTHER_NAMES = {"warn": "warning", "info": "hint", "violation": "error"}


class CustomCheck(NamedTuple):
    code: str
    severity: Severity
    title: str
    why: str
    query: str
    path: Path


def read_checks(places: Iterable[Path], prefixes: Prefixes, taken: Iterable[str]) -> list[CustomCheck]:
    """Reads checks from files and folders of .rq files. `taken` holds the built-in checks' codes."""
    found: dict[str, CustomCheck | None] = dict.fromkeys(taken)
    for place in places:
        files = [Path(file) for file in files_under(str(place))]
        if place.is_dir() and not (files := [f for f in files if f.suffix.lower() in (".rq", ".sparql")]):
            raise BadInput(f"{place} holds no .rq file. Name a check's file, or a folder of them.")
        for file in files:
            one = _read(file, prefixes)
            if one.code in found and not ((first := found[one.code]) and first.path.samefile(file)):
                raise BadInput(f"{file}: another check is named {one.code}. Rename the file.")
            found[one.code] = one
    return list(filter(None, found.values()))


def _read(file: Path, prefixes: Prefixes) -> CustomCheck:
    text = read_text(file, max_bytes=guard.MAX_QUERY_CHARACTERS)
    settings: dict[str, tuple[str, int]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if found := _SETTING.fullmatch(line):
            settings.setdefault(found[1].lower(), (one_line(found[2].strip(), 300), number))
    given, line_number = settings.get("severity", ("warning", 0))
    severity = next(
        (name for name in SEVERITIES if name == _OTHER_NAMES.get(given.lower(), given.lower())), None
    )
    if severity is None:
        raise BadInput(f"{file}, line {line_number}: “{given}” is no severity. Write error, warning or hint.")
    if errors := parse(text, prefixes.namespaces).errors:
        raise BadInput(f"{file}, line {text.count(chr(10), 0, errors[0].start) + 1}: {errors[0].message}")
    try:
        form = guard.check(text).form
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    if form != "SELECT":
        start = re.search(rf"(?im)^[^#\n]*\b{form}\b", text)
        line_number = text.count("\n", 0, start.end() if start else 0) + 1
        raise BadInput(
            f"{file}, line {line_number}: a check lists its offenders. Write it as a SELECT query."
        )
    code = one_line(well_formed(file.stem), 60)
    title, why = (
        settings.get("title", (code,))[0],
        settings.get("why", (f"The check in {file.name} lists them.",))[0],
    )
    return CustomCheck(code, severity, title, why, with_declarations(text, prefixes).strip(), file)
