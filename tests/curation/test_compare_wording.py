"""How a comparison pairs, names and groups what changed, part by part and at each threshold."""

import pytest
from msgspec.structs import replace

from tests.conftest import EX
from triplescope.grounding.curation.comparison import entities, structures
from triplescope.grounding.curation.comparison.bulk import in_bulk
from triplescope.grounding.curation.comparison.entities import Delta, change_of
from triplescope.grounding.curation.comparison.notes import in_order
from triplescope.grounding.curation.comparison.operation import _name
from triplescope.grounding.curation.comparison.passages import changed_parts
from triplescope.grounding.curation.comparison.renames import find_renames
from triplescope.grounding.curation.comparison.wording import bulk_in_words, told_apart
from triplescope.grounding.curation.model import EntityChange, NamespaceMove, TermCount
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.structures import ELIDED, Structure
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE, RDFS

LABEL, PARENT = RDFS + "label", RDFS + "subClassOf"


def value(given):
    """A list is an RDF list, a dict a blank node, and a text a term in N-Triples."""
    if isinstance(given, list):
        return Structure(items=tuple(map(value, given)))
    if isinstance(given, dict):
        return Structure(facts=tuple(sorted((name, value(inner)) for name, inner in given.items())))
    return Structure(given)


def facts(name, *values, graph=""):
    return [(name, value(one), graph) for one in values]


def changed(gone, come, name="x"):
    return change_of(name, gone, come, True, True, {LABEL})


def words(parts):
    return "".join(part.value if isinstance(part, Term) else part for part in parts)


@pytest.mark.parametrize(
    ("name", "old", "new", "kind"),
    [
        (LABEL, ['"a"'], ['"b"'], "relabelled"),
        (LABEL, ['"a"@en'], ['"a"@de'], "value"),
        (LABEL, ["<a>"], ["<b>"], "relabelled"),
        (LABEL, [{"p": '"a"'}], [{"p": '"b"'}], "relabelled"),
        (LABEL, [], ['"b"'], "value"),
        ("note", ['"a"'], ['"b"'], "value"),
        (PARENT, ["<a>"], [], "moved"),
        (PARENT, [{"p": "<a>"}], [], "value"),
        ("link", ["<a>"], ["<b>"], "value"),
        (OWL + "deprecated", ['"false"'], ['"TRUE"'], "deprecated"),
        (OWL + "deprecated", ['"true"'], ['"false"'], "value"),
        ("note", [], ['"true"'], "value"),
        (RDF_TYPE, [], [f"<{OWL}DeprecatedClass>"], "deprecated"),
        ("link", [], [f"<{OWL}DeprecatedClass>"], "value"),
        (OWL + "oneOf", [["<a>", "<b>"]], [["<b>", "<a>"]], "reordered"),
        ("steps", [["<a>", "<b>"]], [["<b>", "<a>"]], "value"),
    ],
)
def test_the_kind_of_a_change(name, old, new, kind):
    assert changed(facts(name, *old), facts(name, *new)).kinds == [kind]


def test_an_entity_s_differences_are_paired_ranked_and_counted(monkeypatch):
    gone = facts("note", '"a"@de', '"b"@en', "<c>", '"same"', graph="<g>") + facts(LABEL, '"x"')
    come = facts("note", '"A"@en', '"B"@de', '"C"@fr', '"same"', graph="<g>") + facts(LABEL, '"y"')
    found = [(words(one.old), words(one.new), one.graph) for one in changed(gone, come).differences]
    assert found == [("x", "y", ""), ("a", "B", "g"), ("b", "A", "g"), ("c", "", "g"), ("", "C", "g")]
    monkeypatch.setattr(entities, "MAX_DIFFERENCES", 2)
    assert (len(changed(gone, come).differences), changed(gone, come).omitted) == (2, 3)
    assert changed(gone, gone) is None
    sets = [{OWL + "oneOf": ["<a>", "<b>"]}, "<z>"], [{OWL + "oneOf": ["<b>", "<a>"]}, '"z"']
    told = changed(*(facts("p", *side) for side in sets)).differences
    assert [(one.kind, bool(one.old), bool(one.new)) for one in told] == [
        ("value", True, True),
        ("reordered", True, True),
    ]
    typed = facts(RDF_TYPE, "<B>", "<A>", '"text"') + facts("p", "<C>")
    assert change_of("x", typed, [], True, False, ()) == EntityChange(
        "x", "", "removed", ["removed"], ["A", "B"]
    )


