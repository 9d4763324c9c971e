import json

import pytest

from tests.cards.conftest import SHOP
from tests.conftest import PREFIXES
from tests.support.http import oxigraph_behind

CHANGES = [
    (SHOP.replace(":town", ":city"), ":town is gone; it seems to be renamed :city"),
    (SHOP.replace(":staff 2", ':staff "2"'), ":staff held xsd:integer, now xsd:string"),
    (SHOP + ":inn a :Firm .", ":Firm: was 1, now 2"),
    (SHOP.replace(":Firm", ":Company"), ":Company: is new"),
    (SHOP.replace(":age 45", ":age 46"), "?highest was 45, now 46"),
]


@pytest.mark.parametrize(("data", "expected"), CHANGES, ids=range(len(CHANGES)))
def test_drift_is_named(cli, kept, turtle, data, expected):
    turtle(data, "shop.ttl")
    ran = cli("card", "verify", kept)
    assert (ran.status, expected in ran.out) == (1, True), ran.out


def test_an_endpoint_is_read_afresh(cli, serve, tmp_path):
    responders = [oxigraph_behind(PREFIXES + SHOP)]
    url = serve(lambda request: responders[-1](request)).url
    cli("card", "make", "-s", url, "-o", tmp_path / "card.yaml")
    assert cli("card", "verify", tmp_path / "card.yaml").status == 0
    responders.append(
        oxigraph_behind(PREFIXES + SHOP.replace(":staff 2", ':staff "2"').replace(":shoe", ":boot"))
    )
    drift = json.loads(cli("card", "verify", tmp_path / "card.yaml", "--json").out)["drift"]
    shapes = " ".join(entry["message"] for entry in drift if entry["kind"] == "shape")
    assert "shoe is gone" in shapes and "staff held xsd:integer, now xsd:string" in shapes


def test_the_same_data_behind_an_endpoint_has_not_drifted(cli, kept, serve, closed_url):
    assert cli("card", "verify", kept, "-s", serve(oxigraph_behind(PREFIXES + SHOP)).url).status == 0
    assert cli("card", "verify", kept, "-s", closed_url).status == 3


def test_a_change_in_what_a_compact_card_leaves_out_is_seen(cli, turtle):
    data = "".join(f":a{n} a :C{n:02} ; :p{n} 1 .\n" for n in range(45))
    cli("card", "make", "-s", turtle(data))
    assert cli("card", "verify", "-s", turtle(data)).status == 0
    ran = cli("card", "verify", "-s", turtle(data.replace(":p44 ", ":q44 ")))
    assert (ran.status, "does not show has changed" in ran.out) == (1, True)


def test_a_card_from_elsewhere_is_checked_as_far_as_it_can_be(cli, shop, tmp_path, closed_url):
    (tmp_path / "theirs.yaml").write_text(f"""
entity_counts: {{people: 3}}
examples:
  - {{id: a, sparql: "SELECT (COUNT(*) AS ?n) {{ ?s <http://e.example/age> ?o }}", verified: {{n: "4"}}}}
  - {{id: b, sparql: "SELECT * {{ SERVICE <{closed_url}> {{ ?s ?p ?o }} }}"}}
  - {{id: c, sparql: "DELETE WHERE {{ ?s ?p ?o }}"}}
""")
    assert "names no endpoint or file" in cli("card", "verify", tmp_path / "theirs.yaml").err
    report = json.loads(cli("card", "verify", tmp_path / "theirs.yaml", "-s", shop, "--json").out)
    assert [(d["subject"], d["message"][:17]) for d in report["drift"]] == [
        ("a", "?n was 4, now 3"),
        ("c", "now fails: DELETE"),
    ]
    assert ["people" in report["unchecked"][0], "SERVICE" in report["unchecked"][1]] == [True, True]


@pytest.mark.parametrize("text", ["entity_counts: {people: 3}", "entity_counts: {}"])
def test_what_was_not_checked_is_no_pass(cli, shop, tmp_path, text):
    (tmp_path / "theirs.yaml").write_text(f"{text}\ndiscovery: {{title: A shop}}")
    ran = cli("card", "verify", tmp_path / "theirs.yaml", "-s", shop)
    assert (ran.status, "Not checked: " in ran.out, "as far as it was checked" in ran.out) == (4, True, True)
