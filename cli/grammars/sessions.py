"""The commands for saved sessions."""

import argparse

from triplescope.cli.grammars.options import Command, json_option, source_option, theme_option

_SESSION = "a session file, a saved session's name, “last”, or “example”"


def _replay(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help=f"{_SESSION}; with none, the browser opens")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--print", action="store_true", help="write it as text")
    how.add_argument("--check", action="store_true", help="fail if the agent would now act differently")
    how.add_argument(
        "--live", action="store_true", help="run its queries again, on its own sources or -s; fail on drift"
    )
    how.add_argument("--follow", action="store_true", help="watch it while another process writes it")
    source_option(parser, required=False)
    parser.add_argument("--json", action="store_true", help="with --live, print JSON")
    theme_option(parser)


def _diff(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="FILE", help=_SESSION)
    parser.add_argument(
        "second", metavar="FILE", nargs="?", help="with none, the last fork is set beside its parent"
    )
    parser.add_argument(
        "--runs", nargs=2, metavar="RUN", help="the number of each one's run (default: the last)"
    )
    json_option(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_SESSION)
    parser.add_argument(
        "--format", choices=["markdown", "html"], help="default: by the output's name, or markdown"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")


def _sessions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", nargs="?", default="", help="only those with these words")
    json_option(parser)


COMMANDS = {
    "replay": Command("step through, print, follow or re-run a saved session", _replay),
    "diff": Command("compare two sessions' runs", _diff),
    "export": Command("write a session as a Markdown or HTML report", _export),
    "sessions": Command("list or search the saved sessions", _sessions),
}
