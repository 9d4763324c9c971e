"""How many frames a change costs."""

import asyncio

from textual.events import Key

from tests.support.driving import replay, using
from triplescope.sessions.folder import EXAMPLE


async def test_a_step_that_moves_the_panes_is_drawn_only_once_it_is_right(monkeypatch):
    monkeypatch.setattr("triplescope.tui.frames._LONGEST_WAIT_SECONDS", 30)
    app, frames = replay(EXAMPLE), []
    async with using(app) as user:
        app._display = lambda screen, update: frames.append(user.screen) if update else None
        layouts = set()
        for _ in range(5):
            frames.clear()
            app.post_message(Key("n", "n"))
            await user.until(lambda: frames)
            await asyncio.sleep(0.1)
            await user.settle()
            assert frames[0] == user.screen
            layouts.add(app.workbench.panes["query"].region)
        assert len(layouts) > 1
