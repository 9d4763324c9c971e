import random
import subprocess

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import EX, PREFIXES, shared
from tests.curation.conftest import BOATS
from tests.support.http import oxigraph_behind
from triplescope.grounding.curation.comparison.blank_nodes import unmatched_triples
from triplescope.grounding.curation.comparison.operation import compare
from triplescope.grounding.curation.comparison.passages import changed_parts
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.model.terms import iri, literal

BAKING = """:Baking a owl:Class ; rdfs:label "baking" ; :steps ( "mix" "prove" "bake" ) ;
  rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :output ; owl:someValuesFrom :Loaf ] ,
    [ a owl:Restriction ; owl:onProperty :input ; owl:someValuesFrom :Flour ] .
:Loaf rdfs:label "loaf" . :Bun rdfs:label "bun" . :output rdfs:label "has output" ."""


def test_each_kind_of_change_is_told_by_label(cli, as_json, graph):
    old = graph(BOATS + ':raft a skos:Concept ; skos:prefLabel "raft"@en . :boat :hulls 1 .', "old.ttl")
    text = BOATS.replace('"punt"@en', '"flatboat"@en').replace(
        '"Ketsch"@de ; skos:broader :boat', '"Ketsch"@de ; skos:broader :punt'
    )
    new = graph(
        text + ':dory a skos:Concept ; skos:prefLabel "dory"@en . :boat :hulls 2 ; owl:deprecated true .'
    )
    found = as_json("compare", old, new)
    assert (found["status"], found["added"], found["removed"]) == (1, 6, 5)
    assert [(e["label"], e["change"], e["kinds"]) for e in found["entities"]] == [
        ("boat", "changed", ["deprecated", "value"]),
        ("dory", "added", ["added"]),
        ("flatboat", "changed", ["relabelled"]),
        ("ketch", "changed", ["moved"]),
        ("raft", "removed", ["removed"]),
    ]
    out = cli("compare", old, new).out
    assert "skos:broader boat → flatboat" in out and ":hulls 1 → 2" in out and "new, with 1" in out


def test_another_syntax_order_and_blank_labels_are_no_change(cli, graph, tmp_path):
    quads = list(ox.parse(path=(old := graph(BAKING))))
    random.Random(1).shuffle(quads)
    ox.serialize(quads + quads[:3], tmp_path / "new.rdf", ox.RdfFormat.RDF_XML)
    ran = cli("compare", old, tmp_path / "new.rdf")
    assert (ran.status, "the same triples" in ran.out) == (0, True)


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (":Loaf ]", ":Bun ]", "(has output some loaf) → (has output some bun)"),
        ('"mix" "prove"', '"prove" "mix"', '("mix", "prove", "bake") → ("prove", "mix", "bake")'),
    ],
)
def test_a_restriction_or_a_list_is_one_change_to_its_owner(cli, as_json, graph, before, after, said):
    versions = graph(BAKING, "old.ttl"), graph(BAKING.replace(before, after))
    [entity] = as_json("compare", *versions)["entities"]
    assert (entity["iri"], len(entity["differences"])) == (EX + "Baking", 1)
    assert said in cli("compare", *versions).out


def canonical(quads):
    dataset = ox.Dataset(
        ox.Quad(ox.BlankNode(s[2:]), ox.NamedNode(EX + p), ox.BlankNode(o[2:])) for s, p, o, _ in quads
    )
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


NODES = st.sampled_from([f"_:n{n}" for n in range(5)])
BLANK_GRAPHS = st.sets(st.tuples(NODES, st.sampled_from("pq"), NODES, st.just("")), max_size=6)


@given(BLANK_GRAPHS, BLANK_GRAPHS, st.permutations(range(5)))
def test_blank_nodes_match_just_when_the_graphs_are_isomorphic(first, second, order):
    renamed = [(f"_:m{order[int(s[-1])]}", p, f"_:m{order[int(o[-1])]}", g) for s, p, o, g in first]
    assert unmatched_triples(first, renamed) == ([], [])
    assert (unmatched_triples(first, second) == ([], [])) == (canonical(first) == canonical(second))


