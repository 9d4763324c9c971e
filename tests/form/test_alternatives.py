"""What the user gets when form mode's candidates disagree."""

import json

import pytest

from tests.evaluation.pets import write_questions
from tests.form.asking import SMALL, purpose_of
from tests.form.conftest import ORCHARD
from tests.form.test_mode import BOATS, INSIDE, PICKED
from tests.support.driving import using, workbench
from tests.support.http import Response
from tests.support.model import JSON, turn
from tests.tui.test_debugger import choose
from tests.tui.test_sessions import saved
from triplescope.grounding.query.words import as_a_sentence

HARBOURS = ORCHARD.with_name("harbours.ttl")
DOUBT = "Other readings of the question give other answers."
REPLIES = {
    "form": INSIDE,
    "pick": PICKED,
    "refine": "SELECT Place FROM Place WHERE Place.name = 'Gull Bay' OR Place.name = 'Seal Point'",
}


def disagreeing(request):
    if request.path.endswith("/models"):
        return Response(json.dumps({"data": [{"id": "small", **SMALL}]}), headers=JSON)
    chat = json.loads(request.body)
    if purpose_of(chat) == "check":
        shown = chat["messages"][-1]["content"]
        return turn(content="yes" if "Old Pier" in shown else "no" if "Seal Point" in shown else "Hm.")
    return turn(content=REPLIES.get(purpose_of(chat), "Hm."))


@pytest.fixture(autouse=True)
def server(home, serve, monkeypatch):
    started = serve(disagreeing)
    monkeypatch.setenv("TRIPLESCOPE_BASE_URL", f"{started.url}/v1")
    return started


def names(run):
    return sorted(row[-1].value for row in run.result.rows)


async def test_an_alternative_is_taken_in_a_fork_and_kept_as_an_example(server, cli):
    async with using(workbench(HARBOURS)) as user:
        await user.ask(BOATS)
        assert "Or else (1)" in user.words("agent") and "→ Great Auk" in user.words("agent")
        asked = len(server.requests)
        await user.press("escape", "O")
        first, fork = user.state.runs.values()
        assert (names(first), names(fork)) == (["Old Pier"], ["Great Auk", "Tern"])
        assert DOUBT in first.finished.warnings[0] and not fork.finished.warnings
        assert (fork.fork.parent, len(server.requests)) == ("1", asked)
        await choose(user, "s", "example")
        assert "Added to the card" in user.screen
    assert cli("replay", *saved(), "--check").out.count("same") == 2
    cli("ask", "Which boats have their home in Seal Point?", "-s", HARBOURS)
    chats = [json.loads(request.body) for request in server.requests[asked:] if request.body]
    shown, example, _ = (
        message["content"] for message in next(c for c in chats if purpose_of(c) == "form")["messages"][-3:]
    )
    assert shown.endswith(BOATS) and example == fork.finished.form


async def test_the_alternative_that_is_clicked_is_the_one_taken():
    async with using(workbench(HARBOURS)) as user:
        await user.ask(BOATS)
        await user.click("Or else (2)", "agent")
        assert names(user.state.latest_run) == ["Gull Bay", "Seal Point"]


async def test_the_answer_is_said_again_below_its_alternatives_and_a_name_is_shown_once():
    async with using(workbench(HARBOURS)) as user:
        await user.ask(BOATS)
        above, _, below = user.words("agent").partition("Or else (2)")
        assert "with 1 warning" in below and "Old Pier" in below
        assert as_a_sentence(user.state.latest_run.finished.in_words) in below
        assert above.partition("→ 1 row")[2].partition("Or else")[0].count("Old Pier") == 1


def test_ask_prints_the_alternatives(cli):
    found = json.loads(cli("ask", BOATS, "-s", HARBOURS, "--json").out)
    boats, _ = found["alternatives"]
    assert DOUBT in found["warnings"][0] and sorted(boats["rows"]) == [["Great Auk"], ["Tern"]]
    assert "“Gull Bay”" in boats["in_words"]
    assert "auk" in cli("query", "-q", boats["sparql"], "-s", HARBOURS).out
    assert cli("ask", BOATS, "-s", HARBOURS).out.count("Or else:") == 2


def test_an_evaluation_gives_each_answer_s_warnings(cli, tmp_path):
    gold = "PREFIX : <http://example.org/> SELECT ?boat { ?boat :home :gull }"
    questions = write_questions(tmp_path / "questions.csv", {BOATS: gold})
    (entry,) = json.loads(cli("eval", questions, "-s", HARBOURS, "--json").out)["questions"]
    assert entry["status"] == "answered" and DOUBT in entry["warnings"][0]
