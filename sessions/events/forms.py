"""The parts of events that form mode adds: what was on offer, and each candidate's evidence."""

from typing import Literal

import msgspec

Shape = Literal["list", "some", "count", "total", "yes_or_no"]
"""What kind of answer a form gives. `some` is a list that a comparison or a rank has narrowed."""


class OfferedList(msgspec.Struct, frozen=True):
    heading: str
    form: str
    counted: str
    """The form that counts it; empty for a list of numbers."""
    is_of_a_thing: bool
    """It was found from something that the question names, and not from a whole class."""
    size: int = 0
    asked: str = ""
    """The form that says whether it has anything, if it joins two things that the question names."""
    has_its_word: bool = False
    """A word of the question, besides its names, stands for its link or class."""
    holds_a_name: bool = False
    """Another thing that the question names is among its values."""


class OfferedColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    path: str
    kind: str
    named: tuple[str, ...] = ()
    """Those of its values that the question names."""
    values: tuple[str, ...] = ()
    """All of them, if they are few."""
    example: str = ""
    group: str = ""
    """The path to group by, where each mention of a thing is a node of its own."""
    is_of_peers: bool = False
    """It holds the things that share a link with the row's own, and also that one."""


class OfferedSheet(msgspec.Struct, frozen=True):
    """A table with a column for each path from it that the question may need."""

    name: str
    table: str
    columns: tuple[OfferedColumn, ...]
    score: float


class OfferedFilter(msgspec.Struct, frozen=True):
    name: str
    tests: dict[str, str]
    """Each in words, and as a form's condition."""
    is_of_the_shown: bool
    is_a_check: bool
    """It only serves a question that wants yes or no."""


class OfferedSummary(msgspec.Struct, frozen=True):
    """A way to rank or total a list: what its form shows, and what follows the conditions."""

    heading: str
    show: str
    closing: str
    condition: str


class Operations(msgspec.Struct, frozen=True):
    """A list's form in its parts, and what may be done with it."""

    heading: str
    shown: str
    subject: str
    """Whose values it shows."""
    table: str
    conditions: tuple[str, ...]
    numbers: tuple[str, ...]
    """Those of `shown` and `subject` that are numbers, and so are not counted."""
    filters: tuple[OfferedFilter, ...]
    summaries: tuple[OfferedSummary, ...]


class Candidate(msgspec.Struct, frozen=True, omit_defaults=True):
    """One reading of a form, with its evidence. Its rows are in the source's reply to `sparql`."""

    sparql: str
    """Empty if the form could not be run."""
    in_words: str
    """Or else why it could not."""
    reading: int = 0
    shape: Shape = "list"
    columns: int = 1
    """How many the form asked for. The rest are for the reader."""
    unused: tuple[str, ...] = ()
    """The names in the question that it leaves out."""
    unfound: str = ""
    """A name that it looks for, and that the graph lacks."""
    warnings: tuple[str, ...] = ()
    is_missing: bool = False
    """It says that the graph cannot answer, or needs a class, a property or a link that the graph lacks."""
    operations: Operations | None = None
    """If it is one of the lists that were offered."""
    table: str = ""
    """The one that it selects from."""
    covers: dict[str, float] = {}
    """By word of the question, how well its tables, fields and values stand for that, from 0 to 1."""
    shows: dict[str, float] = {}
    """The same, of its columns alone."""
    renamed: int = 0
    """The names that it uses, and that only another wording of the question has."""
    counts_the_named: bool = False
    """It counts the very thing that it is given by name."""
    shows_the_named: bool = False
    """All that it shows is a thing that it is given by name."""
    idle: int = 0
    """Its conditions and links that no word of the question calls for."""
