"""Runs a program on a pseudo-terminal, and waits for what it draws."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from collections.abc import Sequence
from typing import Any, Self

LAST_LINE = " Help"
"""The last text of a frame, so that all the panes have been written by then."""
_PATIENCE_SECONDS = 60
_QUIET_SECONDS = 0.08
# A screen with a progress bar is never quiet.
_RESTLESS_SECONDS = 2
# For its workers to end, so that they do not slow the next program that is timed.
_SETTLING_SECONDS = 0.5


class Terminal:
    def __init__(self, command: Sequence[str], size: tuple[int, int] = (140, 40), **options: Any) -> None:
        self._screen, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self._output = b""
        environment = options.pop("env", os.environ) | {"COLUMNS": str(size[0]), "LINES": str(size[1])}
        self._started = time.perf_counter()
        self.process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment, **options
        )
        os.close(theirs)

    def wait_for(self, text: str) -> float:
        """Seconds from the start until `text` had been written."""
        while text.encode() not in self._output:
            try:
                if not select.select([self._screen], [], [], _PATIENCE_SECONDS)[0]:
                    raise TimeoutError
                self._output += os.read(self._screen, 1 << 16)
            except OSError:
                raise RuntimeError(f"{text!r} never appeared: {self._output[-2_000:]!r}") from None
        return time.perf_counter() - self._started

    def type(self, keys: str) -> None:
        os.write(self._screen, keys.encode())

    def skip_output(self, quiet_seconds: float = _QUIET_SECONDS) -> None:
        """Forgets what has been written, once nothing has been for so long."""
        deadline = time.monotonic() + _RESTLESS_SECONDS
        while time.monotonic() < deadline and select.select([self._screen], [], [], quiet_seconds)[0]:
            os.read(self._screen, 1 << 16)
        self._output = b""

    def time_keys(self, keys: str, text: str) -> float:
        """Seconds from typing, at a quiet moment, until `text` is written."""
        self.skip_output()
        self._started = time.perf_counter()
        self.type(keys)
        return self.wait_for(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._screen)
        time.sleep(_SETTLING_SECONDS)
