import shutil
import sys
from contextlib import asynccontextmanager

import pytest

from benchmarks.terminal import Terminal
from tests.conftest import ROOT
from tests.evaluation import pets
from tests.support.driving import NARROW, WIDE, User
from triplescope.agent.evaluation import store
from triplescope.agent.evaluation.store import ConditionRecord, Gold, Question, Trial
from triplescope.cli.app import load_preferences
from triplescope.tui.screens.evaluation.app import ResultsApp
from triplescope.tui.screens.evaluation.view import View
from triplescope.workspace import settings
from triplescope.workspace.home import Home

SAMPLE = ROOT / "tests/formats/evaluation-v1"
both_sizes = pytest.mark.parametrize("size", [WIDE, NARROW], ids=["140x40", "80x24"])


def app_for(view):
    home = Home.locate()
    return ResultsApp(view, load_preferences(home, settings.load(home.settings_file), None)[0])


@asynccontextmanager
async def looking_at(view, size):
    async with app_for(view).run_test(size=size, notifications=True) as pilot:
        await pilot.pause()
        yield User(pilot)


@both_sizes
async def test_a_failure_shows_the_gold_rows_beside_ours_and_leads_to_its_replay(size):
    view = View(store.read(SAMPLE))
    async with looking_at(view, size) as user:
        await user.sees("▾ Extra rows")
        await user.pilot.press("4")
        await user.sees("3 rows · 1 not in the gold")
        (line,) = (line for line in user.lines if "Rex" in line)
        assert line.index("Tom") < line.index("+ 2")
        await user.pilot.press("2", "down", "down", "enter")
    assert user.app.return_value == (SAMPLE / "sessions/default/3.1.jsonl").resolve()
    async with looking_at(view, size) as user:
        await user.pilot.press("5")
        await user.sees("No idea.")


@both_sizes
async def test_another_condition_keeps_the_question(size):
    async with looking_at(View(store.read(SAMPLE)), size) as user:
        await user.pilot.press("1", "down", "4")
        await user.sees("✓ Correct")
        assert pets.CATS in user.screen and "no_brief" in user.screen
        await user.pilot.press("left_square_bracket")
        await user.sees("✗ Extra rows")
        await user.pilot.press("2", "up", "enter")
        await user.sees("▸ Extra rows")


@both_sizes
async def test_text_stays_text_and_an_empty_evaluation_opens(size, tmp_path):
    evaluation = store.Evaluation(tmp_path, store.read(SAMPLE).header)
    async with looking_at(View(evaluation), size) as user:
        await user.pilot.press("r", "right_square_bracket", "enter", *["tab"] * 8, "1")
        await user.sees("This evaluation has no run yet.")
    evaluation.apply(ConditionRecord("[b]mine"))
    evaluation.apply(Gold(Question("1", "[red]A[/]\x1b[2J?")))
    evaluation.apply(Trial("[b]mine", "1", 1, "predicted", "invalid", session="../../elsewhere.jsonl"))
    async with looking_at(View(evaluation), size) as user:
        await user.sees("[red]A[/]␛[2J?")
        await user.pilot.press("r")
        await user.sees("This query was given")
    assert user.app.return_value is None


@both_sizes
@pytest.mark.parametrize("key", "14")
def test_how_it_looks(snap_compare, size, key):
    assert snap_compare(app_for(View(store.read(SAMPLE))), terminal_size=size, press=[key])


def test_in_a_terminal_one_key_opens_the_replay_and_the_screen_comes_back(evaluate, player, tmp_path):
    player(pets.mixed)
    evaluate("--out", tmp_path / "out")
    with Terminal([sys.executable, "-P", "-m", "triplescope", "results"]) as terminal:
        terminal.wait_for("Extra rows")
        terminal.type("r")
        terminal.wait_for("Sources")
        shutil.rmtree(tmp_path / "out/sessions")
        terminal._output = b""
        terminal.type("\x11")
        terminal.wait_for("Extra rows")
        terminal.type("r")
        terminal.wait_for("Cannot read")
        terminal.type("q")
        terminal.wait_for("\x1b[?1049l")
