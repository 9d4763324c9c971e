"""Queries written for Blazegraph, on an engine that lacks its extensions.

The expected rows were worked out from Wikimedia's source for each service, not by running a rewrite.
"""

import pytest

from tests.support.http import Response
from tests.support.model import turn
from tests.support.qlever import WikidataOnQlever
from tests.support.runs import of_type, run
from tests.support.wikidata import PREFIXES, WD, Wikidata
from triplescope.agent.replay import check_runs
from triplescope.agent.tools.context import Context
from triplescope.grounding.doctor.diagnose import diagnose
from triplescope.sessions import events as ev

TOWNS = """
wd:P31 wikibase:directClaim wdt:P31 ; rdfs:label "instance of"@en .
wd:Q515 rdfs:label "city"@en ; wdt:P279 wd:Q6 . wd:Q6 wdt:P279 wd:Q7 . wd:Q7 wdt:P279 wd:Q8 .
wd:Q1 wdt:P31 wd:Q515 ; rdfs:label "Vienna"@en, "Wien"@de, "Wean"@mul ; schema:description "a capital"@en ;
    skos:altLabel "Vindobona"@en, "Wenen"@de ; wdt:P17 wd:Q9 ; wdt:P625 "Point(16.4 48.2)"^^geo:wktLiteral .
wd:Q2 wdt:P31 wd:Q515 ; rdfs:label "Bratislava"@mul ; skos:altLabel "Pressburg"@de, "Pressburg II"@de ;
    wdt:P17 <http://www.wikidata.org/.well-known/genid/1> ; wdt:P625 "Point(17.1 48.1)"^^geo:wktLiteral .
wd:Q3 wdt:P31 wd:Q515 ; wdt:P625 "Point(179.5 -16.4)"^^geo:wktLiteral .
wd:Q9 rdfs:label "Austria"@en .
"""
CITY = "?x wdt:P31 wd:Q515 ."
UNKNOWN = "http://www.wikidata.org/.well-known/genid/1"
WALK = 'SERVICE gas:service { gas:program gas:gasClass "com.bigdata.rdf.graph.analytics.BFS" ; gas:out ?x ;'


def labels(languages="en,mul", patterns=""):
    return f'SERVICE wikibase:label {{ bd:serviceParam wikibase:language "{languages}" . {patterns} }}'


def places(service, settings):
    return f"SERVICE wikibase:{service} {{ ?x wdt:P625 ?at . bd:serviceParam {settings} }}"


def point(longitude, latitude):
    return f'"Point({longitude} {latitude})"^^geo:wktLiteral'


def rows_of(result):
    def shown(term):
        tag = f"@{term.language}" if term and term.language else ""
        return "" if term is None else term.value.removeprefix(WD) + tag

    return sorted(
        "|".join(map(shown, row)).replace("Pressburg II, Pressburg", "Pressburg, Pressburg II")
        for row in result.rows
    )


@pytest.fixture
def qlever(serve, graph_of):
    async def start(**options):
        return await graph_of(serve(WikidataOnQlever(turtle=TOWNS, is_large=False, **options).respond).url)

    return start


