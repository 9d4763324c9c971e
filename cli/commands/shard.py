"""Splits a graph into shards, so that each of a benchmark's questions needs several."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import msgspec

from triplescope.agent.evaluation import questions
from triplescope.agent.evaluation.sharding.build import GoldQuery, build
from triplescope.agent.evaluation.sharding.model import Benchmark
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, local_name, one_line
from triplescope.workspace.home import Home


def run(arguments: Namespace, home: Home) -> int:
    specs = home.catalog.resolve([arguments.graph])
    if len(specs) > 1 or specs[0].kind not in ("file", "demo"):
        raise BadInput("Sharding needs one graph, in a file or a folder. Download it, and give its path.")
    if not 2 <= arguments.parts <= 64:
        raise BadInput("--parts must be from 2 to 64.")
    asked = questions.read(Path(arguments.questions), arguments.language).questions
    if arguments.kg:
        asked = questions.about(asked, arguments.kg)
    else:
        (asked,) = questions.by_graph(asked, [specs[0].name]).values()
    golds = [GoldQuery(q.id, q.text, q.sparql, q.prefixes, q.is_ordered) for q in asked]
    benchmark = build(specs[0].path, golds, Path(arguments.out), arguments.parts)
    if arguments.json:
        print_json(msgspec.to_builtins(benchmark))
    else:
        print_lines(_lines(benchmark, arguments.out))
    if not benchmark.is_minimal:
        warn("The solver ran out of time, so fewer rules might do.")
    if left := [question.id for question in benchmark.questions if not question.rules]:
        warn(f"No rule applies to {counted(len(left), 'question')}: {one_line(', '.join(left))}.")
    return Exit.DONE


def _lines(benchmark: Benchmark, out: str) -> Iterator[str]:
    yield counted(len(benchmark.rules), "rule")
    yield from (f"  {rule.kind}: {', '.join(map(local_name, rule.terms))}" for rule in benchmark.rules)
    yield f"{counted(len(benchmark.shards), 'shard')} in {out}"
    width = max(len(shard.name) for shard in benchmark.shards)
    yield from (f"  {s.name:<{width}} {s.triples:>9,}  {s.description}" for s in benchmark.shards)
    fan_outs = [question.fan_out for question in benchmark.questions]
    spread = f"mean {mean(fan_outs):.2f}, from {min(fan_outs)} to {max(fan_outs)}"
    yield f"Fan-out of {counted(len(fan_outs), 'question')}: {spread}"
