"""The read-only guard that every query passes before it reaches a source."""

import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import one_line
from triplescope.grounding.sparql.lexer import (
    CODEPOINT,
    Kind,
    Token,
    code_tokens,
    depth_change,
    line_of,
)
from triplescope.grounding.sparql.unspaced import UPDATES, unspaced_tokens

MAX_QUERY_CHARACTERS = 500_000
MAX_NESTING = 64

_FORMS = frozenset({"SELECT", "ASK", "CONSTRUCT", "DESCRIBE"})
# How many tokens each part of a prologue takes. DEFINE is Virtuoso's; VERSION is SPARQL 1.2's.
_PROLOGUE = {"PREFIX": 3, "BASE": 2, "DEFINE": 3, "VERSION": 2}


class Query(msgspec.Struct, frozen=True):
    """A query that has passed the guard."""

    text: str
    form: str
    variables: tuple[str, ...]
    selects_all: bool
    uses_service: bool
    names_dataset: bool
    names_graph: bool

    @property
    def returns_triples(self) -> bool:
        return self.form in ("CONSTRUCT", "DESCRIBE")


def check(text: str) -> Query:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise BadInput(f"The query is over the limit of {MAX_QUERY_CHARACTERS:,} characters. Split it up.")
    found = code_tokens(text)
    every = list(readings(text, found))
    for reading in every:
        _refuse_updates(*reading)
    _refuse_deep_nesting(text, found)
    body = _after_prologue(text, found)
    return Query(
        text=text,
        form=body[0].keyword,
        variables=tuple(dict.fromkeys(token.text[1:] for token in body if token.kind is Kind.VARIABLE)),
        selects_all=any(token.text == "*" for token in body[1:3]),
        uses_service=any(token.keyword == "SERVICE" for _, reading in every for token in reading),
        names_dataset=any(token.keyword == "FROM" for token in body),
        names_graph=any(token.keyword == "GRAPH" for token in body),
    )


def readings(text: str, found: list[Token]) -> Iterator[tuple[str, list[Token]]]:
    """Each way in which some engine could tokenise the text. `found` is its standard tokens."""
    yield text, found
    yield text, unspaced_tokens(text)
    # SPARQL 1.1 engines may decode \u escapes before parsing.
    if (decoded := CODEPOINT.sub(lambda match: chr(int(match[1] or match[2], 16)), text)) != text:
        yield decoded, code_tokens(decoded)
        yield decoded, unspaced_tokens(decoded)


def _refuse_updates(text: str, found: list[Token]) -> None:
    for position, token in enumerate(found):
        # Elsewhere, WITH starts a named subquery of Blazegraph's.
        if token.keyword in UPDATES or (token.keyword == "WITH" and found[position - 1].text == ";"):
            raise BadInput(
                f"{token.keyword} on line {line_of(text, token.start)} is an update, and Triplescope only "
                "reads. Use SELECT, ASK, CONSTRUCT or DESCRIBE."
            )


def _refuse_deep_nesting(text: str, found: list[Token]) -> None:
    depth = 0
    for token in found:
        depth += depth_change(token.text)
        if depth > MAX_NESTING:
            raise BadInput(
                f"Brackets nest over the limit of {MAX_NESTING} deep on line {line_of(text, token.start)}. "
                "Flatten the query."
            )


def _after_prologue(text: str, found: list[Token]) -> list[Token]:
    position = 0
    while position < len(found) and found[position].keyword in _PROLOGUE:
        position += _PROLOGUE[found[position].keyword]
    if position >= len(found):
        raise BadInput("There is no query to run. Write a SELECT, ASK, CONSTRUCT or DESCRIBE.")
    first = found[position]
    if first.keyword not in _FORMS:
        raise BadInput(
            f"Syntax error on line {line_of(text, first.start)}: found “{one_line(first.text, 30)}” where "
            "the query should start. Write SELECT, ASK, CONSTRUCT or DESCRIBE after any PREFIX lines."
        )
    return found[position:]


def read_query(name: str) -> str:
    """The text of a query file; `-` is standard input."""
    most = MAX_QUERY_CHARACTERS * 4 + 4
    try:
        if name == "-":
            data = sys.stdin.buffer.read(most + 1)
        else:
            with Path(name).open("rb") as file:
                data = file.read(most + 1)
        if len(data) > most:
            raise BadInput(f"{name} is over the limit of {MAX_QUERY_CHARACTERS:,} characters. Split it up.")
        return decode(data).replace("\r\n", "\n")
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except ValueError:
        raise BadInput(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
