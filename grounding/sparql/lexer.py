"""A SPARQL 1.1 lexer with spans. It never fails: what it cannot place is an ERROR token."""

import re
from collections.abc import Container, Iterator
from enum import StrEnum
from functools import cache
from typing import NamedTuple


class Kind(StrEnum):
    COMMENT = "comment"
    STRING = "string"
    IRI = "iri"
    VARIABLE = "variable"
    BLANK = "blank"
    PREFIXED = "prefixed"
    LANGUAGE = "language"
    NUMBER = "number"
    WORD = "word"
    PUNCTUATION = "punctuation"
    ERROR = "error"


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    end: int

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind is Kind.WORD else ""


CODEPOINT = re.compile(r"\\u([0-9A-Fa-f]{4})|\\U((?:000[0-9A-Fa-f]|0010)[0-9A-Fa-f]{4})")
OPENERS, CLOSERS = ("{", "(", "[", "<<", "<<(", "{|"), ("}", ")", "]", ">>", ")>>", "|}")
_MARKS = r"\u00b7\u0300-\u036f\u203f\u2040"
_NAME = rf"[\w{_MARKS}-]"
_ESCAPE = r"%[0-9A-Fa-f]{2}|\\[_~.!$&'()*+,;=/?#@%-]"
_LOCAL = rf"(?:[\w:]|{_ESCAPE})(?:\.*+(?:{_NAME}|:|{_ESCAPE}))*+"
# Possessive and bounded repeats keep lexing linear on hostile text.
_PATTERNS = {
    Kind.COMMENT: r"#[^\r\n]*",
    Kind.STRING: "|".join(
        [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3}|\\?\Z)" for q in "\"'"]
        + [rf"{q}(?:[^{q}\\\r\n]++|\\[^\r\n])*+{q}?" for q in "\"'"]
    ),
    Kind.IRI: r"<(?:[^\x00-\x20<>\"{}|^`\\]++|\\[uU])*+>",
    Kind.VARIABLE: rf"[?$]\w[\w{_MARKS}]*",
    Kind.BLANK: rf"_:\w(?:\.*+{_NAME})*+",
    Kind.PREFIXED: rf"(?:[^\W\d_](?:\.{{0,8}}+{_NAME}){{0,127}}+)?:(?:{_LOCAL})?",
    Kind.LANGUAGE: r"@[A-Za-z]+(?:--?[A-Za-z0-9]+)*",
    Kind.NUMBER: r"(?:[0-9]++\.[0-9]*+(?=[eE][+-]?[0-9])|[0-9]*+\.[0-9]++|[0-9]++)(?:[eE][+-]?[0-9]+)?",
    Kind.WORD: r"[^\W\d]\w*",
    Kind.PUNCTUATION: r"<<\(|\)>>|<<|>>|\{\||\|\}|\^\^|&&|\|\||[<>!]=|[{}()\[\].,;*/|^+?!=<>~-]",
    Kind.ERROR: r"\S",
}
_KINDS: dict[str | None, Kind] = {kind.value: kind for kind in Kind}


@cache
def _token() -> re.Pattern[str]:
    """Compiled at first use, to keep start-up short."""
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()), re.DOTALL)


@cache
def _text() -> re.Pattern[str]:
    terms = "|".join([_PATTERNS[Kind.STRING], _PATTERNS[Kind.IRI], r"\\."])
    return re.compile(f"{_PATTERNS[Kind.COMMENT]}|({terms})", re.DOTALL)


def without_text(text: str) -> str:
    """The query without comments, and with _ for each string, IRI and escape. Far quicker than `tokens`."""
    return _text().sub(lambda found: "_" if found[1] else " ", text)


def tokens(text: str) -> Iterator[Token]:
    for match in _token().finditer(text):
        yield Token(_KINDS[match.lastgroup], match[0], *match.span())


def next_token(text: str, position: int) -> Token | None:
    """The first from `position` on that is not a comment."""
    while (match := _token().search(text, position)) and match.lastgroup == Kind.COMMENT:
        position = match.end()
    return Token(_KINDS[match.lastgroup], match[0], *match.span()) if match else None


def depth_change(text: str, openers: Container[str] = OPENERS, closers: Container[str] = CLOSERS) -> int:
    """1 for a token that opens a bracket, -1 for one that closes it, and 0 for any other."""
    if text in openers:
        return 1
    return -1 if text in closers else 0


def code_tokens(text: str) -> list[Token]:
    return [token for token in tokens(text) if token.kind is not Kind.COMMENT]


def decoded_tokens(text: str) -> list[Token]:
    """Like `code_tokens`, with the \\u escapes that SPARQL 1.1 allows outside strings decoded."""
    found = list(tokens(text))
    escapes = [m for t in found if t.kind is Kind.ERROR and (m := CODEPOINT.match(text, t.start))]
    if not escapes:
        return [token for token in found if token.kind is not Kind.COMMENT]
    pieces: list[str] = []
    origins: list[int] = []
    position = 0
    for escape in escapes:
        pieces += [text[position : escape.start()], chr(int(escape[1] or escape[2], 16))]
        origins += range(position, escape.start() + 1)
        position = escape.end()
    origins += range(position, len(text) + 1)
    decoded = code_tokens("".join(pieces) + text[position:])
    return [token._replace(start=origins[token.start], end=origins[token.end]) for token in decoded]


def column_of(text: str, offset: int) -> int:
    return offset - text.rfind("\n", 0, offset)


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
