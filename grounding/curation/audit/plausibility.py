"""Checks for values that are well formed, but unlikely among their property's others."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import local_name
from triplescope.grounding.curation.audit import outliers, patterns
from triplescope.grounding.curation.audit.columns import (
    Column,
    as_columns,
    is_comparable,
    links_of,
    listing,
    property_words,
    read_columns,
    read_kinds,
)
from triplescope.grounding.curation.audit.context import Check, Clause, Scan, check
from triplescope.grounding.curation.audit.outliers import Series, as_number, as_year
from triplescope.grounding.curation.audit.pairs import LATITUDE, LONGITUDE
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import DATE_TYPES
from triplescope.grounding.model.vocabularies import (
    CONTENTS,
    DEFINITIONS,
    EDITORIAL,
    IDENTIFIER_KINDS,
    IDENTIFIERS,
    LABELS,
    MODIFIED,
    NOTES,
    SYNONYMS,
    WIKIBASE,
    wikibase_predicate,
)
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, OWL, SKOS, XSD

CHECKS: list[Check] = []
_CODE_WORD = re.compile(
    r"id|identifier|code|key|zip|postcode|(tele)?phone|fax|is[bs]n|ean|gtin|notation|version"
)
_LONG_COLUMN = 5_000
_SAME_AS = (OWL + "sameAs", SKOS + "exactMatch")
_FREE_TEXT = frozenset({*LABELS, *SYNONYMS, *DEFINITIONS, *NOTES, *EDITORIAL})


class _Oddities(NamedTuple):
    """A value is listed under the first of these that it fits."""

    placeholders: list[Offender]
    outliers: list[Offender]
    pasted: list[Offender]
    misshapen: list[Offender]


async def _read_oddities(scan: Scan) -> _Oddities:
    found, names = _Oddities([], [], [], []), property_words(scan)
    for column in await scan.shared(read_columns):
        judging = _judge(column, names[column.property], is_name=column.property in scan.summary.naming)
        # A long column takes a while, in which the app has to draw and may be cancelled.
        notes = await asyncio.to_thread(list, judging) if len(column.values) > _LONG_COLUMN else judging
        for cases, by_text in zip(found, notes, strict=True):
            cases += column.cases(by_text)
    # A term may well be called "null".
    found.placeholders[:] = [one for one in found.placeholders if not _names_itself(one)]
    return found


def _names_itself(case: Offender) -> bool:
    name = normalized_name(local_name(case.subject.value))
    return bool(name and case.value and name == normalized_name(case.value.value))


def _judge(column: Column, name: list[str], *, is_name: bool) -> Iterator[dict[str, str]]:
    """The notes for each field of `_Oddities` in turn."""
    is_typed = column.datatype not in ("", XSD + "anyURI", XSD + "token")
    is_free = is_name or column.property in _FREE_TEXT
    is_code = (
        column.property in IDENTIFIERS
        or any(map(_CODE_WORD.fullmatch, name))
        or any(kind in IDENTIFIER_KINDS for kind in column.kind)
    )
    # A Wikibase's qualifiers and value nodes serve statements of every sort.
    form = wikibase_predicate(column.property)
    is_free |= column.property.startswith(WIKIBASE) or bool(form and form.form != "directClaim")
    series = None if is_free else _series(column, name)
    stand_ins = {} if is_typed else patterns.stand_in_texts(column.counts, are_names=is_name)
    if series and (series.is_time or is_comparable(column)):
        stand_ins |= outliers.stand_in_dates(series) if series.is_time else outliers.stand_in_numbers(series)
    if series and series.is_time and "0" in column.counts:
        stand_ins["0"] = series.in_words
    yield stand_ins

    far: dict[str, str] = {}
    if series and is_comparable(column) and not is_code and (LATITUDE | LONGITUDE).isdisjoint(name):
        rest = series.without(stand_ins)
        if len(rest.ordered) >= 10:
            far = outliers.far_dates(rest) if series.is_time else outliers.far_numbers(rest)
    yield far

    # Blank and padded texts have findings of their own.
    counts = Counter({t: n for t, n in column.counts.items() if t and t == t.strip()})
    for text in (*stand_ins, *far):
        del counts[text]
    pasted = patterns.pasted_values(counts) if _is_unique_by_nature(column, series) else {}
    yield {text: note for text, note in pasted.items() if _is_particular(text, is_number=bool(series))}

    has_pattern = is_comparable(column) and not (is_typed or is_free)
    misshapen = patterns.pattern_breakers(counts) if has_pattern else {}
    if series and not is_code:  # 5 and 5.25 are both numbers, as 1999 and 1999-03 are both dates.
        misshapen = {text: note for text, note in misshapen.items() if text not in series.numbers}
    yield {text: note for text, note in misshapen.items() if text not in pasted}


def _series(column: Column, name: list[str]) -> Series | None:
    """The column as dates or as numbers, if nearly all of it reads so."""
    counts, is_year = column.counts, column.datatype in DATE_TYPES or "year" in name or "date" in name
    if column.datatype and column.datatype not in (*NUMERIC_TYPES, *DATE_TYPES):
        return None
    sample = list(islice(counts, 0, None, len(counts) // 50 + 1))
    years = [year for text in sample if (year := as_year(text)) is not None and year < 10_000]
    has_months = any(not year.is_integer() for year in years)
    is_recent = len(column.kind) < 2 and all(1_400 <= year <= 2_100 for year in sorted(years)[1:-1] or years)
    is_time = len(years) >= 0.7 * len(sample) and (is_year or has_months or is_recent)
    read = as_year if is_time else as_number
    if sum(read(text) is not None for text in sample) < 0.7 * len(sample):
        return None
    numbers = {text: number for text in counts if (number := read(text)) is not None}
    if is_time:  # A year that lost a digit.
        numbers |= {text: float(text) for text in counts if len(text) < 4 and as_number(text)}
    return Series(counts, numbers, is_time=is_time)


def _is_unique_by_nature(column: Column, series: Series | None) -> bool:
    """Whether a value that many share can be a slip. Editors' notes and the times of bulk edits repeat."""
    is_stamp = bool(series and series.is_time) and (column.datatype == XSD + "dateTime")
    is_repeated = column.property in (*EDITORIAL, *NOTES, *MODIFIED, *CONTENTS)
    is_of_things = bool(column.kind) and column.subjects[0].is_iri
    return is_of_things and not (is_stamp or is_repeated or wikibase_predicate(column.property))


