"""XPath's arithmetic on numbers, with integers and decimals of any size."""

import math
import operator
import re
import struct
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import pyoxigraph as ox

from triplescope.grounding.model.terms import LEXICAL_FORMS
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, XSD

PLACES = 18
"""The engine's decimal places. A result with more would be no number to the rest of the query."""
_MAX_DIGITS = 4_000
_FORMS = {datatype: re.compile(LEXICAL_FORMS[datatype]) for datatype in NUMERIC_TYPES}
_INTEGER, _DECIMAL, _FLOAT, _DOUBLE = (
    ox.NamedNode(XSD + n) for n in ("integer", "decimal", "float", "double")
)
_OPERATORS: dict[str, Callable[[Any, Any], "Number"]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


class Single(float):
    """An xsd:float. A plain `float` is an xsd:double."""


Number = int | Fraction | float


def number_of(term: ox.Literal) -> Number | None:
    datatype, text = term.datatype, term.value
    form = _FORMS.get(datatype.value)
    if form is None or len(text) > _MAX_DIGITS or not form.fullmatch(text):
        return None
    if datatype == _DECIMAL:
        return Fraction(Decimal(text))
    if datatype == _FLOAT:
        return _single(float(text))
    return float(text) if datatype == _DOUBLE else int(text)


def number_term(number: Number) -> ox.Literal:
    if isinstance(number, int):
        return ox.Literal(str(number), datatype=_INTEGER)
    if isinstance(number, Fraction):
        return ox.Literal(decimal_text(number), datatype=_DECIMAL)
    text = {"inf": "INF", "-inf": "-INF", "nan": "NaN"}.get(repr(number), repr(number))
    return ox.Literal(text, datatype=_FLOAT if isinstance(number, Single) else _DOUBLE)


def decimal_text(number: Fraction) -> str:
    """The number, cut off after the last place as the engine's own division is."""
    whole, part = divmod(abs(number.numerator) * 10**PLACES // number.denominator, 10**PLACES)
    sign = "-" if number < 0 and (whole or part) else ""
    return f"{sign}{whole}.{part:0{PLACES}}".rstrip("0").rstrip(".")


def promoted(left: Number, right: Number) -> tuple[Number, Number]:
    """Both as the wider of their two types, if one is a float or a double."""
    if float in (type(left), type(right)):
        return _double(left), _double(right)
    if Single in (type(left), type(right)):
        return _single(_double(left)), _single(_double(right))
    return left, right


def operate(sign: str, left: Number, right: Number) -> Number:
    """Raises ZeroDivisionError where the standard has an error."""
    left, right = promoted(left, right)
    if not isinstance(left, float):
        return _OPERATORS[sign](Fraction(left) if sign == "/" else left, right)
    result: Number
    if sign == "/" and right == 0:
        result = left * math.copysign(math.inf, right)
    else:
        result = _OPERATORS[sign](left, right)
    return _single(float(result)) if isinstance(left, Single) else result


def _double(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _single(number: float) -> Single:
    try:
        return Single(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return Single(math.copysign(math.inf, number))
