"""Why a trial failed, as far as its rows and its ending show."""

from collections.abc import Hashable

from agent.evaluation.records import Gold
from agent.evaluation.scores import Scores, is_same, values_of
from grounding.results.result import Result, found_nothing

CORRECT = "correct"
UNSCORED = "unscored"
CAUSES = {
    CORRECT: "Correct",
    UNSCORED: "Not scored by rows",
    "no_query": "No query was given",
    "gave_up": "The model gave up",
    "no_tool_call": "The model called no tool",
    "limit": "Out of turns, tokens or time",
    "model_failed": "The model server failed",
    "source_failed": "The source failed",
    "invalid": "The query does not parse",
    "query_failed": "The query failed",
    "partial": "The result was cut short",
    "empty": "Found nothing",
    "wrong_form": "Rows for a yes or no, or the reverse",
    "wrong_order": "Right rows, wrong order",
    "duplicates": "Right rows, other duplicates",
    "extra_columns": "Extra columns",
    "missing_columns": "Missing columns",
    "extra_rows": "Extra rows",
    "missing_rows": "Missing rows",
    "wrong_values": "Other values",
}


def cause_of_ending(status: str, reason: str) -> str:
    """For a run that gave no answer."""
    if status == "no_answer":
        return "no_tool_call" if "called no tool" in reason else "limit"
    return "gave_up" if status == "cancelled" else status


def cause_of_rows(ours: Result, wanted: Result, gold: Gold, scores: Scores) -> str:
    if scores.accuracy:
        return CORRECT
    if "boolean" in (ours.kind, wanted.kind):
        return "wrong_values" if ours.kind == wanted.kind else "wrong_form"
    found, expected = _distinct_rows(ours), _distinct_rows(wanted)
    wider = len(ours.columns) - len(wanted.columns)
    signs = {
        "partial": bool(ours.partial),
        "empty": found_nothing(ours) and not (ours.rows and found_nothing(wanted)),
        "wrong_order": bool(gold.order) and is_same(ours, wanted),
        "duplicates": found == expected and len(ours.rows) != len(wanted.rows),
        "extra_columns": wider > 0 and _values(expected) <= _values(found),
        "missing_columns": wider < 0 and _values(found) <= _values(expected),
        "extra_rows": found > expected,
        "missing_rows": found < expected,
    }
    return next((cause for cause, holds in signs.items() if holds), "wrong_values")


def _distinct_rows(result: Result) -> set[frozenset[Hashable]]:
    return {frozenset(values_of(row)) for row in result.rows}


def _values(rows: set[frozenset[Hashable]]) -> set[Hashable]:
    return {value for row in rows for value in row}
