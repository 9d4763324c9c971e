"""A diagnosis. Sessions store it, so its field names are part of their format."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from triplescope.grounding.common.text import Basis, show_count
from triplescope.grounding.sparql.tree import Edit, Severity


class Finding(msgspec.Struct, frozen=True):
    severity: Severity
    code: str
    message: str
    line: int
    column: int


class TraceStep(msgspec.Struct, frozen=True):
    """The rows that are left once this part of the query has been added."""

    text: str
    line: int
    rows: int
    basis: Basis


class Diagnosis(msgspec.Struct, frozen=True, omit_defaults=True):
    findings: list[Finding]
    trail: list[TraceStep] = []
    repaired: str | None = None
    """The repaired query. It has been run."""
    outcome: str = ""
    """What the repaired query gave, such as “3 rows”."""
    source: str = ""
    """Another source of the catalog, with which the query finds something."""
    guess: bool = False
    """The repair may ask something else than was meant."""


class Fix(NamedTuple):
    code: str
    message: str
    edits: Sequence[Edit]
    cost: float = 1.0
    """How far it strays from what was written. Below `CERTAIN`, it cannot change what was meant."""
    is_boilerplate: bool = False
    """The text that it adds is none of the user's, so the rules' faults in it are passed over."""


CERTAIN = 0.6
BLAZEGRAPH_ONLY = "blazegraph-only"
GUESS = "The repair is a guess: check that it still asks what you mean."


class Diagnostic(NamedTuple):
    code: str
    message: str
    offset: int
    fixes: list[Fix]
    is_hint: bool = False


def trace_lines(diagnosis: Diagnosis) -> list[str]:
    lines = [f"{show_count(step.rows, step.basis):>9}  {step.text}" for step in diagnosis.trail]
    return ["Rows after each part:", *lines] if len(lines) > 1 else []


def diff_lines(before: str, after: str) -> list[str]:
    """The lines that differ between two queries. Each starts with `-` or `+`."""
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm="")
    return [line for line in list(lines)[2:] if not line.startswith("@@")]


def diagnosis_lines(diagnosis: Diagnosis) -> list[str]:
    lines = [finding.message for finding in diagnosis.findings] + trace_lines(diagnosis)
    if diagnosis.repaired:
        if diagnosis.guess:
            lines.append(GUESS)
        lines += f"This repair was run and gives {diagnosis.outcome}:", diagnosis.repaired
    return lines
