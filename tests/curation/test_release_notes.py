"""A comparison says a renaming or a bulk change once, and hides nothing else."""

import csv
import json

import pytest

from tests.conftest import EX

NEW = "https://boats.example/id/"


def concepts(extra=lambda n: "", count=12):
    return "".join(
        f':c{n} a skos:Concept ; skos:prefLabel "boat {n}"@en ; skos:broader :c{n // 2} {extra(n)} .\n'
        for n in range(count)
    )


@pytest.fixture
def compared(cli, graph):
    return lambda old, new, *more: cli("compare", graph(old, "old.ttl"), graph(new), *more).out


def test_a_bulk_change_is_said_once_and_the_rest_is_listed(compared, cli, tmp_path):
    old = concepts(lambda n: f'; :status "draft" ; :note "note {n}"') + ":c11 :masts 1 ."
    new = concepts(lambda n: f'; skos:prefLabel "Boot {n}"@de ; :status "final" ; :note "note {n}"@en')
    new += ":c11 :masts 2 ."
    out = compared(old, new, "--session", tmp_path / "session.jsonl")
    assert "12 concepts gained a German label (skos:prefLabel)" in out
    assert '12 concepts changed :status from "draft" to "final"' in out
    assert "12 concepts kept the text of :note, which went from plain text to @en" in out
    assert out.endswith("Changed in a value: 1\n  - boat 11 (:c11)  :masts 1 → 2\n")
    assert "Boot 7" not in out and "Boot 7" in compared(old, new, "--in-full")
    assert "gained a German label" in cli("replay", tmp_path / "session.jsonl", "--print").out
    rows = csv.DictReader(compared(old, new, "--format", "csv").splitlines())
    assert sum(row["new"].startswith("Boot") for row in rows) == 12


def test_a_few_reworded_texts_are_shown_one_by_one(compared):
    out = compared(concepts(lambda n: f'; :note "old {n}"'), concepts(lambda n: f'; :note "new {n}"'))
    assert "bulk" not in out and out.count(" → ") == 12


def test_a_namespace_that_moved_leaves_only_the_real_changes(compared):
    old = concepts() + ":c1 :rig [ a :Rig ; :like :c2 ] . <urn:x:fleet> :has :c3 ."
    new = f"@prefix : <{NEW}> .\n" + old.replace("boat 5", "skiff")
    out = compared(old, new)
    assert f"The namespace moved\n  - {EX}  → {NEW}, with 16 terms" in out
    assert "triples; 1 namespace moved, 1 relabelled\n" in out and "Properties" not in out
    found = json.loads(compared(old, new, "--json"))
    assert found["moved_namespaces"] == [{"old": EX, "new": NEW, "terms": 16}]
    assert sum(entity["change"] == "removed" for entity in found["entities"]) == 12


def test_another_year_s_records_are_no_move(compared):
    def year(number):
        return "".join(
            f"<{EX}{number}/r{n}> a :Count ; :year {number} ; :boats {n + number} ." for n in range(5)
        )

    assert "triples; 5 added, 5 removed\n" in compared(year(2020), year(2021))


def test_properties_that_are_still_in_use_have_not_moved(compared):
    kept = ":b :masts 1 ; :hulls 2 ."
    out = compared(kept + ":a :masts 3 ; :hulls 4 .", kept + f":a <{NEW}masts> 3 ; <{NEW}hulls> 4 .")
    assert "moved" not in out and "Changed in a value: 1" in out


def test_a_renamed_entity_or_property_takes_its_links_along(compared):
    old = concepts(lambda n: f"; :lenght {n}")
    new = old.replace(":c2 ", ":punt ").replace(":lenght", ":length") + ":punt :poles 1 ."
    out = compared(old, new)
    assert "triples; 2 renamed\n" in out and f"was {EX}c2\n      :poles + 1" in out
    assert json.loads(compared(old, new, "--json"))["renamed"] == [
        {"old": EX + "c2", "new": EX + "punt"},
        {"old": EX + "lenght", "new": EX + "length"},
    ]


@pytest.mark.parametrize(
    "new",
    [
        ':b a :Sailor ; rdfs:label "Ann Reed" ; :ship :auk ; :born 1950 ; :port "Hull" .',
        ':b a :Sailor ; rdfs:label "Bo Reed" ; :ship :auk ; :born 1900 ; :port "Ely" .',
        "".join(
            f':{n} a :Sailor ; rdfs:label "Ann Reed" ; :ship :auk ; :born 1900 ; :port "Ely" .' for n in "bc"
        ),
    ],
)
def test_a_namesake_a_sibling_or_a_split_is_no_renaming(compared, new):
    out = compared(':a a :Sailor ; rdfs:label "Ann Reed" ; :ship :auk ; :born 1900 ; :port "Ely" .', new)
    assert "Removed: 1" in out and "renamed" not in out


@pytest.mark.parametrize(
    ("text", "is_same"),
    [
        (":A owl:equivalentClass [ owl:unionOf ( {} ) ] , [ owl:unionOf ( :B :D ) ] .", True),
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:allValuesFrom [ owl:oneOf ( {} ) ] ] .", True),
        ("[] a owl:AllDisjointClasses ; owl:members ( {} ) .", True),
        (":A sh:in ( {} ) .", True),
        (":A owl:propertyChainAxiom ( {} ) .", False),
    ],
)
def test_order_is_no_change_of_meaning_where_a_list_is_a_set(compared, text, is_same):
    out = compared(text.format(":B :C"), text.format(":C :B"))
    assert ("triples; 1 reordered with no change of meaning\n" in out) is is_same
    assert ("Changed in a value" in out) is not is_same


def test_terms_with_one_label_are_told_apart(compared):
    text = ':p1 rdfs:label "part" . :p2 rdfs:label "part" . :a :likes :{} .'
    assert ":likes part <p1> → part <p2>" in compared(text.format("p1"), text.format("p2"))
