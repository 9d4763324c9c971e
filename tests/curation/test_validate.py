import asyncio
import json
import os

import pyoxigraph as ox
import pytest

import triplescope
from benchmarks.curation import without_library
from tests.conftest import EX, shared
from tests.curation.conftest import SHAPES, SHIPS

LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
ENDLESS = "SELECT $this { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l FILTER(?c + ?l + ?f = ?i + 0.5) }"


def test_results_name_the_node_and_say_what_is_wrong(cli, as_json, graph):
    arguments = "validate", "-s", graph(SHIPS), "--shapes", graph(SHAPES, "shapes.ttl")
    found = as_json(*arguments)
    assert (found["status"], found["conforms"]) == (1, False)
    assert [(r["focus"], r["path"], r["severity"], r["message"]) for r in found["results"]] == [
        (EX + "a", EX + "masts", "Violation", "Must be a valid xsd:integer"),
        (EX + "b", LABEL, "Violation", "Needs at least 1 value"),
    ]
    assert "Named things: 2 results\n  - Auk (:a)" in cli(*arguments).out
    report = ox.Store()
    report.load(cli(*arguments, "--format", "turtle").out, ox.RdfFormat.TURTLE)
    focused = report.query("SELECT ?f { [] <http://www.w3.org/ns/shacl#focusNode> ?f }")
    assert sorted(row["f"].value for row in focused) == [EX + "a", EX + "b"]


def test_inferred_shapes_fit_their_graph_and_catch_the_next_release(cli, as_json, graph, tmp_path):
    first = (
        ':a a :Ship ; rdfs:label "Auk" ; :masts 2 ; :at [ :lat 1.5 ] . :b a :Ship ; rdfs:label "B"@en ; '
        ":masts 3 ."
    )
    (shapes := tmp_path / "shapes.ttl").write_text(cli("schema", "-s", graph(first), "--format", "shacl").out)
    assert cli("validate", "-s", graph(first), "--shapes", shapes).status == 0
    later = graph(first + ':c a :Ship ; rdfs:label "Coot" .', "later.ttl")
    assert [r["focus"] for r in as_json("validate", "-s", later, "--shapes", shapes)["results"]] == [EX + "c"]


@pytest.mark.parametrize(
    ("constraint", "said"),
    [
        ('sh:js [ sh:jsFunctionName "f" ]', "JavaScript constraints are not run"),
        ("sh:property [ sh:path :masts ; sh:minCont 1 ]", "is it sh:minCount?"),
        ('sh:pattern "("', "is no regular expression"),
        ("sh:node :Nowhere", "no file defines"),
    ],
)
def test_a_shape_that_is_not_honoured_is_named(cli, graph, constraint, said):
    shapes = graph(f":S a sh:NodeShape ; sh:targetClass :Ship ;\n{constraint} .", "shapes.ttl")
    ran = cli("validate", "-s", graph(SHIPS), "--shapes", shapes)
    assert ran.status == 4
    assert "conforms, as far as it was checked" in ran.out
    assert "line 8: in :S" in ran.out and said in ran.out


def test_shapes_that_do_not_parse_are_an_error_that_names_the_line(cli, graph):
    shapes = graph(":S a sh:NodeShape ; sh:targetClass :Ship ;\nsh:minCount ;;[ .", "shapes.ttl")
    ran = cli("validate", "-s", graph(SHIPS), "--shapes", shapes)
    assert (ran.status, "shapes.ttl, line 8" in ran.err) == (2, True), ran.err


def test_a_constraint_s_query_may_use_its_file_s_prefixes(as_json, graph):
    shapes = ':S sh:targetClass :Ship ; sh:sparql [ sh:message "No masts" ; sh:select """%s""" ] .'
    query = "SELECT $this { FILTER NOT EXISTS { $this :masts [] } }"
    found = as_json("validate", "-s", graph(SHIPS), "--shapes", graph(shapes % query, "shapes.ttl"))
    assert [(r["focus"], r["message"]) for r in found["results"]] == [(EX + "c", "No masts")]


def test_shapes_that_check_nothing_say_so(cli, graph):
    ran = cli("validate", "-s", graph(":a a :Boat ."), "--shapes", graph(SHAPES, "shapes.ttl"))
    assert (ran.status, "nothing was checked" in ran.out) == (4, True)
    assert "holds no SHACL shapes" in cli("validate", "-s", graph(SHIPS), "--shapes", graph(SHIPS)).err


MILD = """:S sh:targetClass :Ship ; sh:property [ sh:path rdfs:label ; sh:minCount 1 ; sh:severity sh:Info ] ,
  [ sh:path :masts ; sh:severity sh:Warning ; sh:node [ sh:datatype xsd:integer ] ] ."""


