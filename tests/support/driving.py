"""Driving the app as a user would, and reading its screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual.events import Key, Paste
from textual.keys import key_to_character

from triplescope.cli.app import build_app, load_preferences
from triplescope.cli.arguments import given_specs
from triplescope.cli.main import parse
from triplescope.sessions.log import read
from triplescope.tui.app import ReplayApp
from triplescope.tui.controller.replay import ReplayController
from triplescope.workspace import settings
from triplescope.workspace.home import Home

WIDE, NARROW = (140, 40), (80, 24)


def workbench(*argv, fills_overview=False):
    """The overview's queries and audit would slow every test, so they run only for those that ask."""
    home, arguments = Home.locate(), parse([str(argument) for argument in argv])
    app = build_app(arguments, home, given_specs(arguments, home, arguments.given))[0]
    if not fills_overview:
        app.controller.follow_overview = lambda is_shown: None
    return app


def replay(path):
    home = Home.locate()
    preferences = load_preferences(home, settings.load(home.settings_file), None)[0]
    return ReplayApp(ReplayController(read(path), home.sessions), preferences)


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def state(self):
        return self.app.controller.state

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    def pane(self, name):
        region = self.app.workbench.panes[name].region
        strips = self.app.screen._compositor.render_strips()[region.y : region.bottom]
        return "\n".join(strip.crop(region.x, region.right).text for strip in strips)

    def words(self, name):
        """A pane's text, with its lines joined again."""
        return " ".join(self.pane(name).replace("│", " ").split())

    @property
    def editor(self):
        return self.app.workbench.editor.editor

    @property
    def focus(self):
        return self.app.workbench.pane.NAME

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            await self.pilot.pause()
            if not self.app.has_input and condition():
                return
            await asyncio.sleep(0.01)
        raise AssertionError(f"The screen never got there:\n{self.screen}")

    async def sees(self, text):
        await self.until(lambda: text in self.screen)

    async def settle(self):
        controller = self.app.controller
        for _ in range(2):  # A redraw can start a job, such as fetching labels.
            await self.until(lambda: self.app.workbench.is_drawn and controller.jobs.is_idle)
        await self.pilot.pause()

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.settle()

    async def clear_notices(self):
        """They cover a pane's text, and one about a changed file comes by a timer."""
        self.app.clear_notifications()
        await self.until(lambda: not self.app.screen.query("Toast"))

    async def go(self, pane):
        number = ("overview", "sources", "schema", "search", "query", "paths", "agent").index(pane)
        await self.press("ctrl+o", str(number))

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.until(lambda: True)

    async def burst(self, *keys):
        """The keys arrive in one write."""
        for key in keys:
            self.app.post_message(Key(key, key_to_character(key)))
        await self.settle()

    async def search(self, text):
        await self.go("search")
        await self.paste(text)
        await self.settle()

    async def run(self, query, wait=True):
        await self.go("query")
        self.editor.replace_all(query)
        await (self.press if wait else self.pilot.press)("ctrl+j")

    async def ask(self, question, wait=True):
        await self.go("agent")
        await self.paste(question)
        await (self.press if wait else self.pilot.press)("enter")

    async def click(self, text, pane=None, times=1, wait=True):
        region = self.app.workbench.panes[pane].region if pane else self.app.screen.region
        for y in range(region.y, region.bottom):
            if (x := self.lines[y].find(text, region.x, region.right)) >= 0:
                await self.pilot.click(offset=(x, y), times=times)
                return await (self.settle() if wait else self.pilot.pause())
        raise AssertionError(f"{text!r} is not on the screen:\n{self.screen}")


@asynccontextmanager
async def using(app, size=WIDE, wait=True):
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        if wait:
            await user.settle()
        yield user
    assert not getattr(app.controller, "crashes", [])
