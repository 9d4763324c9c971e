"""Playing, marking, following and carrying on from a session, and the browser."""

import shutil

import pytest

from tests.support import story
from tests.support.driving import replay, using, workbench
from tests.support.story import RECORDING
from tests.tui.test_sessions import cut_off, saved
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionWriter, read, session_header
from triplescope.workspace import replay as replay_module
from triplescope.workspace.session_state import fold


@pytest.fixture
def copy(home):
    (home / "sessions").mkdir()
    return shutil.copy(RECORDING, home / "sessions" / "ships.jsonl")


def test_every_step_is_the_same_from_either_direction(monkeypatch):
    monkeypatch.setattr(replay_module, "_COPY_EVERY", 7)
    controller = replay_module.Replay(read(RECORDING))
    positions = range(len(controller.steps))

    def seen(state):
        runs = [(run.steps, run.finished) for run in state.runs.values()]
        return state.summary, state.hits, state.visits, state.tabs, state.labels, state.folds, runs

    for position in (*positions, *reversed(positions)):
        controller.go_to(position)
        assert seen(controller.state) == seen(
            fold(controller.session.events[: controller._end_of(position)])[0]
        )


async def test_it_plays_to_the_end_and_jumps(size):
    async with using(replay(RECORDING), size) as user:
        await user.press(*"++++", "P")
        await user.sees("Answered: These are")
        await user.press("J")
        await user.paste("searched")
        await user.press("enter")
        assert "Searched for “varrowick”" in user.lines[1]


async def test_notes_and_bookmarks_are_kept_with_their_step(copy, cli):
    changed = copy.stat().st_mtime_ns
    async with using(replay(copy)) as user:
        await user.press("n", "n", "M", "A")
        await user.paste("[b]Two people[/b]")
        await user.press("enter")
    async with using(replay(copy)) as user:
        await user.press("J", "enter")
        assert "★ Searched" in user.lines[1]
        assert "Note [b]Two people[/b]" in user.lines[2]
        await user.press("n")
        assert "Two people" not in user.screen
    assert copy.stat().st_mtime_ns == changed
    assert "Note: [b]Two people[/b]" in cli("replay", "ships", "--print").out


async def test_a_curator_notes_as_they_go_and_exports(tmp_path):
    async with using(workbench()) as user:
        await user.search("kelp")
        await user.go("schema")
        await user.press("A")
        await user.paste("Odd name")
        await user.press("enter", "E")
        await user.paste(str(tmp_path / "report.md"))
        await user.press("enter")
    assert "| Searched for “kelp”" in next(
        x for x in (tmp_path / "report.md").read_text().splitlines() if "Odd name" in x
    )


async def test_it_follows_another_writer(tmp_path):
    writer = SessionWriter(tmp_path / "s.jsonl", session_header("mcp"))
    app = replay(writer.path)
    app.follows = True
    async with using(app) as user:
        assert "Nothing has happened" in user.screen
        for event in read(RECORDING).events:
            writer.append(event)
        await user.sees("✓ Answered")
        await user.press("g")
        writer.append(ev.EditorChanged("ASK {}"))
        await user.until(lambda: len(app.controller.replay.session.events) > len(read(RECORDING).events))
        assert app.controller.replay.position == 0
    writer.close()


async def test_going_live_in_mid_run_asks_only_for_what_is_left(copy, model, cli):
    server, recorded = model(*story.turns()[3:]), copy.read_bytes()
    async with using(replay(copy)) as user:
        await user.press("J")
        await user.paste("called execute_query")
        await user.press("enter")
        await user.pilot.press("L")
    branch = user.app.return_value
    async with using(workbench("--session", branch)) as user:
        assert "Paused before step 3" in user.pane("agent")
        assert "Deep Benthos" in user.pane("paths")
        assert not server.chats
        await user.press("shift+f5")
        assert "✓ Answered" in user.pane("agent")
    assert copy.read_bytes() == recorded
    said = cli("replay", branch, "--check").out  # An earlier release made the recording's brief.
    assert "not checked: the brief. " in said and "The other turns are the same, over 5 tool calls" in said


async def test_the_browser_searches_replays_renames_and_deletes(size, copy, monkeypatch):
    async with using(workbench("--new"), size) as user:
        await user.go("schema")
        await user.press("S")
        await user.sees("ships")
        await user.press("f8", "enter")
        assert len(saved()) == 2  # The open one is refused.
        await user.paste("varrowick voyage")
        await user.press("f4")
        await user.sees("The first step that differs")
        await user.press("escape", "f2")
        await user.paste("her ships")
        await user.press("enter")
        await user.sees("her ships")
        with monkeypatch.context() as patch:
            cut_off(patch)
            await user.press("enter")
            await user.sees("Replay")
            await user.press("G")
            await user.sees("Answered")
        await user.press("q", "S")
        await user.sees("her ships")
        await user.press("down", "f8", "escape")
        assert len(saved()) == 2
        await user.press("f8", "enter")
    assert [path.stem for path in saved()] == [user.app.controller.path.stem]
