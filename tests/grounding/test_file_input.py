"""Files as people have them, large ones, and dumps at a URL."""

import asyncio
import gzip
import io
import os
import tarfile
import zipfile

import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import Response
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump
from triplescope.grounding.connect import status_of
from triplescope.grounding.sources import local

LINES = [f'<x:s{n}> <x:p> "{n}" .\n' for n in range(3_000)]
RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://e.example/">'
COUNT = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"


async def size(source):
    """The same by the profile and by the store, which each read the files themselves."""
    counted = int((await source.run(COUNT)).rows[0][0].value)
    assert (await source.summary()).triples == counted
    return counted


def archived(kind, members):
    out = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    else:
        with tarfile.open(fileobj=out, mode="w:gz") as archive:
            for name, data in members.items():
                (info := tarfile.TarInfo(name)).size = len(data)
                archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


MEMBERS = {
    "in/a.ttl": b"<x:a> <x:p> 1 .",
    "b.nt.gz": gzip.compress(b'<x:b> <x:p> "2" .'),
    "unnamed": b"<x:c> <x:p> 3 .",
    "README.txt": b"Some words.",
    "__MACOSX/._a.ttl": b"\0\5\x16",
}
SAVED = {
    "zip": (archived("zip", MEMBERS), 3),
    "tar": (archived("tar", MEMBERS), 3),
    "quads-late": (("".join(LINES) + "<x:a> <x:p> <x:b> <x:g> .").encode(), 3_001),
    "n3": (b"@prefix : <x:> . :a = :b . :c is :p of :d .", 2),
    "utf16-unmarked": ("<x:a> <x:p> 'é' .".encode("utf-16-be"), 1),
    "utf16-xml": (f'<?xml version="1.0" encoding="UTF-16"?>{RDF}<e:T/></rdf:RDF>'.encode("utf-16"), 1),
    "latin1-xml": (
        f'<?xml version="1.0" encoding="ISO-8859-1"?>{RDF}<e:T e:n="é"/></rdf:RDF>'.encode("latin-1"),
        2,
    ),
    "entities": (
        f'<!DOCTYPE rdf:RDF [<!ENTITY e "{EX}">]>{RDF}<e:T rdf:about="&e;a"/></rdf:RDF>'.encode(),
        1,
    ),
    "relative": (b"<a> <#p> <../b> .\r\n", 1),
    "long-value": (b'<x:a> <x:p> "' + b"y" * 5_000_000 + b'" .', 1),
}


@pytest.mark.parametrize("name", SAVED)
async def test_the_format_is_told_by_content(source_of, tmp_path, name):
    (tmp_path / "graph.dat").write_bytes(SAVED[name][0])
    assert await size(source_of(tmp_path / "graph.dat")) == SAVED[name][1]


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
REFUSED = {
    "xml-line": (f'{RDF}\n<e:T rdf:about="x:a"/>\n<e:T rdf:about="a b"/>\n<e:T/>\n</rdf:RDF>', "line 3"),
    "json-line": ('{"@id": "x:a",\n"x:p" 1}', "line 2"),
    "quad-line": ("<x:a> <x:p> <x:b> <x:g> .\n<x:a> oops .", "line 2"),
    "entities": (
        f'<!DOCTYPE r [<!ENTITY e0 "ha">{BOMB}]>{RDF}<e:T e:n="&e9;"/></rdf:RDF>',
        "limit of 10,000",
    ),
    "cut-xml": (f"{RDF}\n<e:T/>\n<e:T>", "line 3"),
    "deep-json": ('{"x:p":' * 100_000 + "1" + "}" * 100_000, "nest"),
}


@pytest.mark.parametrize("name", REFUSED)
async def test_what_is_refused_says_where_or_why(source_of, tmp_path, name):
    (tmp_path / "a.rdf").write_text(REFUSED[name][0])
    assert REFUSED[name][1] in (await status_of(source_of(tmp_path / "a.rdf"))).error


async def test_an_external_xml_entity_is_not_fetched(source_of, serve, tmp_path):
    server = serve(lambda request: Response("x"))
    (tmp_path / "a.rdf").write_text(
        f'<!DOCTYPE r [<!ENTITY x SYSTEM "{server.url}">]>{RDF}<e:T><e:n>&x;</e:n></e:T></rdf:RDF>'
    )
    assert ((await status_of(source_of(tmp_path / "a.rdf"))).state, server.requests) == ("failed", [])


@pytest.mark.parametrize(
    "bad",
    ["<x:a> oops .", '<x:a> <x:p> "open .', "<x:a> <x:p .", '<x:a> <x:p> "no dot"', "<x:a b> <x:p> 1 ."],
)
async def test_lenient_loses_only_the_bad_line(source_of, tmp_path, bad):
    file = tmp_path / "a.nt"
    file.write_text("".join([*LINES[:499], bad + "\n", *LINES[500:1_000]]))
    with pytest.raises(BadInput, match=r"line 50[01].*--lenient"):
        await source_of(file).run(COUNT)
    source = source_of(file, lenient=True)
    assert await size(source) == 999
    assert source.remarks == [f"Skipped 1 bad statement of {file} (line 500)."]


