"""A process that turns pieces of RDF into files of N-Quads. It imports little, so that it starts at once."""

import pickle
import sys
from contextlib import suppress
from pathlib import Path

import pyoxigraph as ox

Piece = tuple[bytes, str, str]
"""Text that parses by itself, its media type, and its base IRI."""
Declared = tuple[dict[str, str], str]
"""The prefixes and the base IRI that hold at the end of a piece."""


def declared_by(parser: ox.QuadParser, base: str) -> Declared:
    return parser.prefixes, parser.base_iri or base


def write_quads(pieces: list[Piece], file: Path, renames: bool) -> list[Declared]:
    """Parses the pieces into one N-Quads file. `renames` gives each piece blank nodes of its own."""
    declared = []
    with file.open("wb") as out:
        for text, media_type, base in pieces:
            syntax = ox.RdfFormat.from_media_type(media_type)
            parser = ox.parse(text, syntax, base_iri=base, rename_blank_nodes=renames)
            ox.serialize(parser, out, ox.RdfFormat.N_QUADS)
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
