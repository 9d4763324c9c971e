"""The numbers that a sentence states, and whether a value could be meant by one."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = {word: n for n, word in enumerate(_SMALL)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12, "dozen": 12}
_SHORT_SCALES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
NUMBER_WORDS = frozenset({*_WORDS, *_SCALES})
_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_SCALE = "|".join(_SCALES)
_NUMBER = re.compile(
    r"(?<![\w.])(?P<digits>\d{1,3}(?:[ \u00a0\u202f']\d{3})+(?:[.,]\d+)?(?!\d)"
    r"|\d+(?:[.,]\d+)*(?:e[+-]?\d+)?|\.\d+)"
    rf"(?:\s?(?P<scale>{_SCALE}|{'|'.join(_SHORT_SCALES)})\b)?"
    rf"|\b(?P<words>(?:{_WORD})(?:(?:[ -](?:{_SCALE}))+(?: and)?(?:[ -](?:{_WORD}))?"
    rf"|(?<=ty)[ -](?:{_WORD}))*)\b",
    re.IGNORECASE,
)
_ABOUT = re.compile(r"(?i)(about|around|roughly|approx\w*\.?|nearly|almost|close to|some|circa|~|≈)\W*\Z")
_ABOVE = re.compile(r"(?i)(over|more than|above|at least|exceed\w*|>)\W*\Z")
_BELOW = re.compile(r"(?i)(under|less than|fewer than|below|at most|up to|<)\W*\Z")
_PERCENT = re.compile(r"(?i)\s?(%|per ?cent)")
_METRIC = re.compile(
    r"(?i)\s?([kcm]?[mgl]|[km]wh?|t|(kilo|centi|milli)?(met(er|re)|gram|lit(er|re))s?|ton(ne)?s?)\b"
)
_TIME = re.compile(r"(?i)\s?(second|minute|hour|day|week|month|year)s?\b")


class Number(NamedTuple):
    text: str
    readings: tuple[tuple[float, float], ...]
    """Each is a value, and what its last digit is worth. “1,200” is 1.2 to some writers."""
    before: str
    after: str

    def fits(self, value: float) -> bool:
        """Whether it is that value: rounded, as a percentage or in another unit. Signs are often in words."""
        factors: tuple[float, ...] = (1,)
        if _PERCENT.match(self.after):
            factors = (1, 100)
        elif _METRIC.match(self.after):
            factors = (1, 1e2, 1e3, 1e-2, 1e-3, 1e-6)
        elif _TIME.match(self.after):
            factors = (1, 1 / 60, 1 / 3600, 1 / 24, 1 / 7, 1 / 12, 1 / 365)
        return any(
            self._is_near(said, step, abs(value) * factor)
            for said, step in self.readings
            for factor in factors
            if said or factor == 1
        )

    def _is_near(self, said: float, step: float, value: float) -> bool:
        is_cut_short = step < 1 and 0 <= value - said < step
        if abs(value - said) <= step * 0.500001 or is_cut_short or math.isclose(said, value, rel_tol=1e-9):
            return True
        if _ABOUT.search(self.before):
            return abs(value - said) <= 0.15 * value
        if _ABOVE.search(self.before):
            return said <= value <= 2 * said
        if _BELOW.search(self.before):
            return said / 2 <= value <= said
        # A large round number is taken to be rounded.
        return said >= 1000 and any(said == float(f"{value:.{digits}g}") for digits in range(2, 8))


def numbers_in(text: str) -> Iterator[Number]:
    for found in _NUMBER.finditer(text):
        readings = _of_words(found["words"]) if found["words"] else list(_of_digits(found["digits"]))
        after = text[found.end() : found.end() + 40]
        if scale := (found["scale"] or "").lower():
            size = (_SCALES | _SHORT_SCALES)[scale]
            scaled = [(value * size, step * size) for value, step in readings]
            # “5 m” may be metres.
            readings, after = (scaled, after) if scale in _SCALES else (scaled + readings, scale + after)
        if readings:
            yield Number(found[0], tuple(readings), text[max(found.start() - 40, 0) : found.start()], after)


def _of_digits(digits: str) -> Iterator[tuple[float, float]]:
    digits = re.sub(r"[\s']", "", digits.lower())
    for point, comma in (".,", ",."):
        whole, _, part = digits.partition(point)
        if re.fullmatch(rf"\d*|\d{{1,3}}(\{comma}\d{{2,3}})*\{comma}\d{{3}}|\d+e[+-]?\d+", whole):
            if "e" in digits and re.fullmatch(r"[\d.]+e[+-]?\d{1,2}", digits) and digits.count(".") < 2:
                yield float(digits), float(digits) / 100
            elif re.fullmatch(r"\d{0,30}", part) and "e" not in whole and len(whole) < 40:
                yield float(f"{whole.replace(comma, '') or 0}.{part or 0}"), 10.0 ** -len(part)


def _of_words(text: str) -> list[tuple[float, float]]:
    total, part, step = 0.0, 0.0, 1.0
    for word in re.findall(r"\w+", text.lower()):
        if word in _WORDS:
            part, step = part + _WORDS[word], 1
        elif word in _SCALES and _SCALES[word] < 1000:
            part *= _SCALES[word]
        elif word in _SCALES:
            total, part, step = total + part * _SCALES[word], 0, _SCALES[word]
    return [(total + part, step)]