def _is_particular(text: str, *, is_number: bool) -> bool:
    """Round numbers and the first of January recur by themselves."""
    if is_number:
        return len(text.replace(".", "").strip("+-0")) >= 3 and "-01-01" not in text
    return len(text) >= 3


@check(
    CHECKS,
    "placeholder-value",
    "warning",
    "Placeholders where a value is missing",
    "Counts, sums and sorting take them for real values.",
)
async def placeholders(scan: Scan) -> list[Clause]:
    return listing(scan, (await scan.shared(_read_oddities)).placeholders)


@check(
    CHECKS,
    "outlying-value",
    "warning",
    "Numbers and dates far from their property's others",
    "A slip of a digit, a unit or a sign skews every sum and average.",
)
async def outlying_values(scan: Scan) -> list[Clause]:
    return listing(scan, (await scan.shared(_read_oddities)).outliers)


@check(
    CHECKS,
    "pasted-value",
    "warning",
    "One value on many resources, where each other has its own",
    "It was probably copied with a record, or filled down a column.",
)
async def pasted_values(scan: Scan) -> list[Clause]:
    cases = list((await scan.shared(_read_oddities)).pasted)
    # Many may link to one thing of the graph's own. A home page or a match elsewhere belongs to one.
    outward = {
        name
        for name, uses in scan.uses.items()
        for _, use in uses
        if (values := use.values) and values.common and name in scan.counts and name not in EDITORIAL
        if values.dangling >= 0.9 * values.triples and values.common[0][1] >= 4
        if name in _SAME_AS or 2 * values.distinct >= 0.9 * values.triples
    }
    links = await links_of(scan, sorted(outward), "FILTER(isIRI(?value))")
    for column in as_columns(links, await scan.shared(read_kinds) if links else {}):
        shared = patterns.shared_identities if column.property in _SAME_AS else patterns.pasted_values
        cases += column.cases(shared(column.counts) if column.kind else {})
    return listing(scan, cases)


@check(
    CHECKS,
    "broken-pattern",
    "warning",
    "Values that break their property's usual pattern",
    "A look-up or a program that expects the usual form misses them.",
)
async def broken_patterns(scan: Scan) -> list[Clause]:
    return listing(scan, (await scan.shared(_read_oddities)).misshapen)
