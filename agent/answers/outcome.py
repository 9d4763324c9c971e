"""Whether a run found nothing, and what it tried. Both follow from events that old sessions have too."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from triplescope.agent.llm.protocol import parse_arguments
from triplescope.grounding.model import results
from triplescope.grounding.model.results import Result
from triplescope.grounding.sparql.parser import parse
from triplescope.sessions.events import RunFinished, ToolCall, ToolFinished

_ZERO_FOR_NO_ROWS = ("COUNT", "SUM", "AVG")


class Attempt(NamedTuple):
    tool: str
    text: str
    """The query, the form, or the call's arguments."""
    outcome: str


def is_empty(sparql: str, result: Result | None) -> bool:
    """No rows, or the one row that aggregates give for none. A “no” is an answer, and so is a stored zero."""
    if result is None or result.kind == "boolean" or not results.found_nothing(result):
        return False
    if not any(term and term.value for row in result.rows for term in row):
        return True
    query = parse(sparql).query
    return query is not None and any(node.op in _ZERO_FOR_NO_ROWS for node in query.walk())


def found_nothing(end: RunFinished | None, result: Result | None) -> bool:
    """Whether a run ended on a query that has no rows, or by saying that the graph cannot answer."""
    if end is None or end.status != "answered":
        return False
    return is_empty(end.sparql, result) if end.sparql else bool(end.form)


def attempts(calls: Iterable[tuple[ToolCall, ToolFinished]]) -> list[Attempt]:
    """The calls that ran, without repeats, each with its outcome."""
    found: dict[str, Attempt] = {}
    for call, end in calls:
        if end.refused or call.name in ("cancel", "choose_form"):
            continue
        given = parse_arguments(call.arguments) or {}
        shown = given.get("form") or end.sparql or given.get("sparql") or ", ".join(map(str, given.values()))
        text = " ".join(re.sub(r"(?i)PREFIX\s+\S*\s*<[^>]*>", "", str(shown)).split())
        outcome = end.headline
        if end.code == "empty" and len(end.readings) > 1 and not given.get("reading"):
            outcome += f" in each of {len(end.readings)} readings"
        found.setdefault(text if end.sparql else f"{call.name} {text}", Attempt(call.name, text, outcome))
    return list(found.values())
