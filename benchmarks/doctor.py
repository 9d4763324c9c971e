"""Breaks gold queries in each way, and checks the doctor's repair: `python -m benchmarks.doctor DATA`."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from benchmarks.mutations import WAYS, Mutator
from benchmarks.questions import benchmarks_in
from benchmarks.timing import report
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.doctor.diagnose import diagnose
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.sparql.parser import parse

TWO = "two faults at once"


class Score:
    def __init__(self, chance: Random, verbose: bool) -> None:
        self._chance, self._verbose = chance, verbose
        self.repaired: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
        self.unbroken: list[tuple[bool, bool]] = []
        self.seconds: list[float] = []

    async def add(self, benchmark: str, graph: Graph, gold: str) -> None:
        expected = await answer_of(graph, gold)
        if expected is None:
            return  # The engine does not take the gold query.
        sound = await diagnose(graph, gold)
        self.unbroken.append((any(f.severity == "error" for f in sound.findings), sound.repaired is not None))
        if self._verbose and any(f.severity != "hint" for f in sound.findings):
            print(f"UNBROKEN {gold}\n{sound}\n")
        query = parse(gold).query
        labels = await labels_for(graph, [node.iri for node in query.walk() if node.iri] if query else [])
        broken = {
            way: await broken_version(
                graph, Mutator(gold, graph, labels, self._chance), way, expected, self._chance
            )
            for way in WAYS
        }
        if once := [way for way in WAYS[4:] if broken[way]]:
            first = self._chance.choice(once)
            second = self._chance.choice([way for way in WAYS if broken[way] and way != first] or [first])
            again = Mutator(broken[first], graph, labels, self._chance)
            broken[TWO] = await broken_version(graph, again, second, expected, self._chance)
        for way, text in broken.items():
            if text:
                started = time.perf_counter()
                diagnosis = await diagnose(graph, text)
                self.seconds.append(time.perf_counter() - started)
                is_right = bool(diagnosis.repaired) and await answer_of(graph, diagnosis.repaired) == expected
                self.repaired[benchmark, way].append(is_right)
                if self._verbose and not is_right:
                    print(
                        f"MISS {way}",
                        *(" ".join(q.split()) for q in (gold, text)),
                        diagnosis.findings,
                        sep="\n",
                    )


async def broken_version(graph: Graph, mutator: Mutator, way: str, expected: object, chance: Random) -> str:
    """A mutated query that fails or finds nothing. One that returns rows may be a fair question."""
    options = [option for option in getattr(mutator, way)() if option != mutator.text]
    for option in chance.sample(options, min(len(options), 4)):
        try:
            result = await graph.source.run(option)
        except GroundingError:
            return option
        if found_nothing(result) and await answer_of(graph, option) != expected:
            return option
    return ""


async def answer_of(graph: Graph, query: str) -> object:
    try:
        result = await graph.source.run(query)
    except GroundingError:
        return None
    # The last digits of an average depend on the order of its terms.
    rows = (tuple(f"{float(t.value):.9g}" if t and t.is_number else t for t in row) for row in result.rows)
    return result.boolean, Counter(rows)


async def measure(arguments: argparse.Namespace) -> Score:
    score = Score(Random(arguments.seed), arguments.verbose)
    with tempfile.TemporaryDirectory() as cache:
        for benchmark, file, questions in benchmarks_in(arguments.data):
            source = connect([spec_for(arguments.endpoint or str(file))], cache=Path(cache))
            try:
                graph = Graph(source, await summarise(source))
                for gold in dict.fromkeys(question.sparql for question in questions):
                    await score.add(benchmark, graph, gold)
            finally:
                await source.close()
            if arguments.endpoint:
                break
    return score


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/ and spider4sparql/")
    parser.add_argument("--endpoint", metavar="URL", help="an endpoint that holds CK25; only that is run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    score = asyncio.run(measure(parser.parse_args()))
    names = list(dict.fromkeys(benchmark for benchmark, _ in score.repaired))
    print(f"{'':<26}" + "".join(f"{name:>15}" for name in names))
    for way in (*WAYS, TWO):
        cells = (score.repaired.get((name, way), []) for name in names)
        print(f"{way.replace('_', ' '):<26}" + "".join(f"{f'{sum(cell)}/{len(cell)}':>15}" for cell in cells))
    met = []
    for name in names:
        outcomes = [
            right for (benchmark, _), cell in score.repaired.items() if benchmark == name for right in cell
        ]
        met.append(
            report(
                f"{name}, of {len(outcomes):,} repaired",
                100 * statistics.mean(outcomes),
                at_least=90,
                unit="%",
            )
        )
    errors, changed = map(sum, zip(*score.unbroken, strict=True))
    print(f"of {len(score.unbroken)} unbroken queries, {errors} got an error and {changed} a repair")
    met.append(report("median time", statistics.median(score.seconds) * 1_000, at_most=300, unit=" ms"))
    return bool(errors) or not all(met)


if __name__ == "__main__":
    sys.exit(main())
