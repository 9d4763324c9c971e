"""A source of files while it is open: downloads, pipes, changes, damage to its cache, and its memory."""

import json
import lzma
import os
import subprocess
import sys
import threading

import pytest

from tests.conftest import EX
from tests.grounding.test_file_input import COUNT, LINES, RDF, archived, size
from tests.grounding.test_reading import CONTEXT, jug, ontology
from tests.support.http import Response
from triplescope.grounding.common.errors import NeedsFetch, SourceError
from triplescope.grounding.curation.audit.operation import audit
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Lookup
from triplescope.grounding.sources import local
from triplescope.grounding.sources.base import Limits


async def count(source):
    return int((await source.run(COUNT)).rows[0][0].value)


async def test_contexts_and_imports_are_downloaded_only_with_consent_and_once(source_of, serve, tmp_path):
    link = ("link", '</context>; rel="alternate"; type="application/ld+json"')
    replies = [Response("<html>", headers=[("content-type", "text/html"), link])]
    replies += [Response(json.dumps(CONTEXT)), Response(ontology("b"))]
    server = serve(lambda request: replies.pop(0))
    (folder := tmp_path / "graph").mkdir()
    (folder / "a.jsonld").write_text(json.dumps(jug(server.url + "/")))
    (folder / "b.ttl").write_text(ontology("a", server.url + "/b"))
    with pytest.raises(NeedsFetch):
        await count(source_of(folder))
    assert not server.requests
    assert (await size(source_of(folder, fetch=True)), len(server.requests)) == (4, 3)
    assert (await count(source_of(folder)), len(server.requests)) == (4, 3)


async def test_a_change_to_a_file_or_its_context_is_noticed(source_of, tmp_path):
    (file := tmp_path / "a.jsonld").write_text(json.dumps(jug("c.json")))
    (context := tmp_path / "c.json").write_text(json.dumps(CONTEXT))
    source = source_of(file)
    assert [entry.iri for entry in (await source.summary()).properties] == [EX + "name"]
    assert not (await source.run(COUNT)).partial
    context.write_text(json.dumps(CONTEXT).replace("e:name", "e:title"))
    assert (await source.run(COUNT)).partial == "c.json has changed since it was read"
    assert [entry.iri for entry in (await source_of(file).summary()).properties] == [EX + "title"]
    file.write_text("{}")
    assert await source.changed_files() == [str(file), str(context)]


def overwrite(file):
    file.write_bytes(b"\1" * file.stat().st_size)


