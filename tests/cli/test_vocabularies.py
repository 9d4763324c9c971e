"""Ontologies, thesauri, museum records, Wikibases and named graphs read as they were meant."""

import json

import pytest

from tests.conftest import EX
from tests.support.vocabularies import MUSEUM, ONTOLOGY, THESAURUS, WIKI, WIKIBASE


@pytest.fixture
def out(cli, turtle):
    def run(text, *argv, name="small.ttl"):
        ran = cli(*argv, "-s", turtle(text, name))
        assert ran.status == 0, ran.err
        return ran.out

    return run


def test_restrictions_and_lists_are_in_words(out):
    assert "rdfs:subClassOf" in (pressing := out(ONTOLOGY, "paths", EX + "C_2"))
    assert "yields some juice" in pressing
    assert "owl:Restriction" not in pressing
    assert "owl:annotatedSource" not in pressing
    juice = out(ONTOLOGY, "paths", EX + "C_3")
    assert "must or verjuice or nectar or syrup" in juice
    assert "(pressing) rdfs:subClassOf yields some juice" in juice
    assert "consumes some (juice and (not verjuice))" in out(ONTOLOGY, "paths", EX + "C_8")
    assert "(deprecated)" in out(ONTOLOGY, "paths", EX + "C_7")


def test_a_route_goes_through_a_restriction_and_not_a_shared_status(out):
    first = out(ONTOLOGY, "paths", EX + "C_2", EX + "C_3").split("\n\n")[0].splitlines()
    assert len(first) == 2
    assert "(yields) some" in first[1]
    assert first[1].endswith("(juice)")


def test_a_schema_begins_with_what_the_graph_says_it_is(out):
    text = out(ONTOLOGY, "schema")
    assert text.startswith("Cider Ontology\nHow cider is made.\n")
    assert "Version: 2.1\nLicence: http://licence.example/open\nVocabularies: OWL" in text
    assert "(process)  2 below" in text
    assert "\nuntyped [first" not in text


def test_an_ontologys_machinery_is_no_finding(out):
    text = f"{ONTOLOGY} :R_0 rdfs:subPropertyOf owl:topObjectProperty ."
    found = [one["message"] for one in json.loads(out(text, "schema", "--json"))["findings"]]
    assert not [said for said in found if any(word in said for word in ("nil", "topObject", "owl:Class"))]


def test_the_data_comes_before_its_ontology(out):
    text = out(f"{ONTOLOGY} :batch a :C_4 .", "schema")
    assert text.index(":C_4") < text.index("\nowl:Class  ")


def test_a_thesaurus_faults_are_findings(out):
    text = THESAURUS + ':boat skos:prefLabel "ship "@en ; skos:related :vessel .'
    found = out(text, "schema").partition("\nFindings\n")[2]
    for fault in ("Cycles", "Several preferred", "Stray spaces", "their own ancestor", "lack their reverse"):
        assert fault in found


def test_a_statement_has_its_value_rank_and_qualifiers(out):
    text = out(WIKIBASE, "paths", WIKI + "entity/Q1")
    preferred, deprecated = (
        next(x for x in text.splitlines() if rank in x) for rank in ("preferred", "deprecated")
    )
    assert all(part in preferred for part in ("Ada Wick", "start", "1911"))
    assert "Abe Lamp" in deprecated
    assert "wdt:P5 (keeper)" in text
    assert text.partition("schema:description\n")[2].strip().startswith('"a lighthouse"@en')
    assert text.count("Turm") < 5


def test_names_and_measures_one_link_away_are_values(out):
    text = out(MUSEUM, "paths", EX + "bowl")
    assert "(Tulip bowl)" in text.splitlines()[0]
    assert all(value in text for value in ("AB-12", "31 cm", "Tin glaze"))
    assert "Inventory number" not in text


def test_a_named_graph_opens_and_many_are_a_count(out):
    graphs = "".join(f":g{n} {{ :s{n} a :Claim }} " for n in range(40)) + ":paper :asserts :g7 ."
    assert "A named graph of 1 triple:" in (opened := out(graphs, "paths", EX + "g7", name="many.trig"))
    assert "s7" in opened
    text = out(graphs, "schema", name="many.trig")
    assert (text.count("Graph <"), "of 40 named graphs" in text) == (4, True)


def test_a_card_begins_with_what_the_graph_says_it_is(out):
    out(ONTOLOGY, "card", "make")
    start = out(ONTOLOGY, "card", "show", "--format", "markdown")[:500]
    assert start.startswith("# Cider Ontology\n\nHow cider is made.")
    assert "2.1" in start
    assert "licence.example/open" in start


def test_trix_is_named_and_does_not_stop_its_folder(cli, turtle, tmp_path):
    (folder := tmp_path / "published").mkdir()
    turtle(":a a :Claim .", "published/a.trig")
    (trix := folder / "b.xml").write_text(
        "<TriX xmlns='http://www.w3.org/2004/03/trix/trix-1/'><graph/></TriX>"
    )
    ran = cli("schema", "-s", folder)
    assert (ran.status, "b.xml: TriX, which is not read" in ran.err) == (0, True)
    assert "is TriX, which is not read. Convert it" in cli("schema", "-s", trix).err
