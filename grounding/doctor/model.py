"""A diagnosis. Sessions store it, so its field names are part of their format."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from grounding.figures import Basis
from grounding.sparql.tree import Edit, Severity


class Finding(msgspec.Struct, frozen=True):
    severity: Severity
    code: str
    message: str
    line: int
    column: int


class Step(msgspec.Struct, frozen=True):
    """The rows that are left once this part of the query has been added."""

    text: str
    line: int
    rows: int
    basis: Basis


class Diagnosis(msgspec.Struct, frozen=True, omit_defaults=True):
    findings: list[Finding]
    trail: list[Step] = []
    repaired: str | None = None
    """It has been run."""
    outcome: str = ""
    """What that gave, such as “3 rows”."""
    source: str = ""
    """Another source of the catalog, with which the query finds something."""


class Remedy(NamedTuple):
    code: str
    message: str
    edits: Sequence[Edit]
    cost: float = 1.0
    """How far it strays from what was written. Below `CERTAIN`, it cannot change what was meant."""


CERTAIN = 0.6


class Fault(NamedTuple):
    code: str
    message: str
    offset: int
    remedies: list[Remedy]
