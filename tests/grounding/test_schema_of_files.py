"""A file's summary and its columnar form, made in this process, where a test can change the limits."""

from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pyoxigraph as ox
import pytest
from msgspec.structs import replace

from tests.conftest import EX
from triplescope.grounding.common.cache import COLUMNS_FILE, INDEX_FILE, SUMMARY_FILE, file_fingerprint
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files import profiler, staging
from triplescope.grounding.files.column_writer import write_columns
from triplescope.grounding.files.columns import Columns, among, sql_text, term_from
from triplescope.grounding.files.reader import Lines, Quads, Reader
from triplescope.grounding.files.staging import Staging
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.reading import Reading
from triplescope.grounding.model.summary import NamedGraph, Summary, Target
from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE, XSD
from triplescope.grounding.model.worker_messages import CONSULTED_FILE, Input, Job, Progress, Written
from triplescope.grounding.sources.worker import profiler as analysis
from triplescope.grounding.sources.worker.child import work_folder
from triplescope.grounding.sources.worker.columns import with_columns


def profiled(file, folder):
    """The summary, made in this process, where a test can change the limits."""
    columns, reader = Columns(folder, 500), Reader([Input(str(file))], folder, lambda done: None)
    reader.feed_parts(Staging(columns).load)
    write_columns(columns, folder / "columns", Reading({}, [], reader.files, {}, [], {}, {}), ())
    columns.open(folder / "columns")
    return profiler.profile(columns, {}, Languages(), {})


def test_past_the_limit_the_largest_terms_and_the_nearest_classes_are_kept(turtle, tmp_path, monkeypatch):
    monkeypatch.setattr(profiler, "MAX_TERMS", 2)
    file = turtle("""
        :a a :Z, :Y, :X ; :p 1, 2, 3 ; :q 1 . :b a :Z, :Y . :c a :Z .
        :Z rdfs:subClassOf :Top . :B a rdfs:Class . :C a rdfs:Class . :D a rdfs:Class . :E a rdfs:Class .""")
    summary = profiled(file, tmp_path)
    assert [entry.count for entry in (*summary.classes, *summary.properties)] == [4, 3, 10, 3]
    assert [entry.iri for entry in summary.empty_classes] == [EX + "Top", EX + "B"]
    assert (summary.triples, len(summary.notes)) == (15, 2)


def test_with_very_many_classes_the_targets_are_fewer_and_still_exact(turtle, tmp_path, monkeypatch):
    classes = ", ".join(f":C{n}" for n in range(12))
    file = turtle(f":a a {classes} ; :p :b, :c, :gone . :b a {classes} . :c a {classes}, :D .")

    def targets(folder):
        folder.mkdir()
        summary = profiled(file, folder)
        return summary.class_named(EX + "C3").properties[0].targets, summary.notes

    every, notes = targets(tmp_path / "all")
    assert ([target.count for target in every], notes) == ([2] * 12 + [1, 1], [])
    monkeypatch.setattr(profiler, "_MAX_PAIRS", 0)
    some, notes = targets(tmp_path / "some")
    assert len(some) == 11 and set(some) < set(every) and "10 commonest" in notes[0]


def test_the_extremes_examples_and_commonest_of_each_kind_of_value(turtle, tmp_path, monkeypatch):
    monkeypatch.setattr(profiler, "MAX_TERMS", 20)
    often = "".join(f":s{n} a :T ; :often {', '.join(map(str, range(n + 1)))} ." for n in range(8))
    text = f"""{often} :s0 :n 9, 10, -2, "NaN"^^xsd:double ; :text "b", "a", "c" ; :to :lost2, :lost1, [] ;
            :year "-0100"^^xsd:gYear, "-0300"^^xsd:gYear, "0900"^^xsd:gYear, "x"^^xsd:gYear .
        :s0 :own "x"^^:type .
        :s1 :to :lost2, :s0, <<( :a :b :c )>> ; :day "2001-01-01"^^xsd:date, "2003-01-01"^^xsd:date .
        :Sub rdfs:subClassOf :Top . :Top :other rdfs:Class . :Not a :T2 . :T2 a rdfs:Class .
        :g {{ :s0 a :T }} :h {{ :s0 a :T . :s1 a :T }} _:blank {{ :s0 a :T }} :h {{ :s0 a :T }}
        <x:a1> a :Mixed . <x:a2> a :Mixed . <x:b> a :Mixed . <a:only> a :Mixed . [] a :Mixed ."""
    summary = profiled(turtle(text, "values.trig"), tmp_path)
    uses = {use.iri.removeprefix(EX): use for use in summary.classes[0].properties}
    ranges = {name: uses[name].values.range for name in ("n", "year", "day")}
    assert ranges == {"n": ("-2", "10"), "year": ("-0300", "0900"), "day": ("2001-01-01", "2003-01-01")}
    assert uses["often"].values.common == [(literal(str(n), XSD + "integer"), 8 - n) for n in range(5)]
    assert [uses[name].values.ill_formed for name in ("year", "own", "text")] == [{XSD + "gYear": 1}, {}, {}]
    links = uses["to"].values
    assert (uses["text"].values.example, links.dangling, links.dangling_example) == ("a", 3, EX + "lost1")
    assert Target("triple", "", 1) in uses["to"].targets
    assert [entry.iri.removeprefix(EX) for entry in summary.empty_classes] == ["Sub", "Top"]
    assert summary.graphs == [NamedGraph(EX + "h", 2), NamedGraph(EX + "g", 1)]
    mixed = summary.class_named(EX + "Mixed").pattern
    assert (mixed.template, mixed.share) == ("x:{…}", 0.6)


