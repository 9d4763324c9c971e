"""The comparison's worker, run in this process, on versions whose differences are counted by hand."""

from itertools import permutations
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pyoxigraph as ox
import pytest
from msgspec.structs import replace

from tests.conftest import EX, PREFIXES
from tests.curation.conftest import NAMESPACES
from tests.curation.test_compare_wording import facts, words
from triplescope.grounding.common.cache import COLUMNS_FILE
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.comparison import blank_nodes, shared_text, worker
from triplescope.grounding.curation.comparison.blank_nodes import relabelled, unmatched_triples
from triplescope.grounding.curation.comparison.operation import CompareTask
from triplescope.grounding.model.vocabulary import OWL, RDF, RDF_TYPE, RDFS
from triplescope.grounding.model.worker_messages import Input, Job

HEAD = PREFIXES + NAMESPACES


def job_for(file, is_large=False):
    (cache := file.with_name(f"{file.name}-cache")).mkdir(exist_ok=True)
    return Job([Input(str(file), base_iri=file.as_uri())], "", str(cache), "", 400, on_disk=is_large)


@pytest.fixture
def stages():
    return []


@pytest.fixture
def compared(tmp_path, stages):
    def run(old, new, *, is_large=False, patch=False, namespace="", suffix="trig"):
        jobs = []
        for side, text in (("old", old), ("new", new)):
            (tmp_path / side).mkdir()
            (file := tmp_path / side / f"{side}.{suffix}").write_text(
                HEAD + text if suffix == "trig" else text
            )
            jobs.append(job_for(file, is_large))
        child = SimpleNamespace(
            job=Job([], "", str(tmp_path), "", 400), report=lambda stage, done=None: stages.append(stage)
        )
        task = CompareTask(jobs[0], jobs[old != new], "en", patch, namespace)
        return worker.compare(task, child, tmp_path)

    return run


def told(entities):
    return [
        (one.iri.removeprefix(EX), one.change, [f"{words(d.old)}>{words(d.new)}" for d in one.differences])
        for one in entities
    ]


def counts(entries):
    return [(entry.iri.removeprefix(EX), entry.old, entry.new) for entry in entries]


STAYS = """:Tug rdfs:label "tug" . :to rdfs:label "bound for" . :oslo rdfs:label "Oslo" .
:a a :Ship ; :star [ :n 1 ] .
_:in :of :a ; :n 2 .
:a :deep [ :in [ :n 3 ] ] .
:g { :a :in 1 . :a :twice 1 }
:h { :a :twice 1 }
:z :z 0 .
"""


@pytest.mark.parametrize("is_large", [False, True], ids=["each whole", "read together"])
def test_every_part_of_a_report(compared, stages, is_large):
    old = """:b a :Ship, :Hulk, "no class" ; rdfs:label "Brig" .
        :a :to :cork ; :crew [ :age 30 ], [ :age 30 ] ; rdfs:label "Awk" .
        [] owl:annotatedSource :unsaid ; :note "old" .
        [] :n 7 ; rdfs:label :iri .
        :g { :a :moves 1 }
        """
    new = """:c a :Tug . :d a :Tug, :Ship . :e a :Ship, [] .
        :a :to :oslo ; :crew [ :age 30 ] ; rdfs:label "Auk" .
        :g { :c a :Tug }
        [] rdfs:label "Loose" ; a :Note .
        :h { :a :moves 1 }
        """
    found = compared(STAYS + old, STAYS + new, is_large=is_large)
    assert ("reading the old version" not in stages, stages[-2:]) == (is_large, ["comparing", "describing"])
    assert (found.removed, found.added) == (13, 11)
    assert counts(found.classes) == [("Tug", 0, 2), ("Hulk", 1, 0), ("Note", 0, 1), ("Ship", 2, 3)]
    assert counts(found.properties) == [
        ("note", 1, 0),
        (OWL + "annotatedSource", 1, 0),
        (RDF_TYPE, 4, 8),
        ("age", 2, 1),
        ("crew", 2, 1),
        ("n", 4, 3),
        (RDFS + "label", 6, 5),
    ]
    kinds = {one.iri.removeprefix(EX): (one.label, one.change, *one.kinds) for one in found.entities}
    assert kinds == {
        "a": ("Auk", "changed", "relabelled", "value"),
        "b": ("Brig", "removed", "removed"),
        **dict.fromkeys("cde", ("", "added", "added")),
        "unsaid": ("", "changed", "value"),
        "_:b1": ("", "removed", "removed"),
        "_:b2": ("Loose", "added", "added"),
    }
    loose = [one for one in found.entities if one.iri.startswith("_:")]
    assert [(one.classes, bool(one.differences[0].new)) for one in loose] == [
        ([EX + "Note"], True),
        ([], False),
    ]
    assert found.counts == {"relabelled": 1, "removed": 2, "added": 4, "value": 1}
    assert sorted(found.labels.values()) == ["Auk", "Brig", "Oslo", "bound for", "tug"]
    assert (found.remarks, found.gaps, found.notes, found.patch, found.prefixes[""]) == ([], [], None, "", EX)


