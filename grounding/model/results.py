"""The typed result that every source returns."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from triplescope.grounding.common.text import Basis, counted
from triplescope.grounding.model.terms import Term

MAX_STEPS = 100
MAX_JOINS = 30
MAX_UNMATCHED = 100
MAX_EXPORT_CHARACTERS = 50_000


class PlanStep(msgspec.Struct, frozen=True, omit_defaults=True):
    """One pattern, or several sent together, at one source."""

    pattern: str
    source: str
    rows: int
    requests: int
    """Steps that are ready together share a request."""
    seconds: float
    how: str = ""
    """What narrowed it, such as the bindings that were sent."""


class SourceUse(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one source was asked for one query, and what it cost."""

    name: str
    requests: int = 0
    rows: int = 0
    bytes: int = 0
    """Of requests and replies; 0 for files."""
    seconds: float = 0.0
    chosen_by: str = ""
    problem: str = ""
    sent: str = ""
    """The query that met the problem."""


class Join(msgspec.Struct, frozen=True, omit_defaults=True):
    """How many of a variable's values found a match in a pattern that another source holds."""

    variable: str
    pattern: str
    from_sources: tuple[str, ...]
    to_sources: tuple[str, ...]
    offered: int
    matched: int
    unmatched: list[Term] = []
    """The first `MAX_UNMATCHED`."""

    @property
    def coverage(self) -> str:
        noun = "identifier" if self.offered == 1 else "identifiers"
        return f"{self.matched:,} of {self.offered:,} {noun} matched"


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a query over several sources was run."""

    sources: list[SourceUse]
    steps: list[PlanStep] = []
    joins: list[Join] = []
    notes: list[str] = []
    with_services: str = ""
    """The query with SERVICE clauses, if it can be written so."""

    @property
    def requests(self) -> int:
        return sum(use.requests for use in self.sources)

    @property
    def bytes(self) -> int:
        return sum(use.bytes for use in self.sources)


Row = tuple[Term | None, ...]
TRIPLE_COLUMNS = ("subject", "predicate", "object")
KEPT_ROWS = 1_000
KEPT_CHARACTERS = 1_000_000
KEPT_VALUE_CHARACTERS = 4_000


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    """A query's answer, which says whether it is complete."""

    kind: Literal["rows", "boolean", "triples"]
    columns: tuple[str, ...] = ()
    rows: list[Row] = []
    boolean: bool | None = None
    partial: str = ""
    """Why the source's reply is not the whole answer; empty when it is."""
    omitted: int = 0
    """Rows that arrived but were left out of this copy by `bounded`."""
    shortened: int = 0
    """Values that `bounded` cut short in this copy."""
    seconds: float = 0.0
    plan: Plan | None = None
    """For a query that went to several sources."""

    def __post_init__(self) -> None:
        if set(map(len, self.rows)) - {len(self.columns)}:
            raise ValueError("a row does not match the columns")

    @property
    def basis(self) -> Basis:
        return "partial" if self.partial or self.omitted else "exact"

    @property
    def row_count(self) -> int:
        return len(self.rows) + self.omitted

    @property
    def size(self) -> str:
        if self.kind == "boolean":
            return "true" if self.boolean else "false"
        return counted(self.row_count, "triple" if self.kind == "triples" else "row")

    def records(self, *required: str) -> Iterator[dict[str, Term]]:
        """Each row's bound variables, for the rows that bind all of `required`."""
        names, wanted = self.columns, set(required)
        for row in self.rows:
            record: dict[str, Any] = dict(zip(names, row, strict=True))
            if not all(row):
                record = {name: term for name, term in record.items() if term is not None}
            if not wanted or record.keys() >= wanted:
                yield record

    def column(self, name: str) -> list[Term]:
        return [record[name] for record in self.records(name)]

    def bounded(self) -> "Result":
        """A copy small enough to keep, which says what it left out."""
        rows: list[Row] = []
        characters, shortened = 0, self.shortened
        for row in self.rows[:KEPT_ROWS]:
            kept = tuple(map(_shorten, row))
            characters += sum(len(term.value) for term in kept if term)
            if characters > KEPT_CHARACTERS:
                break
            shortened += sum(new is not old for new, old in zip(kept, row, strict=True))
            rows.append(kept)
        return msgspec.structs.replace(
            self, rows=rows, omitted=self.row_count - len(rows), shortened=shortened
        )


def _shorten(term: Term | None) -> Term | None:
    if term is None or term.kind != "literal" or len(term.value) <= KEPT_VALUE_CHARACTERS:
        return term
    return msgspec.structs.replace(term, value=term.value[: KEPT_VALUE_CHARACTERS - 1] + "…")


def found_nothing(result: Result) -> bool:
    """No rows, false, or the one row that aggregates give for no rows."""
    if result.boolean or len(result.rows) > 1:
        return False
    return all(term is None or term.value in ("", "0", "0.0", "0E0") for row in result.rows for term in row)


def iris_in(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(term.value for row in rows for term in row if term and term.is_iri))


def as_count(term: Term | None) -> int:
    """An aggregate's value. Engines give it under several datatypes, or leave it unbound for no rows."""
    try:
        return int(float(term.value)) if term else 0
    except (ValueError, OverflowError):
        return 0


def row_limit_note(max_rows: int) -> str:
    return f"cut at the limit of {max_rows:,} rows"


def byte_limit_note(max_bytes: int) -> str:
    return f"cut at the limit of {max_bytes / 1e6:g} MB"
