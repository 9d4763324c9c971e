"""The SPARQL for one link, however the graph states it."""

from collections.abc import Callable

from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.model.vocabulary import OWL, RDFS
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.view import View

SUBCLASS = RDFS + "subClassOf"
ON_PROPERTY = OWL + "onProperty"
_VALUES = (OWL + "someValuesFrom", OWL + "hasValue")
"""`allValuesFrom` is left out: that a thing can only have such a value does not say that it has one."""


def restriction_terms(view: View) -> list[str]:
    """The properties by which the graph says what each instance of a class has. Empty if it says none."""
    values = list(filter(view.graph.uses, _VALUES))
    is_used = values and view.graph.uses(SUBCLASS) and view.graph.uses(ON_PROPERTY)
    return [SUBCLASS, ON_PROPERTY, *values] if is_used else []


def restriction(
    view: View, subject: str, link: str, value: str, write: Callable[[str], str] = iri_ref
) -> str:
    subclass, on_property, *values = map(write, restriction_terms(view))
    node = f"[ {on_property} {link} ; {'|'.join(values)} {value} ]"
    # A blank value is an expression, such as “A or B”, and no one thing.
    return f"{subject} {subclass} {node} . FILTER(!isBlank({subject}) && !isBlank({value}))"


def link_pattern(
    view: View, start: str, field: Field, end: str, write: Callable[[str], str] = iri_ref
) -> str:
    subject, value = (end, start) if field.is_inverse else (start, end)
    direct = f"{subject} {write(field.iri)} {value} ."
    if not field.is_restriction:
        return direct
    stated = restriction(view, subject, write(field.iri), value, write)
    return f"{{ {direct} }} UNION {{ {stated} }}" if view.graph.uses(field.iri) else stated
