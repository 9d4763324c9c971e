"""A mock with Wikidata's shape and limits."""

import json
import re

import pytest

from tests.conftest import EX
from tests.support.qlever import WikidataOnQlever
from tests.support.wikidata import (
    ADA,
    ARTICLE,
    BRAM,
    CITY,
    COUNTRY,
    HUMAN,
    LIGHTHOUSE,
    NORLAND,
    PORT,
    PREFIXES,
    TRIPLES,
    WD,
    WDT,
    Wikidata,
    is_too_costly,
    items,
)
from triplescope.grounding.doctor.diagnose import diagnose
from triplescope.grounding.graph import Graph
from triplescope.grounding.lookup import resolve, search
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.terms import iri
from triplescope.grounding.paths import neighbours
from triplescope.grounding.paths.routes import find_routes
from triplescope.grounding.schema import sampling
from triplescope.grounding.schema.profile import profile_class
from triplescope.grounding.search.mentions import mentioned_terms
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.writer import with_declarations

SERVICES = {
    "the service": {},
    "QLever": {"kind": WikidataOnQlever},
    "the next service": {"kind": WikidataOnQlever, "has_proxy": True},
}
on_each_service = pytest.mark.parametrize("service", SERVICES.values(), ids=list(SERVICES))


@pytest.fixture
def wikidata(serve, monkeypatch):
    """Its data is smaller than our samples, so those shrink too."""
    monkeypatch.setattr(sampling, "SAMPLED_INSTANCES", 300)
    monkeypatch.setattr(neighbours, "FIRST_LOOK", 50)
    monkeypatch.setattr(neighbours, "COUNTED_LINKS", 100)

    def start(kind=Wikidata, **options):
        mock = kind(600, **options)
        return mock, serve(mock.respond)

    return start


@pytest.mark.parametrize(
    ("query", "is_costly"),
    [
        ("SELECT ?c (COUNT(*) AS ?n) { ?s wdt:P31 ?c } GROUP BY ?c", True),
        ("SELECT (COUNT(DISTINCT ?s) AS ?n) { ?s wdt:P31 wd:Q5 }", True),
        ("SELECT DISTINCT ?p { ?s ?p ?o } LIMIT 100", True),
        ("SELECT ?s { ?s rdfs:label ?l FILTER(CONTAINS(?l, 'x')) } LIMIT 1", True),
        ("SELECT ?n (COUNT(*) AS ?c) { VALUES ?n { wd:Q5 } ?s ?p ?n } GROUP BY ?n", True),
        ("SELECT (COUNT(*) AS ?n) { ?s wdt:P31 wd:Q5 }", False),
        ("SELECT * { { SELECT ?s { ?s wdt:P31 wd:Q5 } LIMIT 9 } ?s ?p ?o }", False),
    ],
)
def test_the_mock_times_out_on_scans(query, is_costly):
    declared = "".join(f"PREFIX {name}: <{namespace}> " for name, namespace in PREFIXES.items())
    assert is_too_costly(parse(declared + query).query) == is_costly


@pytest.mark.parametrize("service", [*SERVICES.values(), {"is_known": False}], ids=[*SERVICES, "a copy"])
async def test_schema_search_and_paths_take_under_40_requests(wikidata, graph_of, service):
    mock, server = wikidata(**service)
    is_known = service.get("is_known", True)
    graph = await graph_of(server.url)
    summary, labels = graph.summary, graph.summary.labels()
    assert (summary.triples >= TRIPLES, summary.typing, summary.finished) == (True, (WDT + "P31",), True)
    assert "too large to scan" in summary.notes[0]
    human = summary.class_named(WD + HUMAN)
    uses = {
        labels.get(use.iri): [labels.get(target.iri) for target in use.targets] for use in human.properties
    }
    assert (human.label, uses["place of birth"], uses["country of citizenship"]) == (
        "human",
        ["city"],
        ["country"],
    )
    assert (human.basis, {use.basis for use in human.properties}) == ("exact", {"sampled"})

    (hit, *_) = (await search(graph, "Ada Quill" if is_known else "ada quillfeather")).hits
    assert (hit.iri, hit.label, hit.classes) == (WD + ADA, "Ada Quillfeather", (WD + HUMAN,))
    found = await find_routes(graph, hit.iri, WD + BRAM)
    assert [(found.labels[hop.property], found.labels[hop.node]) for hop in found.routes[0].hops] == [
        ("place of birth", "Port Selwick"),
        ("country", "Norland"),
        ("country of citizenship", "Bram Oakhollow"),
    ]
    assert (len(server.requests) < 40, len(mock.timed_out), mock.throttled) == (True, 0, 0)


