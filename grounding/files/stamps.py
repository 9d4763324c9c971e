"""Telling, without reading them, whether files have changed. A cached `schema` imports little else."""

import os


def files_under(path: str) -> list[str]:
    """The file itself, or what a folder holds at any depth, less what is hidden."""
    if not os.path.isdir(path):
        return [path]
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not is_hidden(name)]
        found += [os.path.join(folder, name) for name in names if not is_hidden(name)]
    return sorted(found)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def stamp(paths: list[str]) -> str:
    """Differs whenever a file under `paths` is written, replaced, added or removed."""
    return ascii([(file, _state(file)) for path in paths for file in files_under(path)])


def _state(file: str) -> tuple[int, ...]:
    try:
        found = os.stat(file)
    except OSError:
        return ()
    # The change time catches an edit that keeps the size and puts the old date back.
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def code_stamp() -> int:
    """Differs after an upgrade, which may compute other things or store them otherwise."""
    package = os.path.dirname(os.path.dirname(__file__))
    return sum(sum(_state(file)[:2]) for file in files_under(package) if file.endswith(".py")) % 2**62
