"""Writing a changed YAML document over its old text, so that the parts that stay keep their comments."""

import re
from textwrap import indent
from typing import Any

from grounding import yamlfile
from grounding.errors import BadInput

_OPENS_BLOCK = re.compile(r"[^#]*:\s*(#.*)?")


def rewritten(text: str, document: object) -> str:
    if "#" in text:
        try:
            lines = [f"{line}\n" for line in text.rstrip("\n").split("\n") if line.rstrip() != "---"]
            patched = _patched(lines, _value_of(text), document)
            # Only block layout is understood, so the result is trusted only if it reads back the same.
            if _value_of(patched) == document:
                return patched
        except BadInput:
            pass
    return yamlfile.dumps(document)


def _value_of(text: str) -> Any:
    return yamlfile.parse(text, "", lambda remark: None)


def _patched(lines: list[str], old: Any, new: Any) -> str:
    if old == new:
        return "".join(lines)
    margin = next((_margin(line) for line in lines if _is_content(line)), 0)
    entries, ending = _entries(lines, margin, is_list=isinstance(old, list))
    if len(entries) != len(old):
        return _written(new, margin)
    if isinstance(new, list):
        parts = ("".join(entries[old.index(e)]) if e in old else _written([e], margin) for e in new)
        return "".join([*parts, *ending])
    by_key = dict(zip(old, entries, strict=True))
    parts = (_entry(by_key.get(key, []), key, old.get(key), value, margin) for key, value in new.items())
    return "".join([*parts, *ending])


def _entry(lines: list[str], key: object, old: object, new: object, margin: int) -> str:
    if lines and old == new:
        return "".join(lines)
    start = next((place for place, line in enumerate(lines) if _is_content(line)), 0)
    is_block = lines and _OPENS_BLOCK.fullmatch(lines[start].rstrip())
    if is_block and new and isinstance(new, dict | list) and type(old) is type(new):
        return "".join(lines[: start + 1]) + _patched(lines[start + 1 :], old, new)
    return "".join(lines[:start]) + _written({key: new}, margin)


def _entries(lines: list[str], margin: int, *, is_list: bool) -> tuple[list[list[str]], list[str]]:
    """The lines of each key or item, with the comments above it; and the comments after the last."""
    entries: list[list[str]] = []
    waiting: list[str] = []
    for line in lines:
        if not line.strip() or (not _is_content(line) and _margin(line) <= margin):
            waiting.append(line)
            continue
        is_item = line.lstrip().startswith(("- ", "-\n"))
        if not entries or (_margin(line) == margin and is_item == is_list):
            entries.append([])
        entries[-1] += [*waiting, line]
        waiting = []
    return entries, waiting


def _written(value: object, margin: int) -> str:
    return indent(yamlfile.dumps(value), " " * margin)


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
