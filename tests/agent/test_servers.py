"""What Ollama, OpenAI and other servers do in their own way."""

import json
import os
from contextlib import aclosing

import msgspec
import pytest

from tests.support.http import Response
from tests.support.model import EVENT_STREAM, chunk, refusal, turn
from tests.support.ollama import CHAT, Ollama, call, reply
from tests.support.runs import ANSWER, of_type, run
from triplescope.agent.debug.timeline import exchanges_of
from triplescope.agent.llm.client import ServerModel
from triplescope.agent.llm.protocol import NO_THINKING, ModelError, ModelSettings, Request
from triplescope.agent.llm.servers import OPENAI, kind_of, parameters_in
from triplescope.agent.llm.stream import ReplyBuilder
from triplescope.agent.replay import check_runs
from triplescope.agent.runs import add_to
from triplescope.grounding.common.errors import BadInput
from triplescope.sessions import events as ev
from triplescope.workspace import settings

LARGE, SMALL = {"big:latest": ("32.8B", CHAT)}, {"little:latest": ("8.2B", CHAT)}
FORM, SHIPS = "SELECT Vessel FROM Vessel", "SELECT ?ship { ?ship a sea:Vessel }"
DONE = '{"action": "answer", "answer": "These."}'
VESSELS = "Which vessels are there?"


@pytest.fixture
def ollama(request):
    def start(*replies, models=LARGE, **options):
        server = Ollama(replies, models, **options)
        request.addfinalizer(server.close)
        return server

    return start


async def checked(graph, server, **options):
    """The state after a run that replays, and whose requests can be rebuilt from its events."""
    agent, events = await run(graph, server.url, question=VESSELS, **options)
    assert not (await check_runs(events))[0].difference
    runs = {}
    for event in events[1:]:
        add_to(runs, event, graph.summary, graph.prefixes)
    rebuilt = [e.body for step in runs["1"].steps for e in exchanges_of(runs["1"], step)]
    assert all(body in server.chats for body in rebuilt)
    return agent.state


async def connected(server, **options):
    async with aclosing(ServerModel(ModelSettings(server.url, **options))) as model:
        return await model.connect()


async def completed(url, *requests, **options):
    async with aclosing(ServerModel(ModelSettings(url, **options))) as model:
        await model.connect()
        return [await model.complete(request, lambda channel, text: None) for request in requests]


def asking(*texts, more=()):
    messages = [{"role": "system", "content": "Be brief."}]
    for text in texts:
        messages += [{"role": "user", "content": text}, {"role": "assistant", "content": "Yes."}]
    return Request(messages[:-1], [], 8, dict(more))


@pytest.mark.parametrize(
    ("name", "billions"),
    {
        "Qwen/Qwen3-8B": 8,
        "llama3.2:3b-instruct-q4_K_M": 3,
        "qwen2.5:0.5b": 0.5,
        "SmolLM2-135M-Instruct": 0.135,
        "Qwen3-30B-A3B": 30,
        "mixtral:8x7b": 56,
        "gemma3n:e4b": 4,
        "stablelm-2-1_6b": 1.6,
        "falcon_3_10b": 10,
        "olmo-2_32b": 32,
        "qwen2_5_0_5b": 0.5,
        "Qwen2.5-1M-14B": 14,
        "phi-4-4bit": 0,
        "gpt-4o-mini": 0,
    }.items(),
)
def test_a_size_is_read_from_a_name(name, billions):
    assert parameters_in(name) == pytest.approx(billions * 1e9)


@pytest.mark.parametrize(("root", "mode"), [("google/gemma-2-9b-it", "form"), ("Qwen/Qwen3-14B", "tools")])
async def test_auto_learns_the_size_from_what_vllm_loaded(demo, model, root, mode):
    agent, _ = await run(demo, model(listed={"owned_by": "vllm", "root": root}).url, steps=0)
    assert agent.state.mode == mode


