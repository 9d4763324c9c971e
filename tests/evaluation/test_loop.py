"""From one wrong run to a better agent: marking, keeping a fix, testing it, and guarding it."""

import json
import shutil
import tomllib

import pytest

from tests.evaluation import pets
from tests.support.driving import using, workbench
from tests.support.http import Response
from tests.support.model import always, turn
from triplescope.agent.debug.causes import likely_cause
from triplescope.sessions.log import read
from triplescope.workspace.session_state import fold

HINT = "A cat is only what has the class Cat."


def swayed(question, step, chat):
    """The hint mends the first question, and spoils the second."""
    is_told = HINT in json.dumps(chat)
    wrong = {pets.CATS: not is_told, pets.OLDEST: is_told, pets.OWNS: False}[question]
    return pets.answer(pets.PETS if wrong else pets.GOLD[question], "")


async def choose(user, key, text):
    await user.press(key)
    await user.paste(text)
    await user.press("enter")


async def test_the_whole_loop(cli, graph, player, home, tmp_path):
    player(swayed)
    async with using(workbench(graph)) as user:
        await user.ask(pets.OLDEST)
        await user.press("escape")
        await choose(user, "Z", "Right")
        assert "Marked right" in user.words("agent")
        await user.press("N")
        await user.ask(pets.CATS)
        await user.run(pets.GOLD[pets.CATS])
        await user.go("agent")
        await user.press("escape")
        await choose(user, "Z", "editor")
        await user.press("enter")

        await choose(user, "H", HINT)
        await user.press("g")
        assert [len(run.result.rows) for run in user.state.runs.values()] == [1, 3, 2]
        await user.press("end")
        await choose(user, "s", "condition")
        await user.paste("cats")
        await user.press("enter")
        assert tomllib.loads((home / "conditions/cats.toml").read_text())["agent"] == {"instruction": HINT}

        await user.press("G", "enter", "enter")
        await user.sees("cats fixed 1, broke 1")
        assert "✓ 1.00 fixed" in user.screen and "✗ 0.00 broke" in user.screen
        await user.press("6", "right", "enter")
        await user.sees("The likeliest cause is step 1. This step brings in :owns")
        assert "Gold: rows" in user.screen and "Ann" in user.screen
        await user.press("escape", "q", "q")
        assert user.app.screen is user.app.workbench

    def gate(*more):
        return cli("eval", home / "sessions", "-s", graph, "--id", cats, *more)

    [cats] = [
        question["id"]
        for question in json.loads(cli("results", "--json").out)["questions"]
        if question["question"] == pets.CATS
    ]
    assert gate("-c", "cats", "--fail-under", 1, "--out", tmp_path / "good").status == 0
    without = gate("--baseline", tmp_path / "good")
    assert (without.status, f"default broke {cats}, row F1 1.00 → 0.80" in without.err) == (1, True)
    assert gate("--fail-under", 0.9).status == 1


async def test_a_fix_is_kept_on_the_card_and_reaches_a_small_model(cli, graph, model, home):
    (home / "settings.toml").write_text('[model]\nmode = "form"')
    form = "SELECT Person FROM Person WHERE Person.age > 40"
    model(*always(form), *always(form))
    async with using(workbench(graph)) as user:
        await user.ask("Which people are veterans?")
        await user.press("escape")
        await choose(user, "H", "A veteran has an age over 40.")
        await user.press("g", "end")
        assert [len(run.result.rows) for run in user.state.runs.values()] == [1, 1]
        await choose(user, "s", "example")
        await choose(user, "s", "note")
        await user.press("enter", "enter")
    server = model(turn(content="lookup"), turn(content="veterans"), *always(form))
    found = json.loads(cli("ask", "Which veterans are there?", "-s", graph, "--json").out)
    tables, example, question = (message["content"] for message in server.chats[2]["messages"][-3:])
    assert tables.endswith("Note: A veteran has an age over 40.\nWhich people are veterans?")
    assert (example, question) == (form, "Which veterans are there?")
    sheet = next(c for chat in server.chats if (c := chat["messages"][-1]["content"]).startswith("CREATE"))
    assert "Note: A veteran has an age over 40." in sheet
    assert len(found["results"]["results"]["bindings"]) == 1


