"""What the well-known properties mean, in the words that people use for them.

Nobody asks for a term's “narrower”. These are compared with a question as a property's own names are.
"""

from collections.abc import Iterable

from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.query.amounts import holds_dates
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.members import NUMBERED

DOWNWARD = ("kinds", "types", "parts", "subdivisions", "under", "children")
UPWARD = ("parent", "belongs to", "part of", "category")
ASKING = ("many", "much", "most", "which", "there", "other")
"""A word that is nearest to one of these only asks, and means no value."""
_OTHER_NAMES = ("synonym", "also called", "abbreviation")
_MEANING = ("definition", "meaning", "description")
_TIME = ("when", "year", "date")
NAMES = ("name", "title", "label")
AT_ANY_DEPTH = ("at any depth", "any level", "recursively")
"""Names for following a link to its end."""
AT_ANY_DEPTH_AS_SPELT = ("indirectly", "anywhere", "descendants", "ancestors")
"""More of those. Their meaning is no guide, as “directly” is near to the first and “place” to the second."""
IN_COMMON = ("same", "share", "else", "siblings", "alongside", "fellow")
"""Words that ask for the others which have something in common with a thing."""
_HOUSEKEEPING = frozenset({*known.HOUSEKEEPING, *known.EDITORIAL, *known.STRUCTURE})


def all_glosses(iris: Iterable[str]) -> list[str]:
    """Of these classes and properties, and those that any graph may need."""
    own = (gloss for iri in iris for gloss in known.GLOSSES.get(iri, ()))
    return [*DOWNWARD, *UPWARD, *_OTHER_NAMES, *_MEANING, *_TIME, *NAMES, *ASKING, *AT_ANY_DEPTH, *own]


def words_for(field: Field) -> tuple[str, ...]:
    is_a_time = holds_dates(field) and not is_housekeeping(field)
    return (*glosses_of(field), *known.GLOSSES.get(field.iri, ()), *(_TIME if is_a_time else ()))


def is_housekeeping(field: Field) -> bool:
    """Or a place in a container, such as `rdf:_2`, which is one arbitrary part of what it holds."""
    return field.iri in _HOUSEKEEPING or field.iri.startswith(NUMBERED)


def glosses_of(field: Field) -> tuple[str, ...]:
    if field.iri in known.PARENTS:
        return DOWNWARD if field.is_inverse else UPWARD
    if field.iri in known.NARROWER:
        return UPWARD if field.is_inverse else DOWNWARD
    if field.iri in known.SYNONYMS:
        return _OTHER_NAMES
    return _MEANING if field.iri in known.DEFINITIONS else ()


def is_hierarchy(field: Field) -> bool:
    return glosses_of(field) in (DOWNWARD, UPWARD)
