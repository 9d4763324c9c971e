"""Trials that need no graph of the user's: how soon each interface starts, and work on sessions."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count, islice
from pathlib import Path

from msgspec.structs import replace

from benchmarks.speed.doors import Keys, User
from benchmarks.speed.meter import Cost
from benchmarks.speed.operations import NOTHING, Costs, Trial, slowest_twentieth
from benchmarks.terminal import LAST_LINE
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionWriter, read, session_header

_ROUNDS = 5
_EVENTS = 10_000
_STEPS = 40
_ASK = "ASK { ?s ?p ?o }"
_OF_THE_GRAPH = (ev.SourcesSelected, ev.SourceChecked, ev.SchemaRead)


def trials(example: Path) -> Iterator[Trial]:
    """`example` is a session that both versions can read."""
    for name, argv in {
        "small query": ["query", "-s", "demo", "-q", _ASK],
        "help": ["--help"],
        "sources": ["sources", "list"],
        "sessions": ["sessions"],
        "replay": ["replay", example, "--print"],
        "diff": ["diff", example, example],
        "export": ["export", example, "--force", "-o", "report.html"],
    }.items():
        yield Trial(name, "command", partial(_warm, lambda user, argv=argv: user.command(*argv)), NOTHING)
    yield Trial("small query", "python", partial(_warm, _open_and_query), NOTHING)
    yield Trial("initialize", "mcp", partial(_warm, _initialize), NOTHING)
    yield Trial("first frame", "app", partial(_warm, _first_frame), NOTHING)
    yield Trial("replay step", "app", partial(_replay_steps, example, _many_runs))
    yield Trial("replay step, one run", "app", partial(_replay_steps, example, _one_run))


def _warm(start: Callable[[User], Cost], user: User) -> Costs:
    start(user)
    return {"warm": statistics.median_low(start(user) for _ in range(_ROUNDS))}


def _open_and_query(user: User) -> Cost:
    with user.python("demo") as server:
        server.ask(f"workspace.query({_ASK!r})")
        return server.meter.lap()


def _initialize(user: User) -> Cost:
    with user.mcp("demo") as server:
        return server.meter.lap()


def _first_frame(user: User) -> Cost:
    with user.app() as app:
        app.terminal.wait_for(LAST_LINE)
        return app.meter.lap()


def _many_runs(example: list[ev.Event]) -> Iterator[ev.Event]:
    """The example again and again, with its exploring and its run."""
    yield from (event for event in example if isinstance(event, _OF_THE_GRAPH))
    for number in count(1):
        for event in example:
            if not isinstance(event, _OF_THE_GRAPH):
                yield replace(event, run=str(number)) if isinstance(event, ev.RunEvent) else event


def _one_run(example: list[ev.Event]) -> Iterator[ev.Event]:
    """A single run that repeats the example's steps."""
    brief = next(place for place, event in enumerate(example) if isinstance(event, ev.Briefed))
    steps = [e for e in example[brief + 1 :] if isinstance(e, ev.RunEvent)]
    yield from example[: brief + 1]
    while True:
        yield from (event for event in steps if not isinstance(event, ev.RunFinished))


def _replay_steps(example: Path, make: Callable[[list[ev.Event]], Iterator[ev.Event]], user: User) -> Costs:
    """Steps back from the end of a session of 10,000 events, and then on."""
    with closing(SessionWriter(path := user.home / "long.jsonl", session_header("workbench"))) as writer:
        for event in islice(make(read(example).events), _EVENTS):
            writer.append(event)
    costs = []
    with user.app("replay", path) as app:
        app.terminal.wait_for(LAST_LINE)
        app.press(Keys("G"))
        app.wait_until_idle()
        for key in "p" * _STEPS + "n" * _STEPS:
            app.press(Keys(key, text="/"))
            costs.append(app.meter.lap())
    return slowest_twentieth(costs)
