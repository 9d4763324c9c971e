"""Handing the terminal to the user's own editor."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import file_and_line, one_line

# The others take +LINE, as vi does.
_WITH_GOTO = re.compile(r"""(^|/)(code|code-insiders|codium|cursor)["']?(\s|$)""")
_WITH_COLON = re.compile(r"""(^|/)(subl|zed|hx)["']?(\s|$)""")


def edit_source(app: App[Any], name: str, line: int | None) -> None:
    """As `edit`, for a file that a report or a pane names."""
    if not (line and Path(name).is_file()) or name.lower().endswith((".gz", ".bz2", ".xz", ".zst")):
        raise BadInput(f"{file_and_line(name, line)} is not in a plain file of RDF here. Edit its original.")
    edit(app, Path(name), line)


def edit(app: App[Any], file: Path, line: int | None = None) -> None:
    """Returns once the editor has ended. Raises BadInput if it failed."""
    program = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    arguments = [str(file.absolute())]
    if line and _WITH_GOTO.search(program):
        arguments = ["--goto", f"{arguments[0]}:{line}"]
    elif line and _WITH_COLON.search(program):
        arguments = [f"{arguments[0]}:{line}"]
    elif line:
        arguments.insert(0, f"+{line}")
    try:
        with app.suspend():
            # Through the shell, as git does, since the variable may hold arguments.
            status = subprocess.call(f"{program} {shlex.join(arguments)}", shell=True)
    except SuspendNotSupported:
        raise BadInput("This terminal cannot be handed to another program. Use a second one.") from None
    if status:
        raise BadInput(f"{one_line(program)} ended with status {status}. Check $EDITOR.")
