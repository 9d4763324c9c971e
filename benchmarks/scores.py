"""Our scores beside GRASP's and the TEXT2SPARQL client's: `python -m benchmarks.scores DATA PYTHON`.

Each gold result is scored against itself, against another question's, and against altered copies.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.questions import benchmarks_in
from benchmarks.timing import report
from triplescope.agent.evaluation import scores
from triplescope.grounding.connect import connect
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.model.terms import literal
from triplescope.grounding.results import sparql_json

# GRASP adds up in 32-bit floats.
TOLERANCE = 1e-6


def altered(gold: Result, random: Random) -> Iterator[Result]:
    if gold.kind == "boolean":
        yield Result("boolean", boolean=not gold.boolean)
        return
    rows, columns, other = gold.rows, gold.columns, literal("other")
    yield Result("rows", columns, random.sample(rows, len(rows) // 2))
    yield Result("rows", columns, rows + random.choices(rows, k=3))
    yield Result("rows", ("extra", *columns), [(other, *row[::-1]) for row in rows])
    yield Result("rows", columns[:1], [row[:1] for row in rows])
    cells = [tuple(random.choice([cell, cell, other, None]) for cell in row) for row in rows]
    yield Result("rows", columns, cells)


async def pairs_in(data: Path) -> list[tuple[Result, Result]]:
    pairs, random = [], Random(0)
    for _, file, questions in benchmarks_in(data):
        with tempfile.TemporaryDirectory() as cache:
            source = connect([spec_for(str(file))], cache=Path(cache))
            golds = [await source.run(sparql) for sparql in dict.fromkeys(q.sparql for q in questions)]
            await source.close()
        for gold in golds:
            # Neither tool counts a question whose gold result has no value.
            if gold.kind == "boolean" or any(map(any, gold.rows)):
                pairs += [(ours, gold) for ours in (gold, random.choice(golds), *altered(gold, random))]
    return pairs


def published(python: str, pairs: list[tuple[Result, Result]]) -> list[dict[str, float]]:
    lines = "".join(json.dumps(list(map(sparql_json.to_document, pair))) + "\n" for pair in pairs)
    command = [python, "-P", str(Path(__file__).with_name("peer_scores.py"))]
    return list(map(json.loads, subprocess.check_output(command, input=lines, text=True).splitlines()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/ and spider4sparql/")
    parser.add_argument("python", help="an interpreter that has grasp-rdf and text2sparql-client")
    arguments = parser.parse_args()
    pairs = asyncio.run(pairs_in(arguments.data))
    theirs, all_agree = published(arguments.python, pairs), True
    for name in ("row_f1", "set_f1", "ndcg"):
        gaps = [
            abs(getattr(scores, name)(*pair) - row[name]) for pair, row in zip(pairs, theirs, strict=True)
        ]
        agreeing = sum(gap <= TOLERANCE for gap in gaps)
        all_agree &= agreeing == len(pairs)
        print(f"{name}: {agreeing:,} of {len(pairs):,} pairs agree; the largest gap is {max(gaps):.1e}")
    started = time.perf_counter()
    for pair in pairs:
        scores.row_f1(*pair)
    ratio = sum(row["seconds"] for row in theirs) / (time.perf_counter() - started)
    return not (report("GRASP's time for row F1 over ours", ratio, at_least=1) and all_agree)


if __name__ == "__main__":
    sys.exit(main())
