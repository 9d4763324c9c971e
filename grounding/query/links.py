"""The SPARQL for one link, however the graph states it."""

from collections.abc import Callable, Iterator

from triplescope.grounding.model.terms import iri_ref, quoted
from triplescope.grounding.model.vocabularies import STRUCTURE
from triplescope.grounding.model.vocabulary import OWL, RDFS
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.members import FIRST, MEMBER, NUMBERED, REST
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


def _ways_to_members(
    view: View, holder: str, member: str, place: str, write: Callable[[str], str]
) -> Iterator[str]:
    if view.probed.places - {FIRST}:
        yield f"{holder} {place} {member} . FILTER(STRSTARTS(STR({place}), {quoted(NUMBERED)}))"
    if FIRST in view.probed.places:
        yield f"{holder} {write(REST)}*/{write(FIRST)} {member} ."
    if view.graph.uses(MEMBER):
        yield f"{holder} {write(MEMBER)} {member} ."


def spells_out_a_link(view: View, field: Field) -> bool:
    """Whether it is only a piece of a restriction, a container or a list, which another field stands for."""
    places = view.probed.places
    if field.iri in places or (field.iri == REST and FIRST in places):
        return True
    return field.iri in STRUCTURE and bool(view.probed.restrictions)


def is_one_triple(view: View, field: Field) -> bool:
    """Only such a link can be repeated in a path, and is sure to give each of its values once."""
    return not (field.is_restriction or view.is_of_members(field))


def link_pattern(
    view: View, start: str, field: Field, end: str, write: Callable[[str], str] = iri_ref
) -> str:
    subject, value = (end, start) if field.is_inverse else (start, end)
    direct = f"{subject} {write(field.iri)} {value} ."
    if view.is_of_members(field):
        ways = list(_ways_to_members(view, subject, value, f"{end}_place", write))
        return " UNION ".join(f"{{ {way} }}" for way in ways) if ways[1:] else ways[0]
    if not field.is_restriction:
        return direct
    stated = restriction(view, subject, write(field.iri), value, write)
    return f"{{ {direct} }} UNION {{ {stated} }}" if view.graph.uses(field.iri) else stated
