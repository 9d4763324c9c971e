"""The kinds of example query, each written for whichever class and property of the graph suit it."""

import re
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from triplescope.grounding.cards.examples import number_of
from triplescope.grounding.cards.sampler import Sampler, is_category, is_text
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import DATE_TYPES, Term, is_well_formed, quoted

_LIMIT = "LIMIT 20"
_PASSIVE = re.compile(
    r"((?P<verb>is|was) )?(?P<rest>(\w+(ed|en)|part|member|made)( \w+)? (by|of|in|on|at|to|for|from|with|as))"
)


class Draft(NamedTuple):
    question: str
    sparql: str
    about: str = ""
    """The class that it features."""


Drafts = AsyncIterator[Draft]


class Recipe(NamedTuple):
    id: str
    complexity: str
    intent: str
    teaches: str
    drafts: Callable[[Sampler], Drafts]
    """Best first. The first that returns rows is taken."""


class _BoundClass:
    """A class in a query: its variable, the lines that bind it, and its name if it has one."""

    def __init__(self, sampler: Sampler, entry: ClassSummary, *taken: str) -> None:
        self.one, self.many = sampler.noun(entry.iri), sampler.nouns(entry.iri)
        self.var = sampler.variable(entry.iri, *taken)
        self.member = sampler.member(self.var, entry)
        naming = sampler.naming(entry)
        self.name = f"{self.var}Name" if naming else ""
        self.named = [sampler.triple(self.var, naming, self.name)] if naming else []
        self.columns = f"{self.var} {self.name}".strip()


def _with(s: Sampler, entry: ClassSummary, use: PropertyUse) -> tuple[_BoundClass, str, list[str]]:
    """A class, the variable for one of its properties, and the lines that bind both and the name."""
    it = _BoundClass(s, entry)
    value = s.variable(use.iri, it.var, it.name)
    return it, value, [*it.member, s.triple(it.var, use, value), *it.named]


async def _display_name(s: Sampler, term: Term) -> str:
    labels = await labels_for(s.graph, [term.value]) if term.is_iri else {term.value: term.value}
    return f"“{one_line(labels.get(term.value) or local_name(term.value), 80)}”"


async def _instances(s: Sampler) -> Drafts:
    for entry in s.classes:
        it = _BoundClass(s, entry)
        question = f"Which {it.many} are there{', and what are they called' if it.name else ''}?"
        yield Draft(question, s.query(it.columns, [*it.member, *it.named], _LIMIT), entry.iri)


async def _count(s: Sampler) -> Drafts:
    for entry in [*s.classes[1:2], *s.classes[:1], *s.classes[2:]]:
        it = _BoundClass(s, entry)
        sparql = s.query(f"(COUNT(DISTINCT {it.var}) AS ?count)", it.member)
        yield Draft(f"How many {it.many} are there?", sparql, entry.iri)


async def _describe(s: Sampler) -> Drafts:
    for entry, use in s.pairs(lambda use: True):
        lines = [*s.member("?value", entry), s.triple("?value", use, "?o"), "FILTER(isIRI(?value))"]
        for term in (await s.sample(lines))[:1]:
            sparql = s.query(
                "?property ?value", [f"{s.graph.prefixes.write(term)} ?property ?value ."], "LIMIT 100"
            )
            yield Draft(
                f"What is known about the {s.noun(entry.iri)} {await _display_name(s, term)}?",
                sparql,
                entry.iri,
            )


async def _by_name(s: Sampler) -> Drafts:
    for entry, use in s.pairs(is_text):
        for term in (await s.values(entry, use))[:1] if use is s.naming(entry) else ():
            it = _BoundClass(s, entry)
            lines = [s.triple(it.var, use, s.graph.prefixes.write(term)), *it.member]
            yield Draft(
                f"Which {it.one} is called “{term.value}”?", s.query(it.var, lines, _LIMIT), entry.iri
            )


async def _by_value(s: Sampler) -> Drafts:
    for entry, use in s.pairs(
        lambda use: is_category(use) and (is_text(use) or use.targets[0].kind == "iri")
    ):
        usable = await s.values(entry, use)
        for term in [t for t, _ in (use.values.common if use.values else ()) if t in usable][:1]:
            it = _BoundClass(s, entry)
            lines = [*it.member, s.triple(it.var, use, s.graph.prefixes.write(term)), *it.named]
            question = f"Which {it.many} have the {s.attribute(use.iri)} {await _display_name(s, term)}?"
            yield Draft(question, s.query(it.columns, lines, _LIMIT), entry.iri)


