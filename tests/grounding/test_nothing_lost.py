"""Readers lose nothing: each statement gives the standard's triples, and any change to it changes them."""

import io
import json
import re
from xml.etree import ElementTree

import pyhornedowl
import pyoxigraph as ox
import pytest

from tests.conftest import EX
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files import streams, xml_text
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.vocabulary import OWL, RDF, RDFS, XSD
from triplescope.grounding.model.worker_messages import Input

OBO = "http://purl.obolibrary.org/obo/"
PREFIXES = {"": EX, "owl": OWL, "rdf": RDF, "rdfs": RDFS, "xsd": XSD, "obo": OBO, "T": OBO + "T_"}
PREFIXES |= {"in": "http://www.geneontology.org/formats/oboInOwl#", "swrl": "http://www.w3.org/2003/11/swrl#"}


def canonical(quads):
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, dataset))


def turtle(text):
    head = "".join(f"@prefix {name}: <{iri}> . " for name, iri in PREFIXES.items())
    return list(ox.parse(head + text, ox.RdfFormat.TURTLE))


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "input").write_text(text, encoding="utf-8")
        return Reader([Input(str(tmp_path / "input"), **options)], tmp_path, lambda done: None).feed(list)

    return run


def variants(text, words):
    """The text with each one of its names, numbers and texts changed in turn."""
    return [f"{text[: found.end()]}9{text[found.end() :]}" for found in re.finditer(words, text)]


def noted(source, link, target, notes=':n "a1"', kind="Axiom"):
    return (
        f"{source} {link} {target} . [] a owl:{kind} ; owl:annotatedSource {source} ; "
        f"owl:annotatedProperty {link} ; owl:annotatedTarget {target} ; {notes} ."
    )


def restricted(rest):
    return f":A rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :p ; {rest} ] ."


NOTE, TWO = 'Annotation(:n "a1")', '"2"^^xsd:nonNegativeInteger'
AXIOMS = {
    "DisjointClasses(:A :B)": ":A owl:disjointWith :B .",
    f"DisjointClasses({NOTE} :A :B :C)": '[] a owl:AllDisjointClasses ; owl:members (:A :B :C) ; :n "a1" .',
    f"DifferentIndividuals({NOTE} :a :b :c)": '[] a owl:AllDifferent ; owl:members (:a :b :c) ; :n "a1" .',
    "DisjointObjectProperties(:p :q :r)": "[] a owl:AllDisjointProperties ; owl:members (:p :q :r) .",
    "DisjointDataProperties(:p :q)": ":p owl:propertyDisjointWith :q .",
    "EquivalentClasses(:A :B :C)": ":A owl:equivalentClass :B, :C . :B owl:equivalentClass :C .",
    "SameIndividual(:a :b :c)": ":a owl:sameAs :b, :c . :b owl:sameAs :c .",
    "DisjointUnion(:A :B :C)": ":A owl:disjointUnionOf (:B :C) .",
    "HasKey(:A (:p :q) (:d))": ":A owl:hasKey (:p :q :d) .",
    f"SubObjectPropertyOf({NOTE} ObjectPropertyChain(:p ObjectInverseOf(:q)) :s)": (
        noted(":s", "owl:propertyChainAxiom", "_:l") + "_:l rdf:first :p ; rdf:rest ([ owl:inverseOf :q ]) ."
    ),
    f"Declaration({NOTE} DataProperty(:d))": noted(":d", "rdf:type", "owl:DatatypeProperty"),
    "InverseFunctionalObjectProperty(:p) FunctionalDataProperty(:d)": (
        ":p a owl:InverseFunctionalProperty . :d a owl:FunctionalProperty ."
    ),
    "ObjectPropertyDomain(:p :A) AnnotationPropertyRange(:n :B) SubDataPropertyOf(:d :e)": (
        ":p rdfs:domain :A . :n rdfs:range :B . :d rdfs:subPropertyOf :e ."
    ),
    "ObjectPropertyAssertion(ObjectInverseOf(:p) :a _:x) ClassAssertion(:A _:x)": "[] :p :a ; a :A .",
    f'NegativeDataPropertyAssertion({NOTE} :d :a "v1")': (
        '[] a owl:NegativePropertyAssertion ; owl:assertionProperty :d ; owl:sourceIndividual :a ; :n "a1" ;'
        'owl:targetValue "v1" .'
    ),
    "SubClassOf(:A ObjectMinCardinality(2 :p))": restricted(f"owl:minCardinality {TWO}"),
    "SubClassOf(:A DataMaxCardinality(2 :p))": restricted(f"owl:maxCardinality {TWO}"),
    "SubClassOf(:A ObjectExactCardinality(2 :p :B))": restricted(
        f"owl:qualifiedCardinality {TWO} ; owl:onClass :B"
    ),
    "SubClassOf(:A ObjectHasSelf(:p))": restricted("owl:hasSelf true"),
    'SubClassOf(:A DataHasValue(:p "v1@en"^^rdf:PlainLiteral))': restricted('owl:hasValue "v1"@en'),
    'AnnotationAssertion(:n :a "v1@"^^rdf:PlainLiteral)': ':a :n "v1" .',
    'AnnotationAssertion(:n :a "me1@e.example"^^rdf:PlainLiteral)': ':a :n "me1@e.example" .',
    f'AnnotationAssertion(<{EX}p/> :a " \\"é1\\" \\\\ (#)\n"@de)': (
        f':a <{EX}p/> " \\"é1\\" \\\\ (#)\\n"@de .'
    ),
    'DatatypeDefinition(:D DatatypeRestriction(xsd:int xsd:minInclusive "1"^^xsd:int))': (
        ":D owl:equivalentClass [ a rdfs:Datatype ; owl:onDatatype xsd:int ;"
        'owl:withRestrictions ([ xsd:minInclusive "1"^^xsd:int ]) ] .'
    ),
    'SubClassOf(Annotation(Annotation(:m "b1") :n "a1") :A :B)': (
        ":A rdfs:subClassOf :B . _:x a owl:Axiom ; owl:annotatedSource :A ; owl:annotatedTarget :B ;"
        "owl:annotatedProperty rdfs:subClassOf ." + noted("_:x", ":n", '"a1"', ':m "b1"', "Annotation")
    ),
    NOTE: '[] a owl:Ontology ; :n "a1" .',
    f"<{EX}o> <{EX}v> {NOTE}": ':o a owl:Ontology ; owl:versionIRI :v ; :n "a1" .',
    "DLSafeRule(Body(ClassAtom(:A Variable(:x))) Head())": (
        ":x a swrl:Variable . [] a swrl:Imp ; swrl:head () ; swrl:body [ a swrl:AtomList ; rdf:rest () ;"
        "rdf:first [ a swrl:ClassAtom ; swrl:classPredicate :A ; swrl:argument1 :x ] ] ."
    ),
}


