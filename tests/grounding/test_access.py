"""Reaching endpoints as they are: auth, proxies, certificates, pauses, caps and odd transports."""

import asyncio
import base64
import hashlib
import re
import ssl
import threading
import time

import pytest
import trustme

from tests.conftest import EX, PREFIXES
from tests.support.http import Response, oxigraph_behind, rows_json
from triplescope.grounding.common.errors import SourceError, SourceUnreachable
from triplescope.grounding.connect import probe
from triplescope.grounding.model.spec import spec_for

SELECT = "SELECT ?x { ?s ?p ?x }"
OK = Response(rows_json("a", "b"))
TRANSPORTS = pytest.mark.parametrize("transport", ["httpx", "sparqlwrapper"])


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("THE_SECRET", "open-sesame")


@TRANSPORTS
@pytest.mark.parametrize(
    ("options", "header", "value"),
    [
        (
            {"auth": "basic", "user": "me"},
            "authorization",
            "Basic " + base64.b64encode(b"me:open-sesame").decode(),
        ),
        ({"auth": "bearer"}, "authorization", "Bearer open-sesame"),
        ({"auth": "header", "header": "X-Key"}, "x-key", "open-sesame"),
    ],
    ids=["basic", "bearer", "header"],
)
async def test_a_secret_goes_to_its_server_alone(source_of, serve, transport, options, header, value):
    other = serve(lambda request: Response("open-sesame is wrong", 500))
    own = serve(lambda request: Response(status=307, headers=[("location", other.url)]))
    with pytest.raises(SourceError, match=r"\*\*\* is wrong"):
        await source_of(own.url, secret_env="THE_SECRET", transport=transport, **options).run(SELECT)
    assert own.requests[0].headers[header] == value
    assert (other.requests[0].query, other.requests[0].headers.get(header)) == (SELECT, None)


def digest_guard(request):
    def md5(text):
        return hashlib.md5(text.encode()).hexdigest()

    said = dict(re.findall(r'(\w+)="?([^",]*)', request.headers.get("authorization", "")))
    parts = [
        md5("me:rdf:open-sesame"),
        "n1",
        said.get("nc"),
        said.get("cnonce"),
        "auth",
        md5(f"POST:{request.path}"),
    ]
    if said.get("response") == md5(":".join(map(str, parts))):
        return OK
    return Response(status=401, headers=[("www-authenticate", 'Digest realm="rdf", nonce="n1", qop="auth"')])


@TRANSPORTS
async def test_digest(source_of, serve, transport):
    options = {"auth": "digest", "user": "me", "secret_env": "THE_SECRET", "transport": transport}
    assert (await source_of(serve(digest_guard).url + "/q", **options).run(SELECT)).row_count == 2


async def test_a_password_in_the_url_answers_a_digest_challenge(source_of, serve):
    url = serve(digest_guard).url + "/q"
    assert (await source_of(url.replace("//", "//me:open-sesame@")).run(SELECT)).row_count == 2
    with pytest.raises(SourceUnreachable, match="credentials"):
        await source_of(url.replace("//", "//me:wrong@")).run(SELECT)


async def test_a_missing_secret_names_its_variable(source_of, closed_url):
    with pytest.raises(SourceUnreachable, match=r"\$NOT_SET"):
        await source_of(closed_url, auth="bearer", secret_env="NOT_SET").run(SELECT)


@TRANSPORTS
async def test_a_proxy(source_of, serve, closed_url, transport):
    proxy = serve(lambda request: OK)
    assert (
        await source_of(closed_url + "/q", proxy=proxy.url, transport=transport).run(SELECT)
    ).row_count == 2
    assert proxy.requests[0].path == closed_url + "/q"


