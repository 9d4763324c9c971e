"""Mocks that behave as the source code of public services says they do."""

import asyncio
import json
import re
import time
from urllib.parse import urlsplit

import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind, rows_json
from triplescope.grounding.common.errors import (
    BadInput,
    IsADump,
    SourceError,
    SourceTimeout,
    SourceUnreachable,
)
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.engines import RDF_PORTAL, WIKIDATA, engine_at
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources import endpoint, time_budget
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.catalog import Catalog, presets
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.rewrite import with_dataset, with_short_iris

SELECT = "SELECT ?x { ?s ?p ?x }"
PETS = ":a a :Dog . :b a :Dog . :c a :Cat ."
GRAPHS = ":dogs { :a a :Dog . :b a :Dog } :cats { :c a :Cat }"


def only_get(respond, status=405, headers=(), longest=8_192):
    """Like most servers, it also refuses a long URL."""

    def guarded(request):
        if request.body:
            return Response("<html><title>Not allowed</title></html>", status)
        if len(request.path) > longest:
            return Response("", 414)
        return respond(request._replace(body=urlsplit(request.path).query.encode()))._replace(headers=headers)

    return guarded


@pytest.mark.parametrize("status", [403, 404, 405, 501])
async def test_an_endpoint_that_refuses_post_is_asked_by_get(graph_of, serve, status):
    server = serve(only_get(oxigraph_behind(PREFIXES + PETS), status))
    graph = await graph_of(server.url + "/sparql?key=1")
    assert [(entry.count, entry.basis) for entry in graph.summary.classes] == [(2, "exact"), (1, "exact")]
    assert (await graph.source.run("CONSTRUCT WHERE { ?s ?p ?o } # a & b")).row_count == 3
    assert sum(bool(request.body) for request in server.requests) == 1
    assert server.requests[-1].path.startswith("/sparql?key=1&query=")


async def test_sparqlwrapper_is_told_to_use_get_too(source_of, serve):
    server = serve(only_get(oxigraph_behind(PREFIXES + PETS)))
    assert (await source_of(server.url, transport="sparqlwrapper").run(SELECT)).row_count == 3


async def test_a_join_s_values_fit_in_a_url(source_of, serve, turtle):
    far = "http://a-rather-long-host-name.example/with/a/deep/path/n"
    remote = serve(
        only_get(oxigraph_behind(PREFIXES + "".join(f"<{far}{n}> :v {n} ." for n in range(2_000))))
    )
    source = source_of(turtle("".join(f":s :to <{far}{n}> ." for n in range(450))), remote.url)
    found = await source.run(f"PREFIX : <{EX}> SELECT * {{ :s :to ?o . ?o :v ?v }}")
    assert (found.row_count, found.partial) == (450, "")


@pytest.mark.parametrize("headers", [(), [("Server", "Virtuoso/07.20")]], ids=["refused", "cut silently"])
async def test_a_query_too_long_for_get_is_said_to_be(source_of, serve, headers):
    server = serve(
        only_get(lambda request: Response(rows_json("a")), 405, headers, 10**6 if headers else 8_192)
    )
    source = source_of(server.url)
    await source.run(SELECT)
    with pytest.raises(BadInput, match="too long"):
        await source.run(f'SELECT * {{ ?s ?p "{"x" * 11_000}" }}')


async def test_a_file_that_answers_any_get_is_still_a_dump(source_of, serve):
    server = serve(only_get(lambda request: Response(PREFIXES + PETS)))
    with pytest.raises(IsADump):
        await source_of(server.url).run("CONSTRUCT WHERE { ?s ?p ?o }")


def ignoring(trig, change=lambda query: query):
    respond = oxigraph_behind(PREFIXES + trig)
    return lambda request: respond(request.with_query(change(request.query)) if request.query else request)


@pytest.mark.parametrize("default", [PETS, ""], ids=["union", "empty default graph"])
@pytest.mark.parametrize("in_url", [False, True], ids=["option", "URL"])
async def test_an_endpoint_that_ignores_default_graph_uri_gets_from(graph_of, serve, default, in_url):
    url = serve(ignoring(default + GRAPHS)).url
    graph = await (
        graph_of(f"{url}?default-graph-uri={EX}dogs") if in_url else graph_of(url, graphs=[EX + "dogs"])
    )
    assert (graph.summary.triples, [(e.iri, e.count) for e in graph.summary.classes]) == (
        2,
        [(EX + "Dog", 2)],
    )
    if not in_url:
        named = await graph.source.run("SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }")
        assert [term.value for term in named.column("g")] == [EX + "dogs"]