def functional(axioms):
    head = "".join(f"Prefix({name}:=<{iri}>)" for name, iri in PREFIXES.items())
    return f"{head}\nOntology({axioms} # (a comment\n)"


@pytest.mark.parametrize("axiom", AXIOMS)
def test_an_owl_axiom(read, axiom):
    expected = canonical(turtle(AXIOMS[axiom]))
    assert canonical(read(functional(axiom))) == expected
    as_xml = pyhornedowl.open_ontology_from_string(functional(axiom), "ofn").save_to_string("owx")
    assert canonical(read(as_xml)) == expected
    for other in variants(axiom, r"(?<=[ (]):\w+|\d"):
        assert canonical(read(functional(other))) != expected, other


def test_owl_xml_may_label_an_individual_with_any_text(read):
    typed = f'<ClassAssertion><Class IRI="{EX}A"/><AnonymousIndividual nodeID="a (1)"/></ClassAssertion>'
    quads = read(f'<Ontology xmlns="{OWL}">{typed}{typed.replace("(1)", "(2)")}</Ontology>')
    assert canonical(quads) == canonical(turtle("[] a :A . [] a :A ."))


def some(rest):
    return f"[ a owl:Restriction ; owl:onProperty T:r ; {rest} ]"


TERM, TYPEDEF = "[Term]\nid: T:1\n", "[Typedef]\nid: T:1\n"
SUB = "T:1 rdfs:subClassOf"
OBO_LINES = {
    "data-version: 2031-02-03": f"<{OBO}t.owl> owl:versionIRI <{OBO}t/2031-02-03/t.owl> .",
    "saved-by: ann1": f'<{OBO}t.owl> in:saved-by "ann1" .',
    'property_value: T:p "v1" xsd:string': f'<{OBO}t.owl> T:p "v1" .',
    'subsetdef: s1 "Slim 2"': f'<{OBO}t#s1> rdfs:subPropertyOf in:SubsetProperty ; rdfs:comment "Slim 2" .',
    'synonymtypedef: T:3 "Short 2" EXACT': (
        'T:3 rdfs:subPropertyOf in:SynonymTypeProperty ; rdfs:label "Short 2" ;'
        "in:hasScope in:hasExactSynonym ."
    ),
    TERM + 'name: 2-{oxo} 5" nail! \\! ! comment': 'T:1 rdfs:label "2-{oxo} 5\\" nail! !" .',
    TERM + "comment: one1 \\\ntwo2\\n": 'T:1 rdfs:comment "one1 two2\\n" .',
    TERM + 'is_a: T:2 {source="s1", seen=3} ! two': noted(
        "T:1", "rdfs:subClassOf", "T:2", 'in:source "s1" ; in:seen "3"'
    ),
    TERM + "is_a: T:2!two words": f"{SUB} T:2 .",
    TERM + "relationship: T:r T:2": f"{SUB} {some('owl:someValuesFrom T:2')} .",
    TERM + 'relationship: T:r T:2 {all_only="true"}': f"{SUB} {some('owl:allValuesFrom T:2')} .",
    TERM + 'relationship: T:r T:2 {cardinality="2"}': (
        f"{SUB} {some(f'owl:qualifiedCardinality {TWO} ; owl:onClass T:2')} ."
    ),
    TERM + 'relationship: T:r T:2 {cardinality="0"}': (
        f"{SUB} {some('owl:allValuesFrom [ a owl:Class ; owl:complementOf T:2 ]')} ."
    ),
    TERM + 'relationship: T:r T:2 {minCardinality="2", maxCardinality="2"}': (
        f"{SUB} [ a owl:Class ; owl:intersectionOf ("
        f"{some(f'owl:minQualifiedCardinality {TWO} ; owl:onClass T:2')}"
        f"{some(f'owl:maxQualifiedCardinality {TWO} ; owl:onClass T:2')}) ] ."
    ),
    TERM + 'is_a: T:2 {gci_relation="T:r", gci_filler="T:3"}': (
        f"[ a owl:Class ; owl:intersectionOf (T:1 {some('owl:someValuesFrom T:3')}) ] rdfs:subClassOf T:2 ."
    ),
    TERM + "intersection_of: T:2\nintersection_of: T:r T:3": (
        "T:1 owl:equivalentClass [ a owl:Class ;"
        f"owl:intersectionOf (T:2 {some('owl:someValuesFrom T:3')}) ] ."
    ),
    TERM + 'def: "A 1 ! {x=y}" [A:1, http://e/a\\,2]': noted(
        "T:1", "obo:IAO_0000115", '"A 1 ! {x=y}"', 'in:hasDbXref "A:1", "http://e/a,2"'
    ),
    TERM + 'synonym: "s1" EXACT [A:1 "see [2]" {on="d3", by="x, 4"}]': (
        'T:1 in:hasExactSynonym "s1" . _:x a owl:Axiom ; owl:annotatedSource T:1 ; owl:annotatedTarget "s1" ;'
        "owl:annotatedProperty in:hasExactSynonym ."
        + noted(
            "_:x", "in:hasDbXref", '"A:1"', 'rdfs:label "see [2]" ; in:on "d3" ; in:by "x, 4"', "Annotation"
        )
    ),
    TERM
    + 'synonym: "s1"\nbroad_synonym: "s2" []': 'T:1 in:hasRelatedSynonym "s1" ; in:hasBroadSynonym "s2" .',
    TERM + "xref: Wiki:Salt, table (1)": 'T:1 in:hasDbXref "Wiki:Salt, table (1)" .',
    TERM + 'property_value: T:p "v1"': 'T:1 T:p "v1" .',
    TERM + "is_anonymous: true\nour_tag: v1": 'T:1 in:is_anonymous true ; in:our_tag "v1" .',
    TYPEDEF + "holds_over_chain: T:2 T:3": "T:1 owl:propertyChainAxiom (T:2 T:3) .",
    TYPEDEF + "transitive_over: T:2": "T:1 owl:propertyChainAxiom (T:1 T:2) .",
    TYPEDEF + "disjoint_from: T:2\nequivalent_to: T:3\nrelationship: T:4 T:5\ndisjoint_over: T:6": (
        "T:1 owl:propertyDisjointWith T:2 ; owl:equivalentProperty T:3 ; T:4 T:5 ; in:disjoint_over T:6 ."
    ),
    TYPEDEF
    + "is_transitive: true\nis_symmetric: false": "T:1 a owl:TransitiveProperty ; in:is_symmetric false .",
    TERM + "relationship: r T:2\n[Typedef]\nid: r\nxref: T:r": (
        f'{SUB} {some("owl:someValuesFrom T:2")} . T:r in:shorthand "r" ; in:hasDbXref "T:r" .'
    ),
    "[Instance]\nid: T:1\ninstance_of: T:2\nrelationship: T:r T:3": "T:1 a T:2 ; T:r T:3 .",
}
DECLARED = {
    f"{OWL}{kind}"
    for kind in ("Class", "ObjectProperty", "AnnotationProperty", "NamedIndividual", "Ontology")
}


