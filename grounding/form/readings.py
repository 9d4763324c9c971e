"""The ways to read a form, likeliest first, and choosing among them by what they find."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.alignment import Version, aligned
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.compiler import compile_form
from triplescope.grounding.form.corrections import corrected
from triplescope.grounding.form.doubts import doubts_about
from triplescope.grounding.form.linking import with_values_linked
from triplescope.grounding.form.parser import parse_form
from triplescope.grounding.form.syntax import Form
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result, found_nothing

MAX_READINGS = 6
_AS_LIKELY = 0.08
_CUT = re.compile(r"\nORDER BY \w+\(\?(?P<key>\w+)\)\nLIMIT (?P<limit>\d+)\Z")


@dataclass(frozen=True)
class Reading:
    sparql: str
    cost: float
    """Above that of the likeliest."""
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Selection:
    """The reading that was taken, and what it found."""

    readings: list[Reading]
    chosen: Reading
    result: Result
    warnings: tuple[str, ...]


async def choose(graph: Graph, choices: Choices, text: str, number: int | None = None) -> Selection:
    """The reading of that `number`, from 1; or else the first that finds something, or else the first."""
    readings = await readings_of(graph, choices, text)
    tried: list[Selection] = []
    for reading in readings if number is None else [numbered(readings, number)]:
        result = await graph.source.run(reading.sparql)
        tried.append(Selection(readings, reading, result, reading.warnings))
        # To go on after a “no” would be to look for a way to say “yes”.
        if result.kind == "boolean" or not found_nothing(result):
            rivals = [] if number else readings[len(tried) :]
            doubts = (await _tie(graph, reading, result), await _other_answer(graph, reading, result, rivals))
            return replace(tried[-1], warnings=(*reading.warnings, *filter(None, doubts)))
    return tried[0]


async def _tie(graph: Graph, reading: Reading, result: Result) -> str:
    """LIMIT chooses blindly among rows that sort alike."""
    cut = _CUT.search(reading.sparql)
    if not cut or len(result.rows) != int(cut["limit"]) or cut["key"] not in result.columns:
        return ""
    longer = await graph.attempt(f"{reading.sparql[: cut.start('limit')]}{len(result.rows) + 1}")
    column = result.columns.index(cut["key"])
    keys = [row[column] for row in longer.rows[len(result.rows) - 1 :]] if longer else []
    if len(keys) != 2 or keys[0] != keys[1]:
        return ""
    return f"There is a tie: at least one more row has the same ?{cut['key']} as the last that is shown."


async def _other_answer(graph: Graph, reading: Reading, result: Result, rivals: Sequence[Reading]) -> str:
    """Where the question gives no reason to prefer one reading, the user should know of the other."""
    for rival in (own for own in rivals[:1] if 0 <= own.cost - reading.cost < _AS_LIKELY):
        other = await graph.attempt(rival.sparql)
        if other and not found_nothing(other) and _content(other) != _content(result):
            return "The question can be read in another way, which gives another answer. Check the query."
    return ""


def _content(result: Result) -> object:
    return result.boolean, {frozenset(row) for row in result.rows}


def numbered(readings: Sequence[Reading], number: int) -> Reading:
    if not 1 <= number <= len(readings):
        raise BadInput(f"The form has no reading {number}. Choose one from 1 to {len(readings)}.")
    return readings[number - 1]


async def readings_of(graph: Graph, choices: Choices, text: str) -> list[Reading]:
    found: dict[str, Reading] = {}
    for place, version in enumerate(aligned(corrected(parse_form(text, choices.view), choices), choices)):
        form, room = await with_values_linked(graph, choices, version.form), len(found) + MAX_READINGS
        for reading in islice(_by_cost(graph, choices, version, form), 3 * MAX_READINGS):
            found.setdefault(reading.sparql, replace(reading, cost=reading.cost + place))
            if len(found) == room:
                break
    return list(found.values())


class _Decisions:
    """Takes the given option at the first decisions and the cheapest at the rest, and notes the costs."""

    def __init__(self, taken: tuple[int, ...]) -> None:
        self._taken = taken
        self.costs: list[Sequence[float]] = []

    def __call__(self, costs: Sequence[float]) -> int:
        self.costs.append(costs)
        return self._taken[len(self.costs) - 1] if len(self.costs) <= len(self._taken) else 0


def _by_cost(graph: Graph, choices: Choices, version: Version, linked: Form) -> Iterator[Reading]:
    waiting: list[tuple[float, tuple[int, ...]]] = [(0, ())]
    while waiting:
        cost, taken = heapq.heappop(waiting)
        decisions = _Decisions(taken)
        sparql, warnings, joined = compile_form(graph, choices, linked, decisions)
        doubts = () if choices.as_written else doubts_about(version.form, choices, joined)
        yield Reading(sparql, cost, tuple(filter(None, (*warnings, version.warning, *doubts))))
        for place, costs in enumerate(decisions.costs[len(taken) :]):
            for option in range(1, len(costs)):
                heapq.heappush(waiting, (cost + costs[option] - costs[0], (*taken, *[0] * place, option)))
