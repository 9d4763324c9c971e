"""The ways to read a form, likeliest first, and choosing among them by what they find."""

import heapq
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.joins import Joiner
from triplescope.grounding.form.linking import ELSEWHERE, ValueLinker
from triplescope.grounding.form.meaning import after_joins, before_joins, for_reading
from triplescope.grounding.form.names import Decisions
from triplescope.grounding.form.parser import Unanswerable, parse_form
from triplescope.grounding.form.variants import variants_of
from triplescope.grounding.model.results import KEPT_ROWS, Result, found_nothing
from triplescope.grounding.query.checks import non_numbers, tie_at_limit
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.routes import Router
from triplescope.grounding.query.selection import Selection, rewritten
from triplescope.grounding.query.view import View
from triplescope.grounding.query.words import in_words

MAX_READINGS = 6
_MAX_TRIES = 18
_AS_LIKELY = 0.08
_VARIANT = 0.9
_WITH_VARIANTS = 2


class NotInGraph(Exception):
    """The form says that the graph cannot answer, or asks yes or no of a name that it lacks."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class Reading:
    selection: Selection
    """The form's columns come first, and then those that are added for the reader."""
    sparql: str
    in_words: str
    cost: float
    """Above that of the likeliest."""
    warnings: tuple[str, ...]
    unfound: tuple[str, ...]
    """The names that it looks for, and that are nowhere in the graph."""
    number: int = 0
    """Its place among the form's readings, from 1."""


@dataclass(frozen=True)
class Taken:
    """The reading that was taken, and what it found."""

    reading: Reading
    result: Result
    warnings: tuple[str, ...]


async def readings_of(
    view: View, text: str, named: Sequence[Match] = (), interest: Callable[[Field], float] = lambda _: 0
) -> list[Reading]:
    """The first is the form as written. `named` and `interest` are the question's, and only settle ties."""
    linker, found = ValueLinker(view, named), dict[str, Reading]()
    async for selection, cost, warnings in _selections(view, text, linker, interest):
        if selection.is_yes_or_no and linker.unfound:
            raise NotInGraph(f"I found nothing called “{linker.unfound[0]}”.", linker.unfound[0])
        shown = for_reading(selection)
        sparql = await to_sparql(view, shown)
        words = in_words(selection, linker.labels)
        warned = tuple(dict.fromkeys(warnings))
        found.setdefault(sparql, Reading(shown, sparql, words, cost, warned, tuple(linker.unfound)))
    ranked = sorted(found.values(), key=lambda reading: reading.cost)[:MAX_READINGS]
    return [replace(reading, number=number) for number, reading in enumerate(ranked, start=1)]


async def selection_of(view: View, text: str, linker: ValueLinker) -> Selection:
    """The likeliest reading alone."""
    decisions = Decisions()
    return await _read(view, text, linker, Joiner(Router(view), decisions, lambda _: 0), decisions)


async def _selections(
    view: View, text: str, linker: ValueLinker, interest: Callable[[Field], float]
) -> AsyncIterator[tuple[Selection, float, list[str]]]:
    """Each combination of decisions, cheapest first, with the variants of the first few."""
    router = Router(view)
    waiting: list[tuple[float, tuple[int, ...]]] = [(0, ())]
    for tried in range(_MAX_TRIES):
        if not waiting or tried > MAX_READINGS:
            return
        cost, taken = heapq.heappop(waiting)
        decisions = Decisions(taken)
        try:
            selection = await _read(view, text, linker, Joiner(router, decisions, interest), decisions)
        except BadInput:
            if not taken:
                raise
            continue
        yield selection, cost, decisions.warnings
        for place, variant in enumerate(variants_of(selection) if tried < _WITH_VARIANTS else ()):
            yield variant.selection, cost + _VARIANT + place / 100, [*decisions.warnings, variant.warning]
        for place, costs in enumerate(decisions.costs[len(taken) :]):
            for option in range(1, len(costs)):
                heapq.heappush(waiting, (cost + costs[option] - costs[0], (*taken, *[0] * place, option)))


async def _read(
    view: View, text: str, linker: ValueLinker, joiner: Joiner, decisions: Decisions
) -> Selection:
    def joined(part: Any) -> Any:
        return after_joins(joiner.joined(part)) if isinstance(part, Selection) else part

    parsed = parse_form(text, view, decisions)
    if isinstance(parsed, Unanswerable):
        missing = f": it has nothing on “{parsed.missing}”" if parsed.missing else ""
        raise NotInGraph(f"The graph cannot answer this{missing}.")
    return rewritten(await linker.linked(rewritten(parsed, before_joins), decisions), joined)


def numbered(readings: Sequence[Reading], number: int) -> Reading:
    if not 1 <= number <= len(readings):
        raise BadInput(f"The form has no reading {number}. Choose one from 1 to {len(readings)}.")
    return readings[number - 1]


async def take(view: View, readings: Sequence[Reading]) -> Taken:
    """The first reading that finds something, or else the first."""
    first = await view.graph.source.run(readings[0].sparql)
    for place, reading in enumerate(readings):
        # A count of 0 and a “no” are answers. To go far from them would be to look for a way to say “yes”.
        is_far = reading.cost >= ELSEWHERE / 2 and not reading.warnings
        if is_far and (first.rows or first.kind == "boolean"):
            continue
        result = await view.graph.source.run(reading.sparql) if place else first
        if not found_nothing(result):
            doubts = [
                *await checked(view, reading),
                await _rival(view, reading, result, readings[place + 1 :]),
            ]
            if is_far:
                doubts.append("The nearest link between these finds nothing, so a longer way was taken.")
            return await _bare_if_long(
                view, Taken(reading, result, (*reading.warnings, *filter(None, doubts)))
            )
    return Taken(readings[0], first, (*readings[0].warnings, *await non_numbers(view, readings[0].selection)))


async def _bare_if_long(view: View, taken: Taken) -> Taken:
    """A result too long to read is for export, so it has only the columns that the form asked for."""
    selection = taken.reading.selection
    asked = selection.show[: len(selection.names)]
    if taken.result.row_count <= KEPT_ROWS or asked == selection.show:
        return taken
    bare = replace(selection, show=asked)
    reading = replace(taken.reading, selection=bare, sparql=await to_sparql(view, bare))
    return Taken(reading, await view.graph.source.run(reading.sparql), taken.warnings)


async def checked(view: View, reading: Reading) -> list[str]:
    """Warnings of what its rows do not show."""
    found = [*await non_numbers(view, reading.selection), await tie_at_limit(view, reading.selection)]
    return list(filter(None, found))


async def _rival(view: View, reading: Reading, result: Result, others: Sequence[Reading]) -> str:
    """Where nothing speaks for one reading over another, the user should know of the other."""
    if others and others[0].cost - reading.cost < _AS_LIKELY and not others[0].warnings:
        other = await view.graph.attempt(others[0].sparql)
        if other and not found_nothing(other) and _content(other) != _content(result):
            return "The question can be read in another way, which gives another answer. Check the query."
    return ""


def _content(result: Result) -> object:
    return result.boolean, {frozenset(row) for row in result.rows}
