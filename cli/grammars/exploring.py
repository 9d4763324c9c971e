"""The commands for exploring and querying a graph."""

import argparse

from triplescope.cli.grammars.options import Command, count, json_option, positive, source_option


def _schema(parser: argparse.ArgumentParser) -> None:
    source_option(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=["text", "void", "shex", "shacl", "mermaid"], default="text")
    json_option(output)
    parser.add_argument("--refresh", action="store_true", help="read an endpoint again, not from the cache")


def _search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text", metavar="TEXT", help="“-” reads one text a line, and prints one JSON line for each"
    )
    source_option(parser)
    parser.add_argument("--kind", choices=["class", "property", "entity"])
    parser.add_argument("--class", dest="class_name", metavar="IRI", help="only instances of this class")
    parser.add_argument("--limit", type=count, default=30, metavar="N", help="at most N hits (default: 30)")
    json_option(parser)


def _paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("start", metavar="FROM", help="an IRI, a prefixed name, an exact name, or a value")
    parser.add_argument("end", metavar="TO", nargs="?", help="likewise; prints the shortest routes to it")
    source_option(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--sparql", action="store_true", help="print the best route as a query")
    json_option(output)


def query_options(parser: argparse.ArgumentParser) -> None:
    source_option(parser)
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("-q", "--query", metavar="TEXT")
    text.add_argument("-f", "--file", metavar="FILE", help="“-” reads standard input")
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="default: 60")
    parser.add_argument("--max-rows", type=count, metavar="N", help="default: 100,000")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        dest="allowed_hosts",
        metavar="HOST[:PORT]",
        help="let SERVICE contact this host, though it is not in the catalog; repeatable",
    )


def _query(parser: argparse.ArgumentParser) -> None:
    query_options(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--format", choices=["table", "json", "csv", "tsv", "markdown", "turtle"], default="table"
    )
    json_option(output)
    parser.add_argument("--plan", action="store_true", help="also print what went to which source")


def _doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a query; “-” reads standard input")
    source_option(parser)
    json_option(parser)


COMMANDS = {
    "schema": Command("print the classes and their properties", _schema),
    "search": Command("find classes, properties and entities", _search),
    "paths": Command("print a node's links, or the routes between two nodes or classes", _paths),
    "query": Command("run a SPARQL query", _query),
    "doctor": Command("explain and repair queries that fail or find nothing", _doctor),
}
