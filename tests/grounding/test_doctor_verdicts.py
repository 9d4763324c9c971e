"""The doctor is sure only of what it has shown."""

import json
import sys

import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.doctor.diagnose import diagnose
from triplescope.grounding.doctor.model import GUESS, diagnosis_lines
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.engines import OXIGRAPH
from triplescope.grounding.model.hits import Nearest, SemanticRanker

NAMESPACES = {
    "": EX,
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "crm": "http://www.cidoc-crm.org/cidoc-crm/",
    "obo": "http://purl.obolibrary.org/obo/",
    "wd": "https://wiki.example/entity/",
    "wdt": "https://wiki.example/prop/direct/",
    "p": "https://wiki.example/prop/",
    "ps": "https://wiki.example/prop/statement/",
    "pq": "https://wiki.example/prop/qualifier/",
}
HEAD = "".join(f"PREFIX {name}: <{namespace}> " for name, namespace in NAMESPACES.items()) + "\n"
ORCHARD = (
    HEAD
    + """
:ash a :Tree ; :planted "1931"^^xsd:gYear ; :pruned "2019-02-01"^^xsd:date ; :limbs "4"^^xsd:short ;
  :picked "2020-09-01 08:00:00"^^xsd:dateTime ; :ripe 1 ; :fruits 7 ; :price 1.99 ; :bears :pear, :plum ;
  :wild true ; :note "tall"@en-GB ; :age 90 ; :fallen 0 ; :hasKeeper :ida .
:elm a :Tree ; :planted "1988"^^xsd:gYear ; :pruned "2021-03-01"^^xsd:date ; :limbs "6"^^xsd:short ;
  :picked "2022-09-03 09:30:00"^^xsd:dateTime ; :ripe 0 ; :fruits 7 ; :price 0.5 ; :bears :fig ; :fallen 2 .
:ash :height "3.5 "^^xsd:decimal ; :width "4" . :elm :height 9.5 ; :width "1e99" .
:ash :rings 5 . :elm :rings "7.0000000000000000000001" .
:sloe a :Bush ; :wild "TRUE" ; skos:broader :hedge ; skos:prefLabel "sloe" .
:vase crm:P14i_performed :show ; obo:RO_0002350 :hedge .
obo:RO_0002305 a owl:ObjectProperty ; rdfs:label "thins out" .
:bearer a owl:ObjectProperty ; owl:inverseOf :bears .
wd:Q7 a :Item ; wdt:P1234 wd:Q8 ; wdt:P55 "x" ; p:P1234 :claim . wd:Q8 a :Item ; rdfs:label "Weir" .
:claim a :Statement ; ps:P1234 wd:Q8 ; pq:P77 "1901" .
<http://e.example/tree/17> :girth 3 .
"""
)


def shown(result):
    cells = (
        ",".join(
            "-" if t is None else f"{float(t.value):.4g}" if t.is_number else t.value.rpartition("/")[2]
            for t in row
        )
        for row in result.rows
    )
    return " ".join(sorted(cells))


async def examined(graph, query):
    diagnosis = await diagnose(graph, HEAD + query)
    rows = shown(await graph.source.run(diagnosis.repaired)) if diagnosis.repaired else None
    return diagnosis, " ".join(finding.message for finding in diagnosis.findings), rows


def trees(condition):
    return f"SELECT ?t {{ ?t :planted ?y ; :pruned ?d ; :picked ?p ; :limbs ?l ; :fallen ?f {condition} }}"