async def _by_range(s: Sampler) -> Drafts:
    for entry, use in s.pairs(lambda use: s.is_measure(use) or use.targets[0].iri in DATE_TYPES):
        terms = [t for t in await s.values(entry, use) if t.datatype and is_well_formed(t)]
        terms.sort(key=lambda term: number_of(term) or 0)
        for term in terms[len(terms) // 2 :][:1]:
            it, value, lines = _with(s, entry, use)
            bound = str(number_of(term) or 0) if term.is_number else s.graph.prefixes.write(term)
            said = f"{bound} or more" if term.is_number else f"{term.value} or later"
            sparql = s.query(f"{it.columns} {value}", [*lines, f"FILTER({value} >= {bound})"], _LIMIT)
            yield Draft(f"For which {it.many} is the {s.attribute(use.iri)} {said}?", sparql, entry.iri)


async def _by_word(s: Sampler) -> Drafts:
    for entry, use in s.pairs(is_text):
        found = (w for t in await s.values(entry, use) for w in t.value.lower().split() if w.isalpha())
        if use is s.naming(entry) and (word := next((w for w in found if len(w) > 3), "")):
            it = _BoundClass(s, entry)
            lines = [*it.member, *it.named, f"FILTER(CONTAINS(LCASE(STR({it.name})), {quoted(word)}))"]
            yield Draft(
                f"Which {it.many} have “{word}” in their name?", s.query(it.columns, lines, _LIMIT), entry.iri
            )


async def _links(
    s: Sampler,
) -> AsyncIterator[tuple[ClassSummary, PropertyUse, _BoundClass, _BoundClass, list[str]]]:
    for entry, use in s.pairs(s.target):
        if target := s.target(use):
            it = _BoundClass(s, entry)
            other = _BoundClass(s, target, it.var, it.name)
            yield entry, use, it, other, [*it.member, s.triple(it.var, use, other.var), *other.member]


async def _join(s: Sampler) -> Drafts:
    async for entry, use, it, other, lines in _links(s):
        sparql = s.query(f"{it.columns} {other.columns}", [*lines, *it.named, *other.named], _LIMIT)
        link = s.noun(use.iri)
        question = f"Which {other.one} does each {it.one} link to, by “{link}”?"
        if s.is_noun(use.iri):
            question = f"What is the {link} of each {it.one}?"
        elif found := _PASSIVE.fullmatch(link):
            question = f"Which {other.one} {found['verb'] or 'is'} each {it.one} {found['rest']}?"
        yield Draft(question, sparql, entry.iri)


async def _optional(s: Sampler) -> Drafts:
    for entry, use in s.pairs(lambda use: 0.1 < use.coverage < 1):
        it, value, _ = _with(s, entry, use)
        if entry.iri and use is not s.naming(entry):
            lines = [*it.member, *it.named, f"OPTIONAL {{ {s.triple(it.var, use, value)} }}"]
            question = f"What is the {s.attribute(use.iri)} of each {it.one}, where it has one?"
            yield Draft(question, s.query(f"{it.columns} {value}", lines, _LIMIT), entry.iri)


async def _top(s: Sampler) -> Drafts:
    for entry, use in s.pairs(s.is_measure):
        it, value, lines = _with(s, entry, use)
        sparql = s.query(f"{it.columns} {value}", lines, f"ORDER BY DESC({value})", "LIMIT 5")
        yield Draft(f"Which five {it.many} have the highest {s.attribute(use.iri)}?", sparql, entry.iri)


async def _count_by(s: Sampler) -> Drafts:
    for entry, use in s.pairs(lambda use: is_category(use) and not s.is_identifier(use)):
        it, value, _ = _with(s, entry, use)
        columns = f"{value} (COUNT(DISTINCT {it.var}) AS ?count)"
        lines = [*it.member, s.triple(it.var, use, value)]
        sparql = s.query(columns, lines, f"GROUP BY {value}", "ORDER BY DESC(?count)", _LIMIT)
        yield Draft(f"How many {it.many} are there for each {s.attribute(use.iri)}?", sparql, entry.iri)


async def _statistics(s: Sampler) -> Drafts:
    for entry, use in s.pairs(s.is_measure):
        it, value, _ = _with(s, entry, use)
        columns = f"(MIN({value}) AS ?lowest) (AVG({value}) AS ?average) (MAX({value}) AS ?highest)"
        lines = [*it.member, s.triple(it.var, use, value), f"FILTER(isNumeric({value}))"]
        question = f"What are the lowest, average and highest {s.attribute(use.iri)} of the {it.many}?"
        yield Draft(question, s.query(columns, lines), entry.iri)


async def _two_links(s: Sampler) -> Drafts:
    async for entry, use, it, middle, lines in _links(s):
        between = s.target(use)
        onward = [(u, e) for u in (s.uses(between) if between else ()) if (e := s.target(u))]
        for step, end in [(u, e) for u, e in onward if e not in (entry, between)][:1]:
            last = _BoundClass(s, end, it.var, middle.var)
            path = [*lines, s.triple(middle.var, step, last.var), *it.named, *last.named]
            question = f"Which {last.many} does each {it.one} reach through its {middle.one}?"
            yield Draft(question, s.query(f"DISTINCT {it.columns} {last.columns}", path, _LIMIT), entry.iri)


async def _most_linked(s: Sampler) -> Drafts:
    async for entry, use, it, other, lines in _links(s):
        if use.values is None or use.values.distinct < use.values.triples:
            count = f"COUNT(DISTINCT {it.var})"
            ending = (f"GROUP BY {other.columns}", f"HAVING ({count} > 1)", "ORDER BY DESC(?count)", _LIMIT)
            sparql = s.query(f"{other.columns} ({count} AS ?count)", [*lines, *other.named], *ending)
            question = f"Which {other.many} have more than one {it.one}, by “{s.noun(use.iri)}”?"
            if s.is_noun(use.iri) and s.noun(use.iri) != it.one:
                question = f"Which {other.many} are the {s.noun(use.iri)} of more than one {it.one}?"
            yield Draft(question, sparql, entry.iri)


async def _missing_property(s: Sampler) -> Drafts:
    for entry, use in s.pairs(lambda use: use.coverage < 1):
        it, value, _ = _with(s, entry, use)
        if entry.iri and use is not s.naming(entry):
            lines = [*it.member, *it.named, f"FILTER NOT EXISTS {{ {s.triple(it.var, use, value)} }}"]
            yield Draft(
                f"Which {it.many} have no {s.attribute(use.iri)}?",
                s.query(it.columns, lines, _LIMIT),
                entry.iri,
            )
    async for _, use, it, other, _ in _links(s):
        lines = [*other.member, *other.named, f"FILTER NOT EXISTS {{ {s.triple(it.var, use, other.var)} }}"]
        question = f"Which {other.many} does nothing link to by “{s.noun(use.iri)}”?"
        yield Draft(question, s.query(other.columns, lines, _LIMIT), use.targets[0].iri)


async def _above_average(s: Sampler) -> Drafts:
    for entry, use in s.pairs(s.is_measure):
        it, value, lines = _with(s, entry, use)
        inner = " ".join([*s.member("?other", entry), s.triple("?other", use, "?value")])
        mean = f"{{ SELECT (AVG(?value) AS ?mean) WHERE {{ {inner} }} }}"
        sparql = s.query(f"{it.columns} {value}", [mean, *lines, f"FILTER({value} > ?mean)"], _LIMIT)
        yield Draft(
            f"For which {it.many} is the {s.attribute(use.iri)} above the average?", sparql, entry.iri
        )


async def _chain(s: Sampler) -> Drafts:
    async for entry, use, it, other, _ in _links(s):
        if s.target(use) is entry:
            lines = [*it.member, f"{it.var} {s.writer.iri(use.iri)}+ {other.var} ."]
            question = f"What does each {it.one} reach by following “{s.noun(use.iri)}” any number of times?"
            yield Draft(question, s.query(f"{it.var} {other.var}", lines, _LIMIT), entry.iri)


RECIPES = (
    Recipe("list_instances", "basic", "list a class", "Start from the class.", _instances),
    Recipe("count_instances", "basic", "count a class", "Count DISTINCT instances, not rows.", _count),
    Recipe("describe_one", "basic", "see one entity", "One entity shows how the others look.", _describe),
    Recipe("find_by_name", "basic", "look up a name", "A name matches only as it is stored.", _by_name),
    Recipe(
        "filter_by_value", "intermediate", "select by value", "Put a known value in the triple.", _by_value
    ),
    Recipe(
        "filter_by_range", "intermediate", "select by range", "Compare with the same datatype.", _by_range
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
        "lacking", "advanced", "find what is absent", "NOT EXISTS finds a missing triple.", _missing_property
    ),
    Recipe(
        "above_average", "advanced", "compare with an aggregate", "Aggregate in a subquery.", _above_average
    ),
    Recipe("follow_chain", "advanced", "follow a link repeatedly", "+ follows a link to any depth.", _chain),
)