def rings(*sizes):
    """Rings of blank nodes round one hub. Every node on them looks like every other."""
    quads = []
    for ring, size in enumerate(sizes):
        for n in range(size):
            quads.append((f"_:r{ring}n{n}", "next", f"_:r{ring}n{(n + 1) % size}", ""))
            quads.append(("_:hub", "has", f"_:r{ring}n{n}", ""))
    return quads


def test_large_regular_structures_are_told_apart():
    assert unmatched_triples(rings(30, 40), rings(40, 30)) == ([], [])
    assert unmatched_triples(rings(30, 40), rings(35, 35)) == (rings(30, 40), rings(35, 35))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (':a :tel "+47 202 66 2000" .', ':a :tel "+47 205 66 2007" .'),
        ("_:g { :a :p 1, 2 } _:h { :a :p 3 }", "_:g { :a :p 1 } _:h { :a :p 2, 3 }"),
        (":g { :a :p 1 } :h { :a :p 2 }", ":g { :a :p 2 } :h { :a :p 1 }"),
        ("_:g { _:x :p _:y } _:x :q 1 .", "_:g { _:y :p _:x } _:x :q 1 ."),
        (":a :says <<( _:x :p _:x )>> .", ":a :says <<( _:x :p _:y )>> ."),
        (':a :says <<( :b :p "see _:a1" )>> .', ':a :says <<( :b :p "see _:a2" )>> .'),
    ],
)
def test_no_change_hides_in_a_graph_name_or_a_triple_term(cli, graph, before, after):
    old = graph(before, "old.trig")
    assert [cli("compare", old, graph(text, "new.trig")).status for text in (before, after)] == [0, 1]


def test_the_patch_turns_the_old_version_into_the_new(cli, graph, tmp_path):
    old, new = graph(BOATS, "old.ttl"), graph(BOATS.replace('"Boot"', '"Kahn \\"klein\\"\\n"'))
    cli("compare", old, new, "-o", tmp_path / "change.rdfp")
    first, *lines, last = (tmp_path / "change.rdfp").read_text().splitlines()
    quads = set(ox.parse(path=old))
    for line in lines:
        (quads.add if line[0] == "A" else quads.remove)(*ox.parse(line[2:], ox.RdfFormat.N_QUADS))
    assert (first, last, quads) == ("TX .", "TC .", set(ox.parse(path=new)))


def test_a_patch_adds_blank_nodes_of_its_own(cli, graph):
    old = graph(":g { :a :p 1 }", "old.trig")
    new = graph(BAKING + ":g { :a :p 1, 2 } _:g { :a :says <<( _:g :p 1 )>> }", "new.trig")
    first, second = (cli("compare", old, new, "--format", "patch").out.splitlines()[1:-1] for _ in "12")
    assert {line[0] for line in first} == {"A"}
    added = ox.parse("\n".join(line[2:] for line in first), ox.RdfFormat.N_QUADS)
    patched, wanted = ox.Dataset([*ox.parse(path=old), *added]), ox.Dataset(ox.parse(path=new))
    for dataset in (patched, wanted):
        dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    assert set(patched) == set(wanted)
    assert not any("_:" in line for line in set(first) & set(second))


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (BAKING, BAKING.replace(":Loaf ]", ":Bun ]"), "delete 4 triples with blank nodes"),
        (":g { :a :p 1, 2 }", ":a :p 1 .", "only the old version has named graphs"),
    ],
)
def test_a_patch_that_would_not_apply_is_refused(cli, graph, tmp_path, before, after, reason):
    ran = cli("compare", graph(before, "old.trig"), graph(after), "-o", tmp_path / "change.rdfp")
    assert (ran.status, reason in ran.err, (tmp_path / "change.rdfp").exists()) == (2, True, False)


