"""What a table of instances shows, and what it holds. Sessions store both under these field names."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from triplescope.grounding.model.terms import Term

PAGE_ROWS = 200
Kind = Literal["text", "link", "number", "date"]
Aggregate = Literal["sum", "average", "count"]


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    property: str
    incoming: bool = False
    class_iri: str = ""
    """Only values of this class are taken."""


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    path: tuple[Step, ...]
    kind: Kind = "text"
    is_single: bool = False
    """Whether no instance is known to have several values."""
    coverage: float = 0.0
    languages: tuple[str, ...] = ()
    range: tuple[str, str] | None = None
    """The least and greatest value, if there are too many to list."""


class Filter(msgspec.Struct, frozen=True, omit_defaults=True):
    """An instance passes if it meets any filter of each column."""

    column: Column
    kind: Literal["value", "range", "missing", "present", "contains"]
    value: Term | None = None
    namesakes: tuple[Term, ...] = ()
    """Other nodes that read as `value` does, such as each object's own node for the year 1918."""
    text: str = ""
    """What a value must contain; or the language that is missing or present."""
    low: str = ""
    high: str = ""
    """Either may be empty. A date counts up to the end of what `high` names."""
    is_open: bool = False
    """Whether `high` itself is left out."""


class View(msgspec.Struct, frozen=True, omit_defaults=True):
    class_iri: str
    columns: tuple[Column, ...]
    filters: tuple[Filter, ...] = ()
    sort: Column | None = None
    descending: bool = False
    offset: int = 0
    groups: tuple[Column, ...] = ()
    """With one or two, the table has totals by them in place of instances."""
    measure: Column | None = None
    aggregate: Aggregate = "sum"

    def toggled(self, one: Filter) -> "View":
        others = tuple(other for other in self.filters if other != one)
        return replace(self, filters=others if one in self.filters else (*others, one), offset=0)


Cell = tuple[Term, ...]


class Table(msgspec.Struct, frozen=True, omit_defaults=True):
    view: View
    header: list[str]
    rows: list[list[Cell]]
    """The first cell is the instance, or the value of the first group."""
    labels: dict[str, str]
    total: int | None
    """The instances that pass the filters; None if the source would not count them."""
    partial: str = ""
    left_out: int = 0
    """Properties of the class that have no column."""


class FacetEntry(msgspec.Struct, frozen=True):
    filter: Filter
    count: int


class Facet(msgspec.Struct, frozen=True):
    entries: list[FacetEntry]
    labels: dict[str, str]
    partial: str = ""
