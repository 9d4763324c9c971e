"""The `Source` interface, and what every engine does alike: the guard, opening once, and limits."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from grounding.errors import SourceTimeout
from grounding.results.result import Result
from grounding.search.hits import Hits, Lookup
from grounding.sources.once import Once
from grounding.sources.reach import Reach
from grounding.sources.worker.protocol import Progress
from grounding.sparql.guard import Query, check
from grounding.text import well_formed

if TYPE_CHECKING:
    from grounding.federation.running import Runner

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
        self._reach: tuple[Reach, Path | None] | None = None
        self._services: Runner | None = None

    def allow_services(self, reach: Reach, cache: Path | None) -> None:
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
        from grounding.federation.members import Member
        from grounding.federation.running import Runner

        reach, cache = self._reach
        self._services = self._services or Runner([Member(self, 0)], reach, self.limits, cache)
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