def said_in(quads):
    """The triples less those that any file has: declarations, identifiers, and labels of OBO's own terms."""
    return canonical(
        quad
        for quad in quads
        if not (quad.object.value in DECLARED and isinstance(quad.subject, ox.NamedNode))
        and not quad.predicate.value.endswith(("#id", "FormatVersion"))
        and not re.search("oboInOwl|IAO_", quad.subject.value)
    )


@pytest.mark.parametrize("lines", OBO_LINES)
def test_an_obo_line(read, lines):
    head, expected = "format-version: 1.2\nontology: t\n", said_in(turtle(OBO_LINES[lines]))
    assert said_in(read(head + lines)) == expected
    for other in variants(lines, r"\d"):
        assert said_in(read(head + other)) != expected, other


@pytest.mark.parametrize(
    "line",
    [
        *("is_a: T:2 T:3", "relationship: T:2", 'def: "open []', "is_obsolete: yes", "[Term]"),
        *('relationship: T:r T:2 {cardinality="many"}', 'def: "a" ["b]'),
    ],
)
def test_a_bad_obo_line_is_named(read, line):
    with pytest.raises(BadInput, match="line 3: this is not valid OBO"):
        read(TERM + line)
    assert said_in(read(TERM + line, lenient=True)) == set()


def rdf_xml(body):
    return f'<?xml version="1.0"?><r:RDF xmlns:r="{RDF}" xmlns="{EX}"><T r:about="{EX}a">{body}</T></r:RDF>'


