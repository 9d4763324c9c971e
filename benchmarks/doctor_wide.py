"""The doctor on more faults, real graphs and empty answers: `python -m benchmarks.doctor_wide DATA`."""

import argparse
import asyncio
import csv
import json
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.doctor import answer_of, broken_version
from benchmarks.habits import HABITS, Habits
from benchmarks.mutations import WAYS
from benchmarks.questions import benchmarks_in
from benchmarks.sampled_queries import QuerySampler
from benchmarks.timing import report
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.doctor.diagnose import diagnose
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.model.spec import SourceSpec, spec_for
from triplescope.grounding.search.embedding import OFF, ranker_from
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.writer import with_declarations

_REAL = ("bco/bco.owl", "physh/physh-2.7.ttl", "wikidata/Q42.ttl", "cube", "building/graph.ttl")
_LINKED_ART = "https://linked.art/ns/v1/linked-art.json"
_MODEL_QUERIES = Path(__file__).with_name("model_queries.jsonl")
_OUTCOMES = ("right", "right, as a guess", "wrong, as a guess", "wrong, unmarked", "no repair")


class Score:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self.chance = arguments, Random(arguments.seed)
        self.by_set: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.by_way: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.empty: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def _show(self, *parts: object) -> None:
        if self._arguments.verbose:
            print(*(" ".join(str(part).split()) for part in parts), "", sep="\n")

    async def judge(self, graph: Graph, text: str, expected: object, name: str, way: str) -> None:
        diagnosis = await diagnose(graph, text)
        is_right = bool(diagnosis.repaired) and await answer_of(graph, diagnosis.repaired) == expected
        if not diagnosis.repaired:
            outcome = "no repair"
        elif diagnosis.guess:
            outcome = "right, as a guess" if is_right else "wrong, as a guess"
        else:
            outcome = "right" if is_right else "wrong, unmarked"
        self.by_set[name][outcome] += 1
        self.by_way[way][outcome] += 1
        if not is_right:
            self._show(f"MISS {name}: {way}: {outcome}", text, diagnosis.repaired, diagnosis.findings)

    async def break_and_judge(self, graph: Graph, sound: str, name: str, ways: list[str]) -> None:
        if (expected := await answer_of(graph, sound)) is None or found_nothing(
            await graph.source.run(sound)
        ):
            return
        labels = await labels_for(graph, [node.iri for node in parse(sound).query.walk() if node.iri])
        for way in ways:
            habits = Habits(sound, graph, labels, self.chance)
            if text := await broken_version(graph, habits, way, expected, self.chance):
                await self.judge(graph, text, expected, name, way)

    async def leave_alone(self, graph: Graph, text: str, kind: str) -> None:
        if found_nothing(await graph.source.run(text)):
            diagnosis = await diagnose(graph, text)
            self.empty[kind]["changed" if diagnosis.repaired else "left"] += 1
            if diagnosis.repaired:
                self._show(f"CHANGED {kind}", text, diagnosis.repaired, diagnosis.findings)

    async def add(self, graph: Graph, name: str, gold: list[str]) -> None:
        sampler, count = QuerySampler(graph, self.chance), self._arguments.each
        is_real = name not in ("CK25", "Spider4SPARQL")
        sound = self.chance.sample(gold, min(len(gold), count // 3 if name == "Spider4SPARQL" else 2 * count))
        sound += [query async for query in sampler.sound(count if is_real else 0)]
        for query in dict.fromkeys(sound):
            await self.break_and_judge(graph, query, name, [*HABITS, *WAYS] if is_real else HABITS)
        for kind, query in dict.fromkeys([pair async for pair in sampler.rightly_empty(count)]):
            await self.leave_alone(graph, query, kind)

    async def add_model(self, graph: Graph, folder: str, gold: list[str]) -> None:
        """Only the queries that fail or find nothing are the doctor's to repair."""
        for record in map(json.loads, _MODEL_QUERIES.read_text("utf-8").splitlines()):
            if record["graph"] == folder:
                text = with_declarations(record["query"], graph.prefixes)
                expected, got = await answer_of(graph, gold[record["question"]]), await answer_of(graph, text)
                if got != expected and (got is None or found_nothing(await graph.source.run(text))):
                    await self.judge(graph, text, expected, "a model's", "a model's")


def _graphs(data: Path) -> Iterator[tuple[str, SourceSpec, list[str]]]:
    for name, file, questions in benchmarks_in(data):
        yield name, spec_for(str(file)), [question.sparql for question in questions]
    for path in _REAL:
        listed = (data / "real" / path).with_name("questions.csv")
        rows = csv.DictReader(listed.read_text("utf-8").splitlines()) if listed.exists() else ()
        yield path.partition("/")[0], spec_for(str(data / "real" / path)), [row["query"] for row in rows]
    context = f"{_LINKED_ART}={data / 'real/getty/linked-art-context.json'}"
    yield "getty", spec_for(str(data / "real/getty/records")).changed(contexts=(context,)), []


async def measure(arguments: argparse.Namespace, cache: Path) -> Score:
    score, ranker = Score(arguments), ranker_from(arguments.embeddings, cache, waits=True)
    for name, spec, gold in _graphs(arguments.data.resolve()):
        if arguments.only == ["model"] and name not in ("CK25", "Spider4SPARQL"):
            break
        if arguments.only and not {name, "model"} & set(arguments.only):
            continue
        source = connect([spec], cache=cache)
        try:
            graph = Graph(source, await summarise(source), ranker)
            if not arguments.only or name in arguments.only:
                await score.add(
                    graph, name, [with_declarations(q, graph.prefixes) for q in dict.fromkeys(gold)]
                )
            if not arguments.only or "model" in arguments.only:
                await score.add_model(graph, spec.path.parent.name, gold)
        finally:
            await source.close()
    return score


async def growth(data: Path, cache: Path) -> bool:
    source, seconds = connect([spec_for(str(data / "ck25/graph.ttl"))], cache=cache), []
    try:
        graph = Graph(source, await summarise(source))
        for size in (10, 2_000, 20_000):  # The first only warms up.
            values = " ".join(f"x:absent{n}" for n in range(size))
            link = graph.summary.naming[0]
            started = time.perf_counter()
            await diagnose(
                graph, f"PREFIX x: <urn:x:> SELECT * {{ VALUES ?s {{ {values} }} ?s <{link}> ?o }}"
            )
            seconds.append(time.perf_counter() - started)
    finally:
        await source.close()
    print(f"VALUES of 2,000 and of 20,000 unknown IRIs: {seconds[1]:.2f} s and {seconds[2]:.2f} s")
    return report("time at ten times the size", seconds[2] / seconds[1], at_most=12)


def _table(rows: dict[str, Counter[str]]) -> None:
    print(f"\n{'':<28}" + "".join(f"{outcome:>19}" for outcome in _OUTCOMES))
    for name, counts in rows.items():
        print(f"{name.replace('_', ' '):<28}" + "".join(f"{counts[outcome]:>19}" for outcome in _OUTCOMES))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/, spider4sparql/ and real/")
    parser.add_argument("--embeddings", metavar="FOLDER", default=OFF)
    parser.add_argument("--each", type=int, default=12, help="how many queries to draw from each graph")
    parser.add_argument("--only", nargs="+", metavar="SET", help="such as CK25, bco or model")
    parser.add_argument("--growth", action="store_true", help="only time a long VALUES clause")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        if arguments.growth:
            return not asyncio.run(growth(arguments.data, Path(cache)))
        score = asyncio.run(measure(arguments, Path(cache)))
    _table(score.by_way)
    _table(score.by_set)
    print("\nRightly empty:", *(f"{kind}: {dict(counts)}" for kind, counts in score.empty.items()), sep="\n")
    total, empty = sum(score.by_set.values(), Counter()), sum(score.empty.values(), Counter())
    right = total["right"] + total["right, as a guess"]
    met = [
        report(f"of {total.total():,} repaired", 100 * right / total.total(), at_least=90, unit="%"),
        report("wrong and unmarked", 100 * total["wrong, unmarked"] / total.total(), at_most=1, unit="%"),
    ]
    print(f"of {empty.total():,} rightly empty queries, {empty['changed']} changed (target 0)")
    return bool(empty["changed"]) or not all(met)


if __name__ == "__main__":
    sys.exit(main())