def test_fail_on_and_node_choose_what_counts(cli, as_json, graph):
    arguments = "validate", "-s", graph(SHIPS), "--shapes", graph(MILD, "shapes.ttl")
    found = as_json(*arguments, "--fail-on", "error")
    assert (found["status"], found["conforms"]) == (0, False)
    assert [[cause["constraint"] for cause in r["details"]] for r in found["results"]] == [["datatype"], []]
    ran = cli(*arguments, "--fail-on", "warning", "--node", ":a")
    assert ran.status == 1
    assert "1 result" in ran.out and "Must fit xsd:integer (Must be a valid xsd:integer)" in ran.out
    with triplescope.open(arguments[2]) as workspace:
        report = workspace.validate(arguments[4], node=EX + "b")
    assert [report.fails(level) for level in ("error", "warning", "hint")] == [False, False, True]


def test_the_tool_takes_a_node_and_a_level(cli, graph):
    def call(**given):
        arguments = json.dumps({"shapes": "shapes.ttl", **given})
        ran = cli("tool", "validate", arguments, "-s", graph(SHIPS))
        return ran.out + ran.err

    graph(MILD, "shapes.ttl")
    assert "At the level warning, it fails" in call(fail_on="warning")
    assert "At the level warning, it passes" in call(fail_on="warning", node=":b")
    assert "error, warning, hint" in call(fail_on="fatal")


def test_a_query_past_the_timeout_is_named_and_the_rest_runs(as_json, graph):
    shapes = f""":S sh:targetNode :a ; sh:sparql [ sh:select "{ENDLESS}" ] ,
      [ sh:select "SELECT $this {{ $this :n 7 }}" ] ; sh:class :Ship ."""
    data = graph(" ".join(f":a :n {n} ." for n in range(500)))
    found = as_json("validate", "-s", data, "--shapes", graph(shapes, "shapes.ttl"), "--timeout", "2")
    assert [result["constraint"] for result in found["results"]] == ["class", "sparql"]
    assert len(found["gaps"]) == 1 and "in :S, sh:sparql: its query took over 2 s" in found["gaps"][0]


def test_it_validates_where_the_library_is_not_installed(as_json, graph, tmp_path):
    chain = " ".join(f":n{n} :next :n{n + 1} ." for n in range(20_000))
    shapes = """:S sh:targetNode :n0 ; sh:singleLine true ;
      sh:property [ sh:path :next ; sh:minCount 1 ; sh:node :S ] ."""
    with without_library(tmp_path):
        found = as_json("validate", "-s", graph(chain), "--shapes", graph(shapes, "shapes.ttl"))
    assert [(result["focus"], result["constraint"]) for result in found["results"]] == [(EX + "n0", "node")]
    assert "only the `shacl` library runs it" in found["gaps"][0]


def test_a_blank_focus_node_leads_to_its_owner(as_json, graph):
    data = graph(':port rdfs:label "Port" ; :holds [ :berth [ a :Ship ] ] . :other :holds [ :berth 1 ] .')
    [result] = as_json("validate", "-s", data, "--shapes", graph(SHAPES, "shapes.ttl"))["results"]
    assert (result["owner"], result["label"]) == (EX + "port", "Port")


@pytest.mark.parametrize("fetched_rows", [1000, 4])
def test_an_endpoint_is_checked_in_part_and_says_so(as_json, graph, oxigraph, home, fetched_rows):
    (home / "settings.toml").write_text(f"[limits]\nfetched_rows = {fetched_rows}\n")
    found = as_json("validate", "-s", oxigraph(graph(SHIPS)), "--shapes", graph(SHAPES, "shapes.ttl"))
    assert [result["focus"] for result in found["results"]] == [EX + "a", EX + "b"]
    assert found["partial"] and ("cannot be fetched whole" in found["gaps"][0]) == (fetched_rows == 4)


async def test_cancelling_ends_the_validator(graph, monkeypatch):
    from triplescope.grounding.curation import tasks

    workers, start = [], tasks.Worker
    monkeypatch.setattr(tasks, "Worker", lambda *a, **k: workers.append(start(*a, **k)) or workers[-1])
    shapes = graph(f':S sh:targetNode :a ; sh:sparql [ sh:select "{ENDLESS}" ] .', "shapes.ttl")
    async with triplescope.open(graph(" ".join(f":a :n {n} ." for n in range(500)))) as workspace:
        work = asyncio.create_task(workspace.validate(shapes))
        while not workers:
            await asyncio.sleep(0.01)
        work.cancel()
        await asyncio.wait([work])
    with pytest.raises(ProcessLookupError):
        os.kill(workers[0].process.pid, 0)


def test_real_shapes_on_a_real_thesaurus(as_json):
    real = shared("data/real")
    found = as_json(
        "validate", "-s", real / "physh/physh-2.7.ttl", "--shapes", real / "shapes/skos.shacl.ttl"
    )
    assert [result["message"][:3] for result in found["results"]] == ["S27"] * 4
