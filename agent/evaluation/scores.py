"""How close a result is to the gold one. The two F1 scores give the figures of their published tools."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal, InvalidOperation
from itertools import islice, product

import msgspec

from triplescope.grounding.model.results import Result, Row
from triplescope.grounding.model.terms import Term

ASSIGNED_ROWS = 1_024
"""Past this, GRASP pairs only identical rows, and so do we."""
_COLUMN_ORDERS_TRIED = 500
_SIGNIFICANT_DIGITS = 9


class Scores(msgspec.Struct, frozen=True):
    row_f1: float = 0.0
    set_f1: float = 0.0
    ndcg: float = 0.0
    accuracy: float = 0.0


def score(ours: Result, gold: Result, order: Sequence[int] = ()) -> Scores:
    """All the scores of a result. `order` has the gold columns whose order the rows must follow."""
    return Scores(row_f1(ours, gold), set_f1(ours, gold), ndcg(ours, gold), float(is_same(ours, gold, order)))


def row_f1(ours: Result, gold: Result) -> float:
    """SPINACH's F1: rows are paired one to one, and a pair earns the share of gold values matched."""
    if "boolean" in (ours.kind, gold.kind):
        return float(_truth(ours) == _truth(gold))
    if not (ours.rows and gold.rows):
        return float(not ours.rows and not gold.rows)
    found, wanted = ([tuple(filter(None, row)) for row in result.rows] for result in (ours, gold))
    identical = (Counter(found) & Counter(wanted)).total()
    if max(len(found), len(wanted)) > ASSIGNED_ROWS:
        return 2 * identical / (len(found) + len(wanted))
    is_plain = all(len(row) == 1 for row in (*found, *wanted)) or (identical == len(wanted) and all(wanted))
    earned = identical if is_plain else _best_pairing(found, wanted)
    return 2 * earned / (earned + len(wanted) + max(len(found) - len(wanted), 0))


def _truth(result: Result) -> bool:
    return bool(result.boolean or result.rows)


def _best_pairing(found: Sequence[Sequence[Term]], wanted: Sequence[Sequence[Term]]) -> float:
    import numpy as np
    from scipy.optimize import linear_sum_assignment

    shared, holders = np.zeros((len(found), len(wanted))), _holders(found)
    for cell, gold_rows in _holders(wanted).items():
        if cell in holders:
            shared[np.ix_(holders[cell], gold_rows)] += 1
    shared /= [max(len(row), 1) for row in wanted]
    return math.fsum(shared[linear_sum_assignment(shared, maximize=True)])


def _holders(rows: Sequence[Sequence[Term]]) -> dict[tuple[Term, int], list[int]]:
    """The rows that hold a term once, those that hold it a second time, and so on."""
    holders: dict[tuple[Term, int], list[int]] = {}
    for place, row in enumerate(rows):
        for term, times in Counter(row).items():
            for nth in range(times):
                holders.setdefault((term, nth), []).append(place)
    return holders


def set_f1(ours: Result, gold: Result) -> float:
    """TEXT2SPARQL's F1, over all values of all columns as one set of strings."""
    found, wanted = _retrieved(ours), _relevant(gold)
    return 2 * len(found & wanted) / (len(found) + len(wanted)) if wanted else 0.0


def ndcg(ours: Result, gold: Result) -> float:
    """TEXT2SPARQL's nDCG. Its client weights all values alike, so trec_eval ranks them by their text."""
    wanted = _relevant(gold)
    ranked = sorted(_retrieved(ours), reverse=True)
    gain = sum(1 / math.log2(rank) for rank, value in enumerate(ranked, start=2) if value in wanted)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(len(wanted))) if wanted else 0.0


def _retrieved(result: Result) -> set[str]:
    # The client files either boolean under “true”, and trec_eval counts it as retrieved whatever its weight.
    return {"true"} if result.kind == "boolean" else {t.value for row in result.rows for t in row if t}


def _relevant(gold: Result) -> set[str]:
    return set() if gold.kind == "boolean" and not gold.boolean else _retrieved(gold)


def is_same(ours: Result, gold: Result, order: Sequence[int] = ()) -> bool:
    """Execution accuracy: the same rows, as often, whatever the columns are called and however they stand."""
    if "boolean" in (ours.kind, gold.kind):
        return ours.kind == gold.kind and ours.boolean == gold.boolean
    if (len(ours.rows), len(ours.columns)) != (len(gold.rows), len(gold.columns)):
        return False
    found, wanted = (list(zip(*map(values_of, result.rows), strict=True)) for result in (ours, gold))
    tallies = list(map(Counter, found))
    fitting = [
        [p for p, tally in enumerate(tallies) if tally == gold_tally] for gold_tally in map(Counter, wanted)
    ]
    rows = Counter(zip(*wanted, strict=True))
    # Columns that are alike in every row can stand in for each other, so only one of them is tried.
    choices = [list(dict.fromkeys(found[place] for place in places)) for places in fitting]
    return any(
        Counter(columns) == Counter(found)
        and Counter(zip(*columns, strict=True)) == rows
        and all(columns[place] == wanted[place] for place in order)
        for columns in islice(product(*choices), _COLUMN_ORDERS_TRIED)
    )


def values_of(row: Row) -> tuple[Hashable, ...]:
    """Terms as they are compared: numbers by value, and all blank nodes alike."""
    return tuple(map(_value_of, row))


def _value_of(term: Term | None) -> Hashable:
    if term and term.is_number:
        try:
            number = Decimal(term.value)
            if number.is_finite():
                is_whole = number == number.to_integral_value()
                return number if is_whole else Decimal(f"{number:.{_SIGNIFICANT_DIGITS}g}")
        except InvalidOperation:
            pass
    return "blank node" if term and term.kind == "bnode" else term
