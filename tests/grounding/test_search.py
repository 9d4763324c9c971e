import math
import random

import pytest
from msgspec.structs import replace

from tests.conftest import EX, PREFIXES, shared
from tests.support.http import Response, oxigraph_behind
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import swaps
from triplescope.grounding.graph import Graph
from triplescope.grounding.lookup import resolve, search
from triplescope.grounding.model.hits import why
from triplescope.grounding.model.vocabulary import RDFS
from triplescope.grounding.search.bm25 import Bm25
from triplescope.grounding.sources import local

PEOPLE = """
:p1 a :Person ; rdfs:label "Anna Müller" ; :mail "am@x.example" ; :worksFor :c1 .
:p2 a :Person ; rdfs:label "Anna Müllerova" .
:Bruno_Katz a :Person .
:c1 a :Company ; :legalName "Müller [Na+] \\"Works\\"" .
:twin1 rdfs:label "Twin" . :twin2 rdfs:label "Twin" .
"""


@pytest.fixture
async def graph(graph_from):
    return await graph_from(PEOPLE)


async def test_the_best_hit(graph):
    expected = {
        "anna müller": ("p1", "entity"),
        "MÜLLER anna": ("p1", "entity"),
        "anna muller": ("p1", "entity"),
        "anna mülelr": ("p1", "entity"),
        "am@x": ("p1", "entity"),
        "bruno katz": ("Bruno_Katz", "entity"),
        '[Na+] "works': ("c1", "entity"),
        f"<{EX}p2>": ("p2", "entity"),
        "pers": ("Person", "class"),
        "companys": ("Company", "class"),
        "works for": ("worksFor", "property"),
        EX + "mail": ("mail", "property"),
    }
    best = {text: (await search(graph, text)).hits[:1] for text in expected}
    assert {
        text: (hit.iri.removeprefix(EX), hit.kind) for text, hits in best.items() for hit in hits
    } == expected


async def test_a_hit_has_its_label_its_class_and_what_matched(graph):
    (hit,) = (await search(graph, "am@x")).hits
    assert (hit.label, hit.classes) == ("Anna Müller", (EX + "Person",))
    assert why(hit, graph.prefixes).endswith(":mail “am@x.example”")
    assert why((await search(graph, "anna mülelr")).hits[0], graph.prefixes) == "near rdfs:label"
    assert why((await search(graph, "katz")).hits[0], graph.prefixes) == "matches its IRI"


async def test_filters(graph):
    assert [hit.iri for hit in (await search(graph, "in:Company müller")).hits] == [EX + "c1"]
    assert [hit.iri for hit in (await search(graph, "müller", class_iri=EX + "Company")).hits] == [EX + "c1"]
    assert {hit.kind for hit in (await search(graph, "works", "property")).hits} == {"property"}
    assert {hit.kind for hit in (await search(graph, "works", "entity")).hits} == {"entity"}


@pytest.mark.parametrize("text", ["zzzz", '") } DROP ALL #', "\\", " ", f"<{EX}absent>"])
async def test_no_match_is_no_hit(graph, text):
    assert (await search(graph, text)).hits == []


async def test_a_name_must_be_unambiguous_to_stand_for_an_iri(graph):
    assert await resolve(graph, "anna müller") == EX + "p1"
    with pytest.raises(BadInput, match=r"several.*twin1.*twin2"):
        await resolve(graph, "Twin")


async def test_a_search_that_the_endpoint_gives_up_on_is_partial(graph_of, serve):
    server = serve(
        oxigraph_behind(PREFIXES + PEOPLE, lambda query: "CONTAINS" in query and Response("", 504))
    )
    found = await search(await graph_of(server.url), "person")
    assert [hit.kind for hit in found.hits] == ["class"]
    assert found.partial


async def test_the_index_forgives_scripts_case_and_letters_that_have_no_accent(graph_of, turtle):
    names = {"a": "Søren Łukasz", "b": "Große Straße", "c": "東京大学", "d": "Ronald McDonald", "e": "Москва"}
    graph = await graph_of(
        turtle(
            "".join(f':{key} rdfs:label "{name}" .' for key, name in names.items())
            + ":f :to :Lost_City ; :zip 90210 ."
        )
    )
    typed = {
        "lukasz soren": "a",
        "STRASSE": "b",
        "京大": "c",
        "mcdonald": "d",
        "donald": "d",
        "моксва": "e",
        "lost city": "Lost_City",
        "90210": "f",
        'ronald" OR *': None,
        "rnoald": "d",
        "ronlad mcdonlad": "d",
    }
    best = {
        text: [hit.iri.removeprefix(EX) for hit in (await search(graph, text)).hits[:1]] for text in typed
    }
    assert best == {text: [key] if key else [] for text, key in typed.items()}


