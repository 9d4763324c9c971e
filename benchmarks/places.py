"""What the lines of 1,000 cases add to an audit's CPU time: `python -m benchmarks.places`."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path
from random import Random
from unittest.mock import patch

import triplescope
from benchmarks.graphs import write_graph
from benchmarks.timing import report
from triplescope.grounding.curation import service

CASES = 1_000


def cpu_seconds() -> float:
    """With that of the workers that have ended."""
    return sum(os.times()[:4])


def write_faulty(file: Path, triples: int) -> None:
    write_graph(file, triples)
    pieces = re.split('(?<=rdfs:label ")', file.read_text())
    for number in Random(0).sample(range(1, len(pieces)), CASES):
        pieces[number] = " " + pieces[number]
    file.write_text("".join(pieces))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, default=1_000_000)
    place, spent = service.placed_audit, []

    async def timed(audit, *arguments):
        audit.findings[:] = [found for found in audit.findings if found.code == "stray-space"]
        before = cpu_seconds()
        placed = await place(audit, *arguments)
        spent.append(cpu_seconds() - before)
        return placed

    with tempfile.TemporaryDirectory() as folder, patch.object(service, "placed_audit", timed):
        os.environ["TRIPLESCOPE_HOME"] = folder
        write_faulty(file := Path(folder, "graph.ttl"), parser.parse_args().triples)
        start = cpu_seconds()
        with triplescope.open(file) as workspace:
            cases = workspace.audit().findings[0].offenders
        rest, lines = cpu_seconds() - start - spent[0], file.read_text().split("\n")
    right = sum(f'"{case.value.value}"' in lines[case.line - 1] for case in cases)
    print(f"{right:,} of {CASES:,} lines are right. CPU time: audit {rest:.1f} s, lines {spent[0]:.1f} s")
    return not (report("lines against the audit", spent[0] / rest, at_most=0.2) and right == CASES)


if __name__ == "__main__":
    sys.exit(main())
