"""A file or a folder as it was at a git revision."""

import asyncio
import os
import re
import subprocess
from pathlib import Path, PurePosixPath

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.spec import GRAPH_FILE_NAME

_NAMES_OTHER_FILES = re.compile(rb"imports|@context|^import:|Import[>(:]", re.MULTILINE)
_FILE_MODES = (b"100644", b"100755")


class _GitFailed(Exception):
    pass


async def checked_out(text: str, newer: Path | None, folder: Path) -> Path | None:
    """A copy in `folder` of `REVISION:PATH`, or of `newer` at `REVISION`. None if git does not know it."""
    return await asyncio.to_thread(_checked_out, text, newer, folder)


def _checked_out(text: str, newer: Path | None, folder: Path) -> Path | None:
    revision, _, given = text.partition(":")
    if not revision or not (path := Path(given).absolute() if given else newer):
        return None
    try:
        place = next(parent for parent in (path, *path.parents) if os.path.isdir(parent))  # noqa: PTH112
        root = Path(os.fsdecode(_git(place, "rev-parse", "--show-toplevel").rstrip(b"\n")))
        tree = (
            _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}").decode().strip()
        )
        # git itself reads PATH from the repository's root, and people often mean the working folder.
        inside = [path.resolve().relative_to(root).as_posix(), *filter(None, [given])]
    except (_GitFailed, ValueError):
        return None
    for name in inside:
        if files := _files(root, tree, name):
            texts = _copy(root, files, folder)
            if name in files and _NAMES_OTHER_FILES.search(texts):
                beside = _files(root, tree, str(PurePosixPath(name).parent))
                _copy(root, {n: blob for n, blob in beside.items() if n != name and _is_linkable(n)}, folder)
            return folder / name
    raise BadInput(
        f"{one_line(given or path.name)} is not in the revision {one_line(revision)}. "
        "If it had another name then, write REVISION:PATH."
    )


def _is_linkable(name: str) -> bool:
    """Whether an owl:imports or a JSON-LD context could name this file."""
    found = GRAPH_FILE_NAME.search(name)
    return bool(found and found["syntax"]) or name.endswith((".json", ".xml"))


def _files(root: Path, tree: str, name: str) -> dict[str, str]:
    """The blob of each plain file at or under `name`."""
    try:
        listing = _git(root, "--literal-pathspecs", "ls-tree", "-rz", tree, "--", name)
    except _GitFailed:
        return {}
    entries = (entry.split(b"\t", 1) for entry in listing.split(b"\0") if entry.startswith(_FILE_MODES))
    files = {os.fsdecode(file): about.split()[2].decode() for about, file in entries}
    return {file: blob for file, blob in files.items() if ".." not in file.split("/")}


def _copy(root: Path, files: dict[str, str], folder: Path) -> bytes:
    """Writes the blobs under `folder`, and returns the first bytes of the last one."""
    start = b""
    for name, blob in files.items():
        (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
        with copy.open("w+b") as out:
            command = ["git", "-C", str(root), "cat-file", "blob", blob]
            if subprocess.run(command, stdout=out, stderr=subprocess.DEVNULL).returncode:
                raise BadInput(f"git could not read {one_line(name)} at that revision. Fetch it first.")
            out.seek(0)
            start = out.read(20_000_000)
    return start


def _git(place: Path, *arguments: str) -> bytes:
    try:
        command = ["git", "-C", str(place), *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise _GitFailed from None
