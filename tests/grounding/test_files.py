import asyncio
import bz2
import gzip
import lzma
import os
import subprocess
import sys
import time
from pathlib import Path

import pyoxigraph as ox
import pytest

from tests.conftest import PREFIXES
from tests.support.http import Response
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceTimeout
from triplescope.grounding.connect import status_of
from triplescope.grounding.model.spec import Status
from triplescope.grounding.sources.base import Limits

ENDLESS = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
TURTLE = PREFIXES + ':a rdfs:label "Zoë" ; :p [ :q 1 ] .\n'
needs_proc = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs Linux's /proc")


def as_format(rdf_format):
    return ox.serialize(ox.parse(TURTLE, ox.RdfFormat.TURTLE), format=rdf_format)


def processes_in_session(leader):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, session = stat.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(session) == leader and state != "Z":
            found.append(stat.parent.name)
    return found


async def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    return condition()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.ttl", TURTLE.encode()),
        ("bom.ttl", TURTLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("wide.ttl", TURTLE.encode("utf-16")),
        ("a.ttl.gz", gzip.compress(TURTLE.encode(), mtime=0)),
        ("a.ttl.bz2", bz2.compress(TURTLE.encode())),
        ("a.ttl.xz", lzma.compress(TURTLE.encode())),
        ("turtle.owl", TURTLE.encode()),
        ("xml.ttl", as_format(ox.RdfFormat.RDF_XML)),
        ("a.json", as_format(ox.RdfFormat.JSON_LD)),
        ("a.nq", as_format(ox.RdfFormat.N_QUADS)),
        ("a.n3", TURTLE.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_formats(source_of, tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    result = await source_of(tmp_path / name).run("SELECT ?o { ?s ?p ?o }")
    assert {term.value for term in result.column("o") if term.kind == "literal"} == {"Zoë", "1"}


async def test_a_folder_is_one_graph_with_its_blank_nodes_kept_apart(source_of, turtle, tmp_path):
    (folder := tmp_path / "data").mkdir()  # Beside it is a link to the cache, with other tests' downloads.
    turtle(":a :p :b . _:x :p 1 .", "data/one.ttl")
    turtle(":a :p :b . _:x :p 1 .", "data/two.ttl")
    (folder / "notes.txt").write_text("not RDF")
    assert await status_of(source_of(folder)) == Status("ready", 3)


async def test_named_graphs_are_found_and_a_triple_in_two_counts_once(source_of, turtle):
    source = source_of(turtle(":g { :a :p 1 } :h { :a :p 1 . :b :p 2 }", "a.trig"))
    assert (await status_of(source)).triples == 2
    assert (await source.run("SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }")).row_count == 2


@pytest.mark.parametrize("text", ["", PREFIXES], ids=["empty", "prefixes"])
async def test_no_triples_is_no_error(source_of, tmp_path, text):
    (tmp_path / "a.ttl").write_text(text)
    assert await status_of(source_of(tmp_path / "a.ttl")) == Status("ready", 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"<x:a> <x:p> 1 .\n<x:a> oops .\n", "line 2"),
        (b"<!DOCTYPE html><html><body>Sign in", "web page"),
        (gzip.compress(TURTLE.encode(), mtime=0)[:-20], "whole and readable"),
        (b"PK\x03\x04", "not a zip file"),
        (bytes(range(1, 256)), "line 1"),
        (bytes(range(256)), "whole and readable"),
    ],
    ids=["syntax", "html", "cut", "zip", "binary", "binary-like-utf-16"],
)
async def test_bad_files_say_why(source_of, tmp_path, data, cause):
    (tmp_path / "a.nt").write_bytes(data)
    assert cause in (await status_of(source_of(tmp_path / "a.nt"))).error


async def test_a_remote_json_ld_context_is_not_fetched(source_of, serve, tmp_path):
    server = serve(lambda request: Response("{}"))
    (tmp_path / "a.jsonld").write_text(f'{{"@context": "{server.url}", "@id": "x:a", "name": "A"}}')
    assert (await status_of(source_of(tmp_path / "a.jsonld"))).state == "failed"
    assert not server.requests


@pytest.mark.parametrize("clause", ["SERVICE e:a", "SERVICEe:a", "?s ?p ?o FILTER(1<2)SERVICEe:a#>\n"])
async def test_service_contacts_nothing(source_of, serve, clause):
    server = serve(lambda request: Response("{}"))
    with pytest.raises(GroundingError):
        await source_of().run(f"PREFIX e: <{server.url}/> SELECT * {{ {clause} {{ ?a ?b ?c }} }}")
    assert not server.requests


@needs_proc
async def test_cancelling_ends_the_work_and_nothing_else(source_of):
    source = source_of()
    await source.open()
    endless = asyncio.create_task(source.run(ENDLESS))
    assert await eventually(lambda: len(processes_in_session(source._store.server.process.pid)) == 2)
    assert (await source.run("ASK { ?s ?p ?o }")).boolean, "a slow query holds up no other"
    endless.cancel()
    assert await eventually(lambda: len(processes_in_session(source._store.server.process.pid)) == 2), (
        "server, idle runner"
    )
    assert (await source.run("ASK { ?s ?p ?o }")).boolean


@needs_proc
async def test_the_worker_ends_with_a_killed_app():
    program = (
        "import asyncio; from triplescope.grounding.connect import connect\n"
        "from triplescope.grounding.model.spec import DEMO_SOURCES\n"
        "async def main():\n"
        "    source = connect(DEMO_SOURCES); await source.open()\n"
        f"    print(source._store.server.process.pid, flush=True); await source.run({ENDLESS!r})\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as app:
        server = int(app.stdout.readline())
        assert await eventually(lambda: len(processes_in_session(server)) == 2)
        app.kill()
    assert await eventually(lambda: not processes_in_session(server))


async def test_the_working_folder_is_not_on_the_worker_s_path(source_of, tmp_path, monkeypatch):
    (tmp_path / "pyoxigraph.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([".", "", str(tmp_path)]))
    assert (await status_of(source_of())).state == "ready"


async def test_limits(source_of):
    source = source_of(limits=Limits(seconds=0.2))
    with pytest.raises(SourceTimeout, match=r"0\.2 s"):
        await source.run(ENDLESS)
    source.limits = Limits(rows=2_500)
    cut = await source.run("SELECT * { ?a ?b ?c . ?d ?e ?f }")
    assert (cut.row_count, cut.partial) == (2_500, "cut at the limit of 2,500 rows")
    assert not (await source.run("SELECT * { ?a ?b ?c } LIMIT 2500")).partial


async def test_a_query_that_crashes_the_engine_leaves_the_graph_open(source_of):
    source = source_of(limits=Limits(seconds=5))
    with pytest.raises(GroundingError):
        await source.run("SELECT * { " + " UNION ".join(["{?s ?p ?o}"] * 25_000) + " }")
    source.limits = Limits()
    assert (await source.run("ASK {}")).boolean


async def test_syntax_errors_name_a_line(source_of):
    with pytest.raises(BadInput, match="line 2"):
        await source_of().run("SELECT * {\n ?s ?p }")


async def test_select_star_keeps_the_written_order_and_integer_casts_work(source_of):
    result = await source_of().run(
        'SELECT * { BIND(1 AS ?z) BIND(<http://www.w3.org/2001/XMLSchema#int>("7") AS ?a) }'
    )
    assert result.columns == ("z", "a")
    assert [term.value for term in result.rows[0]] == ["1", "7"]
