"""How each pane looks. After a deliberate change: scripts/test -n0 --snapshot-update"""

import pytest

from tests.support import story
from tests.support.driving import WIDE, User, replay, workbench
from tests.support.story import RECORDING


@pytest.fixture(autouse=True)
def steady_figures(monkeypatch):
    for module in (
        "triplescope.workspace.formatting",
        "triplescope.tui.panes.transcript",
        "triplescope.tui.screens.inspector",
        "triplescope.workspace.comparison",
    ):
        monkeypatch.setattr(f"{module}.duration", lambda seconds: "1 ms")
    for module in ("triplescope.tui.controller.live", "triplescope.agent.llm.client"):
        monkeypatch.setattr(f"{module}.redacted", lambda url: "http://127.0.0.1:8000/v1")


async def sources(user):
    await user.go("sources")
    await user.press("space")


async def schema(user):
    await user.go("schema")
    await user.press("down", "enter")


async def search(user):
    await user.search("lantern")


async def paths(user):
    await user.search("deep benthos")
    await user.press("enter")


async def query(user):
    await user.run(
        'SELECT ?ship ?berths {\n  ?ship sea:berths ?berths # beds\n  FILTER(?ship != "é") } ORDER BY ?berths'
    )


async def agent(user):
    await user.ask(story.QUESTION)


async def paused(user):
    await user.go("schema")
    await user.press("B", "down", "down", "space", "enter")
    await agent(user)


async def inspector(user):
    await agent(user)
    await user.press("tab", "v")


async def comparison(user):
    await agent(user)
    await user.press("tab", "x", "D")


async def diagram(user):
    await user.go("schema")
    await user.press("left", "down", "enter", *["down"] * 9, "enter", *["down"] * 8)


async def routes(user):
    await user.search("laboratory")
    await user.press("enter")
    await user.search("research vessel")
    await user.press("ctrl+t")


async def completion(user):
    await user.go("query")
    await user.paste("SELECT * WHERE {\n  ?e a org:Person ;")
    await user.press("space")


async def doctor(user):
    await user.run("SELECT ?v {\n  ?v a sea:Voyage .\n  ?ship sea:vessel ?v\n}")


async def chart(user):
    await user.run("SELECT ?ship ?berths { ?ship sea:berths ?berths } ORDER BY ?berths")
    await user.press("tab", "m")


async def help_screen(user):
    await user.go("schema")
    await user.press("f1")


def acted(scene):
    async def run_before(pilot):
        user = User(pilot)
        await user.settle()
        await scene(user)
        assert not user.app.controller.crashes

    return run_before


@pytest.mark.parametrize(
    "scene",
    [
        sources,
        schema,
        search,
        paths,
        query,
        agent,
        paused,
        inspector,
        comparison,
        diagram,
        routes,
        completion,
        doctor,
        chart,
        help_screen,
    ],
)
def test_scene(snap_compare, size, model, scene):
    model(*story.turns())
    assert snap_compare(workbench(), terminal_size=size, run_before=acted(scene))


def test_first_screen(snap_compare, size):
    app = workbench(fills_overview=True)
    assert snap_compare(app, terminal_size=size, run_before=acted(lambda user: user.settle()))


def test_no_server(snap_compare, size):
    assert snap_compare(workbench(), terminal_size=size, run_before=acted(lambda user: user.go("agent")))


def test_replay(snap_compare, size):
    assert snap_compare(
        replay(RECORDING), terminal_size=size, run_before=acted(lambda user: user.press(*"nnnnn"))
    )


@pytest.mark.parametrize("theme", ["light", "high-contrast"])
def test_theme(snap_compare, theme):
    async def scene(user):
        await query(user)
        await paths(user)

    assert snap_compare(workbench("--theme", theme), terminal_size=WIDE, run_before=acted(scene))
