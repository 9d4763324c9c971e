"""Writes a session as a Markdown report, or as one HTML page."""

import sys
from argparse import Namespace
from pathlib import Path

from grounding.errors import BadInput
from triplescope.home import Home
from triplescope.output import Exit, warn
from triplescope.saved import locate, read_with_warnings
from tui.model.replay import ReplayDriver
from tui.sessions import report


def run(arguments: Namespace, home: Home) -> int:
    replay = ReplayDriver(read_with_warnings(locate(arguments.file, home)), home.sessions)
    if not arguments.output:
        sys.stdout.buffer.write(report.written(replay, arguments.format or "markdown").encode())
        return Exit.DONE
    path = Path(arguments.output)
    if path.exists() and path.samefile(replay.path):
        raise BadInput("That would write over the session itself. Choose another file.")
    report.save(replay, path, arguments.format or report.format_of(path))
    warn(f"Wrote {path}")
    return Exit.DONE
