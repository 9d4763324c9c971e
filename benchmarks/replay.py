"""Opening and stepping through sessions of 10,000 events: `python -m benchmarks.replay`.

One repeats the example session, with its exploring and its run. The other is a single run of its steps.
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from pathlib import Path

from msgspec.structs import replace

from benchmarks.first_frame import LAST_LINE
from benchmarks.terminal import Terminal
from benchmarks.timing import PROGRAM, app_environment, report
from triplescope.sessions import events as ev
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import SessionWriter, read, session_header
from triplescope.workspace.replay import Replay

EVENTS = 10_000
STEPS_TIMED = 100
_OF_THE_GRAPH = (ev.SourcesSelected, ev.SourceChecked, ev.SchemaRead)


def many_runs(example: list[ev.Event]) -> Iterator[ev.Event]:
    yield from (event for event in example if isinstance(event, _OF_THE_GRAPH))
    for number in count(1):
        for event in example:
            if not isinstance(event, _OF_THE_GRAPH):
                yield replace(event, run=str(number)) if isinstance(event, ev.RunEvent) else event


def one_run(example: list[ev.Event]) -> Iterator[ev.Event]:
    brief = next(place for place, event in enumerate(example) if isinstance(event, ev.Briefed))
    yield from example[: brief + 1]
    while True:
        yield from (
            e
            for e in example[brief + 1 :]
            if isinstance(e, ev.RunEvent) and not isinstance(e, ev.RunFinished)
        )


def write(path: Path, events: Iterator[ev.Event]) -> Path:
    with closing(SessionWriter(path, session_header("workbench"))) as writer:
        for event in islice(events, EVENTS):
            writer.append(event)
    return path


def time_to_open(*argv: object) -> float:
    with Terminal([str(PROGRAM), *map(str, argv)]) as terminal:
        return terminal.wait_for(LAST_LINE)


def step_times(path: Path) -> dict[str, float]:
    """Milliseconds at the 95th percentile, from a key to its frame on a terminal, late in the session."""
    position = total = len(Replay(read(path)).steps)
    found = {}
    with Terminal([str(PROGRAM), "replay", str(path)]) as terminal:
        terminal.wait_for(LAST_LINE)
        terminal.time_keys("G", f"{total}/{total}")
        for name, key, move in (("back", "p", -1), ("on", "n", 1)):
            times = []
            for _ in range(STEPS_TIMED):
                position += move
                times.append(terminal.time_keys(key, f"{position}/{total}") * 1_000)
            found[name] = statistics.quantiles(times, n=20)[-1]
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds, example, met = parser.parse_args().rounds, read(EXAMPLE).events, []
    with tempfile.TemporaryDirectory() as home:
        os.environ |= app_environment(home)
        empty = write(Path(home, "empty.jsonl"), iter(()))
        for make in (many_runs, one_run):
            path = write(Path(home, f"{make.__name__}.jsonl"), make(example))
            print(f"{make.__name__}, {path.stat().st_size / 1e6:.1f} MB")
            for name, milliseconds in step_times(path).items():
                met.append(report(f"  a step {name}", milliseconds, at_most=50, unit=" ms"))
            for way in ("replay", "--session"):
                ratio = statistics.median(
                    time_to_open(way, path) / time_to_open(way, empty) for _ in range(rounds)
                )
                met.append(report(f"  opening with {way}, against an empty one", ratio, at_most=2))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
