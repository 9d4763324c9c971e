"""Runs in form mode: candidates are proposed and run, and evidence chooses."""

import json
import threading
from contextlib import closing

import pytest

from tests.form.asking import names, purpose_of
from tests.support.http import Response, Server
from tests.support.model import JSON, turn
from tests.support.runs import of_type, run
from triplescope.agent.replay import check_runs
from triplescope.grounding.model.languages import Languages
from triplescope.sessions import events as ev

QUESTION = "Which growers are in Norway?"
FORM = "SELECT Grower FROM Grower WHERE Grower.country = 'Norway'"
BOATS = "Which boats have their home in Gull Bay?"
AT_GULL_BAY = "SELECT Boat FROM Boat WHERE Boat.home = 'Gull Bay'"
PICKED = "boat with home “Gull Bay”"
INSIDE = "SELECT Place FROM Place WHERE Place.within = 'Gull Bay'"
WITHIN = "place with within “Gull Bay”"
COUNTED = "SELECT COUNT(Boat) FROM Boat WHERE Boat.home = 'Gull Bay'"


async def test_it_stops_when_a_form_and_a_pick_agree(ask):
    answer, chats = await ask(BOATS, form=AT_GULL_BAY, pick=PICKED)
    assert (names(answer), answer.warnings) == (["Great Auk", "Tern"], ())
    assert list(chats) == ["kind", "terms", "form", "pick", "sheet", "check"]
    assert chats["form"]["messages"][-1]["content"].endswith(f"{BOATS} (Place.name = 'Gull Bay')")
    assert PICKED in chats["pick"]["grammar"] and chats["pick"]["logprobs"]


@pytest.mark.parametrize(
    ("question", "form", "value"),
    [
        ("How many boats have their home in Gull Bay?", COUNTED, "2"),
        (
            "Which boats in Gull Bay were built after 1940?",
            f"{AT_GULL_BAY} AND Boat.built > 1940",
            "Great Auk",
        ),
    ],
)
async def test_a_list_supports_its_count_and_a_part_of_it(ask, question, form, value):
    answer, _ = await ask(question, form=form, pick=PICKED, check=("yes", 0.95))
    assert (names(answer), answer.warnings) == ([value], ())


async def test_a_wrong_form_loses_to_those_that_agree_and_stays_as_an_alternative(ask):
    answer, chats = await ask(BOATS, AT_GULL_BAY, form=(INSIDE, 0.02), pick=PICKED, check=("yes", 0.85))
    assert (names(answer), answer.warnings) == (["Great Auk", "Tern"], ())
    assert [each.rows for each in answer.alternatives] == [[["Old Pier"]]]
    assert "Start from: SELECT Boat" in chats["refine"]["messages"][-1]["content"]


async def test_where_none_agree_the_user_is_warned(ask):
    answer, _ = await ask(BOATS, "Hm.", form=INSIDE, pick=PICKED)
    assert "Other readings" in answer.warnings[0] and len(answer.alternatives) == 1


async def test_an_answer_that_leaves_out_a_name_says_so(ask):
    answer, _ = await ask(BOATS, "SELECT Boat FROM Boat")
    assert len(answer.result.rows) == 3 and "“Gull Bay”" in answer.warnings[0]


async def test_a_server_that_always_gives_one_form_gets_that_form_s_rows(ask):
    answer, _ = await ask("Für ein Treffen in Gull Bay: welche Boote liegen dort vor Anker?", INSIDE)
    assert names(answer) == ["Old Pier"]


async def test_a_form_that_fails_is_asked_for_again_with_the_reason_and_real_names(ask):
    answer, chats = await ask(BOATS, AT_GULL_BAY, form="SELECT Boat FROM Boat WHERE", pick="none")
    assert names(answer) == ["Great Auk", "Tern"]
    assert "where a column should be" in chats["again"]["messages"][-1]["content"]
    assert ['"Boat"' in chats[name]["grammar"] for name in ("form", "again")] == [False, True]


@pytest.mark.parametrize(
    ("question", "form", "pick", "said"),
    [
        ("Who owns Tern?", "SELECT Boat.owner FROM Boat WHERE Boat = 'Tern'", "none", "no field “owner”"),
        ("Who owns Tern?", "UNANSWERABLE 'owners'", "none", "nothing on “owners”"),
        (
            "Where is the home of Puffin?",
            "SELECT Boat.home FROM Boat WHERE Boat = 'Puffin'",
            "any boat → home",
            "nothing called “Puffin”",
        ),
        ("Is Puffin a boat?", "ASK FROM Boat WHERE Boat = 'Puffin'", "every boat", "nothing called “Puffin”"),
    ],
)
async def test_what_the_graph_lacks_is_said_and_nothing_is_answered_in_its_place(
    ask, question, form, pick, said
):
    answer, _ = await ask(question, form, pick=pick, check="no")
    assert (answer.status, answer.found_nothing) == ("answered", True)
    assert said in answer.answer and "The nearest" in answer.answer


async def test_a_model_that_fails_later_leaves_its_candidate_with_a_warning(ask):
    answer, _ = await ask(BOATS, form=AT_GULL_BAY)
    assert (answer.status, names(answer), bool(answer.warnings)) == ("answered", ["Great Auk", "Tern"], True)


async def test_a_model_that_writes_no_form_gives_no_answer(ask):
    answer, _ = await ask(BOATS, "Hm.")
    assert (answer.status, "starts with SELECT" in answer.reason) == ("cancelled", True)


