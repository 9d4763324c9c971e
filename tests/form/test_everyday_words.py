"""Graphs whose terms are codes or jargon, and questions that are written partly as queries."""

import pytest

from tests.form.asking import ask_of, names
from tests.form.test_sheets import columns_of
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.spelling import plain_spellings

PREFIXES = """
@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix crm: <http://www.cidoc-crm.org/cidoc-crm/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix rico: <https://www.ica.org/standards/RiC/ontology#> .
"""
EXTRACT = """
:ann a wd:Q5 ; rdfs:label "Ann Lee" ; wdt:P19 :wick ; wdt:P20 :oban .
:bo a wd:Q5 ; rdfs:label "Bo Berg" ; wdt:P19 :oban .
:wick a wd:Q515 ; rdfs:label "Wick" . :oban a wd:Q515 ; rdfs:label "Oban" .
"""
MUSEUM = """
:ann a crm:E39_Actor ; rdfs:label "Ann Lee" ; crm:P92i_was_brought_into_existence_by [
    a crm:E63_Beginning_of_Existence ; crm:P7_took_place_at :wick ] .
:wick a crm:E53_Place ; rdfs:label "Wick" .
"""
ARCHIVE = """
:fonds a rico:RecordSet ; rdfs:label "Harbour Papers" ; rico:hasOrHadHolder :trust .
:maps a rico:RecordSet ; rdfs:label "Sea Charts" ; rico:isOrWasIncludedIn :fonds .
:trust a rico:CorporateBody ; rdfs:label "Pier Trust" .
"""
KNOTS = """
:knot a skos:Concept ; skos:prefLabel "Knot" ; skos:definition "A fastening." .
:hitch a skos:Concept ; skos:prefLabel "Hitch" ; skos:broader :knot ; skos:definition "Tied to a post." ;
    skos:exactMatch <https://www.knotpedia.org/7>, <http://ropes.example.com/7> .
:bend a skos:Concept ; skos:prefLabel "Bend" ; skos:broader :knot ;
    skos:exactMatch <http://ropes.example.com/8> .
:clove a skos:Concept ; skos:prefLabel "Clove" ; skos:broader :hitch .
"""


@pytest.fixture
def graph_with(kept_graph):
    return lambda turtle: kept_graph(PREFIXES + turtle)


async def headings(graph, question):
    return [each.heading for each in (await choices_for(graph, question)).lists]


async def test_an_extract_of_wikidata_needs_no_labels_for_its_common_terms(graph_with):
    extract = await graph_with(EXTRACT)
    assert (await headings(extract, "What is Ann Lee's place of death?"))[0] == "“Ann Lee” → place of death"
    answer, _ = await ask_of(
        extract, "Who is from Oban?", "SELECT human FROM human WHERE place_of_birth = 'Oban'"
    )
    assert names(answer) == ["Bo Berg"]


async def test_a_graph_s_own_label_comes_before_the_known_one(graph_with):
    extract = await graph_with(EXTRACT + 'wd:P20 rdfs:label "Sterbeort" .')
    assert "“Ann Lee” → sterbeort" in await headings(extract, "Sterbeort von Ann Lee")


async def test_jargon_is_put_in_everyday_words(graph_with):
    columns = await columns_of(await graph_with(MUSEUM), "Where was Ann Lee born?", "Actor")
    assert columns["birth_place"] == ("Actor.was_brought_into_existence_by.took_place_at",)
    archive = await graph_with(ARCHIVE)
    assert (await headings(archive, "How many organisations are there?"))[0] == "every organisation"
    assert "“Sea Charts” → included in (its parent)" in await headings(archive, "Where is Sea Charts filed?")


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("wdt:P19", "place of birth"),
        ("<http://www.wikidata.org/prop/direct/P20>", "place of death"),
        ("ex:Oban", "Oban"),
        ("wd:Q42", None),
        ("http://example.org/ann", None),
        ("10:30", None),
    ],
)
async def test_a_prefixed_name_is_read_as_its_words(graph_with, written, plain):
    view = (await choices_for(await graph_with(EXTRACT), "")).view
    assert plain_spellings(f"Who has {written}?", view) == ({written: plain} if plain else {})


async def test_the_model_is_asked_without_the_prefixes(graph_with):
    _, chats = await ask_of(await graph_with(EXTRACT), "Whose wdt:P19 is ex:Oban?", "Hm.")
    assert chats["sheet"]["messages"][-1]["content"].endswith("Whose place of birth is Oban?")
    assert "place_of_birth TEXT, -- 'Oban'" in chats["sheet"]["messages"][-1]["content"]


async def test_a_site_s_name_finds_the_links_to_it(graph_with):
    knots, question = await graph_with(KNOTS), "Which concepts are mapped to Knotpedia?"
    assert (await columns_of(knots, question, "Concept"))["exact_match"][1:] == ("%knotpedia%",)
    sheet = "SELECT name FROM concept WHERE exact_match = '%knotpedia%'"
    answer, _ = await ask_of(knots, question, "Hm.", sheet=sheet, terms='concepts; "Knotpedia"')
    assert names(answer) == ["Hitch"]


async def test_a_hierarchy_is_followed_to_its_end_only_if_that_is_asked(graph_with):
    knots = await graph_with(KNOTS)
    deep = await columns_of(knots, "What are the kinds of Knot, at any depth?", "Concept")
    assert deep["child_concept_at_any_depth"] == ("TRANSITIVE(Concept.broader_of)",)
    near = await columns_of(knots, "What are the kinds directly under Knot?", "Concept")
    assert not any("TRANSITIVE" in path for path, *_ in near.values())


async def test_a_grandparent_is_not_offered_beside_the_parent(graph_with):
    found = await headings(await graph_with(KNOTS), "What is just above Clove?")
    assert "“Clove” → broader (its parent)" in found and "“Clove” → broader → broader" not in found


async def test_a_condition_on_a_thing_s_children_can_be_written(graph_with):
    knots = await graph_with(KNOTS)
    assert (await columns_of(knots, "Which kinds of Knot lack a definition?", "Concept"))["broader"][1:] == (
        "Knot",
    )
    assert (await columns_of(knots, "What are the kinds of Knot?", "Concept")).get("broader", ("",))[1:] == ()