# A query, what must be said of it, and the repair's rows.
ERRORS = [
    (
        trees('FILTER(?p > "2000-01-01T00:00:00"^^xsd:dateTime)'),
        "2 of 2 rows|ill-formed xsd:dateTime",
        "ash elm",
    ),
    (trees("FILTER(?d < NOW())"), "2 of 2 rows|xsd:date |xsd:dateTime", "ash elm"),
    (trees('FILTER(?y <= "1950-06-30T12:00:00Z"^^xsd:dateTime)'), "xsd:gYear", "ash"),
    (trees("FILTER(?y > 1950)"), "holds xsd:gYear", "elm"),
    (trees('FILTER(YEAR(?d) IN ("2019"))'), "can never be true", "ash"),
    (trees('FILTER(?d = "2021-03-01T00:00:00"^^xsd:dateTime)'), "can never be true", "elm"),
    ("SELECT ?t { ?t :limbs 4 }", "with another datatype", "ash"),
    ("SELECT ?t { ?t :price 0.50 }", "in another spelling", "elm"),
    ("SELECT ?t { ?t :height ?h FILTER(?h > 2) }", "1 of 2 rows|ill-formed xsd:decimal", "ash elm"),
    ("SELECT (?a + ?b AS ?c) { VALUES (?a ?b) { ('1' '2') } }", "?a is text|?b is text", "3"),
    ("SELECT ?t { ?t :width ?w FILTER(xsd:decimal(?w) > 2) }", "cannot be cast", "ash elm"),
    ("SELECT ?t { ?t :rings ?r FILTER(?r > 2) }", "1 of 2 rows", None),
    (trees('FILTER(REGEX(STR(?t), "/(e"))'), "does not take this regular expression", None),
    (trees("FILTER(?l / ?f > 1)"), "1 of 2 rows|divides by zero", None),
    (trees("OPTIONAL { ?t :price ?c FILTER(?c > 0 && ?d < NOW()) }"), "2 of 2 rows", "ash elm"),
    (trees("FILTER EXISTS { ?t :price ?c FILTER(?d < NOW()) }"), "2 of 2 rows", "ash elm"),
    (trees("{ FILTER(?l > 1) }"), "not bound inside these braces", None),
    ("SELECT ?b { ?b a :Bush ; :wild true }", 'as text: "TRUE"', "sloe"),
    ("SELECT (SUM(?a) AS ?s) { ?t a :Tree OPTIONAL { ?t :age ?a } }", "?a is unbound", "90"),
    ("SELECT ?twice { BIND(?a * 2 AS ?twice) ?t :age ?a }", "only after this BIND", "180"),
    ("SELECT ?t (COUNT(?f) AS ?n) { ?t :bears ?f } GROUP BY ?t HAVING(?n > 1)", "2 of 2 groups", "ash,2"),
    ("SELECT ?t (COUNT(?f) AS ?n) { ?t :bears ?f FILTER(?n > 1) } GROUP BY ?t", "after FILTER", "ash,2"),
    ("SELECT (SUM(?r) / SUM(?r - ?r) AS ?s) { ?t :ripe ?r }", "1 of 1 group|divides by zero", None),
]
# What an Oxigraph endpoint gets wrong, and what is said of it there.
MENDED_ON_FILES = {
    "SELECT (0/2.5 AS ?s) {}": "cannot work out 0 / 2.5",
    trees("FILTER(DATATYPE(?l) = xsd:short)"): "rewrites xsd:short",
    'SELECT ?t { ?t :note ?n FILTER(LANG(?n) = "en-GB") }': "lower case",
    trees('FILTER(REGEX(STR(?t), "/(?!e)"))'): "no lookahead",
    "SELECT (GROUP_CONCAT(?f) AS ?all) { :elm :bears ?f }": "GROUP_CONCAT takes text",
    "SELECT (MAX(?a) AS ?s) { ?t a :Tree OPTIONAL { ?t :age ?a } }": "?a is unbound",
    'SELECT (BNODE("x") AS ?b) { ?t a :Tree }': "the same blank node",
}
SOUND = [
    *MENDED_ON_FILES,
    "SELECT (SUM(?r/?n*?c) AS ?s) { ?t :ripe ?r ; :fruits ?n ; :price ?c }",
    trees("FILTER(?f != 0 && ?l / ?f > 1)"),
    trees("FILTER(?f != 0) FILTER(?l / ?f > 1)"),
    trees("BIND(?l / ?f AS ?share) FILTER(?f != 0)"),
    trees("BIND(?l / ?f AS ?share) FILTER(BOUND(?share))"),
    trees("OPTIONAL { ?t :age ?a } BIND(?a + 1 AS ?next)"),
    'SELECT * { ?s ?p ?o FILTER(REGEX(?o, "sloe")) }',
    "SELECT ?t (SUM(?a) AS ?s) { ?t a :Tree OPTIONAL { ?t :age ?a } } GROUP BY ?t",
    "SELECT * { wd:Q7 wdt:P1234 ?a ; wdt:P55 ?b }",
]


