"""Finds the RDF documents in files, folders and archives, and says why each other file is left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import quote

import pyoxigraph as ox

from triplescope.grounding.common.cache import file_state, is_hidden, walk
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.files.archives import Opener, is_archive, members_of
from triplescope.grounding.files.streams import as_utf8, decompressed, read_errors, watched
from triplescope.grounding.files.syntax import HEAD_BYTES, is_mostly_triples, is_trix, looks_like_rdf
from triplescope.grounding.files.xml_text import normalised
from triplescope.grounding.model.reading import Skipped
from triplescope.grounding.model.spec import GRAPH_FILE_NAME
from triplescope.grounding.model.worker_messages import Input

MAX_ARCHIVE_DEPTH = 4
MAX_MEMBERS = 1_000_000
HIDDEN, NOT_RDF, CONTEXT_ALONE = "hidden", "not RDF", "a JSON-LD context, with no data"
_BACKED_UP, _EMPTY, _REPLACED = "a backup", "empty", "replaced later in the archive"
_TRIX, _BAD_START = "TriX, which is not read", "its first line is not RDF; --lenient reads the rest"

_BACKUP = re.compile(r"(~|\.(bak|backup|orig|old|rej|save|swp)\d*|(^|/)#[^/]*#)\Z", re.IGNORECASE)
_UNFINISHED = re.compile(r"\.(tmp|part|crdownload)\Z", re.IGNORECASE)
# These are zip archives, and OpenDocument's hold some RDF about themselves.
_OFFICE = re.compile(r"\.(od[tspg]|docx|xlsx|pptx)\Z", re.IGNORECASE)


@dataclass
class Document:
    """A file, or a member of an archive."""

    path: str
    """The path under which it is listed among the files that were read."""
    name: str
    """For messages."""
    base_iri: str
    size: int
    raw: Opener
    origin: Input
    syntax: ox.RdfFormat = ox.RdfFormat.TRIG
    prefixes: dict[str, str] = field(default_factory=dict)
    """Prefixes that it declares and its parser does not report."""
    has_bad_terms: bool = False
    """It parses only leniently, and its terms are repaired as they are read."""
    hyphenated: Counter[str] = field(default_factory=Counter)
    """The uses of language tags such as pt_BR, which have a hyphen in the copy that is read."""
    is_converted: bool = False
    """Whether it is read from a converted copy, whose line numbers are not the user's."""
    may_import: bool = False
    """Whether its text mentions owl:imports. It is set as the document is read."""
    original: Opener | None = None
    """The user's own text, if it is read from a copy."""
    state: tuple[int, ...] = ()
    """Its file's size, times and inode. Empty if its quads, or the remarks on them, depend on more."""
    renames_blank_nodes: bool = True
    number: int = 0
    """Tells its quads and blank nodes from those of the others."""

    @classmethod
    def of_file(cls, file: Path, origin: Input, name: str = "", base_iri: str = "") -> "Document":
        name = name or well_formed(str(file))
        with read_errors(name):
            base_iri, size = base_iri or file.as_uri(), file.stat().st_size
            return cls(name, name, base_iri, size, _opener(file), origin, state=file_state(str(file)))

    @contextmanager
    def opened(self, on_read: Callable[[bytes], None] | None = None) -> Iterator[IO[bytes]]:
        """A stream of the document's text in UTF-8. `on_read` sees the bytes as they are stored."""
        with read_errors(self.name), self.raw() as raw:
            stream = as_utf8(decompressed(watched(raw, on_read) if on_read else raw))
            yield normalised(stream, self.name) if self.syntax == ox.RdfFormat.RDF_XML else stream

    def head(self) -> bytes:
        with self.opened() as stream:
            return stream.read(HEAD_BYTES)

    def whole(self, max_bytes: int) -> bytes:
        with self.opened() as stream:
            data = stream.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise BadInput(
                f"{self.name} is over the limit of {max_bytes / 1e6:,.0f} MB for its syntax. "
                "Raise memory_mb under [limits] in the settings, or convert it to N-Triples."
            )
        return data

    def text(self, max_bytes: int) -> str:
        """The whole text, with plain line endings."""
        data = self.whole(max_bytes)
        try:
            return re.sub(r"\r\n?", "\n", decode(data)) + "\n"
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise BadInput(f"{self.name} is not in UTF-8 (see line {line}). Save it as UTF-8.") from None

    def use_copy(self, file: Path) -> None:
        """From now on it is read from this corrected or converted copy."""
        self.original = self.original or self.raw
        self.raw, self.size, self.state = _opener(file), file.stat().st_size, ()

    def parse(self, stream: IO[bytes], *, lenient: bool = False) -> ox.QuadParser:
        lenient = lenient or self.has_bad_terms
        return ox.parse(
            stream,
            self.syntax,
            base_iri=self.base_iri,
            rename_blank_nodes=self.renames_blank_nodes,
            lenient=lenient,
        )


def _opener(file: Path) -> Opener:
    return lambda: file.open("rb")


