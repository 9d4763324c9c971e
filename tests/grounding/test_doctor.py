import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.doctor import query_context
from triplescope.grounding.doctor.diagnose import diagnose
from triplescope.grounding.doctor.other_sources import OtherSources
from triplescope.grounding.model.spec import spec_for

ZOO = """
:Keeper rdfs:subClassOf :Staff .
:ann a :Keeper ; rdfs:label "Ann Lee" ; :email "ann@zoo" ; :feeds :leo, :nala ; :grade "7" ; :mentor :bob .
:bob a :Keeper ; rdfs:label "Bob Ray" ; :feeds :pingu ; :grade "12" ; :mentor :cy .
:cy a :Keeper ; rdfs:label "Cy Orr" ; :grade "3" .
:leo a :Animal ; rdfs:label "Leo" ; :species "lion"@en ; :weight 190 ; :livesIn :savanna ;
    :born "2015-03-01"^^xsd:date .
:nala a :Animal ; rdfs:label "Nala" ; :species "lion"@en ; :weight 130 ; :livesIn :savanna ; :origin "Iran" .
:pingu a :Animal ; rdfs:label "Pingu" ; :species "penguin"@en ; :weight 20 ; :livesIn :ice ;
    :origin "South Africa" .
:savanna a :Pen ; rdfs:label "Savanna Plain" ; :area 900 ; <http://e.example/pen#code> "S1" .
:ice a :Pen ; rdfs:label "Ice Bay" ; :area 200 . :leo <http://e.example/animal#code> "A1" .
"""
HEAD = f"PREFIX : <{EX}> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"
# The query's pattern, the first finding's code, and what the repair finds as ?x.
BROKEN = [
    ("?x :feeds :leo ?x :email ?e", "missing-dot", "ann"),
    ("?x :feeds :leo :email ?e", "missing-semicolon", "ann"),
    ("\n  ?x a :Keeper .\n  OPTIONAL { ?x :email ?e\n  ?x :feeds ?a .\n", "unclosed-brace", "ann bob"),
    ("?x :weight ?w FILTER(?w > 100 AND ?w < 150)", "syntax", "nala"),
    ('?x rdfs:label "Leo"', "missing-prefix", "leo"),
    ("?x <http://other.example/feeds> :leo", "wrong-namespace", "ann"),
    ("?x a :Pens", "unknown-class", "ice savanna"),
    ("?x a :Staff", "subclass-instances", "ann bob cy"),
    ("?x :wieght 20", "unknown-property", "pingu"),
    ("?x :hasEmail ?e", "unknown-property", "ann"),
    ("?x a :Keeper ; :caresFor :pingu", "unknown-property", "bob"),
    ("?x :livesIn :savana", "unknown-entity", "leo nala"),
    ("?x :livesIn :Ice_Bay", "unknown-entity", "pingu"),
    (":leo :feeds ?x", "reversed-link", "ann"),
    ('?a :feeds ?x ; rdfs:label "leo"', "missing-prefix", "ann"),
    ("?x a :Animal ; :feeds :ann", "reversed-link", "leo nala"),
    ("?x a :Pen ; <http://e.example/animal#code> ?c", "wrong-class", "savanna"),
    ("?x a :Pen ; :weight ?w ; :origin ?o", "wrong-class", "nala pingu"),
    ("?k a :Keeper ; :feeds ?x ; :weight 20", "wrong-class", "pingu"),
    (":bob :weight ?x", "missing-hop", "20"),
    ("?x :livesIn ?size FILTER(?size > 500)", "missing-hop", "leo nala"),
    ('?x :origin "south africa"', "literal-case", "pingu"),
    ('?x :origin ?o FILTER(?o = " South  Africa")', "literal-spaces", "pingu"),
    ('?x :origin ?o FILTER(CONTAINS(?o, "AFRICA"))', "literal-case", "pingu"),
    ('?x :species "penguin"', "literal-language", "pingu"),
    ('?x :born "2015-03-01"', "literal-datatype", "leo"),
    ('?x :born ?b FILTER(?b > "2010-01-01")', "literal-datatype", "leo"),
    ('?x :weight ?w FILTER(?w < "100")', "number-in-quotes", "pingu"),
    ("?x :grade 7", "number-as-text", "ann"),
    ("?x :grade ?g FILTER(?g > 10)", "number-as-text", "bob"),
    ('?x :livesIn "Ice Bay"', "label-for-iri", "pingu"),
    ('?x :livesIn ?pen FILTER(?pen = "Ice Bay")', "label-for-iri", "pingu"),
    ("GRAPH :nowhere { ?x :email ?e }", "other-graph", "ann"),
    ("?x :weight ?weight FILTER(?wieght < 100)", "unbound-variable", "pingu"),
    ('?a a :Keeper ; :feeds ?x ; :speceis "Penguin"', "unknown-property", "pingu"),
]
TRULY_EMPTY = [
    '?x :origin "Iraq"',
    "?x :weight ?w FILTER(?w > 5000)",
    ":cy :mentor ?x",
    '?k <http://www.w3.org/2000/01/rdf-schema#label> "Cy Orr" ; :feeds ?x',
    '?x :species "penguin"@en ; :livesIn :savanna',
    "?x a :Keeper, :Animal",
    "?x a :Animal FILTER NOT EXISTS { ?x :livesIn ?pen }",
]