async def test_named_graphs_stand_in_for_an_empty_default_graph_by_from_too(source_of, serve):
    assert (await source_of(serve(ignoring(GRAPHS)).url).run(SELECT)).row_count == 3


@pytest.mark.parametrize("instead", ["", "nonsense"], ids=["ignores", "refuses"])
async def test_no_figures_are_given_where_from_does_not_work_either(graph_of, serve, instead):
    server = serve(ignoring(PETS + GRAPHS, lambda query: re.sub("FROM <[^>]*>", instead, query)))
    with pytest.raises(SourceUnreachable, match="cannot be limited to some graphs"):
        await graph_of(server.url, graphs=[EX + "dogs"])
    whole = (await graph_of(f"{server.url}?default-graph-uri={EX}dogs")).summary
    assert (whole.triples, "All of it is queried" in whole.remarks[0]) == (3, True)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT (EXISTS { ?s ?p 1 } AS ?x) { { SELECT * WHERE { ?s ?p ?o } } }",
        "PREFIX select: <x:> # WHERE {\nASK{}",
        "CONSTRUCT { ?s ?p ?o } { ?s ?p ?o }",
        "CONSTRUCT WHERE { ?s ?p ?o }",
        "DESCRIBE <x:a> # the end",
        "DESCRIBE <x:a> LIMIT 1",
    ],
)
def test_from_goes_where_each_form_takes_it(text):
    changed = with_dataset(text, check(text).form, ["x:g"], ["x:h"])
    parsed = parse(changed)
    assert (parsed.errors, len(parsed.query.dataset), changed.count("\n")) == ([], 2, text.count("\n"))


def test_short_iris_leave_strings_and_the_query_s_own_prefixes_alone():
    text = f'PREFIX n0: <x:> ASK {{ <{EX}a><{EX}b><{EX}c>. n0:a <{EX}b.c> "<{EX}a>" }}'
    assert with_short_iris(text, "ASK") == (
        f'PREFIX n0: <x:> PREFIX nn0: <{EX}> ASK {{  nn0:a  nn0:b  nn0:c . n0:a <{EX}b.c> "<{EX}a>" }}'
    )


def test_the_url_of_an_endpoint_that_two_datasets_share_means_all_of_it():
    url = "http://portal.example/sparql"
    one, two = (SourceSpec(name, url, graphs=(EX + name,)) for name in ("one", "two"))
    both = ServicePolicy(selected=[one, two])
    assert (both.spec_of(url).graphs, both.spec_of("two")) == ((), two)
    assert ServicePolicy(lambda: [one, two], selected=[two]).spec_of(url) == two


@pytest.mark.parametrize(
    "reason",
    [
        "Sort operation was canceled, because time estimate exceeded remaining time by a factor of 5",
        "Operation timed out. Last operation: Join on ?x",
        "Operation was manually cancelled. Last operation: Join on ?x",
    ],
)
async def test_qlever_s_429_means_ask_for_less(source_of, serve, reason):
    def respond(request):
        body = {"exception": reason, "query": request.query, "resultsize": 0, "status": "ERROR"}
        return Response(json.dumps(body, indent=4), 429, [("Retry-After", "20")])

    server = serve(respond)
    source = source_of(server.url)
    with pytest.raises(SourceTimeout, match=re.escape(f"429: {reason}). Narrow it")):
        await source.run(SELECT)
    assert (len(server.requests), source.engine.name) == (1, "QLever")


async def test_a_summary_is_sampled_where_qlever_finds_counting_too_costly(graph_of, serve):
    costly = Response('{"exception": "Sort operation was canceled, because time estimate exceeded"}', 429)
    server = serve(oxigraph_behind(PREFIXES + PETS, lambda query: "GROUP BY" in query and costly))
    assert [entry.count for entry in (await graph_of(server.url)).summary.classes] == [2, 1]


