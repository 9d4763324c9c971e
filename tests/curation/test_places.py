"""The file and line of each case."""

import gzip
import json
import re
from contextlib import closing
from pathlib import Path

import pyoxigraph as ox
import pytest

import triplescope
from tests.conftest import EX
from tests.curation.conftest import FAULTY_BOATS, SHAPES
from triplescope.grounding.common.cache import COLUMNS_FILE
from triplescope.grounding.curation.places.blank_nodes import comparable
from triplescope.grounding.curation.places.contents import Contents
from triplescope.grounding.files.columns import Columns
from triplescope.grounding.files.layout.jsonld import JsonLd
from triplescope.grounding.files.layout.model import Wanted
from triplescope.grounding.files.layout.rdfxml import RdfXml
from triplescope.grounding.files.layout.turtle import Turtle
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.results.native import from_native
from triplescope.grounding.sources import local

LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
TURTLE = f"""PREFIX : <{EX}>
@base <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
# :a rdfs:label "Auk " .
:other :note '''A long text.
:a rdfs:label "Auk " .
''' ; :size 1.5, -2, 3e1, true ; :odd\\.name.x ( 1 [ :p <#x> ] ) .
:g {{ <a> a :Bird ;
  rdfs:label "Auk"@en-GB ,
    "Auk\\u0020"
  ; :nest [ rdfs:label "Ledge " ] , [
      rdfs:label "Ledge " ] }}
GRAPH :h {{ :b rdfs:label "Brant".:c rdfs:label 'Coot'^^:name. }}
"""
XML = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE rdf:RDF [ <!ENTITY ex "{EX}"> ]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{EX}" xml:base="{EX}"
  xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
  <!-- <rdfs:label>Skua </rdfs:label> -->
  <Bird rdf:about="&ex;d" xml:lang="fr"
     rdfs:label="Pétrel ">
    <eats><Bird rdf:about="e">
      <rdfs:label>Skua </rdfs:label></Bird></eats>
    <nest rdf:parseType="Resource"><size rdf:datatype="&ex;cm">3</size></nest>
    <mates rdf:parseType="Collection"><rdf:Description rdf:about="#m"/></mates>
    <rdf:li rdf:nodeID="n" rdfs:comment="x"/>
  </Bird>
