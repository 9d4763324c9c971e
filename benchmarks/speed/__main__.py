"""Times each operation through each interface, and prints it beside a release and the floor, worst first.

Times are CPU seconds of the whole process tree. Cold is a new process with an empty cache. Warm is the same
command again, or the same call again in that process. The floor is pyoxigraph's bare parse or bare query.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import federation, operations, starts
from benchmarks.speed.doors import Failed, Version
from benchmarks.speed.meter import Cost
from benchmarks.speed.operations import NOTHING, PARSE, Costs, Trial
from benchmarks.speed.samples import Sample, sample_of

ROOT = Path(__file__).parents[2]
DOORS = ("command", "python", "mcp", "app")
SIZES = ("demo", "small", "large", "tenfold")
_HEADER = (
    "| Work | Through | Graph | Cache | CPU s | MB | Times as fast as the release | Times the floor |\n"
    "|---|---|---|---|---|---|---|---|"
)


class Row(NamedTuple):
    work: str
    door: str
    size: str
    state: str
    cost: Cost
    speedup: float | None
    floor: float | None = None

    def __str__(self) -> str:
        speedup = f"{self.speedup:.2f}" if self.speedup else ""
        floor = f"{self.cost.seconds / self.floor:.1f}" if self.floor else ""
        cells = (*self[:4], f"{self.cost.seconds:.3f}", f"{self.cost.megabytes:.0f}", speedup, floor)
        return f"| {' | '.join(cells)} |"

    @property
    def rank(self) -> tuple[bool, float]:
        return (False, self.speedup) if self.speedup else (True, -self.cost.seconds)


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self._arguments, self._folder = arguments, folder
        self._ours = Version(ROOT, folder / "ours")
        self._release = Version(arguments.release, folder / "release") if arguments.release else None
        self.failures = 0
        with self._ours.new_user() as user:
            self._start = min(user.run([sys.executable, "-c", "import pyoxigraph"]).seconds for _ in range(5))

    def rows(self) -> Iterator[Row]:
        arguments = self._arguments
        if "demo" in arguments.sizes:
            example = (arguments.release or ROOT).absolute() / "sessions/examples/demo.jsonl"
            for trial in self._chosen(starts.trials(example)):
                yield from self._timed(trial, "demo", {"warm": self._start})
        for size, source, copies in (
            ("small", arguments.small, 1),
            ("large", arguments.large, 1),
            ("tenfold", arguments.large, 10),
        ):
            if source and size in arguments.sizes:
                yield from self._on_graph(sample_of(source, copies, self._folder), size)
        if arguments.comunica:
            with self._ours.new_user() as user:
                found = federation.comparisons(arguments.data, arguments.comunica, arguments.every, user)
                for name, cost, ratio in found:
                    yield Row(
                        f"four endpoints {name} (against Comunica)", "command", "CK25", "cold", cost, ratio
                    )

    def _chosen(self, trials: Iterable[Trial]) -> list[Trial]:
        work, doors = self._arguments.work, self._arguments.doors
        return [trial for trial in trials if trial.door in doors and (not work or trial.work in work)]

    def _on_graph(self, sample: Sample, size: str) -> Iterator[Row]:
        if not (trials := self._chosen(operations.trials(sample))):
            return
        print(f"{size}: {sample.triples:,} triples", file=sys.stderr)
        with self._ours.new_user() as user:
            if any(trial.work == "validate" for trial in trials):
                operations.write_shapes(sample, user)
            queries = {trial.floor for trial in trials} - {"", PARSE, NOTHING}
            seconds = operations.floors(sample, list(queries), user)
        for trial in trials:
            parses = 2 if trial.work in ("compare", "links") else 1
            cold, warm = parses * seconds[PARSE], seconds.get(trial.floor, 0)
            if trial.floor == PARSE:
                warm = cold
            elif trial.door == "command":
                warm += self._start
            yield from self._timed(trial, size, {"cold": cold, "warm": warm})

    def _timed(self, trial: Trial, size: str, floors: dict[str, float]) -> Iterator[Row]:
        # The two versions take turns, as a machine's speed drifts.
        rounds = [
            (self._costs(trial, self._ours), self._costs(trial, self._release))
            for _ in range(self._arguments.rounds)
        ]
        rounds = [(ours, theirs) for ours, theirs in rounds if ours]
        for state in rounds[0][0] if rounds else ():
            ratios = [theirs[state].seconds / ours[state].seconds for ours, theirs in rounds if theirs]
            cost = statistics.median_low(ours[state] for ours, _ in rounds)
            speedup = statistics.median(ratios) if ratios else None
            yield Row(trial.work, trial.door, size, state, cost, speedup, floors.get(state))

    def _costs(self, trial: Trial, version: Version | None) -> Costs:
        if version is None:
            return {}
        try:
            with version.new_user() as user:
                return trial.run(user)
        except Failed as error:
            whose = "Our" if version is self._ours else "The release's"
            print(f"{whose} {trial.work} ({trial.door}) failed: {error}", file=sys.stderr)
            self.failures += version is self._ours
            return {}


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="a checkout to compare with")
    parser.add_argument("--small", type=Path, metavar="FILE", help="a small real graph")
    parser.add_argument("--large", type=Path, metavar="FILE", help="a large one; tenfold is ten copies of it")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=DOORS)
    parser.add_argument("--work", nargs="+", metavar="NAME", help="only these rows, such as “first visit”")
    parser.add_argument("--rounds", type=int, default=1, help="take the median of so many")
    parser.add_argument("--folder", type=Path, help="keep the generated files here, for the next run")
    parser.add_argument("--comunica", type=Path, metavar="FOLDER", help="where npm installed Comunica")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the one with ck25/, for --comunica")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth of CK25's queries")
    arguments = parser.parse_args()
    if arguments.comunica and not arguments.data:
        parser.error("--comunica needs --data")
    return arguments


def main() -> int:
    arguments, rows = _parse(), []
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(arguments, (arguments.folder or Path(folder)).absolute())
        for row in benchmark.rows():
            print(row, file=sys.stderr)
            rows.append(row)
    print(_HEADER, *sorted(rows, key=lambda row: row.rank), sep="\n")
    return int(benchmark.failures > 0 or not rows)


if __name__ == "__main__":
    sys.exit(main())
