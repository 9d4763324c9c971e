"""A SPARQL expression with its kind, and how to read it as a number, a text or a date."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import DATE_TYPES, NUMBER, quoted
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, XSD, XSD_STRING
from triplescope.grounding.query.fields import TIMESTAMPS, Facts, Kind

NULL = "COALESCE()"
"""SPARQL has no word for it. This has no value on every engine, also among totals."""
_FLOATS = frozenset({XSD + "double", XSD + "float"})
_WITH_DAY = TIMESTAMPS | {XSD + "date"}
_PERIOD = re.compile(r"(-?\d{1,6})(?:-(\d\d?)(?:-(\d\d?)(?:[T ](\d\d:\d\d)(:[\d.]+)?(\S*))?)?)?", re.ASCII)
_ZONE = "(Z|[+-][0-9]{2}:[0-9]{2})$"
_REST = "([-+TZ ].*)?$"
DATE_AS_TEXT = Facts(datatypes=frozenset({XSD_STRING}), has_strays=True)


@dataclass(frozen=True)
class Value:
    code: str
    kind: Kind
    facts: Facts = field(default_factory=Facts)
    is_certain: bool = False
    """It is never NULL."""
    properties: frozenset[str] = frozenset()
    """That it was read from."""
    is_sortable: bool = False
    """SPARQL's own order is the right one for it."""

    def is_variable(self) -> bool:
        return bool(re.fullmatch(r"\?\w+", self.code))


def is_number(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text))


def is_period(text: str) -> bool:
    return bool(_PERIOD.fullmatch(text))


def may_spell_a_number_twice(facts: Facts) -> bool:
    """Whether the field may have both 1.5 and 1.50."""
    known = set(filter(is_number, [*(term.value for term in facts.examples), *(facts.range or ())]))
    if len(facts.datatypes) > 1 or len(set(map(float, known))) < len(known):
        return True
    return len(known) < facts.distinct and not facts.datatypes.isdisjoint({XSD + "decimal", *_FLOATS})


def without_nan(number: Value, source: Value) -> Value:
    """NULL for NaN, which has no place in an order. `source` is what the number was read from."""
    if source.facts.datatypes.isdisjoint(_FLOATS):
        return number
    return Value(f'IF({as_text(number)} = "NaN", {NULL}, {number.code})', Kind.NUMBER)


def needs_cast(value: Value) -> bool:
    facts = value.facts
    return value.kind is not Kind.NUMBER or facts.has_strays or not facts.datatypes <= NUMERIC_TYPES


def as_number(value: Value) -> Value:
    """NULL for what is no number."""
    if value.kind is Kind.LINK:
        raise BadInput("A thing is not a number. Name one of its fields, or use COUNT.")
    if not needs_cast(value):
        return value
    if value.kind is Kind.DATE:
        if value.facts.datatypes != {XSD + "gYear"}:
            raise BadInput("Dates cannot be added or subtracted. Use YEAR(), MONTH() or DAY() of them.")
        return year(value)
    datatype = "xsd:double" if value.facts.datatypes & _FLOATS else "xsd:decimal"
    return Value(f"{datatype}({as_text(value)})", Kind.NUMBER)


def as_text(value: Value) -> str:
    return value.code if value.code.startswith('"') and value.code.endswith('"') else f"STR({value.code})"


def has_time(value: Value) -> bool:
    texts = (term.value for term in value.facts.examples)
    return bool(value.facts.datatypes & TIMESTAMPS) or any(re.search(r"\d:\d\d:\d", text) for text in texts)


def has_one_date_type(value: Value) -> bool:
    datatypes = value.facts.datatypes
    return len(datatypes) == 1 and datatypes <= DATE_TYPES and not value.facts.has_strays


def _has_day(value: Value) -> bool:
    datatypes = value.facts.datatypes
    return bool(datatypes) and datatypes <= _WITH_DAY and not value.facts.has_strays


def year(value: Value) -> Value:
    if value.kind is Kind.NUMBER:
        return as_number(value)
    pattern = f"^(-?[0-9]+){_REST}" if value.kind is Kind.DATE else "^.*?([0-9]{4}).*$"
    return _part(value, "YEAR", pattern)


def month(value: Value) -> Value:
    return _part(value, "MONTH", f"^-?[0-9]+-([0-9]{{2}}){_REST}")


