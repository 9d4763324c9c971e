"""Servers and chat templates that refuse or ignore a part of a request."""

import json

import pytest

from tests.agent.test_servers import FORM, asking, checked, completed
from tests.support.http import Response
from tests.support.model import EVENT_STREAM, JSON, chunk, refusal, turn
from tests.support.runs import ANSWER, run
from triplescope.agent.llm.protocol import GRAMMAR_FIELDS, NO_THINKING, ModelError, grammar_constraint

HELD = grammar_constraint("structured_outputs", 'root ::= "Yes."') | NO_THINKING
NOT_FOUND = refusal(404, "no such route")


@pytest.fixture
def serve(serve):
    """Starts a server whose reply depends on the request's body."""

    def start(reply, owner="somebody", elsewhere=NOT_FOUND):
        def respond(got):
            if got.path == "/v1/models":
                return Response(json.dumps({"data": [{"id": "wren-2b", "owned_by": owner}]}), headers=JSON)
            if got.path != "/v1/chat/completions":
                return elsewhere
            server.chats.append(json.loads(got.body))
            return reply(server.chats[-1])

        server = serve(respond)
        server.chats, server.root, server.url = [], server.url, f"{server.url}/v1"
        return server

    return start


def refusing(is_refused, error, content="Yes."):
    return lambda chat: error if is_refused(chat) else turn(content=content)


@pytest.mark.parametrize(
    "error",
    [
        refusal(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        refusal(500, "Jinja Exception: System messages are not allowed"),
        Response('data: {"error": "Only user and assistant roles are supported!"}\n\n', headers=EVENT_STREAM),
    ],
)
async def test_a_template_with_no_system_role_gets_that_text_from_the_user(serve, error):
    server = serve(refusing(lambda chat: chat["messages"][0]["role"] == "system", error))
    await completed(server.url, asking("Tea?"), asking("Tea?", "Milk?"))
    _, second, third = (chat["messages"] for chat in server.chats)
    assert second == third[:1] == [{"role": "user", "content": "Be brief.\n\nTea?"}]
    assert [message["role"] for message in third] == ["user", "assistant", "user"]


async def test_a_template_for_one_call_a_turn_gets_each_call_before_its_result(demo, serve):
    calls = [
        {"index": n, "id": f"c{n}", "function": {"name": "search", "arguments": json.dumps({"query": word})}}
        for n, word in enumerate(("ship", "port", "crab"))
    ]

    def reply(chat):
        if any(len(message.get("tool_calls", ())) > 1 for message in chat["messages"]):
            return refusal(400, "This model only supports single tool-calls at once!")
        if chat["messages"][-1]["role"] == "tool":
            return turn("answer", ANSWER)
        return Response(chunk({"tool_calls": calls}, "tool_calls"), headers=EVENT_STREAM)

    server = serve(reply)
    assert (await checked(demo, server, mode="tools")).finished.status == "answered"
    last = server.chats[2]["messages"][-6:]
    assert [said["tool_calls"][0]["id"] for said in last[::2]] == ["c0", "c1", "c2"]
    assert [result["tool_call_id"] for result in last[1::2]] == ["c0", "c1", "c2"]


@pytest.mark.parametrize(
    ("field", "owner", "said"),
    [
        ("chat_template_kwargs", "vllm", "chat_template is not supported for Mistral tokenizers."),
        ("temperature", "proxy", "Only the default (1) value of 'temperature' is supported."),
        ("ebnf", "proxy", "Extra inputs are not permitted, field: 'ebnf'"),
    ],
)
async def test_a_refused_field_is_left_out_and_the_grammar_is_kept(serve, field, owner, said):
    server = serve(refusing(lambda chat: field in chat, refusal(400, said)), owner)
    await completed(server.url, asking("Tea?", more=HELD), asking("Milk?", more=HELD))
    assert [server.chats[0].keys() - chat.keys() for chat in server.chats] == [set(), {field}, {field}]


async def test_the_user_s_temperature_is_never_dropped(serve):
    server = serve(refusing(lambda chat: "temperature" in chat, refusal(400, "bad temperature")))
    with pytest.raises(ModelError, match="bad temperature"):
        await completed(server.url, asking("Tea?"), temperature=0.3)


async def test_an_unknown_server_is_sent_a_temperature(serve):
    server = serve(lambda chat: turn(content="Yes."))
    await completed(server.url, asking("Tea?", more=NO_THINKING), asking("Tea?"))
    assert [chat["temperature"] for chat in server.chats] == [0, 0.6]


@pytest.mark.parametrize(("owner", "field"), [("sglang", "ebnf"), ("proxy", "ebnf"), ("proxy", "grammar")])
async def test_a_form_is_held_to_its_grammar_whichever_field_the_server_reads(demo, serve, owner, field):
    server = serve(lambda chat: turn(content=FORM if "root ::=" in chat.get(field, "") else "Gladly!"), owner)
    state = await checked(demo, server)
    assert (state.finished.form, state.adjustments) == (FORM, [])


async def test_a_refusal_that_has_another_cause_is_not_blamed_on_the_grammar(demo, serve):
    server = serve(lambda chat: refusal(400, "This account is suspended"))
    state = (await run(demo, server.url))[0].state
    assert (state.finished.status, state.adjustments) == ("model_failed", [])
    assert "This account is suspended" in state.finished.reason


async def test_a_refusal_with_no_cause_is_the_grammar_s_if_the_request_passes_without_it(demo, serve):
    server = serve(refusing(lambda chat: chat.keys() & GRAMMAR_FIELDS, refusal(400, "Bad request"), FORM))
    state = await checked(demo, server)
    assert (state.finished.form, state.grammar_form) == (FORM, "none")


@pytest.mark.parametrize(
    ("path", "elsewhere"),
    [
        ("", NOT_FOUND),
        ("/", Response('{"error": "Unexpected endpoint"}', headers=JSON)),
        ("", Response("<html></html>", headers=(("content-type", "text/html"),))),
        ("/v1/chat/completions", NOT_FOUND),
    ],
)
async def test_an_address_needs_no_v1(serve, path, elsewhere):
    server = serve(lambda chat: turn(content="Yes."), elsewhere=elsewhere)
    assert (await completed(server.root + path, asking("Tea?")))[0].content == "Yes."
    with pytest.raises(ModelError, match="ends in /v1"):
        await completed(f"{server.root}/wrong", asking("Tea?"))


@pytest.mark.parametrize(
    ("text", "reasoning", "content"),
    [
        ("Maybe A.\n</think>\n\nB", "Maybe A.", "B"),
        ("It's not A.</think>name = 'B'", "It's not A.", "name = 'B'"),
        ("tag = 'a </think> b'", "", "tag = 'a </think> b'"),
    ],
)
async def test_thinking_ends_at_its_closing_tag_even_with_no_opening_one(model, text, reasoning, content):
    (reply,) = await completed(model(turn(content=text)).url, asking("Which?"))
    assert (reply.reasoning, reply.content) == (reasoning, content)


@pytest.mark.parametrize(
    ("name", "mode"),
    {
        "acme/Wren-3-mini-instruct": "form",
        "wren-4.0-h-micro": "form",
        "Wren-Nano-30B": "tools",
        "MiniMax-M2": "tools",
        "openai/o4-mini": "tools",
    }.items(),
)
async def test_a_name_with_no_size_can_still_say_that_the_model_is_small(demo, model, name, mode):
    assert (await run(demo, model(listed={"id": name}).url, steps=0))[0].state.mode == mode
