"""The `Source` interface, and what every engine does alike: the guard, opening once, and limits."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.concurrency import Once
from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.model.hits import Hits, Lookup
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.worker_messages import Progress
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sparql.guard import Query, check

if TYPE_CHECKING:
    from triplescope.grounding.federation.dispatch import Dispatcher

# Past this size the guard takes long enough to be felt on screen.
_GUARD_IN_THREAD = 20_000


class Limits(msgspec.Struct, frozen=True):
    seconds: float = 60.0
    rows: int = 100_000
    bytes: int = 64_000_000
    fetched_rows: int = 500_000
    """For one query over several sources, from all of them together."""


class Source(ABC):
    """Runs read-only queries. Cancelling the task that awaits `run` stops the work behind it."""

    def __init__(self, name: str, *, is_remote: bool) -> None:
        self.name = name
        self.is_remote = is_remote
        self.prefixes: dict[str, str] = {}
        """What the source declares, once it is open."""
        self.remarks: list[str] = []
        """What its user should know of how it was read."""
        self.on_progress: Callable[[Progress], None] = lambda progress: None

    @abstractmethod
    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result: ...

    async def lookup(self, request: Lookup) -> Hits | None:
        """Entities from the source's own index; None if it has none."""
        return None

    async def open(self) -> None:
        """Get ready to run queries."""
        return

    async def close(self) -> None:
        return None


class EngineSource(Source):
    """A source with a SPARQL engine behind it."""

    def __init__(self, name: str, limits: Limits | None, *, is_remote: bool) -> None:
        super().__init__(name, is_remote=is_remote)
        self.limits = limits or Limits()
        self._opening = Once(self._open)
        self._reach: tuple[ServicePolicy, Path | None] | None = None
        self._services: Dispatcher | None = None

    def allow_services(self, reach: ServicePolicy, cache: Path | None) -> None:
        """From now on SERVICE clauses are run from here, for the sources within `reach`."""
        self._reach = reach, cache

    async def open(self) -> None:
        await self._opening()

    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        text = well_formed(text)
        query = check(text) if len(text) < _GUARD_IN_THREAD else await asyncio.to_thread(check, text)
        seconds = min(seconds or self.limits.seconds, self.limits.seconds)
        limits = replace(self.limits, seconds=seconds, rows=rows or self.limits.rows)
        await self.open()
        started = time.perf_counter()
        try:
            async with asyncio.timeout(limits.seconds):
                result = await self._run_services(query, limits) if query.uses_service else None
                result = result or await self._execute(query, limits)
        except TimeoutError:
            raise SourceTimeout(
                f"{self.name} gave no answer within {limits.seconds:g} s. Narrow the query or add a LIMIT."
            ) from None
        if query.selects_all and result.kind == "rows":
            result = _in_written_order(result, query.variables)
        return replace(result, seconds=round(time.perf_counter() - started, 4))

    async def close(self) -> None:
        await self._opening.cancel()
        if self._services:
            await self._services.close()
        await self._close()

    async def _run_services(self, query: Query, limits: Limits) -> Result | None:
        if self._reach is None:
            return None
        from triplescope.grounding.federation.dispatch import Dispatcher
        from triplescope.grounding.federation.members import Member

        reach, cache = self._reach
        self._services = self._services or Dispatcher([Member(self, 0)], reach, self.limits, cache)
        return await self._services.run(query, limits, is_probe=False)

    @abstractmethod
    async def _open(self) -> None: ...

    @abstractmethod
    async def _close(self) -> None: ...

    @abstractmethod
    async def _execute(self, query: Query, limits: Limits) -> Result: ...


def _in_written_order(result: Result, variables: tuple[str, ...]) -> Result:
    """Oxigraph sorts the columns of SELECT * by name; people expect them as they wrote them."""
    rank = {name: position for position, name in enumerate(variables)}
    order = sorted(range(len(result.columns)), key=lambda i: rank.get(result.columns[i], len(rank)))
    if order == sorted(order):
        return result
    return replace(
        result,
        columns=tuple(result.columns[i] for i in order),
        rows=[tuple(map(row.__getitem__, order)) for row in result.rows],
    )


@dataclass
class Traffic:
    requests: int = 0
    bytes: int = 0


_METERS: ContextVar[tuple[Traffic, ...]] = ContextVar("meters", default=())


@contextmanager
def metered(traffic: Traffic) -> Iterator[Traffic]:
    token = _METERS.set((*_METERS.get(), traffic))
    try:
        yield traffic
    finally:
        _METERS.reset(token)


def count(requests: int, size: int) -> None:
    for traffic in _METERS.get():
        traffic.requests += requests
        traffic.bytes += size
