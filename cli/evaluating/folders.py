"""Where evaluations are saved, and which one a command goes on with."""

import os
import re
import time
from pathlib import Path

from triplescope.agent.evaluation.store import FILE
from triplescope.grounding.common.errors import BadInput
from triplescope.workspace.home import Home

_UNFINISHED = ".unfinished-"


def root(home: Home) -> Path:
    return home.data / "evaluations"


def folder_for(home: Home, benchmark: str, digest: str, *, resumes: bool) -> Path:
    """That of the same work, if it was left unfinished; else a new one."""
    left = sorted(root(home).glob(f"*/{_UNFINISHED}{digest}")) if resumes else []
    name = re.sub(r"[^\w-]+", "-", benchmark)[:40]
    return (
        left[-1].parent
        if left
        else root(home) / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.urandom(2).hex()}"
    )


def mark_started(folder: Path, digest: str) -> None:
    (folder / f"{_UNFINISHED}{digest}").touch()


def mark_latest(home: Home, folder: Path) -> None:
    root(home).mkdir(parents=True, exist_ok=True)
    (root(home) / "last").write_bytes(os.fsencode(folder.absolute()))


def mark_finished(home: Home, folder: Path, digest: str) -> None:
    """Earlier tries at the same work are not to be resumed either."""
    for mark in (folder / f"{_UNFINISHED}{digest}", *root(home).glob(f"*/{_UNFINISHED}{digest}")):
        mark.unlink(missing_ok=True)


def latest(home: Home) -> Path:
    pointer = root(home) / "last"
    folder = Path(os.fsdecode(pointer.read_bytes())) if pointer.exists() else None
    if folder is None or not (folder / FILE).exists():
        raise BadInput("There is no last evaluation. Run `triplescope eval`, or name a folder that it wrote.")
    return folder
