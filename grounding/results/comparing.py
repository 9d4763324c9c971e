"""Whether two results hold the same rows. Their order, and the labels of blank nodes, do not count."""

import hashlib
from collections import Counter
from typing import NamedTuple

from grounding.results.result import Result, Row
from grounding.terms import Term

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
    """Sessions store it, so it must never change."""
    lines = sorted(
        "\0".join(f"{t.kind} {t.datatype} {t.language} {t.value}" if t else "" for t in _comparable(row))
        for row in result.rows
    )
    return hashlib.sha256("\1".join(lines).encode(errors="replace")).hexdigest()[:16]


def fingerprint_if_cut(whole: Result, kept: Result) -> str:
    return fingerprint(whole) if kept.omitted or kept.shortened else ""
