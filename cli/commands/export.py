"""Writes a session as a Markdown report, or as one HTML page."""

import sys
from argparse import Namespace
from pathlib import Path

from triplescope.cli.output import Exit, warn
from triplescope.cli.saved import locate, read_with_warnings
from triplescope.grounding.common.errors import BadInput
from triplescope.workspace import report
from triplescope.workspace.home import Home
from triplescope.workspace.replay import Replay


def run(arguments: Namespace, home: Home) -> int:
    replay = Replay(read_with_warnings(locate(arguments.file, home)))
    if not arguments.output:
        sys.stdout.buffer.write(report.written(replay, arguments.format or "markdown").encode())
        return Exit.DONE
    path = Path(arguments.output)
    if path.exists() and path.samefile(replay.path):
        raise BadInput("That would write over the session itself. Choose another file.")
    report.save(replay, path, arguments.format or report.format_of(path))
    warn(f"Wrote {path}")
    return Exit.DONE
