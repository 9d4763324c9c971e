"""Parses small documents, and the pieces of a large one in Turtle, in several processes.

Threads would not do: Oxigraph takes Python's lock for each quad.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, cast

import pyoxigraph as ox

from triplescope.grounding.files import parser_process
from triplescope.grounding.files.documents import Document
from triplescope.grounding.files.parser_process import (
    Declared,
    Piece,
    declared_by,
    write_numbered,
    write_quads,
)
from triplescope.grounding.files.streams import blocks_of, stream_of

PIECE_BYTES = 3_000_000
_FIRST_SHARE = 8
"""The first piece is this much smaller, so that there is soon something to show."""
_QUADS_A_FILE = 120_000
_MOST_PROCESSES = 8


class _Process:
    """A parser process. It works on one task at a time."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", parser_process.__name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._tasks, self._replies = (
            cast(IO[bytes], self._process.stdin),
            cast(IO[bytes], self._process.stdout),
        )

    def start(self, pieces: list[Piece], file: Path) -> None:
        with suppress(BrokenPipeError):
            pickle.dump((pieces, file), self._tasks)
            self._tasks.flush()

    def result(self) -> list[Declared] | None:
        """Waits for the process's reply. None if a piece did not parse, or the process died."""
        with suppress(EOFError, pickle.UnpicklingError):
            return cast(list[Declared] | None, pickle.load(self._replies))
        return None

    def stop(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()


class _Task(NamedTuple):
    process: _Process
    pieces: list[Piece]
    file: Path
    documents: list[Document]


class ParserPool:
    """A pool of parser processes. What fails in one is parsed again here, to raise the real error."""

    def __init__(self, files: Iterator[Path], on_declared: Callable[[Document, Declared], None]) -> None:
        self._files, self._on_declared = files, on_declared
        self._size = min(os.cpu_count() or 1, _MOST_PROCESSES)
        self._idle: list[_Process] = []
        self._tasks: deque[_Task] = deque()
        self._waiting: list[tuple[Document, Piece]] = []
        self._waiting_bytes = 0
        self._has_begun = False

    def close(self) -> None:
        for process in (*self._idle, *(task.process for task in self._tasks)):
            process.stop()

    def add(self, document: Document, text: IO[bytes]) -> Iterator[Path]:
        """Queues a document, and yields the files that are ready. `finish` yields the rest."""
        head = text.read(PIECE_BYTES)
        if len(head) < PIECE_BYTES:
            piece = head, document.syntax.media_type, document.base_iri, document.number
            self._waiting.append((document, piece))
            self._waiting_bytes += len(head)
            if not self._has_begun and self._waiting_bytes >= PIECE_BYTES // _FIRST_SHARE:
                yield from self.finish()
            elif self._waiting_bytes >= PIECE_BYTES:
                yield from self._start_waiting()
            return
        yield from self.finish()
        blocks = chain([head], blocks_of(text))
        if document.syntax == ox.RdfFormat.TRIG:
            yield from self._in_pieces(document, stream_of(blocks))
        else:
            yield from self._serially(document, document.parse(stream_of(blocks)))

    def finish(self) -> Iterator[Path]:
        yield from self._start_waiting()
        while self._tasks:
            yield self._finished_documents()

    def _start_waiting(self) -> Iterator[Path]:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        ready = [self._finished_documents()] if len(self._tasks) == self._size else []
        if waiting:
            self._start([piece for _, piece in waiting], [document for document, _ in waiting])
        yield from ready

    def _finished_documents(self) -> Path:
        task, declared = self._oldest()
        declared = declared or write_quads(task.pieces, task.file)
        for document, declarations in zip(task.documents, declared, strict=True):
            self._on_declared(document, declarations)
        return task.file

    def _start(self, pieces: list[Piece], documents: list[Document]) -> None:
        process = self._idle.pop() if self._idle else _Process()
        self._tasks.append(task := _Task(process, pieces, next(self._files), documents))
        self._has_begun = True
        process.start(pieces, task.file)

    def _oldest(self) -> tuple[_Task, list[Declared] | None]:
        task = self._tasks.popleft()
        self._idle.append(task.process)
        return task, task.process.result()

    def _in_pieces(self, document: Document, text: IO[bytes]) -> Iterator[Path]:
        """Cuts after lines that end in a full stop. A cut was right if the piece before it parses.

        From a wrong cut, or from a prefix that is declared late, the rest is parsed in one go.
        """
        declared: Declared = {}, document.base_iri
        unconfirmed, rest, size, room = deque[bytes](), b"", PIECE_BYTES // _FIRST_SHARE, 1

        def start_more() -> None:
            nonlocal rest
            while len(unconfirmed) < room and len(rest) < PIECE_BYTES:
                piece, rest = _cut(rest + text.read(size))
                if not piece:
                    return
                unconfirmed.append(piece)
                whole = _header(declared) + piece
                self._start([(whole, document.syntax.media_type, declared[1], document.number)], [])

        start_more()
        while unconfirmed:
            task, found = self._oldest()
            if not found:
                break
            unconfirmed.popleft()
            is_stale, declared = found[0] != declared and bool(unconfirmed), found[0]
            self._on_declared(document, declared)
            size, room = PIECE_BYTES, 0 if is_stale else self._size
            start_more()
            yield task.file
            if is_stale:
                break
        while self._tasks:
            self._oldest()
        left = stream_of(chain([_header(declared), *unconfirmed, rest], blocks_of(text)))
        yield from self._serially(document, ox.parse(left, document.syntax, base_iri=declared[1]))

    def _serially(self, document: Document, parser: ox.QuadParser) -> Iterator[Path]:
        size = _QUADS_A_FILE if self._has_begun else _QUADS_A_FILE // _FIRST_SHARE
        for first in parser:
            file = next(self._files)
            write_numbered(chain([first], islice(parser, size)), file, document.number)
            size, self._has_begun = _QUADS_A_FILE, True
            self._on_declared(document, declared_by(parser, document.base_iri))
            yield file
        self._on_declared(document, declared_by(parser, document.base_iri))


def _cut(text: bytes) -> tuple[bytes, bytes]:
    end = text.find(b"\n", last) + 1 if (last := max(text.rfind(b".\n"), text.rfind(b".\r\n"))) >= 0 else 0
    return text[:end], text[end:]


def _header(declared: Declared) -> bytes:
    return "".join(f"@prefix {name}: <{namespace}> .\n" for name, namespace in declared[0].items()).encode()