class Finder:
    """Goes through what was opened. Each file ends in `documents` or in `skipped`."""

    def __init__(self, temp_dir: Path) -> None:
        self._temp_dir = temp_dir
        self._files: dict[tuple[int, int], str] = {}
        self._members_seen = 0
        self.documents: list[Document] = []
        self.skipped: list[Skipped] = []
        self.members: dict[str, Document] = {}
        """All that archives hold, RDF or not, by base IRI."""

    def add(self, origin: Input) -> None:
        path, name = Path(origin.path), origin.name or origin.path
        documents, skipped = len(self.documents), len(self.skipped)
        is_new = True
        if path.is_dir():
            for file, why_not in walk(origin.path):
                if why_not := why_not or _unwanted(file):
                    self.skipped.append(Skipped(well_formed(file), why_not))
                elif self._is_new(Path(file), well_formed(file)):
                    self._take(Document.of_file(Path(file), origin))
                else:
                    is_new = False
        elif path.exists() and not path.is_file():
            raise BadInput(f"{name} is a device. Name a file, a folder or a pipe.")
        elif is_new := self._is_new(path, name):
            self._take(Document.of_file(path, origin, name, origin.base_iri), is_named=True)
        if is_new and len(self.documents) == documents:
            others = f" ({in_brief(self.skipped[skipped:])})" if self.skipped[skipped:] else ""
            raise BadInput(f"{name} holds no RDF files{others}. Name a file, or another folder or archive.")

    def _is_new(self, file: Path, name: str) -> bool:
        """Whether the file is met for the first time. Reading it twice would double its blank nodes."""
        with read_errors(name):
            found = file.stat()
        first = self._files.get((found.st_dev, found.st_ino))
        if first not in (None, name):
            self.skipped.append(Skipped(name, f"the same file as {first}"))
        self._files.setdefault((found.st_dev, found.st_ino), name)
        return first is None

    def _take(self, document: Document, depth: int = 0, *, is_named: bool = False) -> None:
        is_expected = is_named or bool(GRAPH_FILE_NAME.search(document.path))
        try:
            with read_errors(document.name), document.raw() as raw:
                start = decompressed(raw).read(262)
            why_not = "" if is_archive(start) or is_named else _why_not_rdf(document, start)
        except BadInput:
            if is_expected:
                raise
            start, why_not = b"", "not readable as text"
        if is_archive(start) and depth >= MAX_ARCHIVE_DEPTH:
            why_not = f"an archive nested over the limit of {MAX_ARCHIVE_DEPTH} deep"
        if why_not:
            self.skipped.append(Skipped(document.path, why_not))
        elif is_archive(start):
            self._unpack(document, start, depth)
        else:
            self.documents.append(document)

    def _unpack(self, archive: Document, start: bytes, depth: int) -> None:
        with read_errors(archive.name):
            members = {}
            for member in members_of(archive.raw, start, self._temp_dir):
                self._members_seen += 1
                if self._members_seen > MAX_MEMBERS:
                    raise BadInput(f"{archive.name} is over the limit of {MAX_MEMBERS:,} files. Split it.")
                inner = well_formed(str(PurePosixPath(member.name))).lstrip("/")
                if inner in members:
                    self.skipped.append(Skipped(f"{archive.path}/{inner}", _REPLACED))
                members[inner] = member
        for inner, member in members.items():
            path = f"{archive.path}/{inner}"
            why_not = HIDDEN if any(map(is_hidden, inner.split("/"))) else _unwanted(inner)
            if why_not or member.raw is None:
                self.skipped.append(Skipped(path, why_not or "a link"))
                continue
            name, base = f"{one_line(inner)} in {archive.name}", f"{archive.base_iri}/{quote(inner)}"
            self.members[base] = Document(path, name, base, member.size, member.raw, archive.origin)
            self._take(self.members[base], depth + 1)


def _unwanted(path: str) -> str:
    kinds = ((_BACKUP, _BACKED_UP), (_UNFINISHED, "an unfinished file"), (_OFFICE, NOT_RDF))
    return next((reason for pattern, reason in kinds if pattern.search(path)), "")


def _why_not_rdf(document: Document, start: bytes) -> str:
    named = GRAPH_FILE_NAME.search(document.path)
    if is_trix(start):
        return _TRIX
    if (named and named["syntax"]) or looks_like_rdf(head := document.head()):
        return ""
    if is_mostly_triples(head):
        return "" if document.origin.lenient else _BAD_START
    return NOT_RDF if start else _EMPTY


def may_hold_triples(entry: Skipped) -> bool:
    """Whether the graph may lack something because this file was skipped."""
    is_repeat = entry.reason.startswith(("the same file as", "the same folder as"))
    if is_repeat or entry.reason in (HIDDEN, NOT_RDF, CONTEXT_ALONE, _BACKED_UP, _EMPTY, _REPLACED):
        return False
    if entry.reason in (_TRIX, _BAD_START):
        return True
    # It could not be looked into, so only its name can tell. A folder's has no ending.
    name = PurePosixPath(_UNFINISHED.sub("", entry.path))
    is_unfinished = str(name) != entry.path
    may_be_folder = not (name.suffix or is_unfinished)
    return may_be_folder or name.suffix in (".json", ".xml") or bool(GRAPH_FILE_NAME.search(name.name))


def in_brief(skipped: list[Skipped], most: int = 4) -> str:
    """Some skipped files with their reasons. Those that might have been RDF come first."""
    ranked = sorted(skipped, key=lambda entry: (entry.reason == HIDDEN, entry.reason == NOT_RDF))
    names = [f"{one_line(PurePosixPath(entry.path).name, 60)}: {entry.reason}" for entry in ranked[:most]]
    return "; ".join(names) + (f"; and {len(skipped) - most:,} more" if len(skipped) > most else "")
