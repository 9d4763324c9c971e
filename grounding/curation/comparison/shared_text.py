"""Reads two versions of one large file so that the statements which both have are parsed only once.

The texts are cut into statements, and sorted into three documents: what both have, what only the old one has,
and what only the new one has. In Turtle a cut is a guess. So a directive follows each, which is a syntax
error inside a statement, and shows up in a literal if it is inside a string. On any doubt the caller reads
both files whole.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from triplescope.grounding.common.cache import COLUMNS_FILE
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files.column_writer import write_columns
from triplescope.grounding.files.columns import Columns
from triplescope.grounding.files.documents import Document
from triplescope.grounding.files.reader import MENTIONS_IMPORTS
from triplescope.grounding.files.staging import Staging
from triplescope.grounding.model.reading import Files, Reading
from triplescope.grounding.model.worker_messages import Input, Job
from triplescope.grounding.sources.worker.child import Child
from triplescope.grounding.sources.worker.reading import reader_for

SHARED, ONLY_OLD, ONLY_NEW = range(3)
"""The numbers of the three documents."""
_STAGE = "reading both versions"
_TEXT_A_MEGABYTE = 100_000
_LONGEST_HEAD = 1_000_000
_CUT = "urn:triplescope:cut"
_AFTER_CUT = f"@prefix triplescope-cut: <{_CUT}> .\n".encode()
_GAP = rb"(?:\s|#[^\r\n]*+)*+"
# In lower case. Each starts with its word, for which Python's search is quick.
_DIRECTIVES = (
    re.compile(rb"prefix(?<![\w:/-]prefix)%s[^\s:#]*+:%s<" % (_GAP, _GAP)),
    re.compile(rb"base(?<![\w:/-]base)%s<" % _GAP),
)


class _Version(NamedTuple):
    head: bytes
    """All up to the end of the last directive."""
    statements: list[bytes]
    """Without their `ending`."""
    ending: bytes
    tail: bytes
    prefixes: dict[str, str]
    base: str

    def text_of(self, statements: Iterable[bytes], after_each: bytes) -> bytes:
        return (self.ending + after_each).join([*statements, b""])


def read_together(child: Child, jobs: tuple[Job, Job], columns: Columns) -> list[Reading] | None:
    """Attaches the three documents' columnar form as `both_forms`. None if the files must be read whole."""
    if not all(map(_is_new_large_file, jobs)):
        return None
    child.report(_STAGE)
    try:
        readers = [reader_for(child, columns.temp_dir, _STAGE, job.inputs) for job in jobs]
        if any(len(reader.documents) != 1 or reader.remarks for reader in readers):
            return None
        old, new = (reader.documents[0] for reader in readers)
        prefixes = _write_documents(old, new, columns.temp_dir, child.job.memory_mb * _TEXT_A_MEGABYTE)
        if prefixes is None:
            return None
        inputs = [Input(str(_file(columns.temp_dir, n, new)), base_iri=new.base_iri) for n in range(3)]
        reader = reader_for(child, columns.temp_dir, _STAGE, inputs)
        for document in reader.documents:
            document.renames_blank_nodes = False
        reader.feed_parts(Staging(columns, shares_blank_nodes=True).load)
    except (BadInput, SyntaxError):  # Reading each whole will name the line, if a file is at fault.
        return None
    if any(document.syntax != new.syntax for document in reader.documents):
        return None
    readings = [Reading(declared, [], Files(), {}, [], {}, {}) for declared in prefixes]
    write_columns(columns, columns.temp_dir / COLUMNS_FILE, readings[1], ())
    columns.attach(columns.temp_dir / COLUMNS_FILE, "both_forms")
    return None if columns.rows(f"FROM both_forms.terms WHERE contains(text, '{_CUT}') LIMIT 1") else readings


def _is_new_large_file(job: Job) -> bool:
    """Where the cache has a version already, it is quicker to read just the other."""
    if not job.on_disk or len(job.inputs) != 1 or Path(job.folder, COLUMNS_FILE).exists():
        return False
    return Path(job.inputs[0].path).is_file() and not job.inputs[0].graphs


def _file(folder: Path, number: int, like: Document) -> Path:
    return folder / f"text-{number}.{like.syntax.file_extension}"


def _write_documents(old: Document, new: Document, folder: Path, most: int) -> list[dict[str, str]] | None:
    """Gives the prefixes of each version. Relative IRIs are resolved as in the new one."""
    is_turtle = new.syntax == ox.RdfFormat.TRIG
    if old.syntax != new.syntax or not (is_turtle or new.syntax == ox.RdfFormat.N_QUADS):
        return None
    if old.is_converted or new.is_converted:
        return None
    before = _version(old.whole(most), new.base_iri, is_turtle=is_turtle)
    after = _version(new.whole(most), new.base_iri, is_turtle=is_turtle)
    if not (before and after) or before.base != after.base:
        return None
    shared = _stated_once(before.statements) & _stated_once(after.statements)
    mark = _AFTER_CUT if is_turtle else b""
    agreed = sorted(before.prefixes.items() & after.prefixes.items())
    head = "".join(f"@prefix {name}: <{namespace}> .\n" for name, namespace in agreed)
    with _file(folder, SHARED, new).open("wb") as out:
        out.write(f"@base <{after.base}> .\n{head}".encode() + mark if is_turtle else b"")
        out.write(after.text_of(filter(shared.__contains__, after.statements), mark))
    for number, version in ((ONLY_OLD, before), (ONLY_NEW, after)):
        own = version.text_of((text for text in version.statements if text not in shared), mark)
        _file(folder, number, new).write_bytes(version.head + mark + own + version.tail)
    return [before.prefixes, after.prefixes]


def _stated_once(statements: list[bytes]) -> set[bytes]:
    """A statement with [] in it means more each time that it is repeated."""
    distinct = set(statements)
    if len(distinct) == len(statements):
        return distinct
    return {text for text, count in Counter(statements).items() if count == 1}


def _version(text: bytes, base: str, *, is_turtle: bool) -> _Version | None:
    if b"imports" in text and MENTIONS_IMPORTS.search(text):
        return None
    if not is_turtle:
        *lines, tail = text.split(b"\n")
        return _Version(b"", lines, b"\n", tail, {}, base)
    ending, lower = b".\r\n" if b".\r\n" in text[:_LONGEST_HEAD] else b".\n", text.lower()
    last = max((found.end() for pattern in _DIRECTIVES for found in pattern.finditer(lower)), default=0)
    size = text.find(ending, last) + len(ending)
    if not last < size <= _LONGEST_HEAD:
        return None
    parser = ox.parse(text[:size], ox.RdfFormat.TRIG, base_iri=base)
    deque(parser, maxlen=0)
    *statements, tail = text[size:].split(ending)
    if b'"""' in text:
        *statements, tail = _with_whole_strings([*statements, tail], ending)
    return _Version(text[:size], statements, ending, tail, parser.prefixes, parser.base_iri or base)


def _with_whole_strings(pieces: list[bytes], ending: bytes) -> Iterator[bytes]:
    """Joins again what seems to have been cut inside a long string."""
    held: list[bytes] = []
    quotes = 0
    for piece in pieces:
        held.append(piece)
        quotes += piece.count(b'"""')
        if quotes % 2 == 0:
            yield ending.join(held)
            held = []
    if held:
        yield ending.join(held)