def test_the_commonest_targets_and_groups_are_those_that_are_kept(turtle, tmp_path, monkeypatch):
    for name, limit in {"MAX_TARGETS": 1, "_MAX_PAIRS": 0, "_RARE_GROUPS": -2, "MAX_TERMS": 5}.items():
        monkeypatch.setattr(profiler, name, limit)
    text = """:a a :A ; :p :b, :c ; :q :b, :d . :b a :Often, :Rare . :c a :Often . :d a :Rare, :D1, :D2 .
        :u1 :x 1 . :u2 :x 1 . :u3 :x 1 . :u4 :y 1 . :u5 :x 1 ; :y 1 ."""
    summary = profiled(turtle(text), tmp_path)
    assert [use.targets for use in summary.class_named(EX + "A").properties] == [
        [Target("class", EX + name, 2)] for name in ("Often", "Rare")
    ]
    assert ([group.count for group in summary.untyped], len(summary.notes)) == ([3, 2], 1)


@pytest.fixture(scope="module")
def columns(tmp_path_factory):
    with closing(Columns(tmp_path_factory.mktemp("columns"), 500)) as made:
        yield made


def test_texts_and_ids_are_written_safely_into_sql(columns):
    assert columns.rows(f"SELECT {sql_text(text := chr(39) + chr(0))}") == [(text,)]
    for count in (0, 50, 51):
        test = among("range", range(count))
        assert (columns.rows(f"SELECT count(*) FROM range(99) WHERE {test}"), "unnest" in test) == (
            [(count,)],
            count > 50,
        )
    assert term_from("<<( <a> <b> <c> )>>") == Term("triple", "<<( <a> <b> <c> )>>")
    settings = "preserve_insertion_order", "autoinstall_known_extensions", "enable_progress_bar"
    assert [columns.rows(f"SELECT current_setting('{name}')") for name in settings] == [[(False,)]] * 3


def test_only_the_iris_that_are_asked_for_get_ids(columns):
    columns.rows("CREATE VIEW terms (id, value) AS VALUES (4, 'x:a'), (8, 'x:b'), (14, 'x:c')")
    assert columns.iri_ids(["x:a", "x:c"]) == {"x:a": 4}


def test_duckdb_gets_half_of_the_memory_within_bounds(tmp_path, monkeypatch):
    monkeypatch.setattr("duckdb.connect", lambda config: SimpleNamespace(execute=str))
    assert [Columns(tmp_path, limit).megabytes for limit in (100, 1_000, 4_000)] == [200, 500, 900]


def lines(*numbers):
    return [f'<x:s> <x:p> "{number}" .\n'.encode() for number in numbers]


@pytest.mark.parametrize("is_parsed", [False, True])
def test_a_small_batch_comes_first_and_the_view_grows_as_the_batches_double(columns, monkeypatch, is_parsed):
    sizes = {"_FIRST_QUADS": 1, "_QUADS": 2, "_FIRST_BYTES": len(*lines(0)), "_BYTES": 2 * len(*lines(0))}
    for name, size in sizes.items():
        monkeypatch.setattr(staging, name, size)
    blocks, seen = lines(*range(10)), []
    part = Quads(ox.parse(b"".join(blocks), ox.RdfFormat.N_QUADS), 0) if is_parsed else Lines(iter(blocks), 0)
    Staging(columns).load(iter([part]), lambda: seen.extend(*columns.rows("SELECT count(*) FROM staged")))
    assert seen == [1, 3, 7]
    assert columns.rows("SELECT object FROM staged ORDER BY ALL") == [(f'"{n}"',) for n in range(10)]
    assert list(columns.temp_dir.glob("*.nq")) == []