@pytest.mark.parametrize("files", [list, lambda: [shared("data/ck25/graph.ttl")]], ids=["demo", "ck25"])
async def test_a_name_with_two_letters_swapped_is_in_the_top_five(graph_of, files):
    graph, chance = await graph_of(*files()), random.Random(0)
    naming = "|".join(f"<{iri}>" for iri in graph.summary.naming)
    names = sorted(
        {
            term.value
            for term in (await graph.source.run(f"SELECT ?name {{ ?s {naming} ?name }}")).column("name")
        }
    )
    found = []
    for name in chance.sample(names, 100):
        hits = (await search(graph, chance.choice(swaps(name)))).hits[:5]
        found.append(any(name in (hit.label, hit.matched) for hit in hits))
    assert sum(found) >= 95


async def test_a_large_endpoint_is_never_scanned_but_an_exact_name_is_still_found(graph_of, serve):
    server = serve(
        oxigraph_behind(PREFIXES + PEOPLE, lambda query: "CONTAINS" in query and Response("", 504))
    )
    small = await graph_of(server.url)
    graph = Graph(small.source, replace(small.summary, triples=10**9))
    assert (await search(graph, "anna müller")).hits[0].iri == EX + "p1"
    server.requests.clear()
    assert (await search(graph, "am@x")).partial
    assert all(RDFS + "label" in request.query for request in server.requests)


def test_a_rare_word_counts_for_more_than_a_common_one():
    """Each document is one word long, so its score is that word's IDF."""
    scores = Bm25([{"cat": 1}, {"cat": 1}, {"cat": 1}, {"owl": 1}]).scores(["cat", "owl"])
    common, rare = math.log(10 / 7), math.log(10 / 3)
    assert scores == pytest.approx({0: common, 1: common, 2: common, 3: rare})


async def test_what_was_typed_before_changes_no_hit(graph_of, turtle):
    file = turtle(':a rdfs:label "Rowing boat" . :b rdfs:label "Lifeboat" . :c rdfs:label "Rowan" .')
    graph, text = await graph_of(file), "rwoing boat"
    for length in range(1, len(text)):
        await search(graph, text[:length])
    for typed, names in ((text, "a"), ("boat", "ab")):
        found = await search(graph, typed)
        assert [hit.iri for hit in found.hits] == [EX + name for name in names]
        assert found == await search(await graph_of(file), typed)


async def test_a_search_outlasts_damage_to_the_index_before_and_after_it_is_opened(graph_of, turtle):
    graph = await graph_of(turtle(':a rdfs:label "Rowing boat" .'))
    for _ in range(2):
        (await graph.source.index()).write_bytes(b"not an index" * 100)
        assert [hit.iri for hit in (await search(graph, "rowing")).hits] == [EX + "a"]


HELD = """
@prefix owl: <http://www.w3.org/2002/07/owl#> .
:abbey a :Place ; rdfs:label "Shenoute" ; :called [ :form "White Monastery"@en ] .
:town a :Place ; rdfs:label "Syene" ; :called [ a :Name ; rdfs:label "Aswan" ] .
:dam a :Work ; rdfs:label "Aswan Dam" ; :site [ :address [ :street "Corniche" ] ] .
:village a :Place ; rdfs:label "Touton" ; :called [ :form "Tebtynis" ] ; :near :town .
:ruin rdfs:label "Tebtynis" .
:Port rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :form ; owl:hasValue "Quayside" ] .
[] :form "Ownerless" .
_:loop :next _:loop ; :form "Roundabout" . :ring :called _:loop .
"""


async def test_a_text_of_a_blank_node_finds_its_owner(graph_from):
    graph = await graph_from(HELD)
    expected = {
        "white monastery": {"abbey"},
        "aswan": {"town", "dam"},
        "corniche": {"dam"},
        "roundabout": {"ring"},
        "quayside": set(),
        "ownerless": set(),
    }
    found = {text: (await search(graph, text)).hits for text in expected}
    assert {text: {hit.iri.removeprefix(EX) for hit in hits} for text, hits in found.items()} == expected
    assert why(found["white monastery"][0], graph.prefixes).endswith(":form “White Monastery”")
    assert {hit.field for hit in found["aswan"] if hit.iri == EX + "town"} == {"value"}


async def test_a_name_comes_before_a_text_of_a_blank_node(graph_of, turtle):
    hits = (await search(await graph_of(turtle(HELD)), "tebtynis")).hits
    assert [hit.iri for hit in hits] == [EX + "ruin", EX + "village"]


async def test_an_index_of_another_version_is_not_reused(graph_of, turtle, monkeypatch):
    file = turtle(HELD)
    earlier = await (await graph_of(file)).source.index()
    assert await (await graph_of(file)).source.index() == earlier
    monkeypatch.setattr(local, "code_fingerprint", lambda: 1)
    assert await (await graph_of(file)).source.index() != earlier