async def test_lenient_keeps_prefixes_long_strings_graphs_and_blank_nodes(source_of, turtle):
    text = ':a :p """one.\ntwo.\n""" ;\n  :q _:b .\nnone:x :p 1 .\n:g {\n  :c :p oops .\n  _:b :r 2 .\n}\n'
    source = source_of(turtle(text), lenient=True)
    assert await size(source) == 3
    assert (await source.run(f"ASK {{ ?a <{EX}q> ?b GRAPH ?g {{ ?b ?r 2 }} }}")).boolean
    assert "2 bad statements" in source.remarks[0]


async def test_named_graphs_are_selectable_and_stay_visible(source_of, turtle):
    source = source_of(turtle(":z :p 0 . :g { :a :p 1 } :h { :a :p 1 . :b :p 2 }"), graphs=[EX + "h"])
    assert await size(source) == 2
    assert [graph.iri for graph in (await source.summary()).graphs] == [EX + "h", EX + "g"]


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)


def watched(source):
    stages = set()
    source.on_progress = lambda progress: progress.is_over or stages.add(progress.stage)
    return source, stages


async def test_a_large_file_reopens_without_being_read_until_it_changes(source_of, turtle, on_disk, tmp_path):
    file = turtle(":g { :a :p 1 } :h { :a :p 1 } :b :p 2 .")
    first, stages = watched(source_of(file))
    assert (await size(first), stages) == (2, {"loading", "reading", "encoding", "profiling"})
    again, stages = watched(source_of(file))
    assert (await size(again), stages, again.prefixes[""]) == (2, set(), EX)
    await again.close()
    before = file.stat()
    file.write_text(file.read_text().replace(":h { :a", ":h { :c"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert await size(source_of(file)) == 3
    assert await size(first) == 2, "a store that is in use is left alone"
    await first.close()
    file.write_text(PREFIXES)
    assert await size(source_of(file)) == 0
    assert len(list((tmp_path / ".cache" / "sources").iterdir())) == 3, "the first state is gone"


async def test_two_openers_of_one_new_graph_both_work(source_of, tmp_path, on_disk):
    (tmp_path / "a.nt").write_text("".join(LINES))
    assert await asyncio.gather(*(size(source_of(tmp_path / "a.nt")) for _ in range(2))) == [3_000, 3_000]


@pytest.mark.parametrize(
    "clause", ["SERVICEe:a", "?s ?p ?o FILTER(1<2)SERVICEe:a#>\n", "?s ?p ?o . \\u0053ERVICEe:a"]
)
async def test_service_contacts_nothing_from_a_store_on_disk(source_of, serve, turtle, on_disk, clause):
    server, source = serve(lambda request: Response("{}")), source_of(turtle(':a :service "Service" .'))
    with pytest.raises(GroundingError):
        await source.run(f"PREFIX e: <{server.url}/> SELECT * {{ {clause} {{ ?a ?b ?c }} }}")
    assert not server.requests
    assert (await source.run('ASK { ?service ?p "Service" }')).boolean


async def test_a_dump_is_downloaded_once_and_outlives_its_server(source_of, serve):
    replies = [
        Response(gzip.compress(b"<a> <x:p> 1 ."), headers=[("etag", '"1"')]),
        Response(status=304),
        Response(status=500),
    ]
    server = serve(lambda request: replies.pop(0))
    for remarks in (0, 0, 1):
        source = source_of(server.url + "/dir/graph.ttl.gz")
        assert (await source.run("SELECT ?s { ?s ?p ?o }")).column("s")[0].value == server.url + "/dir/a"
        assert len(source.remarks) == remarks
    assert server.requests[1].headers["if-none-match"] == '"1"'


async def test_a_cut_download_or_a_login_page_is_no_graph(source_of, serve):
    cut = serve(lambda request: Response(LINES[0], headers=[("content-length", "9999")]))
    assert (await status_of(source_of(cut.url + "/a.nt"))).state == "failed"
    login = serve(lambda request: Response("<!DOCTYPE html><html>Sign in"))
    assert "web page" in (await status_of(source_of(login.url + "/a.nt?key=sesame"))).error


async def test_a_dump_with_no_extension_is_recognised(source_of, serve):
    server = serve(lambda request: Response(status=405) if request.query else Response(LINES[0]))
    with pytest.raises(IsADump):
        await source_of(server.url + "/download").run(COUNT)
    assert await size(source_of(server.url + "/download", dump=True)) == 1
