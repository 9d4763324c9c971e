"""A seeded user who presses any key, singly and in bursts, pastes, clicks and resizes the window."""

import asyncio
import logging
import random
from collections import Counter
from itertools import cycle
from pathlib import Path
from unittest import mock

from textual import events
from textual.geometry import Size
from textual.keys import key_to_character

from tests.support import story
from tests.support.driving import workbench
from tests.support.model import turn
from triplescope.grounding.common.errors import BadInput
from triplescope.tui.keys import ACTIONS

# No key or paste holds a slash or a tilde, so that no path leads out of the working folder.
BOUND = sorted({key for action in ACTIONS.values() for key in action.keys.split(",")} - {"ctrl+q", "slash"})
EDITING = "ctrl+z ctrl+z ctrl+y ctrl+x ctrl+v ctrl+w ctrl+k ctrl+u f6 f7 shift+up shift+left backspace delete"
MOVING = "enter enter enter escape escape tab tab down down down up right left space y"
TEXT = [*"abeilnsxy019é界", "space", "question_mark", "left_curly_bracket", "quotation_mark", "colon"]
KEYS = (BOUND, BOUND, EDITING.split(), MOVING.split(), MOVING.split(), TEXT)
PASTES = (
    "SELECT * WHERE {\n" + "".join(f"  ?s sea:berths ?o{n} .\n" for n in range(14)) + "} LIMIT 1",
    "SELECT ?ship ?berths { ?ship sea:berths ?berths }",
    "SELECT * { ?s ?p ?o } LIMIT 150",
    "SELECT ?v { ?v a sea:Voyage . ?ship sea:vessel ?v }",
    "ASK {}",
    "CONSTRUCT WHERE { ?s sea:berths ?o }",
    story.QUESTION,
    "kelp",
    "out.csv",
    "demo-people",
    "",
    '"""a\r\nb\t\x1b[2J\x00\x0c\u2028[b]界e\u0301\ud800',
    "long " * 500,
)
SIZES = ((140, 40), (140, 40), (80, 24), (80, 24), (120, 30), (200, 60), (40, 10), (12, 4), (1, 1))
ACTIONS_IN_A_SITTING = 1_000
FRAME_SECONDS = 0.3
"""Drawing is most of the cost. Keys then also meet a screen that is out of date, as on a busy machine."""


def endless_turns():
    return cycle([*story.turns(), turn("cancel", {"reason": "Not here."})])


class Errors(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.found = []

    def emit(self, record):
        self.found.append(self.format(record))


def confine(app):
    """Copied IRIs would otherwise be pasted as a source's address, or as a path."""
    controller, copy, writable = app.controller, app.copy_to_clipboard, app.controller.writable
    add = controller.add_source

    def add_source(location):
        if not location.startswith("demo"):
            raise BadInput("Only the demo is opened here.")
        add(location)

    def inside(path):
        if not path.resolve().is_relative_to(Path.cwd().resolve()):
            raise BadInput("Only the working folder is written here.")
        return writable(path)

    controller.add_source, controller.writable, controller.allow_host = add_source, inside, lambda host: None
    app.copy_to_clipboard = lambda text: copy(text.replace("/", ""))


def act(app, chance):
    """Gives the kind of what it did, and how many actions that was."""
    kind = chance.choices(("key", "burst", "paste", "click", "resize"), (60, 20, 10, 8, 2))[0]
    if kind == "paste":
        app.post_message(events.Paste(chance.choice(PASTES)))
    elif kind == "resize":
        size = app._driver._size = Size(*chance.choice(SIZES))
        app.post_message(events.Resize(size, size))
    elif kind == "click":
        x, y = chance.randrange(app.size.width), chance.randrange(app.size.height)
        for event in (events.MouseDown, events.MouseUp) * chance.choice((1, 1, 2)):
            app.post_message(event(None, x, y, 0, 0, 1, False, False, False))
    else:
        keys = [
            chance.choice(chance.choice(KEYS)) for _ in range(1 if kind == "key" else chance.randint(2, 8))
        ]
        keys = keys[:1] * len(keys) if chance.random() < 0.25 else keys
        for key in keys:
            app.post_message(events.Key(key, key_to_character(key)))
        return kind, len(keys)
    return kind, 1


@mock.patch("textual.screen.UPDATE_PERIOD", FRAME_SECONDS)
async def wander(seed, actions):
    """The actions by kind, the screens that they reached, and each error's traceback.

    The working folder must hold the user's home. The session is resumed now and then.
    """
    chance, done, screens, errors = random.Random(seed), Counter(), Counter(), Errors()
    logging.getLogger("triplescope.tui").addHandler(errors)
    try:
        while done.total() < actions:
            app, until = workbench("demo"), min(done.total() + ACTIONS_IN_A_SITTING, actions)
            confine(app)
            async with app.run_test(size=SIZES[0], notifications=True):
                while done.total() < until and not app._exit:
                    screens[type(app.screen).__name__] += 1
                    kind, count = act(app, chance)
                    done[kind] += count
                    await asyncio.sleep(0.04 if chance.random() < 0.02 else 0.0001)
                    async with asyncio.timeout(60):
                        while app.has_input:
                            await asyncio.sleep(0.001)
    finally:
        logging.getLogger("triplescope.tui").removeHandler(errors)
    return done, screens, errors.found
