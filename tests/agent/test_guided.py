import json
import os
from random import Random

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import EX
from tests.support import story
from tests.support.gbnf import sentence
from tests.support.model import refusal, turn
from tests.support.runs import of_type, run
from triplescope.agent.guided import DATATYPES, grammar_for, within_scope_rules
from triplescope.agent.replay import check_runs
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.vocabulary import RDF_TYPE
from triplescope.grounding.sparql.parser import parse
from triplescope.sessions import events as ev

SHIPS = "SELECT ?ship { ?ship a sea:Vessel }"
DONE = '{"action": "answer", "answer": "Four."}'
PREFIXES = Prefixes({"e": EX})
PROPERTIES, NODES = [EX + "p", EX + "q.1"], [EX + "C", EX + "é", "urn:x:y"]
GRAMMAR = grammar_for(PROPERTIES, NODES, PREFIXES)


def said(*texts):
    return [turn(content=text) for text in texts]


@given(st.integers())
def test_whatever_the_grammar_allows_parses_and_names_only_its_iris(seed):
    text = within_scope_rules(sentence(GRAMMAR, Random(seed)))
    parsed = parse(text, PREFIXES.namespaces)
    assert not parsed.errors, text
    assert {node.iri for node in parsed.query.walk()} <= {"", RDF_TYPE, *PROPERTIES, *NODES, *DATATYPES}


async def guided(graph, server, **settings):
    agent, events = await run(graph, server.url, **settings)
    assert not (await check_runs(events))[0].difference
    return agent.state, [event.why for event in of_type(events, ev.RunAdjusted)]


async def test_a_run_writes_under_the_grammar_and_chooses_under_a_schema(demo, model):
    explore = '{"action": "lookup_class_instances", "class_iri": "org:Lab", "exact_term": "benthos"}'
    server = model(*said(SHIPS, explore, '{"action": "execute_query"}', "ASK { staff:uc361 ?p ?o }", DONE))
    state, _ = await guided(demo, server, mode="guided")
    assert (state.finished.status, state.finished.sparql.endswith("?p ?o }")) == ("answered", True)
    first, second = (server.chats[n]["structured_outputs"]["grammar"] for n in (0, 3))
    assert ['"staff:p2e7e"' in first, '"staff:uc361"' in first, '"staff:uc361"' in second] == [
        True,
        False,
        True,
    ]
    assert server.chats[1]["response_format"]["type"] == "json_schema"
    assert not any("tools" in chat or '"role": "tool"' in json.dumps(chat) for chat in server.chats)


async def test_the_grammar_is_sent_in_its_server_s_form(demo, model):
    server = model(
        *said(SHIPS, DONE), listed={"owned_by": "llamacpp", "meta": {"n_params": 135e6, "n_ctx": 8192}}
    )
    await guided(demo, server, mode="guided")
    assert server.chats[0]["grammar"].startswith("root ::=")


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


async def test_a_server_that_ignores_the_grammar_is_noticed(demo, model):
    server = model(*said("Sure! Here it is.", "SELECT * { ?s sea:invented ?o }", SHIPS, DONE))
    state, whys = await guided(demo, server, mode="guided")
    assert [sorted(chat.keys() & {"grammar", "structured_outputs"}) for chat in server.chats[:3]] == [
        ["grammar", "structured_outputs"],
        ["grammar"],
        [],
    ]
    assert (state.finished.status, "no longer constrained" in whys[1]) == ("answered", True)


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
            assert mode == "tools" or reply.json()["sampling_params"]["structured_outputs"]
    bare = servers["tools"].chats[0] | {"model": name}
    bare["messages"][1]["content"] = "?"
    counts = len(httpx.post(f"{url}/chat/completions/render", json=bare, timeout=60).json()["token_ids"])
    print(f"The default prompt and tools take {counts} tokens.")
    assert counts < 1_500
