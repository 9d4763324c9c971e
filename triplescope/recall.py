"""Printing an earlier `schema` of unchanged files again, without importing anything that made it."""

import json
import os
import sys
import zlib
from contextlib import suppress

from grounding.files.stamps import code_stamp, stamp

_KEPT = 200


class Recall:
    def __init__(self, argv: list[str]) -> None:
        home = os.environ.get("TRIPLESCOPE_HOME", "")
        self._key = ascii(
            [argv, os.getcwd(), os.path.expanduser("~"), os.environ.get("XDG_CONFIG_HOME"), code_stamp()]
        )
        self._folder = os.path.join(cache_folder(home), "printed")
        self._file = os.path.join(self._folder, f"{zlib.crc32(self._key.encode()):08x}.json")

    def print_again(self) -> int | None:
        """The exit status, or None if there is nothing to print again."""
        try:
            with open(self._file, "rb") as file:
                key, paths, state, out, err, status = json.load(file)
            if key != self._key or stamp(paths) != state:
                return None
        except (OSError, ValueError, TypeError):
            return None
        sys.stdout.write(out)
        sys.stderr.write(err)
        return int(status)

    def keep(self, paths: list[str], state: str, out: str, err: str, status: int) -> None:
        """`state` is the stamp of `paths` from before they were read."""
        with suppress(OSError):
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            for old in sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime)[_KEPT:]:
                os.remove(old)
            with open(draft := f"{self._file}.{os.getpid()}", "w") as file:
                json.dump([self._key, paths, state, out, err, status], file)
            os.replace(draft, self._file)


def cache_folder(home: str) -> str:
    """What platformdirs gives on the systems that are supported; importing it would double the run."""
    if home:
        return os.path.join(os.path.abspath(os.path.expanduser(home)), "cache")
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return os.path.join(
        os.environ.get("XDG_CACHE_HOME", "").strip() or os.path.expanduser(usual), "triplescope"
    )
