"""What can be done with a list: the conditions that may narrow it, and the ways to rank or total it.

A small model chooses among these far better than it writes them.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.headings import path_words
from triplescope.grounding.form.lists import Listing
from triplescope.grounding.form.meaning import is_only_a_mention
from triplescope.grounding.form.plans import text_for
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.query.amounts import holds_dates
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.glosses import is_housekeeping
from triplescope.grounding.query.relevance import joined
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.trails import FIELDS_OF_A_PART
from triplescope.grounding.query.words import noun_for

_DEPTH = 3
_MEASURES = 2
_LINKS = 3
_CALLED_FOR = 0.4
_PRESENT = "(present)"
_MISSING = "(missing)"
_VALUE_LENGTH = 40
_COMPARISONS = {
    Kind.DATE: {"in {}": "=", "before {}": "<", "after {}": ">", "{} or later": ">=", "{} or earlier": "<="},
    Kind.NUMBER: {
        "exactly {}": "=",
        "under {}": "<",
        "over {}": ">",
        "at least {}": ">=",
        "at most {}": "<=",
    },
}
_MOST_AND_FEWEST = (("most", "DESC"), ("fewest", "ASC"))
_EXTREMES = {
    Kind.DATE: {"earliest": "ASC", "latest": "DESC"},
    Kind.NUMBER: {"highest": "DESC", "lowest": "ASC"},
}


class Filter(NamedTuple):
    """One property, with the tests that it may be put to."""

    name: str
    tests: dict[str, str]
    """Each in words, and as a form's condition."""
    is_of_the_shown: bool
    """It tests what the list shows, so what is left to show is whose those values are."""
    is_a_check: bool = False
    """It would leave no more than the value that is asked about, so it only serves for a yes or a no."""


class Summary(NamedTuple):
    """One way to rank or total a list: what a form has before FROM, and after its conditions."""

    heading: str
    show: str
    closing: str = ""
    condition: str = ""


def filters_for(listing: Listing, choices: Choices) -> list[Filter]:
    shown, found = listing.shown, []
    tested = {node for ref, _ in listing.tests for node in ref.lineage}
    for ref in _measures(listing, choices, with_amount=True):
        found.append(Filter(_name(ref, shown), dict(_comparisons(ref, choices)), ref == shown))
    found.append(_of_the_shown(listing, choices))
    if Ref(shown.start) in _owners(listing):
        found += _other_names(listing, choices)
    for owner in _owners(listing):
        for (table, field), few in choices.values.items():
            ref = owner.then(owner.table.field_for(field.iri))
            is_open = ref not in (shown, *tested) and len(few) > 1
            if is_open and table.members & owner.table.members and _may_be_meant(ref, listing, choices):
                found.append(Filter(_name(ref, shown), _equalities(ref, [*few.values()]), False))
    merged: dict[str, Filter] = {}
    for each in (each for each in found if each.tests):
        first = merged.setdefault(each.name, each)
        if first.is_a_check == each.is_a_check:
            merged[each.name] = first._replace(tests=first.tests | each.tests)
    return list(merged.values())


def _of_the_shown(listing: Listing, choices: Choices) -> Filter:
    shown, root = listing.shown, Ref(listing.shown.start)
    name, given = _name(shown, shown) or _noun(shown), {text for _, text in listing.tests}
    values = listing.values if shown.steps and shown.kind not in _COMPARISONS else ()
    if not shown.steps or root not in _owners(listing):
        others = (text for match in choices.names if (text := text_for(match)) not in given)
        labels = [*values, *others] if shown.kind not in _COMPARISONS else []
        return Filter(name, _equalities(shown, labels), True, is_a_check=True)
    tests = _equalities(shown, values) if values[1:] and (root.table.figures or not given) else {}
    if _coverage(shown) < 1 and not given:
        tests[_PRESENT] = f"{shown} IS NOT NULL"
        tests[_MISSING] = f"{shown} IS NULL"
    return Filter(name, tests, True)


def _other_names(listing: Listing, choices: Choices) -> Iterator[Filter]:
    """The conditions of other lists of the same table, on names that this one leaves out."""
    root = listing.shown.start
    left_out = {text_for(name) for name in choices.names} - {text for _, text in listing.tests}
    for ref, text in (test for each in choices.lists for test in each.tests):
        if text in left_out and ref.steps and ref.start.members <= root.members:
            left_out.remove(text)
            same = Ref(root).then(*ref.steps)
            yield Filter(_name(same, listing.shown), _equalities(same, [text]), False)


