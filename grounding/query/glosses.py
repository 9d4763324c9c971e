"""What the well-known properties mean, in the words that people use for them.

Nobody asks for a term's “narrower”. These are compared with a question as a property's own names are.
"""

from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.query.fields import Field

DOWNWARD = ("kinds", "types", "parts", "subdivisions", "under", "children")
UPWARD = ("parent", "belongs to", "part of", "category")
_OTHER_NAMES = ("synonym", "also called", "abbreviation")
_MEANING = ("definition", "meaning", "description")
ALL_GLOSSES = (*DOWNWARD, *UPWARD, *_OTHER_NAMES, *_MEANING)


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