@pytest.mark.parametrize(
    ("old", "new", "score"),
    [
        ("<a>", "<b>", 1),
        ('"a"^^<x>', '"b"', 1),
        ('"a"', "<a>", 0),
        ("<a>", {"p": "<a>"}, 0),
        (["<a>"], "<a>", 0),
        (["<a>", "<b>", "<c>"], ["<b>", "<a>"], 3),
        ({"p": "<a>", "q": "<b>"}, {"p": "<a>", "q": "<c>"}, 3),
        ({"p": "<a>", "q": "<b>"}, {"p": "<a>"}, 2),
        ({RDF_TYPE: "<A>", "p": "<a>"}, {RDF_TYPE: "<A>", "q": "<a>"}, 0),
    ],
)
def test_how_alike_two_values_are(old, new, score):
    assert structures.likeness(value(old), value(new)) == score


def test_what_two_blank_nodes_share_is_left_out():
    old, new = ({"a": '"1"', "b": {"c": text}} for text in ('"2"', '"3"'))
    _, shown = structures.without_shared_parts(value(old), value(new))
    assert shown.facts == (("", ELIDED), ("b", value({"c": '"3"'})))
    old, new = ({"b": {"c": text, "d": '"0"'}} for text in ('"2"', '"3"'))
    _, shown = structures.without_shared_parts(value(old), value(new))
    assert shown.facts == (("b", Structure(facts=(("", ELIDED), ("c", value('"3"'))))),)
    restrictions = [value({OWL + "onProperty": "<p>", OWL + "someValuesFrom": one}) for one in ("<A>", "<B>")]
    assert list(structures.without_shared_parts(*restrictions)) == restrictions


def test_each_blank_node_is_folded_into_its_owner():
    source = OWL + "annotatedSource"
    owned = [("<a>", "p", "_:1", "<g>"), ("_:1", "q", '"1"', "<g>")]
    axiom = [("_:3", "q", '"3"', "_:g"), ("_:2", source, "<b>", "_:g"), ("_:2", "r", "_:3", "_:g")]
    loose = [("_:4", "q", "<c>", ""), ("_:4", "t", "<<( _:4 <p> <o> )>>", "")]
    assert list(structures.statements([*owned, *axiom, *loose])) == [
        ("<a>", "p", value({"q": '"1"'}), "<g>"),
        ("<b>", source, value({"r": {"q": '"3"'}}), "_:"),
        ("", "", value({"q": "<c>", "t": "<<( _:b <p> <o> )>>"}), ""),
    ]
    for start, kept in (("<a", owned), ("<b", axiom), ("<c", loose), ("<g", [])):
        assert structures.about([*owned, *axiom, *loose], (start,)) == kept


def bulk_of(count, name, old, new, graph="", class_iri=""):
    def side(texts, n):
        return facts(name, *(text.format(n=n) for text in texts), graph=graph)

    changes = [changed(side(old, n), side(new, n), f"e{n}") for n in range(count)]
    bulk, rest = in_bulk(changes, {LABEL}, lambda iris: class_iri)
    assert len(rest) == (0 if bulk else count)
    return "".join(words(bulk_in_words(one, {EX + "Q1": "ferry"})) for one in bulk)


@pytest.mark.parametrize(
    ("fewest", "change", "said"),
    [
        (10, ("p", [], ['"x"']), "gained p x"),
        (10, ("p", ["<x>"], [], "<g>"), "lost p in g x"),
        (10, ("p", ['"a"'], ['"b"']), "changed p from a to b"),
        (10, ("p", ['"{n}"@en'], ['"{n}"^^<t>']), "kept the text of p, which went from @en to t"),
        (10, ("p", ['"{n}"^^<t>'], ['"1{n}"^^<t>']), "changed a value of p"),
        (10, ("p", ["<{n}>"], ["<1{n}>"]), "changed a value of p"),
        (50, ("p", ['"{n}"@it'], ['"1{n}"@it']), "changed an Italian value of p"),
        (10, (LABEL, ['"{n}"@cy'], []), f"lost a label ({LABEL}), in @cy"),
        (10, (OWL + "annotatedSource", [], ["<{n}>"]), "gained an annotation on one of their triples"),
    ],
)
def test_a_bulk_change_needs_enough_entities(fewest, change, said):
    assert (bulk_of(fewest - 1, *change), bulk_of(fewest, *change)) == ("", f"{fewest} entities {said}")


