"""Breaking, changing, forking, inspecting and comparing runs."""

import json
import threading

import pytest

from tests.support import story
from tests.support.driving import replay, using, workbench
from tests.support.model import turn
from tests.tui.test_sessions import cut_off, saved
from triplescope.sessions import events as ev
from triplescope.sessions.log import read

FORWARDS = "SELECT ?v { ?v sea:chiefScientist staff:p2e7e }"
INVENTED = "SELECT ?v { ?v sea:captain staff:p2e7e }"


def sent(chat):
    return [message["content"] for message in chat["messages"]]


async def break_at(user, *labels):
    await user.go("schema")
    await user.press("B")
    for label in labels:
        await user.click(f"[ ] {label}")
    await user.press("enter")


async def give(user, query):
    assert user.focus == "query"
    user.editor.replace_all(query)
    await user.press("ctrl+g")


async def choose(user, key, words):
    await user.press(key)
    await user.paste(words)
    await user.press("enter")


async def point_at(user, step):
    await user.go("agent")
    user.app.workbench.go_to("agent", -1)
    user.app.workbench.agent.point_at(user.state.latest_run.name, step)
    await user.settle()


async def test_break_edit_go_on_fork_compare_quit_and_replay(size, model, cli, monkeypatch):
    server = model(
        turn("search_all_properties", {"search_term": "chief"}),
        turn("execute_query", {"query": story.BACKWARDS}),
        turn("answer", {"sparql": FORWARDS, "answer": "Her voyages."}),
        turn("answer", {"sparql": story.FINAL, "answer": "Her ships."}),
    )
    async with using(workbench(), size) as user:
        await break_at(user, "execute_query")
        await user.ask(story.QUESTION)
        assert "Paused before step 2" in user.pane("agent")
        assert len(server.chats) == 2

        await user.press("e")
        assert "sea:chiefScientist ?v" in user.editor.text
        await user.press("ctrl+j")
        assert user.state.query.diagnosis.repaired
        await user.press("ctrl+r", "ctrl+g", "g")
        first = user.state.runs["1"]
        assert first.finished.status == "answered"
        edited = json.loads(server.chats[2]["messages"][-2]["tool_calls"][0]["function"]["arguments"])
        assert " ".join(edited["query"].split()).endswith(FORWARDS)
        before = list(first.events)

        await point_at(user, 3)
        await choose(user, "F", "hint")
        await user.paste("I want the ships.")
        await user.press("enter", "g")
        assert len(server.chats) == 4
        assert sent(server.chats[3]) == [*sent(server.chats[2]), "I want the ships."]
        assert first.events == before

        await user.press("T")
        assert "└─2 at step 3: Hint: I want the ships." in user.screen
        await user.press("escape", "D")
        assert "The first step that differs is 3" in user.screen
        compared = user.screen
    server.close()
    assert cli("replay", *saved(), "--check").out.count("same") == 2
    assert cli("replay", *saved(), "--live").status == 0
    cut_off(monkeypatch)
    async with using(replay(*saved()), size) as user:
        await user.press("G", "6")
        assert "Her ships." in user.pane("agent")
        await user.press("D")
        assert user.screen == compared


@pytest.mark.parametrize(
    ("label", "done"), [("Every step", 0), ("An error", 1), ("An empty result", 2), ("The final answer", 2)]
)
async def test_each_breakpoint_pauses_where_it_says(model, label, done):
    calls = [
        ("nonsense", {}),
        ("execute_query", {"query": story.BACKWARDS}),
        ("answer", {"sparql": FORWARDS}),
    ]
    model(*(turn(*call) for call in calls))
    async with using(workbench()) as user:
        await break_at(user, label)
        await user.ask("Why?")
        run = user.state.paused_run
        assert label.lower() in run.paused
        assert sum(bool(step.outcome) for step in run.steps) == done


async def test_pause_step_skip_replace_hint_and_stop(model, cli):
    gate = threading.Event()
    server = model(
        turn("search_all_classes", {"search_term": "ship"}, reasoning="Thinking.", gate=gate),
        turn("search_all_properties", {"search_term": "chief"}),
        turn("cancel", {}),
    )
    async with using(workbench()) as user:
        await user.ask("Why?", wait=False)
        await user.sees("Thinking.")
        await user.pilot.press("shift+f5")
        await user.sees("Pausing…")
        gate.set()
        await user.settle()
        await user.press("x", "n", "r")
        await user.paste("Use sea:vessel.")
        await user.press("ctrl+s")
        await user.ask("Be brief.")
        await user.press("n")
        assert "skipped this call" in sent(server.chats[2])[3]
        assert sent(server.chats[2])[-2:] == ["Use sea:vessel.", "Be brief."]
        await user.go("query")
        await user.press("escape")
        assert user.state.paused_run
        await user.go("agent")
        await user.press("ctrl+c")
        assert "Stopped" in user.pane("agent")
    assert not [
        e for e in read(*saved()).events if isinstance(e, ev.LookupAnswered) and "ship" in str(e.request)
    ]
    assert cli("replay", *saved(), "--check").status == 0


async def test_a_paused_run_waits_through_a_restart(model):
    server = model(*story.turns())
    async with using(workbench()) as user:
        await break_at(user, "The final answer")
        await user.ask(story.QUESTION)
    async with using(workbench()) as user:
        assert "Paused before step 5" in user.pane("agent")
        await user.press("shift+f5")
        assert user.state.runs["1"].result.row_count == 2
    assert len(server.chats) == 5


