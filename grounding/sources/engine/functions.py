"""The Python functions that queries call. Each gives None for an error."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import pyoxigraph as ox

from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, XSD, XSD_BOOLEAN
from triplescope.grounding.model.worker_messages import UNWRITABLE
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sources.engine.marks import chosen, typed
from triplescope.grounding.sources.engine.numbers import Number, number_of, number_term, operate, promoted
from triplescope.grounding.sources.engine.regexes import matches, replaced
from triplescope.grounding.sources.engine.times import Duration, Moment, operate_on_times, time_of, time_term

_NAMESPACE = "urn:triplescope:function:"
OPERAND = "x"
_Value = Number | Moment | Duration
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
ROUNDINGS: dict[str, Callable[[Fraction], Fraction | int]] = {
    "ABS": abs,
    "CEIL": math.ceil,
    "FLOOR": math.floor,
    "ROUND": lambda number: math.floor(number + Fraction(1, 2)),
}


def call(name: str, *arguments: str) -> str:
    """The SPARQL that calls one of these functions."""
    return f"<{_NAMESPACE}{name}>({', '.join(arguments)})"


def _value_of(term: NativeTerm) -> _Value | None:
    if not isinstance(term, ox.Literal):
        return None
    number = number_of(term)
    return time_of(term) if number is None else number


def _term_of(value: _Value) -> ox.Literal:
    return time_term(value) if isinstance(value, Moment | Duration) else number_term(value)


def _operate(sign: str, left: _Value, right: _Value) -> _Value | None:
    if isinstance(left, Moment | Duration) or isinstance(right, Moment | Duration):
        return operate_on_times(sign, left, right)
    return operate(sign, left, right)


def _calculate(steps: ox.Literal, *operands: NativeTerm) -> ox.Literal | None:
    """Works out a whole expression. `steps` has it in postfix order: "xx+x*" is (a + b) * c."""
    stack: list[_Value] = []
    waiting = iter(operands)
    for step in steps.value:
        value = _value_of(next(waiting)) if step == OPERAND else _operate(step, stack.pop(-2), stack.pop())
        if value is None:
            return None
        stack.append(value)
    return _term_of(stack.pop())


def _compare(sign: ox.Literal, left: ox.Literal, right: ox.Literal) -> ox.Literal | None:
    compare = _COMPARISONS[sign.value]
    if left.datatype.value == right.datatype.value == XSD_BOOLEAN:
        truth = {"false": False, "true": True}
        return ox.Literal(compare(truth[left.value], truth[right.value]))
    first, second = number_of(left), number_of(right)
    return None if first is None or second is None else ox.Literal(compare(*promoted(first, second)))


def _rounded(name: str, term: ox.Literal) -> ox.Literal | None:
    number = number_of(term)
    if not isinstance(number, int | Fraction):
        return None
    return number_term(type(number)(ROUNDINGS[name](Fraction(number))))


def _listed_terms(listed: ox.Literal) -> list[ox.Literal]:
    """The numbers in the text "value datatype value datatype …"."""
    words = listed.value.split()
    pairs = zip(words[::2], words[1::2], strict=True)
    return [ox.Literal(value, datatype=ox.NamedNode(datatype)) for value, datatype in pairs]


def _extreme(pick: Callable[..., ox.Literal], short: NativeTerm, long: ox.Literal) -> ox.Literal:
    numbers: dict[ox.Literal, Number] = {term: Fraction(term.value) for term in _listed_terms(long)}
    if isinstance(short, ox.Literal) and (number := number_of(short)) is not None:
        numbers[short] = number
    return pick(numbers, key=numbers.get)


def _sum(small: ox.Literal, large: ox.Literal) -> ox.Literal | None:
    total: Number = 0
    for term in (small, *_listed_terms(large)):
        if (number := number_of(term)) is None:
            return None
        total = operate("+", total, number)
    return number_term(total)


def _to_integer(term: NativeTerm) -> ox.Literal | None:
    """Real queries use casts such as xsd:int(?x), which Oxigraph lacks."""
    if not isinstance(term, ox.Literal):
        return None
    is_fraction = term.datatype.value in (XSD + "decimal", XSD + "double", XSD + "float")
    number = number_of(term) if is_fraction else int(term.value)
    return None if number is None else number_term(int(number))


def _written_term(text: ox.Literal) -> NativeTerm:
    quad: ox.Quad = next(ox.parse(f"<x:s> <x:p> {text.value}", ox.RdfFormat.N_QUADS, lenient=True))
    return quad.object


# The engine takes an exception, such as a division by zero, as an error in the expression.
FUNCTIONS: dict[ox.NamedNode, Callable[..., NativeTerm | None]] = {
    **{ox.NamedNode(datatype): _to_integer for datatype in INTEGER_SUBTYPES},
    ox.NamedNode(UNWRITABLE): _written_term,
    ox.NamedNode(_NAMESPACE + "calculate"): _calculate,
    ox.NamedNode(_NAMESPACE + "compare"): _compare,
    ox.NamedNode(_NAMESPACE + "chosen"): chosen,
    ox.NamedNode(_NAMESPACE + "STRDT"): typed,
    ox.NamedNode(_NAMESPACE + "SUM"): _sum,
    ox.NamedNode(_NAMESPACE + "MIN"): partial(_extreme, min),
    ox.NamedNode(_NAMESPACE + "MAX"): partial(_extreme, max),
    ox.NamedNode(_NAMESPACE + "REGEX"): matches,
    ox.NamedNode(_NAMESPACE + "REPLACE"): replaced,
    **{ox.NamedNode(_NAMESPACE + name): partial(_rounded, name) for name in ROUNDINGS},
}
