import json

import pytest

from tests.curation.shacl_pairs import PREFIXES, validated
from triplescope.grounding.curation.validation import library

NAMESPACES = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix obo: <http://purl.obolibrary.org/obo/> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
"""
BOATS = """
:boat a skos:Concept ; skos:prefLabel "boat"@en, "Boot"@de ; skos:narrower :punt, :ketch .
:punt a skos:Concept ; skos:prefLabel "punt"@en, "Stocherkahn"@de ; skos:broader :boat .
:ketch a skos:Concept ; skos:prefLabel "ketch"@en, "Ketsch"@de ; skos:broader :boat .
"""
FAULTY_BOATS = BOATS + ':punt skos:related :boat . :ketch skos:altLabel "yawl "@en .'
SHAPES = """
:Named a sh:NodeShape ; rdfs:label "Named things" ; sh:targetClass :Ship ;
  sh:property [ sh:path rdfs:label ; sh:minCount 1 ] , [ sh:path :masts ; sh:datatype xsd:integer ] .
"""
SHIPS = (
    ':a a :Ship ; rdfs:label "Auk" ; :masts "two" . :b a :Ship ; :masts 3 . :c a :Ship ; rdfs:label "Coot" .'
)


@pytest.fixture
def graph(turtle):
    return lambda text, name="graph.ttl": turtle(NAMESPACES + text, name)


@pytest.fixture
def as_json(cli):
    def run(*argv):
        ran = cli(*argv, "--json")
        assert ran.out, ran.err
        return json.loads(ran.out) | {"status": ran.status}

    return run


@pytest.fixture(params=["with the library", "without"])
def check(request, monkeypatch):
    """Validates some Turtle with the `shacl` library, and as on a platform that has none."""
    if request.param == "without":
        monkeypatch.setattr(library, "find_spec", lambda name: None)
    return lambda data, shapes, **options: validated(PREFIXES + data, PREFIXES + shapes, **options)