@on_each_service
async def test_what_the_sample_missed_is_found_by_name_and_nothing_scans(
    wikidata, graph_of, monkeypatch, service
):
    monkeypatch.setattr(sampling, "LISTED_CLASSES", 5)
    monkeypatch.setattr(sampling, "READ_CLASSES", 2)
    mock, server = wikidata(**service)
    graph = await graph_of(server.url)
    assert not {WDT + "P2923", WD + LIGHTHOUSE} & graph.summary.labels().keys()
    for kind in (None, "property"):
        hit = (await search(graph, "focal height", kind)).hits[0]
        assert (hit.iri, hit.kind, hit.label) == (WDT + "P2923", "property", "focal height")
    assert await resolve(graph, "lighthouse", "class") == WD + LIGHTHOUSE
    hit = (await search(graph, "the ferry", "entity", WD + HUMAN)).hits[0]
    assert (hit.label, hit.matched) == ("Bram Oakhollow", "The Ferryman")
    assert (await search(graph, "nobody at all")).hits == []

    city = await profile_class(graph, graph.summary.class_named(WD + CITY))
    assert WDT + "P17" in [use.iri for use in city.properties]
    hub = await neighbours.expand(graph, iri(WD + NORLAND))
    assert ({group.basis for group in hub.groups if group.incoming}, bool(hub.partial)) == ({"sampled"}, True)
    port = await neighbours.expand(graph, iri(WD + PORT))
    assert {port.labels[PREFIXES[form] + "P1082"] for form in ("wdt", "p")} == {"population"}
    for start, end in ((ARTICLE, COUNTRY), (ARTICLE, NORLAND), (BRAM, ARTICLE)):
        route = (await find_routes(graph, WD + start, WD + end)).routes[0]
        assert (WDT + "P50" in [hop.property for hop in route.hops], route.basis) == (True, "partial")
    assert mock.timed_out == []


async def test_after_one_count_fails_no_other_is_tried(wikidata, graph_of, serve):
    mock, _ = wikidata()

    def respond(request):
        is_count = "AS ?term" in request.query
        return mock.respond(request.with_query("SELECT * { ?s ?p ?o }") if is_count else request)

    summary = (await graph_of(serve(respond).url)).summary
    assert ({entry.basis for entry in summary.classes}, len(mock.timed_out)) == ({"sampled"}, 1)


async def test_the_summary_outlasts_the_edits(wikidata, source_of):
    _, server = wikidata()
    first = await source_of(server.url).summary()
    server.requests.clear()
    source = source_of(server.url)
    again = await source.summary()
    assert (again.classes, len(server.requests), "ago" in again.remarks[-1]) == (first.classes, 1, True)
    assert (await search(Graph(source, again), "Port Sel")).hits[0].iri == WD + PORT


def test_the_schema_in_text_says_what_the_codes_mean(wikidata, cli):
    _, server = wikidata()
    lines = cli("schema", "-s", server.url).out.splitlines()
    assert any("wdt:P19 (place of birth)" in line and "→ wd:Q515 (city)" in line for line in lines)
    assert not [request.query for request in server.requests if "AS ?rows" in request.query]


@pytest.mark.parametrize("service", ["the service", "the next service"])
def test_a_query_as_its_users_write_it(wikidata, cli, service):
    mock, server = wikidata(**SERVICES[service])
    query = """SELECT ?townLabel ?people ?when {
        ?town p:P1082 [ ps:P1082 ?people ; pq:P585 ?when ; wikibase:rank wikibase:NormalRank ]
        SERVICE wikibase:label { bd:serviceParam wikibase:language "[AUTO_LANGUAGE],mul,en" } } LIMIT 5"""
    ran = cli("query", "-s", server.url, "-q", query, "--format", "json")
    (row,) = json.loads(ran.out)["results"]["bindings"]
    assert (ran.status, row["townLabel"]["value"], row["people"]["value"]) == (0, "Port Selwick", "5400")
    assert (len(server.requests), mock.timed_out) == (2, [])  # The first asks whose prefixes those are.


@on_each_service
async def test_a_file_is_joined_to_it_without_a_scan(wikidata, source_of, turtle, service):
    mock, server = wikidata(**service)
    source = source_of(turtle(f":letter a :Letter ; :from <{WD}{ADA}> ."), server.url)
    found = await source.run(f"SELECT ?town {{ ?letter <{EX}from> ?who . ?who <{WDT}P19> ?town }}")
    assert ([term.value for term in found.column("town")], found.partial) == ([WD + PORT], "")
    assert ((await source.outline()).class_named(WD + HUMAN).label, mock.timed_out) == ("human", [])


async def test_on_qlever_the_classes_are_the_largest_and_not_the_first(wikidata, graph_of, monkeypatch):
    monkeypatch.setattr(sampling, "LISTED_CLASSES", 2)
    monkeypatch.setattr(sampling, "SAMPLED_INSTANCES", 20)
    _, server = wikidata(WikidataOnQlever)
    classes = (await graph_of(server.url)).summary.classes
    assert [entry.label for entry in classes[:2]] == ["scholarly article", "human"]
    assert all(entry.properties for entry in classes[:2])


