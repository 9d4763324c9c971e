"""No crash, and nothing lost."""

import os
import signal
from pathlib import Path

import pytest
from textual.notifications import Notification
from textual.widgets._toast import Toast

from benchmarks.terminal import Terminal
from tests.cards.conftest import SHOP
from tests.cli.test_install import PROGRAM
from tests.support.driving import User, using, workbench
from tests.support.model import ModelServer
from tests.support.random_user import endless_turns, wander
from triplescope.sessions.log import read
from triplescope.tui.widgets import editor
from triplescope.workspace.home import Home
from triplescope.workspace.session_state import fold

SHIPS = "SELECT ?ship ?berths { ?ship sea:berths ?berths }"
LONG = "SELECT * {\n" + "".join(f"  ?s ?p{n} ?o{n} .\n" for n in range(60)) + "}"


def screens(user):
    return [type(screen).__name__ for screen in user.app.screen_stack]


async def test_random_actions_cause_no_error(tmp_path, monkeypatch):
    server = ModelServer(endless_turns())
    monkeypatch.setenv("TRIPLESCOPE_BASE_URL", server.url)
    monkeypatch.chdir(tmp_path)
    try:
        done, reached, errors = await wander(seed=1, actions=400)
    finally:
        server.close()
    assert errors == []
    assert len(done) == 5
    assert len(reached) > 2


async def test_a_notice_that_expires_as_it_is_shown_does_not_freeze_the_app(monkeypatch):
    delays = []
    monkeypatch.setattr(Toast, "set_timer", lambda toast, delay, callback: delays.append(delay))
    async with using(workbench()) as user:
        await user.app.screen.mount(Toast(Notification("Late", timeout=-0.001)))
    assert len(delays) == 1
    assert delays[0] > 0


async def test_undoing_what_made_the_text_scroll():
    async with using(workbench()) as user:
        await user.go("query")
        await user.paste(LONG)
        await user.burst("ctrl+z")
        assert user.editor.text == ""
        await user.paste(" ".join(LONG.split()))
        await user.burst("f4")
        assert user.editor.document.line_count > 60
        await user.burst("ctrl+z", "ctrl+y", "ctrl+z")
        assert user.editor.text == " ".join(LONG.split())
        await user.burst("ctrl+o", "6")
        await user.paste(LONG + "\x1b[2J")
        assert user.app.workbench.agent.input.text == LONG + "\\u001B[2J"
        await user.burst("ctrl+z")
        assert user.app.workbench.agent.input.text == ""


async def test_keys_in_one_write_do_what_they_would_one_by_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with using(workbench()) as user:
        await user.run(SHIPS)
        await user.burst("tab", "ctrl+j", "e", "escape")
        await user.run(SHIPS)  # On a busy machine, that escape cancelled the query.
        await user.burst("ctrl+o", "4", "tab", "e", *"a.csv", "enter", "enter")
        assert len((tmp_path / "a.csv").read_text().splitlines()) == 5
        assert (screens(user), user.state.visits) == (["Workbench"], [])
        await user.burst("S")
        await user.sees("demo-people")
        await user.until(lambda: "Reading…" not in user.screen)
        await user.burst("enter", "enter")
        await user.sees("Replay")
        assert screens(user) == ["Workbench", "ReplayScreen"]


async def test_no_dialog_replaces_a_file_unasked_or_a_source_at_all(turtle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = turtle(SHOP, "shop.ttl")
    data = source.read_text()
    async with using(workbench(source)) as user:
        await user.run("CONSTRUCT WHERE { ?who :shoe ?shoe }")
        await user.burst("tab")
        for opening, name in ((["e"], "mine.csv"), (["ctrl+s"], "mine.rq"), (["escape", "K"], "mine.md")):
            await user.burst(*opening)
            await user.burst(*["x"] * ("K" in opening), *"./shop.ttl", "enter")
            assert "is part of the source" in user.screen
            (tmp_path / name).write_text("mine")
            await user.burst("ctrl+u", *name, "enter", "enter")
            await user.burst("enter")
            assert ("Replace it?" in user.screen, (tmp_path / name).read_text()) == (True, "mine")
            await user.burst("y")
            assert "shoe" in (tmp_path / name).read_text()
        assert screens(user) == ["Workbench", "CardView"]
    assert source.read_text() == data


@pytest.mark.parametrize(
    ("given", "said"), [("x" * 300, "File name too long"), ("~nobody-at-all/q.json", "no such file")]
)
async def test_a_dialog_says_why_a_path_is_impossible(on_demo, given, said):
    async with on_demo as user:
        await user.burst("ctrl+o", "6", "escape", "G")
        await user.paste(given)
        await user.press("enter")
        assert (said in user.screen, screens(user)) == (True, ["Workbench", "Prompt"])


async def test_an_error_in_a_pane_is_logged_and_shown_and_the_session_goes_on(monkeypatch, caplog):
    def broken(kind):
        def fail(*arguments):
            raise kind("broken")

        return fail

    app = workbench()
    async with app.run_test(size=(140, 40), notifications=True) as pilot:
        user = User(pilot)
        await user.settle()
        await user.search("lantern")
        await user.burst("enter", "ctrl+f", "end", "ctrl+u")
        panes = app.workbench.panes
        with monkeypatch.context() as patch:
            patch.setattr(panes["search"].list, "_build", broken(KeyError))
            patch.setattr(app.controller, "open_tab", broken(IndexError))
            patch.setattr(panes["paths"].list, "render_line", broken(TypeError))
            panes["paths"].list.refresh()
            await user.burst("k", "ctrl+n")
            await user.sees("Internal error (IndexError)")
        await user.burst("ctrl+f", "end", *"elp lantern")
        assert "Kelp Lantern" in user.pane("search")
        await user.burst("enter")
        assert "sea:berths" in user.pane("paths")
    logged = {record.exc_info[0] for record in caplog.records if record.exc_info}
    assert logged == {KeyError, IndexError, TypeError}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal_and_saves_the_draft(number):
    with Terminal(PROGRAM) as terminal:
        terminal.wait_for("2,975 triples")
        terminal.type("\x0f4#unsaved")
        terminal.wait_for("#unsaved")
        terminal.process.send_signal(number)
        terminal.wait_for("\x1b[?1049l")
        terminal.wait_for("Saved.")
        assert terminal.process.wait(30) == 128 + number
    assert fold(read(Home.locate().sessions.latest()).events)[0].editor == "#unsaved"


def test_it_ends_when_its_window_has_closed():
    with Terminal(PROGRAM) as terminal:
        terminal.wait_for("Schema")
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), terminal._screen)  # It goes on drawing while the source loads.
        terminal.process.send_signal(signal.SIGHUP)
        assert terminal.process.wait(30) is not None


async def test_a_long_query_is_checked_when_the_typing_pauses_and_not_at_each_key(monkeypatch):
    async with using(workbench()) as user:
        await user.go("query")
        await user.paste("SELECT * {\n" + "?ship sea:berths ?berths .\n" * 630)
        checked, check = [], user.editor._check
        user.editor._check = lambda text: checked.append(text) or check(text)
        monkeypatch.setattr(editor, "_PAUSE_SECONDS", 600)
        await user.burst(*"?s sea:dpeth ?o }")
        assert not [text for text in checked if "?s" in text[-20:].split()]
        monkeypatch.setattr(editor, "_PAUSE_SECONDS", 0.01)
        await user.burst("space")
        await user.sees("The graph has no property sea:dpeth")