def test_a_bulk_change_names_its_class_and_leaves_the_other_changes():
    plurals = {"Box": "boxes", "Day": "days", "Series": "series", "Q1": "ferries", "Q2": "entities"}
    for name, plural in plurals.items():
        assert bulk_of(10, "p", [], ['"x"'], class_iri=EX + name) == f"10 {plural} gained p x"
    others = [facts(PARENT, "<a>"), facts("r", '"1"'), *[facts("q", '"y"')] * 11]
    changes = [changed([], facts("p", '"x"') + more, f"e{n}") for n, more in enumerate(others)]
    bulk, rest = in_bulk(changes, (), lambda iris: "")
    assert [(one.count, one.difference.property, one.entities[0].omitted) for one in bulk] == [
        (13, "p", 0),
        (11, "q", 0),
    ]
    assert [(one.kinds, len(one.differences)) for one in rest] == [(["moved"], 1), (["value"], 1)]


def test_entities_go_by_label_and_namesakes_are_told_apart():
    labels = {EX + "a": "Yawl", EX + "b": "yawl", EX + "c": "brig"}
    found = in_order([EntityChange(EX + name, "", "added", []) for name in "0bac"], labels)
    assert [one.iri[-1] for one in found] == list("cab0")
    a, b, c = (iri(EX + name) for name in "abc")
    labels[EX + "a"] = "yawl"
    assert told_apart([a, " or ", c], [b, " or ", c], labels) == [a, " <a>", " or ", c]
    assert (told_apart([a, b], [b], labels), told_apart([c], [b], labels)) == ([a, b], [c])


def test_a_version_is_named_with_its_folder_only_if_that_tells_it_apart(tmp_path):
    old, new, other = (SourceSpec("", str(tmp_path / name)) for name in ("1/g.ttl", "2/g.ttl", "2/h.ttl"))
    assert (_name([old], [new, other]), _name([old, new], [other])) == ("1/g.ttl", "g.ttl + g.ttl")
    assert _name([SourceSpec("lab", "http://127.0.0.1/sparql")], [old]) == "lab"


def test_a_long_text_shows_five_passages_and_counts_the_rest():
    def shown(places, size=200, longest=50):
        old = [f"w{n}" for n in range(size)]
        new = [word.upper() if n in places else word for n, word in enumerate(old)]
        return words(changed_parts([literal(" ".join(old))], [literal(" ".join(new))], longest)[1])

    assert "…" not in shown({7}, 15, 49)
    assert shown({7}, 15, 48) == "…w1 w2 w3 w4 w5 w6 W7 w8 w9 w10 w11 w12 w13 …"
    assert shown({6}, 13, 9) == "w0 w1 w2 w3 w4 w5 W6 w7 w8 w9 w10 w11 w12"
    five, seven = shown(range(20, 120, 20)), shown(range(20, 160, 20))
    assert (five.count("W"), five.endswith("w106 …"), seven) == (5, True, f"{five} and 2 more passages")
    assert shown({9, 500, 1_500}, 2_000).count("W") == 1
    assert shown({9, 500}, 2_000).count("W") == 2
    assert changed_parts([iri("a" * 9)], [iri("b" * 9)], 5) == ([iri("a" * 9)], [iri("b" * 9)])


def renames(old, new, properties=(), elsewhere=()):
    """Each version has the facts of its subjects."""
    deltas = [
        Delta(name, old.get(name, []), new.get(name, []), name in old, name in new) for name in old | new
    ]
    return find_renames(deltas, properties, {LABEL}, lambda side, iris: set(elsewhere) & set(iris))


OLD, NEW = "http://old.example/v/", "https://new.example/terms/v/"


def test_a_namespace_has_moved_if_half_of_its_terms_are_the_same():
    def moves(same, others):
        def version(namespace):
            kept = {f"{namespace}{n}a": facts("p", f'"{n}"') for n in range(same)}
            return kept | {f"{namespace}{n}b": facts("p", f'"{namespace}"') for n in range(others)}

        return renames(version(OLD), version(NEW)).moves

    assert (moves(1, 0), moves(1, 2)) == ([], [])
    assert (moves(1, 1), moves(9, 0)) == ([NamespaceMove(OLD, NEW, 2)], [NamespaceMove(OLD, NEW, 9)])


