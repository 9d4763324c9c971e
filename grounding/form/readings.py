"""The ways to read a form, likeliest first, and choosing among them by what they find."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.alignment import aligned
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.compiler import compile_form
from triplescope.grounding.form.corrections import corrected
from triplescope.grounding.form.linking import with_values_linked
from triplescope.grounding.form.parser import parse_form
from triplescope.grounding.form.syntax import Form
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result, found_nothing

MAX_READINGS = 6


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
            return tried[-1]
    return tried[0]


def numbered(readings: Sequence[Reading], number: int) -> Reading:
    if not 1 <= number <= len(readings):
        raise BadInput(f"The form has no reading {number}. Choose one from 1 to {len(readings)}.")
    return readings[number - 1]


async def readings_of(graph: Graph, choices: Choices, text: str) -> list[Reading]:
    found: dict[str, Reading] = {}
    for version in aligned(corrected(parse_form(text, choices.view), choices), choices):
        form, room = await with_values_linked(graph, choices, version), len(found) + MAX_READINGS
        for reading in islice(_by_cost(graph, choices, form), 3 * MAX_READINGS):
            found.setdefault(reading.sparql, reading)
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


def _by_cost(graph: Graph, choices: Choices, form: Form) -> Iterator[Reading]:
    waiting: list[tuple[float, tuple[int, ...]]] = [(0, ())]
    while waiting:
        cost, taken = heapq.heappop(waiting)
        decisions = _Decisions(taken)
        sparql, warnings = compile_form(graph, choices, form, decisions)
        yield Reading(sparql, cost, tuple(warnings))
        for place, costs in enumerate(decisions.costs[len(taken) :]):
            for option in range(1, len(costs)):
                heapq.heappush(waiting, (cost + costs[option] - costs[0], (*taken, *[0] * place, option)))
