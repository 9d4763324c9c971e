"""Finding likely duplicates, and reviewing them in each front end."""

import json

import pyoxigraph as ox
import pytest

import triplescope
from tests.conftest import EX, ROOT
from tests.support.driving import NARROW, replay, using, workbench
from triplescope.grounding.cards import mie
from triplescope.grounding.curation.audit import blocking
from triplescope.grounding.curation.audit.exemptions import Dismissal, dismissals_in
from triplescope.grounding.curation.duplicates.decisions import decisions_in
from triplescope.grounding.curation.duplicates.operation import duplicates
from triplescope.grounding.model.terms import iri, literal


def person(name, label, born, more=""):
    return f':{name} a :Person ; rdfs:label "{label}" ; :born {born} ; {more} .\n'


PEOPLE = "".join(person(f"p{n}", f"Person {n}", 1850 + n, f":town :t{n % 9}") for n in range(70)) + (
    person("berg", "Åse Berg", 1950, ":town :t1 ; :died 1990")
    + person("berg2", "Berg, Ase", 1950, ":town :t1")
    + person("holm", "Kristian Holm", 1951, ":town :t2")
    + person("holm2", "Kristain Holm", 1951, ":town :t2")
    + ":p1 :knows :berg ."
)
LOOKALIKES = (
    person("lund", "Eva Lund", 1952, ":town :t3")
    + person("lund2", "Eva Lund", 1899, ":town :t4")
    + person("vik", "Ola Vik", 1953, "owl:sameAs :vik2")
    + person("vik2", "Ola Vik", 1953)
    + person("dal", "Per Dal", 1954, "owl:sameAs <http://authority.example/1>")
    + person("dal2", "Per Dal", 1954, "owl:sameAs <http://authority.example/2>")
    + ':ship a :Ship ; rdfs:label "Åse Berg" .'
    + ':c a :Tool ; rdfs:label "Tool C" . :cpp a :Tool ; rdfs:label "Tool C++" .'
)


def named(report):
    return {(one.left.removeprefix(EX), one.right.removeprefix(EX)): one.status for one in report.pairs}


async def test_like_things_are_paired_and_namesakes_are_not(graph, graph_of):
    smiths = "".join(person(f"s{n}", "John Smith", 1800 + n, f":town :u{n}") for n in range(9))
    more = smiths + person("s9", "John Smith", 1803, ":town :u3")
    more += person("m", "M. Moe", 1955, ':email "m@e.example"') + person(
        "m2", "Mia Moe", 1955, ':email "m@e.example"'
    )
    report = await duplicates(await graph_of(graph(PEOPLE + LOOKALIKES + more)), {})
    assert named(report).keys() == {("berg", "berg2"), ("holm", "holm2"), ("s3", "s9"), ("m", "m2")}
    assert next(iter(named(report).items())) == (("berg", "berg2"), "likely")
    assert [(fact.property.rpartition("/")[2], fact.mark) for fact in report.pairs[0].facts] == [
        ("rdf-schema#label", "≠"),
        ("22-rdf-syntax-ns#type", "="),
        ("died", "+"),
        ("born", "="),
        ("town", "="),
    ]


def test_comparisons_grow_with_the_resources_and_not_with_their_pairs():
    names = [
        blocking.Value(iri(f"{EX}{n}"), iri(EX + "name"), literal(f"Name {n % 4}")) for n in range(4_000)
    ]
    facts = {
        one.subject: {"born": {literal(str(n // 8))}, "sex": {literal("f")}} for n, one in enumerate(names)
    }
    pairs = {pair for block in blocking.by_name(names) for pair in blocking.pairs_in(block, facts)}
    assert len(pairs) == 2_000 and all(facts[a.subject] == facts[b.subject] for a, b in pairs)


def test_verdicts_are_kept_exported_and_heeded_by_the_audit(cli, as_json, graph, tmp_path):
    concepts = (
        ':k a skos:Concept ; skos:prefLabel "keel"@en . :k2 a skos:Concept ; skos:prefLabel "Keel"@en .'
    )
    file, links = graph(PEOPLE + concepts), tmp_path / "same.ttl"
    shown = cli("duplicates", "-s", file).out
    assert any(
        line.startswith("≠") and '"Åse Berg"' in line and '"Berg, Ase"' in line for line in shown.split("\n")
    )
    assert "[near-duplicate-entities]" in cli("audit", "-s", file).out
    verdicts = ("--same", ":k", ":k2", "--same", ":holm", ":holm2", "--different", ":berg2", ":berg")
    assert "2 same, 1 different" in cli("duplicates", "-s", file, *verdicts, "-o", links).out
    assert {
        tuple(term.value.rpartition("/")[2] for term in quad.triple) for quad in ox.parse(path=links)
    } == {
        ("k2", "core#exactMatch", "k"),
        ("holm2", "owl#sameAs", "holm"),
    }
    assert EX + "berg" not in json.dumps(
        [one["examples"] for one in as_json("audit", "-s", file)["findings"]]
    )
    for arguments, said in (
        (("--same", ":berg", ":holm", "--same", ":berg2", ":holm2"), "both the same and different"),
        (("--same", ":berg", ":nobody"), "is not in the graph"),
        (("--undo", ":p1", ":p2"), "no verdict on that pair"),
        (("--class", ":Whale"), "Nothing has the class"),
    ):
        ran = cli("duplicates", "-s", file, *arguments)
        assert (ran.status, said in ran.err) == (2, True), ran.err


def test_a_card_with_verdicts_and_a_group_s_dismissal_opens():
    card = mie.read(ROOT / "tests/formats/card-1-reviewed.yaml")
    assert decisions_in(card) == {frozenset((EX + "berg", EX + "berg2")): "same"}
    assert dismissals_in(card) == [Dismissal("stray-space", "As printed.", "", EX + "shelfmark", "none")]


def test_python_and_the_tools_share_the_card(cli, graph):
    file = graph(PEOPLE)

    def call(name, **arguments):
        return cli("tool", name, json.dumps(arguments), "-s", file).out

    assert '≠ rdfs:label: "Åse Berg" | "Berg, Ase"' in call("duplicates")
    assert "as same" in call("decide_duplicate", left=":berg", right=":berg2", verdict="same")
    with triplescope.open(file) as workspace:
        workspace.decide(":holm", ":holm2", "different")
        assert named(workspace.duplicates(":Person")) == {
            ("berg", "berg2"): "same",
            ("holm", "holm2"): "different",
        }
        with pytest.raises(triplescope.BadInput, match="same or different"):
            workspace.decide(":holm", ":holm2", "perhaps")
    assert f"<{EX}berg2> skos:exactMatch <{EX}berg> ." in call("duplicates", link="skos:exactMatch")


async def test_a_review_in_the_app_replays(graph, tmp_path):
    session = tmp_path / "session.jsonl"
    async with using(workbench(graph(PEOPLE), "--session", session), NARROW) as user:
        await user.press("=")
        await user.sees('"Berg, Ase"')
        await user.press("s")
        await user.sees('"Kristain Holm"')
        await user.press("d")
        await user.sees("1 same, 1 different")
        await user.press("u")
        await user.sees("1 possible, 1 same")
        await user.press("x", "ctrl+u")
        await user.paste(str(tmp_path / "same.ttl"))
        await user.press("enter")
    assert [quad.subject.value for quad in ox.parse(path=tmp_path / "same.ttl")] == [EX + "berg2"]
    async with using(replay(session)) as user:
        await user.press("G", "R")
        assert "same: the same name" in user.screen and "Different" not in user.screen