async def test_the_environment_s_proxy_is_not_used_for_loopback(source_of, serve, closed_url, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", closed_url)
    assert (await source_of(serve(lambda request: OK).url).run(SELECT)).row_count == 2


@TRANSPORTS
async def test_a_private_authority(source_of, serve, tmp_path, transport):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    url = serve(lambda request: OK, context).url
    with pytest.raises(SourceUnreachable, match="CERTIFICATE_VERIFY_FAILED"):
        await source_of(url, transport=transport).run(SELECT)
    assert (
        await source_of(url, ca_file=str(tmp_path / "ca.pem"), transport=transport).run(SELECT)
    ).row_count == 2


@pytest.mark.parametrize("is_trusted", [True, False])
async def test_a_redirect_to_https_is_checked_against_the_usual_authorities(
    source_of, serve, tmp_path, monkeypatch, is_trusted
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    secure = serve(lambda request: OK, context).url
    source = source_of(serve(lambda request: Response(status=308, headers=[("location", secure)])).url)
    if is_trusted:
        assert (await source.run(SELECT)).row_count == 2
    else:
        with pytest.raises(SourceUnreachable, match="CERTIFICATE_VERIFY_FAILED"):
            await source.run(SELECT)


async def test_retry_after_is_obeyed(source_of, serve):
    times = []

    def respond(request):
        times.append(time.monotonic())
        return OK if len(times) > 1 else Response(status=429, headers=[("retry-after", "1")])

    assert (await source_of(serve(respond).url).run(SELECT)).row_count == 2
    assert times[1] - times[0] >= 1


async def test_a_long_pause_stops_every_request(source_of, serve):
    server = serve(
        lambda request: Response(status=429, headers=[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")])
    )
    source = source_of(server.url)
    for _ in range(2):
        with pytest.raises(SourceUnreachable, match="Retry-After"):
            await source.run(SELECT)
    assert len(server.requests) == 1


async def test_concurrency_is_bounded(source_of, serve):
    pair, inside, most = threading.Barrier(2), [], []

    def respond(request):
        inside.append(request)
        pair.wait(30)
        most.append(len(inside))
        inside.pop()
        return OK

    source = source_of(serve(respond).url, concurrency=2)
    await asyncio.gather(*(source.run(SELECT) for _ in range(10)))
    assert max(most) == 2


async def test_an_endpoint_that_ignores_accept_gets_sparqlwrapper(source_of, serve):
    server = serve(
        lambda request: OK if "json" in request.form.get("format", ()) else Response("<html><table>")
    )
    source = source_of(server.url)
    for _ in range(2):
        assert (await source.run("# DELETE\n" + SELECT)).row_count == 2
    assert [request.query for request in server.requests] == ["# DELETE\n" + SELECT] * 3


async def test_a_cap_that_is_not_announced_is_found_and_paged_past(source_of, serve):
    server = serve(oxigraph_behind(PREFIXES + "".join(f":a :p {n} ." for n in range(1_234)), cap=500))
    result = await source_of(server.url).run(SELECT)
    assert (sorted(int(term.value) for term in result.column("x")), result.partial) == (
        list(range(1_234)),
        "",
    )
    ordered = await source_of(server.url).run(f"{SELECT} ORDER BY ?x VALUES ?s {{ <{EX}a> }}")
    assert [int(term.value) for term in ordered.column("x")] == list(range(1_234))
    assert (await probe(spec_for(server.url))).traits.row_cap == 500


@pytest.mark.parametrize(
    ("refused", "rows", "reason"),
    [("OFFSET 1000", 1_000, "later pages"), ("COUNT", 500, "may be the endpoint's cap")],
)
async def test_pages_that_do_not_come_are_owned_up_to(source_of, serve, refused, rows, reason):
    data = PREFIXES + "".join(f":a :p {n} ." for n in range(1_234))
    server = serve(oxigraph_behind(data, lambda query: refused in query and Response("", 500), cap=500))
    result = await source_of(server.url).run(SELECT)
    assert (result.row_count, reason in result.partial) == (rows, True)


async def test_blank_nodes_across_pages_are_not_vouched_for(source_of, serve):
    server = serve(oxigraph_behind(PREFIXES + ":a :p [] ." * 120, cap=100, rename_blanks=True))
    assert "blank node" in (await source_of(server.url).run(SELECT)).partial


@pytest.mark.parametrize(
    "trailer",
    [
        "##  Query cancelled due to timeout during execution   ##",
        "!!!!>># An error has occurred",
        "SPARQL-QUERY: java",
    ],
    ids=["fuseki", "qlever", "wikidata"],
)
async def test_a_trailer_after_triples_makes_them_partial(source_of, serve, trailer):
    server = serve(
        lambda request: Response(f"<x:a> <x:p> <x:b> .\n{trailer}\n##  ****  Incomplete results  ****  ##\n")
    )
    result = await source_of(server.url).run("CONSTRUCT WHERE { ?s ?p ?o }")
    assert (result.row_count, result.basis) == (1, "partial")


async def test_the_probe_names_missing_features_and_keeps_a_record(serve, tmp_path):
    behind = [oxigraph_behind(PREFIXES + ":a :p 1 .", lambda query: "MINUS" in query and Response("no", 400))]
    spec = spec_for(serve(lambda request: behind[0](request)).url)
    assert ("SPARQL 1.1", "lacks MINUS") in (await probe(spec, cache=tmp_path)).details()
    behind[0] = lambda request: Response("down", 502)
    status = await probe(spec, cache=tmp_path)
    assert (status.state, status.availability.answered) == ("failed", [True, False])