@pytest.mark.parametrize(("lost", "name", "count"), [(1, "p", 1), (2, "p", 0), (9, LABEL, 1)])
def test_a_moved_term_keeps_its_name_or_nine_triples_in_ten(lost, name, count):
    said = facts(name, '"0"') + facts("p", *(f'"{n}"' for n in range(1, 10)))
    found = renames({OLD + n: said for n in "ab"}, {NEW + n: said[: 10 - lost] for n in "ab"})
    assert len(found.moves) == count


def test_a_move_reaches_into_lists_blank_nodes_and_graph_names_but_not_terms_that_stay():
    def version(namespace):
        nested = [f"<{namespace}a>", {f"{namespace}b": f"<{namespace}c>", "q": '"text"'}]
        return {EX + "x": facts("p", nested, graph=f"<{namespace}g>")}

    found = renames(version(OLD), version(NEW))
    assert found.new_names == {OLD + name: NEW + name for name in "abcg"}
    assert [(one.gone == one.come, one.was_there, one.is_there) for one in found.deltas] == [(True,) * 3]
    for namespace in (OLD, NEW):
        assert not renames(version(OLD), version(NEW), elsewhere=[namespace + name for name in "abc"]).moves


@pytest.mark.parametrize(
    ("had", "kept", "is_renamed"), [(10, 9, True), (10, 8, False), (2, 2, True), (1, 1, False)]
)
def test_a_property_is_renamed_if_it_keeps_nine_links_in_ten(had, kept, is_renamed):
    old, new = (
        {"x": facts(name, *(f"<{n}>" for n in range(count)))} for name, count in (("p", had), ("q", kept))
    )
    found = renames(old, new, [TermCount("p", had, 0), TermCount("q", 0, kept)])
    assert found.singles == ({"q": "p"} if is_renamed else {})


@pytest.mark.parametrize(
    ("old", "new", "is_renamed"),
    [
        (facts(LABEL, '"n"') + facts("p", *"abc"), facts(LABEL, '"n"') + facts("p", *"abd"), True),
        (facts(LABEL, '"n"') + facts("p", *"ab"), facts(LABEL, '"n"') + facts("p", *"ac"), False),
        (facts("p", '"n"', *"ab"), facts("p", '"n"', *"ab"), True),
        (facts("p", '"n"', "a"), facts("p", '"n"', "a"), False),
        (facts("p", *"abc"), facts("p", *"abc"), False),
        (facts(LABEL, '"n"') + facts("p", "<x>"), facts(LABEL, '"n"') + facts("p", "<y>"), True),
    ],
)
def test_an_entity_is_renamed_if_it_is_described_alike(old, new, is_renamed):
    assert renames({"x": old}, {"y": new}).singles == ({"y": "x"} if is_renamed else {})
    assert not renames({"x": old}, {"y": new, "z": new}).singles


def test_a_whole_report(cli, graph, snapshot):
    stays = ':Ship rdfs:label "ship" . :s1 a :Ship . :x :p [ :q 1 ] . [] :n 0 .'
    old = """:s2 a :Ship, :Hulk ; rdfs:label "Wren" .
        :s1 :crew [ :name "Ann" ; :age 30 ], [ :n 1 ], [ :n 1 ] .
        [] a owl:AllDisjointClasses ; owl:members ( :A :B :C ) . [] a :Note ; rdfs:label "gone" .
        [] a owl:Axiom ; owl:annotatedSource :absent ; :note "old" .
        :g { :s1 :tons 1 } <#it> :p <other#it> ."""
    new = """:s3 a :Ship ; rdfs:label "Tern" . :s4 a :Ship, "text" .
        :s1 :crew [ :name "Ann" ; :age 31 ], [ :n 1 ] .
        [] a owl:AllDisjointClasses ; owl:members ( :C :B :A ) . [] a :Memo ; :n 2 ; rdfs:label "come" .
        [] a owl:Axiom ; owl:annotatedSource :absent ; :note "new" .
        :h { :s1 :tons 1 } <#it> :p <other#it> ."""
    before = graph(stays + old, "old.trig")
    (folder := before.with_name("later")).mkdir()
    ran = cli("compare", before, graph(stays + new, f"{folder.name}/new.trig"))
    assert ran.status == 1
    assert ran.out == snapshot