@pytest.mark.parametrize(("is_shared", "nodes"), [(False, 2), (True, 1)])
def test_each_term_of_a_line_is_found_and_a_label_holds_within_its_document(columns, is_shared, nodes):
    text = b'_:a <x:p> "a <b>" _:a .\n<x:s> <x:p> "a <b> c" .\n'
    text += b'<x:s>  <x:p> <<( _:a <x:p> "_:a _:a" )>> <x:g> .\n'
    Staging(columns, shares_blank_nodes=is_shared).load(Lines(iter([text]), number) for number in (1, 2))
    rows = columns.rows("SELECT subject, object, graph FROM staged")
    labels = {subject for subject, *_ in rows} - {"<x:s>"}
    assert (len(rows), len(labels)) == (6, nodes)
    assert set(rows) == {
        ("<x:s>", '"a <b> c"', ""),
        *((label, '"a <b>"', label) for label in labels),
        *(("<x:s>", f'<<( {label} <x:p> "_:a _:a" )>>', "<x:g>") for label in labels),
    }
    Staging(columns).load(iter([]))
    assert columns.rows("FROM staged") == []


def test_an_outline_has_only_classes_with_iris_and_the_most_used_terms(columns, monkeypatch):
    monkeypatch.setattr(profiler, "MAX_TERMS", 1)
    values = ["<x:C>", *['"text"', "_:b", "<<( <a> <b> <c> )>>"] * 2]
    rows = [f"('<x:{n}>', '<{RDF_TYPE}>', '{value}')" for n, value in enumerate(values)]
    rows += (f"('<x:{n}>', '<x:p>', '<x:Not>')" for n in range(2))
    columns.rows(f"CREATE OR REPLACE VIEW staged (subject, predicate, object) AS VALUES {', '.join(rows)}")
    found = profiler.outline(columns, {})
    assert [(entry.iri, entry.count) for entry in (*found.classes, *found.properties)] == [
        ("x:C", 1),
        (RDF_TYPE, 7),
    ]
    assert found.triples == 9


def child_for(job):
    said = []
    folder = Path(job.folder)
    return SimpleNamespace(
        job=job,
        folder=folder,
        said=said,
        send=said.append,
        report=lambda stage, done=None: stage in said or said.append(stage),
        working_on=lambda name: work_folder(folder, name),
    )


def test_the_worker_tells_each_stage_and_does_no_work_twice(turtle, tmp_path):
    (tmp_path / "part.ttl").write_text("")
    file = turtle(f":g {{ :o a <{OWL}Ontology> ; <{OWL}imports> <part.ttl> }} :h {{ :a :p 1 }}", "g.trig")
    (folder := tmp_path / "cache").mkdir()
    inputs = [Input(str(file), base_iri=file.as_uri(), graphs=(EX + "g",))]
    job = Job(inputs, file_fingerprint([str(file)]), str(folder), "", 400, with_outlines=True)
    analysis.analyse(child := child_for(job))
    reading, outline, *rest = child.said
    assert (reading, type(outline), rest) == ("reading", Progress, ["encoding", "profiling", Written()])
    summary = msgspec.json.decode((folder / SUMMARY_FILE).read_bytes(), type=Summary)
    assert (outline.outline.triples, summary.graphs) == (2, [NamedGraph(EX + "g", 2), NamedGraph(EX + "h")])
    assert "part.ttl" in (folder / CONSULTED_FILE).read_text()
    for stages in (["indexing"], []):
        analysis._analyse_and_tell(child := child_for(replace(job, with_index=True)))
        assert (child.said, (folder / INDEX_FILE).exists()) == (
            [Written(), *stages, Written(is_last=True)],
            True,
        )


def test_files_that_changed_while_they_were_read_leave_nothing_in_the_cache(turtle, tmp_path):
    job = Job([Input(str(turtle(":a :p 1 .")))], "an earlier state", str(tmp_path), "", 400)
    with pytest.raises(BadInput, match="The files changed"):
        with_columns(child := child_for(job), [(job, "reading")], print)
    assert ((tmp_path / COLUMNS_FILE).exists(), child.said) == (False, ["reading", "encoding"])