async def test_a_service_that_changes_its_engine_is_read_again(wikidata, serve, source_of):
    mocks = [wikidata()[0], wikidata(WikidataOnQlever, has_proxy=True)[0]]
    server = serve(lambda request: mocks[0].respond(request))
    await source_of(server.url).summary()
    mocks.pop(0)
    source = source_of(server.url)
    graph = Graph(source, await source.summary())
    assert (graph.summary.wikibase_engine, (await search(graph, "Port Sel")).hits[0].iri) == (
        "QLever",
        WD + PORT,
    )


@on_each_service
async def test_a_name_that_is_only_mul_is_found_before_any_class_is_read(wikidata, source_of, service):
    _, server = wikidata(**service)
    source = source_of(server.url)
    source.languages = Languages(("de", "fr"))
    graph = Graph(source, await source.outline())
    assert (await search(graph, "ada quillfeather", "entity")).hits[0].iri == WD + ADA
    terms = await mentioned_terms(graph, "where was ada quillfeather born?", 5)
    assert [(term.value, term.language) for term in terms] == [("Ada Quillfeather", "mul")]


@on_each_service
async def test_it_says_when_the_answer_is_in_the_scholarly_graph(wikidata, graph_of, service):
    _, server = wikidata(is_split=True, **service)
    graph = await graph_of(server.url)
    where = "preset:wikidata-scholarly" + ("-next" if service else ",")
    (article,) = (
        await graph.probe(f"SELECT ?s {{ ?s <{PREFIXES['wikibaseqs']}subgraph> ?g }} LIMIT 1")
    ).column("s")
    for pattern, verdict in {
        f"?work wdt:P31 wd:{ARTICLE}": "error",
        f"VALUES ?work {{ <{article.value}> }} ?work rdfs:label ?title": "error",
        f"?work wdt:P50 wd:{BRAM}": "hint",
        f"wd:{BRAM} wdt:P27 ?land OPTIONAL {{ ?work wdt:P50 wd:{BRAM} }}": "warning",
        f"wd:{BRAM} wdt:P27 ?land FILTER NOT EXISTS {{ ?land wdt:P31 wd:{ARTICLE} }}": None,
    }.items():
        findings = (
            await diagnose(graph, with_declarations(f"SELECT * {{ {pattern} }}", graph.prefixes))
        ).findings
        said = [finding.severity for finding in findings if where in finding.message]
        assert (pattern, said) == (pattern, [verdict] if verdict else [])
        assert "true-empty" not in {finding.code for finding in findings}
    assert where in graph.summary.notes[1]
    assert where in (await neighbours.expand(graph, article)).partial
    assert where in (await search(graph, "Study 1")).partial


@pytest.mark.parametrize("is_split", [True, False])
def test_the_query_command_names_the_scholarly_graph_only_if_there_is_one(wikidata, cli, is_split):
    _, server = wikidata(WikidataOnQlever, is_split=is_split)
    ran = cli("query", "-s", server.url, "-q", f"SELECT ?work {{ ?work wdt:P31 wd:{ARTICLE} }} LIMIT 3")
    assert ("is in Wikidata's scholarly graph" in ran.err, "entity/Q" in ran.out or "wd:Q" in ran.out) == (
        is_split,
        not is_split,
    )


def test_another_wiki_s_prefixes_are_its_own(serve, cli):
    header = "".join(f"@prefix {name}: <{space}> . " for name, space in PREFIXES.items())
    own = (header + items(10, 2, 2)).replace("http://www.wikidata.org/", "https://wiki.example/")
    server = serve(WikidataOnQlever(turtle=own, is_large=False).respond)
    ran = cli("query", "-s", server.url, "-q", f"SELECT ?n {{ wd:{PORT} p:P1082/ps:P1082 ?n }}")
    assert "5400" in ran.out
    assert "wdt:P1082 (population)" in cli("schema", "-s", server.url).out


@on_each_service
def test_a_table_is_counted_and_named_without_a_scan(wikidata, cli, monkeypatch, service):
    monkeypatch.setattr(sampling, "LISTED_CLASSES", 2)
    mock, server = wikidata(**service)
    ran = cli("instances", "lighthouse", "-s", server.url)
    assert ("focal height" in ran.out, "Selwick Light" in ran.out) == (True, True)
    ran = cli("instances", "human", "-s", server.url, "--column", "place of birth")
    assert (re.search(r"(?m)^\d+ instances$", ran.err) is not None, mock.timed_out) == (True, [])


def test_an_extract_without_properties_gets_the_usual_prefixes(serve, cli):
    server = serve(WikidataOnQlever(turtle="wd:Q1 wdt:P31 wd:Q5 ; p:P31 wds:a .", is_large=False).respond)
    assert "wds:a" in cli("query", "-s", server.url, "-q", "SELECT ?s { wd:Q1 p:P31 ?s }").out
