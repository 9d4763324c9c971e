"""A validation result in plain words."""

import re
from collections.abc import Callable

import pyoxigraph as ox

from triplescope.grounding.common.text import local_name, one_line, some_of
from triplescope.grounding.curation.validation.shapes import Constraint, Shapes
from triplescope.grounding.results.native import NativeTerm

_MAX_LISTED = 6
_UNNAMED = "an unnamed shape"
_WORDS = {
    "class": "Must be an instance of {}",
    "datatype": "Must be a valid {}",
    "minCount": "Needs at least {} value(s)",
    "maxCount": "May have at most {} value(s)",
    "minExclusive": "Must be above {}",
    "minInclusive": "Must be at least {}",
    "maxExclusive": "Must be below {}",
    "maxInclusive": "Must be at most {}",
    "minLength": "Must be at least {} character(s) long",
    "maxLength": "May be at most {} character(s) long",
    "pattern": "Must match {}",
    "languageIn": "Must be in one of these languages: {}",
    "uniqueLang": "May have only one value in each language",
    "equals": "Must have the same values as {}",
    "disjoint": "May not also be a value of {}",
    "lessThan": "Must be less than its {}",
    "lessThanOrEquals": "May not be more than its {}",
    "not": "May not fit {}",
    "and": "Must fit all of: {}",
    "or": "Must fit one of: {}",
    "xone": "Must fit exactly one of: {}",
    "node": "Must fit {}",
    "qualifiedMinCount": "Needs at least {} value(s) of the required shape",
    "qualifiedMaxCount": "May have at most {} value(s) of the given shape",
    "closed": "The shape is closed, and does not allow this property",
    "hasValue": "Must have the value {}",
    "in": "Must be one of: {}",
    "nodeKind": "Must be {}",
    "sparql": "The shape's SPARQL constraint found it",
}
_NODE_KINDS = {"IRI": "an IRI", "BlankNode": "a blank node", "Literal": "a literal"}


def name_of(constraint: Constraint) -> str:
    """The parameter that its component is named for: `minCount` for MinCountConstraintComponent."""
    name = local_name(str(constraint.component)[1:-1]).removesuffix("ConstraintComponent")
    return "sparql" if name == "SPARQL" else name[:1].lower() + name[1:]


def filled(message: str, variables: dict[str, str]) -> str:
    return re.sub(r"\{[$?](\w+)\}", lambda found: variables.get(found[1], found[0]), message)


def plain_message(shapes: Shapes, constraint: Constraint, name: Callable[[str], str]) -> str:
    """A message for a shape that has no sh:message. `name` shortens an IRI for the reader."""

    def shown(term: NativeTerm) -> str:
        if isinstance(term, ox.NamedNode):
            return name(term.value)
        if isinstance(term, ox.BlankNode):
            if path := next(iter(shapes.values(term, "path")), None):
                return f"a rule on {name(path.value)}" if isinstance(path, ox.NamedNode) else _UNNAMED
            said = (
                value
                for key in ("class", "datatype", "nodeKind", "node")
                for value in shapes.values(term, key)
            )
            return next((name(v.value) for v in said if isinstance(v, ox.NamedNode)), _UNNAMED)
        return one_line(term.value if isinstance(term, ox.Literal) else str(term), 80)

    parameter, values = name_of(constraint), shapes.listed_in(constraint.value)
    names = list(map(shown, values))
    words = [word for word in dict.fromkeys(names) if word != _UNNAMED]
    if unnamed := names.count(_UNNAMED):
        words.append(_UNNAMED if unnamed == 1 else f"{unnamed} unnamed shapes")
    if parameter == "nodeKind":
        kinds = (kind for value in values for kind in local_name(str(value)[1:-1]).split("Or"))
        words = [" or ".join(_NODE_KINDS.get(kind, kind) for kind in kinds)]
    template = _WORDS.get(parameter, "Breaks the constraint {parameter}")
    plural = "" if words == ["1"] else "s"
    return template.replace("(s)", plural).format(some_of(words, _MAX_LISTED, ", "), parameter=parameter)
