import json
import os

import msgspec
import pytest

from tests.conftest import PREFIXES
from tests.support import story
from tests.support.http import Response, oxigraph_behind
from tests.support.model import EVENT_STREAM, chunk, refusal, turn
from tests.support.runs import ANSWER, of_type, run
from triplescope.agent import prompt_files
from triplescope.agent.replay import check_runs
from triplescope.agent.runs import RunState
from triplescope.agent.tools import query as querying
from triplescope.agent.tools import schema
from triplescope.sessions import events as ev


async def test_a_whole_run(demo, model):
    server = model(*story.turns())
    agent, events = await run(demo, server.url)
    end = agent.state.finished
    assert (end.status, agent.result.row_count) == ("answered", 2)
    assert end.sparql.startswith("PREFIX sea:")
    assert of_type(events, ev.ModelReplied)[3].reasoning == "No rows. The link may point the other way."
    first, last = server.chats[0], server.chats[-1]
    assert (first["model"], first["stream"], len(first["tools"])) == ("scripted", True, 9)
    assert last["messages"][:2] == first["messages"], "the start stays the same, for the prefix cache"
    assert last["messages"][3] == {
        "role": "tool",
        "tool_call_id": last["messages"][2]["tool_calls"][0]["id"],
        "content": "staff:p2e7e (Ilse Varrowick)",
    }


async def test_a_step_is_one_call_and_state_is_a_fold(demo, model):
    server = model(*story.turns())
    agent, events = await run(demo, server.url, steps=4)
    assert (len(server.chats), len(of_type(events, ev.ToolFinished))) == (2, 1)
    folded = RunState(events[1])
    for event in events[2:]:
        folded.apply(event)
    assert folded == agent.state


async def test_a_final_query_that_fails_is_not_accepted(demo, model):
    server = model(turn("answer", {"sparql": "SELECT {"}), turn("cancel", {"reason": "Too hard."}))
    end = (await run(demo, server.url))[0].state.finished
    assert (end.status, end.reason, end.sparql) == ("cancelled", "Too hard.", "")
    assert "Syntax error" in server.chats[1]["messages"][-1]["content"]


async def test_the_turn_limit_keeps_the_last_useful_query(demo, model):
    server = model(
        turn("execute_query", {"query": "ASK {}"}), turn("execute_query", {"query": "SELECT * { 1 ?p 2 }"})
    )
    end = (await run(demo, server.url, max_turns=2))[0].state.finished
    assert (end.status, end.sparql) == ("no_answer", "ASK {}")


async def test_a_model_that_only_talks_is_reminded_then_stopped(demo, model):
    agent, events = await run(demo, model(*(turn(content="Hello.") for _ in range(9))).url, mode="tools")
    assert (agent.state.finished.status, len(of_type(events, ev.ModelReminded))) == ("no_answer", 2)


async def test_broken_arguments_are_never_sent_back(demo, model):
    server = model(turn("execute_query", '{"query": "SELE', finish="length"), turn("answer", ANSWER))
    await run(demo, server.url)
    *_, call, result = server.chats[1]["messages"]
    assert call["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "valid JSON" in result["content"]


async def test_thinking_and_a_call_left_in_the_text_are_recovered(demo, model):
    text = '<think>Hm.</think><tool_call>{"name": "answer", "arguments": {"sparql": "ASK\n{}"}}</tool_call>'
    agent, events = await run(demo, model(turn(content=text)).url)
    (reply,) = of_type(events, ev.ModelReplied)
    assert (agent.state.finished.status, reply.reasoning, reply.content) == ("answered", "Hm.", "")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal(400, '"auto" tool choice requires --enable-auto-tool-choice'), "Restart vLLM"),
        (refusal(400, "This model's maximum context length is 8"), "longer context"),
        (refusal(401, "bad key sk-hunter22"), "bad key ***"),
        (Response(chunk({"content": "Hal"}), headers=EVENT_STREAM), "broke off"),
        (
            Response('data: {"error": {"message": "out of memory"}}\n\n', headers=EVENT_STREAM),
            "out of memory",
        ),
        (Response("data: {nonsense\n\n", headers=EVENT_STREAM), "OpenAI's format"),
    ],
    ids=["flags", "overflow", "key", "cut", "mid-stream", "garbage"],
)
async def test_server_failures_end_the_run_and_say_why(demo, model, monkeypatch, reply, cause):
    monkeypatch.setenv("TRIPLESCOPE_API_KEY", "sk-hunter22")
    server = model(*[reply] * 5)
    agent, events = await run(demo, server.url, mode="tools")
    assert agent.state.finished.status == "model_failed"
    assert cause in agent.state.finished.reason
    assert server.requests[0].headers["authorization"] == "Bearer sk-hunter22"
    assert b"hunter22" not in msgspec.json.encode(events)


async def test_openai_s_own_key_is_not_sent(demo, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    server = model(turn("answer", ANSWER))
    await run(demo, server.url)
    assert "sk-private" not in json.dumps([request.headers for request in server.requests])


async def test_a_source_that_goes_away_ends_the_run(graph_of, serve, model):
    endpoint = serve(
        oxigraph_behind(PREFIXES + ":a :p 1 .", lambda query: query == "ASK {}" and Response("", 403))
    )
    agent, events = await run(await graph_of(endpoint.url), model(turn("answer", ANSWER)).url)
    assert agent.state.finished.status == "source_failed"
    assert not (await check_runs(events))[0].difference


async def test_a_large_result_is_recorded_in_part_but_returned_whole(demo, model):
    agent, events = await run(demo, model(turn("answer", {"sparql": "SELECT * { ?s ?p ?o }"})).url)
    assert len(agent.result.rows) == 2_975
    assert (len(events[-1].result["rows"]), events[-1].result["omitted"]) == (1_000, 1_975)
    assert not (await check_runs(events))[0].difference


async def test_every_prefix_of_a_recording_checks(demo, model):
    events = (await run(demo, model(*story.turns()).url))[1]
    verdicts = [verdict for end in range(2, len(events) + 1) for verdict in await check_runs(events[:end])]
    assert not any(verdict.difference for verdict in verdicts)
    assert verdicts[-1].tool_calls == 5


@pytest.mark.parametrize(
    ("module", "name", "value", "difference"),
    [
        (prompt_files, "DEFAULT", prompt_files.DEFAULT.for_mode("tools", "Guess."), "prompt of run_started"),
        (querying, "ROWS_SHOWN", 1, "query of source_replied"),
        (schema, "MAX_HITS", 0, "request of lookup_answered"),
    ],
)
async def test_check_notices_changed_logic(demo, model, monkeypatch, module, name, value, difference):
    events = (await run(demo, model(*story.turns()).url))[1]
    monkeypatch.setattr(module, name, value)
    assert difference in (await check_runs(events))[0].difference


@pytest.mark.skipif(
    "TRIPLESCOPE_TEST_MODEL_URL" not in os.environ,
    reason="set TRIPLESCOPE_TEST_MODEL_URL to a real model server",
)
async def test_a_real_server_makes_a_tool_call(demo):
    question = "Use search_all_classes to find the class for vessel."
    _, events = await run(
        demo, os.environ["TRIPLESCOPE_TEST_MODEL_URL"], question=question, max_turns=2, temperature=0
    )
    assert any(not event.failed for event in of_type(events, ev.ToolFinished))
    assert not (await check_runs(events))[0].difference
