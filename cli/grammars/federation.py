"""The commands for working across sources, and for federated benchmarks."""

import argparse
from collections.abc import Callable

from triplescope.cli.grammars.exploring import query_options
from triplescope.cli.grammars.options import Command, count, json_option, source_option


def _plan(parser: argparse.ArgumentParser) -> None:
    query_options(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--sparql", action="store_true", help="print the query with SERVICE clauses")
    json_option(output)


def _links(parser: argparse.ArgumentParser) -> None:
    source_option(parser)
    json_option(parser)


def _shard(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help="a file, a folder, or the catalog name of one")
    parser.add_argument("questions", metavar="QUESTIONS", help="questions with gold queries, as for `eval`")
    parser.add_argument("--out", required=True, metavar="DIR", help="where to write the benchmark")
    parser.add_argument(
        "--parts", type=count, default=2, metavar="N", help="shards for each horizontal rule (default: 2)"
    )
    parser.add_argument("--kg", metavar="NAME", help="only the questions about this graph")
    parser.add_argument("--language", default="en", metavar="TAG", help="of the questions (default: en)")
    json_option(parser)


def _up_to(most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 <= float(text) <= most:
            raise argparse.ArgumentTypeError(f"give a number from 0 to {most:,}")
        return float(text)

    return number


def _serve(parser: argparse.ArgumentParser) -> None:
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


COMMANDS = {
    "plan": Command("run a query over several sources, and print what went where", _plan),
    "links": Command("find how sources can be joined", _links),
    "shard": Command("split a graph into a federated benchmark", _shard),
    "serve": Command("put each shard on a loopback endpoint", _serve),
}
