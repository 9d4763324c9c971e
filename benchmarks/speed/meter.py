"""The CPU time and the memory of a process and all its descendants. It needs Linux.

`wait4` would not do: it misses query workers, which nobody waits for, and says nothing of a running server.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Cost(NamedTuple):
    seconds: float
    """Of CPU time."""
    megabytes: float = 0
    """The peak of the processes' resident memory, added up."""


class Meter:
    def __init__(self, pid: int) -> None:
        self._alive, self._seconds = {pid}, {pid: 0.0}
        self._counted, self._peak = 0.0, 0
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def lap(self) -> Cost:
        """The cost since the last lap, or since the start."""
        with self._lock:
            self._sample()
            total = sum(self._seconds.values())
            cost = Cost(total - self._counted, self._peak / 1e6)
            self._counted, self._peak = total, 0
        return cost

    @property
    def total(self) -> float:
        with self._lock:
            self._sample()
            return sum(self._seconds.values())

    def wait_until_idle(self, pause: Callable[[float], None] = time.sleep) -> Cost:
        """Waits for background work to end, and gives the lap."""
        while True:
            before = self.total
            pause(0.5)
            if self.total - before < 0.012:
                return self.lap()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        started = time.monotonic()
        # What a process does after its last sample is lost, so short work is sampled more often.
        while not self._stopped.wait(0.005 if time.monotonic() - started < 2 else 0.03):
            with self._lock:
                self._sample()

    def _sample(self) -> None:
        waiting, alive, memory = list(self._alive), set(), 0
        while waiting:
            if (pid := waiting.pop()) in alive:
                continue
            with suppress(OSError):
                self._seconds[pid] = time.clock_gettime(_cpu_clock(pid))
                alive.add(pid)
                memory += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * _PAGE_BYTES
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    waiting += map(int, (thread / "children").read_text().split())
        self._alive, self._peak = alive, max(self._peak, memory)


def _cpu_clock(pid: int) -> int:
    """What C's `clock_getcpuclockid` gives, which Python lacks."""
    return ~pid << 3 | 2