async def test_the_user_plays_the_model_with_no_server(size, cli):
    async with using(workbench(), size) as user:
        await user.go("agent")
        await user.press("shift+f7")
        await user.paste(story.QUESTION)
        await user.press("enter")
        assert "Your turn" in user.pane("agent")
        await choose(user, "m", "search_all_prop")
        await user.paste("chief")
        await user.press("enter")
        assert "chiefScientist" in user.state.paused_run.steps[1].shown
        await choose(user, "m", "execute_query")
        await give(user, story.FINAL)
        await choose(user, "m", "answer:")
        await user.press("enter")
        assert user.state.runs["1"].result.row_count == 2
        assert "✓ Answered" in user.pane("agent")
    assert cli("replay", *saved(), "--check").status == 0


async def test_a_fork_takes_another_argument_prompt_toolset_or_model(model, home, cli):
    search, done = ("search_all_classes", {"search_term": "ship"}), ("cancel", {})
    other = model(turn(*done))
    (home / "settings.toml").write_text(f'[models.large]\nbase_url = "{other.url}"\nname = "second"')
    server = model(turn(*search), *(turn(*done) for _ in range(4)))
    async with using(workbench()) as user:
        await user.ask("Why?")
        await point_at(user, 1)
        await user.press("e")
        await user.paste("person")
        await user.press("enter", "g")
        assert "org:Person" in sent(server.chats[2])[-1].splitlines()[0]

        await choose(user, "F", "prompt")
        await user.paste("Rhyme. ")
        await user.press("ctrl+s", "g")
        assert sent(server.chats[3])[0] == "Rhyme. " + sent(server.chats[0])[0]

        await choose(user, "F", "tools")
        await user.press("space", "enter", "g")
        assert server.chats[4]["tools"] == server.chats[0]["tools"][1:]

        await choose(user, "F", "the model")
        await user.paste("large")
        await user.press("enter", "g")
        assert (other.chats[0]["model"], other.chats[0]["messages"]) == (
            "second",
            server.chats[4]["messages"],
        )
        assert [run.fork and run.fork.parent for run in user.state.runs.values()] == [
            None,
            "1",
            "2",
            "3",
            "4",
        ]
        assert len(user.state.conversation) == 1
    assert cli("replay", *saved(), "--check").status == 0


async def test_the_inspector_shows_what_was_sent_and_where_an_iri_came_from(size, model):
    server = model(
        turn("search_all_properties", {"search_term": "chief"}, reasoning="First the link."),
        turn("execute_query", {"query": INVENTED}, content="<think>Perhaps.</think>"),
        turn("execute_query", {"query": INVENTED}),
        turn("cancel", {}),
    )
    async with using(workbench(), size) as user:
        await user.ask(story.QUESTION)
        await user.press("tab", "v")
        assert "2 execute_query" in user.screen
        assert all(mark in user.screen for mark in ("2 ∅", "3 ↺", "search", "%"))
        await user.press("2", "c")
        assert "exactly as sent" in user.screen
        assert json.loads(user.app.clipboard) == server.chats[1]
        await user.press("3")
        assert "<think>Perhaps.</think>" in user.screen
        await user.press("4")
        assert "What the model saw" in user.screen
        await user.press("5")
        assert "the call's own" in user.screen
        await user.press("6")
        assert "no step showed it; made up in step 2" in user.screen
        await user.press("down", "enter")
        assert "0 brief" in user.screen
        await user.press("right")
        assert "First the link." in user.screen


async def test_selecting_a_step_moves_the_panes_and_keeps_the_users_query(model, monkeypatch):
    model(
        turn("search_all_classes", {"search_term": "vessel"}),
        turn("explore_entity_relations", {"entity": "staff:p2e7e"}),
        turn("answer", {"sparql": story.FINAL}),
    )

    async def look(user):
        for step in (1, 2, 3):
            await point_at(user, step)
            await user.press("enter")
        assert "Research vessel" in user.pane("search")
        assert "▾ Person" in user.pane("schema")
        assert "Ilse Varrowick" in user.pane("paths")
        assert "2 rows" in user.pane("query")
        assert user.state.tabs[1].text == "ASK {}"

    async with using(workbench()) as user:
        await user.run("ASK {}")
        await user.ask(story.QUESTION)
        await look(user)
    cut_off(monkeypatch)
    async with using(replay(*saved())) as user:
        await user.press("G", *"ppp")
        assert "Ilse Varrowick" not in user.pane("paths")
        await look(user)


async def test_a_question_and_its_query_become_a_benchmark(model, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    model(*story.turns(), turn("answer", {"sparql": story.FINAL}))
    async with using(workbench()) as user:
        await user.ask(story.QUESTION)
        await user.press("tab", "Q", "enter", "enter")
    assert story.QUESTION in (tmp_path / "questions.csv").read_text()
    assert json.loads(cli("eval", "questions.csv", "-s", "demo", "--json").out)["accuracy"] == 1


async def test_a_long_argument_is_in_view_in_its_form(size):
    async with using(workbench(), size) as user:
        await user.run(f"SELECT * {{ {'?s ?p ?o . ' * 12}?theEnd ?p ?o }} LIMIT 1")
        await user.go("agent")
        await choose(user, "shift+f7", "Why?")
        await choose(user, "shift+f7", "answer: Finish")
        assert "?theEnd" in user.lines[user.app.focused.region.y][user.app.focused.region.x :][:70]
