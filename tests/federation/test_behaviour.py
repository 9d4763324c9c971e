"""What is fetched, what is said when a source fails, and links between sources."""

import json
import threading

import pytest

from benchmarks.endpoints import PV, by_class, by_subject, shard_servers
from tests.conftest import EX, shared
from tests.federation.assertions import assert_same
from tests.support.http import Response
from triplescope.agent.evaluation.sharding.build import GraphIndex
from triplescope.grounding.common.errors import OverBudget
from triplescope.grounding.model.spec import DEMO_SOURCES
from triplescope.grounding.sources.base import Limits

P = f"PREFIX : <{EX}> "
PEOPLE = "".join(f':p{n} a :Person ; :code "C-{n}" ; :in :t{n} .\n' for n in range(300))
TOWNS = "".join(f':t{n} a :Town ; :name "Town {n}" ; :mayorCode "C-{n}" .\n' for n in range(3, 300))
JOIN = P + "SELECT * { ?p :in ?t . ?t :name ?name }"


async def test_a_real_virtuoso_a_real_oxigraph_and_a_file(source_of, virtuoso, oxigraph):
    first, second, third = files = [spec.path for spec in DEMO_SOURCES]
    federation, whole = source_of(first, virtuoso.load(second), oxigraph(third)), source_of(*files)
    prologue = (
        "PREFIX sea: <https://fleet.example/ns/> PREFIX org: <https://institute.example/vocab#> "
        "PREFIX tax: <https://taxa.example/terms#> "
    )
    for query in (
        "SELECT ?s ?who ?taxon { ?s sea:collectedBy ?who ; sea:identifiedAs ?taxon . ?who a org:Person . "
        "?taxon a tax:Taxon }",
        "SELECT ?who (COUNT(?v) AS ?n) { ?who a org:Person OPTIONAL { ?v sea:chiefScientist ?who } } "
        "GROUP BY ?who",
        "SELECT ?t { ?t a tax:Taxon FILTER NOT EXISTS { ?s sea:identifiedAs ?t } }",
        "SELECT DISTINCT ?class { ?s (sea:identifiedAs|sea:collectedBy)/a ?class }",
        "SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p",
    ):
        expected = await whole.run(prologue + query)
        assert expected.rows, query
        assert_same(await federation.run(prologue + query), expected, query)


async def test_a_filter_that_oxigraph_gets_wrong_is_not_sent_to_it(source_of, oxigraph, turtle):
    shares = turtle(":a :share 0 . :b :share 3 .")
    names = turtle(':a :name "Ada" . :b :name "Bo" .', "names.ttl")
    query = P + "SELECT ?name { ?s :share ?n ; :name ?name FILTER(?n / 1.5 < 1) }"
    found = await source_of(oxigraph(shares), names).run(query)
    assert [name.value for name in found.column("name")] == ["Ada"]


@pytest.mark.parametrize("partition", [by_class, by_subject])
async def test_two_hops_from_an_employee_move_little(source_of, partition):
    facts = GraphIndex(graph := shared("data/ck25/graph.ttl"))
    query = f"SELECT * {{ {min(map(str, facts.instances[PV + 'Employee']))} ?p ?x . ?x ?q ?y }}"
    with shard_servers(partition(facts)) as servers:
        found = await source_of(*(server.url for server in servers)).run(query)
    assert len(servers) == 4
    assert sum(server.bytes for server in servers) < 100_000
    assert found.rows
    assert_same(found, await source_of(graph).run(query))


async def test_a_selective_query_fetches_only_its_rows(source_of, endpoint):
    other = endpoint(":x :unrelated 1 .")
    found = await source_of(endpoint(PEOPLE).url, endpoint(TOWNS).url, other.url).run(
        P + 'SELECT ?name { ?p :code "C-7" ; :in ?t . ?t :name ?name }'
    )
    assert [row[0].value for row in found.rows] == ["Town 7"]
    assert sum(use.rows for use in found.plan.sources) < 20
    assert (
        len([request for request in other.requests if ":name" in request.query or "name>" in request.query])
        == 1
    )


async def test_a_row_cap_is_paged_past(source_of, endpoint):
    found = await source_of(endpoint(PEOPLE, cap=100).url, endpoint(TOWNS, cap=100).url).run(JOIN)
    assert (len(found.rows), found.partial) == (297, "")