SAME_ROWS = {
    "the first language that has a label, or else the id": (
        f"SELECT ?xLabel {{ {labels('[AUTO_LANGUAGE],en,mul')} {CITY} }}",
        ["Bratislava@mul", "Q3", "Vienna@en"],
    ),
    "a subject that may be unbound": (
        f"SELECT ?x ?inLabel {{ {CITY} OPTIONAL {{ ?x wdt:P17 ?in }} {labels()} }}",
        ["Q1|Austria@en", f"Q2|{UNKNOWN}", "Q3|"],
    ),
    "descriptions, and aliases in one text": (
        f"SELECT ?x ?xDescription ?xAltLabel {{ {CITY} {labels('en, de')} }}",
        ["Q1|a capital@en|Vindobona@en", "Q2||Pressburg, Pressburg II@de", "Q3||"],
    ),
    "what no item has": (
        f"SELECT ?c ?cDescription ?cAltLabel {{ wd:Q1 wdt:P31 ?c {labels()} }}",
        ["Q515||"],
    ),
    "named patterns, and no more columns under a star": (
        f"SELECT * {{ {CITY} {labels('de', '?x rdfs:label ?name . wd:Q9 rdfs:label ?land')} }}",
        ["Q1|Wien@de|Q9", "Q2|Q2|Q9", "Q3|Q3|Q9"],
    ),
    "a label that the row has is kept": (
        f"SELECT ?xLabel {{ {CITY} OPTIONAL {{ ?x schema:description ?xLabel }} {labels()} }}",
        ["Bratislava@mul", "Q3", "a capital@en"],
    ),
    "a BIND that reads the label": (
        f"SELECT ?big {{ {CITY} BIND(UCASE(?name) AS ?big) {labels('en', '?x rdfs:label ?name')} }}",
        ["Q2", "Q3", "VIENNA@en"],
    ),
    "two services, one in OPTIONAL": (
        f"SELECT ?a ?b {{ wd:Q1 wdt:P31 ?c . BIND(wd:Q1 AS ?x) {labels('de', '?x rdfs:label ?a')} "
        f"OPTIONAL {{ {labels('en', '?c rdfs:label ?b')} }} }}",
        ["Wien@de|city@en"],
    ),
    "groups, in a subquery": (
        f"SELECT * {{ {{ SELECT ?cLabel (COUNT(*) AS ?n) "
        f"{{ ?x wdt:P31 ?c {labels()} }} GROUP BY ?cLabel }} }}",
        ["city@en|3"],
    ),
    "hints": (
        f'SELECT ?x {{\n  hint:Query hint:optimizer "None" .\n  {CITY} hint:Prior hint:runFirst true }}',
        ["Q1", "Q2", "Q3"],
    ),
    "named subqueries": (
        f"SELECT ?xLabel WITH {{ SELECT ?x {{ {CITY} }} }} AS %all # WITH\n"
        f"WITH {{ SELECT ?x {{ INCLUDE %all . ?x wdt:P17 [] }} }} AS %some "
        f"WHERE {{ INCLUDE %some {labels()} }}",
        ["Bratislava@mul", "Vienna@en"],
    ),
    "around a given point": (
        "SELECT ?x { "
        + places("around", f'wikibase:center {point(16.4, 48.3)} ; wikibase:radius "20"')
        + " }",
        ["Q1"],
    ),
    "around a point that is bound later": (
        "SELECT ?x (ROUND(?km / 10) = 5 AS ?far) { "
        + places("around", "wikibase:center ?here ; wikibase:radius 60 ; wikibase:distance ?km")
        + " wd:Q1 wdt:P625 ?here }",
        ["Q1|false", "Q2|true"],
    ),
    "functions in Blazegraph's spelling of GeoSPARQL's namespace": (
        f"PREFIX geof: <{PREFIXES['geof']}> SELECT ?x {{ ?x wdt:P625 ?at "
        f"FILTER(geof:distance(?at, {point(16.4, 48.3)}) < 60 && geof:longitude(?at) > 17) }}",
        ["Q2"],
    ),
    "a box across the 180th meridian": (
        "SELECT ?x { "
        + places(
            "box", f"wikibase:cornerSouthWest {point(170, -20)} ; wikibase:cornerNorthEast {point(-170, 50)}"
        )
        + " }",
        ["Q3"],
    ),
    "a box between two places": (
        "SELECT ?x { wd:Q1 wdt:P625 ?w . wd:Q2 wdt:P625 ?e . "
        + places("box", "wikibase:cornerWest ?w ; wikibase:cornerEast ?e")
        + " }",
        ["Q1", "Q2"],
    ),
    "a walk of two steps": (
        f"SELECT ?x {{ {WALK} gas:in wd:Q515 ; gas:linkType wdt:P279 ; gas:maxIterations 2 }} }}",
        ["Q515", "Q6", "Q7"],
    ),
    "a walk backwards": (
        f'SELECT ?x {{ {WALK} gas:in wd:Q7 ; gas:linkType wdt:P279 ; gas:traversalDirection "Reverse" }} }}',
        ["Q515", "Q6", "Q7"],
    ),
    "the range of a slice": (
        f"SELECT ?n {{ SERVICE bd:slice {{ {CITY} bd:serviceParam bd:slice.range ?n }} }}",
        ["3"],
    ),
    "unknown values": ("SELECT ?x { ?x wdt:P17 ?in FILTER wikibase:isSomeValue(?in) }", ["Q2"]),
    "an aggregate named as its variable": (
        "SELECT ?c (COUNT(?x) AS ?x) { ?x wdt:P31 ?c } GROUP BY ?c ORDER BY ?x",
        ["Q515|3"],
    ),
    "an aggregate named as a key of its groups": (
        "SELECT ?c (COUNT(?x) AS ?n) { ?x wdt:P31 ?c BIND(1 AS ?n) } GROUP BY ?c ?n",
        ["Q515|3"],
    ),
}


