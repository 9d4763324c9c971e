"""Whether a literal is well formed, and which of two is greater, as XML Schema has it."""

import re
from functools import lru_cache

import pyoxigraph as ox

from triplescope.grounding.model.terms import LEXICAL_FORMS
from triplescope.grounding.model.vocabulary import XSD, XSD_BOOLEAN, XSD_STRING
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sources.engine.numbers import Number, number_of, promoted
from triplescope.grounding.sources.engine.times import Duration, Moment, in_utc, seconds_in, time_of

_ANY = float("inf")
_RANGES = {
    **{
        XSD + name: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        for name, bits in (("byte", 8), ("short", 16), ("int", 32), ("long", 64))
    },
    **{
        f"{XSD}unsigned{name}": (0, 2**bits - 1)
        for name, bits in (("Byte", 8), ("Short", 16), ("Int", 32), ("Long", 64))
    },
    XSD + "positiveInteger": (1, _ANY),
    XSD + "nonNegativeInteger": (0, _ANY),
    XSD + "negativeInteger": (-_ANY, -1),
    XSD + "nonPositiveInteger": (-_ANY, 0),
}
# Each is taken as the date on which it starts. 1972 was a leap year.
_PERIODS = {
    XSD + "gYear": (r"(-?\d{4,})", "{}-01-01"),
    XSD + "gYearMonth": (r"(-?\d{4,}-\d\d)", "{}-01"),
    XSD + "gMonthDay": (r"--(\d\d-\d\d)", "1972-{}"),
    XSD + "gMonth": (r"--(\d\d)", "1972-{}-01"),
    XSD + "gDay": (r"---(\d\d)", "1972-12-{}"),
}
_TIMES = {XSD + name for name in ("dateTimeStamp", "duration", "dayTimeDuration", "yearMonthDuration")}
_BASE64 = r"(\s*[A-Za-z0-9+/])"
_PADDED = rf"{_BASE64}{{2}}\s*[AEIMQUYcgkosw048]\s*=|{_BASE64}\s*[AQgw]\s*=\s*="
_FORMS = LEXICAL_FORMS | {
    XSD + "hexBinary": "([0-9A-Fa-f]{2})*+",
    XSD + "base64Binary": rf"({_BASE64}{{4}})*+({_PADDED})?\s*",
    XSD + "language": "[A-Za-z]{1,8}(-[A-Za-z0-9]{1,8})*",
}
_WIDEST_ZONE = 14 * 3600
# XML Schema orders two durations only if it comes out the same from the start of each of these months.
_STARTS = ((1696, 9), (1697, 2), (1903, 3), (1903, 7))


def has_rules(datatype: str) -> bool:
    return datatype in _FORMS or datatype in _PERIODS or datatype in _TIMES


def is_valid(term: ox.Literal) -> bool:
    datatype = term.datatype.value
    if datatype in _PERIODS or datatype in _TIMES:
        time = _time(term)
        needs_zone = datatype == XSD + "dateTimeStamp"
        return time is not None and not (needs_zone and isinstance(time, Moment) and not time.zone)
    if datatype in _RANGES:
        (least, most), number = _RANGES[datatype], number_of(term)
        return number is not None and least <= number <= most
    return datatype not in _FORMS or bool(re.fullmatch(_FORMS[datatype], term.value))


def _time(term: ox.Literal) -> Moment | Duration | None:
    if term.datatype.value not in _PERIODS:
        return time_of(term)
    form, start = _PERIODS[term.datatype.value]
    parts = re.fullmatch(form + r"(Z|[+-]\d\d:\d\d)?", term.value)
    if not parts:
        return None
    day = time_of(ox.Literal(start.format(parts[1]) + (parts[2] or ""), datatype=ox.NamedNode(XSD + "date")))
    return day._replace(kind=term.datatype.value) if day else None


@lru_cache(maxsize=10_000)
def _value(term: NativeTerm) -> Number | str | Moment | Duration | None:
    if not isinstance(term, ox.Literal) or not is_valid(term):
        return None
    if term.datatype.value == XSD_STRING:
        return term.value
    if term.datatype.value == XSD_BOOLEAN:
        return term.value in ("true", "1")
    number = number_of(term)
    return _time(term) if number is None else number


def order(left: NativeTerm, right: NativeTerm) -> str | None:
    """One of <, = and >; None if the two cannot be compared."""
    first, second = _value(left), _value(right)
    if isinstance(first, Moment) and isinstance(second, Moment) and first.kind == second.kind:
        doubt = _WIDEST_ZONE if bool(first.zone) != bool(second.zone) else 0
        gap = in_utc(first) - in_utc(second)
        return _sign(gap - doubt, gap + doubt)
    if isinstance(first, Duration) and isinstance(second, Duration):
        return _sign(*(seconds_in(first, *start) - seconds_in(second, *start) for start in _STARTS))
    if isinstance(first, str) and isinstance(second, str):
        return _sign((first > second) - (first < second))
    if isinstance(first, bool) != isinstance(second, bool):
        return None
    if isinstance(first, Number) and isinstance(second, Number):
        first, second = promoted(first, second)
        return "=" if first == second else _sign(first - second)
    return None


def _sign(*differences: Number) -> str | None:
    """The order, if all the differences that are possible agree on it."""
    signs = {"<" if one < 0 else ">" if one > 0 else "=" if one == 0 else None for one in differences}
    return signs.pop() if len(signs) == 1 else None