async def test_an_error_in_an_expression_is_counted_explained_and_never_called_true(graph_of, turtle):
    graph = await graph_of(turtle(ORCHARD))
    for query, phrases, expected in ERRORS:
        _, said, rows = await examined(graph, query)
        assert (query, rows) == (query, expected), said
        assert all(phrase in said for phrase in phrases.split("|")), said
        assert "true answer" not in said
    for query in SOUND:
        assert (await examined(graph, query))[1] == "", query


async def test_an_oxigraph_endpoint_keeps_the_warnings_that_files_do_not_need(graph_of, serve):
    graph = await graph_of(serve(oxigraph_behind(PREFIXES + ORCHARD)).url)
    graph.source.engine = OXIGRAPH
    for query, phrase in MENDED_ON_FILES.items():
        assert phrase in (await examined(graph, query))[1], query


@pytest.mark.parametrize(("name", "is_warned_of"), [("<urn:g>", False), ("_:g", True)])
def test_a_graph_that_cannot_be_named_keeps_the_warning_about_its_scope(cli, tmp_path, name, is_warned_of):
    (file := tmp_path / "graphs.trig").write_text(f"{name} {{ <urn:a> <urn:p> 1 }}")
    ran = cli("query", "-q", "SELECT * { GRAPH ?g { SELECT ?s { ?s ?p ?o } } }", "-s", file)
    assert (ran.status, "Inside GRAPH ?g" in ran.err) == (0, is_warned_of)


class _NearsEverything(SemanticRanker):
    async def nearest(self, text, candidates, limit, *, keep=True):
        return Nearest([(place, 0.99) for place in range(len(candidates))][:limit])


async def test_identifiers_and_declared_terms_stay_and_embeddings_only_suggest(graph_of, turtle):
    plain = await graph_of(turtle(ORCHARD))
    graph = Graph(plain.source, plain.summary, _NearsEverything())
    for pattern, phrase in [
        ("wd:Q7 wdt:P123 ?x", "No triple has the property wdt:P123."),
        ("wd:Q7 wdt:P1243 wd:Q8", "No triple has the property wdt:P1243."),
        ("wd:Q7 wdt:P77 ?x", "it uses pq:P77"),
        ("wd:Q70 wdt:P55 ?x", "No triple mentions wd:Q70."),
        ("<http://e.example/pond/17> :girth ?x", "No triple mentions"),
        ("?x obo:RO_0002530 ?y", "No triple has"),
        ("?x obo:RO_0002305 ?y", "declares it, as “thins out”, but leaves it unused"),
        ("?x :bearer ?y", "write ^:bears"),
        ("?x skos:altLabel ?y", "No triple has"),
        ("?x :yields ?y", "may mean something else"),
    ]:
        _, said, rows = await examined(graph, f"SELECT * {{ {pattern} }}")
        assert (pattern, rows, phrase in said) == (pattern, None, True), said


async def test_a_repair_keeps_the_meaning_of_the_columns(graph_of, turtle):
    graph = await graph_of(turtle(ORCHARD))
    for query, code, expected, is_guess in [
        ("SELECT ?act ?by { ?act crm:P14_carried_out_by ?by }", "inverse-property", "show,vase", False),
        ("SELECT ?top ?low { ?top skos:narrower+ ?low }", "inverse-property", "hedge,sloe", False),
        ("SELECT ?who ?tree { ?who :keeperOf ?tree }", "inverse-property", "ida,ash", True),
        ("SELECT ?y { wd:Q7 wdt:P1234 ?s . ?s pq:P77 ?y }", "wikibase-form", "1901", True),
        ("SELECT ?v ?y { wd:Q7 wdt:P1234 ?v . ?v pq:P77 ?y }", "wikibase-form", "Q8,1901", True),
        ("SELECT ?x { ?x p:P1234 wd:Q8 }", "wikibase-form", "Q7", True),
        ("SELECT ?x { ?x wd:P55 ?y }", "wrong-namespace", "Q7", False),
        ("SELECT ?t { ?t :agee 90 }", "unknown-property", "ash", True),
    ]:
        diagnosis, said, rows = await examined(graph, query)
        assert (diagnosis.findings[0].code, rows, diagnosis.guess) == (code, expected, is_guess), (
            query,
            said,
        )
        assert (GUESS in diagnosis_lines(diagnosis)) == is_guess
    assert ":Tree" not in (
        (await examined(graph, "SELECT ?bush { ?bush a :Bush ; :age ?a }"))[0].repaired or ""
    )
    diagnosis = await diagnose(graph, f"PREFIX o: <{EX[:-1]}> SELECT ?t {{ ?t o:bears o:fig }}")
    assert (diagnosis.findings[0].code, diagnosis.outcome) == ("wrong-namespace", "1 row")


