"""One source of a federation, and what is known of it."""

import asyncio
import time
from collections.abc import Hashable
from contextlib import aclosing

from triplescope.grounding.federation.branches import Dialect
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.sources.base import EngineSource

TRUSTED_SECONDS = 300
"""How long an endpoint is taken to hold what it held. Nothing of this outlives the process."""
_REMEMBERED = 2_000


class Member:
    def __init__(self, source: EngineSource, number: int) -> None:
        self.source, self.number, self.name, self.url = source, number, source.name, source.url
        self.has_default_graph = not source.is_remote
        """Whether it has been seen to have one. Without one, an endpoint uses its named graphs."""
        self._summary: tuple[float, Summary] | None = None
        self._outline: Summary | None = None
        self._reading = asyncio.Lock()
        self._counts: dict[Hashable, tuple[float, int]] = {}

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.source.engine)

    @property
    def summary(self) -> Summary | None:
        return self._summary[1] if self._summary and self._is_recent(self._summary[0]) else None

    async def outline(self, *, refresh: bool = False) -> Summary:
        """At least its classes and properties."""
        async with self._reading:
            if refresh or self._outline is None:
                async with aclosing(self.source.summaries(refresh=refresh)) as summaries:
                    self._outline = await anext(summaries)
                # One from the cache may be a day old, which is too old to leave a source out by.
                if not (self.source.is_remote and self._outline.finished):
                    self._summary = (time.monotonic(), self._outline)
            return self._outline

    def count_of(self, shape: Hashable) -> int | None:
        at, count = self._counts.get(shape, (0.0, None))
        return count if self._is_recent(at) else None

    def remember(self, shape: Hashable, count: int) -> None:
        if len(self._counts) > _REMEMBERED:
            self._counts.clear()
        self._counts[shape] = (time.monotonic(), count)

    def forget(self) -> None:
        self._summary = None
        self._counts.clear()

    def _is_recent(self, at: float) -> bool:
        return not self.source.is_remote or time.monotonic() - at < TRUSTED_SECONDS