@pytest.mark.parametrize("owner", ["library", "a-publisher"])
async def test_ollama_s_context_and_size_are_learnt_and_an_embedding_model_is_passed_over(ollama, owner):
    server = ollama(models={"e5:latest": ("33M", ["embedding"])} | SMALL, context=6000, owner=owner)
    for info in await connected(server), await connected(server, name="little"):
        assert (info.name[:6], info.kind, info.context, info.parameters) == (
            "little",
            "ollama",
            6000,
            pytest.approx(8.2e9),
        )
    assert set(server.loaded) == {"little:latest"}
    with pytest.raises(ModelError, match="no model that can chat"):
        await connected(server, name="e5")


async def test_behind_a_proxy_ollama_s_default_context_and_the_size_in_the_name_are_taken(demo, ollama):
    server = ollama(models={"nomic-embed-text:latest": None, "llama3.2:3b": None}, native=False)
    started = (await run(demo, server.url, steps=0))[0].state.started
    assert (started.model, started.mode, started.context) == ("llama3.2:3b", "form", 4096)


async def test_a_context_set_above_ollama_s_is_not_believed_and_the_run_says_how_to_raise_it(demo, ollama):
    started = (await run(demo, ollama().url, steps=0, context=32_000))[0].state.started
    assert (started.context, "OLLAMA_CONTEXT_LENGTH" in started.why_mode) == (4096, True)


@pytest.mark.parametrize(
    ("text", "finish"),
    [(FORM, "stop"), (f"To select them:\n```sql\n{FORM};\n```\nThis query will select the", "length")],
)
async def test_forms_are_asked_of_ollama_with_no_grammar_and_no_thinking(demo, ollama, text, finish):
    server = ollama(*(reply({"content": text}, finish=finish) for _ in range(16)), models=SMALL)
    state = await checked(demo, server)
    assert (state.finished.status, state.finished.form, state.finished.warnings) == ("answered", FORM, ())
    assert len(server.chats) == state.turns > 1
    for chat in server.chats:
        assert (chat["reasoning_effort"], chat["temperature"]) == ("none", 0)
        assert not chat.keys() & {"grammar", "structured_outputs", "chat_template_kwargs"}


async def test_a_model_that_thinks_all_the_same_gets_more_tokens_and_loses_no_turn(demo, ollama):
    thought = reply({"reasoning": "So, SELECT a;"}, finish="length")
    server = ollama(thought, reply({"content": FORM}), models=SMALL)
    state = await checked(demo, server)
    assert (state.finished.form, state.turns, server.chats[1]["max_tokens"]) == (FORM, 1, 1024)


@pytest.mark.parametrize(
    ("own", "asked", "sent"), [("", None, 0.6), ("top_k  20\ntemperature  0.15", None, 0.15), ("", 0, 0)]
)
async def test_ollama_is_always_sent_a_temperature(ollama, own, asked, sent):
    server = ollama(reply({"content": "Hi."}), parameters=own)
    await completed(server.url, asking("Hi."), temperature=asked)
    assert server.chats[0]["temperature"] == sent


async def test_a_model_without_tools_is_guided_whether_listed_so_or_refused(demo, ollama, model):
    replies = [reply({"content": f"Here:\n```sparql\n{SHIPS}\n```"}), reply({"content": DONE})]
    listed = ollama(*replies, models={"big:latest": ("27B", ["completion"])})
    refusing = model(refusal(400, "big does not support tools"), turn(content=SHIPS), turn(content=DONE))
    for server, requests in (listed, 2), (refusing, 3):
        state = await checked(demo, server)
        assert (state.mode, state.finished.status, len(server.chats)) == ("guided", "answered", requests)


@pytest.mark.parametrize("ids", [("a", "b"), ("a", "a"), (None, None)])
def test_two_calls_with_one_index_stay_two(ids):
    builder = ReplyBuilder(lambda channel, text: None)
    for call_id, parts in zip(ids, (['{"query": "x"}'], ['{"query":', ' "y"}']), strict=True):
        for part in parts:
            delta = {"index": 0, "id": call_id, "function": {"name": "search", "arguments": part}}
            builder.add({"choices": [{"delta": {"tool_calls": [delta]}, "finish_reason": "tool_calls"}]})
    first, second = builder.build(0).calls
    assert [json.loads(c.arguments)["query"] for c in (first, second)] == ["x", "y"]
    assert first.id != second.id or not first.id