@pytest.mark.parametrize("space", [" ", ""])
def test_the_changed_words_of_a_long_text_are_shown(cli, graph, space):
    words = [f"w{n}" for n in range(1_500)]
    old = space.join([*words[:700], "A toll", *words[700:900], "north", *words[900:]])
    new = old.replace("A toll", "No toll").replace("north", "south")
    versions = graph(f':a :rule "{old}"@en .', "old.ttl"), graph(f':a :rule "{new}"@en .')
    for name in ("text", "markdown"):
        out = cli("compare", *versions, "--format", name).out
        assert all(f"w699{space}{start} toll{space}w700" in out for start in ("A", "No")) and len(out) < 999
        assert all(f"w899{space}{side}{space}w900" in out for side in ("north", "south"))
    assert new in cli("compare", *versions, "--format", "csv").out


def test_a_passage_is_marked_only_where_the_text_goes_on():
    middle = " ".join(f"w{n}" for n in range(60))
    old, new = changed_parts([literal(f"A {middle} yes")], [literal(f"B {middle} no")], 160)
    assert old == [literal("A w0 w1 w2 w3 w4 w5 …"), " ", literal("…w54 w55 w56 w57 w58 w59 yes")]
    assert new == [literal("B w0 w1 w2 w3 w4 w5 …"), " ", literal("…w54 w55 w56 w57 w58 w59 no")]
    many = changed_parts([literal(f"A {middle} " * 7)], [literal(f"B {middle} " * 7)], 160)[0]
    assert (len(many), many[-1]) == (10, " and 2 more passages")
    filler = "So it goes. " * 900
    old, new = changed_parts([literal(f"{filler}A {filler}")], [literal(f"{filler}B {filler}")], 160)
    assert new == [literal("…So it goes. So it goes. B So it goes. So it goes. …")]
    for short in ([literal("a b c d e f g h i")], [iri(EX + middle)]):
        assert changed_parts(short, [literal("a b c d e f g h j")], 160)[0] == short


def test_values_are_paired_by_likeness_and_an_entity_comes_with_its_classes(cli, as_json, graph):
    text = """:a :rule [ a :R ; :at {0} ; :on :x ], [ a :R ; :at {1} ; :on :y ] ;
        :note "{0}"@de, "{1}"@en . :e{0} a :Kind, [] . [] :code "c" ; rdfs:label "loose {0}" ."""
    versions = graph(text.format(1, 9), "old.ttl"), graph(text.format(2, 0))
    entities = {entity["iri"]: entity for entity in as_json("compare", *versions)["entities"]}
    assert entities[EX + "e1"]["classes"] == entities[EX + "e2"]["classes"] == [EX + "Kind"]
    out = cli("compare", *versions).out
    assert '"1"@de → "2"@de' in out and '"9"@en → "0"@en' in out
    assert ":at 1] → [" in out and ":at 9] → [" in out and ":on" not in out
    assert {entities[node]["label"] for node in ("_:b1", "_:b2")} == {"loose 1", "loose 2"}


def test_rows_and_the_rest_are_counted_in_entities(cli, graph):
    old, new = ("".join(f":e{n} :a {v} ; :b {v} ; :c {v} ." for n in range(5)) for v in (1, 2))
    lines = cli("compare", graph(old, "old.ttl"), graph(new), "--rows", 2).out.splitlines()
    assert (sum("1 → 2" in line for line in lines), lines[-1]) == (6, "  and 3 more")