def select(pattern):
    return f"{HEAD}SELECT DISTINCT ?x {{ {pattern} }}"


async def treated(graph, query):
    diagnosis = await diagnose(graph, query)
    found = (await graph.source.run(diagnosis.repaired)).column("x") if diagnosis.repaired else []
    return diagnosis.findings[0].code, " ".join(sorted(term.value.removeprefix(EX) for term in found))


async def test_each_fault_is_named_and_repaired(graph_from):
    graph = await graph_from(ZOO)
    assert [(pattern, *await treated(graph, select(pattern))) for pattern, *_ in BROKEN] == BROKEN


async def test_and_on_virtuoso(graph_of, virtuoso, turtle):
    graph = await graph_of(virtuoso.load(turtle(ZOO)))
    # Virtuoso knows rdfs: itself, and compares across datatypes, so some of these simply work there.
    for pattern, code, found in BROKEN:
        diagnosis = await diagnose(graph, select(pattern))
        rows = await graph.source.run(diagnosis.repaired or select(pattern))
        assert (pattern, " ".join(sorted(t.value.removeprefix(EX) for t in rows.column("x")))) == (
            pattern,
            found,
        ), code
    assert await treated(graph, select('?x :origin "Iran"^^xsd:string')) == ("literal-datatype", "nala")
    assert [await treated(graph, select(pattern)) for pattern in TRULY_EMPTY] == [("true-empty", "")] * len(
        TRULY_EMPTY
    )


async def test_a_true_empty_is_said_to_be_one_and_nothing_is_swapped(graph_from):
    graph = await graph_from(ZOO)
    for pattern in TRULY_EMPTY:
        diagnosis = await diagnose(graph, select(pattern))
        assert (diagnosis.findings[0].code, diagnosis.repaired) == ("true-empty", None), pattern
        assert {finding.severity for finding in diagnosis.findings} == {"hint"}
    for pattern, code in (("?x :salary ?s", "unknown-property"), ("?x :livesIn :jungle", "unknown-entity")):
        assert await treated(graph, select(pattern)) == (code, "")


async def test_the_trail_names_where_the_rows_vanish(graph_from):
    diagnosis = await diagnose(
        await graph_from(ZOO), select("?x a :Animal ;\n:weight ?w .\nFILTER(?w > 100 && ?w < 110)")
    )
    assert [(step.line, step.rows) for step in diagnosis.trail] == [(2, 3), (3, 3), (4, 2), (4, 0)]
    assert "None of the 2 rows before it passes “FILTER(?w < 110)”" in diagnosis.findings[0].message
    assert "20 to 190" in diagnosis.findings[1].message


async def test_findings_point_into_the_query_as_it_was_written(graph_from):
    diagnosis = await diagnose(await graph_from(ZOO), 'SELECT (COUNT(*) AS ?n) {\n  ?x rdfs:label "leo" }')
    assert [(f.code, f.line, f.column) for f in diagnosis.findings] == [
        ("missing-prefix", 2, 6),
        ("literal-case", 2, 17),
    ]
    assert diagnosis.outcome == "1 row"


