"""What is on offer for a question, with no model."""

from dataclasses import replace
from pathlib import Path

import pytest

from triplescope.grounding.context.brief import brief_for
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.readings import readings_of
from triplescope.grounding.model.hits import Nearest, SemanticRanker


async def lines(graph, question):
    return [each.line for each in (await choices_for(graph, question)).lists]


@pytest.mark.parametrize(
    ("question", "line"),
    [
        ("Which boats have their home in Gull Bay?", "boat with home “Gull Bay”: Great Auk; Tern"),
        ("What is the lat of Gull Bay?", "“Gull Bay” → location → lat: 54.5"),
        ("What is the lat of Seal Point?", "“Seal Point” → lat: 55.1"),
        ("What is the value of the beam of Tern?", "“Tern” → size (beam) → value: 4"),
        ("Which boat with home Gull Bay is a Sloop?", "boat with home “Gull Bay” and rig “Sloop”: Tern"),
        (
            "What lies within North Coast, at any depth?",
            "place with within “North Coast”, at any depth: Gull Bay; Old Pier; 1 more",
        ),
        ("How many boats are there?", "every boat: Great Auk; Skua; 1 more"),
    ],
)
async def test_the_list_that_answers_is_among_the_first(harbours, question, line):
    assert line in (await lines(harbours, question))[:4]


async def test_a_field_of_the_class_that_this_thing_lacks_is_not_offered(harbours):
    assert not any(line.startswith("“Gull Bay” → lat") for line in await lines(harbours, "Lat of Gull Bay?"))


async def test_each_list_is_what_its_form_gives(harbours):
    choices = await choices_for(harbours, "Tell me about Gull Bay and its Sloop.")
    assert len(choices.lists) > 5
    for each in choices.lists:
        reading = (await readings_of(choices.view, each.form, choices.named))[0]
        rows = (await harbours.source.run(reading.sparql)).rows
        assert len({row[0] for row in rows}) == each.count, each.form


async def test_a_link_with_few_values_shows_them_by_name(harbours):
    assert "rig -> Rig 'Sloop'|'Ketch'" in (await choices_for(harbours, "Which boats?")).tables.text


async def test_a_value_is_found_by_its_meaning(harbours):
    class Thesaurus(SemanticRanker):
        async def nearest(self, text, candidates, limit, *, keep=True):
            is_known = text == "yawls" and "Ketch" in candidates
            return Nearest([(candidates.index("Ketch"), 0.8)] if is_known else [])

    choices = await choices_for(replace(harbours, ranker=Thesaurus()), "Which boats are yawls?")
    assert choices.hints == "Boat.rig = 'Ketch'"


async def test_the_brief_of_tools_mode_shows_what_the_named_thing_has(harbours):
    brief = await brief_for(harbours, "What is the lat of Gull Bay?")
    assert ':gull :location/:lat (1, like "54.5")' in brief.text.splitlines()


async def test_a_class_s_name_in_quotes_stands_for_any_of_its_instances(harbours):
    form = "SELECT Boat FROM Boat WHERE Boat.home = 'Place' AND Place.name = 'Seal Point'"
    reading = (await readings_of((await choices_for(harbours, "")).view, form))[0]
    assert [row[1].value for row in (await harbours.source.run(reading.sparql)).rows] == ["Skua"]


async def test_blank_nodes_are_told_by_their_names_and_instance_of_may_be_a_plain_link(graph_of):
    catalogue = await graph_of(Path(__file__).with_name("catalogue.ttl"))
    assert len(catalogue.summary.typing) == 1
    assert "“Night ferry” → contribution → agent: Lee, Ann, 1950-" in await lines(
        catalogue, "Who wrote Night Ferry?"
    )
    assert (await lines(catalogue, "Which works are by Ann Lee?"))[0].startswith(
        "work with contribution → agent “"
    )


async def test_with_no_embeddings_a_list_two_links_away_is_offered_whatever_the_words(harbours):
    assert "boat with home “Seal Point” → rig: Sloop" in await lines(
        harbours, "How are they fitted at Seal Point?"
    )


async def test_a_wikibase_claim_gives_its_value_and_not_its_statement(graph_of, tmp_path):
    (file := tmp_path / "items.ttl").write_text("""
        @prefix e: <https://wiki.example/entity/> . @prefix s: <https://wiki.example/entity/statement/> .
        @prefix p: <https://wiki.example/prop/> . @prefix t: <https://wiki.example/prop/direct/> .
        @prefix ps: <https://wiki.example/prop/statement/> . @prefix wb: <http://wikiba.se/ontology#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        e:Q1 a wb:Item ; rdfs:label "Ann Lee"@en ; p:P2 s:a ; t:P2 e:Q2 . s:a a wb:Statement ; ps:P2 e:Q2 .
        e:Q2 a wb:Item ; rdfs:label "Bo Berg"@en .
        e:P2 a wb:Property ; rdfs:label "father"@en ; wb:directClaim t:P2 ; wb:claim p:P2 .""")
    choices = await choices_for(await graph_of(file), "Who is the father of Ann Lee?")
    assert choices.lists[0].form == "SELECT Item.father FROM Item WHERE Item = 'Ann Lee'"
    assert choices.lists[0].shown.field.iri == "https://wiki.example/prop/direct/P2"
    assert "father2" not in choices.tables.text


async def test_a_language_that_the_question_names_gets_a_list_and_a_hint(harbours):
    choices = await choices_for(harbours, "What is Gull Bay called in German?")
    assert choices.hints.endswith("; @de") and choices.lists[0].examples == ("Möwenbucht",)


async def test_a_hierarchy_is_found_by_the_words_that_people_use_for_it(graph_of, tmp_path):
    file = tmp_path / "knots.ttl"
    file.write_text(
        "@prefix : <http://example.org/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> ."
        ':hitch a skos:Concept ; skos:prefLabel "Hitch" ; skos:broader :knot ; skos:related :post .'
        ':clove a skos:Concept ; skos:prefLabel "Clove" ; skos:broader :hitch .'
        ':knot a skos:Concept ; skos:prefLabel "Knot" . :post a skos:Concept ; skos:prefLabel "Post" .'
    )
    graph = await graph_of(file)
    assert (await lines(graph, "What kinds of Hitch are there?"))[0].endswith("(its kinds or parts): Clove")
    assert (await lines(graph, "What is the parent of Hitch?"))[0].endswith("(its parent): Knot")


async def test_the_largest_value_comes_with_its_holder(harbours):
    choices = await choices_for(harbours, "")
    form = "SELECT Boat.built FROM Boat ORDER BY Boat.built DESC LIMIT 1"
    reading = (await readings_of(choices.view, form, []))[0]
    (row,) = (await harbours.source.run(reading.sparql)).rows
    assert (row[0].value, row[-1].value) == ("1962", "Skua")


async def test_a_field_may_be_written_with_has_before_it(harbours):
    view = (await choices_for(harbours, "")).view
    reading = (await readings_of(view, "SELECT Boat.hasBuilt FROM Boat WHERE Boat = 'Tern'", []))[0]
    assert [row[0].value for row in (await harbours.source.run(reading.sparql)).rows] == ["1931"]
