"""The commands for the agent and its tools."""

import argparse

from triplescope.cli.grammars.options import Command, json_option, model_options, source_option


def _ground(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "question", metavar="QUESTION", help="“-” reads one a line, and prints one JSON line for each"
    )
    source_option(parser)
    json_option(parser)


def _ask(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION")
    source_option(parser)
    model_options(parser)
    parser.add_argument("--mode", choices=["auto", "tools", "guided"], help="how the model is driven")
    parser.add_argument(
        "--session", metavar="FILE", help="record here; an existing session's conversation goes on"
    )
    json_option(parser)


def _tool(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("arguments", metavar="ARGUMENTS_JSON")
    source_option(parser)


def _mcp(parser: argparse.ArgumentParser) -> None:
    source_option(parser)
    parser.add_argument(
        "--http", type=int, metavar="PORT", help="serve on loopback, instead of standard input and output"
    )
    parser.add_argument("--session", metavar="FILE", help="record the calls here")


COMMANDS = {
    "ground": Command("print the brief that the agent starts from", _ground),
    "ask": Command("let the agent answer a question", _ask),
    "tool": Command("call one of the agent's tools", _tool),
    "mcp": Command("serve the agent's tools over MCP", _mcp),
}
