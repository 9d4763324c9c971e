"""The account of how a graph's files were read. Sessions store it as part of the summary."""

from pathlib import Path
from typing import Literal

import msgspec

from triplescope.grounding.common.cache import CONFIRMED_FILE, is_recent
from triplescope.grounding.common.text import one_line, some_of


class Skipped(msgspec.Struct, frozen=True):
    path: str
    reason: str


class BadTerm(msgspec.Struct, frozen=True):
    """An IRI or language tag that is not valid, and what lenient reading made of it."""

    kind: Literal["iri", "language"]
    written: str
    kept: str
    uses: int = 0
    """How often it occurs; 0 in what an earlier release stored."""

    def __str__(self) -> str:
        change = "" if self.kept == self.written else f" as {one_line(self.kept, 100)}"
        return f"“{one_line(self.written, 80)}”{change}"


class Downloaded(msgspec.Struct, frozen=True):
    """A context or an import that was read from its copy in the cache."""

    url: str
    folder: str


class Files(msgspec.Struct, frozen=True, omit_defaults=True):
    """Every file of a source is in `read` or `skipped`. An archive's member is `ARCHIVE/MEMBER`."""

    read: list[str] = []
    skipped: list[Skipped] = []
    bad_terms: list[BadTerm] = []
    """The first 200."""
    not_fetched: list[str] = []
    """The URLs of imports that were left out for want of consent to download them."""
    bad_statements: list[str] = []
    """For each file that lenient reading left some out of, how many and where."""
    left_out: list[str] = []
    """Other data that was not read: values that JSON-LD drops, and skipped files that may hold triples."""
    downloaded: list[Downloaded] = []

    @property
    def gaps(self) -> list[str]:
        """What a verdict on these files does not cover."""
        gaps = [f"Not checked: {what}, which --lenient skipped." for what in self.bad_statements]
        gaps += (f"Not checked: {what}" for what in self.left_out)
        if old := [one.url for one in self.downloaded if not is_recent(Path(one.folder, CONFIRMED_FILE))]:
            gaps.append(
                f"Not checked: {some_of(old)} as it is now. Its server has not confirmed the downloaded copy "
                "in the last day. Renew it with --fetch, or keep a copy of your own with --context URL=FILE."
            )
        return gaps

    def __add__(self, other: "Files") -> "Files":
        return Files(*(getattr(self, field) + getattr(other, field) for field in self.__struct_fields__))


class KnownFile(msgspec.Struct, frozen=True):
    """All that reading a file gave besides its quads, so that it need not be read while it is unchanged."""

    state: tuple[int, ...]
    number: int
    media_type: str
    prefixes: dict[str, str]
    base: str
    tags: dict[str, int]
    """How often each spelling of a language tag occurs."""
    may_import: bool
    ontology: str | None = None
    """The IRI of the one that it starts by declaring, or empty. None if that was not looked for."""


class Reading(msgspec.Struct, frozen=True):
    """What the pass that made a graph's columnar form found. It is kept only in the cache."""

    prefixes: dict[str, str]
    remarks: list[str]
    files: Files
    tags: dict[str, str]
    """The language tags that are not written in lower case, by their lower case."""
    unselected: list[str]
    """The named graphs that were left out."""
    ontology_sizes: dict[str, int]
    known: dict[str, KnownFile]
    """By base IRI."""
