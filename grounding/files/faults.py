"""Where in a document the parser stops, and the error that tells the user."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, cast

import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput, NeedsLenience
from triplescope.grounding.files.documents import Document
from triplescope.grounding.files.parse_errors import reason_for
from triplescope.grounding.files.streams import Blocks
from triplescope.grounding.files.syntax import TEXT_SYNTAXES


def first_error(document: Document, *, lenient: bool = False) -> SyntaxError | None:
    with document.opened() as stream:
        try:
            for _ in document.parse(stream, lenient=lenient):
                pass
        except SyntaxError as error:
            return error
        except MemoryError:
            raise BadInput(f"A value in {document.name} is over the limit of 16 MB. Shorten it.") from None
    return None


def explained(document: Document, error: SyntaxError) -> BadInput:
    is_xml = document.syntax == ox.RdfFormat.RDF_XML
    line = 0 if document.is_converted else error.lineno or (_xml_line(document) if is_xml else 0)
    with document.opened() as stream:
        text = next(islice(stream, line - 1, None), b"") if line else b""
    if text.decode(errors="ignore").encode() != text:
        return BadInput(
            f"{document.name} is not in UTF-8 (see line {line}); it may be in Latin-1 or Windows-1252. "
            "Save it as UTF-8, as with: iconv -f WINDOWS-1252 -t UTF-8"
        )
    reason = reason_for(error, text.decode())
    said = f"{document.name}{f', line {line}' if line else ''}: {reason.text}."
    is_text = document.syntax in TEXT_SYNTAXES
    if document.origin.lenient or not (is_text or (is_xml and not first_error(document, lenient=True))):
        return BadInput(f"{said} Correct the file.")
    remedy = "skip bad statements" if is_text and not reason.is_of_a_term else "keep such terms"
    return NeedsLenience(f"{said} Correct the file, or {remedy} with --lenient.")


class _Lines:
    """Gives a parser one line at a time, which shows where it is."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.number = 0
        self.stream = cast(IO[bytes], Blocks(self._counted(stream)))

    def _counted(self, stream: IO[bytes]) -> Iterator[bytes]:
        for line in stream:
            self.number += 1
            yield line


def lines_of_quads(document: Document) -> Iterator[int]:
    with document.opened() as stream:
        lines = _Lines(stream)
        for _ in document.parse(lines.stream):
            yield lines.number


def _xml_line(document: Document) -> int:
    """The line of the first error, which the RDF/XML parser does not report."""
    with document.opened() as stream:
        lines = _Lines(stream)
        with suppress(SyntaxError):
            for _ in document.parse(lines.stream):
                pass
    return lines.number
