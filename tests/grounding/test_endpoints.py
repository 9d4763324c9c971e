import base64
import itertools
import json

import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind, rows_json
from triplescope.grounding.common.errors import BadInput, SourceError, SourceTimeout, SourceUnreachable
from triplescope.grounding.connect import status_of
from triplescope.grounding.model.spec import DEMO_SOURCES, Status
from triplescope.grounding.model.terms import literal
from triplescope.grounding.sources.base import Limits

SELECT = "SELECT ?x { ?s ?p ?x }"
TWO = rows_json("a", "b")


async def test_a_query_goes_as_a_form_and_keeps_the_url_s_parameters(source_of, serve):
    server = serve(lambda request: Response(TWO))
    result = await source_of(f"{server.url}/sparql?default-graph-uri=x").run(SELECT)
    (request,) = server.requests
    assert (request.path, request.query) == ("/sparql?default-graph-uri=x", SELECT)
    assert request.headers["user-agent"].startswith("Triplescope")
    assert (result.column("x"), result.partial) == ([literal("a"), literal("b")], "")


async def test_an_update_is_never_sent(source_of, serve):
    server = serve(lambda request: Response(TWO))
    with pytest.raises(BadInput):
        await source_of(server.url).run("# SELECT\nDROP ALL")
    assert not server.requests


async def test_a_redirect_keeps_the_query_but_not_the_password(source_of, serve):
    final = serve(lambda request: Response(TWO))
    first = serve(lambda request: Response(status=302, headers=[("location", final.url)]))
    await source_of(first.url.replace("//", "//me:hunter22@")).run(SELECT)
    assert first.requests[0].headers["authorization"] == "Basic " + base64.b64encode(b"me:hunter22").decode()
    assert final.requests[0].query == SELECT
    assert "authorization" not in final.requests[0].headers


@pytest.mark.parametrize(
    ("response", "rows", "reason"),
    [
        (Response(TWO, headers=[("X-SPARQL-MaxRows", "2")]), 2, "stops at 2 rows"),
        (Response(TWO, headers=[("X-SQL-State", "S1TAT")]), 2, "ran out of time"),
        (Response(TWO, 206), 2, "partial"),
        (Response(TWO[:-12] + "The SPARQL operation has been cancelled"), 1, "broke off"),
        (Response(TWO + "\n!!!!>># An error has occurred"), 2, "broke off"),
        (Response(TWO[:-12], headers=[("content-length", "9999")]), 1, "connection dropped"),
    ],
    ids=["cap", "anytime", "206", "cut", "trailer", "dropped"],
)
async def test_cut_replies_are_partial(source_of, serve, response, rows, reason):
    result = await source_of(serve(lambda request: response).url).run(SELECT)
    assert result.row_count == rows
    assert reason in result.partial


async def test_an_endless_reply_is_cut(source_of, serve):
    row = '{"x": {"type": "literal", "value": "again"}},' * 100
    server = serve(
        lambda request: Response(itertools.chain([TWO.partition("[{")[0] + "["], itertools.repeat(row)))
    )
    result = await source_of(server.url, limits=Limits(rows=50, bytes=100_000)).run(SELECT)
    assert result.row_count == 50
    assert "limit" in result.partial


@pytest.mark.parametrize(
    ("response", "error", "cause"),
    [
        (Response("<!doctype html><title>Sign in</title>"), SourceUnreachable, "web page"),
        (Response("line 1: unexpected }", 400), BadInput, "unexpected }"),
        (Response("no", 401), SourceUnreachable, "credentials"),
        (Response("", 404), SourceUnreachable, "no SPARQL endpoint"),
        (Response("Virtuoso S1T00 Error", 500), SourceTimeout, "Narrow it"),
        (Response("boom", 500), SourceError, "boom"),
        (Response('{"hello": 1}'), SourceError, "no readable SPARQL result"),
        (Response(""), SourceError, "an empty reply"),
    ],
    ids=["html", "400", "401", "404", "timeout", "500", "json", "empty"],
)
async def test_failures_name_their_cause(source_of, serve, response, error, cause):
    with pytest.raises(error, match=cause):
        await source_of(serve(lambda request: response).url).run(SELECT)


async def test_a_dead_endpoint_is_named_without_its_secrets(source_of, closed_url):
    status = await status_of(source_of(closed_url.replace("//", "//me:hunter22@") + "/q?key=sesame"))
    assert f"Cannot reach {closed_url}/q?key=***" in status.error
    assert "hunter22" not in status.error


async def test_a_secret_that_the_server_echoes_is_masked(source_of, serve):
    server = serve(lambda request: Response(f"bad request {request.path}", 500))
    with pytest.raises(SourceError, match=r"bad request /\?key=\*\*\*"):
        await source_of(f"{server.url}/?key=sesame").run(SELECT)


async def test_bent_json_and_xml_are_read(source_of, serve):
    terms = [
        {"type": "typed-literal", "datatype": EX + "t", "value": "1"},
        {"type": "bnode", "value": "nodeID://b1"},
        {"type": "literal", "value": "half \ud83d"},
    ]
    bent = json.dumps(
        {"results": {"bindings": [{"x": term} for term in terms]}, "head": {"vars": ["y", "x"]}}
    )
    result = await source_of(serve(lambda request: Response(bent)).url).run(SELECT)
    assert result.columns == ("y", "x")
    assert [term.value for term in result.column("x")] == ["1", "nodeID://b1", "half \ufffd"]
    xml = '<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head/><boolean>true</boolean></sparql>'
    assert (await source_of(serve(lambda request: Response(xml)).url).run("ASK {}")).boolean


async def test_a_size_that_cannot_be_counted_is_a_lower_bound(source_of, serve):
    triples = PREFIXES + "".join(f":a :p {n} ." for n in range(1_200))
    server = serve(oxigraph_behind(triples, lambda query: "COUNT" in query and Response("", 504)))
    assert await status_of(source_of(server.url)) == Status("ready", 1_000, "sampled")


async def test_real_oxigraph_and_files_join_as_one_graph(source_of, oxigraph):
    people, voyages, species = (spec.path for spec in DEMO_SOURCES)
    query = """PREFIX sea: <https://fleet.example/ns/>
        SELECT ?name ?lat { ?s sea:position/sea:lat ?lat ; sea:collectedBy ?who .
        ?who <https://institute.example/vocab#fullName> ?name } ORDER BY ?name ?lat"""
    mixed = await source_of(people, oxigraph(voyages), species).run(query)
    assert mixed.rows
    assert (mixed.rows, mixed.partial) == ((await source_of().run(query)).rows, "")
