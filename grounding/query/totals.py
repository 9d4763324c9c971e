"""Aggregates that skip NULL, as SQL's do. In SPARQL one unbound value makes a whole total unbound."""

import re
from dataclasses import replace

from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.query import values
from triplescope.grounding.query.expressions import Expressions
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.selection import Aggregate, Total
from triplescope.grounding.query.values import NULL, Value, as_text

_SEPARATOR = "\x01"
"""Between a sort key and its value. It sorts before any letter."""
_AFTER_YEAR = {"gYear": "", "gYearMonth": "-01", "date": "-01-01", "dateTime": "-01-01T00:00:00Z"}
_FAR_YEAR = 99_999_999
"""About as far as an engine can count that keeps a time in milliseconds."""
_DAY_OFFSET = 2 * 10**17
"""Makes the number of any day positive, and as long as any other."""


def operand(expressions: Expressions, aggregate: Aggregate, value: Value) -> Value:
    """What the total takes from each row."""
    if aggregate.function is Total.LIST:
        return value
    if aggregate.function in (Total.MIN, Total.MAX):
        key = expressions.sort_key(value) if _is_its_sort_key(value) else _behind_key(expressions, value)
        if key.kind is Kind.NUMBER and not (key.is_certain or expressions.runs_as_sql):
            return replace(key, code=values.without_nan(key, value).code)  # It might lose to `_loser`.
        return key
    if aggregate.is_distinct:
        value = expressions.by_value(value)
    return value if aggregate.function is Total.COUNT else expressions.number(value)


def total(
    expressions: Expressions, aggregate: Aggregate, argument: Value, each: Value, *, has_rows: bool
) -> Value:
    """`each` is the argument's `operand`. `has_rows` says that no group is empty."""
    function, distinct = aggregate.function, "DISTINCT " if aggregate.is_distinct else ""
    is_certain = each.is_certain and has_rows
    count = f"COUNT({distinct}{each.code})"
    if expressions.runs_as_sql and not (each.is_certain or distinct):
        count = f"COUNT(COALESCE({each.code}))"  # Virtuoso would count a subquery's NULL.
    if function is Total.COUNT:
        return Value(count, Kind.NUMBER, is_certain=True)
    if function is Total.LIST:
        item = f'COALESCE(CONCAT({as_text(each)}, "; "), "")'
        code = f'REPLACE(GROUP_CONCAT(DISTINCT {item}; separator=""), "; $", "")'
        if expressions.runs_as_sql or (each.is_certain and each.kind is not Kind.LINK):
            code = f'GROUP_CONCAT(DISTINCT {as_text(each)}; separator="; ")'
        return Value(
            code if is_certain else _unless_none(count, code), Kind.TEXT, properties=argument.properties
        )
    if function in (Total.MIN, Total.MAX):
        code = f"{function}({each.code})"
        if not (each.is_certain or expressions.runs_as_sql):
            code = _unless_none(count, _extreme_of_known(function, each))
        found = replace(each, code=code) if _is_its_sort_key(argument) else _without_key(argument, code)
        return replace(found, is_certain=is_certain)
    if is_certain or expressions.runs_as_sql:  # There, a total skips NULL by itself.
        return Value(f"{function}({distinct}{each.code})", Kind.NUMBER, is_certain=is_certain)
    summed = f"SUM({distinct}{each.code if each.is_certain else f'COALESCE({each.code}, 0)'})"
    code = expressions.quotient(summed, count) if function is Total.AVG else _unless_none(count, summed)
    return Value(code, Kind.NUMBER)


def _unless_none(count: str, code: str) -> str:
    return f"IF({count} > 0, {code}, {NULL})"


def _is_its_sort_key(value: Value) -> bool:
    return value.is_sortable or value.kind is Kind.NUMBER or values.has_one_date_type(value)


def _behind_key(expressions: Expressions, value: Value) -> Value:
    """The value as text, behind a text that sorts rightly."""
    if value.kind is Kind.DATE:
        order = f"STR({values.day_number(value).code} + {_DAY_OFFSET})"
    else:
        order = as_text(value) if value.kind is Kind.LINK else expressions.sort_key(value).code
    is_certain = value.is_certain and value.kind is Kind.TEXT
    code = f"CONCAT({order}, {quoted(_SEPARATOR)}, {as_text(value)})"
    return expressions.strict(Value(code, Kind.TEXT, is_certain=is_certain), value)


def _without_key(argument: Value, code: str) -> Value:
    text = (
        f'REPLACE({code}, {quoted(f"^[^{_SEPARATOR}]*{_SEPARATOR}")}, "")'  # Virtuoso's STRAFTER loses NULL.
    )
    if argument.kind is Kind.DATE:
        facts = replace(argument.facts, datatypes=values.DATE_AS_TEXT.datatypes, has_strays=True)
        return replace(argument, code=text, facts=facts)
    return replace(argument, code=text, kind=Kind.TEXT)


def _extreme_of_known(function: Total, key: Value) -> str:
    if function is Total.MIN and key.kind not in (Kind.NUMBER, Kind.DATE):
        # No text comes after all others, so the known ones get a first letter that puts them ahead.
        return f'SUBSTR(MIN(COALESCE(CONCAT("a", {as_text(key)}), "b")), 2)'
    return f"{function}(COALESCE({key.code}, {_loser(function, key)}))"


def _loser(function: Total, key: Value) -> str:
    """It stands for NULL, and beats no value. It has their type, as engines differ on the order of types."""
    sign = "" if function is Total.MIN else "-"
    if key.kind is Kind.NUMBER:
        return f'"{sign}INF"^^xsd:double'
    if key.kind is Kind.DATE:
        name = min(key.facts.datatypes).removeprefix(XSD)
        years = (int(found[1]) for end in key.facts.range or () if (found := re.match(rf"{sign}(\d+)", end)))
        year = max([_FAR_YEAR, *(year + 2 for year in years)])  # A zone can move a date into the next year.
        return f'"{sign}{year}{_AFTER_YEAR[name]}"^^xsd:{name}'
    return '""'
