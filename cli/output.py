"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import sys
import time
from collections.abc import Iterable
from enum import IntEnum

from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import printable
from triplescope.grounding.model.worker_messages import Progress

_QUIET_SECONDS = 0.7


class Exit(IntEnum):
    DONE = 0
    PROBLEM = 1
    BAD_INPUT = 2
    FAILED = 3
    PARTIAL = 4


def input_lines() -> Iterable[str]:
    return (decode(line, "replace").rstrip("\r\n") for line in sys.stdin.buffer)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def print_exactly(text: str) -> None:
    """Prints text unchanged. A file or a pipe gets UTF-8, whatever the locale."""
    if sys.stdout.isatty():
        sys.stdout.write(printable(text))
    else:
        sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.flush()


def print_json(value: object) -> None:
    escapes = not sys.stdout.encoding.lower().startswith("utf") or sys.stdout.isatty()
    print(json.dumps(value, ensure_ascii=escapes), flush=True)


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def done_unless(partial: str) -> Exit:
    """The exit status for a result. `partial` is why it is incomplete, if it is."""
    if not partial:
        return Exit.DONE
    warn(f"The result is partial: {partial}.")
    return Exit.PARTIAL


class ProgressLine:
    """A bar on a terminal's standard error, once the work has taken long enough to need one."""

    def __init__(self) -> None:
        self._from = time.monotonic() + _QUIET_SECONDS
        self._is_drawn = False

    def __call__(self, progress: Progress) -> None:
        self.clear()
        if not progress.is_over and sys.stderr.isatty() and time.monotonic() > self._from:
            print(progress.drawn(30), end="", file=sys.stderr, flush=True)
            self._is_drawn = True

    def clear(self) -> None:
        if self._is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = False
