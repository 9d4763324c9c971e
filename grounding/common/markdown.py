"""Writing Markdown in which text from a graph, a model or a user stays text."""

import re
from collections.abc import Iterable, Sequence

from triplescope.grounding.common.text import one_line, printable

_MAX_LINE = 20_000
# A colon and a dot are escaped where a renderer would make a link of them.
_MARKUP = re.compile(r"[][\\`*<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_MARK = re.compile(r"\A(\d+)([.)] )|\A()([-+=])")


def inline(text: str, limit: int = _MAX_LINE) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text, limit).strip())
    return _LIST_MARK.sub(lambda found: f"{found[1] or ''}\\{found[2] or found[4]}", escaped)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """A Markdown table. The cells must be escaped already."""
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *rows))
