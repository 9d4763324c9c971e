"""Sorting and filtering a result that has been fetched."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from triplescope.grounding.model.results import Result, Row, iris_in
from triplescope.grounding.model.terms import Term


class Arrangement(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a result is sorted, filtered and shown. Sessions store it under these field names."""

    sort: str = ""
    """A column's name."""
    descending: bool = False
    filter: str = ""
    chart: bool = False
    doctor: bool = False
    """The diagnosis is shown in place of the rows."""
    plan: bool = False
    """The plan is shown in place of the rows."""


def number_of(term: Term | None) -> float | None:
    try:
        number = float(term.value) if term and term.is_number else None
    except ValueError:
        return None
    return number if number == number else None


def arranged(result: Result, how: Arrangement, labels: Mapping[str, str]) -> Result:
    """Filters and sorts the rows.

    A row stays if each word of the filter is in one of its values or labels. Unbound cells sort last.
    """
    rows = result.rows
    if words := how.filter.casefold().split():

        def text_of(row: Row) -> str:
            return " ".join(f"{term.value} {labels.get(term.value, '')}" for term in row if term).casefold()

        rows = [row for row in rows if (text := text_of(row)) and all(word in text for word in words)]
    if how.sort in result.columns:
        place = result.columns.index(how.sort)

        def key(row: Row) -> tuple[bool, float, str]:
            term = row[place]
            number = number_of(term)
            text = (term.is_iri and labels.get(term.value)) or term.value if term and number is None else ""
            return number is None, number or 0, text.casefold()

        bound = sorted((row for row in rows if row[place]), key=key, reverse=how.descending)
        rows = bound + [row for row in rows if not row[place]]
    return result if rows is result.rows else replace(result, rows=rows)


def arranging_iris(result: Result, how: Arrangement) -> list[str]:
    """The IRIs whose labels `arranged` goes by."""
    if how.filter:
        return iris_in(result.rows)
    return iris_in([tuple(result.column(how.sort))]) if how.sort in result.columns else []


def chart_columns(result: Result) -> tuple[list[int], int] | None:
    """The columns for a bar chart: those that name a bar, and the last numeric one for its length."""
    places = range(len(result.columns))
    numeric = [
        p
        for p in places
        if (cells := [row[p] for row in result.rows[:100] if row[p]])
        and all(number_of(c) is not None for c in cells)
    ]
    if not numeric or len(places) < 2:
        return None
    # As many as tell the bars apart: texts first, and then numbers such as years.
    others = sorted((place for place in places if place != numeric[-1]), key=lambda place: place in numeric)
    sizes = [
        len({tuple(row[p] for p in others[:n]) for row in result.rows[:1_000]})
        for n in range(1, len(others) + 1)
    ]
    return sorted(others[: sizes.index(sizes[-1]) + 1]), numeric[-1]


def bar_lengths(result: Result) -> list[float]:
    """Each row's last figure as a share of the largest, from -1 to 1. Empty if there are no figures."""
    numbers = [number_of(row[-1]) or 0 for row in result.rows]
    numbers = [number if math.isfinite(number) else 0 for number in numbers]
    largest = max(map(abs, numbers), default=0)
    return [number / largest for number in numbers] if largest else []


_BLANK = Term("bnode", "")


class RowDifference(NamedTuple):
    only_first: list[Row]
    only_second: list[Row]
    shared: int


def _comparable(row: Row) -> Row:
    return tuple(_BLANK if term and term.kind == "bnode" else term for term in row)


def _rows(result: Result) -> Counter[Row]:
    if result.kind == "boolean":
        return Counter([(Term("literal", result.size),)])
    return Counter(map(_comparable, result.rows))


def row_difference(first: Result, second: Result) -> RowDifference:
    ours, theirs = _rows(first), _rows(second)
    return RowDifference(
        list((ours - theirs).elements()), list((theirs - ours).elements()), (ours & theirs).total()
    )


def fingerprint(result: Result) -> str:
    """A hash of the rows, in any order. Sessions store it, so the algorithm must never change."""
    lines = sorted(
        "\0".join(f"{t.kind} {t.datatype} {t.language} {t.value}" if t else "" for t in _comparable(row))
        for row in result.rows
    )
    return hashlib.sha256("\1".join(lines).encode(errors="replace")).hexdigest()[:16]


def fingerprint_if_cut(whole: Result, kept: Result) -> str:
    return fingerprint(whole) if kept.omitted or kept.shortened else ""


def with_label_columns(
    result: Result, labels: Mapping[str, str], *, of_first: Mapping[str, str] | None = None
) -> Result:
    """A column of labels after each column that has any, unless the next one holds them already.

    `of_first` takes the place of `labels` for the first column.
    """
    columns: list[tuple[str, list[Term | None]]] = []
    by_column = [[row[place] for row in result.rows] for place in range(len(result.columns))]
    for name, terms, following in zip_longest(result.columns, by_column, by_column[1:]):
        known = labels if columns or of_first is None else of_first
        columns.append((name, terms))
        texts = [known.get(term.value) if term else None for term in terms]
        is_next = following and all(
            not text or (t and t.value == text) for text, t in zip(texts, following, strict=True)
        )
        if any(texts) and not is_next and f"{name}_label" not in result.columns:
            columns.append((f"{name}_label", [Term("literal", text) if text else None for text in texts]))
    if len(columns) == len(by_column):
        return result
    names, cells = zip(*columns, strict=True)
    return replace(result, columns=names, rows=list(zip(*cells, strict=True)))
