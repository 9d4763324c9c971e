"""The entry point: runs one command, and turns its failures into a message and an exit status."""

import gc
import importlib
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from types import ModuleType

from triplescope.arguments import parse

# Python's default of 700 allocations spends much of start-up, and of a large result, in the collector.
_COLLECT_EVERY = 50_000
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def _import_command(name: str) -> ModuleType:
    """Imports make no garbage, so the collector is kept from walking them, now and later."""
    gc.disable()
    # httpx would import its own command line, and rich and click with it. It does without if that fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        return importlib.import_module(f"triplescope.commands.{name}")
    finally:
        gc.freeze()
        gc.set_threshold(_COLLECT_EVERY)
        gc.enable()


def _run(arguments: Namespace) -> int:
    from grounding.errors import IsADump
    from triplescope.home import Home

    try:
        status = _import_command(arguments.command).run(arguments, Home.locate())
        if not isinstance(status, int):
            import asyncio

            status = asyncio.run(status)
    except IsADump as error:
        arguments.dumps.append(error.location)
        return _run(arguments)
    return int(status)


def _recalled(arguments: Namespace) -> int | None:
    if arguments.command != "schema" or arguments.refresh:
        return None
    from triplescope.recall import Recall

    return Recall(arguments.argv).print_again()


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _recalled(arguments)
        status = _explained(arguments) if status is None else status
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        from triplescope.output import Exit, warn

        # Python would otherwise fail again, when it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        warn(f"triplescope: {error}. Check the disk's space and the file's permissions.")
        return Exit.FAILED


def _explained(arguments: Namespace) -> int:
    from grounding.errors import BadInput, GroundingError
    from sessions.reading import SessionError
    from triplescope.output import Exit, warn

    try:
        return _run(arguments)
    except (GroundingError, SessionError) as error:
        warn(f"triplescope: {error}")
        return Exit.BAD_INPUT if isinstance(error, BadInput | SessionError) else Exit.FAILED
