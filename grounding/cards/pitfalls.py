"""Warnings that come from the data. Each has a wrong query and a right one, and both have been run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import NamedTuple

from triplescope.grounding.cards.examples import block, figures_of
from triplescope.grounding.cards.model import Document
from triplescope.grounding.cards.sampler import SECONDS_EACH, Sampler
from triplescope.grounding.common.text import local_name, some_of
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import DATE_TYPES, Term, quoted
from triplescope.grounding.model.vocabulary import XSD, XSD_STRING
from triplescope.grounding.query.fields import Kind, usual_kind
from triplescope.grounding.query.values import is_number

_ATTEMPTS = 3
_CHECKED = 12
_NAMED = 6
_Pairs = list[tuple[ClassSummary, PropertyUse]]


class _Claim(NamedTuple):
    terms: list[str]
    say: str
    """`{}` stands for the terms."""
    wrong: str
    right: str
    shows: Callable[[Result, Result], bool] = lambda wrong, right: wrong.row_count != right.row_count


_Claims = AsyncIterator[_Claim]


async def pitfalls_of(sampler: Sampler) -> list[Document]:
    found = []
    for name, claims_of in _KINDS.items():
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS_EACH):
                if claim := await _first_that_holds(sampler, claims_of(sampler)):
                    found.append(_written(sampler, name, claim))
    return found


async def _first_that_holds(sampler: Sampler, claims: _Claims) -> _Claim | None:
    for _ in range(_ATTEMPTS):
        if (claim := await anext(claims, None)) is None or await _holds(sampler, claim):
            return claim
    return None


def _written(sampler: Sampler, name: str, claim: _Claim) -> Document:
    terms = list(map(sampler.writer.iri, dict.fromkeys(claim.terms)))
    say = claim.say.replace("{}", some_of(terms, _NAMED), 1)
    return {
        "id": name,
        "say": say,
        "terms": terms[:_CHECKED],
        "wrong": block(claim.wrong),
        "right": block(claim.right),
    }


async def _holds(sampler: Sampler, claim: _Claim) -> bool:
    right = await sampler.graph.attempt(claim.right)
    wrong = await sampler.graph.attempt(claim.wrong) if right and not found_nothing(right) else None
    return right is not None and wrong is not None and claim.shows(wrong, right)


def _query_with_value(sampler: Sampler, entry: ClassSummary, use: PropertyUse, value: str, *more: str) -> str:
    return sampler.query(
        "?s", [*sampler.member("?s", entry), sampler.triple("?s", use, value), *more], "LIMIT 20"
    )


def _terms(pairs: _Pairs) -> list[str]:
    return [use.iri for _, use in pairs]


def _differ_in_count(wrong: Result, right: Result) -> bool:
    return figures_of(wrong) != figures_of(right)


async def _needing_exact_form(
    sampler: Sampler, pairs: _Pairs, say: str, test: Callable[[Term], object]
) -> _Claims:
    """Claims that a value is not matched by its plain text. `{form}` in `say` becomes the right spelling."""
    for entry, use in pairs[:_CHECKED]:
        for term in list(filter(test, await sampler.values(sampler.ref(entry, use))))[:1]:
            text, form = term.value, sampler.graph.prefixes.write(term)
            if term.is_iri:
                text = (await labels_for(sampler.graph, [term.value])).get(term.value) or local_name(
                    term.value
                )
            yield _Claim(
                [use.iri, *_terms(pairs)],
                say.replace("{form}", f"{form}, not {quoted(text)}"),
                _query_with_value(sampler, entry, use, quoted(text)),
                _query_with_value(sampler, entry, use, form),
            )


def _language_tags(sampler: Sampler) -> _Claims:
    say = "The text of {} has a language tag. Write {form}, or compare with STR()."
    mostly_tagged = sampler.pairs(lambda use: use.languages and use.targets[0].iri != XSD_STRING)
    return _needing_exact_form(sampler, list(mostly_tagged), say, lambda term: term.language)


def _iri_values(sampler: Sampler) -> _Claims:
    links = sampler.pairs(lambda use: use.targets[0].kind in ("iri", "class"))
    # A link to a few untyped IRIs is the most easily taken for text.
    pairs = sorted(
        links, key=lambda p: (p[1].targets[0].kind != "iri", p[1].values.distinct if p[1].values else 0)
    )
    say = "The values of {} are IRIs, not text. Write {form}, or follow the link to its name."
    return _needing_exact_form(sampler, pairs, say, lambda term: term.is_iri)


def _typed_dates(sampler: Sampler) -> _Claims:
    pairs = list(sampler.pairs(lambda use: use.targets[0].iri in DATE_TYPES))
    say = "The dates of {} have a datatype. Write {form}."
    return _needing_exact_form(sampler, pairs, say, lambda term: term.datatype in DATE_TYPES)


async def _numbers_as_text(sampler: Sampler) -> _Claims:
    def is_numbers_as_text(use: PropertyUse) -> bool:
        return usual_kind([use]) is Kind.TEXT and sampler.view.probed.kinds.get(use.iri) is Kind.NUMBER

    found = []
    pairs = sorted(sampler.pairs(is_numbers_as_text), key=lambda pair: sampler.is_identifier(pair[1].iri))
    for entry, use in pairs[:_CHECKED]:
        values = await sampler.values(sampler.ref(entry, use))
        if numbers := sorted((term.value for term in values if is_number(term.value)), key=float):
            found.append((entry, use, numbers[len(numbers) // 2]))
    for entry, use, middle in found:
        cast = sampler.writer.iri(XSD + "decimal")
        yield _Claim(
            [use.iri for _, use, _ in found],
            f"The numbers of {{}} are stored as text. Cast with {cast}(?value) to compare, sort or add them.",
            _query_with_value(sampler, entry, use, "?value", f"FILTER(?value >= {middle})"),
            _query_with_value(sampler, entry, use, "?value", f"FILTER({cast}(?value) >= {middle})"),
            lambda wrong, right: wrong.rows != right.rows,
        )


async def _several_graphs(sampler: Sampler) -> _Claims:
    if len(await sampler.graphs()) <= 1:
        return
    for entry in sampler.classes[:_CHECKED]:
        member = sampler.member("?s", entry)
        for lines in (member, [f"GRAPH ?graph {{ {member[0]} }}"]):
            claim = _Claim(
                [entry.iri],
                "Instances of {} are stated in several named graphs, so a count of rows is too high. "
                "Count DISTINCT, or name one graph.",
                sampler.query("(COUNT(?s) AS ?count)", lines),
                sampler.query("(COUNT(DISTINCT ?s) AS ?count)", lines),
                _differ_in_count,
            )
            # Tried here, as the class that overlaps may come long after the first few.
            if await _holds(sampler, claim):
                yield claim


async def _blank_hops(sampler: Sampler) -> _Claims:
    def leads_to_blanks(use: PropertyUse) -> bool:
        target = sampler.summary.class_named(use.targets[0].iri)
        return any(t.kind == "blank" for t in use.targets) or bool(target and target.pattern is None)

    found = []
    for entry, use in list(sampler.pairs(leads_to_blanks))[:_CHECKED]:
        start = [*sampler.member("?s", entry), sampler.triple("?s", use, "?node")]
        onward = await sampler.sample([*start, "FILTER(isBlank(?node))", "?node ?value ?o ."])
        found += [(entry, use, start, term) for term in onward if term.value not in sampler.summary.typing][
            :1
        ]
    for entry, use, start, step in found:
        yield _Claim(
            [use.iri for _, use, _, _ in found],
            "The values of {} are blank nodes, which no query can name. Take one more step for the data.",
            sampler.query(
                "?s ?value", [*sampler.member("?s", entry), sampler.triple("?s", use, "?value")], "LIMIT 20"
            ),
            sampler.query(
                "?s ?value", [*start, f"?node {sampler.graph.prefixes.write(step)} ?value ."], "LIMIT 20"
            ),
            lambda wrong, right: any(term.kind == "bnode" for term in wrong.column("value")),
        )


async def _repeated_values(sampler: Sampler) -> _Claims:
    pairs = sorted(
        sampler.pairs(lambda use: use.most > 1), key=lambda pair: usual_kind([pair[1]]) is Kind.TEXT
    )
    for entry, use in pairs:
        lines = [*sampler.member("?s", entry), sampler.triple("?s", use, "?value")]
        yield _Claim(
            _terms(pairs),
            "One subject can have several values of {}, and each adds a row. Count DISTINCT subjects.",
            sampler.query("(COUNT(?s) AS ?count)", lines),
            sampler.query("(COUNT(DISTINCT ?s) AS ?count)", lines),
            _differ_in_count,
        )


async def _subclasses(sampler: Sampler) -> _Claims:
    tables = (table for table in sampler.view.tables if table.iri and table.members != {table.iri})
    parents = [table.iri for table in tables if any(entry in sampler.classes for entry in table.entries)]
    path = sampler.writer.is_within
    say = f"Instances of a subclass of {{}} are not typed with it. Use {path} to include them."
    found = []
    for parent in parents[:_NAMED]:
        wrong, right = (
            sampler.query("(COUNT(DISTINCT ?s) AS ?count)", [f"?s {step} {sampler.writer.iri(parent)} ."])
            for step in (sampler.writer.is_a, path)
        )
        if await _holds(sampler, claim := _Claim([parent], say, wrong, right, _differ_in_count)):
            found.append(claim)
    if found:
        yield found[0]._replace(terms=[claim.terms[0] for claim in found])


_KINDS: dict[str, Callable[[Sampler], _Claims]] = {
    "language_tags": _language_tags,
    "numbers_as_text": _numbers_as_text,
    "values_are_iris": _iri_values,
    "counts_across_graphs": _several_graphs,
    "blank_node_hops": _blank_hops,
    "typed_dates": _typed_dates,
    "repeated_values": _repeated_values,
    "subclass_instances": _subclasses,
}
