"""Running a form's readings, and noting what speaks for and against each."""

from collections.abc import Sequence

from triplescope.grounding.common.matching import words
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.lists import is_same_name
from triplescope.grounding.form.readings import Reading, Taken
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.query.selection import (
    Aggregate,
    Among,
    Compare,
    Constant,
    Like,
    Not,
    OneOf,
    Selection,
    Total,
    parts_of,
)
from triplescope.sessions.events import Candidate, Shape

_SURE_NAME = 0.6
_OTHER_READINGS = 2


async def candidates_of(choices: Choices, readings: Sequence[Reading], taken: Taken) -> tuple[Candidate, ...]:
    """The reading that was taken, and then the likeliest others that find something."""
    found = [_candidate(choices, taken.reading, taken.warnings)]
    others = [each for each in readings if each.number != taken.reading.number]
    for reading in others[:_OTHER_READINGS]:
        result = await choices.view.graph.attempt(reading.sparql, is_quick=True)
        if result and not found_nothing(result):
            found.append(_candidate(choices, reading, reading.warnings))
    return tuple(found)


def _candidate(choices: Choices, reading: Reading, warnings: tuple[str, ...]) -> Candidate:
    selection = reading.selection
    return Candidate(
        reading.sparql,
        reading.in_words,
        reading.number,
        _shape(selection),
        len(selection.names),
        tuple(_unused(choices, selection)),
        next(iter(reading.unfound), ""),
        warnings,
    )


def _shape(selection: Selection) -> Shape:
    if selection.is_yes_or_no:
        return "yes_or_no"
    asked = selection.show[: len(selection.names)]
    if all(isinstance(column, Aggregate) for column in asked) and not selection.group:
        return "count" if getattr(asked[0], "function", None) is Total.COUNT else "total"
    tests = [*parts_of(selection.where, Compare), *parts_of(selection.where, Like)]
    is_filtered = tests or [*parts_of(selection.where, Not), *parts_of(selection.where, Among)]
    return "some" if is_filtered or selection.having or selection.limit is not None else "list"


def _unused(choices: Choices, selection: Selection) -> list[str]:
    """The names in the question that no condition has, in any of their meanings."""
    terms = {term for test in parts_of(selection, OneOf, nested=True) for term in test.terms}
    texts = [constant.text for constant in parts_of(selection, Constant, nested=True)]
    texts += (test.pattern for test in parts_of(selection, Like, nested=True))
    written = {word for text in texts for word in words(text)}
    if choices.unknown_name and not (terms or written):
        return [choices.unknown_name]
    return [
        name.phrase
        for name in choices.names
        if name.score >= _SURE_NAME and written.isdisjoint(words(name.phrase))
        if not any(terms.intersection(match.terms) for match in choices.named if is_same_name(match, name))
    ]