async def test_a_repair_gives_the_rows_that_blazegraph_gave(qlever):
    graph = await qlever()
    for case, (query, expected) in SAME_ROWS.items():
        diagnosis = await diagnose(graph, query)
        codes = {finding.code for finding in diagnosis.findings if finding.severity == "error"}
        assert (case, codes, diagnosis.guess) == (case, {"missing-prefix", "blazegraph-only"}, False)
        assert (case, rows_of(await graph.source.run(diagnosis.repaired))) == (case, expected)


@pytest.mark.parametrize(
    "service",
    [
        f"bd:sample {{ {CITY} bd:serviceParam bd:sample.limit 2 }}",
        f"bd:slice {{ {CITY} bd:serviceParam bd:slice.offset 1 }}",
    ],
)
async def test_a_sample_is_repaired_as_a_guess(qlever, service):
    diagnosis = await diagnose(await qlever(), f"SELECT ?x {{ SERVICE {service} }}")
    assert (diagnosis.outcome, diagnosis.guess) == ("2 rows", True)


def test_an_undeclared_geof_is_the_engine_s_own(serve, cli):
    server = serve(WikidataOnQlever(turtle=TOWNS, is_large=False).respond)
    query = "SELECT (geof:latitude(?at) AS ?north) { wd:Q2 wdt:P625 ?at }"
    assert "48.1" in cli("query", "-s", server.url, "-q", query).out


async def test_what_cannot_be_rewritten_gets_its_reason_and_no_repair(qlever):
    graph = await qlever(has_proxy=True)
    for pattern, reason in {
        f'SERVICE wikibase:mwapi {{ bd:serviceParam mwapi:search "a" }} {labels()}': "triplescope search",
        f"{WALK} gas:in wd:Q6 ; gas:linkType wdt:P279 ; gas:out1 ?depth }}": "not their depth",
        places("around", "wikibase:center ?c ; wikibase:radius 1 ; wikibase:globe wd:Q111"): "“globe”",
        f"{CITY} BIND(wikibase:decodeUri(STR(?x)) AS ?y)": "cannot decode",
        f"SERVICE wdsubgraph:scholarly_articles {{ {CITY} }}": "query-scholarly-next",
    }.items():
        diagnosis = await diagnose(graph, f"SELECT * {{ {pattern} }}")
        (finding,) = (finding for finding in diagnosis.findings if finding.code == "blazegraph-only")
        assert (finding.severity, reason in finding.message, diagnosis.repaired) == ("error", True, None)


async def test_subqueries_that_cannot_be_written_out(qlever):
    graph = await qlever()
    doubling = " ".join(
        f"WITH {{ SELECT * {{ INCLUDE %n{n} INCLUDE %n{n} }} }} AS %n{n + 1}" for n in range(40)
    )
    for definitions, reason in {
        "WITH { SELECT * { INCLUDE %n40 } } AS %n40": "includes itself",
        "WITH { SELECT * { } } AS %other": "No subquery is named %n40",
        f"WITH {{ SELECT * {{ }} }} AS %n0 {doubling}": "too long",
    }.items():
        diagnosis = await diagnose(graph, f"SELECT * {definitions} WHERE {{ INCLUDE %n40 }}")
        assert reason in diagnosis.findings[0].message


