"""A shapes graph read into shapes and constraints, with an account of all in it that cannot be checked."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import islice, product
from typing import NamedTuple

import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.curation.validation.triples import (
    SH,
    SUBCLASS,
    TYPE,
    PropertyPath,
    Triples,
    closure,
    sh,
)
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabulary import RDFS, STANDARD_PREFIXES
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sources.engine import regexes

MAX_TRIPLES = 2_000_000
TRUE = ox.Literal(True)
RANGES = ("minExclusive", "minInclusive", "maxExclusive", "maxInclusive")
LIST_SHAPES = ("and", "or", "xone")
QUALIFIED = ("qualifiedMinCount", "qualifiedMaxCount")
DRAFTED = """
expression maxListLength memberShape minListLength nodeByExpression reificationRequired reifierShape rootClass
singleLine someValue subsetOf uniqueMembers uniqueValuesFor
""".split()  # noqa: SIM905
"""The constraints of SHACL 1.2, which only the library runs."""
_TAKE_ONE_SHAPE = ("node", "property", "not")
_TAKE_A_COUNT = ("minCount", "maxCount", "minLength", "maxLength", *QUALIFIED)
_TAKE_AN_IRI = ("class", "datatype", "nodeKind", "equals", "disjoint", "lessThan", "lessThanOrEquals")
_TAKE_A_LIST = (*LIST_SHAPES, "in", "languageIn")
_TAKE_A_LITERAL = (*RANGES, "pattern", "uniqueLang")
_NEED_A_PATH = ("minCount", "maxCount", "uniqueLang", "lessThan", "lessThanOrEquals")
_CONSTRAINTS = {
    *(*_TAKE_ONE_SHAPE, *_TAKE_A_COUNT, *_TAKE_AN_IRI, *_TAKE_A_LIST, *_TAKE_A_LITERAL, *DRAFTED),
    *("hasValue", "closed", "sparql"),
}
TARGETS = {
    "targetClass": f"?node a/{SUBCLASS}* {{}}",
    "targetNode": "VALUES ?node {{ {} }}",
    "targetSubjectsOf": "?node {} []",
    "targetObjectsOf": "[] {} ?node",
}
_COMPONENTS = {"sparql": "SPARQL", "reificationRequired": "ReifierShape"}
_PATHS = {"inversePath": "^", "zeroOrMorePath": "*", "oneOrMorePath": "+", "zeroOrOnePath": "?"}
_OTHER_TERMS = """
alternativePath ask condition conforms construct deactivated declare defaultValue
description detail filterShape flags focusNode group ignoredProperties intersection jsFunctionName jsLibrary
jsLibraryURL labelTemplate message name namespace nodes nodeValidator object optional order parameter path
predicate prefix prefixes propertyValidator qualifiedValueShape qualifiedValueShapesDisjoint result
resultMessage resultPath resultSeverity returnType select severity shapesGraph shapesGraphWellFormed
sourceConstraint sourceConstraintComponent sourceShape subject suggestedShapesGraph target union validator
value
""".split()  # noqa: SIM905
_KNOWN = {*_CONSTRAINTS, *TARGETS, *_PATHS, *_OTHER_TERMS}
_NOT_HONOURED = {
    "js": "JavaScript constraints are not run",
    "rule": "rules are not applied",
    "targetWhere": "this target of SHACL 1.2 is not applied",
    "entailment": "nothing is inferred",
}
_NODE_KINDS = ("IRI", "BlankNode", "Literal", "BlankNodeOrIRI", "BlankNodeOrLiteral", "IRIOrLiteral")
_CLASSES = (ox.NamedNode(RDFS + "Class"), ox.NamedNode(STANDARD_PREFIXES["owl"] + "Class"), sh("ShapeClass"))
_MAX_PATH_DEPTH = 20


class Unchecked(Exception):
    """Says why a constraint cannot be run."""


@dataclass(eq=False)
class Shape:
    node: NativeTerm
    severity: NativeTerm
    path: PropertyPath | None = None
    targets: list[tuple[str, NativeTerm]] = field(default_factory=list)
    selectors: list["Constraint"] = field(default_factory=list)
    """The targets that are queries."""
    constraints: list["Constraint"] = field(default_factory=list)
    users: list["Constraint"] = field(default_factory=list)
    """The constraints that nest it."""


@dataclass(eq=False)
class Constraint:
    shape: Shape
    name: str
    """Its parameter, such as `minCount`. A custom component's is `sparql` too."""
    value: NativeTerm
    component: NativeTerm
    position: int
    """That of its triple, in the order of reading."""
    nested: list[Shape] = field(default_factory=list)
    """For a qualified count, its shape and then the siblings that a value may not fit."""
    query: NativeTerm | None = None
    """The node that has its sh:select or sh:ask."""
    arguments: dict[str, NativeTerm] = field(default_factory=dict)
    is_broken: bool = False


