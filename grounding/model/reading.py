"""The account of how a graph's files were read. Sessions store it as part of the summary."""

from typing import Literal

import msgspec

from triplescope.grounding.common.text import one_line


class Skipped(msgspec.Struct, frozen=True):
    path: str
    reason: str


class BadTerm(msgspec.Struct, frozen=True):
    """An IRI or language tag that is not valid, and what lenient reading made of it."""

    kind: Literal["iri", "language"]
    written: str
    kept: str

    def __str__(self) -> str:
        change = "" if self.kept == self.written else f" as {one_line(self.kept, 100)}"
        return f"“{one_line(self.written, 80)}”{change}"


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

    @property
    def gaps(self) -> list[str]:
        """What a verdict on these files does not cover."""
        return [f"Not checked: {what}, which --lenient skipped." for what in self.bad_statements]

    def __add__(self, other: "Files") -> "Files":
        return Files(*(getattr(self, field) + getattr(other, field) for field in self.__struct_fields__))