</rdf:RDF>
"""
CONTEXT = {"@vocab": EX, "id": "@id", "type": "@type", "Bird": {"@context": {"name": LABEL}}}
JSON = f"""{{"@context": "context.jsonld",
  "note": "Fulmar ",
  "name": ["Fulmar",
     {{"@language": "en",
      "@value": "Fulmar "}}],
  "nest": {{"type": "Nest", "size": [1.5, true, null], "steps": {{"@list": [1]}}}},
  "type": ["Bird",
     "Flier"],
  "id": "{EX}f"
}}"""


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def places(report, code):
    cases = next(found["cases"] for found in report["findings"] if found["code"] == code)
    return sorted((case["subject"].removeprefix(EX), case["file"], case["line"]) for case in cases)


def test_cases_are_placed_in_every_syntax_within_a_folder(as_json, monkeypatch):
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    Path("data/more").mkdir(parents=True)
    Path("data/a.trig").write_text(TURTLE.replace("\n", "\r\n"), "utf-16", newline="")
    Path("data/more/d.rdf").write_text(XML, "latin-1")
    Path("data/f.jsonld").write_text(JSON, "utf-8-sig")
    Path("data/context.jsonld").write_text(json.dumps({"@context": CONTEXT}))
    lines = f'<{EX}g> <{LABEL}> "Gull" .\n\n<{EX}g> <{LABEL}> " Gull" .\n'
    Path("data/g.nt.gz").write_bytes(gzip.compress(lines.encode()))
    assert places(as_json("audit", "-s", "data"), "stray-space") == [
        ("a", "data/a.trig", 9),
        ("a", "data/a.trig", 10),
        ("a", "data/a.trig", 11),
        ("d", "data/more/d.rdf", 7),
        ("e", "data/more/d.rdf", 9),
        ("f", "data/f.jsonld", 2),
        ("f", "data/f.jsonld", 5),
        ("g", "data/g.nt.gz", 3),
        ("other", "data/a.trig", 4),
    ]


async def test_of_a_large_folder_only_the_files_with_a_case_are_read(source_of, tmp_path):
    Path("data").mkdir()
    for name, text in {"a": ":a :p 1 .", "b": ":b :p :a .", "c": ":c :p [] .", "d": ":d :p 1 ."}.items():
        Path(f"data/{name}.ttl").write_text(f"@prefix : <{EX}> . {text}")
    source = source_of(tmp_path / "data")
    await source.summary()
    job = await source.job()
    Path("data/d.ttl").write_text(f"<{EX}a> <{EX}p> 2 .")
    documents = Reader(job.inputs, tmp_path, lambda share: None).documents
    with closing(Columns(tmp_path, 400)) as columns:
        contents = Contents(columns, Path(job.folder, COLUMNS_FILE))
        for blank_nodes, expected in ((False, "bc"), (True, "b")):
            silent = contents.silent_on({EX + "a"}, documents, blank_nodes=blank_nodes)
            assert "".join(Path(one.path).stem for one in documents if one.number in silent) == expected


@pytest.mark.parametrize("syntax", [ox.RdfFormat.TRIG, ox.RdfFormat.RDF_XML, ox.RdfFormat.JSON_LD])
def test_a_layout_has_the_triples_that_the_parser_has(syntax):
    text, kind = {
        ox.RdfFormat.TRIG: (TURTLE, Turtle),
        ox.RdfFormat.RDF_XML: (XML.replace("ISO-8859-1", "UTF-8"), RdfXml),
        ox.RdfFormat.JSON_LD: (
            JSON.replace('"context.jsonld"', json.dumps(CONTEXT)),
            lambda text, base: JsonLd(text, base, lambda same: same),
        ),
    }[syntax]
    ours = [
        (comparable(one.subject), one.property, comparable(one.value), one.graph)
        for one in kind(text.encode(), EX).statements(Wanted((), re.compile(b"")))
    ]
    theirs = [
        (
            comparable(from_native(quad.subject)),
            quad.predicate.value,
            comparable(from_native(quad.object)),
            getattr(quad.graph_name, "value", ""),
        )
        for quad in ox.parse(text, syntax, base_iri=EX)
    ]
    assert sorted(ours, key=str) == sorted(theirs, key=str)


def test_passing_over_statements_loses_none_that_is_wanted():
    text = rf"""PREFIX#c
        : <{EX}> BASE<{EX}> <a> :p 1.5 , "(x) . :a :p 2 ." . # :a :p 3 .
        :b :p "[" . @prefix:<{EX}other/>. :a :p 4 . prefix:x :p 5 . :c\'d :p ( 6 ), 'e' .
        <it's> :p [ :q 'f' ] . :g {{ <b> :p 7 . <a> :p 8 }} <b> :p 9 . <\u0061> :p 10 ."""

    def values(wanted):
        found = Turtle(text.encode(), "x:").statements(wanted)
        return [one.value.value for one in found if one.value.kind == "literal"]

    assert values(Wanted({EX + "a"})) == ["1.5", "(x) . :a :p 2 .", "8", "10"]
    assert values(Wanted({EX + "other/a"}, re.compile(b"9"))) == ["4", "9"]
    assert values(Wanted((), blank_nodes=True)) == ["6", "e", "f"]


def test_what_lenient_reading_repaired_is_placed(as_json):
    text = ':x :p "unclosed .\n:y :see :z ,\n  <y z> .\n<w w> :name "ok"@en ,\n  "tag"@en_GB .\n'
    Path("a.ttl").write_text(f"@prefix : <{EX}> .\n" + text.replace("<", f"<{EX}"))
    report = as_json("audit", "-s", "a.ttl", "--lenient")
    assert ("y", "a.ttl", 4) in places(report, "bad-iri")
    assert places(report, "bad-language-tag") == [("w%20w", "a.ttl", 6)]


