"""Which numbers and dates lie far from the rest. Each function gives a note for each odd text.

A long tail is normal for populations and prices, so distance from the middle says little. A value is odd if
a gap parts it from the rest, and that gap is much wider than the spacing of its neighbours would suggest.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat

from triplescope.grounding.model.terms import NUMBER

_NUMBER = re.compile(NUMBER)
_DATE = re.compile(r"(-?[0-9]{4,9})(?:-([0-9]{2})(?:-([0-9]{2})(?:[T ][0-9]{2}:.*)?)?)?(?:Z|[+-][0-9:]{5})?")
_NEIGHBOURS = 20
_SURPRISE = 8
"""How many expected spacings make a gap. By chance, about one tail in 3,000 has one."""
_FEWEST_DISTINCT = 4
_FEWEST_YEARS = 25
_STAND_IN_NUMBER = re.compile(r"0|-1|-9+|9{3,}|-?(9998|32767|32768|65535|2147483647|2147483648)")
_NEVER_DATES = ("0000-00-00", "0001-01-01", "9999-12-31", "9999-01-01", "9999-99-99", "2999-12-31")
_EPOCHS = ("1900-01-01", "1970-01-01", "1899-12-30", "1899-12-31", "1904-01-01", "1753-01-01", "1601-01-01")


def as_number(text: str) -> float | None:
    return number if _NUMBER.fullmatch(text) and math.isfinite(number := float(text)) else None


def as_year(text: str) -> float | None:
    """A date, a month or a year as a number of years, near enough to keep their order."""
    if not (found := _DATE.fullmatch(text)):
        return None
    return int(found[1]) + (int(found[2] or 1) - 1) / 12 + (int(found[3] or 1) - 1) / 372


def is_stand_in_date(text: str) -> bool:
    return text.startswith(_NEVER_DATES) or text in ("0000", "9999")


class Series:
    """Those of a column's texts that can be read as numbers, or as dates, in order."""

    def __init__(self, counts: Mapping[str, int], numbers: Mapping[str, float], *, is_time: bool) -> None:
        self.counts, self.numbers, self.is_time = counts, numbers, is_time

    @cached_property
    def ordered(self) -> list[float]:
        """With repeats."""
        repeats = map(self.counts.__getitem__, self.numbers)
        return sorted(chain.from_iterable(map(repeat, self.numbers.values(), repeats)))

    def without(self, texts: Mapping[str, str]) -> "Series":
        if not texts:
            return self
        rest = {text: number for text, number in self.numbers.items() if text not in texts}
        return Series(self.counts, rest, is_time=self.is_time)

    @cached_property
    def usual(self) -> tuple[float, float]:
        """The range of nine values in ten."""
        margin = math.ceil(len(self.ordered) / 20) if len(self.ordered) > 2 else 0
        return self.ordered[margin], self.ordered[-1 - margin]

    @cached_property
    def in_words(self) -> str:
        low, high = (str(math.floor(end)) if self.is_time else _shown(end) for end in self.usual)
        return f"most are {low}" if low == high else f"most are from {low} to {high}"


def _shown(number: float) -> str:
    return f"{number:,.0f}" if 1_000 <= abs(number) < 1e15 else f"{number:.4g}"


def _spacing(tail: Sequence[float]) -> float:
    """The gap to expect beyond the first of these values, which go inwards. This is Hill's estimator."""
    return sum(abs(value - tail[-1]) for value in tail) / max(len(tail) - 1, 1)


def _apart(tail: Sequence[float], most: int, least_gap: float) -> int:
    """How many of the outermost values a gap parts from the rest."""
    for count in range(min(most, len(tail) - 2), 0, -1):
        gap = abs(tail[count - 1] - tail[count])
        if gap >= least_gap and gap > _SURPRISE * _spacing(tail[count : count + _NEIGHBOURS]):
            return count
    return 0


