"""A shapes graph made ready for the validator, with an account of all in it that will not be honoured."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import pyoxigraph as ox
import shacl

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabulary import RDF, RDF_TYPE, RDFS, STANDARD_PREFIXES
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sparql.writer import undeclared_prefixes

SH = STANDARD_PREFIXES["sh"]
MAX_TRIPLES = 2_000_000
_TARGETS = {
    "targetClass": f"?node a/<{RDFS}subClassOf>* {{}}",
    "targetNode": "VALUES ?node {{ {} }}",
    "targetSubjectsOf": "?node {} []",
    "targetObjectsOf": "[] {} ?node",
}
# The properties that the validator acts on, then those that ask nothing of it.
_HONOURED = """
alternativePath and ask class closed conformanceDisallows datatype deactivated declare disjoint equals
expression filterShape flags hasValue ignoredProperties in intersection inversePath languageIn lessThan
lessThanOrEquals maxCount maxExclusive maxInclusive maxLength maxListLength memberShape message minCount
minExclusive minInclusive minLength minListLength namespace node nodeByExpression nodeKind nodes
nodeValidator not oneOrMorePath optional or parameter path pattern prefix prefixes property
propertyValidator qualifiedMaxCount qualifiedMinCount qualifiedValueShape qualifiedValueShapesDisjoint
reificationRequired reifierShape rootClass select severity singleLine someValue sparql subsetOf target
targetClass targetNode targetObjectsOf targetSubjectsOf targetWhere union uniqueLang uniqueMembers
uniqueValuesFor validator xone zeroOrMorePath zeroOrOnePath

condition conforms construct defaultValue description detail focusNode group jsFunctionName jsLibrary
jsLibraryURL labelTemplate name object order predicate result resultMessage resultPath resultSeverity
returnType shapesGraph shapesGraphWellFormed sourceConstraint sourceConstraintComponent sourceShape subject
suggestedShapesGraph value
""".split()  # noqa: SIM905
_NOT_HONOURED = {
    "js": "JavaScript constraints are not run",
    "rule": "rules are not applied",
    "entailment": "nothing is inferred",
}
_TAKE_AN_IRI = (
    "class",
    "datatype",
    "equals",
    "disjoint",
    "lessThan",
    "lessThanOrEquals",
    "severity",
    *_TARGETS,
)
_LEAD_TO_SHAPES = ("node", "property", "not", "qualifiedValueShape")
_LIST_SHAPES = ("and", "or", "xone")
# The validator's words for valid SHACL that it cannot run.
_UNSUPPORTED = re.compile(r"not supported|cannot be combined|unsupported", re.IGNORECASE)
_QUERIES = (ox.NamedNode(SH + "select"), ox.NamedNode(SH + "ask"))
_TRIAL_NODE = ox.NamedNode("urn:triplescope:probe")


class _Problem(NamedTuple):
    position: int
    """The triple's position in the order of reading."""
    text: str
    is_fatal: bool = False


def _sh(name: str) -> ox.NamedNode:
    return ox.NamedNode(SH + name)


