"""The command line's grammar. Importing this must stay cheap: `--help` pays for it."""

import argparse
from collections.abc import Sequence

from triplescope import __version__
from triplescope.cli.grammars import asking, catalog, evaluation, exploring, federation, sessions
from triplescope.cli.grammars.options import SOURCE_HELP, model_options, source_option, theme_option

_DESCRIPTION = "A terminal workbench for RDF graphs that nobody documented."
_EXIT = (
    "exit status: 0 done; 1 a check found a problem, or the agent gave no answer; 2 bad input; "
    "3 a source or the model failed; 4 the result is partial"
)
COMMANDS = {
    name: command
    for area in (catalog, exploring, asking, sessions, federation, evaluation)
    for name, command in area.COMMANDS.items()
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    arguments = _parse(argv)
    arguments.argv, arguments.dumps = list(argv), []
    return arguments


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and (command := COMMANDS.get(argv[0])):
        parser = argparse.ArgumentParser(
            f"triplescope {argv[0]}", description=command.summary, epilog=_EXIT, allow_abbrev=False
        )
        parser.set_defaults(command=argv[0])
        command.declare(parser)
        # Plain parsing would refuse `paths A -s S B`, but only it knows sub-commands.
        return parser.parse_args(argv[1:]) if command.has_actions else parser.parse_intermixed_args(argv[1:])
    return _workbench().parse_intermixed_args(argv)


def _workbench() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<10}{command.summary}" for name, command in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "triplescope",
        usage="triplescope [options] [SOURCE ...]\n       triplescope COMMAND ...",
        description=f"{_DESCRIPTION}\nWith no source it opens the last session, or the demo the first time.",
        epilog=f"commands (each has --help):\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(command="workbench")
    parser.add_argument("given", nargs="*", metavar="SOURCE", help=SOURCE_HELP)
    source_option(parser, required=False)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--new", action="store_true", help="start a new session instead of resuming")
    which.add_argument("--session", metavar="FILE", help="go on with this session, or start it")
    theme_option(parser)
    model_options(parser)
    parser.add_argument("--version", action="version", version=f"triplescope {__version__}")
    return parser