def test_a_bulk_change_leaves_an_entity_s_uncounted_values_and_takes_no_other_kind():
    gained = [changed([], facts("p", '"x"'), f"e{n}") for n in range(10)]
    moved = [changed([], facts(PARENT, "<a>"), f"m{n}") for n in range(10)]
    bulk, rest = in_bulk([replace(gained[0], omitted=3), *gained[1:], *moved], (), lambda iris: "")
    assert ([one.count for one in bulk], rest[1:]) == ([10], moved)
    assert (rest[0].kinds, rest[0].differences, bulk[0].entities[0].omitted) == (["value"], [], 0)
    assert bulk_of(10, "p", ['"{n}"'], ['"{n}"@de']).endswith("from plain text to @de")
    assert bulk_of(10, "p", [], ['"{n}"@de']).endswith("gained a German value of p")


def test_a_pattern_that_is_too_rare_does_not_hide_a_rarer_one():
    reworded = [changed(facts("p", f'"a{n}"'), facts("p", f'"b{n}"'), f"r{n}") for n in range(11)]
    gained = [changed([], facts("q", '"x"'), f"g{n}") for n in range(10)]
    assert [one.action for one in in_bulk([*reworded, *gained], (), lambda iris: "")[0]] == ["gained"]


def test_many_values_are_not_paired():
    def differences(count):
        return changed(facts("p", "<a>"), facts("p", *(f"<{n}>" for n in range(count)))).differences

    assert (len(differences(30)), len(differences(31))) == (30, 32)
    [unlike] = changed(facts("p", "<a>"), facts("p", '"a"')).differences
    assert (unlike.old, unlike.new) == ([iri("a")], [literal("a")])


def test_a_reordered_value_is_shown_whole_and_a_changed_one_in_part():
    def shown(*members):
        sides = (
            facts("p", {"same": '"kept"', OWL + "members": list(side)}) for side in (["<a>", "<b>"], members)
        )
        return words(changed(*sides).differences[0].new)

    assert ("kept" in shown("<b>", "<a>"), "kept" in shown("<c>")) == (True, False)
    plain = value({OWL + "onProperty": "<p>", "r": "<b>"})
    restriction = value({OWL + "onProperty": "<p>", OWL + "someValuesFrom": "<a>"})
    for pair in ((restriction, plain), (plain, restriction), (plain, value("<a>"))):
        assert structures.without_shared_parts(*pair) == pair


def test_a_long_text_is_cut_only_where_both_sides_are_texts_that_differ():
    long = " ".join("abcdefghijklmnopq")
    for old, new in (([literal(long)], [iri(long + "!")]), ([literal(long)], [literal(long, language="en")])):
        assert changed_parts(old, new, 9) == (old, new)
    assert changed_parts(["(", literal(long)], ["(", literal("a")], 9)[1] == ["(", literal("a")]
    assert changed_parts([literal("a b")], [literal(f"{long} a b")], 9)[0] == [literal("a b")]


@pytest.mark.parametrize(
    ("old", "new", "move"),
    [
        ("http://a.example/v/", "https://a.example/v/", ("http://a.example/v/", "https://a.example/v/")),
        ("urn:old:", "http://a.example/v#", ("urn:old:", "http://a.example/v#")),
        (OLD + "no", NEW + "no", (OLD, NEW)),
        (OLD + "x", NEW + "y", None),
        ("old:", "new:", None),
    ],
)
def test_a_namespace_ends_at_a_mark_and_is_more_than_a_scheme(old, new, move):
    versions = ({start + name: facts("p", f'"{name}"') for name in "ab"} for start in (old, new))
    assert renames(*versions).moves == ([NamespaceMove(*move, 2)] if move else [])


def test_a_term_moves_once_and_with_the_most_others():
    def version(**names):
        return {f"http://{n}.example/{x}": facts("p", f'"{x}"') for n, xs in names.items() for x in xs}

    found = renames(version(big="abc", small="ab"), version(new="abc"))
    assert found.moves == [NamespaceMove("http://big.example/", "http://new.example/", 3)]
    stays = version(old="ab", new="ab")
    lost = [Delta(name, said, [], True, True) for name, said in stays.items() if "old" in name]
    gained = [Delta(name, [], said, False, True) for name, said in stays.items() if "new" in name]
    assert find_renames([*lost, *gained], [], (), lambda side, iris: set()).moves == []


def test_a_property_that_stays_or_was_there_is_not_renamed():
    old, new = ({"x": facts(name, "<a>", "<b>")} for name in "pq")
    for counts in ((2, 1, 0, 2), (2, 0, 1, 2)):
        assert not renames(old, new, [TermCount("p", *counts[:2]), TermCount("q", *counts[2:])]).singles