async def test_the_budget_stops_a_query_and_says_what_to_do(source_of, endpoint):
    source = source_of(endpoint(PEOPLE).url, endpoint(TOWNS).url, limits=Limits(fetched_rows=200))
    with pytest.raises(OverBudget, match=r"budget of 200 rows.*fetched_rows"):
        await source.run(JOIN)


@pytest.mark.parametrize("fault", ["down", "slow", "cut"])
def test_a_failing_source_is_named_and_the_rest_is_printed(cli, endpoint, serve, closed_url, fault):
    released = threading.Event()
    url = {
        "down": lambda: closed_url,
        "slow": lambda: endpoint(TOWNS, refuse=lambda query: not released.wait(30)).url,
        "cut": lambda: serve(lambda request: Response('{"head":{"vars":["a"]},"results":{"bindings":[')).url,
    }[fault]()
    query = P + "SELECT * { ?p :in ?t OPTIONAL { ?t :name ?name } }"
    ran = cli("query", "-s", endpoint(PEOPLE).url, "-s", url, "-q", query, "--json", "--timeout", 6)
    released.set()
    assert ran.status == 4
    assert len(json.loads(ran.out)["results"]["bindings"]) == 300
    assert url.rpartition(":")[2] in ran.err


def test_the_plan_gives_each_join_s_coverage_and_the_query_with_services(cli, endpoint):
    sources = ("-s", endpoint(PEOPLE).url, "-s", endpoint(TOWNS).url)
    query = P + "SELECT * { ?p :in ?t OPTIONAL { ?t :name ?name } }"
    plan = json.loads(cli("plan", *sources, "-q", query, "--json").out)
    (join,) = plan["joins"]
    assert (join["variable"], join["matched"], join["offered"]) == ("t", 297, 300)
    assert all(f"{EX}t{n}" in json.dumps(join["unmatched"]) for n in range(3))
    assert {step["source"] for step in plan["steps"]} == {use["name"] for use in plan["sources"]}
    assert "297 of 300 identifiers matched" in cli("plan", *sources, "-q", query).out
    assert plan["with_services"].count("SERVICE") == 2
    plain, explicit = (
        sorted(cli("query", *sources, "-q", text, "--format", "csv").out.splitlines())
        for text in (query, plan["with_services"])
    )
    assert (len(plain), plain) == (301, explicit)


def test_links_are_found_by_iris_and_by_identifiers(cli, endpoint, turtle):
    ran = cli("links", "-s", turtle(PEOPLE, "people.ttl"), "-s", endpoint(TOWNS).url, "--json")
    found = {(k["kind"], *sorted((k["term"], k["target_term"]))) for k in json.loads(ran.out)["links"]}
    assert {("reference", EX + "Town", EX + "in"), ("identifier", EX + "code", EX + "mayorCode")} <= found
    assert cli("links", "-s", turtle(PEOPLE)).status == 2


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ?p { VALUES ?t { :t0 } { ?p :code ?c FILTER EXISTS { ?t :name ?n } } }",
        "SELECT ?p { ?p :code ?c BIND(EXISTS { ?t :name ?n } AS ?any) ?p :in ?t FILTER(?any) }",
        "SELECT ?p { ?p :in ?t } GROUP BY ?p HAVING EXISTS { ?t :name ?n }",
    ],
    ids=["bound outside", "bound later", "grouped away"],
)
async def test_exists_is_not_narrowed_by_a_variable_that_it_cannot_see(source_of, endpoint, query):
    """:t0 has no name. There are many towns, because a few would be fetched whole, narrowed or not."""
    people, towns = endpoint(':p0 :code "C-0" ; :in :t0 .'), endpoint(TOWNS)
    found = await source_of(people.url, towns.url).run(P + query)
    assert [row[0].value for row in found.rows] == [EX + "p0"]


async def test_a_subquery_with_a_limit_is_not_narrowed_from_outside(source_of, endpoint, turtle):
    """Inside GRAPH it cannot be answered on its own. Narrowed, it would count :p3 among the first two."""
    ranks = turtle(":g { " + "".join(f":p{n} :rank {n} . " for n in range(1, 300)) + "}", "ranks.trig")
    source = source_of(ranks, endpoint(":p2 a :Person . :p3 a :Person .").url)
    first_two = "GRAPH :g { { SELECT ?p { ?p :rank ?r } ORDER BY ?r LIMIT 2 } }"
    found = await source.run(P + f"SELECT ?p {{ VALUES ?p {{ :p2 :p3 }} ?p a :Person {first_two} }}")
    assert [row[0].value for row in found.rows] == [EX + "p2"]