def _inliers(
    ordered: Sequence[float], scale: Callable[[float], float], least_gap: float
) -> tuple[float, float]:
    """The least and the greatest value that is not apart on that scale."""
    most = min(max(len(ordered) * 3 // 100, 1 if len(ordered) < 24 else 2), 1_000)
    reach = min(most + _NEIGHBOURS, len(ordered) - most)
    low, high = (
        _apart(list(map(scale, tail)), most, least_gap) for tail in (ordered[:reach], ordered[-reach:][::-1])
    )
    return ordered[low], ordered[-1 - high]


def far_dates(series: Series) -> dict[str, str]:
    low, high = series.usual
    first, last = _inliers(series.ordered, float, max(high - low, _FEWEST_YEARS))
    if low < 0:  # The deep past is dated in ever longer steps, so there only ages in proportion compare.
        first, _ = _inliers(series.ordered, lambda year: math.log1p(max(high - year, 0)), math.log(10))
    return {
        text: f"far {'before' if year < first else 'after'} the others; {series.in_words}"
        for text, year in series.numbers.items()
        if not first <= year <= last
    }


def far_numbers(series: Series) -> dict[str, str]:
    ordered, (low, high) = series.ordered, series.usual
    if len(set(ordered)) < _FEWEST_DISTINCT or low == high:
        return {}
    if low < 0 < high:
        middle, width = (low + high) / 2, high - low
        first, last = _inliers(ordered, lambda number: math.asinh((number - middle) / width * 2), math.log(5))
        return {t: _slip(n, series) for t, n in series.numbers.items() if not first <= n <= last}
    sign = 1 if high > 0 else -1
    if sign < 0:
        ordered = [-number for number in reversed(ordered)]
    sizes = ordered[bisect_right(ordered, 0) :]
    if len(sizes) < 10:
        return {}
    spread = math.log(sizes[-1 - len(sizes) // 20 - 1] / sizes[len(sizes) // 20 + 1])
    # Values that keep close together, as body heights do, make a smaller step odd.
    first, last = _inliers(sizes, math.log, min(max(4 * spread, math.log(1.5)), max(spread / 2, math.log(5))))
    has_stray_signs = _has_stray_signs(ordered)
    return {
        text: _slip(number, series)
        for text, number in series.numbers.items()
        if not first <= number * sign <= last and (number * sign > 0 or (number and has_stray_signs))
    }


def _has_stray_signs(ordered: Sequence[float]) -> bool:
    """Whether the few negative values are apart. Heights above the sea go below zero by degrees."""
    count = bisect_left(ordered, 0)
    if not 0 < count <= max(len(ordered) // 50, 1):
        return False
    rest, size = ordered[count:], -ordered[count - 1]
    reaches_zero = rest[0] < rest[len(rest) // 2] / 5
    return size >= rest[len(rest) // 4] if reaches_zero else size >= rest[0] / 2


def _slip(number: float, series: Series) -> str:
    """What may have gone wrong with a number that is apart."""
    low, high = series.usual
    middle = series.ordered[len(series.ordered) // 2]
    if number * low <= 0 and number * high <= 0:
        return f"perhaps the wrong sign; {series.in_words}"
    power = round(math.log10(number / middle)) if number * middle > 0 else 0
    # In a wide range, any value is a tenth of another.
    is_plain = low * high > 0 and (abs(power) > 1 or 1 / 3 < low / high < 3)
    if 0 < abs(power) <= 9 and is_plain and low <= number / 10**power <= high:
        return (
            f"perhaps {10 ** abs(power):,} times too {'large' if power > 0 else 'small'}; {series.in_words}"
        )
    return f"far {'below' if number < low else 'above'} the others; {series.in_words}"


def stand_in_numbers(series: Series) -> dict[str, str]:
    """0, -1, 9999 and their like, where the real values keep well away from them."""
    suspects = {
        text: ""
        for text, number in series.numbers.items()
        if number.is_integer() and _STAND_IN_NUMBER.fullmatch(str(int(number)))
    }
    if not suspects or len((rest := series.without(suspects)).numbers) < 8:
        return {}
    ordered = rest.ordered
    least, middle = ordered[0], ordered[len(ordered) // 2]
    # Without repeats at the low end, as 0 is only one step below a count that is often 1.
    bottom, top = sorted(set(ordered))[:_NEIGHBOURS], ordered[-_NEIGHBOURS:][::-1]

    def is_apart(text: str) -> bool:
        number = series.numbers[text]
        if number == -1 and series.counts[text] == 1 and middle > max(5 * least, 20):
            return False  # A wide range that comes near zero may cross it.
        if number > 0:
            return number >= 3 * abs(ordered[-1]) and number - ordered[-1] > _SURPRISE * _spacing(top)
        if number < 0:
            return least >= 0 or number <= 3 * least - 90
        return least >= middle / 5 > 0 and least > _SURPRISE * _spacing(bottom)

    return {text: rest.in_words for text in suspects if is_apart(text)}


def stand_in_dates(series: Series) -> dict[str, str]:
    """The dates that programs write for none. One such as 1970-01-01 may be real, so it has to stand out."""
    never = {text: "" for text in series.numbers if is_stand_in_date(text)}
    epochs = {text: "" for text in series.numbers if text.startswith(_EPOCHS)}
    if not (never or epochs) or not (rest := series.without(never | epochs)).numbers:
        return {}
    ordered, (low, high) = rest.ordered, rest.usual
    # Where only years are known, every date is a first of January.
    has_days = sum("-01-01" in text or "-12-31" in text for text in rest.numbers) < len(rest.numbers) / 5
    commonest = max(series.counts[text] for text in rest.numbers)

    def stands_out(text: str) -> bool:
        gap = max(ordered[0] - series.numbers[text], series.numbers[text] - ordered[-1])
        if text in never:
            return gap > 500
        if len(ordered) < 5:
            return False
        is_spike = series.counts[text] >= max(3 * commonest, 3)
        return gap > max(high - low, _FEWEST_YEARS) or (has_days and (gap > 5 or is_spike))

    return {text: rest.in_words for text in never | epochs if stands_out(text)}
