"""Reading YAML that people wrote, within limits, and writing YAML that they can read."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ruamel import yaml
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scanner import ScannerError

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import MAX_BYTES, read_text
from triplescope.grounding.common.text import one_line

MAX_DEPTH = 60
MAX_VALUES = 1_000_000
"""The most values in a document, with every alias expanded."""
_TAG = "tag:yaml.org,2002:"
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9_]*)?(\.[0-9]*([eE][-+]?[0-9]+)?)?")
_YAML_1_1 = VersionedResolver(version=(1, 1))


class _Constructor(SafeConstructor):
    """Builds plain values, and notes each repeated key. Such text as 0012 or 2026-13-45 stays text."""

    repeated: dict[int, str]

    def flatten_mapping(self, node: Any) -> Any:
        """Notes repeated keys before mappings are merged, where ruamel's own check misses them."""
        if node.merge is not None:
            return super().flatten_mapping(node)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    self.repeated[key.start_mark.line + 1] = one_line(key.value, 60)
                seen.add(key.value)
        return super().flatten_mapping(node)

    def check_mapping_key(self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any) -> bool:
        return True

    def number_or_date(self, node: yaml.ScalarNode) -> object:
        is_plain = node.tag == _TAG + "timestamp" or _PLAIN_NUMBER.fullmatch(node.value)
        try:
            return SafeConstructor.yaml_constructors[node.tag](self, node) if is_plain else node.value
        except (ValueError, AttributeError, IndexError):
            return node.value


_Constructor.add_constructor(_TAG + "value", _Constructor.construct_scalar)
for _kind in ("int", "float", "timestamp"):
    _Constructor.add_constructor(_TAG + _kind, _Constructor.number_or_date)


def read(path: Path, on_remark: Callable[[str], None] | None = None, *, max_bytes: int = MAX_BYTES) -> Any:
    """The file's one document; None if it is empty. JSON is YAML too.

    A repeated key is an error, unless there is an `on_remark` to tell that its last value was taken.
    """
    return parse(read_text(path, max_bytes=max_bytes), str(path), on_remark)


def parse(text: str, name: str, on_remark: Callable[[str], None] | None = None) -> Any:
    try:
        try:
            _check_size(text, name, pure := False)
        except ScannerError:
            # The C parser is many times faster and allows a trailing tab, but refuses [rdfs:label].
            _check_size(text, name, pure := True)
        loader = yaml.YAML(typ="safe", pure=pure)
        loader.Constructor = _Constructor
        constructor, _ = loader.get_constructor_parser(text)
        composer, constructor.repeated, nodes = constructor.composer, {}, []
        while composer.check_node():
            nodes.append(composer.get_node())
        nodes = [node for node in nodes if node.tag != _TAG + "null"]
        if len(nodes) > 1:
            line = nodes[1].start_mark.line + 1
            raise BadInput(f"{name}, line {line}: a second YAML document starts. Give each its own file.")
        document = constructor.construct_document(nodes[0]) if nodes else None
        for line, key in sorted(constructor.repeated.items()):
            repeated = f"line {line}: the key “{key}” is repeated"
            if on_remark is None:
                raise BadInput(f"{name}, {repeated}. Remove one.")
            on_remark(f"{repeated}; the last is used")
        return document
    except MarkedYAMLError as error:
        raise BadInput(_explained(error, text, name)) from None
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        raise BadInput(
            f"{name} is not valid YAML: {one_line(str(error)) or 'a key is repeated'}. Correct that."
        ) from None


def _check_size(text: str, name: str, pure: bool) -> None:
    """Checks depth and size on the parser's events: building a deep document overflows libyaml's stack."""
    anchored: dict[str, tuple[int, int]] = {}
    unclosed: list[tuple[str, int]] = []
    heights = [0]
    values = 0
    for event in yaml.YAML(typ="safe", pure=pure).parse(text):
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


def _explained(error: MarkedYAMLError, text: str, name: str) -> str:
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


class _Representer(RoundTripRepresenter):
    """Writes text of several lines as a block, and a list of short words on one line."""

    def ignore_aliases(self, data: Any) -> bool:
        return type(data) in (dict, list) or super().ignore_aliases(data)

    def represent_str(self, data: str) -> Any:
        style = None
        if re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|^\\s.*\n|^\n", data):
            style = '"'  # Only an escape keeps these.
        elif "\n" in data:
            style = "|"
        elif _YAML_1_1.resolve(yaml.ScalarNode, data, (True, False)) != _TAG + "str":
            style = "'"  # Other programs read YAML 1.1, in which `no` is false.
        return self.represent_scalar(_TAG + "str", data, style)

    def represent_none(self, data: Any) -> Any:
        # The library's own writes `null` or nothing, by what it happens to have written before.
        return self.represent_scalar(_TAG + "null", "null")

    def represent_list(self, data: Any) -> Any:
        are_words = all(isinstance(item, str) and re.fullmatch(r"[^\n:?]{0,29}", item) for item in data)
        return self.represent_sequence(_TAG + "seq", data, flow_style=are_words)


_Representer.add_representer(str, _Representer.represent_str)
_Representer.add_representer(type(None), _Representer.represent_none)
_Representer.add_representer(list, _Representer.represent_list)


def _round_trip() -> yaml.YAML:
    editor = yaml.YAML()
    editor.Representer = _Representer
    editor.preserve_quotes = editor.allow_duplicate_keys = True
    editor.width = 1_000_000  # A line that a person wrote is not folded.
    editor.indent(mapping=2, sequence=4, offset=2)
    return editor


def dumps(document: object) -> str:
    """Keys keep their order, and text of several lines is a block."""
    _round_trip().dump(document, written := io.StringIO())
    return written.getvalue()


def rewritten(text: str, document: object) -> str:
    """`document` as YAML, with the comments and quoting of `text`, which is an earlier version of it."""
    if "#" in text:
        with suppress(BadInput, YAMLError, ValueError):
            if (old := _value_of(text)) == document:
                return text
            written = dumps(_updated(_round_trip().load(text), old, document))
            # An edit to an anchored value would change its aliases too.
            if _value_of(written) == document:
                return written
    return dumps(document)


def _value_of(text: str) -> Any:
    return parse(text, "", lambda remark: None)


def _updated(node: Any, old: Any, new: Any) -> Any:
    """Change `node`, which holds `old` and its comments, in place so that it holds `new`."""
    if old == new:
        return node
    if all(isinstance(value, dict) for value in (node, old, new)):
        for key in [key for key in node if key not in new]:
            del node[key]
        for key, value in new.items():
            node[key] = _updated(node.get(key), old[key], value) if key in old else value
        return node
    if all(isinstance(value, list) for value in (node, old, new)):
        before, after = ([repr(_identity(item)) for item in items] for items in (old, new))
        for change, start, end, first, last in reversed(
            SequenceMatcher(None, before, after, False).get_opcodes()
        ):
            if change == "equal":
                for place, item in enumerate(new[first:last], start):
                    node[place] = _updated(node[place], old[place], item)
            else:
                del node[start:end]
                for place, item in enumerate(new[first:last], start):
                    node.insert(place, item)
        return node
    return new


def _identity(item: object) -> object:
    return item.get("id", item) if isinstance(item, dict) else item
