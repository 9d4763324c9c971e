"""Results go to standard output; progress, warnings and errors to standard error."""

import asyncio
import json
import os
import sys
import time
from collections.abc import Iterable
from enum import IntEnum

from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import printable
from triplescope.grounding.model.worker_messages import Progress

_QUIET_SECONDS = 0.7
_TICK_SECONDS = 0.25
_ERASE = "\r\x1b[K"


class Exit(IntEnum):
    DONE = 0
    PROBLEM = 1
    BAD_INPUT = 2
    FAILED = 3
    PARTIAL = 4


def input_lines() -> Iterable[str]:
    return (decode(line, "replace").rstrip("\r\n") for line in sys.stdin.buffer)


def print_lines(lines: Iterable[str]) -> None:
    ProgressLine.clear()
    for line in lines:
        print(printable(line))


def print_exactly(text: str) -> None:
    """Prints text unchanged. A file or a pipe gets UTF-8, whatever the locale."""
    ProgressLine.clear()
    if sys.stdout.isatty():
        sys.stdout.write(printable(text))
    else:
        sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.flush()


def print_json(value: object) -> None:
    ProgressLine.clear()
    escapes = not sys.stdout.encoding.lower().startswith("utf") or sys.stdout.isatty()
    print(json.dumps(value, ensure_ascii=escapes), flush=True)


def warn(message: str) -> None:
    ProgressLine.clear()
    print(printable(message), file=sys.stderr, flush=True)


def done_unless(partial: str) -> Exit:
    """The exit status for a result. `partial` is why it is incomplete, if it is."""
    if not partial:
        return Exit.DONE
    warn(f"The result is partial: {partial}.")
    return Exit.PARTIAL


class ProgressLine:
    """A line on a terminal's standard error, once the work has taken long enough to need one."""

    _is_drawn = False
    _quiet_until = 0.0
    """These two belong to the terminal, and so to the class."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._latest: Progress | None = None
        self.clear()

    def __call__(self, progress: Progress) -> None:
        self._latest = None if progress.is_over else progress
        if progress.is_over:
            self._erase()
        else:
            self._draw()

    async def keep_ticking(self) -> None:
        """Shows the time go by, also in work that cannot tell how far it is, such as a query."""
        while sys.stderr.isatty():
            await asyncio.sleep(_TICK_SECONDS)
            self._draw()

    @classmethod
    def clear(cls) -> None:
        """Makes way for other output."""
        cls._quiet_until = time.monotonic() + _QUIET_SECONDS
        cls._erase()

    @classmethod
    def _erase(cls) -> None:
        if cls._is_drawn:
            print(_ERASE, end="", file=sys.stderr, flush=True)
            cls._is_drawn = False

    def _draw(self) -> None:
        if time.monotonic() > self._quiet_until and _is_in_foreground():
            work = (self._latest or Progress("working")).drawn(30)
            line = f"{work}  {time.monotonic() - self._started:.0f} s  (ctrl+c cancels)"
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_ERASE + line[: columns - 1], end="", file=sys.stderr, flush=True)
            ProgressLine._is_drawn = True


def _is_in_foreground() -> bool:
    """A job in the background would write over the shell's prompt."""
    if not sys.stderr.isatty():
        return False
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except OSError:  # It is not our controlling terminal.
        return True