@pytest.mark.parametrize(
    ("query", "codes"),
    [
        ("SELECT * { ?a a :Animal . ?k a :Keeper }", ["cross-product"]),
        ("SELECT (COUNT(?k) AS ?n) { ?k a :Keeper ; :feeds ?a }", ["inflated-count"]),
        ("SELECT (COUNT(*) AS ?n) { ?k a :Keeper ; :feeds ?a }", ["inflated-count"]),
        ("SELECT (SUM(?area) AS ?n) { ?a :livesIn ?pen . ?pen :area ?area }", ["inflated-count"]),
        ("SELECT ?a ?colour { ?a a :Animal }", ["unbound-variable"]),
        ('SELECT ?a { ?a :origin ?o FILTER(?o != "iran") }', ["literal-case"]),
        ("SELECT ?k { ?k a :Keeper OPTIONAL { ?k :emial ?e } }", ["unknown-property"]),
        ("SELECT ?k (COUNT(?a) AS ?n) { ?k :feeds ?a } GROUP BY ?k", []),
        ("SELECT (COUNT(?s) AS ?n) { ?a :species ?s ; :weight ?w }", []),
        ("SELECT * { ?a :weight ?w . ?b :weight ?v FILTER(?w < ?v) }", []),
        ("SELECT ?w { ?a :weight ?w { SELECT (AVG(?v) AS ?mean) { ?b :weight ?v } } }", []),
    ],
)
async def test_misleading_rows_get_a_warning_and_sound_ones_none(graph_of, turtle, query, codes):
    findings = (await diagnose(await graph_of(turtle(ZOO)), HEAD + query)).findings
    assert [(finding.severity, finding.code) for finding in findings] == [("warning", code) for code in codes]


async def test_data_in_another_named_graph(graph_of, turtle, oxigraph):
    file = turtle(":a :p 1 . :g { :b :q 2 } :h { :c :r 3 }", "a.trig")
    local, remote = await graph_of(file), await graph_of(oxigraph(file))
    assert await treated(local, select("GRAPH :g { ?x :r ?n }")) == ("other-graph", "c")
    assert await treated(local, f"{HEAD}SELECT ?x FROM :g {{ ?x :r ?n }}") == ("other-graph", "c")
    assert await treated(remote, select("?x :q ?n")) == ("other-graph", "b")


async def test_requests_are_bounded_and_an_update_sends_none(graph_of, serve):
    server = serve(oxigraph_behind(PREFIXES + ZOO))
    graph = await graph_of(server.url)
    server.requests.clear()
    assert (await treated(graph, "DROP ALL"), server.requests) == (("update", ""), [])
    await diagnose(graph, select(" ".join(f'?x :livesIn :pen{n} ; :origin "place {n}" .' for n in range(40))))
    assert len(server.requests) <= query_context.MAX_REQUESTS + 2


async def test_probes_that_time_out_prove_nothing(graph_of, serve):
    is_slow = []
    graph = await graph_of(
        serve(
            oxigraph_behind(
                PREFIXES + ZOO, lambda q: is_slow and "DISTINCT ?x" not in q and Response("", 504)
            )
        ).url
    )
    is_slow.append(True)
    diagnosis = await diagnose(graph, select('?x :origin "south africa"'))
    assert "true-empty" not in [finding.code for finding in diagnosis.findings]


async def test_a_term_of_another_source_names_the_one_that_answers(graph_of, turtle, tmp_path):
    zoo = turtle(ZOO, "zoo.ttl")
    files = [
        zoo,
        turtle(":ann :wage 1 .", "payroll.ttl"),
        turtle(":rex :treatedBy :dee .", "pets.ttl"),  # It has the term, but nothing that joins.
        turtle(":leo :treatedBy :dee . :nala :treatedBy :dee .", "vets.ttl"),
    ]
    catalog = [spec_for(str(file)).changed(name=file.stem) for file in files]
    others = OtherSources(catalog[:1], catalog, tmp_path / ".cache")
    query = HEAD + "SELECT ?x { ?x a :Animal ; :treatedBy ?vet }"
    diagnosis = await diagnose(await graph_of(zoo), query, others=others)
    (finding,) = diagnosis.findings
    assert (finding.code, diagnosis.source, diagnosis.outcome) == ("other-source", "vets", "2 rows")
    assert finding.message.endswith(
        ":treatedBy is in the source vets. Select that too. With both, the query gives 2 rows."
    )