async def test_qlever_is_known_by_its_results_whatever_its_address_or_proxy_says(source_of, serve):
    meta = ',"meta":{"query-time-ms":3,"result-size-total":1}}'
    bodies = [rows_json(meta), rows_json("a")[:-1] + meta]
    server = serve(lambda request: Response(bodies.pop(0), headers=[("X-Served-By", "wdqs1004")]))
    source, engines = source_of(server.url), []
    for _ in range(2):
        await source.run(SELECT)
        engines.append(source.engine.name)
    assert (engines, source.prefixes["p"]) == ([WIKIDATA.name, "QLever"], "http://www.wikidata.org/prop/")


NEPTUNE_TIMEOUT = json.dumps(
    {
        "requestId": "1",
        "code": "TimeLimitExceededException",
        "detailedMessage": "Operation terminated (deadline exceeded)",
    }
)


@pytest.mark.parametrize(
    ("status", "body", "error", "said", "engine"),
    [
        (
            500,
            NEPTUNE_TIMEOUT,
            SourceTimeout,
            "500: Operation terminated (deadline exceeded))",
            "Amazon Neptune",
        ),
        (
            504,
            '{"errorType":"backend_timeout","message":"No reply"}',
            SourceTimeout,
            "504: No reply)",
            "QLever",
        ),
        (
            400,
            '{"errorType":"parse_error","message":"Found x","details":{}}',
            BadInput,
            "400: Found x)",
            "QLever",
        ),
        (403, "Please set a user-agent and respect our robot policy", SourceUnreachable, "set contact", ""),
    ],
)
async def test_an_error_gives_its_reason_and_its_engine(source_of, serve, status, body, error, said, engine):
    source = source_of(serve(lambda request: Response(body, status)).url)
    with pytest.raises(error, match=re.escape(said)):
        await source.run(SELECT)
    assert source.engine.name == engine


@pytest.mark.parametrize(
    "trailer",
    ["\n !!!!>># An error has occurred. The error message was:\nOperation timed out.", NEPTUNE_TIMEOUT],
)
async def test_a_timeout_in_mid_reply_is_named(source_of, serve, trailer):
    result = await source_of(serve(lambda request: Response(rows_json("a")[:-3] + trailer)).url).run(SELECT)
    assert (result.row_count, result.partial) == (1, "the endpoint ran out of time in mid-reply")


async def test_any_other_429_still_means_wait(source_of, serve):
    with pytest.raises(SourceUnreachable, match="limiting requests"):
        await source_of(serve(lambda request: Response("Too Many Requests", 429)).url).run(SELECT)


def blazegraph_error(query, reason):
    return f"SPARQL-QUERY: queryStr={query}\n{reason}\n\tat java.util.concurrent.FutureTask.get(Unknown)\n"


@pytest.mark.parametrize(
    ("status", "reason", "error", "said"),
    [
        (
            400,
            "java.util.concurrent.ExecutionException: org.openrdf.query.MalformedQueryException: Found x",
            BadInput,
            "400: MalformedQueryException: Found x)",
        ),
        (500, "java.util.concurrent.TimeoutException", SourceTimeout, "500: TimeoutException)"),
        (500, "java.lang.StackOverflowError", SourceError, "failed (HTTP 500: StackOverflowError)"),
    ],
)
async def test_blazegraph_s_reason_comes_after_the_query(source_of, serve, status, reason, error, said):
    source = source_of(serve(lambda request: Response(blazegraph_error(request.query, reason), status)).url)
    with pytest.raises(error, match=re.escape(said)):
        await source.run("# No timeout, as on Virtuoso.\n" * 400 + SELECT)
    assert source.engine.name == "Blazegraph"


async def test_an_echoed_query_names_no_engine_and_no_timeout(source_of, serve):
    source = source_of(serve(lambda request: Response(f"In {request.query}: disk full", 500)).url)
    with pytest.raises(SourceError, match=r"failed .*disk full"):
        await source.run("SELECT ?timeout { ?virtuoso ?p ?timeout }")
    assert source.engine.name == ""


async def test_blazegraph_s_timeout_in_mid_reply_is_named(source_of, serve):
    body = rows_json("a", "b")[:-12] + blazegraph_error(SELECT, "java.util.concurrent.TimeoutException")
    result = await source_of(serve(lambda request: Response(body)).url).run(SELECT)
    assert (result.row_count, result.partial) == (1, "the endpoint ran out of time in mid-reply")


