"""XPath's arithmetic on dates, times and durations."""

import calendar
import math
import re
from datetime import date
from fractions import Fraction
from typing import NamedTuple

import pyoxigraph as ox

from triplescope.grounding.model.terms import LEXICAL_FORMS
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sources.engine.numbers import Number, decimal_text

_DAY = 86_400
# The calendar repeats after 400 years, which lets `datetime` stand in for any year.
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146_097
_MOMENT = re.compile(r"(?:(-?\d{4,})-(\d\d)-(\d\d))?T?(?:(\d\d):(\d\d):([\d.]+))?(.*)")
_DURATION = re.compile(
    r"(-?)P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?",
    re.ASCII,
)
_DAY_TIME, _YEAR_MONTH = "dayTimeDuration", "yearMonthDuration"


class Moment(NamedTuple):
    kind: str
    seconds: Fraction
    """On the clock of its own time zone."""
    zone: str


class Duration(NamedTuple):
    kind: str
    months: int
    seconds: Fraction


def time_of(term: ox.Literal) -> Moment | Duration | None:
    kind = term.datatype.value.removeprefix(XSD)
    if kind in ("duration", _DAY_TIME, _YEAR_MONTH):
        return _duration(kind, term.value)
    kind = kind.replace("dateTimeStamp", "dateTime")
    if kind not in ("date", "dateTime", "time") or not re.fullmatch(LEXICAL_FORMS[XSD + kind], term.value):
        return None
    parts = _MOMENT.fullmatch(term.value)
    assert parts
    days = _day_number(int(parts[1]), int(parts[2]), int(parts[3])) if parts[1] else 0
    clock = int(parts[4] or 0) * 3600 + int(parts[5] or 0) * 60 + Fraction(parts[6] or 0)
    return _moment(kind, days * _DAY + clock, parts[7])


def _duration(kind: str, text: str) -> Duration | None:
    parts = _DURATION.fullmatch(text)
    if not parts or (kind == _DAY_TIME and any(parts.groups()[1:3])):
        return None
    if kind == _YEAR_MONTH and any(parts.groups()[3:]):
        return None
    years, months, days, hours, minutes = (int(part or 0) for part in parts.groups()[1:6])
    seconds = days * _DAY + hours * 3600 + minutes * 60 + Fraction(parts[7] or 0)
    sign = -1 if parts[1] else 1
    return Duration(kind, sign * (years * 12 + months), sign * seconds)


def _moment(kind: str, seconds: Fraction, zone: str) -> Moment:
    if kind == "date":
        seconds -= seconds % _DAY
    return Moment(kind, seconds % _DAY if kind == "time" else seconds, zone)


def _day_number(year: int, month: int, day: int) -> int:
    """A day past the end of the month is taken as its last."""
    cycles, year = divmod(year - 1, _CYCLE_YEARS)
    day = min(day, calendar.monthrange(year + 1, month)[1])
    return cycles * _CYCLE_DAYS + date(year + 1, month, day).toordinal() - 1


def _calendar_day(number: int) -> tuple[int, int, int]:
    cycles, number = divmod(number, _CYCLE_DAYS)
    day = date.fromordinal(number + 1)
    return cycles * _CYCLE_YEARS + day.year, day.month, day.day


def time_term(value: Moment | Duration) -> ox.Literal:
    text = _moment_text(value) if isinstance(value, Moment) else _duration_text(value)
    return ox.Literal(text, datatype=ox.NamedNode(XSD + value.kind))


def _clock(seconds: Fraction) -> tuple[int, int, int, Fraction]:
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return hours // 24, hours % 24, minutes, seconds


def _moment_text(moment: Moment) -> str:
    days, hours, minutes, seconds = _clock(moment.seconds)
    year, month, day = _calendar_day(days)
    on = f"{'-' if year < 0 else ''}{abs(year):04}-{month:02}-{day:02}"
    at = f"{hours:02}:{minutes:02}:{'0' if seconds < 10 else ''}{decimal_text(seconds)}"
    return {"date": on, "time": at, "dateTime": f"{on}T{at}"}[moment.kind] + moment.zone


def _duration_text(duration: Duration) -> str:
    if duration.months * duration.seconds < 0:
        raise ValueError("A duration has one sign.")
    days, hours, minutes, seconds = _clock(abs(duration.seconds))
    years, months = divmod(abs(duration.months), 12)
    sign = "-" if duration.months < 0 or duration.seconds < 0 else ""
    text = f"{sign}P{years}Y{months}M{days}DT{hours}H{minutes}M{decimal_text(seconds)}S"
    text = re.sub(r"(?<=[A-Z])0[YMDHS]", "", text).removesuffix("T")
    if text.endswith("P"):
        return "P0M" if duration.kind == _YEAR_MONTH else "PT0S"
    return text


def operate_on_times(
    sign: str, left: Moment | Duration | Number, right: Moment | Duration | Number
) -> Moment | Duration | Number | None:
    match left, sign, right:
        case Moment() as moment, "+" | "-", Duration() as duration:
            return _moved(moment, duration if sign == "+" else _negated(duration))
        case Duration() as duration, "+", Moment() as moment:
            return _moved(moment, duration)
        case Moment() as end, "-", Moment() as start:
            if end.kind == start.kind and bool(end.zone) == bool(start.zone):
                return Duration(_DAY_TIME, 0, in_utc(end) - in_utc(start))
        case Duration() as first, "+" | "-", Duration() as second:
            second = second if sign == "+" else _negated(second)
            kind = first.kind if first.kind == second.kind else "duration"
            return Duration(kind, first.months + second.months, first.seconds + second.seconds)
        case Duration() as first, "/", Duration() as second:
            if first.kind == second.kind != "duration":
                return (first.months + first.seconds) / (second.months + second.seconds)
        case Duration() as duration, "*" | "/", int() | Fraction() | float() as factor:
            exact = Fraction(str(factor))
            return _scaled(duration, exact if sign == "*" else 1 / exact)
        case int() | Fraction() | float(), "*", Duration():
            return operate_on_times(sign, right, left)
    return None


def _negated(duration: Duration) -> Duration:
    return Duration(duration.kind, -duration.months, -duration.seconds)


def _scaled(duration: Duration, factor: Fraction) -> Duration | None:
    if duration.kind == "duration":
        return None
    months = math.floor(duration.months * factor + Fraction(1, 2))
    return Duration(duration.kind, months, duration.seconds * factor)


def _moved(moment: Moment, duration: Duration) -> Moment | None:
    if moment.kind == "time" and duration.kind == _YEAR_MONTH:
        return None
    days, clock = divmod(moment.seconds, _DAY)
    if duration.months:
        year, month, day = _calendar_day(days)
        year, month = divmod(year * 12 + month - 1 + duration.months, 12)
        days = _day_number(year, month + 1, day)
    return _moment(moment.kind, days * _DAY + clock + duration.seconds, moment.zone)


def seconds_in(duration: Duration, year: int, month: int) -> Fraction:
    """How long it lasts from the start of that month."""
    years, months = divmod(month - 1 + duration.months, 12)
    return (_day_number(year + years, months + 1, 1) - _day_number(year, month, 1)) * _DAY + duration.seconds


def in_utc(moment: Moment) -> Fraction:
    if moment.zone in ("", "Z"):
        return moment.seconds
    offset = int(moment.zone[1:3]) * 3600 + int(moment.zone[4:]) * 60
    return moment.seconds + (offset if moment.zone[0] == "-" else -offset)
