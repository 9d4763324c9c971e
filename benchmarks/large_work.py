"""Typing in a long query, and resuming a large session: `python -m benchmarks.large_work`."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from benchmarks.terminal import LAST_LINE, Terminal
from benchmarks.timing import PROGRAM, app_environment, report
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import iri, literal
from triplescope.sessions import events as ev
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import SessionWriter, read, session_header

_OF_THE_GRAPH = (ev.SourcesSelected, ev.SourceChecked, ev.SchemaRead)
KEYS_TIMED = 60


def rows() -> ev.Payload:
    found = [(iri(f"https://e.example/item/{n}"), literal(f"The item numbered {n}")) for n in range(1_000)]
    return ev.to_payload(Result("rows", ("item", "name"), list(found)))


def queries() -> Iterator[ev.Event]:
    result = rows()
    while True:
        yield from (ev.QueryStarted("SELECT * { ?item rdfs:label ?name }"), ev.QueryFinished(result))


def runs() -> Iterator[ev.Event]:
    """The example's run, again and again, with 1,000 rows for each of its queries."""
    result, example = rows(), [event for event in read(EXAMPLE).events if isinstance(event, ev.RunEvent)]
    for number in count(1):
        for event in example:
            has_rows = isinstance(event, ev.SourceReplied | ev.RunFinished)
            yield replace(event, run=str(number), **({"result": result} if has_rows else {}))


def write(path: Path, events: Iterator[ev.Event], size: float) -> Path:
    """Writes a session of at least `size` bytes, which ends with a whole query or run."""
    with closing(SessionWriter(path, session_header("workbench"))) as writer:
        for event in read(EXAMPLE).events:
            if isinstance(event, _OF_THE_GRAPH):
                writer.append(event)
        for event in events:
            writer.append(event)
            if isinstance(event, ev.QueryFinished | ev.RunFinished) and path.stat().st_size >= size:
                break
    return path


def resumed(path: Path) -> tuple[float, float]:
    """Seconds to the first frame, and the peak memory by then in bytes. It needs Linux."""
    with Terminal([str(PROGRAM), "--session", str(path)]) as terminal:
        seconds = terminal.wait_for(LAST_LINE)
        status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    return seconds, int(status.partition("VmHWM:")[2].split()[0]) * 1_024


def key_times(path: Path, text: str) -> list[float]:
    """Milliseconds from a key to its frame on a terminal, at the end of `text`."""
    write(path, iter([ev.EditorChanged(text + " ?x"), ev.PaneFocused("query")]), float("inf"))
    with Terminal([str(PROGRAM), "--session", str(path)]) as terminal:
        terminal.wait_for("2,975 triples")
        time.sleep(3)
        letters = (chr(0x410 + n) for n in range(KEYS_TIMED))  # Each is new to the screen.
        return [terminal.time_keys(letter, letter) * 1_000 for letter in letters]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=189)
    size, met = parser.parse_args().megabytes * 1e6, []
    with tempfile.TemporaryDirectory() as home:
        os.environ |= app_environment(home)
        patterns = [f"?ship{n} sea:berths ?berths{n} ." for n in range(540)]
        for name, text in (
            ("a short query", "SELECT * {"),
            ("17,000 characters in 540 lines", "\n".join(["SELECT * {", *patterns])),
            ("17,000 characters in one line", " ".join(["SELECT * {", *patterns])),
        ):
            median = statistics.median(key_times(Path(home, f"{name}.jsonl"), text))
            met.append(report(f"a key in {name}", median, at_most=50, unit=" ms"))
        _, least = resumed(write(Path(home, "empty.jsonl"), iter(()), 0))
        for make in (queries, runs):
            seconds, peak = resumed(write(Path(home, f"{make.__name__}.jsonl"), make(), size))
            what = f"resuming {size / 1e6:g} MB of {make.__name__} ({seconds:.1f} s, {peak / 1e6:.0f} MB)"
            met.append(
                report(f"{what}: added memory against the file", max(peak - least, 0) / size, at_most=0.5)
            )
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