def test_an_instruction_reaches_a_small_model_s_pick(cli, graph, model, home):
    (home / "settings.toml").write_text(f'[model]\nmode = "form"\n[agent]\ninstruction = "{HINT}"')
    server = model(*always("SELECT Person FROM Person"))
    cli("ask", pets.CATS, "-s", graph)
    (pick,) = (chat for chat in server.chats if chat["messages"][-1]["content"].startswith("Lists:"))
    assert pick["messages"][-1]["content"].endswith(f"{pets.CATS} {HINT}")


async def test_a_changed_prompt_and_toolset_are_kept_as_a_condition(cli, graph, player, home):
    server = player(pets.perfect)
    async with using(workbench(graph)) as user:
        await user.ask(pets.CATS)
        await user.press("escape")
        await choose(user, "F", "the prompt")
        await user.paste("Be brief. ")
        await user.press("ctrl+s")
        await choose(user, "F", "the tools")
        await user.press("space", "enter", "g", "end")
        forked = server.chats[-1]
        await choose(user, "s", "condition")
        await user.paste("guided")
        await user.press("enter")
        assert "already a condition" in user.screen
        await user.press("ctrl+u")
        await user.paste("brief")
        await user.press("enter")
    assert cli("ask", pets.CATS, "-s", graph, "-c", "brief").status == 0
    assert server.chats[-1]["messages"] == forked["messages"] != server.chats[0]["messages"]
    assert server.chats[-1]["tools"] == [t for t in forked["tools"] if t["function"]["name"] != "ask_user"]


async def test_a_colleague_forks_a_session_on_their_own_copy(cli, graph, player, tmp_path):
    player(pets.perfect)
    cli("ask", pets.CATS, "-s", graph, "--session", session := tmp_path / "theirs.jsonl")
    copy = shutil.move(graph, tmp_path / "mine.ttl")
    async with using(workbench(copy, "--session", session)) as user:
        await user.go("agent")
        await user.press("escape")
        await choose(user, "H", "Look again.")
        await user.press("g")
        fork = user.state.runs["2"]
        assert (fork.current.source, len(fork.result.rows)) == ("mine", 2)


@pytest.mark.parametrize(
    ("question", "gold", "step", "said"),
    [
        (
            pets.CATS,
            pets.GOLD[pets.CATS],
            3,
            "brings in :owns, which the gold query lacks. The gold query uses :Cat",
        ),
        (pets.CATS, "SELECT * { ?x a :Lynx }", 0, "No step showed the model :Lynx"),
        (pets.OWNS, "ASK { ?who :owns ?pet }", 1, "ended here with no answer"),
        (pets.OLDEST, "SELECT ?who { ?who :age ?age }", 1, "look at its joins, filters and columns"),
    ],
)
def test_the_likeliest_cause(cli, graph, player, tmp_path, question, gold, step, said):
    player(pets.mixed)
    cli("ask", question, "-s", graph, "--session", tmp_path / "s.jsonl")
    cause = likely_cause(fold(read(tmp_path / "s.jsonl").events)[0].latest_run, gold)
    assert (cause.step, said in cause.why) == (step, True), cause


