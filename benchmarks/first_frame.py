"""Time to the first frame, beside a bare Textual app: `python -m benchmarks.first_frame`."""

import argparse
import operator
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.terminal import Terminal

TARGET = 2
BARE_APP = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("bare app")

Bare().run()
"""
BARE, FIRST, RESUMED = "bare Textual app", "first frame, first run", "first frame, resumed"
# The last text of a frame, so that all six panes have been written by then.
LAST_LINE = " Help"


def one_round(harlequin: str | None) -> dict[str, float]:
    triplescope = [str(Path(sys.executable).with_name("triplescope"))]
    seconds = {}
    with tempfile.TemporaryDirectory() as home:
        # An installed program has its bytecode cached, as Textual's is.
        overrides = {"TRIPLESCOPE_HOME": home, "HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
        options = {"cwd": home, "env": os.environ | overrides}
        with Terminal([sys.executable, "-c", BARE_APP], **options) as terminal:
            seconds[BARE] = terminal.wait_for("bare app")
        with Terminal(triplescope, **options) as terminal:
            seconds[FIRST] = terminal.wait_for(LAST_LINE)
            seconds["demo's schema on screen"] = terminal.wait_for("7 classes")
        with Terminal(triplescope, **options) as terminal:
            seconds[RESUMED] = terminal.wait_for(LAST_LINE)
        if harlequin:
            with Terminal([harlequin], **options) as terminal:
                seconds["Harlequin's first frame"] = terminal.wait_for("Query Results")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--harlequin", metavar="PROGRAM", help="also time this Harlequin")
    arguments = parser.parse_args()
    one_round(arguments.harlequin)  # Warms the file cache and compiles bytecode.
    samples: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(arguments.rounds):
        for name, seconds in one_round(arguments.harlequin).items():
            samples[name].append(seconds)
    ratios = {}
    for name, values in samples.items():
        # Each time is set against the bare app's in the same round, as the machine's speed drifts.
        low, ratios[name], high = statistics.quantiles(map(operator.truediv, values, samples[BARE]))
        milliseconds = statistics.median(values) * 1000
        print(f"{name:<26}{milliseconds:>6.0f} ms  {ratios[name]:.2f}×  (quartiles {low:.2f} to {high:.2f})")
    return max(ratios[FIRST], ratios[RESUMED]) > TARGET


if __name__ == "__main__":
    sys.exit(main())
