"""Finds the RDF documents in files, folders and archives, tells their syntax, and streams them as UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import quote
from xml.parsers import expat

import pyoxigraph as ox

from triplescope.grounding.common.cache import files_under, is_hidden
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import encoding_of
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.worker_messages import Input

HEAD_BYTES = 65_536
MAX_ENTITY_CHARACTERS = 10_000
MAX_JSON_NESTING = 200
EXTENSIONS = ("ttl", "turtle", "trig", "nt", "nq", "n3", "rdf", "owl", "rdfs", "jsonld")
# TriG includes Turtle and N-Triples, and allows the relative IRIs that N-Quads does not.
TEXT_SYNTAXES = (ox.RdfFormat.TRIG, ox.RdfFormat.N_QUADS, ox.RdfFormat.N3)

_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype\s+html|html)\b", re.I | re.S)
_XML = re.compile(rb"\s*<(\?xml|!--|!DOCTYPE|[\w:.-]+\s+[\w:.-]+\s*=)")
_JSON = re.compile(rb'\s*(\[\s*)*\{\s*"|\s*(\{\s*\}|\[\s*\])\s*\Z')
_NODE = rb"(?:<[^>\s]*>|_:\S+)"
_QUAD = re.compile(rb'^%s\s+%s\s+(?:%s|".*"\S*)\s+%s\s*\.\s*$' % ((_NODE,) * 4), re.MULTILINE)
_TRIPLE = re.compile(rb'%s\s+%s\s+(?:%s|".*"\S*)\s*\.\s*' % ((_NODE,) * 3))
_ENTITY = re.compile(rb"""<!ENTITY\s+(?:%\s*)?(\S+)\s+("[^"]*"|'[^']*')""")


def is_web_page(head: bytes) -> bool:
    return bool(_WEB_PAGE.match(head[:4_096]))


def syntax_of(head: bytes, name: str) -> ox.RdfFormat:
    if is_web_page(head):
        raise BadInput(f"{name} is a web page, not RDF; perhaps a login page. Download the graph again.")
    if _XML.match(head):
        _refuse_swelling_entities(head, name)
        return ox.RdfFormat.RDF_XML
    if _JSON.match(head):
        _refuse_deep_json(head, name)
        return ox.RdfFormat.JSON_LD
    # N-Quads' parser is the faster one. If a later line proves the guess wrong, reading starts again.
    lines = [line for line in head.splitlines()[:-1][:50] if line.strip() and not line.startswith(b"#")]
    is_line_based = _QUAD.search(head) or (lines and all(map(_TRIPLE.fullmatch, lines)))
    return ox.RdfFormat.N_QUADS if is_line_based else ox.RdfFormat.TRIG


def looks_like_rdf(head: bytes) -> bool:
    """Whether a file with some other name starts with a triple."""
    try:
        syntax = syntax_of(head, "")
        if syntax == ox.RdfFormat.RDF_XML:
            return b"22-rdf-syntax-ns#" in head
        if syntax == ox.RdfFormat.JSON_LD:
            return b'"@id"' in head or b'"@context"' in head
        return bool(_QUAD.search(head) or next(ox.parse(head, ox.RdfFormat.TRIG, base_iri="file:///"), None))
    except (BadInput, SyntaxError):
        return False


def _refuse_swelling_entities(head: bytes, name: str) -> None:
    """Entities that are made of entities can grow to gigabytes."""
    sizes: dict[bytes, int] = {}
    for entity, text in _ENTITY.findall(head):
        sizes[entity] = len(text) + sum(sizes.get(inner, 0) for inner in re.findall(rb"&([^;&]+);", text))
        if sizes[entity] > MAX_ENTITY_CHARACTERS:
            raise BadInput(
                f"An XML entity in {name} expands past the limit of {MAX_ENTITY_CHARACTERS:,} characters. "
                "Write its text out, or convert the file to Turtle."
            )


def _refuse_deep_json(head: bytes, name: str) -> None:
    brackets = re.findall(rb"[][{}]", re.sub(rb'"(?:[^"\\]|\\.)*+"?', b"", head))
    if max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0) > MAX_JSON_NESTING:
        raise BadInput(
            f"{name} nests over the limit of {MAX_JSON_NESTING} deep. Flatten it, or convert it to N-Quads."
        )


# zipfile raises the last two for an encrypted member and for a method that it lacks.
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


def with_progress(stream: IO[bytes], on_read: Callable[[int], None]) -> IO[bytes]:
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


_CUT_SHORT = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)
_RDF_NAME = re.compile(rf"\.({'|'.join(EXTENSIONS)})(\.(gz|bz2|xz))?\Z", re.IGNORECASE)


@dataclass
class Document:
    """One RDF document: a file, or a member of an archive."""

    name: str
    """For messages."""
    base_iri: str
    size: int
    raw: Callable[[], IO[bytes]]
    origin: Input
    syntax: ox.RdfFormat = ox.RdfFormat.TRIG

    @contextmanager
    def opened(self, on_read: Callable[[int], None] = lambda size: None) -> Iterator[IO[bytes]]:
        with read_errors(self.name), self.raw() as raw:
            yield as_utf8(decompressed(with_progress(raw, on_read)))

    def head(self) -> bytes:
        with self.opened() as stream:
            return stream.read(HEAD_BYTES)


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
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
    with read_errors(name):
        with file.open("rb") as raw:
            start = decompressed(raw).read(262)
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
