"""Running a form's readings, and noting what speaks for and against each."""

from collections.abc import Sequence

import msgspec

from triplescope.grounding.common.matching import words
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.coverage import coverage_of, tested
from triplescope.grounding.form.lists import Listing
from triplescope.grounding.form.operations import filters_for, subject_of, summaries_for
from triplescope.grounding.form.readings import Reading, Taken
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.query.linker import Match, is_same_name
from triplescope.grounding.query.selection import (
    Aggregate,
    Among,
    Compare,
    Expression,
    Like,
    Not,
    OneOf,
    Ref,
    Selection,
    Total,
    parts_of,
)
from triplescope.sessions.events import Candidate, OfferedFilter, OfferedSummary, Operations, Shape

_SURE_NAME = 0.6
_LIKELY_NAME = 0.52
_OTHER_READINGS = 2


async def candidates_of(
    choices: Choices, form: str, readings: Sequence[Reading], taken: Taken
) -> tuple[Candidate, ...]:
    """The reading that was taken, and then the likeliest others that find something."""
    found = [_candidate(choices, taken.reading, taken.warnings)]
    if listing := next((each for each in choices.lists if form in (each.form, each.counted)), None):
        found = [msgspec.structs.replace(found[0], operations=_operations(listing, choices))]
    others = [each for each in readings if each.number > taken.reading.number]
    for reading in others[:_OTHER_READINGS]:
        result = await choices.view.graph.attempt(reading.sparql, is_quick=True)
        if result and not found_nothing(result):
            found.append(_candidate(choices, reading, reading.warnings))
    return tuple(found)


def _operations(listing: Listing, choices: Choices) -> Operations:
    subject = subject_of(listing, choices)
    numbers = [] if listing.counted else [listing.shown]
    return Operations(
        listing.heading,
        str(listing.shown),
        str(subject),
        listing.shown.start.name,
        tuple(listing.form.partition(" WHERE ")[2:] if listing.tests else ()),
        tuple(map(str, [*numbers, *([] if subject.is_thing else [subject])])),
        tuple(OfferedFilter(*each) for each in filters_for(listing, choices)),
        tuple(OfferedSummary(*each) for each in summaries_for(listing, choices)),
    )


def _candidate(choices: Choices, reading: Reading, warnings: tuple[str, ...]) -> Candidate:
    selection = reading.selection
    is_of_figures = selection.show[:1] == (selection.root,) and bool(selection.root.table.figures)
    return Candidate(
        reading.sparql,
        reading.in_words,
        reading.number,
        _shape(selection),
        len(selection.show if is_of_figures else selection.names),
        (*_unused(choices, selection), *_unused_amounts(choices, selection)),
        next(iter(reading.unfound), ""),
        (*warnings, *_counts_figures(selection)),
        table=selection.root.start.name,
        counts_the_named=_counts_the_named(selection),
        shows_the_named=_shows_the_named(selection),
        **coverage_of(selection, choices)._asdict(),
    )


def _counts_figures(selection: Selection) -> list[str]:
    """Asked how many people there were, nobody means the number of figures that say so."""
    root, first = selection.root, selection.show[0] if selection.show else None
    if not (isinstance(first, Aggregate) and first.function is Total.COUNT and root.table.figures):
        return []
    is_of_rows = first.of in (None, root, *map(root.then, root.table.figures))
    is_a_slice = len(list(parts_of(selection.where, OneOf))) > 1
    return ["This counts the figures, and does not add them up."] if is_of_rows and is_a_slice else []


def _counts_the_named(selection: Selection) -> bool:
    first, root = selection.show[0] if selection.show else None, selection.root
    if _shape(selection) != "count" or not isinstance(first, Aggregate):
        return False
    given: list[Expression] = [test.ref for test in selection.where if isinstance(test, OneOf)]
    given += (test.left for test in selection.where if isinstance(test, Compare) and test.operator == "=")
    if first.of in (None, root, root.name):
        return root in given or root.name in given
    return first.is_distinct and first.of in given


def _shows_the_named(selection: Selection) -> bool:
    """The root is left out, as “which town is that?” may be the question."""
    asked = selection.show[: len(selection.names)]
    tests = (test.ref for test in selection.where if isinstance(test, OneOf))
    return any(asked == (ref,) and ref.steps and ref.is_thing for ref in tests)


def _shape(selection: Selection) -> Shape:
    if selection.is_yes_or_no:
        return "yes_or_no"
    asked = selection.show[: len(selection.names)]
    if all(isinstance(column, Aggregate) for column in asked) and not selection.group:
        return "count" if getattr(asked[0], "function", None) is Total.COUNT else "total"
    has_an_extreme = any(each.function in (Total.MIN, Total.MAX) for each in parts_of(asked, Aggregate))
    tests = [*parts_of(selection.where, Compare), *parts_of(selection.where, Like)]
    is_filtered = tests or [*parts_of(selection.where, Not), *parts_of(selection.where, Among)]
    return (
        "some" if is_filtered or has_an_extreme or selection.having or selection.limit is not None else "list"
    )


def _unused(choices: Choices, selection: Selection) -> list[str]:
    """The names in the question that no condition has, in any of their meanings."""
    terms, texts = tested(selection)
    written = {word for text in texts for word in words(text)}
    unknown = words(choices.unknown_name)
    # One word with a capital may be an ordinary one, as “Earth” is. Several are a name.
    if unknown and (not (terms or written) or (unknown[1:] and written.isdisjoint(unknown))):
        return [choices.unknown_name]
    relevance, least = choices.relevance, _SURE_NAME if terms or written else _LIKELY_NAME
    used = [match for match in choices.named if terms.intersection(match.terms)]
    tags = {step.language for ref in parts_of(selection, Ref, nested=True) for step in ref.steps}
    languages = {place for tag, place in relevance.languages.items() if tag in tags}

    def is_used(name: Match) -> bool:
        said = set(words(name.phrase))
        if said & written or relevance.places_of(name) & languages:
            return True
        # Another wording of the question may have a piece of a long title as a name of its own.
        return any(is_same_name(match, name) or said < set(words(match.phrase)) for match in used)

    return [name.phrase for name in choices.names if name.score >= least and not is_used(name)]


def _unused_amounts(choices: Choices, selection: Selection) -> list[str]:
    """The numbers and dates in the question that it has nowhere. “2 million” is in 2000000."""
    selections = list(parts_of(selection, Selection, nested=True))
    terms, texts = tested(selection)
    texts += (str(number) for each in selections for number in (each.limit, each.offset + (each.limit or 0)))
    texts += (term.value for term in terms)
    texts += (match.phrase for match in choices.named if terms.intersection(match.terms))
    texts += (step.field.name for ref in parts_of(selection, Ref, nested=True) for step in ref.steps)
    return [each.text for each in choices.relevance.amounts if not any(each.text in text for text in texts)]