def test_only_one_namespace(cli, as_json, graph):
    text = """:a :p {0} ; :q [ :r {0} ] . obo:a :p {0} ; :q [ :r {0} ], [ :r :a ] ; :s{0} 1 . dct:a :p 0 .
        [] owl:members (:a :b{0}) . [] owl:members (obo:a obo:b{0}) .
        [] owl:annotatedSource obo:a ; owl:annotatedTarget :a ; obo:note{0} 1 ."""
    versions = graph(text.format(1), "old.ttl"), graph(text.format(2))
    for namespace in (":", EX, f"<{EX}>"):
        found = as_json("compare", *versions, "--namespace", namespace)
        assert (found["status"], found["added"], found["removed"]) == (1, 8, 8)
        assert {entity["iri"] for entity in found["entities"]} == {EX + "a", "_:b1", "_:b2"}
        assert {entry["iri"] for entry in found["properties"]} == {EX + "s1", EX + "s2"}
    ran = cli("compare", *versions, "--namespace", "dct")
    assert (ran.status, "in dct: the same triples" in ran.out) == (0, True)
    for wrong, said in (("typo", "has the prefix “typo”"), ("http://typo.example/", "describes a term in")):
        ran = cli("compare", *versions, "--namespace", wrong)
        assert (ran.status, said in ran.err) == (2, True)


def test_a_file_against_a_git_revision(cli, as_json, graph, tmp_path, monkeypatch):
    file = graph(BOATS + "<#local> :at <sub/a> .")
    for command in ("init -q", "add graph.ttl", "-c user.name=t -c user.email=t@e.example commit -qm one"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    assert cli("compare", "HEAD", file).status == 0
    graph(BOATS + "<#local> :at <sub/a> . :boat :hulls 1 .")
    monkeypatch.chdir(tmp_path)
    for old in ("HEAD", "HEAD:graph.ttl"):
        assert [entity["label"] for entity in as_json("compare", old, file)["entities"]] == ["boat"]
    ran = cli("compare", "v9", file)
    assert (ran.status, "Nor is it a revision" in ran.err) == (2, True)


def test_a_syntax_error_in_a_revision_is_named_by_that_revision(cli, graph, tmp_path):
    file = graph(":a :p .")
    for command in ("init -q", "add graph.ttl", "-c user.name=t -c user.email=t@e.example commit -qm one"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    graph(BOATS)
    assert "HEAD, line" in cli("compare", "HEAD", file).err


async def test_a_version_of_several_sources_is_compared_whole(graph, source_of, serve):
    old = [spec_for(str(graph(":a :p 1 . :b :p 2 .", "old.ttl")))]
    places = graph(":a :p 1 ."), serve(oxigraph_behind(PREFIXES + ":b :p 2 . :c :p 3 .")).url
    new = [spec_for(str(place)) for place in places]
    found = await compare("old", source_of(*places), new, lambda _: old, Environment())
    assert (found.added, found.removed) == (1, 0)


def test_a_blank_graph_name_tells_quads_apart(as_json, graph):
    text = "_:g {{ _:a :p _:b }} _:h {{ _:b :q _:a }} _:{} :size 1 ; :of _:a . _:{} :size 2 ; :of _:a ."
    old, new = graph(text.format("g", "h"), "old.trig"), graph(text.format("h", "g"), "new.trig")
    assert as_json("compare", old, new)["added"] > 0


def test_a_folder_against_an_endpoint(as_json, graph, oxigraph, tmp_path):
    (tmp_path / "old").mkdir()
    graph(BOATS, "old/a.ttl"), graph(":boat :hulls 1 .", "old/b.ttl")
    found = as_json("compare", tmp_path / "old", oxigraph(graph(BOATS)))
    assert (found["added"], found["removed"]) == (0, 1)


def test_two_releases_of_a_real_thesaurus(as_json):
    folder = shared("data/real/physh")
    found = as_json("compare", folder / "physh-2.6.ttl", folder / "physh-2.7.ttl")
    kinds = [kind for entity in found["entities"] for kind in entity["kinds"]]
    assert (found["added"], found["removed"], kinds.count("added"), kinds.count("relabelled")) == (
        240,
        15,
        40,
        3,
    )