def summaries_for(listing: Listing, choices: Choices) -> list[Summary]:
    shown, root = listing.shown, Ref(listing.shown.start)
    found = []
    for ref in _measures(listing, choices, with_amount=False):
        subject = shown if shown.is_thing and ref != shown else subject_of(listing, choices)
        name = _name(ref, shown)
        subject = subject if subject.is_thing else root
        show = ", ".join(map(str, [subject, *(_asked_link(listing, choices) if subject == root else ())]))
        for word, direction in _EXTREMES[_kind(ref)].items():
            heading = f"the {_noun(subject)} with the {word} {name}"
            found.append(Summary(heading, show, f"ORDER BY {ref} {direction} LIMIT 1"))
        if (ref == shown or ref.field in root.table.figures) and _kind(ref) is Kind.NUMBER:
            found += [
                Summary(f"the total {name}", f"SUM({ref})"),
                Summary(f"the average {name}", f"AVG({ref})"),
            ]
        if shown.is_thing and shown.steps and ref.lineage[1] != shown.lineage[1] and ref.kind is Kind.NUMBER:
            heading = f"the total {name} for each {_noun(shown)}"
            found.append(Summary(heading, f"{shown}, SUM({ref})", f"GROUP BY {shown}"))
    if shown.steps and root in _owners(listing) and _kind(shown) not in _EXTREMES:
        found += _by_count(_as_group(shown), root, _noun(root))
        found.append(
            Summary(f"the count of {_noun(root)} for each {_noun(shown)}", *_counts(_as_group(shown), root))
        )
        if any(step.field.facts.is_many for step in shown.steps):
            found += _by_count(root, shown, _noun(shown))
    if shown.steps and root in _owners(listing) and _kind(shown) is Kind.DATE and not shown.is_thing:
        found += _by_year(shown, root)
    if shown.is_thing and listing.count > 1:
        for link in _links(shown, choices):
            ref = shown.then(link)
            if link.facts.is_many:
                found += _by_count(shown, ref, _name(ref, shown))
            if not link.is_inverse:
                found += _by_count(_as_group(ref), shown, _noun(shown))
    return list({each.heading: each for each in reversed(found)}.values())[::-1]


def subject_of(listing: Listing, choices: Choices) -> Ref:
    """What the list's values belong to. A row of a table of figures is told by the link that is asked for."""
    root = Ref(listing.shown.start)
    if root not in _owners(listing):
        return listing.shown
    links = [] if root.table.has_names else _asked_link(listing, choices)
    return links[0] if links else root.then(*root.table.figures[:1])


def _asked_link(listing: Listing, choices: Choices) -> list[Ref]:
    """The link of the list's table that the question asks about, if there is one beside those in the list."""
    root = Ref(listing.shown.start)
    taken = {node for ref in listing.refs for node in ref.lineage}
    links = (root.then(f) for f in root.table.fields.values() if f.kind is Kind.LINK and not f.facts.is_many)
    link = max((ref for ref in links if ref not in taken), key=lambda ref: _cue(ref, choices), default=None)
    return [link] if link and _cue(link, choices) >= _CALLED_FOR else []


def _owners(listing: Listing) -> list[Ref]:
    """The things of which the list has several: those that it shows, and those that it selects from."""
    shown, root = listing.shown, Ref(listing.shown.start)
    found = [] if any(ref == root for ref, _ in listing.tests) and shown.steps else [root]
    return [*found, shown] if shown.is_thing and shown.steps and listing.count > 1 else found


def _kind(ref: Ref) -> Kind:
    """A link to a node that only holds a measure stands for its number, and a year is a date."""
    field = ref.field and (ref.start.view.amount_of(ref.field) or ref.field)
    if field is None:
        return Kind.LINK
    return Kind.DATE if holds_dates(field) else field.kind


def _measures(listing: Listing, choices: Choices, *, with_amount: bool) -> list[Ref]:
    """The numbers and dates that the question is likeliest to mean."""
    shown = listing.shown
    refs = [ref for owner in _owners(listing) for ref in _measures_of(owner, _DEPTH)]
    refs.sort(key=lambda ref: -_cue(ref, choices) + 0.1 * len(ref.steps) - 0.2 * _coverage(ref))
    if shown.field and _kind(shown) in _EXTREMES and not _is_an_id(shown.field):
        refs = [shown, *(ref for ref in refs if shown not in ref.lineage)]
    if with_amount:
        refs = [ref for ref in refs if next(_comparisons(ref, choices), None)]
    return refs[:_MEASURES]


