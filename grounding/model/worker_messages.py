"""Messages between the app and its worker: MessagePack, each behind its length."""

import struct

import msgspec

from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.reading import Files
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.summary import Summary

LENGTH = struct.Struct("!Q")
MEMORY_MB = 2_000
CONSULTED_FILE = "consulted.json"
"""In a job's folder: the fingerprints of the contexts, catalogs and imports that reading looked at."""
STORE_FOLDER, STORE_RECORD = "store", "loaded.json"
"""A store that lacks its record is built again."""
DAMAGED = "damaged"
"""The kind of a failure to read the store in the cache."""
UNWRITABLE = "urn:triplescope:term"
"""A function that gives the term written in its argument, which ends in a dot."""


class Input(msgspec.Struct, frozen=True):
    path: str
    name: str = ""
    """For messages, if not the path."""
    base_iri: str = ""
    graphs: tuple[str, ...] = ()
    lenient: bool = False
    contexts: tuple[tuple[str, str], ...] = ()
    """URLs, each with the file that stands for it."""
    fetch: bool = False


class Job(msgspec.Struct):
    """The files that a worker is to read, and the folder for what it makes of them."""

    inputs: list[Input]
    fingerprint: str
    """The fingerprint of the inputs at the time when `folder` was chosen."""
    folder: str
    downloads: str
    """The folder for the contexts and imports that are downloaded."""
    memory_mb: int
    on_disk: bool = False
    with_index: bool = False
    with_outlines: bool = False
    languages: Languages = Languages()
    latest: str = ""
    """Where the newest columnar form of these inputs is linked, whatever state of the files it is of."""


class Progress(msgspec.Struct, tag=True, frozen=True):
    stage: str
    done: float | None = None
    """From 0 to 1, if that can be told."""
    is_over: bool = False
    outline: Summary | None = None
    """A summary of what has been read so far."""

    @property
    def task(self) -> str:
        """Stages of one task follow each other; tasks run side by side."""
        return self.stage if self.stage in ("loading", "downloading") else "analysis"

    def drawn(self, cells: int) -> str:
        if self.done is None:
            return f"{self.stage}…"
        filled = int(self.done * cells)
        return f"{self.stage} {'━' * filled}{'╌' * (cells - filled)} {self.done:4.0%}"


class Spellings(msgspec.Struct):
    """What a query must know of a store to see its literals as the files wrote them."""

    marked: dict[str, set[str]] = {}
    """For each property, the datatypes of its values that the engine would have respelt."""
    tags: dict[str, str] = {}
    """The language tags that are not written in lower case, by their lower case."""
    has_long_numbers: bool = False
    """Whether a number may have more digits than the engine holds."""


class Loaded(msgspec.Struct, tag=True):
    prefixes: dict[str, str]
    remarks: list[str]
    files: Files
    base: str = ""


class Written(msgspec.Struct, tag=True):
    """One more file is in the job's folder."""

    is_last: bool = False


class Data(msgspec.Struct):
    quads: bytes
    """N-Quads."""
    graphs: list[str] = []
    """Named graphs that exist, though none of their triples may be here."""


class Run(msgspec.Struct):
    text: str
    max_rows: int
    max_bytes: int
    memory_mb: int
    data: Data | None = None
    """What to query, if not the worker's own store."""


class Rows(msgspec.Struct, tag=True):
    """Part of a result. Small parts keep decoding from holding up the screen."""

    result: Result
    more: bool


class Failed(msgspec.Struct, tag=True):
    kind: str
    message: str
    url: str = ""
    """What the worker would have needed consent to download."""
    needs_lenience: bool = False


def frame(message: msgspec.Struct) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body
