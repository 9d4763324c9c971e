"""The Python functions that queries call. Each gives None for an error."""

from collections.abc import Callable

import pyoxigraph as ox

from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, XSD
from triplescope.grounding.model.worker_messages import UNWRITABLE
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sources.engine.numbers import Number, number_of, number_term, operate
from triplescope.grounding.sources.engine.times import Duration, Moment, operate_on_times, time_of, time_term

NAMESPACE = "urn:triplescope:function:"
OPERAND = "x"
_Value = Number | Moment | Duration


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
    ox.NamedNode(NAMESPACE + "calculate"): _calculate,
}
