"""How a federated query was answered. Sessions store it, so its field names are part of their format."""

import msgspec

from grounding.terms import Term

MAX_STEPS = 100
MAX_JOINS = 30
MAX_UNMATCHED = 100
MAX_EXPORT_CHARACTERS = 50_000


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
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
    sources: list[SourceUse]
    steps: list[Step] = []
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
