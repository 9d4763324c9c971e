import json
import os

import httpx
import pytest

from tests.support import story
from tests.support.model import refusal, turn
from tests.support.runs import of_type, run
from triplescope.agent.replay import check_runs
from triplescope.sessions import events as ev

SHIPS = "SELECT ?ship { ?ship a sea:Vessel }"
DONE = '{"action": "answer", "answer": "Four."}'


def said(*texts):
    return [turn(content=text) for text in texts]


async def guided(graph, server, **settings):
    agent, events = await run(graph, server.url, **settings)
    assert not (await check_runs(events))[0].difference
    return agent.state, [event.why for event in of_type(events, ev.RunAdjusted)]


async def test_a_run_writes_queries_and_chooses_under_a_schema(demo, model):
    explore = '{"action": "lookup_class_instances", "class_iri": "org:Lab", "exact_term": "benthos"}'
    server = model(*said(SHIPS, explore, '{"action": "execute_query"}', "ASK { staff:uc361 ?p ?o }", DONE))
    state, _ = await guided(demo, server, mode="guided")
    assert (state.finished.status, state.finished.sparql.endswith("?p ?o }")) == ("answered", True)
    assert server.chats[1]["response_format"]["type"] == "json_schema"
    assert not any("tools" in chat or '"role": "tool"' in json.dumps(chat) for chat in server.chats)


async def test_auto_guides_where_the_server_has_no_tool_parser_and_names_the_flag(demo, model):
    server = model(refusal(400, '"auto" tool choice requires --enable-auto-tool-choice'), *said(SHIPS, DONE))
    state, (why,) = await guided(demo, server)
    assert (state.finished.status, state.mode, "--enable-auto-tool-choice" in why) == (
        "answered",
        "guided",
        True,
    )


async def test_auto_guides_a_model_that_only_talks(demo, model):
    state, _ = await guided(demo, model(*said("Hi.", "Hi.", "Hi.", SHIPS, DONE)))
    assert (state.finished.status, state.mode) == ("answered", "guided")


async def test_a_query_is_taken_out_of_its_code_fence(demo, model):
    state, _ = await guided(demo, model(*said(f"Sure!\n```sparql\n{SHIPS}\n```", DONE)), mode="guided")
    assert (state.finished.status, state.finished.sparql.endswith(SHIPS)) == ("answered", True)


async def test_a_query_that_is_cut_off_is_not_run(demo, model):
    state, _ = await guided(
        demo, model(*(turn(content="SELECT ?a {", finish="length") for _ in range(3))), mode="guided"
    )
    assert (state.finished.status, state.finished_calls) == ("no_answer", [])


@pytest.mark.skipif(
    "TRIPLESCOPE_TEST_VLLM_URL" not in os.environ, reason="set TRIPLESCOPE_TEST_VLLM_URL to vLLM's front end"
)
async def test_our_requests_pass_vllm_s_own_front_end(demo, model):
    url = os.environ["TRIPLESCOPE_TEST_VLLM_URL"]
    name = httpx.get(f"{url}/models").json()["data"][0]["id"]
    broken = turn("execute_query", '{"query": "SELE', finish="length")
    servers = {"tools": model(broken, *story.turns()), "guided": model(*said(SHIPS, DONE))}
    for mode, server in servers.items():
        await run(demo, server.url, mode=mode, context=8_192)
        for chat in server.chats:
            reply = httpx.post(f"{url}/chat/completions/render", json=chat | {"model": name}, timeout=60)
            assert reply.status_code == 200, reply.text
            assert "response_format" not in chat or reply.json()["sampling_params"]["structured_outputs"]
    bare = servers["tools"].chats[0] | {"model": name}
    bare["messages"][1]["content"] = "?"
    counts = len(httpx.post(f"{url}/chat/completions/render", json=bare, timeout=60).json()["token_ids"])
    print(f"The default prompt and tools take {counts} tokens.")
    assert counts < 1_500
