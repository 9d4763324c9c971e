"""A process that turns pieces of RDF into files of N-Quads. It imports little, so that it starts at once."""

import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import pyoxigraph as ox

Piece = tuple[bytes, str, str, int]
"""Text that parses by itself, its media type, its base IRI, and the number of its document."""
Declared = tuple[dict[str, str], str]
"""The prefixes and the base IRI that hold at the end of a piece."""


def declared_by(parser: ox.QuadParser, base: str) -> Declared:
    return parser.prefixes, parser.base_iri or base


class _Numbering:
    """Passes lines on, each with a number as its second field."""

    def __init__(self, out: IO[bytes], number: int) -> None:
        self._out, self._ending = out, b"\x01%d\n" % number
        self.flush = out.flush
        self.lines = 0

    def write(self, text: bytes) -> int:
        numbered = text.replace(b"\n", self._ending)
        self.lines += (len(numbered) - len(text)) // (len(self._ending) - 1)
        self._out.write(numbered)
        return len(text)


def write_numbered(quads: Iterable[ox.Quad], file: Path, document: int) -> int:
    """Appends the quads as N-Quads, each line with its document's number. Returns how many there were."""
    with file.open("ab") as out:
        numbering = _Numbering(out, document)
        ox.serialize(quads, cast(IO[bytes], numbering), ox.RdfFormat.N_QUADS)
    return numbering.lines


def write_quads(pieces: list[Piece], file: Path) -> list[Declared]:
    """Parses the pieces into one file, as `write_numbered` writes it."""
    declared = []
    file.write_bytes(b"")
    for text, media_type, base, document in pieces:
        parser = ox.parse(text, ox.RdfFormat.from_media_type(media_type), base_iri=base)
        write_numbered(parser, file, document)
        declared.append(declared_by(parser, base))
    return declared


def serve() -> None:
    """Parses jobs until standard input closes, which it does when the parent process ends."""
    with suppress(EOFError):
        while True:
            task, declared = pickle.load(sys.stdin.buffer), None
            with suppress(SyntaxError):
                declared = write_quads(*task)
            pickle.dump(declared, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
