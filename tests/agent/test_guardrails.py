"""What code keeps to, whatever the model or the server does."""

import json
import threading

import pytest

from tests.support.model import refusal, turn
from tests.support.runs import ANSWER, of_type, run
from triplescope.agent.replay import check_runs
from triplescope.sessions import events as ev


def query(text):
    return turn("execute_query", {"query": text})


def nothing(number):
    return query(f"SELECT * {{ ?s sea:berths {number} }}")


async def checked(*arguments, **settings):
    agent, events = await run(*arguments, **settings)
    assert not (await check_runs(events))[0].difference
    return agent.state.finished, of_type(events, ev.ToolFinished)


async def test_a_repeated_call_is_not_run_again(demo, model):
    server = model(
        query("ASK {}"), turn("run_sparql", {"sparql": "ASK  { } # again"}), turn("answer", ANSWER)
    )
    end, calls = await checked(demo, server.url)
    assert ([call.refused for call in calls], end.status) == ([False, True, False], "answered")
    assert "repeats call 1" in calls[1].text


async def test_two_fruitless_queries_force_another_approach(demo, model):
    explore = turn("search_all_classes", {"search_term": "ship"})
    server = model(nothing(1), nothing(2), nothing(3), explore, nothing(3), turn("cancel", {}))
    calls = (await checked(demo, server.url))[1]
    assert [call.refused for call in calls] == [False, False, True, False, False, False]
    assert "change approach" in calls[2].text


async def test_but_the_doctor_s_repair_may_be_taken(demo, model):
    turns = [nothing(1), query("SELECT * { ?s sea:berth ?n }"), query("SELECT * { ?s sea:berths ?n }")]
    assert (await checked(demo, model(*turns, turn("cancel", {})).url))[1][2].headline == "4 rows"


async def test_an_answer_with_an_invented_iri_is_never_accepted(demo, model):
    invented = {"sparql": "SELECT * { ?s a org:Lab OPTIONAL { ?s org:budget ?b } }"}
    end, calls = await checked(
        demo, model(turn("answer", invented), turn("answer", invented), turn("cancel", {})).url
    )
    assert (end.status, [call.failed for call in calls]) == ("cancelled", [True, True, False])
    assert "org:budget" in calls[0].text


async def test_an_empty_answer_that_can_be_repaired_is_sent_back_once(demo, model):
    empty = {"sparql": 'SELECT * { ?s rdfs:label "kelp lantern" }'}
    end, calls = await checked(demo, model(turn("answer", empty), turn("answer", empty)).url)
    assert ('"Kelp Lantern"' in calls[0].text, calls[0].failed, end.status) == (True, True, "answered")


@pytest.mark.parametrize(
    ("settings", "limit"), [({"max_total_tokens": 1}, "tokens"), ({"max_seconds": 3}, "time")]
)
async def test_a_budget_ends_the_run_with_its_best_query(demo, model, settings, limit):
    gate = threading.Event()
    end = (await checked(demo, model(query("ASK {}"), turn(reasoning="Hm.", gate=gate)).url, **settings))[0]
    gate.set()
    assert (end.status, end.sparql, limit in end.reason) == ("no_answer", "ASK {}", True)


async def test_old_results_are_shortened_to_fit_the_context(demo, model):
    wide = (query(f"SELECT * {{ ?s ?p ?o . ?o ?q ?r }} LIMIT {n + 20}") for n in range(8))
    server = model(*wide, turn("answer", ANSWER), listed={"max_model_len": 4_096})
    assert (await checked(demo, server.url))[0].status == "answered"
    sizes = [
        len(json.dumps([chat["messages"], chat["tools"]], ensure_ascii=False)) / 2.8 + chat["max_tokens"]
        for chat in server.chats
    ]
    assert max(sizes) < 4_110
    assert "cut to fit" in json.dumps(server.chats[-1])
    assert "cut to fit" not in server.chats[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "message",
    ["This model's maximum context length is 2048 tokens", "the request exceeds the available context size"],
)
async def test_an_overflow_is_tried_again_with_less(demo, model, message):
    server = model(refusal(400, message), turn("answer", ANSWER))
    assert (await checked(demo, server.url))[0].status == "answered"
    assert len(json.dumps(server.chats[1]["messages"])) < len(json.dumps(server.chats[0]["messages"]))


@pytest.mark.parametrize(
    "reply",
    [
        lambda: turn(
            reasoning='So: <tool_call>{"name": "answer", "arguments": {"sparql": "ASK {}"}}</tool_call>'
        ),
        lambda: turn(content='```json\n{"name": "answer", "arguments": {"sparql": "ASK {}"}}\n```'),
        lambda: turn(
            content=(
                "<tool_call><function=answer><parameter=sparql>\nASK {}\n</parameter></function></tool_call>"
            )
        ),
        lambda: turn("answer", '{"sparql": "ASK {} # \\d\n"}}'),
    ],
    ids=["reasoning", "bare", "xml", "invalid"],
)
async def test_a_call_is_found_wherever_the_server_left_it(demo, model, reply):
    assert (await checked(demo, model(reply()).url))[0].status == "answered"


async def test_a_reply_that_breaks_off_is_asked_for_again(demo, model):
    assert (await checked(demo, model(turn(content="Hal", finish="abort"), turn("answer", ANSWER)).url))[
        0
    ].status == "answered"
