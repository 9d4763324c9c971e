"""Finding and reading the session that a command names."""

import os
from pathlib import Path

from triplescope.cli.output import warn
from triplescope.grounding.common.errors import BadInput
from triplescope.sessions.folder import EXAMPLE
from triplescope.sessions.log import Session, read
from triplescope.workspace.home import Home


def locate(name: str, home: Home) -> Path:
    """A file, the name of a saved session, `last` or `example`."""
    saved = home.sessions.path / f"{name}.jsonl"
    if os.path.exists(name) or name not in ("example", "last"):  # noqa: PTH110  Path's own raises on a long name.
        return saved if not os.path.exists(name) and os.path.isfile(saved) else Path(name)  # noqa: PTH110, PTH113
    path = EXAMPLE if name == "example" else home.sessions.latest()
    if path is None:
        raise BadInput("No session has been saved yet. Try `triplescope replay example`.")
    return path


def read_with_warnings(path: Path) -> Session:
    session = read(path)
    for warning in session.warnings:
        warn(warning)
    return session
