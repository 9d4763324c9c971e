"""Aggregates that skip NULL, as SQL's do. In SPARQL one unbound value makes a whole total unbound."""

from dataclasses import replace

from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.query import values
from triplescope.grounding.query.expressions import Expressions
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.selection import Aggregate, Total
from triplescope.grounding.query.values import NULL, Value, as_text

_SEPARATOR = quoted("\x01")
"""Between a sort key and its value. It sorts before any letter."""
_AFTER_YEAR = {"gYear": "", "gYearMonth": "-01", "date": "-01-01", "dateTime": "-01-01T00:00:00Z"}


def operand(expressions: Expressions, aggregate: Aggregate, value: Value) -> Value:
    """What the total takes from each row."""
    if aggregate.function is Total.LIST:
        return value
    if aggregate.function in (Total.MIN, Total.MAX):
        return expressions.sort_key(value) if _is_its_sort_key(value) else _behind_key(expressions, value)
    if aggregate.is_distinct:
        value = expressions.by_value(value)
    return value if aggregate.function is Total.COUNT else values.as_number(value)


def total(
    expressions: Expressions, aggregate: Aggregate, argument: Value, each: Value, *, has_rows: bool
) -> Value:
    """`each` is the argument's `operand`. `has_rows` says that no group is empty."""
    function, distinct = aggregate.function, "DISTINCT " if aggregate.is_distinct else ""
    if function is Total.COUNT:
        return Value(f"COUNT({distinct}{each.code})", Kind.NUMBER, is_certain=True)
    if function is Total.LIST:
        item = f'COALESCE(CONCAT({as_text(each)}, "; "), "")'
        joined = f'REPLACE(GROUP_CONCAT(DISTINCT {item}; separator=""), "; $", "")'
        return Value(_unless_empty(each, joined), Kind.TEXT, property=argument.property)
    if function in (Total.MIN, Total.MAX):
        return _extreme(function, argument, each, has_rows)
    if each.is_certain and has_rows:
        return Value(f"{function}({distinct}{each.code})", Kind.NUMBER, is_certain=True)
    summed = f"SUM({distinct}{each.code if each.is_certain else f'COALESCE({each.code}, 0)'})"
    if function is Total.AVG:
        return Value(expressions.quotient(summed, f"COUNT({distinct}{each.code})"), Kind.NUMBER)
    return Value(_unless_empty(each, summed), Kind.NUMBER)


def _unless_empty(each: Value, code: str) -> str:
    return f"IF(COUNT({each.code}) > 0, {code}, {NULL})"


def _is_its_sort_key(value: Value) -> bool:
    return value.is_sortable or value.kind is Kind.NUMBER or values.has_one_date_type(value)


def _behind_key(expressions: Expressions, value: Value) -> Value:
    """The value as text, behind a text that sorts rightly."""
    if value.kind is Kind.DATE:
        order = f"STR({values.day_number(value).code} + 2000000000)"
    else:
        order = as_text(value) if value.kind is Kind.LINK else expressions.sort_key(value).code
    is_certain = value.is_certain and value.kind is Kind.TEXT
    code = value.guarded(f"CONCAT({order}, {_SEPARATOR}, {as_text(value)})")
    return Value(code, Kind.TEXT, is_certain=is_certain)


def _extreme(function: Total, argument: Value, each: Value, has_rows: bool) -> Value:
    code = f"{function}({_never_null(function, each)})"
    found = each
    if not _is_its_sort_key(argument):
        code, found = f"STRAFTER({code}, {_SEPARATOR})", replace(argument, kind=Kind.TEXT)
        if argument.kind is Kind.DATE:
            facts = replace(argument.facts, datatypes=values.DATE_AS_TEXT.datatypes, has_strays=True)
            found = replace(argument, facts=facts)
    is_certain = each.is_certain and has_rows
    return replace(found, code=code if each.is_certain else _unless_empty(each, code), is_certain=is_certain)


def _never_null(function: Total, key: Value) -> str:
    """In the place of NULL stands a value that never wins."""
    if key.is_certain:
        return key.code
    sign = "" if function is Total.MIN else "-"
    if key.kind is Kind.NUMBER:
        loser = f"{sign}1e300"
    elif key.kind is Kind.DATE:
        name = min(key.facts.datatypes).removeprefix(XSD)
        loser = f'"{sign}9999{_AFTER_YEAR[name]}"^^xsd:{name}'
    else:
        loser = '"\\uFFFD"' if function is Total.MIN else '""'
    return f"COALESCE({key.code}, {loser})"
