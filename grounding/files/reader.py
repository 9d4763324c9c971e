"""Parsing all the documents of a graph as one stream of quads."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, TypeVar, cast

import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.files.documents import TEXT_SYNTAXES, UNREADABLE, Blocks, Document, documents_of
from triplescope.grounding.model.worker_messages import Input

# Copying a text document without its broken statements.
#
# The parser's own recovery will not do: after an unclosed quote it drops good lines without a word.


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
    """Copies a document without its malformed statements, for lenient reading."""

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


T = TypeVar("T")
_LINES_NAMED = 5


class Reader:
    """Parses all of a graph's documents as one stream of quads."""

    def __init__(self, inputs: list[Input], temp_dir: Path, on_progress: Callable[[float], None]) -> None:
        found = [document for origin in inputs for document in documents_of(origin)]
        self._documents = list({document.base_iri: document for document in found}.values())
        self._temp_dir = temp_dir
        self._on_progress = on_progress
        self._bytes_read = 0
        self._total_bytes = max(sum(document.size for document in self._documents), 1)
        self.prefixes: dict[str, str] = {}
        self.remarks: list[str] = []
        self.unselected: set[str] = set()
        """The named graphs that were left out."""

    def feed(self, consume: Callable[[Iterator[ox.Quad]], T]) -> T:
        """`consume` must start afresh when it is called again: that happens if a syntax was misjudged."""
        try:
            return consume(self._quads())
        except (SyntaxError, MemoryError, *UNREADABLE):
            # If no document is at fault, the error is the consumer's own, and comes again below.
            for number, document in enumerate(self._documents):
                self._mend(document, self._temp_dir / f"mended-{number}")
        return consume(self._quads())

    def _quads(self) -> Iterator[ox.Quad]:
        self._bytes_read = 0
        return chain.from_iterable(self._parsers())

    def _parsers(self) -> Iterator[Iterator[ox.Quad]]:
        for document in self._documents:
            with document.opened(self._advance) as stream:
                parser = ox.parse(
                    stream, document.syntax, base_iri=document.base_iri, rename_blank_nodes=True
                )
                yield self._selected(parser, document.origin) if document.origin.graphs else parser
            self.prefixes = dict(sorted((parser.prefixes | self.prefixes).items()))

    def _selected(self, quads: Iterator[ox.Quad], origin: Input) -> Iterator[ox.Quad]:
        for quad in quads:
            name = quad.graph_name.value if isinstance(quad.graph_name, ox.NamedNode) else ""
            if name in origin.graphs:
                yield quad
            elif name:
                self.unselected.add(name)

    def _advance(self, size: int) -> None:
        self._bytes_read += size
        self._on_progress(min(self._bytes_read / self._total_bytes, 1.0))

    def _mend(self, document: Document, copy: Path) -> None:
        """Make the document parse, by its right syntax or by skipping, or say where it does not."""
        is_text = document.syntax in TEXT_SYNTAXES
        errors = []
        for syntax in dict.fromkeys([document.syntax, *(TEXT_SYNTAXES if is_text else ())]):
            if (error := _first_error(document, syntax)) is None:
                document.syntax = syntax
                return
            errors.append((error, syntax))
        error, syntax = max(errors, key=lambda pair: pair[0].lineno or 0)
        if not (is_text and document.origin.lenient):
            raise BadInput(_explain(document, error))
        with document.opened() as stream, copy.open("wb") as out:
            cleaner = Cleaner(syntax, document.base_iri, out)
            cleaner.copy(stream)
        document.syntax, document.raw = syntax, lambda: copy.open("rb")
        if _first_error(document, syntax):
            raise BadInput(_explain(document, error))
        lines = ", ".join(map(str, cleaner.skipped[:_LINES_NAMED]))
        self.remarks.append(
            f"Skipped {counted(len(cleaner.skipped), 'bad statement')} of {document.name} "
            f"(line {lines}{', …' if len(cleaner.skipped) > _LINES_NAMED else ''})."
        )


def _first_error(document: Document, syntax: ox.RdfFormat) -> SyntaxError | None:
    with document.opened() as stream:
        try:
            for _ in ox.parse(stream, syntax, base_iri=document.base_iri):
                pass
        except SyntaxError as error:
            return error
        except MemoryError:
            raise BadInput(f"A value in {document.name} is over the limit of 16 MB. Shorten it.") from None
    return None


def _explain(document: Document, error: SyntaxError) -> str:
    if "remote contexts" in error.msg:
        return (
            f"{document.name} names a remote JSON-LD context, and nothing in a file is ever fetched. "
            "Paste the context into the file."
        )
    line = error.lineno or (_xml_line(document) if document.syntax == ox.RdfFormat.RDF_XML else 0)
    reason = one_line(re.sub(r"^Parser error .*?: ", "", error.msg)).rstrip(".")
    can_skip = document.syntax in TEXT_SYNTAXES and not document.origin.lenient
    advice = "Correct the file, or skip bad statements with --lenient." if can_skip else "Correct the file."
    return f"{document.name}{f', line {line}' if line else ''}: {reason}. {advice}"


def _xml_line(document: Document) -> int:
    """The RDF/XML parser names no line, so it is given one line at a time until it fails."""
    count = 0
    with document.opened() as stream:

        def next_line() -> bytes:
            nonlocal count
            line = stream.readline()
            count += bool(line)
            return line

        try:
            for _ in ox.parse(
                cast(IO[bytes], Blocks(next_line)), document.syntax, base_iri=document.base_iri
            ):
                pass
        except SyntaxError:
            pass
    return count
