"""Showing and scrolling 100,000 fetched rows, against 1,000: `python -m benchmarks.results`."""

import asyncio
import os
import statistics
import sys
import tempfile
import time

from benchmarks.timing import report
from tests.support.driving import User, using, workbench
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import iri, literal
from triplescope.grounding.model.vocabulary import XSD

SIZES = (1_000, 100_000)
ROUNDS = 9


async def timed(user: User, result: Result) -> tuple[float, float]:
    """Seconds from the source's reply to the rows on screen, and for a page down among the last rows."""
    replied = 0.0

    async def run(text: str, **limits: object) -> Result:
        nonlocal replied
        if "?rows" not in text:
            return Result("rows")
        replied = time.perf_counter()
        return result

    user.app.controller.workspace.source.run = run
    pane = user.app.workbench.editor
    pane.controller.run_query("SELECT * { ?rows ?name ?number }")
    while pane.shown is not result:
        await asyncio.sleep(0.001)
    assert "name 0" in user.screen
    shown = time.perf_counter() - replied
    await user.settle()
    pane.list.action_move(len(result.rows) - 900)
    started = time.perf_counter()
    for _ in range(40):
        pane.list.action_page(1)
        assert "name" in user.screen
    return shown, (time.perf_counter() - started) / 40


async def measure() -> bool:
    rows = [
        (iri(f"https://e.example/{n}"), literal(f"name {n}"), literal(str(n), XSD + "integer"))
        for n in range(SIZES[1])
    ]
    async with using(workbench()) as user:
        rounds = [
            [await timed(user, Result("rows", ("rows", "name", "number"), rows[:size])) for size in SIZES]
            for _ in range(ROUNDS)
        ]
    met = []
    for place, what in enumerate(("showing", "a page down in")):
        milliseconds = statistics.median(large[place] for _, large in rounds) * 1_000
        ratio = statistics.median(large[place] / small[place] for small, large in rounds)
        met.append(report(f"{what} 100,000 rows ({milliseconds:.0f} ms) against 1,000", ratio, at_most=2))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"TRIPLESCOPE_HOME": home, "TRIPLESCOPE_EMBEDDINGS": "off"}
        sys.exit(not asyncio.run(measure()))