class Shapes:
    """A parsed and compiled shapes graph. Raises BadInput, with the line, for an ill-formed shape."""

    def __init__(self, reader: Reader, name: str) -> None:
        self._triples = reader.feed(lambda quads: _triples_of(quads, name))
        self.prefixes = Prefixes(reader.prefixes)
        self._triples = self._with_prefixes_declared()
        self._by_subject: defaultdict[NativeTerm, list[ox.Triple]] = defaultdict(list)
        self._parents: dict[NativeTerm, NativeTerm] = {}
        for triple in self._triples:
            self._by_subject[triple.subject].append(triple)
            self._parents.setdefault(triple.object, triple.subject)
        problems = list(self._unread())
        refused = list(self._refused())
        places = reader.places({one.position for one in (*problems, *refused)}) if problems or refused else {}
        said = {
            one: f"{places.get(one.position, name)}: "
            f"in {self.title(self._triples[one.position].subject)}, {one.text}"
            for one in sorted((*problems, *refused))
        }
        if fatal := next((text for one, text in said.items() if one.is_fatal), ""):
            raise BadInput(f"{fatal}. Correct the shape.")
        self.unhonoured = [f"Not honoured: {text}." for text in said.values()]
        dropped = {one.position for one in refused}
        kept = [triple for position, triple in enumerate(self._triples) if position not in dropped]
        try:
            self.compiled = _compiled(kept)
        except ValueError as error:
            raise BadInput(f"{name}: {_reason(error)}. Correct the shapes.") from None
        if not len(self.compiled):
            raise BadInput(f"{name} holds no SHACL shapes. `triplescope schema --format shacl` infers some.")
        self.blank_nodes = list(dict.fromkeys(node for triple in kept for node in _blank_nodes(triple)))
        """The shapes' blank nodes, in the order in which the validator numbers them."""

    def _with_prefixes_declared(self) -> list[ox.Triple]:
        """Adds PREFIX lines to the shapes' queries, which often rely on their file's prefixes."""
        names, namespaces = (
            {t.subject: t.object.value for t in self._with(key) if isinstance(t.object, ox.Literal)}
            for key in ("prefix", "namespace")
        )
        pairs = {(name, namespaces[node]) for node, name in names.items() if node in namespaces}
        uses = Counter(name for name, _ in pairs)
        # One that SHACL declares in two ways is left to the validator, which follows sh:prefixes.
        known = {n: iri for n, iri in (self.prefixes.namespaces | dict(pairs)).items() if uses[n] < 2}

        def declared(triple: ox.Triple) -> ox.Triple:
            if triple.predicate not in _QUERIES or not isinstance(triple.object, ox.Literal):
                return triple

            missing = (name for name in undeclared_prefixes(triple.object.value) if name in known)
            lines = "".join(f"PREFIX {name}: <{known[name]}> " for name in missing)
            return ox.Triple(triple.subject, triple.predicate, ox.Literal(lines + triple.object.value))

        return list(map(declared, self._triples))

    def values(self, node: NativeTerm | None, name: str) -> list[NativeTerm]:
        """The objects of `node` for a property. `name` is a SHACL term such as "path", or a full IRI."""
        predicate = ox.NamedNode(name) if ":" in name else _sh(name)
        return [triple.object for triple in self._by_subject.get(node, ()) if triple.predicate == predicate]  # type: ignore[arg-type]

    def items(self, head: NativeTerm) -> list[NativeTerm]:
        """The members of the RDF list that starts at `head`."""
        found: dict[NativeTerm, NativeTerm] = {}
        while head not in found and (first := self.values(head, RDF + "first")):
            found[head] = first[0]
            head = next(iter(self.values(head, RDF + "rest")), head)
        return list(found.values())

    def named_above(self, node: NativeTerm | None) -> str:
        """The IRI of the shape, or else of the nearest one that holds it."""
        seen = set()
        while isinstance(node, ox.BlankNode) and node not in seen:
            seen.add(node)
            node = self._parents.get(node)
        return node.value if isinstance(node, ox.NamedNode) else ""

    def title(self, node: NativeTerm) -> str:
        return one_line(self.prefixes.shorten(self.named_above(node))) or "an unnamed shape"

    @property
    def targets(self) -> list[tuple[str, ox.NamedNode]]:
        """The kind of each target, with its class, node or property. A shape that is a class targets it."""
        found = [
            (kind, value)
            for node in list(self._by_subject)
            for kind in _TARGETS
            for value in self.values(node, kind)
        ]
        classes = {ox.NamedNode(RDFS + "Class"), ox.NamedNode(STANDARD_PREFIXES["owl"] + "Class")}
        found += (
            ("targetClass", node) for node in self._by_subject if classes & {*self.values(node, RDF_TYPE)}
        )
        return [(kind, value) for kind, value in dict.fromkeys(found) if isinstance(value, ox.NamedNode)]

    @property
    def target_patterns(self) -> list[str]:
        """SPARQL that binds `?node` to focus nodes."""
        return [_TARGETS[kind].format(term) for kind, term in self.targets if is_writable_iri(term.value)]

    @property
    def has_query_targets(self) -> bool:
        return any(triple.predicate in (_sh("target"), _sh("targetWhere")) for triple in self._triples)

    def _unread(self) -> Iterator[_Problem]:
        """The triples that the validator would silently ignore or misread."""
        parameters = {path for t in self._with("parameter") for path in self.values(t.object, "path")}
        for position, triple in enumerate(self._triples):
            if triple.predicate.value.startswith(SH) and triple.predicate not in parameters:
                name = triple.predicate.value.removeprefix(SH)
                if name in _TAKE_AN_IRI and name != "targetNode" and isinstance(triple.object, ox.Literal):
                    yield _Problem(
                        position, f"sh:{name} takes an IRI, not {one_line(str(triple.object), 60)}", True
                    )
                elif text := self._why_unread(name, triple):
                    yield _Problem(position, text)

    def _why_unread(self, name: str, triple: ox.Triple) -> str:
        value = triple.object
        if name in _NOT_HONOURED:
            return f"sh:{name}: {_NOT_HONOURED[name]}"
        if name not in _HONOURED:
            near = get_close_matches(name, _HONOURED, 1, 0.8)
            return f"the validator does not know sh:{one_line(name, 60)}" + (
                f" (is it sh:{near[0]}?)" if near else ""
            )
        if name == "target" and not self.values(value, "select"):
            return "sh:target has no sh:select, and no other kind of custom target is run"
        if name == "sparql" and not self.values(value, "select"):
            return "sh:sparql has no sh:select"
        if name == "parameter" and self._lacks_validator(triple.subject):
            return "the constraint component has no SPARQL validator"
        referred = [value] if name in _LEAD_TO_SHAPES else self.items(value) if name in _LIST_SHAPES else []
        for shape in referred:
            if isinstance(shape, ox.NamedNode) and shape not in self._by_subject:
                return f"sh:{name} names {self.title(shape)}, which no file defines, so everything passes it"
        if name in ("minCount", "maxCount") and not self.values(triple.subject, "path"):
            return f"sh:{name} has no sh:path whose values it could count"
        return ""

    def _lacks_validator(self, node: NativeTerm) -> bool:
        if _sh("ConstraintComponent") not in self.values(node, RDF_TYPE) or str(node).startswith(f"<{SH}"):
            return False
        validators = (
            v for key in ("validator", "nodeValidator", "propertyValidator") for v in self.values(node, key)
        )
        return not any(self.values(v, "ask") or self.values(v, "select") for v in validators)

    def _with(self, name: str) -> list[ox.Triple]:
        return [triple for triple in self._triples if triple.predicate == _sh(name)]

    def _refused(self) -> Iterator[_Problem]:
        """The constraints that the validator rejects. Its errors name no shape, so each is tried alone."""
        try:
            _compiled(self._triples)
            suspects: Sequence[str] = ("sparql", "target")  # A query may still fail when it runs.
        except ValueError:
            suspects = _HONOURED
        for position, triple in enumerate(self._triples):
            name = triple.predicate.value.removeprefix(SH)
            if name in suspects and name not in _LEAD_TO_SHAPES and (error := self._error_of(triple, name)):
                yield _Problem(position, f"sh:{name}: {error}", not _UNSUPPORTED.search(error))

    def _error_of(self, triple: ox.Triple, name: str) -> str:
        if name in (*_LIST_SHAPES, "in", "languageIn", "ignoredProperties"):
            is_list = self.items(triple.object) or triple.object == ox.NamedNode(RDF + "nil")
            return "" if is_list else "its value is not a list"
        shape = [
            ox.Triple(_TRIAL_NODE, _sh("targetNode"), _TRIAL_NODE),
            ox.Triple(_TRIAL_NODE, triple.predicate, triple.object),
        ]
        shape += [
            ox.Triple(_TRIAL_NODE, _sh("flags"), flags) for flags in self.values(triple.subject, "flags")
        ]
        if name != "path" and self.values(triple.subject, "path"):
            shape.append(ox.Triple(_TRIAL_NODE, _sh("path"), _TRIAL_NODE))
        try:
            is_query = name in ("sparql", "target")
            _compiled([*shape, *self._reached_from(triple.object, follows_iris=is_query)]).validate_turtle("")
        except ValueError as error:
            return _reason(error)
        return ""

    def _reached_from(self, start: NativeTerm, *, follows_iris: bool) -> Iterator[ox.Triple]:
        waiting, seen = [start], {start}
        for node in waiting:
            if not (follows_iris or isinstance(node, ox.BlankNode)):
                continue
            for triple in self._by_subject.get(node, ()):
                yield triple
                if triple.object not in seen and triple.predicate.value != RDF_TYPE:
                    seen.add(triple.object)
                    waiting.append(triple.object)


def _triples_of(quads: Iterator[ox.Quad], name: str) -> list[ox.Triple]:
    triples = []
    for quad in quads:
        triples.append(quad.triple)
        if len(triples) > MAX_TRIPLES:
            raise BadInput(f"{name} is over the limit of {MAX_TRIPLES:,} triples for shapes. Is it the data?")
    return triples


def _compiled(triples: Iterable[ox.Triple]) -> shacl.Shapes:
    return shacl.Shapes.from_text("".join(f"{triple} .\n" for triple in triples), "ntriples")


def _blank_nodes(triple: ox.Triple) -> Iterator[ox.BlankNode]:
    for term in (triple.subject, triple.object):
        if isinstance(term, ox.Triple):
            yield from _blank_nodes(term)
        elif isinstance(term, ox.BlankNode):
            yield term


def _reason(error: ValueError) -> str:
    text = " ".join(str(error).removeprefix("invalid shapes graph: ").split())
    # Its SPARQL parser lists every character that could have come next.
    text = re.sub(r"expected one of Prefix not found.*", "a prefix is not declared", text)
    return one_line(re.sub(r"expected one of .*", "unexpected text", text), 240).rstrip(".")
