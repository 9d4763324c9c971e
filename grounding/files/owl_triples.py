"""OWL's axioms as triples, by "OWL 2 Mapping to RDF Graphs", and SWRL's rules likewise.

horned-owl has such a mapping too, but it loses pairs of disjoint classes and the lists of annotated axioms.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations, count, pairwise
from typing import IO, NamedTuple

from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS, XSD


class Construct(NamedTuple):
    """An axiom, an expression or an annotation, as the functional syntax has it."""

    name: str
    operands: "tuple[Operand, ...]"
    annotations: "tuple[Construct, ...]" = ()


Operand = Construct | str
"""A string is a term as N-Triples writes it."""

_NAMESPACES = {"": OWL, "rdf": RDF, "rdfs": RDFS, "swrl": "http://www.w3.org/2003/11/swrl#"}
_MOST_TO_PAIR = 100
_ANYTHING = (f"<{OWL}Thing>", f"<{RDFS}Literal>")
_ENTITIES = {
    "Class": "Class",
    "Datatype": "rdfs:Datatype",
    "ObjectProperty": "ObjectProperty",
    "DataProperty": "DatatypeProperty",
    "AnnotationProperty": "AnnotationProperty",
    "NamedIndividual": "NamedIndividual",
}
# Axioms of one triple, from the first operand to the second.
_LINKS = {
    "SubClassOf": "rdfs:subClassOf",
    "InverseObjectProperties": "inverseOf",
    "DatatypeDefinition": "equivalentClass",
    **{f"Sub{kind}PropertyOf": "rdfs:subPropertyOf" for kind in ("Object", "Data", "Annotation")},
    **{f"{kind}PropertyDomain": "rdfs:domain" for kind in ("Object", "Data", "Annotation")},
    **{f"{kind}PropertyRange": "rdfs:range" for kind in ("Object", "Data", "Annotation")},
}
# Axioms that hold for each pair of operands: the link, and the class that stands for a group of over two.
_GROUPS = {
    "EquivalentClasses": ("equivalentClass", ""),
    "EquivalentObjectProperties": ("equivalentProperty", ""),
    "EquivalentDataProperties": ("equivalentProperty", ""),
    "SameIndividual": ("sameAs", ""),
    "DisjointClasses": ("disjointWith", "AllDisjointClasses"),
    "DisjointObjectProperties": ("propertyDisjointWith", "AllDisjointProperties"),
    "DisjointDataProperties": ("propertyDisjointWith", "AllDisjointProperties"),
    "DifferentIndividuals": ("differentFrom", "AllDifferent"),
}
# What becomes a blank node: its class, then a property for each operand. One with * takes the rest as a list.
_NODES = {
    "ObjectIntersectionOf": "Class *intersectionOf",
    "ObjectUnionOf": "Class *unionOf",
    "ObjectOneOf": "Class *oneOf",
    "ObjectComplementOf": "Class complementOf",
    "DataIntersectionOf": "rdfs:Datatype *intersectionOf",
    "DataUnionOf": "rdfs:Datatype *unionOf",
    "DataOneOf": "rdfs:Datatype *oneOf",
    "DataComplementOf": "rdfs:Datatype datatypeComplementOf",
    "DatatypeRestriction": "rdfs:Datatype onDatatype *withRestrictions",
    "ObjectHasSelf": "Restriction onProperty hasSelf",
    **{
        kind + name: f"Restriction onProperty {name[0].lower()}{name[1:]}"
        for kind in ("Object", "Data")
        for name in ("SomeValuesFrom", "AllValuesFrom", "HasValue")
    },
    "NegativeObjectPropertyAssertion": "NegativePropertyAssertion assertionProperty sourceIndividual "
    "targetIndividual",
    "NegativeDataPropertyAssertion": "NegativePropertyAssertion assertionProperty sourceIndividual "
    "targetValue",
    "DLSafeRule": "swrl:Imp swrl:body swrl:head",
    "ClassAtom": "swrl:ClassAtom swrl:classPredicate swrl:argument1",
    "DataRangeAtom": "swrl:DataRangeAtom swrl:dataRange swrl:argument1",
    "ObjectPropertyAtom": "swrl:IndividualPropertyAtom swrl:propertyPredicate swrl:argument1 swrl:argument2",
    "DataPropertyAtom": "swrl:DatavaluedPropertyAtom swrl:propertyPredicate swrl:argument1 swrl:argument2",
    "BuiltInAtom": "swrl:BuiltinAtom swrl:builtin *swrl:arguments",
    "SameIndividualAtom": "swrl:SameIndividualAtom swrl:argument1 swrl:argument2",
    "DifferentIndividualsAtom": "swrl:DifferentIndividualsAtom swrl:argument1 swrl:argument2",
}
# A bound's property without a class, and with one.
_BOUNDS = {
    "MinCardinality": ("minCardinality", "minQualifiedCardinality"),
    "MaxCardinality": ("maxCardinality", "maxQualifiedCardinality"),
    "ExactCardinality": ("cardinality", "qualifiedCardinality"),
}
TRUE = f'"true"^^<{XSD}boolean>'


def term(name: str) -> str:
    """The IRI for a name such as `rdfs:label`. One with no prefix is OWL's."""
    prefix, _, local = name.rpartition(":")
    return f"<{_NAMESPACES[prefix]}{local}>"


