"""A card says only what holds for the whole graph, and nothing that is private."""

import json
import shutil

import pytest
import yaml

from tests.curation.conftest import NAMESPACES
from triplescope.grounding.cards.privacy import is_contact
from triplescope.grounding.schema import overview


@pytest.fixture
def card_of(cli, turtle):
    def make(text):
        ran = cli("card", "make", "-s", turtle(NAMESPACES + text))
        assert ran.status == 0, ran.err
        return yaml.safe_load(ran.out)

    return make


def test_every_licence_is_counted_and_a_rare_language_is_not_the_graph_s(card_of):
    text = "".join(
        f':map{n} a <http://www.w3.org/ns/dcat#Dataset> ; dct:title "Map {n}"{"@fi" if n == 0 else ""} ; '
        f"dct:license <http://l.example/{'closed' if n == 0 else 'open'}> ."
        for n in range(3)
    )
    card = card_of(text)
    said = card["discovery"]["description"]
    assert "http://l.example/open (2 resources), http://l.example/closed (1 resource)" in said
    assert "Languages: mostly untagged, fi." in said
    assert "Map" not in card["discovery"]["title"]
    assert "language_tags" not in [warning["id"] for warning in card["global_gotchas"]]


def ontology(name, classes, imports=""):
    terms = "".join(f":{name}{n} a owl:Class ." for n in range(classes))
    return f'{NAMESPACES} :{name} a owl:Ontology ; dct:title "{name}" ; {imports} . {terms}'


@pytest.mark.parametrize(
    ("files", "title"),
    [
        ([("birds", 20), ("addon", 1, "owl:imports :birds")], "birds"),
        ([("birds", 20, "owl:imports :units"), ("units", 1)], "birds"),
        ([("all", 0, "owl:imports :birds, :fish"), ("birds", 20), ("fish", 9)], "all"),
        ([("ants", 2), ("birds", 20)], "birds"),
    ],
)
async def test_a_folder_is_titled_after_its_main_ontology(files, title, tmp_path, turtle, graph_of):
    (tmp_path / "model").mkdir()
    for file in files:
        turtle(ontology(*file), f"model/{file[0]}.ttl")
    assert overview.title_of((await graph_of(tmp_path / "model")).summary) == title


PEOPLE = "".join(
    f""":p{n} a :Member ; rdfs:label "Member {"ABCD"[n]}" ; :team "{"red" if n % 2 else "blue"}" ;
    :osoite "Koivukuja {n + 11} B" ; :puhelin "040 55501{n}9" ; :phone 5550177{n} ;
    :write <mailto:who{n}@mail.example> ; rdfs:comment "Ring +358 40 55502{n}9 first" ;
    :address [ :line "Rosewood Cottage" ] ; :lives :h{n} ; :addressCountry "Finland" ;
    :badge <http://e.example/b/who{n}%40mail.example> .
    :h{n} a :PostalAddress ; rdfs:label "Larkfield House" ."""
    for n in range(4)
)


def test_a_card_quotes_no_contact_details(card_of, cli, tmp_path):
    card = card_of(PEOPLE)
    page = cli("card", "show", "-s", tmp_path / "small.ttl", "--format", "markdown").out
    for text in (json.dumps(card), page):
        assert [s for s in ("Koivukuja", "5550", "mail.example", "Rosewood", "Larkfield") if s in text] == []
        assert "Member A" in text and "blue" in text and "Finland" in text
    assert ":osoite" in card["shapes"][":Member"]


def test_dates_and_amounts_are_no_telephone_numbers():
    numbers = ("+1 (555) 010-9999", "(020) 7946 0000", "555.010.9999", "call 0161 496 0000", "22 33 44 55")
    assert all(map(is_contact, numbers))
    assert not any(map(is_contact, ("2020-01-02", "12000000", "59.91 10.75", "2020-01-02T10:00:00+01:00")))


def test_a_card_holds_no_local_path_and_still_finds_its_source(cli, turtle, tmp_path, monkeypatch):
    (tmp_path / "private").mkdir()
    text = "@prefix me: <#> . <a> a me:Kite ; me:tail <../b> . <../b> a me:Tail . <c> a me:Kite ."
    file = turtle(text, "private/kites.ttl")
    (card := tmp_path / "card.yaml").write_text(cli("card", "make", "-s", file).out)
    for shown in (card.read_text(), cli("card", "show", card, "--format", "markdown").out):
        assert tmp_path.name not in shown and "private" not in shown
    assert cli("card", "verify", card).status == 0
    (copy := tmp_path / "copy").mkdir()
    shutil.move(file, copy)
    assert "Give the source with -s" in cli("card", "verify", card).err
    assert cli("card", "verify", shutil.move(card, copy)).status == 0