async def test_a_question_in_another_language_is_read_in_english_and_answered_in_the_user_s(
    ask, harbours, monkeypatch
):
    monkeypatch.setattr(harbours.source, "languages", Languages(("de",)))
    german = "Welche Orte liegen denn an der Nordküste?"
    english, form = (
        "Which places are within the shore?",
        "SELECT Place FROM Place WHERE Place.within = 'Nordküste'",
    )
    answer, chats = await ask(german, form, reword=english)
    assert chats["form"]["messages"][-1]["content"].endswith(
        f"{english} ({german}) (Place.name = 'Nordküste')"
    )
    assert names(answer) == ["Möwenbucht", "Robbenspitze"]


async def test_a_name_in_idle_talk_is_neither_hinted_nor_missed(ask):
    question = "For a meeting at Seal Point, I would like to know which boats have their home in Gull Bay."
    answer, chats = await ask(question, reword=BOATS, form=AT_GULL_BAY, pick=PICKED)
    assert chats["form"]["messages"][-1]["content"].endswith(f"{question} (Place.name = 'Gull Bay')")
    assert (names(answer), answer.warnings) == (["Great Auk", "Tern"], ())


async def test_an_answer_that_only_repeats_the_question_loses(ask):
    echo = "SELECT Boat FROM Boat WHERE Boat = 'Tern'"
    home = "SELECT Boat.home FROM Boat WHERE Boat = 'Tern'"
    answer, _ = await ask("Where is Tern?", echo, pick="“Tern” → home", refine=home)
    assert names(answer) == ["Gull Bay"]


async def test_vllm_gets_its_candidates_in_parallel(harbours):
    all_asked = threading.Barrier(3)

    def respond(request):
        if request.path.endswith("/models"):
            return Response(json.dumps({"data": [{"id": "small-3B", "owned_by": "vllm"}]}), headers=JSON)
        purpose = purpose_of(json.loads(request.body))
        if purpose in ("kind", "terms", "form"):
            all_asked.wait(20)
        replies = {"kind": "lookup", "terms": "boats", "pick": PICKED, "check": "yes"}
        return turn(content=replies.get(purpose, AT_GULL_BAY))

    with closing(Server(respond)) as server:
        agent, events = await run(harbours, f"{server.url}/v1", question=BOATS)
    assert (len(agent.result.rows), agent.state.finished.warnings) == (2, ())
    assert [event.purpose for event in of_type(events, ev.ModelReplied)] == [
        "kind",
        "terms",
        "form",
        "pick",
        "sheet",
        "check",
        "evidence",
    ]
    assert not (await check_runs(events))[0].difference


async def test_a_count_loses_where_a_list_is_wanted(ask):
    answer, _ = await ask(BOATS, COUNTED, kind="lookup", pick=PICKED)
    assert names(answer) == ["Great Auk", "Tern"]


async def test_a_picked_list_is_counted_where_a_number_is_wanted(ask):
    question = "How many boats have their home in Gull Bay?"
    answer, _ = await ask(question, AT_GULL_BAY, kind="how many", pick=PICKED)
    assert names(answer) == ["2"]


async def test_two_unlikely_replies_that_agree_get_a_warning(ask):
    answer, _ = await ask(BOATS, "Hm.", form=(AT_GULL_BAY, 0.01), pick=(PICKED, 0.05), check="Hm.")
    assert names(answer) == ["Great Auk", "Tern"] and answer.warnings


async def test_a_sure_pick_beats_an_unlikely_form(ask):
    replies = {"pick": (PICKED, 0.95), "refine": (AT_GULL_BAY, 0.9)}
    answer, chats = await ask(BOATS, "Hm.", form=(INSIDE, 0.05), **replies)
    assert (names(answer), answer.warnings, "sql" in chats) == (["Great Auk", "Tern"], (), False)


async def test_lists_of_one_item_are_not_offered_for_a_count(ask):
    _, chats = await ask("How many boats has Gull Bay?", COUNTED, kind="how many", pick=PICKED)
    offered = chats["pick"]["messages"][-1]["content"]
    assert PICKED in offered and WITHIN not in offered


async def test_a_kind_that_the_model_is_unsure_of_is_left_to_the_form(ask):
    answer, _ = await ask(BOATS, AT_GULL_BAY, kind=("how many", 0.4), pick=PICKED)
    assert (names(answer), answer.warnings) == (["Great Auk", "Tern"], ())


async def test_a_guess_that_the_model_itself_rejects_is_no_answer(ask):
    guess = ("SELECT Boat.built FROM Boat WHERE Boat = 'Tern'", 0.01)
    answer, _ = await ask("What did Tern cost?", "Hm.", form=guess, pick="none", check=("no", 0.95))
    assert answer.found_nothing and "no answer" in answer.answer


async def test_a_whole_class_does_not_stand_in_for_two_forms_that_find_nothing(ask):
    none = "SELECT Boat FROM Boat WHERE Boat.home IS NULL"
    answer, _ = await ask("Which boats have no home?", none, sheet=none, pick="every boat", check="Hm.")
    assert answer.found_nothing


async def test_a_form_and_a_sheet_that_agree_on_a_comparison_get_no_warning_however_unlikely(ask):
    form = f"{AT_GULL_BAY} AND Boat.built > 1940", 0.01
    answer, _ = await ask(
        "Which boats in Gull Bay were built after 1940?",
        form=form,
        sheet=form,
        pick=PICKED,
        check=("yes", 0.95),
    )
    assert (names(answer), answer.warnings) == (["Great Auk"], ())
