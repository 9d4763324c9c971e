"""`validate` on the W3C's tests, and `compare` and `validate` at size: `python -m benchmarks.curation`."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

import triplescope
from benchmarks.graphs import write_graph
from benchmarks.schema import cold
from benchmarks.shacl_suite import cases, verdict_of
from benchmarks.timing import PROGRAM, CommandRun, report, time_command


def conformance(tests: Path) -> list[str]:
    wrong, every = [], list(cases(tests))
    for case in every:
        try:
            with triplescope.open(case.data) as workspace:
                found = workspace.validate(case.shapes)
            # Naming a shape as not honoured is our way to refuse it.
            verdict = None if case.expected is None and found.gaps else verdict_of(found.turtle)
        except triplescope.BadInput:
            verdict = None
        if verdict != case.expected:
            wrong.append(case.name)
    print(f"{tests.name}: {len(every) - len(wrong)} of {len(every)}  {' '.join(wrong)}", flush=True)
    return wrong


def without_library(folder: Path) -> AbstractContextManager[object]:
    """Hides `shacl` from new processes, as on a platform for which it has no wheel."""
    (hiding := folder / "hiding").mkdir()
    (hiding / "sitecustomize.py").write_text("import sys\nsys.modules['shacl'] = None\n")
    path = os.pathsep.join([str(hiding), os.environ.get("PYTHONPATH", "")])
    return patch.dict(os.environ, PYTHONPATH=path)


def at_size(folder: Path, triples: int, rounds: int) -> bool:
    def ours(*arguments: str | Path) -> CommandRun:
        with tempfile.TemporaryDirectory(dir=folder) as home:
            return time_command([PROGRAM, *arguments], home, (0, 1))

    write_graph(old := folder / "old.ttl", triples)
    # About one person in a hundred is renamed, and one order in ten has another quantity.
    text = old.read_text().replace('7 a :Person ; rdfs:label "B', '7 a :Person ; rdfs:label "Mc B')
    (new := folder / "new.ttl").write_text(text.replace(":quantity 9", ':quantity "nine"'))
    with (shapes := folder / "shapes.ttl").open("w") as out:
        subprocess.run([PROGRAM, "schema", "-s", old, "--format", "shacl"], stdout=out, check=True)
    pairs = [(cold(new), ours("compare", old, new)) for _ in range(rounds)]
    ratio = statistics.median(compared.seconds / schema.seconds for schema, compared in pairs)
    compared, validated = pairs[0][1], ours("validate", "-s", new, "--shapes", shapes)
    theirs = time_command([sys.executable, "-m", "pyshacl", "-s", shapes, new], str(folder), (0, 1))
    with without_library(folder):
        unaided = ours("validate", "-s", new, "--shapes", shapes)
    print(
        f"compare {compared.seconds:.1f} s. CPU time: validate {validated.cpu_seconds:.1f} s; "
        f"with no library {unaided.cpu_seconds:.1f} s, in {unaided.gigabytes:.2f} GB; "
        f"pySHACL {theirs.cpu_seconds:.0f} s"
    )
    return all(
        [
            report("compare against a cold schema", ratio, at_most=3),
            report("pySHACL against validate", theirs.cpu_seconds / validated.cpu_seconds, at_least=10),
            report("memory of compare", compared.gigabytes, at_most=2, unit=" GB"),
            report("memory of validate", validated.gigabytes, at_most=2, unit=" GB"),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tests", type=Path, help="run data-shapes-test-suite/tests of w3c/data-shapes instead"
    )
    parser.add_argument("--triples", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRIPLESCOPE_HOME"] = folder
        if not arguments.tests:
            return not at_size(Path(folder), arguments.triples, arguments.rounds)
        conformance(arguments.tests / "sparql")
        return len(conformance(arguments.tests / "core")) > 2


if __name__ == "__main__":
    sys.exit(main())