def test_only_tangled_or_changed_blank_nodes_are_left_to_python(compared, monkeypatch):
    given = []

    def noting(old, new):
        given.extend([list(old), list(new)])
        return unmatched_triples(*given)

    monkeypatch.setattr(blank_nodes, "unmatched_triples", noting)
    found = compared(STAYS + ":a :out [] . _:g { _:n :m 1 }", STAYS + "[] :out :a . _:g { _:n :m 1 }")
    assert [sorted(quad[1].removeprefix(EX) for quad in side) for side in given] == [
        ["deep", "in", "m", "n", "out"]
    ] * 2
    assert (found.added, found.removed) == (1, 1)


def test_a_version_is_the_same_as_itself(compared, stages):
    found = compared(STAYS, STAYS, patch=True)
    assert (found.added, found.removed, found.patch, "describing" in stages) == (0, 0, "TX .\nTC .\n", False)


def test_relative_iris_follow_their_file_and_two_that_meet_count_once(compared, tmp_path):
    text = "<#it> :p <sub/a>, <> ."
    found = compared(f"{text} <{tmp_path.as_uri()}/new/new.trig#it> :p <sub/a> .", f"{text} <#it> :p 1 .")
    assert (found.added, found.removed, counts(found.properties)) == (1, 0, [("p", 2, 3)])


def test_only_one_file_on_each_side_has_a_base_that_may_differ(tmp_path):
    def bases(old, new):
        return worker._bases(CompareTask(*(Job(one, "", "", "", 0) for one in (old, new)), "", False, ""))

    file, folder, dump = Input("/v1/g.ttl"), Input(str(tmp_path)), Input("/g.ttl", base_iri=EX + "g.ttl")
    assert bases([file], [folder]) == (
        "file:///v1/g.ttl",
        "file:///v1/",
        tmp_path.as_uri(),
        f"{tmp_path.as_uri()}/",
    )
    for other in ([dump], [file, folder]):
        assert (bases([file], other), bases(other, [file])) == (None, None)


@pytest.mark.parametrize(
    ("old", "new", "lines", "is_large"),
    [
        (":g { :a :p 'x' } :h { :a :p 'x' }", ":a :p 'x', 'y' .", ['A <a> <p> "y" .'], False),
        (":a :p 'x', 'y' .", ":g { :a :p 'x' } :h { :a :p 'x' }", ['D <a> <p> "y" .'], True),
    ],
)
def test_graphs_that_only_one_version_has_are_taken_as_one(compared, old, new, lines, is_large):
    found = compared(f":z :z 0 .\n{old}", f":z :z 0 .\n{new}", patch=True, is_large=is_large)
    assert found.patch.replace(EX, "").splitlines() == ["TX .", *lines, "TC ."]
    assert found.remarks == ["Only one version has named graphs, so they are compared as one graph."]
    assert [abs(entry.new - entry.old) for entry in found.properties] == [1]


