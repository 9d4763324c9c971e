"""Parsing all the documents of a graph as one stream of quads."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, TypeVar, cast

import pyoxigraph as ox

from grounding.errors import BadInput
from grounding.files.documents import Document, documents_of
from grounding.files.lenient import Cleaner
from grounding.files.streams import UNREADABLE, Blocks
from grounding.files.syntax import TEXT_SYNTAXES
from grounding.sources.worker.protocol import Input
from grounding.text import counted, one_line

T = TypeVar("T")
_LINES_NAMED = 5


class Reader:
    def __init__(self, inputs: list[Input], scratch: Path, on_progress: Callable[[float], None]) -> None:
        found = [document for origin in inputs for document in documents_of(origin)]
        self._documents = list({document.base_iri: document for document in found}.values())
        self._scratch = scratch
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
                self._mend(document, self._scratch / f"mended-{number}")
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
