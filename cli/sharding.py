"""The commands for federated benchmarks: `shard` and `serve`."""

import signal
import sys
import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import mean

import msgspec

from triplescope.agent.evaluation.sharding.model import Benchmark
from triplescope.agent.evaluation.sharding.server import Faults
from triplescope.cli.options import count, json_option
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.text import counted, local_name, one_line
from triplescope.workspace.home import Home
from triplescope.workspace.sharding import in_catalog, serving, shard
from triplescope.workspace.workspace import Workspace


def shard_options(parser: ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help="a file, a folder, or the catalog name of one")
    parser.add_argument("questions", metavar="QUESTIONS", help="questions with gold queries, as for `eval`")
    parser.add_argument("--out", required=True, metavar="DIR", help="where to write the benchmark")
    parser.add_argument(
        "--parts", type=count, default=2, metavar="N", help="shards for each horizontal rule (default: 2)"
    )
    parser.add_argument("--kg", metavar="NAME", help="only the questions about this graph")
    parser.add_argument("--language", default="en", metavar="TAG", help="of the questions (default: en)")
    json_option(parser)


def run_shard(arguments: Namespace, home: Home) -> int:
    workspace = Workspace(home.catalog.resolve([arguments.graph]), home)  # Its source is never opened.
    benchmark = shard(
        workspace,
        Path(arguments.questions),
        Path(arguments.out),
        parts=arguments.parts,
        language=arguments.language,
        kg=arguments.kg,
    )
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


def _up_to(most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 <= float(text) <= most:
            raise ArgumentTypeError(f"give a number from 0 to {most:,}")
        return float(text)

    return number


def serve_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a folder that `shard` wrote")
    parser.add_argument(
        "--port", type=count, metavar="N", help="the first shard's; the others follow (default: free ports)"
    )
    parser.add_argument("--add", action="store_true", help="keep the endpoints in the catalog while serving")
    faults = parser.add_argument_group("faults")
    faults.add_argument(
        "--latency", type=_up_to(3_600_000), default=0, metavar="MS", help="before each reply"
    )
    faults.add_argument("--row-cap", type=count, default=0, metavar="N", help="cut replies at N rows")
    faults.add_argument(
        "--failure-rate", type=_up_to(1), default=0, metavar="P", help="the share of requests that get a 503"
    )
    faults.add_argument("--seed", type=int, default=0, metavar="N", help="of the failures")
    faults.add_argument(
        "--faulty",
        action="append",
        default=[],
        metavar="SHARD",
        help="give the faults to this shard only; repeatable",
    )
    json_option(parser)


def run_serve(arguments: Namespace, home: Home) -> int:
    faults = Faults(arguments.latency / 1000, arguments.row_cap, arguments.failure_rate, arguments.seed)
    stopped = threading.Event()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        specs = stack.enter_context(serving(Path(arguments.folder), faults, arguments.faulty, arguments.port))
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: stopped.set()))
        if arguments.add:
            stack.enter_context(in_catalog(home, specs))
        if arguments.json:
            endpoints = [{"name": s.name, "url": s.location, "description": s.description} for s in specs]
            print_json({"endpoints": endpoints})
        else:
            print_lines(f"{spec.name}\t{spec.location}" for spec in specs)
        sys.stdout.flush()
        warn(f"Serving {counted(len(specs), 'shard')}. Stop with ctrl+c.")
        stopped.wait()
    return Exit.DONE
