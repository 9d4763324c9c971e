"""Parsing in several processes gives what one parser gives, wherever the cuts fall."""

import os

import pyoxigraph as ox
import pytest

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files import parser_pool, reader
from triplescope.grounding.files.columns import Columns
from triplescope.grounding.files.staging import Staging
from triplescope.grounding.model.worker_messages import Input

HEAD = "@prefix : <http://e.example/> .\n@base <http://e.example/base/> .\n"


def lines(name, count=40):
    return "".join(f":{name}{n} :p _:shared, [ :q <r{n}> ] .\n" for n in range(count))


TEXTS = {
    "plain": lines("b"),
    "a long string": ':s :says """' + lines("quoted") + '""" .\n',
    "a graph's block": ":g {\n" + lines("inside") + "}\n",
    "comments inside a statement": ":s :p 0" + "".join(f"\n, {n} # And so on." for n in range(99)) + "\n.\n",
    "a late prefix": "PREFIX late: <http://late.example/>\n" + lines("b") + "late:s :p 1 .\n",
    "a prefix that changes": "@prefix : <http://other.example/> .\n",
    "a base that changes": "@base <deeper/> .\n",
    "one long line": lines("b").replace("\n", " "),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(parser_pool, "PIECE_BYTES", 800)
    monkeypatch.setattr(reader, "POOLED_BYTES", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)


def reader_of(path, tmp_path):
    (work := tmp_path / "work").mkdir(exist_ok=True)
    return reader.Reader([Input(str(path))], work, lambda done: None)


def canonical(quads):
    (dataset := ox.Dataset(quads)).canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def in_parallel(path, tmp_path):
    own, tables = reader_of(path, tmp_path), Columns(tmp_path, 500)
    own.feed_parts(Staging(tables).load)
    rows = tables.rows("SELECT subject, predicate, object, graph FROM staged")
    text = "".join("{} {} {} {} .\n".format(*row) for row in rows)
    return canonical(ox.parse(text, ox.RdfFormat.N_QUADS)), own.prefixes, own.base


def serially(path, tmp_path):
    own = reader_of(path, tmp_path)
    return own.feed(canonical), own.prefixes, own.base


@pytest.mark.parametrize("middle", TEXTS)
def test_a_large_turtle_file(middle, tmp_path):
    text = HEAD + lines("a") + TEXTS[middle] + lines("z", 120) + ":last :p _:shared ."
    (file := tmp_path / "graph.ttl").write_text(text, newline="\r\n" if middle == "plain" else "\n")
    assert in_parallel(file, tmp_path) == serially(file, tmp_path)


def test_the_pieces_do_go_to_other_processes(tmp_path, monkeypatch):
    (file := tmp_path / "graph.ttl").write_text(HEAD + lines("a", 200))
    left = []
    monkeypatch.setattr(parser_pool.ParserPool, "_serially", lambda _, d, quads: left.extend(quads) or ())
    assert (len(in_parallel(file, tmp_path)[0]), left) == (600, [])


def test_a_folder_keeps_each_file_s_blank_nodes_and_the_first_prefixes(tmp_path):
    (folder := tmp_path / "graph").mkdir()
    for n in range(30):
        text = f"@prefix own: <http://e.example/{n}/> .\n{HEAD}{lines(f'f{n}-', 60 if n % 10 == 5 else 2)}"
        (folder / f"{n:02}.ttl").write_text(text)
    for name, count in (("10.rdf", 1), ("20.rdf", 30), ("21.jsonld", 1), ("22.nt", 30)):
        ox.serialize(ox.parse(HEAD + lines(name, count), ox.RdfFormat.TURTLE), folder / name)
    found = in_parallel(folder, tmp_path)
    assert found == serially(folder, tmp_path)
    assert found[1]["own"] == "http://e.example/0/"


@pytest.mark.parametrize("count", [1, 100])
def test_a_fault_is_named_by_its_file_and_line(count, tmp_path):
    (folder := tmp_path / "graph").mkdir()
    (folder / "a.ttl").write_text(HEAD + lines("a"))
    (folder / "b.ttl").write_text(HEAD + lines("b", count) + ":s :p .\n" + lines("c", count))
    with pytest.raises(BadInput, match=f"b.ttl, line {count + 3}:"):
        in_parallel(folder, tmp_path)
