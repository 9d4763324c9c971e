"""A SPARQL 1.1 lexer with spans. It never fails: what it cannot place is an ERROR token."""

import re
from collections.abc import Iterator
from enum import StrEnum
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

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind is Kind.WORD else ""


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
    Kind.PUNCTUATION: r"\^\^|&&|\|\||[<>!]=|[{}()\[\].,;*/|^+?!=<>~-]",
    Kind.ERROR: r"\S",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()), re.DOTALL)


def tokens(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        yield Token(Kind(str(match.lastgroup)), match[0], match.start())


def code_tokens(text: str) -> list[Token]:
    return [token for token in tokens(text) if token.kind is not Kind.COMMENT]


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