async def test_the_server_is_told_each_request_s_time_limit(source_of, serve):
    server = serve(lambda request: Response(rows_json("a"), headers=[("X-Served-By", "wdqs1004")]))
    source = source_of(server.url, limits=Limits(seconds=20))
    await source.run(SELECT)
    await source.run(SELECT, seconds=3)
    await source.once(SELECT)
    assert [request.headers["x-bigdata-max-query-millis"] for request in server.requests] == [
        "20000",
        "3000",
        "8000",
    ]
    assert source.engine is WIKIDATA is engine_at("https://query.wikidata.org/sparql")


async def test_query_time_is_spent_no_faster_than_it_is_allowed(monkeypatch):
    clock, waits = [0.0], []

    async def sleep(seconds):
        waits.append(seconds)
        clock[0] += seconds

    monkeypatch.setattr(time_budget, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(time_budget.asyncio, "sleep", sleep)
    budget = time_budget.TimeBudget("It", 60)
    with pytest.raises(asyncio.CancelledError):  # Both are given up early, but the server runs them out.
        async with budget.spending(60), budget.spending(30):
            clock[0] += 2
            raise asyncio.CancelledError
    with pytest.raises(SourceError, match="Try again in 30 s"):
        await budget.spending(8).__aenter__()
    async with budget.spending(60):
        assert waits == [30]


def test_the_contact_goes_into_the_user_agent(cli, serve, home):
    server = serve(lambda request: Response(rows_json("a")))
    for contact, status in (("Zoë", 2), ("me@lab.example", 0), ("", 0)):
        (home / "settings.toml").write_text(f'contact = "{contact}"', encoding="utf-8")
        assert cli("query", "-s", server.url, "-q", SELECT).status == status
    assert [request.headers["user-agent"].partition(" ")[2] for request in server.requests] == [
        "(SPARQL workbench; me@lab.example)",
        "(SPARQL workbench)",
    ]


def test_each_preset_on_a_shared_endpoint_names_graphs_of_its_own(cli, tmp_path, home):
    shared = [spec for spec in presets() if engine_at(spec.location) is RDF_PORTAL]
    graphs = [graph for spec in shared for graph in spec.graphs]
    assert len(shared) > 25 and all(spec.graphs for spec in shared) and len(set(graphs)) == len(graphs)
    (tmp_path / "t.csv").write_text(f"database,endpoint_url\n{shared[0].name},{shared[0].location}\n")
    assert cli("sources", "import", tmp_path / "t.csv").status == 0
    assert Catalog(home / "catalog.toml").entries()[0].graphs == shared[0].graphs


async def test_one_dataset_of_a_portal_is_counted_alone_and_joined_to_another(
    graph_of, virtuoso, turtle, monkeypatch
):
    monkeypatch.setattr(endpoint, "engine_at", lambda url: RDF_PORTAL)
    url = virtuoso.load(
        turtle(":a a :Dog ; :chases :c .", "1.ttl"), turtle(":b a :Dog . :c a :Cat .", "2.ttl")
    )
    graph = await graph_of(url, graphs=["http://graphs.example/0"])
    assert [(entry.iri, entry.count) for entry in graph.summary.classes] == [(EX + "Dog", 1)]
    joined = await graph.source.run(
        f"PREFIX g: <http://graphs.example/> SELECT ?kind {{ ?s <{EX}chases> ?o GRAPH g:1 {{ ?o a ?kind }} }}"
    )
    assert [term.value for term in joined.column("kind")] == [EX + "Cat"]
    assert graph.source.engine_version


async def test_a_portal_s_cold_lookup_is_waited_for(source_of, serve, monkeypatch):
    def respond(request):
        time.sleep(0.05)
        return Response(rows_json("a"))

    monkeypatch.setattr(endpoint, "engine_at", lambda url: RDF_PORTAL)
    monkeypatch.setattr("triplescope.grounding.graph.REMOTE_PROBE_SECONDS", 0.01)
    graph = Graph(source_of(serve(respond).url))
    assert (await graph.attempt(SELECT), (await graph.probe(SELECT)).row_count) == (None, 1)