def test_a_bulk_change_is_of_the_smallest_class_that_all_have(compared):
    def version(status):
        ships = "".join(
            f":s{n} a :Craft, :Ship, :Vessel, [], 'A' ; :status '{status}' .\n" for n in range(10)
        )
        most = "".join(f":s{n} a :Barge . :s{n} :like :Ark ." for n in range(9))
        return f"{ships} {most} :s9 :like :Ark . :raft a :Craft, :Barge . :Ship rdfs:label 'boat' ."

    found = compared(version("draft") + ":s0 :size 1 .", version("final"), is_large=True)
    [bulk] = found.notes.bulk
    assert (bulk.count, bulk.class_iri, found.labels) == (10, EX + "Ship", {EX + "Ship": "boat"})
    assert (told(found.notes.entities), found.notes.counts) == ([("s0", "changed", ["1>"])], {"value": 1})
    assert (counts(found.notes.properties), found.notes.moves) == ([("size", 1, 0)], [])


def test_a_move_is_told_by_what_no_other_triple_still_uses(compared):
    def version(space, more):
        links = ", ".join(f"<http://{space}.example/{name}>" for name in "abc")
        return f":x :sees {links} . :y :sees <http://old.example/c> . [] :n {more} ."

    found = compared(version("old", 1), version("new", 2), is_large=True)
    assert [(move.old, move.terms) for move in found.notes.moves] == [("http://old.example/", 2)]
    assert [(name, change) for name, change, _ in told(found.notes.entities)] == [
        ("_:b1", "removed"),
        ("_:b2", "added"),
        ("x", "changed"),
    ]


def test_a_prefix_stands_for_what_each_version_binds_it_to(compared):
    text = "@prefix v: <x:{0}/> . v:a v:p 1 ; a v:C . :b :p {0} ; a :C{0} ; :q [ :r {0} ] ."
    found = compared(text.format(1), text.format(2) + "v:a v:p [] .", namespace="v")
    assert (found.removed, found.added, found.namespace) == (2, 3, "v")
    assert [name for name, *_ in counts(found.classes)] == ["x:1/C", "x:2/C"]
    with pytest.raises(BadInput, match=rf"“{'v' * 79}…” \(they have a:, b:\)"):
        worker._namespaces("v" * 81, [{"b": EX}, {"a": EX}])
    with pytest.raises(BadInput, match="they have none"):
        worker._namespaces("v", [{}, {}])


def test_each_loose_list_that_was_reordered_is_told_once():
    def members(*names):
        return facts("", {OWL + "members": [f"<{name}>" for name in names]})[0]

    gone, come = [members(*"ab"), members(*"ab"), members("c")], [members(*"ba"), members("c")]
    found = list(worker._ownerless(gone, come, frozenset()))
    assert [(one.iri, *one.kinds) for one in found] == [("_:b1", "reordered"), ("_:b2", "removed")]


def random_quads(chance):
    def node():
        return f"_:n{chance.randrange(3)}"

    def value():
        return chance.choice([node(), node(), '"_:n1"', f"<<( {node()} <p> {node()} )>>"])

    return {(node(), "p", value(), chance.choice(["", "", node()])) for _ in range(chance.randint(1, 3))}


def test_quads_match_just_when_some_relabelling_makes_them_equal():
    def relabellings(quads):
        for order in permutations(["_:n0", "_:n1", "_:n2"]):
            yield {tuple(relabelled(term, lambda old, o=order: o[int(old[-1])]) for term in q) for q in quads}

    chance = Random(0)
    graphs = [random_quads(chance) for _ in range(45)]
    for first in graphs:
        same = list(relabellings(first))
        for second in (*graphs, *same):
            assert (unmatched_triples(first, second) == ([], [])) == (second in same), (first, second)


def test_alike_components_are_paired_off_one_by_one():
    def pairs(*numbers):
        return [
            quad
            for n in numbers
            for quad in [(f"_:a{n}", "p", f"_:b{n}", ""), (f"_:b{n}", "p", f"_:a{n}", "")]
        ]

    assert tuple(map(len, unmatched_triples(pairs(1, 2, 3), pairs(4)))) == (4, 0)
    assert tuple(map(len, unmatched_triples(pairs(1), pairs(2, 3)))) == (0, 2)


