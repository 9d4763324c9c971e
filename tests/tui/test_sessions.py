"""Quit, resume and replay."""

import socket
import subprocess
import threading

import pytest

from tests.conftest import PREFIXES, shared
from tests.support import story
from tests.support.driving import replay, using, workbench
from tests.support.http import oxigraph_behind
from tests.support.model import turn
from triplescope.sessions.folder import EXAMPLE
from triplescope.workspace.home import Home

SHOWN = ("schema", "search", "query", "paths")


def saved():
    return [path for path, _ in Home.locate().sessions.newest_first()]


def cut_off(monkeypatch):
    def refuse(*arguments, **options):
        raise AssertionError("a replay reached outside")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(subprocess, "Popen", refuse)


@pytest.mark.parametrize("served", [False, True], ids=["file", "oxigraph"])
async def test_a_new_user_on_ck25(size, oxigraph, served, monkeypatch):
    graph = shared("data/ck25/graph.ttl")
    async with using(workbench(oxigraph(graph) if served else graph), size) as user:
        await user.search("Heinrich Hoch")
        await user.press("enter")
        await user.click("Waldtraud", "paths", times=2)
        assert "Heinrich Hoch › Waldtraud Kuttner" in user.pane("paths")
        await user.press("up", "i", "ctrl+j")
        assert "6 rows" in user.pane("query")
    async with using(workbench(), size) as user:
        assert "6 rows" in user.pane("query")
    cut_off(monkeypatch)
    async with using(replay(*saved()), size) as user:
        await user.press(*"nnnn")
        assert "Walked to Waldtraud Kuttner" in user.lines[1]


async def test_resume_brings_every_pane_back(model):
    model(*story.turns())
    async with using(workbench()) as user:
        await user.go("schema")
        await user.click("▸ Person", "schema")
        await user.search("ilse varr")
        await user.press("enter")
        await user.run("SELECT ?s { ?s a org:Lab }")
        await user.ask(story.QUESTION)
        await user.go("query")
        await user.pilot.press(*" #x")
        before = {pane: user.pane(pane) for pane in SHOWN[1:]}
        classes = user.app.workbench.panes["schema"].list.rows  # How far it has scrolled is not kept.
    async with using(workbench()) as user:
        assert {pane: user.pane(pane) for pane in SHOWN[1:]} == before
        assert user.app.workbench.panes["schema"].list.rows == classes
        assert "✓ Answered" in user.pane("agent")
        assert user.focus == "query"
    assert len(saved()) == 1


async def test_the_same_graph_resumes_and_another_or_new_does_not(turtle):
    file = turtle(":a :p 1 .")
    for argv, count in (([], 1), ([file], 2), ([file], 2), (["--new"], 3)):
        async with using(workbench(*argv)) as user:
            assert len(saved()) == count
    assert user.state.graph_name == "small"


async def test_two_workbenches_on_one_session_lose_nothing():
    async with using(workbench()) as first:
        await first.search("kelp")
        second = workbench()
        await first.search("petrel")
    async with using(second) as user:
        assert "Kelp Lantern" in user.pane("search")
    assert sorted("petrel" in path.read_text() for path in saved()) == [False, True]


async def test_quitting_in_mid_work_is_recorded(model, cli):
    gate = threading.Event()
    model(turn(reasoning="Thinking.", gate=gate))
    async with using(workbench()) as user:
        await user.ask("Why?", wait=False)
        await user.sees("Thinking.")
    gate.set()
    async with using(workbench()) as user:
        assert "Interrupted" in user.pane("agent")


async def test_secrets_stay_out_of_the_session_yet_it_resumes(serve):
    server = serve(oxigraph_behind(PREFIXES + ":a :p 1 ."))
    async with using(workbench(server.url.replace("//", "//me:hunter22@") + "/?key=sesame")) as user:
        await user.go("sources")
        assert "sesame" not in user.screen
    async with using(workbench()) as user:
        assert "1 triple" in user.lines[0]
    assert server.requests[-1].path == "/?key=sesame"
    assert not [secret for secret in ("hunter22", "sesame") if secret in saved()[0].read_text()]


async def test_someone_else_s_session_contacts_none_of_its_sources(serve, home):
    server = serve(oxigraph_behind(PREFIXES + ":a :p 1 ."))
    async with using(workbench(server.url)):
        (home / "catalog.toml").unlink()
    server.requests.clear()
    async with using(workbench("--session", *saved())) as user:
        assert any("your catalog" in notice.message for notice in user.app._notifications)
    assert not server.requests


async def test_replay_steps_both_ways_and_changes_nothing(size, monkeypatch):
    cut_off(monkeypatch)
    recorded = EXAMPLE.read_bytes()
    async with using(replay(EXAMPLE), size) as user:
        await user.press("n", "n")
        assert "Bram Varrowick" in user.pane("search")
        await user.click("▶")
        opened = user.screen
        assert "org:joined" in user.pane("paths")
        await user.press("n", "p")
        assert user.screen == opened
        await user.press("G")
        assert "27 results" in user.pane("agent")
        await user.press("g", "6")
        assert "No question has been asked" in user.pane("agent")
    assert EXAMPLE.read_bytes() == recorded


async def test_a_damaged_event_costs_only_itself(tmp_path):
    damaged = tmp_path / "damaged.jsonl"
    damaged.write_text(EXAMPLE.read_text().replace('"columns":["region","samples"]', '"columns":7')[:-20])
    async with using(replay(damaged)) as user:
        await user.press("G")
        assert "Kelp Lantern" in user.pane("agent")
        assert "Skipped 1 damaged event." in user.app.controller.replay.warnings
