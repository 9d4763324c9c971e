"""What a table of instances shows, and what it holds. Sessions store both under these field names."""

from enum import StrEnum

import msgspec
from msgspec.structs import replace

from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.fields import Kind

PAGE_ROWS = 200


class Figure(StrEnum):
    SUM = "sum"
    AVERAGE = "average"
    COUNT = "count"


class Period(StrEnum):
    YEAR = "year"
    MONTH = "month"
    DECADE = "decade"


class FilterKind(StrEnum):
    VALUE = "value"
    RANGE = "range"
    MISSING = "missing"
    PRESENT = "present"
    EQUALS = "equals"
    CONTAINS = "contains"


class PathStep(msgspec.Struct, frozen=True, omit_defaults=True):
    property: str
    incoming: bool = False
    class_iri: str = ""
    """Only values of this class are taken."""


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    path: tuple[PathStep, ...]
    kind: Kind = Kind.TEXT
    is_single: bool = False
    """Whether it is known that no instance has several values."""
    coverage: float = 0.0
    languages: tuple[str, ...] = ()
    range: tuple[str, str] | None = None
    """The least and greatest value, if the summary is sure of them."""
    period: Period | None = None
    """Totals by a date are by this part of it."""


class Filter(msgspec.Struct, frozen=True, omit_defaults=True):
    """An instance passes if it meets any filter of each column."""

    column: Column
    kind: FilterKind
    value: Term | None = None
    namesakes: tuple[Term, ...] = ()
    """Other nodes with the name of `value`, such as each object's own node for the year 1918."""
    text: str = ""
    """What a value must equal or contain, in any case; or the language that is missing or present."""
    low: str = ""
    high: str = ""
    """Either may be empty. A date counts up to the end of what `high` names."""
    is_open: bool = False
    """Whether `high` itself is left out."""


class Layout(msgspec.Struct, frozen=True, omit_defaults=True):
    class_iri: str
    columns: tuple[Column, ...]
    filters: tuple[Filter, ...] = ()
    sort: Column | None = None
    descending: bool = False
    offset: int = 0
    groups: tuple[Column, ...] = ()
    """With one or two, the table has totals by them in place of instances."""
    measure: Column | None = None
    aggregate: Figure = Figure.SUM

    def with_filter(self, new: Filter) -> "Layout":
        """A lower and an upper bound on one column become one range, so that both hold."""
        filters = [_one_range(old, new) or old for old in self.filters]
        if filters == list(self.filters):
            filters.append(new)
        return replace(self, filters=tuple(dict.fromkeys(filters)), offset=0)

    def toggled(self, chosen: Filter) -> "Layout":
        if chosen not in self.filters:
            return self.with_filter(chosen)
        return replace(self, filters=tuple(other for other in self.filters if other != chosen), offset=0)


def _one_range(first: Filter, second: Filter) -> Filter | None:
    for lower, upper in ((first, second), (second, first)):
        are_opposite = lower.low and upper.high and not (lower.high or upper.low)
        if are_opposite and lower.column.path == upper.column.path:
            return replace(upper, low=lower.low)
    return None


Cell = tuple[Term, ...]


class Page(msgspec.Struct, frozen=True, omit_defaults=True):
    view: Layout
    header: list[str]
    rows: list[list[Cell]]
    """The first cell is the instance, or the value of the first group."""
    labels: dict[str, str]
    total: int | None
    """The instances that pass the filters; None if the source would not count them."""
    partial: str = ""
    left_out: int = 0
    """Properties of the class that have no column."""
    warnings: tuple[str, ...] = ()
    addable: int = 0
    """The columns on offer that it lacks, with those of linked classes."""


class FacetEntry(msgspec.Struct, frozen=True):
    filter: Filter
    count: int


class Facet(msgspec.Struct, frozen=True):
    entries: list[FacetEntry]
    labels: dict[str, str]
    partial: str = ""
