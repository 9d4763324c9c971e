"""Running a parsed command, with a log of how it went."""

import asyncio
import importlib
import logging
import platform
import sys
from argparse import Namespace
from collections.abc import Sequence

from triplescope import __version__
from triplescope.cli.output import Exit, warn
from triplescope.grounding.common.errors import BadInput, GroundingError, IsADump
from triplescope.grounding.common.scratch import remove_abandoned
from triplescope.sessions.log import SessionError
from triplescope.workspace.home import Home
from triplescope.workspace.logfile import logging_to_file

_NOT_OPTIONS = ("command", "action", "module")
_log = logging.getLogger(__name__)


def run(arguments: Namespace, argv: Sequence[str]) -> int:
    """Gives the exit status. A failure that the user can act on is printed, not raised."""
    home = Home.locate()
    remove_abandoned()
    echo = sys.stderr if arguments.verbose and not _takes_the_screen(arguments) else None
    with logging_to_file(home, argv, verbose=arguments.verbose, echo=echo):
        # The options' values are left out: a secret may have been typed in the wrong place.
        options = [name for name, value in vars(arguments).items() if value and name not in _NOT_OPTIONS]
        system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
        command = f"{arguments.command} {getattr(arguments, 'action', '')}".strip()
        _log.info("triplescope %s, %s: %s (%s)", __version__, system, command, ", ".join(options))
        try:
            status = _call(arguments, home)
        except (GroundingError, SessionError) as error:
            _log.exception("The command failed")
            warn(f"triplescope: {error}")
            status = Exit.BAD_INPUT if isinstance(error, BadInput | SessionError) else Exit.FAILED
        except Exception as error:
            _log.exception("The command crashed")
            error.add_note(f"Please send {home.log_file} with a report of this.")
            raise
        _log.info("Exit status %d", status)
    return status


def _takes_the_screen(arguments: Namespace) -> bool:
    prints = any(getattr(arguments, flag, False) for flag in ("print", "json", "check", "live"))
    return arguments.command in ("workbench", "replay", "results") and not prints


def _call(arguments: Namespace, home: Home) -> int:
    module = importlib.import_module(f"{__package__}.{arguments.module}")
    try:
        status = getattr(module, f"run_{arguments.command}")(arguments, home)
        return int(status if isinstance(status, int) else asyncio.run(status))
    except IsADump as error:  # What was taken for an endpoint is a file: start again, knowing that.
        arguments.dumps.append(error.location)
        return _call(arguments, home)