def below(constraints: Iterable[Constraint]) -> list[Constraint]:
    """The constraints, and all those that their verdicts rest on."""
    return closure(constraints, lambda one: (other for shape in one.nested for other in shape.constraints))


def above(constraints: Iterable[Constraint]) -> set[Constraint]:
    """The constraints, and all those whose verdicts rest on them."""
    return set(closure(constraints, lambda one: one.shape.users))


class Found(NamedTuple):
    """A validation result."""

    constraint: Constraint
    focus: NativeTerm
    value: NativeTerm | None = None
    predicate: NativeTerm | None = None
    """The result's path, if that is not the shape's."""
    messages: Sequence[NativeTerm] = ()
    row: Mapping[str, NativeTerm] = {}
    """A query's messages, and the values for their variables."""


class Shapes:
    def __init__(self, reader: Reader, name: str) -> None:
        self._reader, self.name = reader, name
        self.listed = reader.feed(lambda quads: [quad.triple for quad in islice(quads, MAX_TRIPLES + 1)])
        if len(self.listed) > MAX_TRIPLES:
            raise BadInput(f"{name} is over the limit of {MAX_TRIPLES:,} triples for shapes. Is it the data?")
        self.triples, self.prefixes = Triples(self.listed), Prefixes(reader.prefixes)
        self._problems: dict[int, str] = {}
        self._parents = {triple.object: triple.subject for triple in reversed(self.listed)}
        self._shapes: dict[NativeTerm, Shape] = {}
        self._positions = {triple: position for position, triple in enumerate(self.listed)}
        self._parameters = {
            path for node in self._all("parameter", backward=True) for path in self.values(node, "path")
        }
        for position in self._positions.values():
            self._read(position)
        for component in self._all("parameter"):
            if not str(component).startswith(f"<{SH}"):
                self._read_uses(component)
        if not (self._shapes or self._problems or self._instances(sh("NodeShape"), sh("PropertyShape"))):
            raise BadInput(f"{name} holds no SHACL shapes. `triplescope schema --format shacl` infers some.")
        self._finish_shapes()
        self.constraints = [one for shape in self._shapes.values() for one in shape.constraints]
        self.roots = [s for s in self._shapes.values() if s.constraints and (s.targets or s.selectors)]
        """The shapes that have targets."""

    def values(self, node: NativeTerm, name: str) -> list[NativeTerm]:
        """The objects of `node` for a SHACL term, such as "path"."""
        return self.triples.objects(node, sh(name))

    def texts(self, node: NativeTerm, name: str) -> list[str]:
        return [value.value for value in self.values(node, name) if isinstance(value, ox.Literal)]

    def listed_in(self, value: NativeTerm) -> list[NativeTerm]:
        """The members of a list, or else the value alone."""
        items = self.triples.items(value)
        return [value] if items is None else items

    def named_above(self, node: NativeTerm | None) -> str:
        """The IRI of the shape, or else of the nearest one that holds it."""
        seen = set()
        while isinstance(node, ox.BlankNode) and node not in seen:
            seen.add(node)
            node = self._parents.get(node)
        return node.value if isinstance(node, ox.NamedNode) else ""

    def title(self, node: NativeTerm) -> str:
        return one_line(self.prefixes.shorten(self.named_above(node))) or "an unnamed shape"

    def give_up(self, constraint: Constraint, reason: object) -> None:
        """Notes that a constraint was not checked, on some nodes or on all."""
        constraint.is_broken = True
        name = self.prefixes.shorten(self.listed[constraint.position].predicate.value)
        self._problems.setdefault(constraint.position, f"{name}: {reason}")

    @property
    def gaps(self) -> list[str]:
        places = self._reader.places(self._problems) if self._problems else {}
        return [
            f"Not checked: {places.get(at, self.name)}: in {self.title(self.listed[at].subject)}, {text}."
            for at, text in sorted(self._problems.items())
        ]

    @property
    def target_patterns(self) -> list[str]:
        """SPARQL that binds `?node` to focus nodes."""
        return [
            TARGETS[kind].format(term)
            for kind, term in dict.fromkeys(target for shape in self.roots for target in shape.targets)
            if isinstance(term, ox.NamedNode) and is_writable_iri(term.value)
        ]

    def _all(self, name: str, *, backward: bool = False) -> list[NativeTerm]:
        return list(self.triples.links(sh(name), backward=backward))

    def _instances(self, *classes: NativeTerm) -> set[NativeTerm]:
        below = closure(classes, lambda parent: self.triples.subjects(SUBCLASS, parent))
        return {node for one in below for node in self.triples.subjects(TYPE, one)}

    def _shape(self, node: NativeTerm) -> Shape:
        if node not in self._shapes:
            severities = (one for one in self.values(node, "severity") if isinstance(one, ox.NamedNode))
            self._shapes[node] = Shape(node, next(severities, sh("Violation")))
        return self._shapes[node]

    def _position(self, node: NativeTerm, predicate: NativeTerm, value: NativeTerm) -> int:
        return self._positions[ox.Triple(node, predicate, value)]  # type: ignore[arg-type]

    def _read(self, position: int) -> None:
        triple = self.listed[position]
        node, name, value = triple.subject, triple.predicate.value.removeprefix(SH), triple.object
        if name == triple.predicate.value or self.triples.subjects(sh("parameter"), node):
            return
        if TRUE in self.values(node, "deactivated"):
            self._shape(node)
        elif name in (*TARGETS, "severity") and name != "targetNode" and not isinstance(value, ox.NamedNode):
            self._problems[position] = f"sh:{name} takes an IRI, not {self._shown(value)}"
        elif name in TARGETS:
            self._shape(node).targets.append((name, value))
        elif name in _CONSTRAINTS or name == "target":
            self._add(self._shape(node), name, value, position)
        elif name in _NOT_HONOURED:
            self._add_unknown(node, position, _NOT_HONOURED[name])
        elif name not in _KNOWN and triple.predicate not in self._parameters:
            near = "".join(f" (is it sh:{one}?)" for one in get_close_matches(name, sorted(_KNOWN), 1, 0.8))
            self._add_unknown(node, position, f"SHACL has no such term{near}")

    def _add_unknown(self, node: NativeTerm, position: int, reason: str) -> None:
        constraint = Constraint(self._shape(node), "", node, node, position)
        constraint.shape.constraints.append(constraint)
        self.give_up(constraint, reason)

    def _add(self, shape: Shape, name: str, value: NativeTerm, position: int) -> None:
        is_query = name in ("sparql", "target")
        is_off = name in ("closed", "uniqueLang") and value != TRUE and self._is_boolean(value)
        if is_off or (is_query and TRUE in self.values(value, "deactivated")):
            return
        component = sh(_COMPONENTS.get(name, name[0].upper() + name[1:]) + "ConstraintComponent")
        constraint = Constraint(shape, name, value, component, position, query=value if is_query else None)
        (shape.selectors if name == "target" else shape.constraints).append(constraint)
        try:
            self._require_form(shape.node, name, value)
            constraint.nested = [self._defined(node) for node in self._nested(shape.node, name, value)]
        except Unchecked as reason:
            self.give_up(constraint, reason)
        for nested in constraint.nested:
            nested.users.append(constraint)

    @staticmethod
    def _is_boolean(value: NativeTerm) -> bool:
        return isinstance(value, ox.Literal) and value.datatype == TRUE.datatype

    def _shown(self, value: NativeTerm) -> str:
        return "a blank node" if isinstance(value, ox.BlankNode) else one_line(str(value), 60)

    def _require_form(self, node: NativeTerm, name: str, value: NativeTerm) -> None:
        text = value.value if isinstance(value, ox.Literal) else None
        terms = self.listed_in(value) if name in ("class", "datatype", "nodeKind") else [value]
        forms = [
            (_TAKE_A_COUNT, "a whole number", bool(re.fullmatch(r"\+?[0-9]{1,18}", text or ""))),
            (_TAKE_AN_IRI, "an IRI", all(isinstance(term, ox.NamedNode) for term in terms)),
            (_TAKE_A_LIST, "a list", self.triples.items(value) is not None),
            (("closed", "uniqueLang"), "true or false", value == TRUE),
            (_TAKE_A_LITERAL, "a literal", text is not None),
            (("nodeKind",), "a kind of node, such as sh:IRI", set(terms) <= set(map(sh, _NODE_KINDS))),
        ]
        for names, form, is_met in forms:
            if name in names and not is_met:
                raise Unchecked(f"it takes {form}, not {self._shown(value)}")
        if name in _NEED_A_PATH and not self.values(node, "path"):
            raise Unchecked("its shape has no sh:path")
        if name == "pattern" and not regexes.compiled(text, "".join(self.texts(node, "flags"))):
            raise Unchecked(f"{self._shown(value)}, with its sh:flags, is no regular expression")
        if name in QUALIFIED and len(self.values(node, "qualifiedValueShape")) > 1:
            raise Unchecked("its shape has more than one sh:qualifiedValueShape")

    def _nested(self, node: NativeTerm, name: str, value: NativeTerm) -> list[NativeTerm]:
        if name in LIST_SHAPES:
            return self.listed_in(value)
        if name not in QUALIFIED:
            return [value] if name in (*_TAKE_ONE_SHAPE, "memberShape", "someValue", "reifierShape") else []
        found = self.values(node, "qualifiedValueShape")
        if found and TRUE in self.values(node, "qualifiedValueShapesDisjoint"):
            parents = self.triples.subjects(sh("property"), node)
            siblings = (one for parent in parents for one in self.values(parent, "property"))
            found = [*found, *(one for s in siblings for one in self.values(s, "qualifiedValueShape"))]
        return list(dict.fromkeys(found))

    def _defined(self, node: NativeTerm) -> Shape:
        if isinstance(node, ox.Literal):
            raise Unchecked(f"it takes a shape, not {self._shown(node)}")
        if isinstance(node, ox.NamedNode) and not any(self.triples.about(node)):
            raise Unchecked(f"it names {self.title(node)}, which no file defines")
        return self._shape(node)

    def _read_uses(self, component: NativeTerm) -> None:
        """Adds a constraint for each use of a custom constraint component."""
        is_needed = {
            path: TRUE not in self.values(parameter, "optional")
            for parameter in self.values(component, "parameter")
            for path in self.values(parameter, "path")
        }
        needed = [path for path in is_needed if is_needed[path]] or list(is_needed)[:1]
        for node in list(self.triples.links(needed[0])) if needed else ():
            given = {path: values for path in is_needed if (values := self.triples.objects(node, path))}
            if not given.keys() >= set(needed) or TRUE in self.values(node, "deactivated"):
                continue
            kind = "propertyValidator" if self.values(node, "path") else "nodeValidator"
            validators = (*self.values(component, kind), *self.values(component, "validator"))
            query = next((v for v in validators if self.values(v, "select") or self.values(v, "ask")), node)
            for choice in product(*given.values()):
                chosen = dict(zip(given, choice, strict=True))
                position = self._position(node, needed[0], chosen[needed[0]])
                one = Constraint(self._shape(node), "sparql", component, component, position, query=query)
                one.arguments = {local_name(str(path)[1:-1]): value for path, value in chosen.items()}
                one.shape.constraints.append(one)

    def _finish_shapes(self) -> None:
        classes = self._instances(*_CLASSES)
        for node, shape in self._shapes.items():
            if node in classes:
                shape.targets.append(("targetClass", node))
            paths = self.values(node, "path")
            try:
                if len(paths) > 1:
                    raise Unchecked("a shape may have only one")
                shape.path = self._path(paths[0]) if paths else None
            except Unchecked as reason:
                for constraint in shape.constraints:
                    constraint.is_broken, constraint.nested, constraint.query = True, [], None
                self._add_unknown(node, self._position(node, sh("path"), paths[-1]), str(reason))

    def _path(self, node: NativeTerm, depth: int = 0) -> PropertyPath:
        if isinstance(node, ox.NamedNode):
            return PropertyPath("", node)
        forms = [("/", self.triples.items(node))]
        forms += (("|", self.triples.items(head)) for head in self.values(node, "alternativePath"))
        forms += ((operator, self.values(node, name)) for name, operator in _PATHS.items())
        for operator, parts in forms:
            if parts and depth < _MAX_PATH_DEPTH and (operator in "/|" or len(parts) == 1):
                return PropertyPath(operator, node, tuple(self._path(part, depth + 1) for part in parts))
        raise Unchecked("it is no property path")
