"""The commands for evaluating agents."""

import argparse

from triplescope.cli.grammars.options import (
    Command,
    count,
    json_option,
    model_options,
    source_option,
    theme_option,
)

_CONDITION_HELP = "a preset, such as guided, no_brief or void_tool, or a TOML file"


def _agent_options(parser: argparse.ArgumentParser) -> None:
    model_options(parser)
    parser.add_argument("--mode", choices=["auto", "tools", "guided"], help="how the model is driven")
    parser.add_argument("--max-turns", type=count, metavar="N", help="for each run")
    parser.add_argument("--max-tokens", type=count, metavar="N", help="for each reply")
    parser.add_argument(
        "-j", "--jobs", type=count, default=4, metavar="N", help="runs at a time (default: 4)"
    )


def _eval(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "questions",
        metavar="QUESTIONS",
        help="TEXT2SPARQL YAML, Spider4SPARQL JSON or CSV, QALD JSON, TogoMCP's YAML, "
        "a CSV of question and query, or a folder of these",
    )
    source_option(parser)
    parser.add_argument(
        "--predictions",
        action="append",
        default=[],
        metavar="FILE",
        help='score these JSON Lines of {"id", "sparql"} instead of running the agent; repeatable',
    )
    parser.add_argument(
        "-c",
        "--condition",
        action="append",
        default=[],
        dest="conditions",
        metavar="NAME",
        help=f"{_CONDITION_HELP}; repeat it, or use commas, to compare with the first",
    )
    parser.add_argument("--repeats", type=count, default=1, metavar="N", help="run each question N times")
    _agent_options(parser)
    which = parser.add_argument_group("which questions")
    which.add_argument(
        "--id", action="append", default=[], dest="ids", metavar="ID", help="only this; repeatable"
    )
    which.add_argument("--sample", type=count, metavar="N", help="only N, drawn at random")
    which.add_argument("--seed", type=int, default=0, metavar="N", help="for the sample (default: 0)")
    which.add_argument("--kg", metavar="NAME", help="only those whose kg_name is this")
    which.add_argument("--language", default="en", metavar="TAG", help="default: en")
    judge = parser.add_argument_group("the judge")
    judge.add_argument("--judge", action="store_true", help="have a model mark the answers, against no_tools")
    judge.add_argument("--judge-base-url", metavar="URL", help="default: the agent's server")
    judge.add_argument("--judge-model", metavar="M", help="default: the agent's, or that server's first")
    judge.add_argument("--judge-profile", metavar="NAME", help="a model profile from the settings")
    judge.add_argument("--judge-repeats", type=count, default=5, metavar="N", help="default: 5")
    output = parser.add_argument_group("output")
    where = output.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="DIR", help="save here; what the folder already has is not run again")
    where.add_argument("--new", action="store_true", help="start anew instead of resuming")
    json_option(output)


def _results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR", help="one that eval wrote (default: the last)")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--print", action="store_true", help="print the tables")
    json_option(how)
    theme_option(parser)


def _challenge(parser: argparse.ArgumentParser) -> None:
    source_option(parser)
    parser.add_argument("--port", type=int, default=8765, help="on loopback (default: 8765)")
    parser.add_argument("--dataset", metavar="IRI", help="answer only for this dataset id (default: for any)")
    parser.add_argument("-c", "--condition", default="default", metavar="NAME", help=_CONDITION_HELP)
    _agent_options(parser)


COMMANDS = {
    "eval": Command("score the agent, or given queries, on a benchmark", _eval),
    "results": Command("show an evaluation's charts and failures", _results),
    "challenge": Command("serve the agent over the TEXT2SPARQL challenge API", _challenge),
}
