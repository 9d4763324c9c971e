"""A card as a page for people."""

import re
from html import unescape
from itertools import combinations
from xml.etree import ElementTree

import pytest

from tests.cards.conftest import SHOP
from tests.cards.test_claims import PEOPLE
from tests.conftest import ROOT
from tests.curation.conftest import NAMESPACES
from triplescope.grounding.cards import mie
from triplescope.grounding.cards.model import Card
from triplescope.workspace import card_page, diagram


def drawing(page):
    return ElementTree.fromstring(re.search("<svg.*</svg>", page, re.DOTALL)[0])


def words(page):
    return " ".join(unescape(re.sub("<[^>]*>", " ", page)).split())


def test_the_page_tells_what_the_graph_holds_in_its_own_words(cli, turtle):
    more = """:mill :P7 :x9 . :P7 rdfs:label "makes" . :x9 a :Q5 ; rdfs:label "Flour" .
        :Q5 rdfs:label "Foodstuff" . :set dct:license <http://l.example/open> ."""
    page = cli("card", "make", "-s", turtle(NAMESPACES + SHOP + more), "--format", "html").out
    drawn = set(drawing(page).itertext())
    assert {"Person", "3", "↻ knows", "works at", "Firm", "makes", "Foodstuff"} <= drawn
    for said in (
        "The graph has 3 of these (:Person). The example below is “Ann Lee”.",
        "Age :age a number 27 to 45 100% 31",
        "Makes :P7 Foodstuff 100% Flour",
        "there? (checked on 2",
        "The numbers of :shoe are stored as text.",
        "Licence http://l.example/open",
    ):
        assert said in words(page)


def test_the_page_has_the_period_and_names_rare_properties_in_a_line(cli, turtle):
    usual = " ; ".join(f':{name} "x"' for name in "abcdefghij")
    boats = "".join(f':b{n} a :Boat ; :built "19{n}-01-01"^^xsd:date ; {usual} . ' for n in range(10, 30))
    page = words(cli("card", "make", "-s", turtle(boats + ":b10 :mast 2 ."), "--format", "html").out)
    assert "Period 1910 to 1929" in page and "Seldom filled: mast (5%)." in page


def test_no_question_adds_up_names_or_takes_a_verb_for_a_noun(cli, turtle):
    files = "".join(
        f':f{n} a :File ; rdfs:label "19{n}" ; :hasOrHadHolder :h{n % 2} . :h{n % 2} a :Firm . '
        for n in range(10, 30)
    )
    page = words(cli("card", "make", "-s", turtle(files), "--format", "html").out)
    assert "has or had holder" in page and not re.search("highest label|the has or had", page)


def test_the_page_quotes_no_contact_details(cli, turtle):
    linked = (
        ':p0 :stays :inn . :inn a :Inn . :inn <http://schema.org/name> "Harbour Road 7" . :p1 :stays :inn .'
    )
    page = cli("card", "make", "-s", turtle(NAMESPACES + PEOPLE + linked), "--format", "html").out
    assert [s for s in ("Koivukuja", "5550", "mail.example", "Rosewood", "Larkfield") if s in page] == []
    assert "Member A" in page and "Stays :stays inn 50% :inn" in words(page)


def test_what_an_earlier_release_or_a_curator_wrote_is_not_sent_either():
    queries = {"Mail": '?s ?p "al@mail.example"', "Home": '?s :street "Elm Row"', "Any": "?s :street ?o"}
    document = {
        "prefixes": {"": "http://e.example/"},
        "sources": [{"location": "/home/secret/kites.ttl"}],
        "counted": {"gaps": ["/home/secret/bad.ttl was not read."]},
        "shapes": {"<file:///home/secret/Kite>": {":street": "xsd:string; 100%; such as “Elm Row”"}},
        "sample_triples": ['[] a <file:///home/secret/Kite> ; :street "Elm Row" .'],
        "notes": {":street": "Ask +44 161 496 0000."},
        "examples": [
            {"question": f"{name}?", "sparql": f"ASK {{ {text} }}"} for name, text in queries.items()
        ],
    }
    page = card_page.write(Card(document))
    assert [s for s in ("secret", "Elm", "mail.example", "496", "Mail?", "Home?") if s in page] == []
    assert all(
        s in page for s in ("kites.ttl", "bad.ttl was not read", "Any? (not checked)", "None is recorded")
    )


def test_text_stays_text():
    bad = "<img src=x>&"
    document = {
        "discovery": {"title": bad, "description": f"{bad}. Licence: {bad}."},
        "entity_counts": {"urn:A": bad},
        "shapes": {"urn:A": {"urn:p": f"urn:A | urn:B; {bad}; {bad}"}, "urn:B": {}},
        "labels": {"urn:A": bad, "urn:p": bad},
        "glossary": {"urn:p": f"Is {bad}"},
        "sample_triples": [f'[] a <urn:A> ; <urn:p> "{bad}" .', '[] a <urn:B> ; <urn:p> "'],
        "examples": [{"question": bad, "sparql": bad}],
        "global_gotchas": [bad],
    }
    page = card_page.write(Card(document))
    assert not re.search("<(img|script|link|a )", page)
    assert list(drawing(page).itertext()).count(bad) == 3


@pytest.mark.parametrize("name", ["card-1.yaml", "card-mie-v2.yaml"])
def test_stored_cards_make_a_page(name):
    card = mie.read(ROOT / "tests/formats" / name)
    assert card.examples[0].question in words(card_page.write(card))


@pytest.mark.parametrize("count", range(1, diagram.MAX_BOXES + 1))
def test_boxes_stay_apart_and_in_the_picture(count):
    svg = drawing(diagram.as_svg({str(n): diagram.Box("A", []) for n in range(count)}, []))
    left, top, width, height = map(int, svg.get("viewBox").split())
    boxes = [[int(box.get(key)) for key in ("x", "y", "width", "height")] for box in svg.iter("rect")]
    assert len(boxes) == count
    assert all(left <= x <= left + width - w and top <= y <= top + height - h for x, y, w, h in boxes)
    assert all(
        abs(a[0] - b[0]) > a[2] + 30 or abs(a[1] - b[1]) > a[3] + 30 for a, b in combinations(boxes, 2)
    )