@pytest.mark.parametrize("kind", ["Blazegraph", "QLever behind the proxy"])
async def test_what_the_endpoint_has_is_left_and_the_rest_is_checked(serve, graph_of, kind):
    mock = (
        Wikidata(turtle=TOWNS)
        if kind == "Blazegraph"
        else WikidataOnQlever(turtle=TOWNS, has_proxy=True, is_large=False)
    )
    graph = await graph_of(serve(mock.respond).url)
    hinted = "wd:Q1 wdt:P17 ?in . hint:Prior hint:runFirst true"
    sound = f"SELECT ?inLabel (LCASE(?inLabel) AS ?small) {{ {hinted} {labels()} }}"
    assert (await diagnose(graph, sound)).findings == []

    diagnosis = await diagnose(graph, f'SELECT ?xLabel {{\n?x rdfs:label "Bratislava"@en\n{labels()} }}')
    assert [(f.code, f.line) for f in diagnosis.findings if f.severity == "error"] == [
        ("literal-language", 2)
    ]
    assert ('"Bratislava"@mul' in diagnosis.repaired, labels() in diagnosis.repaired) == (True, True)


async def test_a_timeout_is_not_blamed_on_an_extension(serve, graph_of):
    mock = WikidataOnQlever(turtle=TOWNS, has_proxy=True, is_large=False)
    slow = Response('{"errorType":"backend_timeout","message":"The backend gave up"}', 504)
    graph = await graph_of(serve(lambda r: slow if "wikibase:label" in r.query else mock.respond(r)).url)
    diagnosis = await diagnose(graph, f"SELECT ?xLabel {{ {CITY} {labels()} }}")
    assert ("blazegraph-only" in {f.code for f in diagnosis.findings}, diagnosis.repaired) == (False, None)


async def test_on_the_present_service_what_will_end_is_a_hint(serve, graph_of):
    graph = await graph_of(serve(Wikidata(turtle=TOWNS).respond).url)
    query = "SELECT * { SERVICE bd:sample { ?s wdt:P31 ?c . bd:serviceParam bd:sample.limit 2 } }"
    diagnosis = await diagnose(graph, query)
    assert ({finding.severity for finding in diagnosis.findings}, diagnosis.repaired) == ({"hint"}, None)
    assert "moving to QLever" in diagnosis.findings[0].message


def test_a_wikidata_query_on_a_file(cli, tmp_path):
    data, query = tmp_path / "towns.ttl", tmp_path / "towns.rq"
    data.write_text(
        "".join(f"@prefix {name}: <{PREFIXES[name]}> . " for name in list(PREFIXES)[:13] if name != "bd")
        + TOWNS
    )
    query.write_text(f"SELECT ?xLabel {{ {CITY} {labels()} }}")
    assert "This repair gives 3 rows" in cli("doctor", query, "-s", data).out


def test_the_query_command_says_why_it_was_refused(serve, cli):
    server = serve(WikidataOnQlever(turtle=TOWNS, is_large=False).respond)
    ran = cli("query", "-s", server.url, "-q", f"SELECT ?xLabel {{\n{CITY}\n{labels()} }}")
    assert "Line 3: SERVICE wikibase:label is Blazegraph's own" in ran.err
    ran = cli("query", "-s", server.url, "-q", f"SELECT ?x {{ {CITY} hint:Prior hint:runFirst true }}")
    assert "Warning, line 1: The hint hint:runFirst is Blazegraph's own" in ran.err


@pytest.mark.parametrize(
    ("has_proxy", "said"), [(True, "Vienna"), (False, "This repair was run and gives 3 rows")]
)
async def test_the_agent_may_use_the_label_service_and_the_run_replays(qlever, model, has_proxy, said):
    server = model(
        turn("execute_query", {"query": f"SELECT ?xLabel {{ {CITY} {labels()} }}"}),
        turn("execute_query", {"query": "SELECT * { SERVICE wikibase:mwapi { } }"}),
        turn("cancel", {}),
    )
    _, events = await run(Context(await qlever(has_proxy=has_proxy)), server.url)
    texts = [event.text for event in of_type(events, ev.ToolFinished)]
    assert (said in texts[0], "is not contacted" in texts[1]) == (True, True)
    assert not (await check_runs(events))[0].difference
