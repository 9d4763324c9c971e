"""The statistics of SPARQL-MCP's section 4, for our shards: `python -m benchmarks.shards DATA`."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median, pstdev

from benchmarks.questions import benchmarks_in
from triplescope.agent.evaluation.sharding.build import GoldQuery, build


def spread(figures: Sequence[int]) -> str:
    return f"mean {mean(figures):.2f}, median {median(figures):g}, from {min(figures)} to {max(figures)}"


def shares(kinds: Sequence[str]) -> str:
    return ", ".join(f"{kind} {n / len(kinds):.1%}" for kind, n in sorted(Counter(kinds).items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/ and spider4sparql/")
    parser.add_argument("--parts", type=int, default=2, help="shards for each horizontal rule")
    arguments, built = parser.parse_args(), []
    for name, graph, questions in benchmarks_in(arguments.data):
        if name == "Spider4SPARQL":
            with tempfile.TemporaryDirectory() as folder:
                golds = [GoldQuery(str(number), *question) for number, question in enumerate(questions)]
                built.append(build(graph, golds, Path(folder), arguments.parts))
    asked = [question for benchmark in built for question in benchmark.questions]
    sizes = [[shard.triples for shard in benchmark.shards] for benchmark in built]
    print(f"{len(built)} graphs, {len(asked)} questions, {sum(map(len, sizes))} shards")
    print("rules:", spread([len(benchmark.rules) for benchmark in built]))
    print("kinds of rule:", shares([rule.kind for benchmark in built for rule in benchmark.rules]))
    print("shards:", spread(list(map(len, sizes))))
    print("kinds of shard:", shares([shard.kind for benchmark in built for shard in benchmark.shards]))
    print(f"variation of shard sizes: {mean(pstdev(each) / mean(each) for each in sizes):.2f}")
    print("fan-out:", spread([question.fan_out for question in asked]))
    for count in (0, 1):
        print(f"fan-out {count}: {mean(question.fan_out == count for question in asked):.1%}")
    print("covers proved minimal:", sum(benchmark.is_minimal for benchmark in built))


if __name__ == "__main__":
    main()
