"""A query's lines for a reader: with no double brackets, and broken where they are too long."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from triplescope.grounding.sparql.lexer import Token, depth_change, tokens

WIDTH = 100
_INDENT = "  "
_OPERATORS = (("||",), ("&&",), ("=", "<", "<=", ">", ">="))
"""The loosest first."""


def laid_out(lines: Iterable[str]) -> str:
    text = _without_double_brackets("\n".join(lines))
    return "\n".join(part for line in text.split("\n") for part in _broken(line))


def _pairs(found: list[Token]) -> Iterator[tuple[int, int]]:
    """The places of each bracket and of the one that closes it."""
    opened = []
    for place, token in enumerate(found):
        change = depth_change(token.text)
        if change > 0:
            opened.append(place)
        elif change < 0 and opened:
            yield opened.pop(), place


def _without_double_brackets(text: str) -> str:
    """Brackets round the whole of an argument say nothing."""
    found = list(tokens(text))
    cuts = [-1, len(text)]
    for first, last in _pairs(found):
        is_inside = first > 0 and last + 1 < len(found) and found[first].text == "("
        if is_inside and found[first - 1].text in ("(", ",") and found[last + 1].text in (")", ","):
            cuts += [found[first].start, found[last].start]
    return "".join(text[start + 1 : end] for start, end in pairwise(sorted(cuts)))


def _broken(line: str) -> list[str]:
    if len(line.lstrip()) <= WIDTH:
        return [line]
    indent, found = line[: len(line) - len(line.lstrip())], list(tokens(line))
    pairs = list(_pairs(found))
    inside = {place for first, last in pairs for place in range(first + 1, last + 1)}
    outer = [token for place, token in enumerate(found) if place not in inside]
    if starts := _items(outer):
        head, *rest = (line[start:end].strip() for start, end in pairwise([0, *starts, len(line)]))
        deeper = _INDENT if head.startswith(("SELECT", "ORDER", "HAVING")) else ""
        lines = [indent + head, *(indent + ("" if item == "WHERE {" else deeper) + item for item in rest)]
    else:
        first, last = max(pairs, key=lambda pair: pair[1] - pair[0], default=(0, 0))
        if last - first < 4:
            return [line]
        start, end = found[first].end, found[last].start
        lines = [line[:start], indent + _INDENT + line[start:end].strip(), indent + line[end:]]
    return [part for each in lines for part in _broken(each)]


def _items(outer: list[Token]) -> list[int]:
    """Where the second and later items of a line start, among its tokens that are in no brackets."""
    neighbours = list(pairwise(outer))
    if outer[0].text == "SELECT":
        return [token.start for before, token in neighbours if "(" in (before.text, token.text)]
    if outer[0].text == "ORDER":
        return [token.start for _, token in neighbours[2:] if token.text in ("ASC", "DESC")]
    if starts := [token.start for before, token in neighbours if before.text == ","]:
        return starts
    for operators in _OPERATORS:
        if starts := [token.start for _, token in neighbours if token.text in operators]:
            return starts
    return []
