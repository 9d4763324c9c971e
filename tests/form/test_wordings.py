"""A question that is said again, in English or in the graph's own language."""

import pytest

from tests.form.asking import ask_of, names
from triplescope.agent.form.language import graph_language
from triplescope.grounding.form.choices import choices_for

THEMES = ("Santé", "Culture", "Transports", "Logement", "Emploi", "Sport", "Justice", "Eau", "Air", "Mer")


@pytest.fixture
async def in_french(graph_of, tmp_path):
    lines = ["@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."]
    for n, theme in enumerate(THEMES):
        lines.append(f':t{n} a :Theme ; rdfs:label "{theme}"@fr . :d{n} a :Dataset ; :theme :t{n} .')
        lines.append(f':d{n} rdfs:label "Jeu {n}"@fr .')
    (file := tmp_path / "themes.ttl").write_text("\n".join(lines), encoding="utf-8")
    return await graph_of(file)


@pytest.mark.parametrize(
    "wording",
    ["Wann wurde Great Auk gebaut?", "¿Cuándo se construyó Great Auk?", "When was Great Auk built?"],
)
async def test_another_wording_with_the_same_names_changes_nothing(harbours, wording):
    alone = await choices_for(harbours, "When was Great Auk built?")
    both = await choices_for(harbours, "When was Great Auk built?", wordings=[wording])
    assert [each.line for each in both.lists] == [each.line for each in alone.lists]
    assert (both.hints, both.unknown_name) == (alone.hints, "")


async def test_a_name_that_is_said_twice_is_not_unknown(harbours):
    assert not (await choices_for(harbours, "Where is Great Auk, and when was Great Auk built?")).unknown_name


async def test_a_thing_that_both_wordings_name_has_its_english_name(harbours):
    choices = await choices_for(harbours, "Which boats are in Gull Bay?", wordings=["Boote in Möwenbucht?"])
    assert choices.hints == "Place.name = 'Gull Bay'"


async def test_a_short_question_with_a_name_is_still_seen_to_be_in_another_language(ask):
    form = "SELECT Boat.built FROM Boat WHERE Boat = 'Great Auk'"
    _, chats = await ask("Quanti anni ha Great Auk?", form, reword="How old is Great Auk?")
    assert chats["reword"]["messages"][-1]["content"].startswith("Question in Italian: ")
    assert "How old is Great Auk?" in chats["form"]["messages"][-1]["content"]


async def test_a_question_is_translated_to_find_labels_in_another_language(in_french, harbours):
    assert (graph_language(in_french.summary), graph_language(harbours.summary)) == ("fr", "")
    question, french = "Which datasets are about health?", "Quels jeux de données portent sur la santé ?"
    replies = {"translate": french, "pick": "dataset with theme “Santé”"}
    answer, chats = await ask_of(in_french, question, "Hm.", **replies)
    assert chats["translate"]["messages"][-1]["content"] == f"French: {question}"
    assert chats["pick"]["messages"][-1]["content"].endswith(f"{question} ({french})")
    assert names(answer) == ["Jeu 0"]


async def test_a_question_in_the_graph_s_language_is_not_translated_again(in_french):
    question = "Quels jeux de données portent sur la santé ?"
    _, chats = await ask_of(in_french, question, "Hm.", reword="Which datasets are about health?")
    assert "translate" not in chats


async def test_idle_talk_does_not_hide_the_names_of_a_translation(in_french):
    gist, french = "Which datasets are about health?", "Quels jeux de données portent sur la Santé ?"
    choices = await choices_for(in_french, f"A reader is waiting. {gist}", gist=gist, wordings=[french])
    assert choices.hints == "Theme.name = 'Santé'"


async def test_no_warning_speaks_of_a_name_that_only_the_translation_has(in_french):
    replies = {"translate": "Combien de Culture de données ?", "kind": "how many", "check": ("yes", 0.99)}
    form = ("SELECT COUNT(Dataset) FROM Dataset", 0.99)
    answer, _ = await ask_of(in_french, "How many datasets are there?", "Hm.", form=form, **replies)
    assert answer.result.rows[0][0].value == "10" and "Culture" not in " ".join(answer.warnings)