def test_a_long_list_is_folded_and_never_refined(monkeypatch):
    def cells(name, last):
        rests = [(f"_:{name}{n}", RDF + "rest", f"_:{name}{n + 1}", "") for n in range(1_200)]
        return [*rests, (f"_:{name}1200", RDF + "first", last, "")]

    monkeypatch.delattr(blank_nodes, "_refined")
    assert unmatched_triples(cells("a", "<x>"), cells("b", "<x>")) == ([], [])
    assert tuple(map(len, unmatched_triples(cells("a", "<x>"), cells("b", "<y>")))) == (1_201, 1_201)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (b"PREFIX : <x:>\n:a :p 1 .\n:b :p 2 .\n:c", (b"PREFIX : <x:>\n:a :p 1 .\n", [b":b :p 2 "], b":c")),
        (b"@base <x:/> .\r\n<a> <p> 1 .\r\n", (b"@base <x:/> .\r\n", [b"<a> <p> 1 "], b"")),
        (
            b'<a> <p> 1 .\n<a> <p> """.\n""" .\n<b> <p> 2 .\n',
            (b"<a> <p> 1 .\n", [b'<a> <p> """.\n""" ', b"<b> <p> 2 "], b""),
        ),
        (b'<a> <p> 1 .\n<a> <p> """.\nopen', (b"<a> <p> 1 .\n", [], b'<a> <p> """.\nopen')),
        (b"<a> <p> 'imports' .\n", (b"<a> <p> 'imports' .\n", [], b"")),
        (b"<a> <http://www.w3.org/2002/07/owl#imports> <b> .\n", None),
        (b"<a> <p> 1 .\nPREFIX : <x:>", None),
    ],
)
def test_a_text_is_cut_after_its_last_directive_and_outside_long_strings(text, parts):
    found = shared_text._version(text, EX, is_turtle=True)
    assert (found and (found.head, found.statements, found.tail)) == parts
    assert not found or found.base == ("x:/" if b"@base" in text else EX)


def test_a_head_has_a_limit(monkeypatch):
    monkeypatch.setattr(shared_text, "_LONGEST_HEAD", 12)
    found = [shared_text._version(b"<a> <p> %d .\n" % n, EX, is_turtle=True) for n in (1, 10)]
    assert list(map(bool, found)) == [True, False]


def test_only_what_both_state_once_is_shared(tmp_path):
    def document(text, syntax=ox.RdfFormat.N_QUADS, is_converted=False):
        return SimpleNamespace(whole=lambda most: text, syntax=syntax, is_converted=is_converted, base_iri=EX)

    old, new = document(b"both\ntwice\ntwice\nold\nend"), document(b"new\ntwice\nboth\n")
    assert shared_text._write_documents(old, new, tmp_path, 99) == [{}, {}]
    written = [file.read_text().split() for file in sorted(tmp_path.glob("text-*"))]
    assert written == [["both"], ["twice", "twice", "old", "end"], ["new", "twice"]]
    turtle, xml = document(b"<a> <p> 1 .\n", ox.RdfFormat.TRIG), document(b"", ox.RdfFormat.RDF_XML)
    for pair in (
        (new, turtle),
        (xml, xml),
        (new, document(b"", is_converted=True)),
        (turtle, document(b"@base <x:> .\n", ox.RdfFormat.TRIG)),
        (turtle, document(b"BASE <x:>", ox.RdfFormat.TRIG)),
    ):
        assert [shared_text._write_documents(*two, tmp_path, 99) for two in (pair, pair[::-1])] == [
            None,
            None,
        ]


def test_only_a_large_file_that_is_not_in_the_cache_is_read_with_another(turtle, tmp_path):
    job = job_for(turtle(""), is_large=True)
    [file] = job.inputs
    assert shared_text._is_new_large_file(job)
    assert shared_text.read_together(None, (job, replace(job, on_disk=False)), None) is None
    for inputs in ([file, file], [Input(str(tmp_path))], [replace(file, graphs=(EX,))]):
        assert not shared_text._is_new_large_file(replace(job, inputs=inputs))
    Path(job.folder, COLUMNS_FILE).touch()
    assert not shared_text._is_new_large_file(job)
