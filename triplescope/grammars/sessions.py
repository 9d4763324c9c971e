"""The commands for saved sessions."""

import argparse

from triplescope.grammars.options import (
    Command,
    json_option,
    theme_option,
)


def _replay(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a session file, “last”, or “example”")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--print", action="store_true", help="write it as text")
    how.add_argument("--check", action="store_true", help="fail if the agent would now act differently")
    theme_option(parser)


COMMANDS = {
    "replay": Command("step through, print or check a saved session", _replay),
    "sessions": Command("list the saved sessions", json_option),
}
