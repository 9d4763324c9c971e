"""Keeps to an endpoint's allowance of query time, so that it need not throttle or ban us."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from triplescope.grounding.common.errors import SourceError


class TimeBudget:
    """A token bucket that holds one minute's allowance."""

    def __init__(self, name: str, seconds_per_minute: float) -> None:
        self._name, self._most = name, seconds_per_minute
        self._balance, self._at = seconds_per_minute, time.monotonic()

    @asynccontextmanager
    async def spending(self, limit: float) -> AsyncIterator[None]:
        """Around one request, which the server stops after `limit` seconds."""
        while (wait := -self._refilled() * 60 / self._most) > 0:
            if wait >= limit:
                raise SourceError(
                    f"{self._name} allows {self._most:g} s of query time a minute, and that is used up. "
                    f"Try again in {wait:.0f} s."
                )
            await asyncio.sleep(wait)
        started, cost = time.monotonic(), 0.0
        try:
            yield
            cost = time.monotonic() - started
        except asyncio.CancelledError:
            # The server goes on after we hang up. A query that had hardly begun is probably a quick one.
            spent = time.monotonic() - started
            cost = limit if spent > 1 else spent
            raise
        finally:
            self._balance = self._refilled() - cost

    def _refilled(self) -> float:
        now = time.monotonic()
        self._balance = min(self._most, self._balance + (now - self._at) * self._most / 60)
        self._at = now
        return self._balance
