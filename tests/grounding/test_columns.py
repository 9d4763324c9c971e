"""The columnar form: made once, and then only for the files that changed."""

import shutil
from contextlib import closing

import msgspec
import pytest

from tests.conftest import EX, PREFIXES
from triplescope.grounding.common.cache import COLUMNS_FILE
from triplescope.grounding.files.columns import Columns, term_from
from triplescope.grounding.files.profiler import outline
from triplescope.grounding.model.hits import Lookup
from triplescope.grounding.model.terms import Term, iri, literal, to_ntriples
from triplescope.grounding.model.vocabulary import RDF_TYPE
from triplescope.grounding.sources import local

FILES = {
    "a.ttl": '@prefix first: <x:first> . :a a :Boat ; rdfs:label "Auk"@en-GB ; :part _:x . _:x :size 1 .',
    "b.ttl": ':a a :Boat . :b a :Boat ; rdfs:label "Brant" ; :part _:x . _:x :size 1 .',
    "c.trig": ":g { :c a :Harbour ; :holds :a, :b }",
    "d.jsonld": f'{{"@id": "{EX}d", "{EX}size": 4, "undefined": 5}}',
}


def write(file, text):
    file.write_text(text if file.suffix == ".jsonld" else PREFIXES + text)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "graph").mkdir()
    for name, text in FILES.items():
        write(folder / name, text)
    return folder


async def all_of(source):
    rows = (await source.scan("SELECT ?p ?o { ?s ?p ?o FILTER(!isBlank(?o)) }")).rows
    hits = (await source.lookup(Lookup("brant", 5, None, False))).hits
    found = msgspec.to_builtins(await source.summary()), rows, hits
    await source.close()
    return found


async def test_after_each_edit_the_graph_is_as_if_it_were_read_anew(source_of, folder, tmp_path):
    await all_of(source_of(folder))
    for edit in (
        lambda: write(folder / "b.ttl", ':e a :Ship ; rdfs:label "Eider" ; :part _:x . _:x :size 2 .'),
        lambda: (folder / "c.trig").replace(folder / "a.ttl"),
    ):
        edit()
        updated = await all_of(source_of(folder))
        (tmp_path / ".cache").rename(tmp_path / "kept")
        assert updated == await all_of(source_of(folder))
        shutil.rmtree(tmp_path / ".cache")
        (tmp_path / "kept").rename(tmp_path / ".cache")


async def test_only_the_changed_file_is_read_again(source_of, folder, tmp_path):
    async def labels_of_blank_nodes():
        """Each reading gives a file's blank nodes other labels."""
        source = source_of(folder)
        rows = (await source.scan(f"SELECT ?s ?part {{ ?s <{EX}part> ?part }}")).rows
        return [part for _, part in sorted(rows, key=lambda row: row[0].value)]

    before = await labels_of_blank_nodes()
    write(folder / "b.ttl", FILES["b.ttl"] + " :b :size 3 .")
    after = await labels_of_blank_nodes()
    assert (after[0] == before[0], after[1] == before[1]) == (True, False)


@pytest.mark.parametrize("start", [0, 12_288])
async def test_damaged_columns_are_made_again(source_of, folder, tmp_path, monkeypatch, start):
    def damage():
        for file in (tmp_path / ".cache").rglob(COLUMNS_FILE):
            content = file.read_bytes()
            file.write_bytes(content[:start].ljust(len(content), b"\1"))

    monkeypatch.setattr(local, "IN_MEMORY_BYTES", 0)
    triples = (await source_of(folder).summary()).triples
    damage()
    assert await source_of(folder).scan("ASK { ?s ?p ?o }") is None
    assert (await source_of(folder).lookup(Lookup("brant", 5, None, False))).hits[0].iri == EX + "b"
    damage()
    write(folder / "e.ttl", ":e :size 5 .")
    assert (await source_of(folder).summary()).triples == triples + 1


def test_a_term_is_read_back_from_its_text():
    terms = [iri(EX), Term("bnode", "b"), literal('a "b"\n'), literal("a", language="en"), literal("1", EX)]
    assert [term_from(to_ntriples(term)) for term in terms] == terms


def test_an_outline_lists_the_largest_first_and_counts_a_repeat_once(tmp_path):
    typed = [("a", "Boat"), ("b", "Raft"), ("c", "Raft"), ("c", "Raft")]
    rows = [f"('<x:{node}>', '<{RDF_TYPE}>', '<x:{kind}>')" for node, kind in typed]
    rows.append("('<x:a>', '<x:p>', '<x:b>')")
    with closing(Columns(tmp_path, 400)) as columns:
        columns.rows(f"CREATE VIEW staged (subject, predicate, object) AS VALUES {', '.join(rows)}")
        found = outline(columns, {})
    assert [(entry.iri, entry.count) for entry in found.classes] == [("x:Raft", 2), ("x:Boat", 1)]
    assert [(entry.iri, entry.count) for entry in found.properties] == [(RDF_TYPE, 3), ("x:p", 1)]
    assert (found.triples, found.basis) == (4, "partial")