async def test_a_class_that_is_reached_by_a_path_still_says_what_its_instances_have(graph_of, turtle):
    brick = "<https://brickschema.org/schema/Brick#{}>".format
    has, of = brick("hasPoint"), brick("isPointOf")
    data = (
        f":Probe rdfs:subClassOf :Sensor . :fan a :Fan ; {has} :t1 . :t1 a :Probe . :m a :Meter ; {of} :fan ."
    )
    graph, climb = await graph_of(turtle(data)), "<http://www.w3.org/2000/01/rdf-schema#subClassOf>* :Sensor"
    for pattern in (f"a/{climb} ; {has} ?e", f"a/{climb} ; {of} ?e", f"{climb} . ?e {has} ?s"):
        assert (await examined(graph, f"SELECT ?s ?e {{ ?s {pattern} }}"))[2] == "t1,fan", pattern


SHOPS = """
:east a :Area . :west a :Area . :isle a :Area .
:s1 a :Shop ; :area :east ; :site :mall ; :chain :big . :s2 a :Shop ; :area :east ; :site :mall .
:mall a :Site ; :x 1 ; :y 2 ; :plot [ a :Plot ; :zone "retail" ] .
:s3 a :Shop ; :area :west ; :x 3 ; :y 4 ; :zone "old town" ; :phone "33" ; :chain :big ; :stars 2 .
:big a :Chain ; :phone "99" . :s4 a :Shop ; :area :isle ; :near :s3 .
:review a :Review ; :of :s2 ; :stars 5 .
"""


async def test_a_value_that_these_nodes_have_only_behind_a_hop_is_no_true_empty_answer(graph_of, turtle):
    graph = await graph_of(turtle(SHOPS))
    for pattern, expected in [
        ("?s :area :east ; :x ?x ; :y ?y", "s1,1,2 s2,1,2"),
        ("?s :x ?x ; :area :east FILTER(?x > 0)", "s1,1 s2,1"),
        ("?s :area :east ; :x 1", "s1 s2"),
        ("?s :area :east ; :zone ?z", "s1,retail s2,retail"),
        ("?s :area :east ; :stars ?n", "s2,5"),
        ("?s :area :east ; :phone ?n", None),  # The chain's phone is another thing, as :s3 shows.
        ("?s :area :isle ; :x ?x", None),
        ("?s :area :west ; :x 1", None),
    ]:
        columns = " ".join(dict.fromkeys(word for word in pattern.split() if word.startswith("?")))
        diagnosis, said, rows = await examined(graph, f"SELECT {columns} {{ {pattern} }}")
        assert (rows, diagnosis.guess, "true answer" in said) == (expected, bool(expected), not expected), (
            said
        )


async def test_a_known_prefix_is_never_bound_to_another_namespace(graph_of, turtle):
    graph = await graph_of(turtle(':a :title "Dune" .'))
    diagnosis = await diagnose(graph, "SELECT ?t { ?s dcterms:title ?t }")
    assert [finding.code for finding in diagnosis.findings] == ["missing-prefix", "wrong-namespace"]
    assert diagnosis.repaired.startswith("PREFIX dcterms: <http://purl.org/dc/terms/>")


async def test_two_certain_repairs_that_disagree_are_a_guess(graph_of, turtle):
    graph = await graph_of(turtle(":a <http://e.example/x#code> 1 . :b <http://e.example/y#code> 2 ."))
    assert (await diagnose(graph, "SELECT ?s { ?s <http://e.example/z#code> ?c }")).guess


