"""The commands for working across sources, and for federated benchmarks."""

import argparse

from triplescope.grammars.exploring import query_options
from triplescope.grammars.options import Command, json_option, source_option


def _plan(parser: argparse.ArgumentParser) -> None:
    query_options(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--sparql", action="store_true", help="print the query with SERVICE clauses")
    json_option(output)


def _links(parser: argparse.ArgumentParser) -> None:
    source_option(parser)
    json_option(parser)


COMMANDS = {
    "plan": Command("run a query over several sources, and print what went where", _plan),
    "links": Command("find how sources can be joined", _links),
}