def day(value: Value) -> Value:
    return _part(value, "DAY", f"^-?[0-9]+-[0-9]{{2}}-([0-9]{{2}}){_REST}")


def _part(value: Value, function: str, pattern: str) -> Value:
    if _has_day(value):
        return Value(f"{function}({value.code})", Kind.NUMBER, is_certain=value.is_certain)
    code = f'xsd:integer(REPLACE({as_text(value)}, "{pattern}", "$1"))'
    if function != "YEAR" or value.kind is not Kind.DATE or value.facts.has_strays:
        code = f'IF(REGEX({as_text(value)}, "{pattern}"), {code}, {NULL})'  # The text may lack the part.
    return Value(code, Kind.NUMBER)


def calendar_date(value: Value) -> Value:
    """As written, without its time and zone."""
    code = f'REPLACE({as_text(value)}, "[T ].*$|{_ZONE}", "")'
    return Value(code, Kind.DATE, DATE_AS_TEXT, value.is_certain)


def day_number(value: Value) -> Value:
    """20200131 for 31 January 2020. It orders dates of any type, also before the year 1000."""
    if value.facts.datatypes == {XSD + "gYear"}:
        return Value(f"({year(value).code} * 10000 + 101)", Kind.NUMBER)
    rest = f"COALESCE({month(value).code}, 1) * 100 + COALESCE({day(value).code}, 1)"
    return Value(f"({year(value).code} * 10000 + {rest})", Kind.NUMBER)


def moment(value: Value) -> Value:
    """As a timestamp with a zone, since those with none do not always compare with them."""
    text, facts = as_text(value), Facts(datatypes=frozenset({XSD + "dateTime"}), range=value.facts.range)
    if value.facts.datatypes <= TIMESTAMPS and _has_day(value):
        code = f'IF(TZ({value.code}) = "", xsd:dateTime(CONCAT({text}, "Z")), {value.code})'
        return Value(code, Kind.DATE, facts, value.is_certain, is_sortable=True)
    timed = f'CONCAT(REPLACE({text}, " ", "T"), IF(REGEX({text}, "{_ZONE}"), "", "Z"))'
    padded = f'CONCAT({calendar_date(value).code}, "-01-01")'
    # No letter may follow $1: Oxigraph would take it for part of the group's name.
    untimed = f'CONCAT(REPLACE({padded}, "^(-?[0-9]+-[0-9]{{2}}-[0-9]{{2}}).*$", "$1"), "T00:00:00Z")'
    code = f'xsd:dateTime(IF(REGEX({text}, "[0-9][T ][0-9]"), {timed}, {untimed}))'
    return Value(code, Kind.DATE, facts, is_sortable=True)


def date_order(value: Value) -> Value:
    if has_time(value):
        return moment(value)
    return value if has_one_date_type(value) else day_number(value)


def common_date_key(left: Value, right: Value) -> Callable[[Value], Value]:
    """What the two are compared by."""
    if Kind.NUMBER in (left.kind, right.kind):
        return year
    return moment if has_time(left) and has_time(right) else day_number


def compare_with_period(operator: str, value: Value, text: str) -> str:
    """The text is a year, a month, a day or a moment, and stands for all of it."""
    found = _PERIOD.fullmatch(text.strip())
    if not found:
        raise BadInput(f"“{one_line(text, 40)}” is not a date. Write one as 2020, '2020-01' or '2020-01-31'.")
    years, months, days = (int(part or 0) for part in found.groups()[:3])
    if not months:
        return f"{year(value).code} {operator} {years}"
    written = f"{'-' if years < 0 else ''}{abs(years):04}-{months:02}" + (f"-{days:02}" if days else "")
    if found[4]:
        stamp = f"{written}T{found[4]}{found[5] or ':00'}{found[6] or 'Z'}"
        return f"{moment(value).code} {operator} {quoted(stamp)}^^xsd:dateTime"
    ends = (written, *(value.facts.range or ()))
    if _has_day(value) and all(re.match(r"\d{4}-", end) for end in ends):
        return f'SUBSTR({as_text(value)}, 1, {len(written)}) {operator} "{written}"'
    first, last = (years * 10000 + months * 100 + (days or end) for end in (1, 31))
    number = day_number(value).code
    if operator == "=" and first != last:
        return f"({number} >= {first} && {number} <= {last})"
    return f"{number} {operator} {first if operator in ('<', '>=') else last}"
