"""Reading a service's reply by the paths that its definition gives."""

import csv
import io
import json
from collections.abc import Mapping

import msgspec

from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import one_line, well_formed, without_tags
from triplescope.grounding.resolvers.definitions import Resolver

_HEADER = "header:"


class Match(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    label: str = ""
    detail: str = ""


class Page(msgspec.Struct, frozen=True, omit_defaults=True):
    matches: list[Match] = []
    total: int | None = None
    """How many the service has, if it says."""
    warnings: list[str] = []
    partial: str = ""
    """Why the pages after these could not be had."""


def read_page(resolver: Resolver, body: bytes, headers: Mapping[str, str]) -> Page:
    """Raises ValueError, with what the service said or what is wrong with its reply."""
    document = _document(resolver, decode(body, "replace"))
    if said := _text(document, resolver.error):
        raise ValueError(f"it says: {said}")
    items = [item for found in pick(document, resolver.items) for item in _each(found)]
    matches = [
        Match(name, _text(item, resolver.label), _text(item, resolver.detail))
        for item in items
        if (name := _text(item, resolver.id or "."))
    ]
    if items and not matches and any(not isinstance(item, str) for item in items):
        raise ValueError(f"its items have no “{resolver.id}”")
    is_header = resolver.total.startswith(_HEADER)
    total = (
        headers.get(resolver.total[len(_HEADER) :].lower(), "")
        if is_header
        else _text(document, resolver.total)
    )
    warnings = [
        f"{kind}: {one_line(str(text))}"
        for group in (pick(document, resolver.warnings) if resolver.warnings else ())
        for kind, texts in (group.items() if isinstance(group, dict) else [("warning", group)])
        for text in _each(texts)
    ]
    return Page(matches, int(total) if total.isdecimal() and len(total) < 16 else None, warnings)


def refusal_in(resolver: Resolver, body: bytes) -> str:
    """What an error reply says, if that is short text and not a web page."""
    text = decode(body[:20_000], "replace")
    try:
        return _text(json.loads(text), f"{resolver.error or 'error'}|message|messages.0")
    except (ValueError, RecursionError):
        return "" if text.lstrip().startswith("<") else one_line(" ".join(text.split()))


def pick(value: object, path: str) -> list[object]:
    """What is at `a.0.*.b`. `*` is every item or value, `@keys` every key, and `|` adds another path."""
    found: list[object] = []
    for choice in path.split("|"):
        here = [value]
        for step in filter(None, choice.split(".")):
            here = [child for parent in here for child in _children(parent, step)]
        found += (item for item in here if item is not None)
    return found


def _children(parent: object, step: str) -> list[object]:
    if isinstance(parent, dict):
        if step in ("*", "@keys"):
            return list(parent.values() if step == "*" else parent)
        return [parent[step]] if step in parent else []
    if isinstance(parent, list):
        return parent if step == "*" else parent[int(step) : int(step) + 1] if step.isdecimal() else []
    return []


def _each(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _text(value: object, path: str) -> str:
    found = (item for item in (pick(value, path) if path else ()) if isinstance(item, str | int | float))
    return next(filter(None, (one_line(without_tags(well_formed(str(item))), 500) for item in found)), "")


def _document(resolver: Resolver, text: str) -> object:
    if text.lstrip().startswith("<"):
        raise ValueError("it sent a web page")
    try:
        if resolver.format == "json":
            return json.loads(text)
        lines = io.StringIO(text, newline="")
        is_csv = resolver.format == "csv"
        rows = csv.reader(lines) if is_csv else csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        header = next(rows, [])
        # A column can be named by its header or its place.
        return [
            {str(place): cell for place, cell in enumerate(row)} | dict(zip(header, row, strict=False))
            for row in rows
            if row
        ]
    except (ValueError, RecursionError, csv.Error):
        raise ValueError(f"its reply is not {resolver.format.upper()}") from None
