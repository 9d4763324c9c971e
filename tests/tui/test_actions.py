"""Actions are declared with their panes, and gathered by the workbench."""

import re
from pathlib import Path

from tests.support.driving import replay, using, workbench
from triplescope import tui
from triplescope.sessions.folder import EXAMPLE
from triplescope.tui.keys import ACTIONS


def test_every_button_names_an_action_with_a_handler():
    source = "".join(file.read_text() for file in Path(tui.__file__).parent.rglob("*.py"))
    named = set(re.findall(r"do\('(\w+)'\)", source))
    assert "repair" in named
    assert named <= {name for name, action in ACTIONS.items() if action.handler}


async def test_what_is_available_follows_the_focus():
    async with using(workbench()) as user:
        screen = user.app.workbench
        await user.go("schema")
        elsewhere = set(filter(screen.can, ACTIONS))
        await user.go("sources")
        assert set(filter(screen.can, ACTIONS)) - elsewhere == {"remove_source", "reload_source"}


async def test_a_replay_offers_nothing_that_needs_a_source():
    async with using(replay(EXAMPLE)) as user:
        await user.press("G")
        offered = set(filter(user.app.workbench.can, ACTIONS))
        assert {"tree", "note", "next_step"} <= offered
        assert not offered & {"run", "add_source", "card", "format", "export", "breakpoints", "back"}
