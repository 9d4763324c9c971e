"""The question's terms and the model's checks, as evidence for an answer or for there being none."""

import json

import pytest

from benchmarks.weights import Example, fitted
from tests.form.asking import SMALL, ask_of, names, purpose_of
from tests.form.conftest import ORCHARD
from tests.form.test_mode import AT_GULL_BAY, BOATS, INSIDE, PICKED
from tests.support.http import Response
from tests.support.model import JSON, turn
from triplescope.agent.form.signs import FOR_NO_ANSWER, Lacks, odds
from triplescope.agent.form.terms import terms_in
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.coverage import coverage_of
from triplescope.grounding.form.readings import readings_of

NO_FORM = "Hm."


def test_terms_are_the_question_s_own_words():
    terms = terms_in(
        'editions; "Salt Road"; first Japanese; costliest\nThese are the terms.',
        "Which editions of the salt road are the first Japanese ones?",
    )
    assert terms.asked.words == ("editions",)
    assert [(each.text, each.words) for each in terms.names] == [
        ("Salt Road", ("salt", "road")),
        ("Japanese", ("japanese",)),
    ]
    assert [each.words for each in terms.others] == [("first", "japanese")]


def test_a_phrase_that_the_model_put_together_is_no_name():
    terms = terms_in('founded; "Ann Lee\'s office"', "When was the office that Ann Lee ran founded?")
    assert [each.words for each in terms.names] == [("ann", "lee")]


def test_a_name_needs_each_word_and_another_term_one():
    terms = terms_in('parent class; "loan process"', "the parent class of loan process")
    covers = {"parent": 0.9, "process": 1}
    assert (terms.asked.lack(covers), terms.name_lack(covers, 0), terms.name_lack(covers, 1)) == (0, 1, 0)


@pytest.mark.parametrize(
    ("question", "name", "covered", "is_lacking"),
    [
        ("Who ran office XX?", "office XX", "xx", False),
        ("Who ran office XX?", "office XX", "office", True),
        ("How many plays are in the bibliography?", "bibliography", "plays", False),
        ("what did tom okafor write", "tom okafor", "write", True),
        ("What is late pottery?", "late pottery", "pottery", True),
    ],
)
def test_an_ordinary_word_that_a_model_quotes_is_seldom_a_name(question, name, covered, is_lacking):
    assert (terms_in(f'what; "{name}"', question).name_lack({covered: 1}, 0) == 1) is is_lacking


@pytest.mark.parametrize(("liked", "found"), [("boat", ["Great Auk", "Tern"]), ("place", ["Old Pier"])])
async def test_of_two_answers_the_one_that_the_model_takes_wins(ask, liked, found):
    def check(message):
        return ("yes" if f"Show the {liked}" in message else "no"), 0.99

    answer, _ = await ask("What is there in Gull Bay?", NO_FORM, form=INSIDE, pick=PICKED, check=check)
    assert (names(answer), len(answer.alternatives)) == (found, 1)


async def test_a_check_shows_the_words_and_the_first_rows(ask):
    _, chats = await ask("Which boats are there?", "SELECT Boat FROM Boat ORDER BY Boat.name", pick="none")
    question, search, result = chats["check"]["messages"][-1]["content"].splitlines()
    assert (question, result) == ("Question: Which boats are there?", "Result: Great Auk; Skua; 1 more")
    assert search.startswith("Search: Show the boat. Sort by")


async def test_two_that_agree_get_a_warning_if_the_model_rejects_them(ask):
    replies = {"form": (AT_GULL_BAY, 0.1), "pick": (PICKED, 0.3)}
    taken, _ = await ask(BOATS, NO_FORM, check=("yes", 0.99), **replies)
    rejected, _ = await ask(BOATS, NO_FORM, check=("no", 0.99), **replies)
    assert names(taken) == names(rejected) == ["Great Auk", "Tern"]
    assert not taken.warnings and rejected.warnings


async def test_a_part_of_a_name_is_not_answered_for_the_whole(ask):
    form = "SELECT Boat.built FROM Boat WHERE Boat = 'Tern'"
    question, terms = "When was the arctic tern built?", 'built; "arctic tern"'
    answer, _ = await ask(question, form, terms=terms, pick="none", check="no")
    assert answer.found_nothing and "nothing called “arctic tern”" in answer.answer
    answer, _ = await ask(question, form, terms=terms, pick="“Tern” → built", check="yes")
    assert answer.found_nothing or "“arctic tern”" in answer.warnings[0]


async def test_a_term_that_the_graph_lacks_is_named(ask):
    guess = ("SELECT Boat.built FROM Boat WHERE Boat = 'Tern'", 0.01)
    answer, _ = await ask(
        "Who insures Tern?", NO_FORM, form=guess, terms='insures; "Tern"', pick="none", check="no"
    )
    assert answer.found_nothing and "nothing in it for “insures”" in answer.answer


async def test_a_count_of_the_one_thing_that_is_named_is_no_answer_to_trust(ask):
    one = "SELECT COUNT(*) FROM Boat WHERE Boat = 'Tern'"
    answer, _ = await ask("How many times was Tern sold?", one, kind="how many", check="yes")
    assert answer.found_nothing or "says again" in answer.warnings[0]


