"""Streams of bytes: decompressed, in UTF-8, and counted as they are read."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import encoding_of
from triplescope.grounding.common.text import one_line

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# zipfile raises the last two for an encrypted member and for a method that it lacks.
UNREADABLE = (
    *(OSError, EOFError, ValueError, LookupError, lzma.LZMAError, zlib.error, zstd.ZstdError),
    *(zipfile.BadZipFile, tarfile.TarError, RuntimeError, NotImplementedError),
)
BLOCK = 1 << 18
_MAX_LAYERS = 3
# Large dumps are made with `zstd --long`, which the default window refuses.
_ZSTD_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    (b"BZh",): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda stream: zstd.ZstdFile(stream, options=_ZSTD_WINDOW),
}
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


class Blocks(io.RawIOBase):
    """A stream of some blocks of bytes. Each read gives part of one block at most."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


def stream_of(blocks: Iterable[bytes]) -> IO[bytes]:
    return cast(IO[bytes], io.BufferedReader(Blocks(blocks), BLOCK))


def blocks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(BLOCK), b"")


def whole_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Blocks that each end where a line does."""
    return (block + stream.readline() for block in blocks_of(stream))


def watched(stream: IO[bytes], on_read: Callable[[bytes], None]) -> IO[bytes]:
    def blocks() -> Iterator[bytes]:
        for block in blocks_of(stream):
            on_read(block)
            yield block

    return stream_of(blocks())


def unzipped_size(archive: IO[bytes]) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(archive).infolist())


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    """The stream decompressed, even if it was compressed twice, as by a server that gzips everything."""
    for _ in range(_MAX_LAYERS):
        start, stream = _peek(stream)
        opener = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        if opener is None:
            break
        stream = opener(stream)
    return stream


def compressing(file: IO[bytes]) -> IO[bytes]:
    """A writer that compresses into `file`. It is for temporary copies, so it favours speed."""
    return cast(IO[bytes], zstd.ZstdFile(file, "w", level=1))


def as_utf8(stream: IO[bytes]) -> IO[bytes]:
    start, stream = _peek(stream)
    if start.startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    encoding = foreign_encoding(start)
    return stream if encoding is None else stream_of(_recoded(io.TextIOWrapper(stream, encoding, newline="")))


def _recoded(text: IO[str]) -> Iterator[bytes]:
    # The XML declaration would now name the wrong encoding.
    yield re.sub(r"\A<\?xml[^>]*>", " ", text.read(BLOCK)).encode()
    while block := text.read(BLOCK):
        yield block.encode()


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    def blocks() -> Iterator[bytes]:
        yield start
        yield from blocks_of(stream)

    start = stream.read(256)
    return start, stream_of(blocks())


def foreign_encoding(start: bytes) -> str | None:
    if not (unicode := encoding_of(start)).startswith("utf-8"):
        return unicode
    declared = _DECLARED_ENCODING.match(start)
    return declared[1].decode() if declared and declared[1].lower() not in (b"utf-8", b"utf8") else None


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        reason = one_line(getattr(error, "strerror", None) or str(error))
        raise BadInput(f"Cannot read {name}: {reason}. Check that it is whole and readable.") from None
