"""Reading YAML that people wrote, within limits, and writing YAML that they can read."""

import re
from collections.abc import Callable
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import MAX_BYTES, read_text
from triplescope.grounding.common.text import one_line

MAX_DEPTH = 60
MAX_VALUES = 1_000_000
"""With every alias expanded."""
_TAG = "tag:yaml.org,2002:"
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9_]*)?(\.[0-9]*([eE][-+]?[0-9]+)?)?")
_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_Base):  # type: ignore[misc]
    """YAML 1.1 reads `no` as false, 0012 as ten and 1:30 as ninety. People mean the text."""

    def boolean(self, node: yaml.ScalarNode) -> object:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def number_or_date(self, node: yaml.ScalarNode) -> object:
        is_plain = node.tag == _TAG + "timestamp" or _PLAIN_NUMBER.fullmatch(node.value)
        try:
            return _Base.yaml_constructors[node.tag](self, node) if is_plain else node.value
        except (ValueError, AttributeError, IndexError):
            return node.value


_Loader.add_constructor(_TAG + "bool", _Loader.boolean)
_Loader.add_constructor(_TAG + "value", _Loader.construct_scalar)
for _kind in ("int", "float", "timestamp"):
    _Loader.add_constructor(_TAG + _kind, _Loader.number_or_date)


def read(path: Path, on_remark: Callable[[str], None] | None = None, *, max_bytes: int = MAX_BYTES) -> Any:
    """The file's one document; None if it is empty. JSON is YAML too.

    A repeated key is an error, unless there is an `on_remark` to tell that its last value was taken.
    """
    return parse(read_text(path, max_bytes=max_bytes), str(path), on_remark)


def parse(text: str, name: str, on_remark: Callable[[str], None] | None = None) -> Any:
    try:
        _check_size(text, name)
        loader = _Loader(text)
        nodes = []
        while loader.check_node():
            nodes.append(loader.get_node())
        nodes = [node for node in nodes if node.tag != _TAG + "null"]
        if len(nodes) > 1:
            line = nodes[1].start_mark.line + 1
            raise BadInput(f"{name}, line {line}: a second YAML document starts. Give each its own file.")
        for repeated in _repeated_keys(nodes[0], set()) if nodes else ():
            if on_remark is None:
                raise BadInput(f"{name}, {repeated}. Remove one.")
            on_remark(f"{repeated}; the last is used")
        return loader.construct_document(nodes[0]) if nodes else None
    except yaml.MarkedYAMLError as error:
        raise BadInput(_explained(error, text, name)) from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"{name} is not valid YAML: {one_line(str(error))}. Correct that.") from None


def _check_size(text: str, name: str) -> None:
    """On the events, as building a deep document overflows libyaml's stack."""
    anchored: dict[str, tuple[int, int]] = {}
    unclosed: list[tuple[str, int]] = []
    heights = [0]
    values = 0
    for event in yaml.parse(text, _Loader):
        values += isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor or "", values))
            heights.append(0)
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), height = unclosed.pop(), heights.pop() + 1
            anchored[anchor] = (values - before, height)
            heights[-1] = max(heights[-1], height)
        elif isinstance(event, yaml.AliasEvent):
            is_circular = any(anchor == event.anchor for anchor, _ in unclosed)
            size, height = (MAX_VALUES, 0) if is_circular else anchored.get(event.anchor or "", (0, 0))
            values += size
            heights[-1] = max(heights[-1], height)
        if len(unclosed) + heights[-1] > MAX_DEPTH:
            raise BadInput(f"{name} is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")
        if values > MAX_VALUES:
            raise BadInput(
                f"{name} is over the limit of {MAX_VALUES:,} values, counting its aliases. Split it."
            )


def _repeated_keys(node: yaml.Node, visited: set[int]) -> list[str]:
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return []
    visited.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        return [found for item in node.value for found in _repeated_keys(item, visited)]
    repeated, seen = [], set()
    for key, value in node.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in seen:
                repeated.append(
                    f"line {key.start_mark.line + 1}: the key “{one_line(key.value, 60)}” is repeated"
                )
            seen.add(key.value)
        repeated += _repeated_keys(value, visited)
    return repeated


def _explained(error: yaml.MarkedYAMLError, text: str, name: str) -> str:
    mark = error.problem_mark or error.context_mark
    line = mark.line if mark else 0
    content = "".join(text.split("\n")[line : line + 1])
    indent = content[: len(content) - len(content.lstrip())]
    if "\t" in indent or "\xa0" in indent:
        found = "a tab" if "\t" in indent else "a no-break space"
        return f"{name}, line {line + 1}: it is indented with {found}. YAML takes spaces only."
    if re.search("[:-]\xa0", text[: mark.index + len(content)] if mark else ""):
        return f"{name}, at or before line {line + 1}: a no-break space follows “:” or “-”. Use a plain one."
    problem = one_line(" ".join(filter(None, (error.context, error.problem))))
    return (
        f"{name}, line {line + 1}: not valid YAML ({problem}). "
        "Check the indentation, and put quotes around text that holds “: ” or starts with a symbol."
    )


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML takes these for line breaks, so only an escape keeps them.
        style = '"' if re.search("[\x85\u2028\u2029]", data) else "|" if "\n" in data else None
        return self.represent_scalar(_TAG + "str", data, style)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        are_words = all(isinstance(item, str) and len(item) < 30 and "\n" not in item for item in data)
        return self.represent_sequence(_TAG + "seq", data, flow_style=are_words)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def dumps(document: object) -> str:
    """Keys keep their order, and text of several lines is a block."""
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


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
    return dumps(document)


def _value_of(text: str) -> Any:
    return parse(text, "", lambda remark: None)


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
    return indent(dumps(value), " " * margin)


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