@pytest.mark.parametrize("native", [True, False])
async def test_a_prompt_that_is_cut_in_silence_is_noticed(ollama, native):
    page, second, third = (f"one two {word} " * 300 for word in ("three", "four", "five"))
    server = ollama(*[reply({"content": "Yes."})] * 9, context=2048, native=native, owner="x")
    await completed(server.url, asking(page), asking(page, second), asking("Hi."), asking(page))
    for requests in [asking(page, second), asking(page, second, third)], [asking(page * 3)]:
        with pytest.raises(ModelError, match="without saying so") as error:
            await completed(server.url, *requests)
        assert error.value.kind == "cut"


async def test_a_run_drops_a_reply_made_without_the_question_and_asks_again_with_less(demo, ollama):
    looks = [reply(call("execute_query", query=f"SELECT * {{ ?s ?p ?o{n} }}")) for n in range(6)]
    server = ollama(*looks, *[reply(call("answer", **ANSWER))] * 4, context=2400, native=False, owner="x")
    state = await checked(demo, server, mode="tools")
    blind = sum(VESSELS not in str(messages) for messages in server.read)
    assert 0 < blind == sum(adjustment.cause == "cut" for adjustment in state.adjustments)
    assert (state.finished.status, VESSELS in str(server.read[-1])) == ("answered", True)


@pytest.mark.parametrize("count", [10, 1000])
async def test_a_placeholder_for_a_count_is_no_sign_of_a_cut(model, count):
    said = chunk({"content": "Yes."}, "stop", usage={"prompt_tokens": count})
    server = model(*[Response(said, headers=EVENT_STREAM)] * 2)
    assert len(await completed(server.url, asking("word " * 500), asking("word " * 500, "more " * 900))) == 2


@pytest.mark.parametrize("error", [{"message": "the request exceeds the available context size"}, None])
async def test_an_overflow_inside_the_stream_shortens_the_request(demo, model, error):
    said = json.dumps({"error": error or "This model's maximum context length is 4096"})
    server = model(Response(f"data: {said}\n\n", headers=EVENT_STREAM), turn("answer", ANSWER))
    state = await checked(demo, server)
    assert ([a.cause for a in state.adjustments], state.context < 16_384) == (["overflow"], True)


@pytest.mark.parametrize(("forms", "status"), [([], "model_failed"), ([FORM], "answered")])
async def test_a_request_for_a_form_that_does_not_fit_is_not_sent_again(demo, model, forms, status):
    too_long = refusal(400, "maximum context length is 900")
    server = model(*(turn(content=form) for form in forms), too_long, too_long)
    state = await checked(demo, server, mode="form")
    assert (state.mode, state.finished.status, len(server.chats)) == ("form", status, len(forms) + 1)


async def test_openai_gets_its_own_limit_an_object_for_a_schema_and_no_unknown_field(demo, model):
    server = model(turn(content=SHIPS), turn(content=DONE), listed={"owned_by": "system"})
    assert (await checked(demo, server, mode="guided")).finished.status == "answered"
    usual = {"model", "messages", "max_completion_tokens", "stream", "stream_options"}
    assert [chat.keys() - usual for chat in server.chats] == [set(), {"response_format"}]
    schema = server.chats[1]["response_format"]["json_schema"]["schema"]
    assert (schema["type"], schema["required"], "anyOf" in schema) == ("object", ["action"], False)
    assert {"answer", "cancel"} <= set(schema["properties"]["action"]["enum"])
    assert kind_of({"owned_by": "openai"}, "https://api.openai.com/v1") is OPENAI


async def test_a_field_that_an_unknown_server_refuses_is_not_sent_again(demo, model):
    server = model(
        refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        refusal(400, "Unknown parameter: 'chat_template_kwargs'."),
        turn(content=SHIPS),
        turn(content=DONE),
    )
    state = await checked(demo, server, mode="guided")
    assert (state.finished.status, state.adjustments) == ("answered", [])
    assert server.chats[-1].keys() & {"max_tokens", "max_completion_tokens", *NO_THINKING} == {
        "max_completion_tokens"
    }


