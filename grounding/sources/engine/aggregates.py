"""Sort keys and aggregates that hold for values of mixed kinds. Each function takes and gives SPARQL.

The engine compares a number with any other literal by their text, so that 100 < "50" < 9 < 100, and such a
column has no order. Here numbers come before all other literals. A "long" number is one with more digits
than the engine holds, which it takes for a literal of an unknown type.
"""

from triplescope.grounding.model.vocabulary import XSD, XSD_STRING
from triplescope.grounding.sources.engine.functions import OPERAND, call

_BELOW_LITERALS = "<A+:>"  # It is below every other IRI too.
_ABOVE_NUMBERS = '"z"'
_SMALL = 10**11  # A sum of 90 million such numbers has 64 bits.


def is_long(value: str) -> str:
    """For a literal that the engine does not take for a number. It is an error for any other term."""
    has_type = f'REGEX(STR(DATATYPE({value})), "^{XSD}(decimal|[a-zA-Z]*[iI]nteger|unsignedLong)$")'
    return f'IF({has_type}, REGEX(STR({value}), "^[+-]?[0-9]*[.]?[0-9]+$"), false)'


def first_sort_key(value: str) -> str:
    """Orders numbers, and puts them in their place among other terms. The value itself breaks the ties."""
    other = f"IF({is_long(value)}, <{XSD}double>(STR({value})), {_ABOVE_NUMBERS})"
    return f"IF(isNumeric({value}), {value}, {other})"


def _listed(value: str) -> str:
    """A number as an item of the list that a Python function gets."""
    return f'CONCAT(STR({value}), " ", STR(DATATYPE({value})), " ")'


def _extreme_number(name: str, value: str, if_none: str) -> str:
    short = f"{name}(COALESCE(IF(isNumeric({value}), {value}, {if_none}), {if_none}))"
    each = f'COALESCE(IF(isNumeric({value}), "", IF({is_long(value)}, {_listed(value)}, "")), "")'
    long = f'GROUP_CONCAT({each}; SEPARATOR="")'
    return f'IF({long} = "", {short}, {call(name, short, long)})'


def minimum(value: str) -> str:
    least, number = f"MIN({value})", _extreme_number("MIN", value, _ABOVE_NUMBERS)
    return f"IF(isLiteral({least}) && !sameTerm({number}, {_ABOVE_NUMBERS}), {number}, {least})"


def maximum(value: str) -> str:
    """An unbound value is the lowest of all, so it does not empty the result, as it does that of MIN."""
    low = _BELOW_LITERALS
    is_number = f"isNumeric({value}) || COALESCE({is_long(value)}, false)"
    other = f"MAX(COALESCE(IF({is_number}, {low}, {value}), {low}))"
    number = _extreme_number("MAX", value, low)
    node = f"IF(sameTerm({other}, {low}), SAMPLE({value}), {other})"
    return f"IF(isLiteral({other}), {other}, IF(isLiteral({number}), {number}, {node}))"


def maximum_of_one_kind(value: str) -> str:
    greatest = f"MAX(COALESCE({value}, {_BELOW_LITERALS}))"
    return f"IF(sameTerm({greatest}, {_BELOW_LITERALS}), COALESCE(), {greatest})"


def total(value: str, distinct: str) -> str:
    """The engine adds up the numbers that are too small to overflow, and Python adds the rest."""
    is_small = f"isNumeric({value}) && ABS({value}) < {_SMALL}"
    small = f"SUM({distinct} IF({is_small}, {value}, 0))"
    other = f"IF(isNumeric({value}) || {is_long(value)}, {_listed(value)}, COALESCE())"
    large = f'GROUP_CONCAT({distinct} IF({is_small}, "", {other}); SEPARATOR="")'
    return f'IF({large} = "", {small}, {call("SUM", small, large)})'


def average(value: str, distinct: str) -> str:
    amount, count = total(value, distinct), f"COUNT({distinct} {value})"
    exact = call("calculate", f'"{OPERAND}{OPERAND}/"', amount, count)
    return f"IF({count} = 0, {amount}, COALESCE({amount} / {count}, {exact}))"


def distinct_text(value: str) -> str:
    """The value's text, with a language tag that keeps DISTINCT from merging 1 with "1"."""
    of_datatype = f'CONCAT("x", REPLACE(MD5(STR(DATATYPE({value}))), ".{{8}}", "-$0"))'
    is_text = f'LANG({value}) != "" || DATATYPE({value}) = <{XSD_STRING}>'
    literal = f"IF({is_text}, {value}, STRLANG(STR({value}), {of_datatype}))"
    return f'IF(isLiteral({value}), {literal}, STRLANG(STR({value}), "x-iri"))'
