"""Finding the RDF documents in files, folders and archives."""

import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast
from urllib.parse import quote
from xml.parsers import expat

import pyoxigraph as ox

from triplescope.grounding.common.cache import files_under, is_hidden
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.files import streams
from triplescope.grounding.files.syntax import EXTENSIONS, HEAD_BYTES, looks_like_rdf, syntax_of
from triplescope.grounding.model.worker_messages import Input

_CUT_SHORT = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)
_RDF_NAME = re.compile(rf"\.({'|'.join(EXTENSIONS)})(\.(gz|bz2|xz))?\Z", re.IGNORECASE)


@dataclass
class Document:
    name: str
    """For messages."""
    base_iri: str
    size: int
    raw: Callable[[], IO[bytes]]
    origin: Input
    syntax: ox.RdfFormat = ox.RdfFormat.TRIG

    @contextmanager
    def opened(self, on_read: Callable[[int], None] = lambda size: None) -> Iterator[IO[bytes]]:
        with explained(self.name), self.raw() as raw:
            yield streams.as_utf8(streams.decompressed(streams.watched(raw, on_read)))

    def head(self) -> bytes:
        with self.opened() as stream:
            return stream.read(HEAD_BYTES)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except streams.UNREADABLE as error:
        reason = one_line(getattr(error, "strerror", None) or str(error))
        raise BadInput(f"Cannot read {name}: {reason}. Check that it is whole and readable.") from None


def documents_of(origin: Input) -> list[Document]:
    path, name = Path(origin.path), origin.name or origin.path
    if path.is_dir():
        files = [Path(file) for file in files_under(origin.path) if Path(file).is_file()]
        found = [d for file in files for d in _unpacked(file, str(file), origin) if _is_rdf(d)]
    elif path.exists() and not path.is_file():
        raise BadInput(f"{name} is a pipe or a device. Save the graph to a file and open that.")
    else:
        found = [d for d in _unpacked(path, name, origin) if d.name == name or _is_rdf(d)]
    if not found:
        raise BadInput(f"{name} holds no RDF files. Name a file, or another folder or archive.")
    for document in found:
        document.syntax = syntax_of(document.head(), document.name)
        if document.syntax == ox.RdfFormat.RDF_XML:
            _refuse_cut_xml(document)
    return found


def _refuse_cut_xml(document: Document) -> None:
    """The RDF/XML parser takes a file that breaks off for a whole one. Other faults are left to it."""
    with document.opened() as stream:
        try:
            expat.ParserCreate().ParseFile(stream)
        except expat.ExpatError as error:
            if expat.errors.messages[error.code] in _CUT_SHORT:
                raise BadInput(
                    f"{document.name}, line {error.lineno}: the XML breaks off. Get the whole file."
                ) from None


def _is_rdf(document: Document) -> bool:
    try:
        return bool(_RDF_NAME.search(document.base_iri)) or looks_like_rdf(document.head())
    except BadInput:
        return False


def _unpacked(file: Path, name: str, origin: Input) -> list[Document]:
    """The file itself, or its members if it is an archive."""
    base = origin.base_iri or file.as_uri()
    with explained(name):
        with file.open("rb") as raw:
            start = streams.decompressed(raw).read(262)
        members: list[tuple[str, int, Callable[[], IO[bytes]]]]
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = zipfile.ZipFile(file)
            members = [(m.filename, m.file_size, partial(archive.open, m)) for m in archive.infolist()]
        elif start[257:] == b"ustar":
            tar = tarfile.open(file)  # noqa: SIM115  Its members are read later; the process closes it.
            extract = cast(Callable[[tarfile.TarInfo], IO[bytes]], tar.extractfile)
            members = [(m.name, m.size, partial(extract, m)) for m in tar if m.isfile()]
        else:
            return [Document(name, base, file.stat().st_size, lambda: file.open("rb"), origin)]
    return [
        Document(f"{one_line(member)} in {name}", f"{base}/{quote(member)}", size, opener, origin)
        for member, size, opener in members
        if size and not any(map(is_hidden, Path(member).parts))
    ]
