"""The kinds of example query, each written for whichever class and property of the graph suit it."""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from triplescope.grounding.cards.sampler import Sampler, is_category
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.terms import Term, is_well_formed
from triplescope.grounding.query.fields import ANYTHING, Field, Kind
from triplescope.grounding.query.selection import (
    ANY_LANGUAGE,
    Aggregate,
    Call,
    Compare,
    Condition,
    Constant,
    Expression,
    Like,
    Not,
    OneOf,
    Present,
    Ref,
    Selection,
    SortKey,
    Subquery,
    Total,
)
from triplescope.grounding.query.values import is_number, is_period

_LIMIT = 20
_COUNT = Aggregate(Total.COUNT)
_MOST_FIRST = (SortKey(_COUNT, is_descending=True),)
_PASSIVE = re.compile(
    r"((?P<verb>is|was) )?(?P<rest>(\w+(ed|en)|part|member|made)( \w+)? (by|of|in|on|at|to|for|from|with|as))"
)


class Draft(NamedTuple):
    question: str
    query: Selection | str


Drafts = AsyncIterator[Draft]


class Recipe(NamedTuple):
    id: str
    complexity: str
    intent: str
    teaches: str
    drafts: Callable[[Sampler], Drafts]
    """Best first. The first that returns rows is taken."""


def listing(*columns: Ref, where: tuple[Condition, ...] = ()) -> Selection:
    """The first rows of these columns, each thing with its name."""
    show: list[Expression] = []
    for ref in columns:
        show.append(ref)
        if name := _name_of(ref):
            show.append(name)
    return Selection((Ref(columns[0].start),), tuple(show), where, limit=_LIMIT)


def _name_of(ref: Ref) -> Ref | None:
    """If most have one. Choosing among names takes a long filter, which only several languages are worth."""
    name = ref.name
    if name is None or _field(name).facts.coverage < 0.5 or name.kind is not Kind.TEXT:
        return None
    return name if len(_field(name).facts.languages) > 1 else name.with_last(language=ANY_LANGUAGE)


def _field(ref: Ref) -> Field:
    return ref.steps[-1].field


def _one(s: Sampler, ref: Ref) -> str:
    return s.noun(ref.table.iri)


def _many(s: Sampler, ref: Ref) -> str:
    return s.nouns(ref.table.iri)


def _attribute(s: Sampler, ref: Ref) -> str:
    return s.attribute(_field(ref).iri)


def _names(s: Sampler) -> Iterator[Ref]:
    names = (_name_of(Ref(table)) for table in s.in_turn())
    return (name.with_last(language=ANY_LANGUAGE) for name in names if name)


def _links(s: Sampler) -> Iterator[Ref]:
    return (link for ref in s.refs(s.target) if (link := _to_class(s, ref)))


def _to_class(s: Sampler, ref: Ref) -> Ref | None:
    target = s.target(_field(ref))
    return ref.with_last(table=target) if target else None


async def _display_name(s: Sampler, term: Term) -> str:
    labels = await labels_for(s.graph, [term.value]) if term.is_iri else {term.value: term.value}
    return f"“{one_line(labels.get(term.value) or local_name(term.value), 80)}”"


async def _instances(s: Sampler) -> Drafts:
    for root in (Ref(table) for table in s.tables if table.iri):
        ending = ", and what are they called" if _name_of(root) else ""
        yield Draft(f"Which {_many(s, root)} are there{ending}?", listing(root))


async def _count(s: Sampler) -> Drafts:
    roots = [Ref(table) for table in s.tables if table.iri]
    for root in (*roots[1:2], *roots[:1], *roots[2:]):
        yield Draft(f"How many {_many(s, root)} are there?", Selection((root,), (_COUNT,)))


async def _describe(s: Sampler) -> Drafts:
    thing = Ref(s.view.everything)
    value = thing.then(ANYTHING)
    for root in map(Ref, s.in_turn()):
        for term in (await s.values(root))[:1]:
            show, where = (Call("PROPERTY", (value,)), value), (OneOf(thing, (term,)), Present(value))
            selection = Selection(
                (thing,), show, where, limit=100, is_distinct=True, names=("property", "value")
            )
            yield Draft(f"What is known about the {_one(s, root)} {await _display_name(s, term)}?", selection)


async def _by_name(s: Sampler) -> Drafts:
    for name in _names(s):
        for term in (await s.values(name))[:1]:
            selection = Selection((name.parent,), (name.parent,), (OneOf(name, (term,)),), limit=_LIMIT)
            yield Draft(f"Which {_one(s, name.parent)} is called “{term.value}”?", selection)