async def test_a_damaged_cache_is_built_again(source_of, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    (file := tmp_path / "a.nt").write_text("".join(LINES[:50]))
    assert await count(source_of(file)) == 50
    for pattern, damage in [
        ("MANIFEST-*", lambda part: os.truncate(part, part.stat().st_size // 2)),
        ("*.sst", os.unlink),
        ("*.sst", overwrite),
    ]:
        assert [damage(part) for part in list((tmp_path / ".cache").rglob(pattern))]
        source = source_of(file)
        assert await count(source) == 50
    overwrite(await source.index())
    assert (await source.lookup(Lookup("s17", 1, None, False))).hits[0].iri == "x:s17"


async def test_a_small_file_that_holds_much_goes_to_disk(source_of, tmp_path):
    packed = lzma.compress((LINES[0] + "#" + " " * 100_000 + "\n").encode() * 260, preset=0)
    (tmp_path / "a.nt.xz").write_bytes(packed)
    (tmp_path / "a.zip").write_bytes(archived("zip", {"a.nt.xz": packed}))
    assert not await source_of(tmp_path / "a.nt.xz").is_small()
    assert await count(source_of(tmp_path / "a.zip")) == 1
    assert list((tmp_path / ".cache").rglob("CURRENT")), "only reading shows how much this one holds"


async def test_a_query_stops_at_the_memory_limit_and_the_next_one_works(source_of):
    source = source_of(limits=Limits(memory_mb=80))
    # The inner LIMIT caps this at some hundred megabytes, should the limit fail.
    product = "SELECT * { { SELECT * { ?a ?b ?c . ?d ?e ?f } LIMIT 1500000 } } ORDER BY ?c LIMIT 5"
    with pytest.raises(SourceError, match=r"limit of 80 MB.*memory_mb"):
        await source.run(product)
    assert (await source.run("ASK { ?s ?p ?o }")).boolean


async def test_a_bad_term_is_a_finding_whose_query_finds_it(source_of, turtle):
    source = source_of(turtle(":a :p <x:1%> ; :q 'a'@zh-classical ; :r 3 ."), lenient=True)
    found = (await audit(Graph(source, await source.summary()))).findings
    assert ([finding.code for finding in found], await size(source)) == (["bad-iri", "bad-language-tag"], 3)
    assert [(await source.run(finding.query)).row_count for finding in found] == [1, 1]


def test_a_pipe_is_read_and_schema_lists_it(cli, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[LINES[0]], daemon=True).start()
    (context := tmp_path / "c.json").write_text(json.dumps(CONTEXT))
    (data := tmp_path / "a.json").write_text(json.dumps(jug("https://c.example/?v=1")))
    ran = cli("schema", "--json", "-s", pipe, "-s", data, "--context", f"https://c.example/?v=1={context}")
    files = json.loads(ran.out)["files"]
    assert (json.loads(ran.out)["triples"], files["read"], files["skipped"]) == (
        2,
        [str(pipe), str(data)],
        [],
    )


def test_standard_input_is_read_with_its_own_prefixes(cli):
    command = [sys.executable, "-m", "triplescope", "query", "-s", "-", "--format", "csv"]
    graph = f'{RDF}<e:T e:n="Kale"/></rdf:RDF>'.encode()
    ran = subprocess.run([*command, "-q", "SELECT ?n { ?s e:n ?n }"], input=graph, capture_output=True)
    assert ran.stdout.split() == [b"n", b"Kale"]
    assert "reads standard input itself" in cli("query", "-s", "-", "-f", "-").err


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("?s :p 'x'@es-a", "a"),
        ("?s :p 'x'@ES-a, 'y'@zh-classical", "a"),
        ("?s :p [] FILTER NOT EXISTS { ?s :p 'x'@es-a }", "bc"),
        ("{ SELECT * { ?s :p 'x'@es-a } } UNION { ?s :p 1 }", "ac"),
        ("VALUES ?v { 'x'@es-a 1 } ?s :p ?v", "ac"),
        ("VALUES (?s ?v) { (:a 'x'@es-a) (:b 'x'@es-a) (:c UNDEF) } ?s :p ?v", "ac"),
        ("?s :p ?v FILTER(?v IN ('x'@es-a, 'z'@es-a))", "a"),
    ],
)
async def test_a_query_can_name_a_literal_whose_bad_tag_was_kept(source_of, turtle, pattern, found):
    source = source_of(turtle(":a :p 'x'@es-a, 'y'@zh-classical . :b :p 'x'@es . :c :p 1 ."), lenient=True)
    result = await source.run(f"PREFIX : <{EX}> SELECT * {{ {pattern} }}")
    assert set(result.columns) <= {"s", "v"}
    assert "".join(sorted(row["s"].value[-1] for row in result.records())) == found


async def test_a_bad_tag_means_what_a_sound_one_would_wherever_it_stands(source_of, turtle):
    text = ":a :p 'x'@TAG, 'y' . :b :p 'x'@TAG, 'x'@es . :c :p 1 ."
    bad, sound = (source_of(turtle(text.replace("TAG", t), f"{t}.ttl"), lenient=True) for t in ("es-a", "it"))

    async def answer(source, query, tag):
        result = await source.run(f"PREFIX : <{EX}> {query.replace('TAG', tag)}")
        rows = [str(sorted(row.items())).replace(f"'{tag}'", "TAG") for row in result.records()]
        return rows if "ORDER" in query else sorted(rows)

    for query in (
        "SELECT * { ?s :p ?v } VALUES ?v { 'x'@TAG 1 }",
        "SELECT ?s { ?s :p [] FILTER(!BOUND(?v)) } ORDER BY DESC(?s) LIMIT 2 VALUES ?v { 'x'@TAG }",
        "SELECT ?s { { SELECT ?s { ?s :p ?v } # Inner.\n VALUES (?s ?v) { (UNDEF 'x'@TAG) } } }",
        "SELECT (COUNT(*) AS ?n) { ?s :p ?v } VALUES ?v { 'x'@TAG }",
        "SELECT ?v (COUNT(?s) + 1 AS ?n) { ?s :p ?v } GROUP BY ?v HAVING (COUNT(*) > 0) "
        "ORDER BY DESC(COUNT(*)) VALUES ?v { 1 'x'@TAG 'x'@TAG }",
        "DESCRIBE ?s VALUES (?s ?v) { (:c 'x'@TAG) }",
        "CONSTRUCT { ?s :q 'z'@TAG, 'x'@TAG } { ?s :p 'x'@TAG } ORDER BY ?s LIMIT 1",
        "CONSTRUCT { ?s :q ?v, 'z'@TAG } WHERE { ?s :p ?v } VALUES ?v { 'x'@TAG }",
        "CONSTRUCT { :a :q 'z'@TAG } WHERE {}",
        "CONSTRUCT WHERE { ?s :p 'x'@TAG, ?v }",
    ):
        wanted = await answer(sound, query, "it")
        assert wanted and await answer(bad, query, "es-a") == wanted, query