@pytest.mark.parametrize(
    "text",
    [
        "a <!-- <b>\n --> b<!---->",
        " <![CDATA[<b>&amp;<!-- c -->]]]]><![CDATA[>]]> ",
        "a<?edit <![CDATA[ ?> &lt;<!-- ]]> --> ",
        'r:parseType="Some"',
    ],
)
def test_xml_text_is_what_an_xml_parser_reads(read, text, monkeypatch):
    document = rdf_xml(f"<p>{text}</p>")
    expected = ElementTree.fromstring(document).findtext(f".//{{{EX}}}p")
    assert read(document)[-1].object == ox.Literal(expected)
    for size in range(1, 12):
        monkeypatch.setattr(streams, "BLOCK", size)
        plain = xml_text.normalised(io.BytesIO(document.encode()), "").read()
        assert list(ox.parse(plain, ox.RdfFormat.RDF_XML))[-1].object == ox.Literal(expected)


def test_xml_keeps_its_line_numbers_and_any_parse_type(read):
    with pytest.raises(BadInput, match="line 4:"):
        read(rdf_xml('<p>a<!--\n\n-->b</p>\n<p r:resource="x:1">text</p>'))
    with pytest.raises(BadInput, match="breaks off"):
        read(rdf_xml("<p>a<!-- b</p>"))
    assert read(rdf_xml('<p r:parseType="Other">a</p>'))[-1].object.datatype.value == RDF + "XMLLiteral"


CONTEXT = {
    "@version": 1.1,
    "@vocab": EX,
    "e": EX,
    "none": "@none",
    "kind": "@type",
    "by": {"@container": "@type"},
}


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ('"p": "one", "p": ["two"], "q": {"p": 1, "p": 2}', ':a :p "one", "two" ; :q [ :p 1, 2 ] .'),
        ('"p": [0.1234567890123456789012, 1e400]', ":a :p 1.234567890123456789012E-1, 1.0E400 ."),
        (
            '"by": {"A": [{"@id": "e:b", "kind": "B", "by": {"C": {"@id": "e:c", "@type": "D"}}}, "e:d"],'
            '"none": {"@id": "e:e"}, "@none": {"@id": "e:f"}}',
            ":a :by :b, :d, :e, :f . :b a :A, :B ; :by :c . :c a :C, :D . :d a :A .",
        ),
    ],
)
def test_json_ld_reads_the_same_wherever_its_context_is(read, tmp_path, members, expected):
    (tmp_path / "context.json").write_text(json.dumps({"@context": CONTEXT}))
    for context in (CONTEXT, "context.json"):
        quads = read(f'{{"@context": {json.dumps(context)}, "@id": "e:a", {members}}}')
        assert canonical(quads) == canonical(turtle(expected))