async def test_a_server_that_gives_no_likelihoods_is_not_asked_for_their_rivals(demo, model):
    server = model(refusal(400, "logprobs are not supported"), *[turn(content="lookup")] * 8)
    await checked(demo, server, mode="form")
    assert "top_logprobs" in server.chats[0] and not server.chats[1].keys() & {"logprobs", "top_logprobs"}


@pytest.mark.parametrize(("owner", "is_bounded"), [("vllm", False), ("llamacpp", True)])
async def test_xgrammar_gets_no_bound_on_a_string_as_it_would_forbid_quotes(demo, model, owner, is_bounded):
    server = model(turn(content=SHIPS), turn(content=DONE), listed={"owned_by": owner})
    await checked(demo, server, mode="guided")
    assert ("maxLength" in json.dumps(server.chats[1]["response_format"])) == is_bounded


async def test_a_busy_server_is_asked_again_but_not_for_ever(model, monkeypatch):
    monkeypatch.setattr("triplescope.agent.llm.client.RETRY_SECONDS", (0, 0, 0))
    server = model(refusal(429, "slow down"), refusal(503, "loading"), turn(content="Hi."))
    assert (await completed(server.url, asking("Hi.")))[0].content == "Hi."
    for busy, requests in (refusal(503, "full"), 4), (Response("", 429, (("retry-after", "3600"),)), 1):
        server = model(*[busy] * 5)
        with pytest.raises(ModelError, match="Try again later"):
            await completed(server.url, asking("Hi."))
        assert len(server.chats) == requests


async def test_a_profile_s_sampling_is_sent_and_recorded_without_its_secrets(demo, model, tmp_path):
    (tmp_path / "s.toml").write_text(
        "version = 1\n[models.own]\ntop_p = 0.8\nseed = 0\n[models.own.extra_body]\ntop_k = 20\n"
        'chat_template_kwargs = { enable_thinking = true, style = "terse" }\n'
        'provider = { api_key = "hunter22" }\nuser = "sk-0123456789abcdefhunter22"\n'
    )
    chosen = settings.load(tmp_path / "s.toml", profile="own").model
    sampling = {name: getattr(chosen, name) for name in ("top_p", "seed", "extra_body")}
    server = model(turn(content=SHIPS), refusal(500, "no such key: hunter22"))
    agent, events = await run(demo, server.url, mode="guided", **sampling)
    chat, started = server.chats[0], agent.state.started
    assert (chat["top_p"], chat["seed"], chat["top_k"], chat["provider"]["api_key"]) == (
        0.8,
        0,
        20,
        "hunter22",
    )
    assert chat["chat_template_kwargs"] == {"enable_thinking": False, "style": "terse"}
    assert (started.top_p, started.seed, started.extra_body["top_k"]) == (0.8, 0, 20)
    assert b"hunter22" not in msgspec.json.encode(events)
    assert not (await check_runs(events))[0].difference


@pytest.mark.parametrize(
    "line", ["top_p = 1.5", "seed = -1", "extra_body = { stream = false }", "extra_body = { a = 2020-01-01 }"]
)
def test_bad_sampling_is_refused_by_name(tmp_path, line):
    (tmp_path / "s.toml").write_text(f"version = 1\n[model]\n{line}\n")
    with pytest.raises(BadInput, match=line.split()[0]):
        settings.load(tmp_path / "s.toml")


@pytest.mark.skipif(
    "TRIPLESCOPE_TEST_OLLAMA_URL" not in os.environ,
    reason="set TRIPLESCOPE_TEST_OLLAMA_URL to the /v1 of an Ollama that has a small model",
)
async def test_a_real_ollama(demo):
    url = os.environ["TRIPLESCOPE_TEST_OLLAMA_URL"]
    agent, events = await run(demo, url, steps=2, question=VESSELS)
    started = agent.state.started
    assert (started.server_kind, started.mode, agent.state.adjustments) == ("ollama", "form", [])
    assert [(bool(said.content), said.reasoning) for said in of_type(events, ev.ModelReplied)] == [(True, "")]
    with pytest.raises(ModelError, match="without saying so"):
        await completed(url, asking("word " * started.context, "What did I say?"))
