"""The first screen, and the room that the panes get."""

import asyncio
import re

from tests.conftest import EX
from tests.overview.graphs import LIBRARY
from tests.support.driving import NARROW, replay, using, workbench
from triplescope.workspace import overview

CLASSES = {f"AnArchivalRelationOfKindNumber{chr(65 + n)}": 14 - n for n in range(13)}


async def test_the_twelve_largest_classes_are_whole_before_any_key(turtle, size):
    file = turtle("".join(f":{c}{n} a :{c} . " for c, count in CLASSES.items() for n in range(count)))
    async with using(workbench(file), size) as user:
        shown = [name for name, count in CLASSES.items() if re.search(rf"{name} +{count} ━", user.screen)]
        assert shown == list(CLASSES)[:12]
        assert all(key in user.lines[-1] for key in ("u Audit", "U Validate", "Y Compare"))


async def test_each_item_leads_into_a_pane_and_a_replay_shows_it_all(turtle):
    async with using(workbench(turtle(LIBRARY), fills_overview=True)) as user:
        first = user.pane("overview")
        assert user.state.report is None, "the user has not asked for an audit"
        await user.press("down", "down", "enter")
        assert (user.focus, user.app.workbench.pane.term.value) == ("schema", EX + "Person")
        assert ":bornIn" in user.pane("schema")
        await user.press("0")
        await user.click("Book 5", times=2)
        assert (user.focus, user.state.visit.term.value) == ("paths", EX + "b5")
        assert not user.app.workbench.panes["overview"].display
        await user.press("0")
        await user.click("A table of books")
        assert (user.focus, user.state.query.result.row_count) == ("query", 8)
        await user.go("overview")
        await user.click(user.state.overview.findings[0].message[:20])
        assert "many" in user.pane("query")
        await user.go("overview")
        session = user.app.controller.path
    async with using(replay(session)) as user:
        await user.press("G", "0")
        assert all(text in user.screen and text in first for text in ("Book 5", "A table of books", "✖"))


async def test_the_audit_gives_way_to_the_user_and_goes_on_later(turtle, monkeypatch):
    audited, calls = overview.audited, []

    async def held(workspace, found, **options):
        if not options:
            calls.append(asyncio.current_task())
            if len(calls) == 1:
                await asyncio.Event().wait()
        return await audited(workspace, found, **options)

    monkeypatch.setattr(overview, "audited", held)
    async with using(workbench(turtle(LIBRARY), fills_overview=True), wait=False) as user:
        await user.until(lambda: calls)
        await user.sees("A table of books")
        await user.pilot.press("3", "b")
        await user.until(calls[0].cancelled)
        await user.go("overview")
        await user.sees("✖")


async def test_an_empty_pane_takes_no_room_until_its_key_is_pressed():
    async with using(workbench()) as user:
        panes = user.app.workbench.panes
        assert [name for name, pane in panes.items() if pane.display] == ["overview"]
        await user.click("6 Agent")
        assert (user.focus, "Ask a question" in user.pane("agent")) == ("agent", True)
        await user.run("ASK {}")
        assert {name for name, pane in panes.items() if pane.display} == {"sources", "schema", "query"}
        assert "^o then  0 Overview" in user.screen


async def test_help_opens_at_the_keys_of_the_pane_or_screen():
    async with using(workbench(), NARROW) as user:
        await user.press("1", "f1")
        assert "In Sources" in user.screen and "Add a source" in user.screen
        await user.press("f1", "0", "I", "f1")
        assert re.search(r"g +Make totals by this column", user.screen)
        await user.press("f1")
        assert "f Filter" in user.screen


async def test_a_prefix_that_was_made_up_gives_way_to_the_name(turtle):
    text = ":a a <http://x.example/ontology#Ship>, <http://x.example/ontology#Port>, :Port ."
    async with using(workbench(turtle(text))) as user:
        await user.go("schema")
        assert "▸ Ship" in user.pane("schema") and "ontology:Port" in user.pane("schema")