def line_of(file, words):
    return next(n for n, line in enumerate(file.read_text().split("\n"), 1) if words in line)


def test_results_are_placed_at_the_value_or_else_at_the_subject(as_json, cli, graph):
    more = """:Crewed sh:targetNode :a ; sh:property [ sh:path (:captain :age) ; sh:datatype xsd:integer ],
      [ sh:path [ sh:inversePath :tows ] ; sh:class :Ship ], [ sh:path :port ; sh:node :Port ] .
    :Port sh:property [ sh:path :depth ; sh:minInclusive 0 ] .
    :Known sh:targetObjectsOf :flag ; sh:class :Country ."""
    shapes = graph(SHAPES + more, "shapes.ttl")
    file = graph(""":b :masts 3 .
        :a a :Ship ; rdfs:label "Auk" ; :captain :ann ; :masts 1,
           "two" ; :port [
           :depth -1 ] .
        :b a :Ship ;
           :flag :nowhere .
        :ann :name "Ann" ;
           :age "old" .
        :tug :tows :a .""")
    results = as_json("validate", "-s", file, "--shapes", shapes)["results"]
    results += [detail for result in results for detail in result["details"]]
    marks = ['"two"', '"two"', ":depth", ":b a", ":flag", '"old"', ":tug"]
    assert sorted((one["file"], one["line"]) for one in results) == [
        ("graph.ttl", line_of(file, mark)) for mark in marks
    ]
    assert f"  graph.ttl:{line_of(file, ':tug')}\n" in cli("validate", "-s", file, "--shapes", shapes).out
    assert cli("validate", "-s", file, "--shapes", shapes, "-o", "out.sarif").status == 1
    assert len(json.loads(Path("out.sarif").read_text())["runs"][0]["results"]) == 6


def test_what_a_blank_node_lacks_is_placed_at_that_node(as_json, graph):
    shapes = graph(":S sh:targetClass :Port ; sh:property [ sh:path :depth ; sh:minCount 1 ] .", "shapes.ttl")
    file = graph(""":a :calls [ a :Port ; :depth 1 ],
        [ a :Port ], # first
        [ a :Port ; :depth 2 ],
        [ a :Port ] . # second
        [] a :Port ; :name "Hull" .""")
    results = as_json("validate", "-s", file, "--shapes", shapes)["results"]
    assert sorted(one["line"] for one in results) == [
        line_of(file, w) for w in ("# first", "# second", "Hull")
    ]


def test_python_the_tools_and_sarif_have_the_place(cli, graph):
    file = graph(FAULTY_BOATS.replace("yawl", "{0} [yawl](x)"), "my boats.ttl")
    line = line_of(file, "yawl")
    with triplescope.open(file) as workspace:
        assert {(f.offenders[0].file, f.offenders[0].line) for f in workspace.audit().findings} == {
            (file.name, line)
        }
    assert f"my boats.ttl:{line}" in cli("tool", "audit", "{}", "-s", file).out
    for _ in range(2):  # It may replace its own file.
        assert cli("audit", "-s", file, "-o", "out.sarif").status == 0
    run = json.loads(Path("out.sarif").read_text())["runs"][0]
    result = run["results"][1]
    assert result["ruleId"] == run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "stray-space"
    assert result["level"] == "warning" and r"{{0}} \[yawl\](x)" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20boats.ttl"},
        "region": {"startLine": line},
    }


def test_an_endpoint_has_no_place_and_no_patch(as_json, cli, graph, oxigraph):
    url = oxigraph(graph(FAULTY_BOATS))
    assert places(as_json("audit", "-s", url), "stray-space") == [("ketch", None, None)]
    ran = cli("audit", "-s", url, "-o", "fixes.patch")
    assert ran.status == 2 and ".ru file" in ran.err