HABITS = [
    ("Here it is:\n```sparql\n", "SELECT ?t { ?t :age ?a }\n```\nIt lists the trees."),
    ("@prefix o: <x:y> .\n", "SELECT ?t { ?t :age ?a }"),
    ("", "SELECT t { ?t :age ?a } // old trees"),
    ("", "SELECT ?t { ?t :note “tall”@en-gb }"),
    ("", "SELECT ?t { ?t :note ?n FILTER(?n LIKE 't%') }"),
    ("", "SELECT ?t { ?t :fruits ?n ; :ripe ?r FILTER(?r <> 0 AND ?n BETWEEN 1 AND 9) }"),
    ("", "SELECT ?t { ?t :ripe ?r FILTER ?r > 0 . }"),
    ("", "SELECT ?t { ?t :ripe ?r } FILTER(?r > 0)"),
    ("", "SELECT ?t { ?t :ripe ?r ORDER BY ?r DESC LIMIT 1 }"),
    ("", "SELECT ?t { ?t :ripe ?r } LIMIT 1 ORDER BY DESC(?r)"),
    ("", "SELECT ?t { ?t :bears ?f FILTER(COUNT(?f) > 1) } GROUP BY ?t"),
    ("", f"SELECT ?t {{ ?t {EX}age ?a }}"),
]


async def test_habits_from_other_languages_are_mended(graph_of, turtle):
    graph = await graph_of(turtle(ORCHARD))
    for before, query in HABITS:
        diagnosis = await diagnose(graph, before + HEAD + query)
        assert diagnosis.repaired, (query, diagnosis)
        assert shown(await graph.source.run(diagnosis.repaired)) == "ash", diagnosis.repaired


async def test_what_could_not_be_checked_is_said(graph_of, serve):
    server = serve(oxigraph_behind(PREFIXES + ORCHARD, lambda query: "?_ok" in query and Response("", 500)))
    _, said, _ = await examined(await graph_of(server.url), trees("FILTER(?l > 99)"))
    assert "Not checked: whether ?l > 99 has errors." in said
    assert "true answer" not in said


async def test_the_work_on_a_long_list_of_values_grows_with_its_length(graph_of, turtle):
    graph, calls = await graph_of(turtle(ORCHARD)), []
    for size in (100, 400):
        values = " ".join(f":gone{n}" for n in range(size))
        steps = []
        sys.setprofile(lambda frame, *_, steps=steps: frame.f_code.co_name == "walk" and steps.append(1))
        try:
            _, said, _ = await examined(graph, f"SELECT * {{ VALUES ?t {{ {values} }} ?t :age ?a }}")
        finally:
            sys.setprofile(None)
        calls.append(len(steps))
        assert f"{size - 10} of the {size} entities" in said
    assert calls[1] < 5 * calls[0]


@pytest.mark.parametrize(
    ("query", "out", "err"),
    [
        ("SELECT ?o { <a> ?p ?o FILTER(TRUE) }", '"xml:lang": "he", "its:dir": "rtl"', ""),
        ("SELECT ?o { :1.2.3.4 ?p ?o }", '"value": "enzyme"', ""),
        ("SELECT (0/2.5 AS ?n) {}", '"value": "0"', ""),
        ("SELECT * { :nowhere :p* ?o }", 'nowhere"', ""),
        ("SELECT * { ?s :p ?o FILTER(LANG(?o) != 'HE') }", '"value": "enzyme"', ""),
        ("SELECT * { ?s :p ?o FILTER(YEAR(?o)) }", '"bindings": []', "is an error"),
    ],
)
def test_the_query_command_takes_valid_queries_and_warns_of_the_engine(cli, turtle, query, out, err):
    file = turtle('<a> :p "ש"@he--rtl . <http://e.example/1.2.3.4> :p "enzyme" .')
    ran = cli("query", "-q", query, "-s", file, "--json")
    assert (ran.status, out in ran.out, err in ran.err, bool(ran.err)) == (0, True, True, bool(err)), ran


def test_the_doctor_command_marks_a_guess(cli, turtle, tmp_path):
    file, query = turtle(ORCHARD), tmp_path / "q.rq"
    query.write_text(HEAD + "SELECT ?t { ?t :agee 90 }")
    assert GUESS in cli("doctor", query, "-s", file).out
    assert json.loads(cli("doctor", query, "-s", file, "--json").out)["guess"] is True