async def _by_value(s: Sampler) -> Drafts:
    for ref in s.refs(lambda field: is_category(field) and field.kind in (Kind.TEXT, Kind.LINK)):
        if s.target(_field(ref)):
            continue
        usable = await s.values(ref)
        if term := next((term for term in _field(ref).facts.examples if term in usable), None):
            question = (
                f"Which {_many(s, ref.parent)} have the {_attribute(s, ref)} {await _display_name(s, term)}?"
            )
            where = (OneOf(ref.with_last(language=ANY_LANGUAGE), (term,)),)
            yield Draft(question, listing(ref.parent, where=where))


async def _by_range(s: Sampler) -> Drafts:
    for ref in s.refs(lambda field: s.is_measure(field) or field.kind is Kind.DATE):
        is_date = ref.kind is Kind.DATE
        terms = [term for term in await s.values(ref) if is_well_formed(term)]
        if is_date:
            bounds = [term.value for term in terms if is_period(term.value)]
        else:
            bounds = sorted((term.value for term in terms if is_number(term.value)), key=float)
        if bounds:
            bound = bounds[len(bounds) // 2]
            said = f"{bound} or later" if is_date else f"{bound} or more"
            selection = listing(ref.parent, ref, where=(Compare(">=", ref, Constant(bound, not is_date)),))
            yield Draft(f"For which {_many(s, ref.parent)} is the {_attribute(s, ref)} {said}?", selection)


async def _by_word(s: Sampler) -> Drafts:
    for name in _names(s):
        words = (word for term in await s.values(name) for word in term.value.lower().split())
        if word := next((word for word in words if word.isalpha() and len(word) > 3), ""):
            selection = Selection(
                (name.parent,), (name.parent, name), (Like(name, f"%{word}%"),), limit=_LIMIT
            )
            yield Draft(f"Which {_many(s, name.parent)} have “{word}” in their name?", selection)


async def _join(s: Sampler) -> Drafts:
    for ref in _links(s):
        source, link, target = _one(s, ref.parent), s.noun(_field(ref).iri), _one(s, ref)
        question = f"Which {target} does each {source} link to, by “{link}”?"
        if s.is_noun(_field(ref).iri):
            question = f"What is the {link} of each {source}?"
        elif found := _PASSIVE.fullmatch(link):
            question = f"Which {target} {found['verb'] or 'is'} each {source} {found['rest']}?"
        yield Draft(question, listing(ref.parent, ref, where=(Present(ref),)))


async def _optional(s: Sampler) -> Drafts:
    for ref in s.refs(lambda field: 0.1 < field.facts.coverage < 1 and not field.is_name):
        if ref.start.iri:
            question = f"What is the {_attribute(s, ref)} of each {_one(s, ref.parent)}, where it has one?"
            yield Draft(question, listing(ref.parent, ref))


async def _top(s: Sampler) -> Drafts:
    for ref in s.refs(s.is_measure):
        rows = listing(ref.parent, ref, where=(Present(ref),))
        selection = replace(rows, order=(SortKey(ref, is_descending=True),), limit=5)
        yield Draft(f"Which five {_many(s, ref.parent)} have the highest {_attribute(s, ref)}?", selection)


async def _count_by(s: Sampler) -> Drafts:
    for ref in s.refs(lambda field: is_category(field) and not s.is_identifier(field.iri)):
        selection = Selection((ref.parent,), (ref, _COUNT), (Present(ref),), order=_MOST_FIRST, limit=_LIMIT)
        yield Draft(f"How many {_many(s, ref.parent)} are there for each {_attribute(s, ref)}?", selection)


async def _statistics(s: Sampler) -> Drafts:
    for ref in s.refs(s.is_measure):
        totals = tuple(Aggregate(function, ref) for function in (Total.MIN, Total.AVG, Total.MAX))
        question = (
            f"What are the lowest, average and highest {_attribute(s, ref)} of the {_many(s, ref.parent)}?"
        )
        yield Draft(question, Selection((ref.parent,), totals, names=("lowest", "average", "highest")))


async def _two_links(s: Sampler) -> Drafts:
    for middle in _links(s):
        ends = (_to_class(s, middle.then(field)) for field in s.fields(middle.table))
        for end in islice((end for end in ends if end and end.table not in (middle.start, middle.table)), 1):
            root = middle.parent
            question = f"Which {_many(s, end)} does each {_one(s, root)} reach through its {_one(s, middle)}?"
            yield Draft(question, listing(root, end, where=(Present(end),)))


async def _most_linked(s: Sampler) -> Drafts:
    for ref in _links(s):
        if _field(ref).facts.distinct < _field(ref).facts.triples:
            source, link = _one(s, ref.parent), s.noun(_field(ref).iri)
            question = f"Which {_many(s, ref)} have more than one {source}, by “{link}”?"
            if s.is_noun(_field(ref).iri) and link != source:
                question = f"Which {_many(s, ref)} are the {link} of more than one {source}?"
            rows = listing(ref, where=(Present(ref),))
            having = (Compare(">", _COUNT, Constant("1", is_number=True)),)
            yield Draft(question, replace(rows, show=(*rows.show, _COUNT), having=having, order=_MOST_FIRST))


async def _missing_property(s: Sampler) -> Drafts:
    for ref in s.refs(lambda field: field.facts.coverage < 1 and not field.is_name):
        if ref.start.iri:
            lacking = Not(Present(ref.with_last(language=ANY_LANGUAGE)))
            question = f"Which {_many(s, ref.parent)} have no {_attribute(s, ref)}?"
            yield Draft(question, listing(ref.parent, where=(lacking,)))
    for ref in _links(s):
        target, link = Ref(ref.table), _field(ref).iri
        lacking = Not(Present(target.then(ref.table.field_for(link, is_inverse=True))))
        question = f"Which {_many(s, ref)} does nothing link to by “{s.noun(link)}”?"
        yield Draft(question, listing(target, where=(lacking,)))


async def _above_average(s: Sampler) -> Drafts:
    for ref in s.refs(s.is_measure):
        mean = Subquery(Selection((ref.parent,), (Aggregate(Total.AVG, ref),), names=("mean",)))
        question = f"For which {_many(s, ref.parent)} is the {_attribute(s, ref)} above the average?"
        yield Draft(question, listing(ref.parent, ref, where=(Compare(">", ref, mean),)))


async def _chain(s: Sampler) -> Drafts:
    for ref in _links(s):
        if ref.table is ref.start:
            reached, link = ref.with_last(repeat="+", table=None), s.noun(_field(ref).iri)
            selection = Selection((ref.parent,), (ref.parent, reached), (Present(reached),), limit=_LIMIT)
            question = f"What does each {_one(s, ref)} reach by following “{link}” any number of times?"
            yield Draft(question, selection)


RECIPES = (
    Recipe("list_instances", "basic", "list a class", "Start from the class.", _instances),
    Recipe("count_instances", "basic", "count a class", "Count each instance once.", _count),
    Recipe("describe_one", "basic", "see one entity", "One entity shows how the others look.", _describe),
    Recipe("find_by_name", "basic", "look up a name", "A name matches only as it is stored.", _by_name),
    Recipe(
        "filter_by_value", "intermediate", "select by value", "Give a known value with VALUES.", _by_value
    ),
    Recipe(
        "filter_by_range",
        "intermediate",
        "select by range",
        "Compare by value, as the data stores it.",
        _by_range,
    ),
    Recipe("search_text", "intermediate", "search in names", "Search text within one class.", _by_word),
    Recipe("follow_link", "intermediate", "join two classes", "The link runs in this direction.", _join),
    Recipe(
        "optional_value", "intermediate", "keep incomplete rows", "Not all have it: use OPTIONAL.", _optional
    ),
    Recipe("top_five", "intermediate", "rank by a number", "Sort, then limit.", _top),
    Recipe("count_by_value", "aggregation", "count by group", "Group by what is not aggregated.", _count_by),
    Recipe("statistics", "aggregation", "summarise a number", "One non-number would spoil AVG.", _statistics),
    Recipe("two_links", "advanced", "join three classes", "Go through the class between them.", _two_links),
    Recipe("having_several", "advanced", "filter groups", "HAVING tests a group's count.", _most_linked),
    Recipe(
        "lacking",
        "advanced",
        "find what is absent",
        "Keep the rows that have no such triple.",
        _missing_property,
    ),
    Recipe(
        "above_average", "advanced", "compare with an aggregate", "Aggregate in a subquery.", _above_average
    ),
    Recipe("follow_chain", "advanced", "follow a link repeatedly", "+ follows a link to any depth.", _chain),
)
