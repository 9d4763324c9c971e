"""Each export is read by a parser that is not ours, and the shapes are checked against their own graph."""

import json
import os
import shutil
import subprocess

import pyrudof
import pyshacl
import pytest
import rdflib

from tests.conftest import ROOT, shared
from triplescope.grounding.model.spec import DEMO_SOURCES

AWKWARD = """
<http://e.example/a.b(c)> rdfs:label "Say \\"hi\\" {x} <b> %% ; direction LR\\n#" ; rdfs:subClassOf :class .
:x a <http://e.example/a.b(c)> ; <http://e.example/p/1.2> "v"@en, 1 ; :to :y, :nowhere, [] .
:y a :class, <http://other.example/class> ; :only :x .
"""
WIKIDATA = (
    "@prefix wdt: <http://www.wikidata.org/prop/direct/> . :a wdt:P31 :Q5 ; wdt:P1 :b . :b wdt:P31 :Q6 ."
)
NODE_MODULES = os.environ.get("TRIPLESCOPE_TEST_MERMAID", "")


@pytest.fixture(params=["demo", "awkward", "wikidata", "ck25"])
def file(request, turtle):
    if request.param == "demo":
        return turtle("".join(spec.path.read_text() for spec in DEMO_SOURCES))
    return (
        shared("data/ck25/graph.ttl") if request.param == "ck25" else turtle(globals()[request.param.upper()])
    )


@pytest.fixture
def export(cli, file):
    def run(*options):
        ran = cli("schema", "-s", file, *options)
        assert (ran.status, ran.err) == (0, "")
        return ran.out

    return run


def links_in(document):
    return sorted(
        (link["from"], link["property"], entry["iri"], link["count"])
        for entry in document["classes"]
        for link in entry["incoming"]
        if link["from"]
    )


def test_void(export):
    document, void = (
        json.loads(export("--json")),
        rdflib.Graph().parse(data=export("--format", "void"), format="turtle"),
    )

    def rows(pattern):
        return sorted(tuple(term.toPython() for term in row) for row in void.query(pattern))

    assert rows("SELECT ?c ?n { [] void:classPartition [ void:class ?c ; void:entities ?n ] }") == sorted(
        (entry["iri"], entry["count"]) for entry in document["classes"]
    )
    assert rows(
        "SELECT ?from ?p ?to ?n { [] a void:Linkset ; void:subjectsTarget/void:class ?from ; "
        "void:linkPredicate ?p ; void:objectsTarget/void:class ?to ; void:triples ?n }"
    ) == links_in(document)


def test_shacl_fits_its_graph_and_not_a_changed_one(export, file):
    data, shapes = (
        rdflib.Graph().parse(file),
        rdflib.Graph().parse(data=export("--format", "shacl"), format="turtle"),
    )
    conforms, _, report = pyshacl.validate(data, shacl_graph=shapes, advanced=True)
    assert conforms, report[:2_000]
    entry = next(entry for entry in json.loads(export("--json"))["classes"] if entry["properties"])
    subject = next(data.subjects(None, rdflib.URIRef(entry["iri"])))
    data.add((subject, rdflib.URIRef(entry["properties"][0]["iri"]), rdflib.Literal("x", datatype="x:odd")))
    assert not pyshacl.validate(data, shacl_graph=shapes, advanced=True)[0]


def test_shex(export):
    rudof = pyrudof.Rudof(pyrudof.RudofConfig())
    rudof.read_shex(export("--format", "shex"))
    shapes = json.loads(rudof.serialize_current_shex(format=pyrudof.ShExFormat.ShExJ))["shapes"]
    classes = json.loads(export("--json"))["classes"]
    assert [json.dumps(shape).count('"TripleConstraint"') for shape in shapes] == [
        1 + len(c["properties"]) for c in classes
    ]


@pytest.mark.skipif(
    not (NODE_MODULES and shutil.which("node")), reason="set TRIPLESCOPE_TEST_MERMAID; see .ci/run"
)
def test_mermaid(export):
    command = ["node", ROOT / "tests/support/parse_mermaid.cjs", NODE_MODULES]
    parsed = json.loads(subprocess.check_output(command, input=export("--format", "mermaid").encode()))
    document = json.loads(export("--json"))
    drawn = {entry["iri"] for entry in document["classes"]}
    parents = sum(parent in drawn for entry in document["classes"] for parent in entry["parents"])
    assert parsed == {"classes": len(drawn), "edges": len(links_in(document)) + parents}
