"""Copying a text document without its broken statements.

The parser's own recovery will not do: after an unclosed quote it drops good lines without a word.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, NamedTuple

import pyoxigraph as ox

_BATCH = 500
_MAX_STATEMENT_LINES = 10_000
_DIRECTIVE = re.compile(rb"\s*(@prefix|@base|prefix\s|base\s)", re.IGNORECASE)
_ENDS_STATEMENT = re.compile(rb"[.}]\s*(#[^\"'>]*)?\Z")
_OPENS_GRAPH = re.compile(rb"\s*(GRAPH\s+)?[^\s\"{]*\s*\{\s*\Z", re.IGNORECASE)


class _Statement(NamedTuple):
    line: int
    lines: list[bytes]
    graph: bytes
    """The line that opened the TriG block around it."""

    @property
    def text(self) -> bytes:
        body = b"".join(self.lines) + b"\n"
        return self.graph + body + b"}\n" if self.graph else body

    def pieces(self) -> list["_Statement"]:
        """A statement that lacks its dot has run into the next, which starts no further indented."""
        indents = [len(line) - len(line.lstrip()) for line in self.lines]
        starts = [n for n, indent in enumerate(indents) if indent <= indents[0] and self.lines[n].strip()]
        ends = [*starts[1:], len(self.lines)]
        return [
            _Statement(self.line + a, self.lines[a:b], self.graph) for a, b in zip(starts, ends, strict=True)
        ]


class Cleaner:
    def __init__(self, syntax: ox.RdfFormat, base_iri: str, out: IO[bytes]) -> None:
        self._syntax, self._base_iri, self._out = syntax, base_iri, out
        self._directives: dict[bytes, None] = {}
        self.skipped: list[int] = []
        """The line on which each skipped statement starts."""

    def copy(self, lines: Iterable[bytes]) -> None:
        statements = _statements(lines)
        while batch := list(islice(statements, _BATCH)):
            if self._keep(batch):
                continue
            for statement in batch:
                if not self._keep([statement]):
                    self.skipped += [piece.line for piece in statement.pieces() if not self._keep([piece])]

    def _keep(self, statements: list[_Statement]) -> bool:
        text = b"".join(statement.text for statement in statements)
        try:
            for _ in ox.parse(b"".join(self._directives) + text, self._syntax, base_iri=self._base_iri):
                pass
        except SyntaxError:
            return False
        self._directives |= {s.text: None for s in statements if _DIRECTIVE.match(s.lines[0])}
        self._out.write(text)
        return True


def _statements(lines: Iterable[bytes]) -> Iterator[_Statement]:
    held: list[bytes] = []
    start, graph, in_long_string = 0, b"", False
    for number, line in enumerate(lines, start=1):
        if not in_long_string and (line.strip() == b"}" or _OPENS_GRAPH.match(line)):
            if held:
                yield _Statement(start, held, graph)
            held, graph = [], b"" if line.strip() == b"}" else line
            continue
        if not held and (not line.strip() or line.lstrip().startswith(b"#")):
            continue
        start = start if held else number
        held.append(line)
        in_long_string ^= (line.count(b'"""') + line.count(b"'''")) % 2 == 1
        is_whole = not in_long_string and (_ENDS_STATEMENT.search(line) or _DIRECTIVE.match(held[0]))
        if is_whole or len(held) > _MAX_STATEMENT_LINES:
            yield _Statement(start, held, graph)
            held, in_long_string = [], False
    if held:
        yield _Statement(start, held, graph)
