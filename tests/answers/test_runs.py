"""What the model and the user are told about an answer."""

import json

import triplescope
from tests.form.asking import SMALL
from tests.form.conftest import ORCHARD
from tests.form.test_mode import FORM, QUESTION
from tests.support.model import always, turn
from tests.support.runs import of_type, run
from triplescope.agent.mcp_server import OutsideAgent
from triplescope.agent.replay import check_runs
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import Context
from triplescope.sessions import events as ev

MENTOR = "SELECT ?m { :ben :mentor ?m }"
GROWERS = "SELECT ?g ?e { ?g a :Grower OPTIONAL { ?g :email ?e } }"
INFLATED = "SELECT (COUNT(?g) AS ?n) { ?p :owner ?g . ?g :country 'Norway' }"
NOBODY = "SELECT ?g { ?g :age ?a FILTER(?a > 90) }"


def answer(sparql, sentence=""):
    return turn("answer", {"sparql": sparql, "answer": sentence})


async def ended(graph, server, **settings):
    agent, events = await run(graph, server.url, question="Who is it?", **settings)
    assert not (await check_runs(events))[0].difference
    return agent.state.finished, of_type(events, ev.ToolFinished)


async def test_an_unsupported_name_is_sent_back_and_then_replaced(orchard, model):
    end, calls = await ended(orchard, model(*(answer(MENTOR, "It is John Smith.") for _ in "12")))
    assert (calls[0].sent_back, "“John Smith”" in calls[0].text) == ("sentence", True)
    assert end.answer == "The mentor is Ada Quill."
    assert ["John Smith" in warning for warning in end.warnings] == [True]


async def test_a_count_that_is_not_the_rows_can_be_mended(orchard, model):
    end, calls = await ended(orchard, model(answer(GROWERS, "10 people"), answer(GROWERS, "Four people.")))
    assert (calls[0].failed, end.answer, end.warnings) == (True, "Four people.", ())
    assert "In all rows: ?g 4 distinct, 0 unbound; ?e 3 distinct, 1 unbound." in calls[0].text


async def test_a_guided_model_s_sentence_is_replaced_at_once(orchard, model):
    query, action = "SELECT ?g { ?g a :Grower }", json.dumps({"action": "answer", "answer": "10 people"})
    end, _ = await ended(orchard, model(turn(content=query), turn(content=action)), mode="guided")
    assert end.answer.startswith("4 results: ") and "“10”" in end.warnings[0]


async def test_an_inflated_count_is_told_to_the_model_and_then_to_the_user(orchard, model):
    server = model(answer(INFLATED, "3"), answer(INFLATED, "3"))
    end, _ = await ended(orchard, server)
    said = "takes in 3 rows for 2 distinct ?g"
    assert said in server.chats[1]["messages"][-1]["content"]
    assert (end.status, [said in warning for warning in end.warnings]) == ("answered", [True])


async def test_a_count_that_is_inflated_only_in_dropped_groups_gets_no_warning(orchard, model):
    query = "SELECT ?o (COUNT(?f) AS ?n) { ?p :owner ?o ; :grows ?f } GROUP BY ?o ORDER BY %s(?n) LIMIT 1"
    assert not (await ended(orchard, model(answer(query % "ASC"))))[0].warnings
    assert (await ended(orchard, model(answer(query % "DESC"), answer(query % "DESC"))))[0].warnings


async def test_a_form_s_sentence_is_made_from_its_rows(orchard, model):
    agent, _ = await run(orchard, model(*always(FORM), listed=SMALL).url, question=QUESTION)
    end = agent.state.finished
    assert all(name in end.answer for name in ("Ada Quill", "Ben Orr")) and end.warnings == ()
    assert "“Norway”" in end.in_words


async def test_an_outside_agent_is_warned_and_never_sent_back(orchard):
    outside = OutsideAgent(Context(orchard), AgentSettings(), lambda event: None)
    for arguments, said in (
        ({"sparql": INFLATED}, "Warning: COUNT(?g) takes in 3 rows"),
        ({"sparql": MENTOR, "answer": "John Smith"}, "Warning: The model said “John Smith”"),
        ({"sparql": NOBODY}, "Warning: The query found nothing"),
    ):
        text, failed = await outside.call("answer", arguments)
        assert said in text and not failed


def test_a_run_that_found_nothing_is_shown_as_that_everywhere(cli, model, tmp_path):
    def script():
        model(turn("search_all_classes", {"search_term": "elder"}), answer(NOBODY, "These are they."))

    script()
    ran = cli("ask", "Who is over 90?", "-s", ORCHARD, "--session", session := tmp_path / "run.jsonl")
    assert ran.out.startswith("Nothing was found.") and "Found nothing." in ran.err
    for text in (ran.out, cli("replay", session, "--print").out, cli("export", session).out):
        assert "What was tried" in text and ": elder →" in text and "the age is more than 90" in text
        assert "Answered" not in text
    script()
    printed = json.loads(cli("ask", "Who is over 90?", "-s", ORCHARD, "--json").out)
    assert (printed["found_nothing"], len(printed["warnings"])) == (True, 1)
    assert [tried["tool"] for tried in printed["tried"]] == ["search_all_classes", "answer"]
    script()
    with triplescope.open(ORCHARD) as workspace:
        end = workspace.ask("Who is over 90?")
    assert (end.found_nothing, end.answer, len(end.tried)) == (True, "Nothing was found.", 2)


async def test_a_no_and_a_stored_zero_are_answers(graph_of, turtle, model):
    graph = await graph_of(turtle(":a :stock 0 . :b :stock 2 ."))
    for query, said in (("ASK { :a :stock 2 }", "No."), ("SELECT ?n { :a :stock ?n }", "The stock is 0.")):
        end, _ = await ended(graph, model(answer(query)))
        assert (end.answer, end.warnings) == (said, ())


async def test_a_form_with_no_question_keeps_its_conditions(orchard):
    form = "SELECT Grower FROM Grower WHERE Grower.country = 'Norway' AND Grower.age < 40"
    end = await registry.call(Context(orchard), "run_form", json.dumps({"form": form}))
    assert end.review.sentence == "The grower is Ben Orr."


def test_a_draft_is_not_run(cli, model, tmp_path):
    model(turn("execute_query", {"query": NOBODY}), answer(NOBODY))
    ran = cli("ask", "Who?", "-s", ORCHARD, "--draft", "--session", session := tmp_path / "run.jsonl")
    assert (ran.status, ran.out.splitlines()[0]) == (0, "# A draft. It has not been run.")
    events = [json.loads(line) for line in session.read_text().splitlines()]
    assert not [event for event in events if "?a > 90" in event.get("query", "")]
    assert cli("query", "-s", ORCHARD, "-q", ran.out).status == 0
    assert cli("replay", session, "--check").status == 0

    model(*always(FORM), listed=SMALL)
    printed = json.loads(cli("ask", QUESTION, "-s", ORCHARD, "--draft", "--json").out)
    assert (printed["status"], printed["results"], "Norway" in printed["sparql"]) == ("drafted", None, True)
