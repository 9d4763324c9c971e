"""Fetching the rest of a SELECT that an endpoint cut at its row cap."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.model.results import Result, Row, as_count, byte_limit_note, row_limit_note
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.remote.replies import cap_note
from triplescope.grounding.sparql.lexer import Kind, Token, code_tokens

Send = Callable[[str], Awaitable[Result]]


class Select:
    """A SELECT query in the parts that a page of it is built from."""

    def __init__(self, text: str) -> None:
        tokens = code_tokens(text)
        outer = _outermost(tokens)
        start = next(token.start for token in outer if token.keyword == "SELECT")
        self.prologue, self.dataset = text[:start], ""
        self.limit: int | None = None
        self.offset = 0
        self.is_ordered = any(token.keyword == "ORDER" for token in outer)
        end = next((token.start for token in outer if token.keyword == "VALUES"), len(text))
        self.values, self.body, position = text[end:], "", start
        for token, after, third in zip(outer, outer[1:], [*outer[2:], None], strict=False):
            last = third if after.keyword == "NAMED" and third else after
            if token.keyword == "FROM":
                self.dataset += f" {text[token.start : last.end]}"
            elif token.keyword == "LIMIT" and after.text.isdecimal():
                self.limit = int(after.text)
            elif token.keyword == "OFFSET" and after.text.isdecimal():
                self.offset = int(after.text)
            else:
                continue
            self.body += text[position : token.start]
            position = last.end
        self.body += text[position:end] + "\n"

    def count(self, most: int) -> str:
        return f"{self.prologue} SELECT (COUNT(*) AS ?rows){self.dataset} {{ {{ {self._bounded(most)} }} }}"

    def page(self, columns: tuple[str, ...], most: int, start: int, size: int) -> str:
        """Only a total order keeps pages from overlapping, so every column breaks ties.

        The sort is in a subquery because Virtuoso refuses to sort past row 10,000 otherwise.
        """
        variables = " ".join(f"?{name}" for name in columns)
        if self.is_ordered:
            inner, start = f"{self.body} {variables} {self.values}\n", start + self.offset
        else:
            inner = f"SELECT {variables} {{ {{ {self._bounded(most)} }} }} ORDER BY {variables}"
        return (
            f"{self.prologue} SELECT {variables}{self.dataset} {{ {{ {inner} }} }} "
            f"LIMIT {size} OFFSET {start}"
        )

    def _bounded(self, most: int) -> str:
        offset = f" OFFSET {self.offset}" if self.offset else ""
        return f"{self.body} LIMIT {min(most, self.limit or most)}{offset} {self.values}\n"


def _outermost(tokens: list[Token]) -> list[Token]:
    found, depth = [], 0
    for token in tokens:
        depth -= token.kind is Kind.PUNCTUATION and token.text in ("}", ")")
        if not depth:
            found.append(token)
        depth += token.kind is Kind.PUNCTUATION and token.text in ("{", "(")
    return found


def may_be_capped(rows: int) -> bool:
    """Some endpoints cut without a word, but their caps are round numbers."""
    return rows >= 50 and (rows % 50 == 0 or rows.bit_count() == 1)


async def completed(
    text: str, first: Result, send: Send, limits: Limits, deadline: float, *, keeps_blank_labels: bool
) -> Result:
    """All the rows of which `first` is the start; or as many as could be had, marked partial."""
    select, cap, most = Select(text), len(first.rows), limits.rows + 1
    if select.limit is not None and select.limit <= cap:
        return replace(first, partial="")
    if not all(re.fullmatch(r"\w+", name) for name in first.columns):
        return first
    rows: list[Row] = []
    total, partial = 0, first.partial
    try:
        async with asyncio.timeout_at(deadline):
            counted = await send(select.count(most))
            total = 0 if counted.partial else sum(map(as_count, counted.column("rows")))
            if total <= cap:
                return replace(first, partial="") if total == cap else first
            size = 0
            while len(rows) < min(total, limits.rows) and size <= limits.bytes:
                page = await send(select.page(first.columns, most, len(rows), min(cap, total - len(rows))))
                if not page.rows or page.columns != first.columns or page.partial not in ("", cap_note(cap)):
                    break
                rows += page.rows
                size += sum(len(term.value) for row in page.rows for term in row if term)
            partial = byte_limit_note(limits.bytes) if size > limits.bytes else ""
    except (GroundingError, TimeoutError):
        if not total:
            return replace(
                first, partial=partial or f"{cap:,} rows may be the endpoint's cap; it could not count them"
            )
        partial = ""
    if len(rows) >= limits.rows and total > limits.rows:
        partial = row_limit_note(limits.rows)
    elif len(rows) != total:
        partial = partial or f"{cap_note(cap)}, and did not send all the later pages"
    elif not keeps_blank_labels and any(term and term.kind == "bnode" for row in rows for term in row):
        partial = "the rows came in pages, between which a blank node's label may differ"
    return replace(first, rows=max(rows[: limits.rows], first.rows, key=len), partial=partial)
