"""A diagnosis in words, for the command line and for models."""

import difflib

from grounding.doctor.model import Diagnosis
from grounding.figures import show_count

REPAIR_LEAD = "This repair was run and gives"


def trail_lines(diagnosis: Diagnosis) -> list[str]:
    lines = [f"{show_count(step.rows, step.basis):>9}  {step.text}" for step in diagnosis.trail]
    return ["Rows after each part:", *lines] if len(lines) > 1 else []


def diff_lines(before: str, after: str) -> list[str]:
    """Each starts with `-`, `+` or a space."""
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm="")
    return [line for line in list(lines)[2:] if not line.startswith("@@")]


def for_a_model(diagnosis: Diagnosis) -> list[str]:
    lines = [finding.message for finding in diagnosis.findings] + trail_lines(diagnosis)
    return lines + ([f"{REPAIR_LEAD} {diagnosis.outcome}:", diagnosis.repaired] if diagnosis.repaired else [])
