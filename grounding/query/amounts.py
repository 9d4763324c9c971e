"""The numbers and dates that a question states, and the fields that they may be compared with."""

import calendar
import math
import re
from typing import NamedTuple

from triplescope.grounding.common.matching import plain_words
from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.query.fields import Field, Kind

_AMOUNT = re.compile(
    r"(?<![\w.,:/-])(\d{4}-\d\d(?:-\d\d)?|\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?)(?![\w/-]|[.,:]\d)"
)
_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_DATE_IN_WORDS = re.compile(
    rf"(?i)\b(?:(?P<before>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<month>{'|'.join(_MONTHS)})"
    r"(?: (?P<after>\d\d?)(?:st|nd|rd|th)?)?,? (?P<year>\d{4})\b"
)
"""A question in another language is also said in English."""
_LEADING_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")
_YEARS = range(1000, 2101)
_AS_A_DATE = 0.6
_AS_A_NUMBER = 0.3


class Amount(NamedTuple):
    place: int
    """Of its first word in the question."""
    text: str
    """As a form writes it."""
    words: int = 1

    @property
    def places(self) -> range:
        return range(self.place, self.place + self.words)

    @property
    def is_date(self) -> bool:
        """A year may also be a plain number."""
        return "-" in self.text or (self.text.isdecimal() and int(self.text[:9]) in _YEARS)

    def suits(self, field: Field) -> float:
        """From 0 to 1: how likely it is to be compared with this field's values."""
        if holds_dates(field):
            low, high = _ends(field) if field.facts.range else (-math.inf, math.inf)
            is_inside = self.is_date and low <= int(self.text[:4]) <= high
            return _AS_A_DATE if is_inside else _AS_A_NUMBER * self.is_date
        if field.kind is not Kind.NUMBER or "-" in self.text:
            return 0
        low, high = _ends(field)
        return _AS_A_NUMBER * (low <= float(self.text) <= high)


def amounts_in(sentence: Sentence) -> list[Amount]:
    places = {word.start: place for place, word in enumerate(sentence.words)}
    dates = [
        Amount(places[match.start()], _as_digits(match), len(plain_words(match[0])))
        for match in _DATE_IN_WORDS.finditer(sentence.text)
        if match.start() in places
    ]
    found = (match for match in _AMOUNT.finditer(sentence.text) if match.start() in places)
    numbers = (Amount(places[match.start()], match[0].replace(",", "")) for match in found)
    return sorted([*dates, *(each for each in numbers if not any(each.place in d.places for d in dates))])


def _as_digits(date: re.Match[str]) -> str:
    month = f"{date['year']}-{_MONTHS.index(date['month'].lower()) + 1:02}"
    day = date["before"] or date["after"]
    return f"{month}-{int(day):02}" if day else month


def holds_dates(field: Field) -> bool:
    """Years are often stored as numbers."""
    if field.kind is not Kind.NUMBER:
        return field.kind is Kind.DATE
    low, high = _ends(field)
    return _YEARS.start <= low and high < _YEARS.stop


def _ends(field: Field) -> tuple[float, float]:
    texts = field.facts.range or [term.value for term in field.facts.examples]
    numbers = [float(found[0]) for text in texts if (found := _LEADING_NUMBER.match(text))]
    is_years = bool(numbers) and all(_YEARS.start <= number < _YEARS.stop for number in numbers)
    if numbers and (field.facts.range or is_years):
        return min(numbers), max(numbers)
    return -math.inf, math.inf
