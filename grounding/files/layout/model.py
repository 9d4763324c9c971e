"""What the layouts of all syntaxes share. Offsets count the bytes of a document's text in UTF-8."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from os.path import commonprefix
from typing import Any, NamedTuple, Protocol

import pyoxigraph as ox

from triplescope.grounding.model.terms import Term

_ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_COMMENT_OR_SEPARATOR = re.compile(rb"(#[^\r\n]*)|[,;]")


class Span(NamedTuple):
    start: int
    end: int


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes = b""


@dataclass(eq=False, slots=True)
class Statement:
    """One place where a triple is written."""

    subject: Term
    property: str
    value: Term
    subject_at: int
    value_at: int
    spot: Any = None
    """What its layout needs in order to edit it. None if it cannot."""
    graph: str = ""


class Change(NamedTuple):
    """Gives a statement this property and value. With no value, it is removed."""

    statement: Statement
    property: str
    value: Term | None
    is_addition: bool = False
    """The statement stays, and its subject gains the property with this IRI as its value."""


class Wanted(NamedTuple):
    """What to look for. A layout may skip all else."""

    subjects: Collection[str]
    texts: re.Pattern[bytes] | None = None
    """Statements whose text has a match are wanted too."""
    blank_nodes: bool = False
    """So are those that may have a blank node, or a part of an annotated axiom."""


class Layout(Protocol):
    def statements(self, wanted: Wanted) -> Iterator[Statement]: ...

    def edits(self, changes: Sequence[Change]) -> Iterator[Edit]:
        """Its best attempt. The caller checks the result by parsing it."""


def edited(text: bytes, edits: Iterable[Edit]) -> bytes:
    pieces, done = [], 0
    for edit in sorted(set(edits)):
        pieces += [text[done : edit.start], edit.text]
        done = max(done, edit.end)
    return b"".join([*pieces, text[done:]])


def absolute(reference: str, base: str) -> str:
    return reference if _ABSOLUTE.match(reference) else _resolved(reference, base)


@lru_cache(maxsize=10_000)
def _resolved(reference: str, base: str) -> str:
    """By the parser's own rules, which are not quite those of `urljoin`."""
    try:
        quads = ox.parse(f"<{reference}> <a:> <a:> .", ox.RdfFormat.TURTLE, base_iri=base, lenient=True)
        return str(next(quads).subject)[1:-1]
    except (SyntaxError, ValueError, StopIteration):
        return reference


def renamed(written: str, old: str, new: str) -> str:
    """`new`, abbreviated as `old` was, if only the last word of the IRI differs. Otherwise empty."""
    same = len(commonprefix([old, new]))  # noqa: RUF071  They are not paths.
    tail = old[same:]
    if written.endswith(tail) and re.fullmatch(r"[\w-]*", tail + new[same:]):
        return written.removesuffix(tail) + new[same:]
    return ""


def respelt(text: str, pieces: Iterable[str], read: Callable[[str], str], write: Callable[[str], str]) -> str:
    """The text, with each character escaped or not as it was in the `pieces` of the one that it replaces."""
    spellings = {read(piece): piece for piece in pieces}
    return "".join(spellings.get(character) or write(character) for character in text)


def without(text: bytes, items: Sequence[Span], removed: Collection[int]) -> Iterator[Edit]:
    """Takes some items out of a list, each with one separator. Comments stay, and so must one item."""
    gaps = [Span(before.end, after.start) for before, after in pairwise(items)]
    staying = set()
    for before, after in pairwise(sorted(set(range(len(items))).difference(removed))):
        # Of the gaps between two items that stay, one that ends a line keeps the lines as they were.
        ends_line = (gap for gap in gaps[before:after] if re.search(rb"[\r\n]", text[gap.start : gap.end]))
        staying.add(next(ends_line, gaps[before]))
    yield from (Edit(*items[number]) for number in removed)
    for gap in set(gaps) - staying:
        between = text[gap.start : gap.end]
        yield Edit(*gap, _COMMENT_OR_SEPARATOR.sub(rb"\1", between) if b"#" in between else b"")


def line_start(text: bytes, at: int) -> int:
    start = text.rfind(b"\n", 0, at) + 1
    return max(start, text.rfind(b"\r", start, at) + 1)


def space_before(text: bytes, at: int) -> bytes:
    """The line end and indent before what starts a line; otherwise one space."""
    start = line_start(text, at)
    if text[start:at].strip():
        return b" "
    return line_end(text) + text[start:at]


def line_end(text: bytes) -> bytes:
    found = re.search(rb"\r\n?|\n", text)
    return found[0] if found else b"\n"


def erased(text: bytes, span: Span) -> Edit:
    """Removes the span, and its line if nothing else is on it."""
    start, rest = line_start(text, span.start), re.compile(rb"[ \t]*(\r\n?|\n|\Z)").match(text, span.end)
    return Edit(start, rest.end()) if rest and not text[start : span.start].strip() else Edit(*span)
