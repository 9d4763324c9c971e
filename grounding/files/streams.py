"""Turning a file's bytes into UTF-8, however they were compressed and encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any, cast

# zipfile raises the last two for an encrypted member and for a method that it lacks.
from triplescope.grounding.common.files import encoding_of

UNREADABLE = (
    *(OSError, EOFError, ValueError, LookupError, lzma.LZMAError, zlib.error),
    *(zipfile.BadZipFile, tarfile.TarError, RuntimeError, NotImplementedError),
)
_BLOCK = 1 << 18
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


class Blocks(io.RawIOBase):
    """A stream of whatever `next_block` gives, until that is empty."""

    def __init__(self, next_block: Callable[[], bytes]) -> None:
        self._next_block = next_block
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(self._next_block())
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


def stream_of(next_block: Callable[[], bytes]) -> IO[bytes]:
    return cast(IO[bytes], io.BufferedReader(Blocks(next_block), _BLOCK))


def watched(stream: IO[bytes], on_read: Callable[[int], None]) -> IO[bytes]:
    def next_block() -> bytes:
        block = stream.read(_BLOCK)
        on_read(len(block))
        return block

    return stream_of(next_block)


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    start, stream = _peek(stream)
    opener = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    return opener(stream) if opener else stream


def as_utf8(stream: IO[bytes]) -> IO[bytes]:
    start, stream = _peek(stream)
    if start.startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    encoding = _encoding_of(start)
    if encoding is None:
        return stream
    text = io.TextIOWrapper(stream, encoding, newline="")
    # The XML declaration would now name the wrong encoding.
    first = [re.sub(r"\A<\?xml[^>]*>", " ", text.read(_BLOCK))]
    return stream_of(lambda: (first.pop() if first else text.read(_BLOCK)).encode())


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    first = [stream.read(256)]
    return first[0], stream_of(lambda: first.pop() if first else stream.read(_BLOCK))


def _encoding_of(start: bytes) -> str | None:
    if not (unicode := encoding_of(start)).startswith("utf-8"):
        return unicode
    declared = _DECLARED_ENCODING.match(start)
    return declared[1].decode() if declared and declared[1].lower() not in (b"utf-8", b"utf8") else None
