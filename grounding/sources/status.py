"""The state that a source is in. Sessions store it, so its field names are part of their format."""

from typing import Literal

import msgspec

from grounding.figures import Basis, show_count
from grounding.schema.model import NamedGraph
from grounding.text import counted, duration

_CHECKS_DRAWN = 20


class Traits(msgspec.Struct, frozen=True):
    engine: str
    latency: float | None
    """Seconds for a one-row query."""
    row_cap: int | None
    rows_seen: int
    """The longest reply of the probe; with no cap found, any cap is higher."""
    features: dict[str, bool]
    text_search: str
    transport: str

    def lines(self) -> list[tuple[str, str]]:
        lacking = [name for name, works in self.features.items() if not works]
        cap = f"{self.row_cap:,}, paged past" if self.row_cap else f"none up to {self.rows_seen:,}"
        return [
            ("engine", self.engine or "does not say"),
            ("latency", "unknown" if self.latency is None else duration(self.latency)),
            ("row cap", cap if self.row_cap or self.rows_seen else "unknown"),
            (
                "SPARQL 1.1",
                f"lacks {', '.join(lacking)}" if lacking else f"all {len(self.features)} probed features",
            ),
            ("text search", f"{self.text_search}'s works" if self.text_search else "none found"),
            *([("transport", "SPARQLWrapper")] if self.transport == "sparqlwrapper" else []),
        ]


class Availability(msgspec.Struct, frozen=True):
    answered: list[bool]
    """For each check, oldest first."""
    since: str

    def __str__(self) -> str:
        marks = "".join("▪" if up else "✗" for up in self.answered[-_CHECKS_DRAWN:])
        return f"{marks} {sum(self.answered)} of {counted(len(self.answered), 'check')} since {self.since}"


class Status(msgspec.Struct, frozen=True, omit_defaults=True):
    state: Literal["idle", "loading", "ready", "failed"]
    triples: int = 0
    basis: Basis = "exact"
    error: str = ""
    graphs: list[NamedGraph] = []
    traits: Traits | None = None
    availability: Availability | None = None

    @property
    def size(self) -> str:
        return show_count(self.triples, self.basis)

    @property
    def size_in_words(self) -> str:
        return f"{self.size} {'triple' if self.triples == 1 else 'triples'}"

    def details(self) -> list[tuple[str, str]]:
        record = [("answered", str(self.availability))] if self.availability else []
        return [*(self.traits.lines() if self.traits else ()), *record]
