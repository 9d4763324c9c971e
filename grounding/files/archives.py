"""The members of zip and tar archives."""

import io
import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Self

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import SPARE_BYTES
from triplescope.grounding.files.streams import blocks_of, compressing, decompressed, stream_of

Opener = Callable[[], IO[bytes]]
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


class ArchiveMember(NamedTuple):
    name: str
    size: int
    """The number of bytes that `raw` gives."""
    raw: Opener | None
    """None for a link or a device."""


def is_archive(start: bytes) -> bool:
    return start.startswith(_ZIP) or start[257:262] == b"ustar"


def members_of(raw: Opener, start: bytes, temp_dir: Path) -> Iterator[ArchiveMember]:
    """The members of a zip or tar archive. `start` is the archive's first bytes, decompressed."""
    return _zip_members(raw, temp_dir) if start.startswith(_ZIP) else _tar_members(raw, temp_dir)


def _zip_members(raw: Opener, temp_dir: Path) -> Iterator[ArchiveMember]:
    file = raw()  # The members are read later, so the process's end closes it.
    if not (isinstance(getattr(file, "raw", None), io.FileIO) and file.read(4) in _ZIP):
        file.close()
        file = tempfile.TemporaryFile(dir=temp_dir)  # noqa: SIM115
        with raw() as packed:
            _copy(decompressed(packed), file, temp_dir)
    archive = zipfile.ZipFile(file)
    for entry in archive.infolist():
        if not entry.is_dir():
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            yield ArchiveMember(
                entry.filename, entry.file_size, None if is_link else partial(archive.open, entry)
            )


class _Header(tarfile.TarInfo):
    """Raises on a cut or damaged header, which tarfile would take for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(f"the archive breaks off at byte {archive.offset:,}") from None


def _tar_members(raw: Opener, temp_dir: Path) -> Iterator[ArchiveMember]:
    """Copies the members out in one pass, as each seek in a compressed tar rereads it from the start."""
    with raw() as packed, tempfile.NamedTemporaryFile(dir=temp_dir, delete=False) as copy:
        stream = decompressed(packed)
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_Header) as archive:
            for entry in archive:
                content = archive.extractfile(entry) if entry.isfile() else None
                if content is None:
                    if not entry.isdir():
                        yield ArchiveMember(entry.name, 0, None)
                    continue
                start = copy.tell()
                if entry.size:
                    with compressing(copy) as out:
                        _copy(content, out, temp_dir)
                    copy.flush()
                size = copy.tell() - start
                yield ArchiveMember(entry.name, size, partial(_part_of, Path(copy.name), start, size))
        for _ in blocks_of(stream):  # The compression's checksum is at the very end.
            pass


def _part_of(file: Path, start: int, size: int) -> IO[bytes]:
    def blocks(left: int) -> Iterator[bytes]:
        with file.open("rb") as opened:
            opened.seek(start)
            while block := opened.read(min(left, 1 << 18)):
                left -= len(block)
                yield block

    return stream_of(blocks(size))


def _copy(stream: IO[bytes], out: IO[bytes], temp_dir: Path) -> None:
    for number, block in enumerate(blocks_of(stream), start=1):
        if number % 100 == 0 and shutil.disk_usage(temp_dir).free < SPARE_BYTES:
            raise BadInput(f"The archive's contents do not fit under {temp_dir.parent}. Free some space.")
        out.write(block)
