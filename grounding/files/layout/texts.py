"""A graph's documents as their author wrote them: their text, its lines, and its layout."""

import codecs
import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pyoxigraph as ox

from triplescope.grounding.files.documents import Document
from triplescope.grounding.files.layout.jsonld import JsonLd
from triplescope.grounding.files.layout.model import Layout
from triplescope.grounding.files.layout.rdfxml import RdfXml
from triplescope.grounding.files.layout.turtle import Turtle
from triplescope.grounding.files.reader import MENTIONS_IMPORTS, Reader
from triplescope.grounding.files.streams import decompressed, foreign_encoding, read_errors


class Text:
    def __init__(self, document: Document, reader: Reader) -> None:
        self.document, self._reader = document, reader
        self.has_lines = not document.is_converted or document.syntax == ox.RdfFormat.JSON_LD
        """False for OBO and the like, which are read from a copy in Turtle."""
        self._opener = (self.has_lines and document.original) or document.raw

    @cached_property
    def stored(self) -> bytes:
        with read_errors(self.document.name), self._opener() as raw:
            return decompressed(raw).read()

    @cached_property
    def _encoding(self) -> str | None:
        return _with_byte_order(foreign_encoding(self.stored[:256]), self.stored)

    @cached_property
    def utf8(self) -> bytes:
        return self.stored.decode(self._encoding).encode() if self._encoding else self.stored

    @cached_property
    def layout(self) -> Layout:
        if self.document.syntax == ox.RdfFormat.JSON_LD:
            return JsonLd(self.utf8, self.document.base_iri, self._inlined)
        kind = RdfXml if self.document.syntax == ox.RdfFormat.RDF_XML else Turtle
        return kind(self.utf8, self.document.base_iri)

    @cached_property
    def file(self) -> Path | None:
        """The file that holds just this text, if there is one."""
        path = Path(self.document.path)
        is_plain = path.is_absolute() and path.is_file() and path.stat().st_size == len(self.stored)
        return path if is_plain and self.has_lines else None

    def lines_at(self, offsets: Iterable[int]) -> dict[int, int]:
        lines, line, done = {}, 1, 0
        ending = b"\n" if b"\n" in self.utf8 else b"\r"
        for offset in sorted(offsets) if self.has_lines else ():
            line += self.utf8.count(ending, done, offset)
            lines[offset], done = line, offset
        return lines

    def encoded(self, utf8: bytes) -> bytes:
        """Another text, in this one's encoding. Only XML can have one that lacks some characters."""
        return utf8.decode().encode(self._encoding, "xmlcharrefreplace") if self._encoding else utf8

    def quads_in(self, stored: bytes) -> Iterator[ox.Quad]:
        """What would be read if the document held these bytes."""
        if self.document.syntax == ox.RdfFormat.JSON_LD:
            stored = self._inlined(stored)
        copy = self._holding(stored)
        with copy.opened() as stream:
            yield from copy.parse(stream, lenient=copy.origin.lenient)

    def _holding(self, stored: bytes) -> Document:
        return replace(self.document, raw=lambda: io.BytesIO(stored))

    def _inlined(self, text: bytes) -> bytes:
        out, copy = io.BytesIO(), self._holding(text)
        if self.document.original and self._reader.contexts.inline(copy, 4 * len(text), out):
            return out.getvalue()
        return copy.whole(4 * len(text))


def _with_byte_order(encoding: str | None, text: bytes) -> str | None:
    """The codec that treats a byte-order mark as a character, and so writes it back as it was."""
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if text.startswith(codecs.BOM_LE) else "-be")
    return encoding


def texts_of(
    reader: Reader, may_import: Callable[[Document], bool] = lambda document: True
) -> Iterator[Text]:
    """A text is read when it is first needed, or at once if it `may_import`."""
    has_imports = False
    for document in reader.documents:  # Imports are added on the way.
        text = Text(document, reader)
        is_in_doubt = not has_imports and may_import(document)
        if is_in_doubt and b"imports" in text.utf8 and MENTIONS_IMPORTS.search(text.utf8):
            has_imports = True
            reader.feed(lambda quads: deque(quads, maxlen=0))
        yield text