def test_a_fit_follows_its_examples_and_keeps_each_direction():
    def signs(**given):
        return Lacks(**dict.fromkeys(Lacks._fields, 0) | {"base": 1} | given)

    examples = [
        Example([signs()], [False], 1),
        Example([signs(), signs(unfound=1)], [False, True], 1),
        Example([signs(best=1)], [True], 1),
    ]
    weights = fitted(examples * 50, FOR_NO_ANSWER)
    assert odds(signs(unfound=1), weights) > 4 * odds(signs(), weights) and weights.best < 0


async def test_a_rival_takes_a_share_of_an_answer_s_chance(ask):
    question, replies = "What is there in Gull Bay?", {"check": ("yes", 0.99), "pick": (PICKED, 0.9)}
    alone, _ = await ask(question, NO_FORM, form=(AT_GULL_BAY, 0.9), **replies)
    contested, _ = await ask(question, NO_FORM, form=(INSIDE, 0.9), **replies)
    assert not alone.warnings and "Other readings" in contested.warnings[0]


async def test_a_title_comes_with_the_thing_that_has_it(kept_graph):
    graph = await kept_graph(
        "@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."
        ':a a :Photo ; rdfs:label "No. 1" ; :title "Pier" . :b a :Photo ; rdfs:label "No. 2" .'
    )
    answer, _ = await ask_of(graph, "Which photos have a title?", "SELECT Photo.title FROM Photo")
    assert [[term.value for term in row] for row in answer.result.rows] == [["Pier", "http://example.org/a"]]


def test_a_word_that_the_user_explains_needs_nothing_in_the_graph():
    terms = terms_in("people; veterans", "Which people are veterans?", "A veteran has an age over 40.")
    assert terms.words == {"people"}


@pytest.mark.parametrize(
    ("instruction", "found"),
    [("A resident is a boat with its home there.", "Tern"), ("A resident is a place within it.", "Old Pier")],
)
def test_the_candidate_that_heeds_the_user_wins(cli, serve, home, instruction, found):
    def respond(request):
        if request.path.endswith("/models"):
            return Response(json.dumps({"data": [{"id": "small", **SMALL}]}), headers=JSON)
        replies = {"form": INSIDE, "pick": PICKED, "check": "yes"}
        return turn(content=replies.get(purpose_of(json.loads(request.body)), NO_FORM))

    (home / "settings.toml").write_text(f'[agent]\ninstruction = "{instruction}"')
    source, url = ORCHARD.with_name("harbours.ttl"), f"{serve(respond).url}/v1"
    ran = cli("ask", "Which residents has Gull Bay?", "-s", source, "--base-url", url, "--json")
    assert found in json.loads(ran.out)["answer"]


async def test_a_model_that_would_rather_write_no_query_is_heeded(ask):
    sql, question = "SELECT built FROM boat WHERE name = 'Tern'", "When did Tern sink?"
    replies = {"pick": ("none", 0.1), "check": ("no", 0.6), "terms": 'sink; "Tern"'}
    willing, _ = await ask(question, NO_FORM, sheet=(sql, 0.3, {"SELECT": 1.0}), **replies)
    loath, _ = await ask(question, NO_FORM, sheet=(sql, 0.3, {"The": 0.7, "SELECT": 0.3}), **replies)
    assert (willing.found_nothing, loath.found_nothing) == (False, True)


@pytest.mark.parametrize(
    ("question", "idle"), [("Which boats are there?", 1), ("Which boats have a home?", 0)]
)
async def test_a_field_that_must_be_there_is_idle_with_no_word_for_it(harbours, question, idle):
    choices = await choices_for(harbours, question)
    reading = (await readings_of(choices.view, "SELECT Boat FROM Boat WHERE Boat.home IS NOT NULL"))[0]
    assert coverage_of(reading.selection, choices).idle == idle


async def test_a_list_that_is_yet_to_be_counted_ranks_below_a_less_likely_count(ask):
    def check(message):
        return ("no", 0.6) if "count" in message else ("yes", 0.9)

    count = ("SELECT COUNT(*) FROM boat", 0.01)
    replies = {"kind": "how many", "form": (AT_GULL_BAY, 0.9), "sheet": count, "check": check}
    answer, _ = await ask("How many boats are there?", NO_FORM, **replies)
    assert answer.result.rows[0][0].value == "3"


@pytest.mark.parametrize(("asked", "rows"), [("boats", 2), ("boat", 1)])
async def test_where_several_are_asked_for_one_row_is_less_likely_to_be_the_answer(ask, asked, rows):
    one = "SELECT name FROM boat WHERE home = 'Gull Bay' ORDER BY built LIMIT 1", 0.3
    several = "SELECT Boat FROM Boat WHERE Boat.home = 'Gull Bay'", 0.6
    replies = {"kind": "lookup", "terms": f'{asked}; "Gull Bay"', "form": several, "sheet": one}
    answer, _ = await ask(f"Show the {asked} at home in Gull Bay.", "Hm.", **replies)
    assert answer.result.row_count == rows
