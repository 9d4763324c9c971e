"""The entry point: runs one command, and turns its failures into a message and an exit status."""

import importlib
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from triplescope.cli.arguments import parse

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def _run(arguments: Namespace) -> int:
    from triplescope.grounding.common.errors import IsADump
    from triplescope.workspace.home import Home

    try:
        command = importlib.import_module(f"triplescope.cli.commands.{arguments.command}")
        status = command.run(arguments, Home.locate())
        if not isinstance(status, int):
            import asyncio

            status = asyncio.run(status)
    except IsADump as error:
        arguments.dumps.append(error.location)
        return _run(arguments)
    return int(status)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _explained(arguments)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        from triplescope.cli.output import Exit, warn

        # Python would otherwise fail again, when it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        warn(f"triplescope: {error}. Check the disk's space and the file's permissions.")
        return Exit.FAILED


def _explained(arguments: Namespace) -> int:
    from triplescope.cli.output import Exit, warn
    from triplescope.grounding.common.errors import BadInput, GroundingError
    from triplescope.sessions.log import SessionError

    try:
        return _run(arguments)
    except (GroundingError, SessionError) as error:
        warn(f"triplescope: {error}")
        return Exit.BAD_INPUT if isinstance(error, BadInput | SessionError) else Exit.FAILED
