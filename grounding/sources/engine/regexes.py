"""XPath's regular expressions, in the syntax of the engine and of the `regex` library.

The library runs those that the engine cannot. Unlike `re`, it lets go of Python's lock while it matches,
so a query that backtracks without end can still be cancelled.
"""

import re
from functools import lru_cache

import pyoxigraph as ox
import regex

from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabulary import XSD_STRING

_NAME_START = (
    ":A-Z_a-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02ff\u0370-\u037d\u037f-\u1fff\u200c\u200d\u2070-\u218f"
    "\u2c00-\u2fef\u3001-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd\U00010000-\U000effff"
)
_NAME = _NAME_START + "\\-.0-9\u00b7\u0300-\u036f\u203f\u2040"
_XML_CLASSES = {
    r"\i": f"[{_NAME_START}]",
    r"\I": f"[^{_NAME_START}]",
    r"\c": f"[{_NAME}]",
    r"\C": f"[^{_NAME}]",
}
_PIECE = re.compile(r"\\[pPx]\{[^{}]*\}|\\.|\[\^?\]?|--|-(?=\[)|.", re.DOTALL)
_REFERENCE = re.compile(r"\\([\\$])|\$([0-9]+)|\$\{(\w+)\}|(.)", re.DOTALL)
_FLAGS = {"s": regex.DOTALL, "m": regex.MULTILINE, "i": regex.IGNORECASE, "q": 0, "x": 0}


def translated(pattern: str, flags: str, *, for_library: bool = False) -> str:
    """The pattern, to be used without the flag x. What XPath lacks, such as \\b, is left as it is."""
    if "q" in flags:
        return regex.escape(pattern) if for_library else pattern
    pieces: list[str] = []
    open_classes: list[int] = []
    for found in _PIECE.finditer(pattern):
        piece = found[0]
        if piece.startswith("["):
            open_classes.append(len(pieces))
        elif piece == "]" and open_classes:
            open_classes.pop()
        elif piece == "-" and open_classes and pattern.startswith("[", found.end()):
            pieces[open_classes[-1]] = "[" + pieces[open_classes[-1]]
            piece = "]--"
        elif piece.startswith("\\"):
            piece = _escape(piece, for_library)
        elif piece in " \t\r\n" and "x" in flags and not open_classes:
            continue
        elif piece == "$" and for_library and "m" not in flags and not open_classes:
            piece = r"\Z"  # Its $ also matches before a last line break.
        pieces.append(piece)
    return "".join(pieces)


def _escape(piece: str, for_library: bool) -> str:
    if piece.startswith((r"\p{Is", r"\P{Is")):
        block = piece.replace("{Is", "{Block=")
        return block if compiled(block, "") else piece
    if for_library and piece.startswith(r"\x{"):
        return rf"\U{piece[3:-1]:0>8}"
    return _XML_CLASSES.get(piece, piece)


@lru_cache(maxsize=1_000)
def compiled(pattern: str, flags: str) -> regex.Pattern[str] | None:
    if not set(flags) <= _FLAGS.keys():
        return None
    try:
        # Without -f, "ß" would match "ss".
        source = "(?V1-f)" + translated(pattern, flags, for_library=True)
        return regex.compile(source, sum(_FLAGS[flag] for flag in set(flags)))
    except (regex.error, ValueError, OverflowError, RecursionError):
        return None


@lru_cache(maxsize=1_000)
def runs_in_engine(pattern: str, flags: str) -> bool:
    test = f'isLiteral(REGEX("", {quoted(pattern)}, {quoted(flags)}))'
    return bool(ox.Store().query(f"ASK {{ FILTER({test}) }}"))


@lru_cache(maxsize=1_000)
def _template(replacement: str, pattern: str, flags: str) -> list[str | int]:
    """The replacement's characters, and the numbers of the groups that it names."""
    program = compiled(pattern, flags) if "$" in replacement else None
    groups, names = (program.groups, program.groupindex) if program else (0, {})
    if "q" in flags:
        return list(replacement)
    parts: list[str | int] = []
    for escaped, digits, name, character in _REFERENCE.findall(replacement):
        if name:
            parts.append(int(name) if name.isdecimal() else names.get(name, groups + 1))
        elif digits:
            # With one group, $10 is that group and a zero.
            length = max(n for n in range(1, 5) if n == 1 or int(digits[:n]) <= max(groups, 9))
            parts += [int(digits[:length]), *digits[length:]]
        else:
            parts.append(escaped or character)
    return [part for part in parts if isinstance(part, str) or part <= groups]


def engine_replacement(replacement: str, pattern: str, flags: str) -> str:
    parts = _template(replacement, pattern, flags)
    return "".join(part.replace("$", "$$") if isinstance(part, str) else f"${{{part}}}" for part in parts)


def _program(text: ox.Literal, *plain: ox.Literal) -> regex.Pattern[str] | None:
    """The first of `plain` is the pattern, and the second its flags."""
    if not text.language and text.datatype.value != XSD_STRING:
        return None
    if any(term.datatype.value != XSD_STRING for term in plain):
        return None
    return compiled(plain[0].value, plain[1].value)


_NO_FLAGS = ox.Literal("")


def matches(text: ox.Literal, pattern: ox.Literal, flags: ox.Literal = _NO_FLAGS) -> ox.Literal | None:
    program = _program(text, pattern, flags)
    return ox.Literal(bool(program.search(text.value, concurrent=True))) if program else None


def replaced(
    text: ox.Literal, pattern: ox.Literal, replacement: ox.Literal, flags: ox.Literal = _NO_FLAGS
) -> ox.Literal | None:
    program = _program(text, pattern, flags, replacement)
    if program is None:
        return None
    parts = _template(replacement.value, pattern.value, flags.value)

    def filled(found: regex.Match[str]) -> str:
        return "".join(part if isinstance(part, str) else found[part] or "" for part in parts)

    result = program.sub(filled, text.value, concurrent=True)
    return ox.Literal(result, language=text.language, direction=text.direction)