def test_unmarked_sessions_guard_their_answers(cli, graph, player, tmp_path):
    player(pets.perfect)
    (folder := tmp_path / "saved").mkdir()
    for name, question in (("a", pets.CATS), ("b", pets.OLDEST)):
        cli("ask", question, "-s", graph, "--session", folder / f"{name}.jsonl")
    ran = cli("eval", folder, "-s", graph, "--fail-under", 1, "--json")
    assert (ran.status, json.loads(ran.out)["scored"], "No run is marked" in ran.err) == (0, 2, True)

    assert "2 of 2 sessions passed" in cli("replay", "--check", folder).err
    graph.write_text(graph.read_text() + ":tig a :Cat .")
    ran = cli("replay", "--live", "--json", folder / "a.jsonl", folder / "b.jsonl")
    assert (ran.status, [json.loads(line)["drifted"] for line in ran.out.splitlines()]) == (1, [1, 0])
    ran = cli("replay", "--check", graph, folder / "b.jsonl")
    assert (ran.status, "same, over 1 tool call" in ran.out) == (2, True)


def test_a_baseline_is_matched_by_question_and_not_by_place(cli, graph, player, questions, tmp_path):
    player(pets.mixed)
    cli("eval", questions, "-s", graph, "--out", tmp_path / "before")
    turned = pets.write_questions(tmp_path / "turned.csv", dict(reversed(pets.GOLD.items())))
    assert cli("eval", turned, "-s", graph, "--baseline", tmp_path / "before").status == 0
    player(pets.perfect)
    ran = cli("eval", turned, "-s", graph, "--baseline", tmp_path / "before", "--json")
    found = [(one["question"], one["change"]) for one in json.loads(ran.out)["baseline_changes"]]
    assert (ran.status, found) == (0, [(pets.OWNS, "fixed"), (pets.CATS, "fixed")])
    assert cli("eval", turned, "-s", graph, "--baseline", tmp_path / "none").status == 2


@pytest.fixture
def recorded(cli, graph, player, tmp_path):
    server = player(pets.mixed)
    cli("ask", pets.CATS, "-s", graph, "--session", tmp_path / "s.jsonl")
    return server, tmp_path / "s.jsonl"


def test_messages_are_exported_as_they_were_sent(cli, recorded):
    server, session = recorded
    [found] = map(json.loads, cli("export", session, "--format", "messages").out.splitlines())
    *sent, reply = found.pop("messages")
    assert (sent, found) == (server.chats[-1]["messages"], {"tools": server.chats[-1]["tools"]})
    assert json.loads(reply["tool_calls"][0]["function"]["arguments"])["sparql"] == pets.PETS

    session.write_text(session.read_text().replace('"request":"', '"request":"0'))
    ran = cli("export", session, "--format", "messages")
    assert (json.loads(ran.out)["exact"], "in other words" in ran.err) == (False, True)


def test_spans_keep_to_the_genai_conventions(cli, recorded, serve, monkeypatch):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as standard

    received = []
    collector = serve(lambda request: received.append(request) or Response(""))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    [resource] = json.loads(cli("export", recorded[1], "--format", "otel").out)["resourceSpans"]
    *children, root = resource["scopeSpans"][0]["spans"]
    assert not received
    assert [span["name"] for span in (root, *children[:2])] == [
        "invoke_agent triplescope",
        "chat scripted",
        "execute_tool search_all_classes",
    ]
    assert {(span["traceId"], span["parentSpanId"]) for span in children} == {
        (root["traceId"], root["spanId"])
    }
    assert [span["name"] for span in children if span["status"].get("code")] == ["execute_tool execute_query"]
    assert len(bytes.fromhex(root["traceId"])) == 16
    names = {one["key"] for span in (root, *children) for one in span["attributes"]}
    assert {name for name in names if name.startswith("gen_ai.")} <= set(map(str, vars(standard).values()))
    assert all(int(span["startTimeUnixNano"]) <= int(span["endTimeUnixNano"]) for span in (root, *children))

    assert cli("export", recorded[1], "--collector", collector.url).status == 0
    assert received[0].path == "/v1/traces"
    assert (
        len(ExportTraceServiceRequest.FromString(received[0].body).resource_spans[0].scope_spans[0].spans)
        == 7
    )