def _measures_of(owner: Ref, depth: int) -> Iterator[Ref]:
    view = owner.start.view
    for field in owner.table.fields.values():
        ref = owner.then(field)
        if field.repeats_a_claim or view.is_typing(field) or _is_an_id(field):
            continue
        if field.kind in _EXTREMES:
            yield ref
        elif field.kind is Kind.LINK and depth > 1 and len(ref.table.fields) <= FIELDS_OF_A_PART:
            is_part = field.facts.is_unique or not ref.table.has_names
            if is_part and not ref.table.members & owner.table.members:
                yield from _measures_of(ref, depth - 1)


def _is_an_id(field: Field) -> bool:
    return words(field.name)[-1:] == ["id"]


def _coverage(ref: Ref) -> float:
    return min(step.field.facts.coverage for step in ref.steps)


def _cue(ref: Ref, choices: Choices) -> float:
    return sum(joined(choices.relevance.of(step.field) for step in ref.steps).values())


def _comparisons(ref: Ref, choices: Choices) -> Iterator[tuple[str, str]]:
    assert ref.field
    field = ref.start.view.amount_of(ref.field) or ref.field
    amounts = [each for each in choices.relevance.amounts if each.suits(field)]
    for amount in amounts:
        for wording, operator in _COMPARISONS[_kind(ref)].items():
            yield wording.format(amount.text), f"{ref} {operator} {_constant(amount.text)}"
    for low, high in pairwise(each.text for each in amounts):
        yield f"from {low} to {high}", f"{ref} BETWEEN {_constant(low)} AND {_constant(high)}"


def _constant(text: str) -> str:
    return in_quotes(text) if "-" in text else text


def _equalities(ref: Ref, labels: Sequence[str]) -> dict[str, str]:
    return {
        one_line(label, _VALUE_LENGTH): f"{ref} = {in_quotes(label)}" for label in labels if label.strip()
    }


def _may_be_meant(ref: Ref, listing: Listing, choices: Choices) -> bool:
    """A figure means nothing until each of its dimensions is fixed. Other things need a word for it."""
    assert ref.field
    if ref.parent.table.figures:
        return True
    return choices.relevance.has_a_word_for(ref.field, _CALLED_FOR)


def _links(owner: Ref, choices: Choices) -> list[Field]:
    """Those that its things may be counted by, or that may be counted for each."""
    view, fields = owner.start.view, (owner.table.fields | owner.table.reverse).values()
    links = [f for f in fields if f.kind is Kind.LINK or f.facts.is_many or f.facts.has_few_values]
    links = [f for f in links if not (f.is_name or f.repeats_a_claim or view.is_typing(f))]

    def weight(field: Field) -> float:
        target = choices.relevance.score(view.table_of(field.targets)) if field.kind is Kind.LINK else 0
        return (
            choices.relevance.score(field) + 0.5 * target - 0.05 * field.is_inverse - is_housekeeping(field)
        )

    return sorted(links, key=weight, reverse=True)[:_LINKS]


def _as_group(ref: Ref) -> Ref:
    return ref.name if ref.name and is_only_a_mention(ref) else ref


def _by_count(group: Ref, counted: Ref, name: str) -> Iterator[Summary]:
    for word, direction in _MOST_AND_FEWEST:
        closing = f"GROUP BY {group} ORDER BY COUNT(DISTINCT {counted}) {direction} LIMIT 1"
        yield Summary(f"the {_noun(group)} with the {word} {name}", str(group), closing, _present(group))


def _by_year(date: Ref, counted: Ref) -> Iterator[Summary]:
    year = f"YEAR({date})" if date.kind is Kind.DATE else str(date)
    for word, direction in _MOST_AND_FEWEST:
        closing = f"GROUP BY {year} ORDER BY COUNT(DISTINCT {counted}) {direction} LIMIT 1"
        yield Summary(f"the year with the {word} {_noun(counted)}", year, closing, _present(date))


def _counts(group: Ref, counted: Ref) -> tuple[str, str, str]:
    return f"{group}, COUNT(DISTINCT {counted})", f"GROUP BY {group}", _present(group)


def _present(group: Ref) -> str:
    """Those that have no value are no group."""
    return f"{group} IS NOT NULL" if group.steps else ""


def _noun(ref: Ref) -> str:
    named = ref.parent if ref.steps[1:] and ref == ref.parent.name else ref
    return path_words(named.steps[-1:], ref.start) if ref.steps else noun_for(ref.start)


def _name(ref: Ref, shown: Ref) -> str:
    """Its path from the things that the list shows, if it is theirs."""
    is_theirs = shown.is_thing and shown in ref.lineage[:-1]
    return path_words(ref.steps[len(shown.steps) :] if is_theirs else ref.steps, ref.start)
