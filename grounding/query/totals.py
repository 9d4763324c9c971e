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


def argument_for(expressions: Expressions, aggregate: Aggregate, value: Value) -> Value:
    """What the total is taken over. It gets a variable, as COUNT skips an unbound one on every engine."""
    if aggregate.is_distinct:
        value = expressions.by_value(value)
    if aggregate.function in (Total.SUM, Total.AVG):
        return values.as_number(value)
    if aggregate.function not in (Total.MIN, Total.MAX):
        return value
    if _has_own_order(value):
        return expressions.sort_key(value)
    # The value rides behind a text that sorts rightly.
    if value.kind is Kind.DATE:
        order = f"STR({values.day_number(value).code} + 2000000000)"
        facts = replace(value.facts, datatypes=values.DATE_AS_TEXT.datatypes, has_strays=True)
        value = replace(value, facts=facts, is_certain=False)
    else:
        order = as_text(value) if value.kind is Kind.LINK else expressions.sort_key(value).code
        value = replace(value, kind=Kind.TEXT)
    return replace(value, code=f"CONCAT({order}, {_SEPARATOR}, {as_text(value)})")


def total(expressions: Expressions, aggregate: Aggregate, value: Value, *, has_rows: bool) -> Value:
    """`value` is from `argument_for`. `has_rows` says that no group is empty."""
    function, distinct = aggregate.function, "DISTINCT " if aggregate.is_distinct else ""
    count = f"COUNT({distinct}{value.code})"
    if function is Total.COUNT:
        return Value(count, Kind.NUMBER, is_certain=True)
    if function is Total.LIST:
        item = f'COALESCE(CONCAT({as_text(value)}, "; "), "")'
        joined = f'REPLACE(GROUP_CONCAT(DISTINCT {item}; separator=""), "; $", "")'
        return Value(_unless_empty(value.code, joined), Kind.TEXT, property=value.property)
    if function in (Total.MIN, Total.MAX):
        if _has_own_order(value):
            return replace(
                value, code=_skipping_null(function, value), is_certain=value.is_certain and has_rows
            )
        pair = _skipping_null(function, replace(value, kind=Kind.TEXT))
        return replace(value, code=f"STRAFTER({pair}, {_SEPARATOR})", is_certain=False)
    if value.is_certain and has_rows:
        return Value(f"{function}({distinct}{value.code})", Kind.NUMBER, is_certain=True)
    summed = f"SUM({distinct}{value.code if value.is_certain else f'COALESCE({value.code}, 0)'})"
    if function is Total.AVG:
        return Value(expressions.quotient(summed, count), Kind.NUMBER)
    return Value(_unless_empty(value.code, summed), Kind.NUMBER)


def _has_own_order(value: Value) -> bool:
    return value.is_sortable or value.kind is Kind.NUMBER or values.has_one_date_type(value)


def _unless_empty(argument: str, code: str) -> str:
    return f"IF(COUNT({argument}) > 0, {code}, {NULL})"


def _skipping_null(function: Total, key: Value) -> str:
    """In the place of NULL stands a value that never wins."""
    if key.is_certain:
        return f"{function}({key.code})"
    sign = "" if function is Total.MIN else "-"
    if key.kind is Kind.NUMBER:
        loser = f"{sign}1e300"
    elif key.kind is Kind.DATE:
        name = min(key.facts.datatypes).removeprefix(XSD)
        loser = f'"{sign}9999{_AFTER_YEAR[name]}"^^xsd:{name}'
    else:
        loser = '"\\uFFFD"' if function is Total.MIN else '""'
    return _unless_empty(key.code, f"{function}(COALESCE({key.code}, {loser}))")