IS_A = term("rdf:type")


class TripleWriter:
    """Writes axioms as N-Triples. Raises ValueError for a construct that OWL does not have."""

    def __init__(self, out: IO[str]) -> None:
        self._out = out
        self._numbers = count()

    def add(self, subject: Operand, link: str, value: Operand, annotations: Sequence[Construct] = ()) -> None:
        """Writes a triple, with the triples of the expressions in it and of its annotations."""
        self._write(self._node(subject), link, self._node(value), annotations, "Axiom")

    def annotate(self, subject: str, annotations: Iterable[Construct]) -> None:
        for annotation in annotations:
            link, value = map(self._node, annotation.operands)
            self._write(subject, link, value, annotation.annotations, "Annotation")

    def axiom(self, axiom: Construct) -> None:
        name, operands, annotations = axiom
        match name, operands:
            case "Declaration", [Construct(kind, [entity])]:
                self.add(entity, IS_A, term(_ENTITIES[kind]), annotations)
            case "ClassAssertion", [kind, individual]:
                self.add(individual, IS_A, kind, annotations)
            case "ObjectPropertyAssertion", [Construct("ObjectInverseOf", [str(link)]), value, subject]:
                self.add(subject, link, value, annotations)
            case "ObjectPropertyAssertion" | "DataPropertyAssertion" | "AnnotationAssertion", [str(p), s, o]:
                self.add(s, p, o, annotations)
            case "SubObjectPropertyOf", [Construct("ObjectPropertyChain", chain), parent]:
                self.add(parent, term("propertyChainAxiom"), self._list(chain), annotations)
            case "DisjointUnion", [whole, *parts]:
                self.add(whole, term("disjointUnionOf"), self._list(parts), annotations)
            case "HasKey", [kind, Construct(_, links), Construct(_, attributes)]:
                self.add(kind, term("hasKey"), self._list([*links, *attributes]), annotations)
            case _, [subject, value] if name in _LINKS:
                self.add(subject, term(_LINKS[name]), value, annotations)
            case _, [subject] if name.endswith(("ObjectProperty", "DataProperty")):
                kind = name.replace("Object", "").replace("Data", "")
                self.add(subject, IS_A, term(kind), annotations)
            case _ if name in _GROUPS:
                self._group(axiom)
            case _:
                self.annotate(self._node(axiom), annotations)

    def _group(self, axiom: Construct) -> None:
        link, group = _GROUPS[axiom.name]
        members = list(map(self._node, axiom.operands))
        if group and len(members) != 2:
            self.annotate(self._described(f"{group} *members", members), axiom.annotations)
            return
        # A chain says the same, but with every pair the order of the members makes no difference.
        for one, other in combinations(members, 2) if len(members) <= _MOST_TO_PAIR else pairwise(members):
            self.add(one, term(link), other, axiom.annotations)

    def _write(
        self, subject: str, link: str, value: str, annotations: Sequence[Construct], kind: str
    ) -> None:
        self._out.write(f"{subject} {link} {value} .\n")
        if annotations:
            layout = f"{kind} annotatedSource annotatedProperty annotatedTarget"
            self.annotate(self._described(layout, (subject, link, value)), annotations)

    def _node(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name, operands, _ = operand
        match name, operands:
            case "Variable", [str(variable)]:
                self.add(variable, IS_A, term("swrl:Variable"))
                return variable
            case "Body" | "Head", _:
                return self._list(operands, "swrl:AtomList")
            case "ObjectInverseOf", [link]:
                return self._blank([(term("inverseOf"), link)])
            case "ObjectHasSelf", [link]:
                operands = (link, TRUE)
            case "DatatypeRestriction", [datatype, *facets]:
                pairs = zip(map(self._node, facets[::2]), facets[1::2], strict=True)
                operands = (datatype, *(self._blank([pair]) for pair in pairs))
            case _ if bound := _BOUNDS.get(name.removeprefix("Object").removeprefix("Data")):
                if len(operands) == 2 or operands[2] in _ANYTHING:
                    return self._described(f"Restriction {bound[0]} onProperty", operands[:2])
                filler = "onClass" if name.startswith("Object") else "onDataRange"
                return self._described(f"Restriction {bound[1]} onProperty {filler}", operands)
        if name not in _NODES:
            raise ValueError(f"{name} has no form in RDF")
        return self._described(_NODES[name], operands)

    def _described(self, layout: str, operands: Sequence[Operand]) -> str:
        """A blank node that holds the operands. `layout` is written as in `_NODES`."""
        kind, *links = layout.split()
        if links[-1].startswith("*"):
            operands = [*operands[: len(links) - 1], self._list(operands[len(links) - 1 :])]
        facts = zip((term(link.lstrip("*")) for link in links), operands, strict=True)
        return self._blank([(IS_A, term(kind)), *facts])

    def _list(self, items: Sequence[Operand], kind: str = "") -> str:
        rest, typing = term("rdf:nil"), [(IS_A, term(kind))] if kind else []
        for item in reversed(items):
            rest = self._blank([*typing, (term("rdf:first"), item), (term("rdf:rest"), rest)])
        return rest

    def _blank(self, facts: Iterable[tuple[str, Operand]]) -> str:
        node = f"_:n{next(self._numbers)}"
        for link, value in facts:
            self._out.write(f"{node} {link} {self._node(value)} .\n")
        return node
