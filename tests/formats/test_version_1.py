"""What a user stored in version 1 of each format opens whole. The samples are never rewritten."""

import json
import shutil
from pathlib import Path

from tests.support.driving import replay, using
from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.sharding.model import read_benchmark
from triplescope.agent.tools import registry
from triplescope.cli.app import load_preferences
from triplescope.grounding.sources.catalog import Catalog
from triplescope.sessions.events import BEHAVIOUR
from triplescope.sessions.library import QueryLibrary
from triplescope.sessions.log import read
from triplescope.workspace import settings
from triplescope.workspace.home import Home
from triplescope.workspace.session_state import fold

V1 = Path(__file__).parent / "v1"


def test_every_event_of_a_session_is_understood(cli):
    lines = [json.loads(line) for line in (V1 / "session.jsonl").read_text().splitlines() if line]
    session = read(V1 / "session.jsonl")
    state, sound = fold(session.events)
    assert (len({line["type"] for line in lines}), session.warnings, len(sound)) == (46, [], len(lines) - 1)
    assert [run.finished.answer for run in state.runs.values()] == ["Rome.", "In Rome.", "Yes."]
    assert state.runs["2"].fork.parent == "1"
    printed = cli("replay", V1 / "session.jsonl", "--print").out
    assert all(text in printed for text in ("Note: The link was backwards.", "★", "Opened Ada"))


async def test_every_step_of_a_session_can_be_shown():
    async with using(replay(V1 / "session.jsonl")) as user:
        for _ in user.app.controller.replay.steps:
            await user.pilot.press("n")
        assert "Yes." in user.pane("agent")
        assert user.app.controller.replay.warnings == []


def test_a_session_without_codes_gets_them_from_its_messages():
    (run,) = fold(read(V1 / "session-without-codes.jsonl").events)[0].runs.values()
    ends = [step.outcome for step in run.steps if step.outcome]
    assert [end.code for end in ends] == ["bad_call", "empty", "error", "empty", *["bad_call"] * 3]
    assert ends[-1].repair.endswith("SELECT * { ?s :owns ?o }")
    assert run.finished.code == "no_tool_call"


def test_a_check_of_an_older_session_names_what_it_cannot_repeat_and_blames_nothing(cli, tmp_path):
    ran = cli("replay", V1 / "session-without-codes.jsonl", "--check")
    assert (ran.status, "DIFFERS" in ran.out, "not checked: " in ran.out) == (4, False, True)
    assert "The other turns are the same" in ran.out
    claims_to_be_ours = (V1 / "session-without-codes.jsonl").read_text()
    claims_to_be_ours = claims_to_be_ours.replace('"run_started",', f'"run_started","behaviour":{BEHAVIOUR},')
    (tmp_path / "ours.jsonl").write_text(claims_to_be_ours)
    assert cli("replay", tmp_path / "ours.jsonl", V1 / "session.jsonl", "--check").status == 1


def test_a_catalog():
    specs = {spec.name: spec for spec in Catalog(V1 / "catalog.toml").entries()}
    people, lab, archive = specs["people"], specs["lab"], specs["archive"]
    assert (people.path.exists(), people.lenient) == (True, True)
    assert (lab.auth, lab.user, lab.secret_env, lab.concurrency) == ("basic", "reader", "LAB_PASSWORD", 2)
    assert (lab.graphs, lab.transport, lab.resolver) == (
        ("https://lab.example/main",),
        "sparqlwrapper",
        "ols4:go",
    )
    assert (archive.dump, archive.header) == (True, "X-Key")


def test_settings_and_a_theme(home):
    shutil.copytree(V1 / "themes", home / "themes")
    chosen = settings.load(V1 / "settings.toml")
    assert (chosen.model.name, chosen.model.mode, chosen.model.max_turns) == ("large", "guided", 8)
    assert (chosen.limits.fetched_rows, chosen.federation.endpoint) == (2_000, "lab")
    assert "get_MIE_file" in registry.names_in([*chosen.agent.toolsets, *chosen.agent.mcp_toolsets])
    assert chosen.agent.mcp_servers["papers"].tools == ("search",)
    preferences, warnings = load_preferences(Home.locate(), chosen, None)
    assert (preferences.theme, preferences.keymap.keys("run"), warnings) == ("paper", ["f11"], [])


def test_a_history():
    assert [ran.source for ran in QueryLibrary(V1).history()] == ["people + towns"] * 3


def test_a_sharded_benchmark():
    assert [shard.name for shard in read_benchmark(V1 / "benchmark").shards] == ["person", "town"]
    assert [question.text for question in questions.read(V1 / "benchmark").questions] == ["Who lives where?"]
