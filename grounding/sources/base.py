"""The `Source` interface, through which everything reads a graph, and the limits on a query."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput, SourceTimeout
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.model.engines import OXIGRAPH
from triplescope.grounding.model.hits import Hits, Lookup
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.model.summary import SourceLink, Summary
from triplescope.grounding.model.wikibase import Wikibase
from triplescope.grounding.model.worker_messages import MEMORY_MB, Input, Job, Progress
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sparql.guard import Query, check

# Past this size the guard takes long enough to be felt on screen.
_GUARD_IN_THREAD = 20_000


T = TypeVar("T")


class Once(Generic[T]):
    """Work that is done once. Callers share one attempt, and one that is cancelled does not end it."""

    def __init__(self, work: Callable[[], Coroutine[None, None, T]]) -> None:
        self._work = work
        self._task: asyncio.Task[T] | None = None

    def start(self) -> asyncio.Task[T]:
        if self._task is None:
            self._task = asyncio.create_task(self._work())
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._task

    async def __call__(self) -> T:
        return await asyncio.shield(self.start())

    async def cancel(self) -> None:
        if self._task is not None and not self._task.done():
            self._task.cancel()
            await asyncio.wait([self._task])


class Limits(msgspec.Struct, frozen=True):
    """The most that one query may take."""

    seconds: float = 60.0
    rows: int = 100_000
    bytes: int = 64_000_000
    fetched_rows: int = 500_000
    """The most rows that one query over several sources may fetch from all of them together."""
    memory_mb: int = MEMORY_MB
    """The memory of each process that reads files or runs a query on them."""


class Links(NamedTuple):
    """How the parts of a source can be joined."""

    links: list[SourceLink]
    prefixes: Prefixes
    gaps: list[str]
    """A sentence on each part that did not answer."""


class Source(ABC):
    """A graph that answers read-only queries: some files, an endpoint, or several of those together.

    Only `run` must be written. The other methods' defaults suit a source that has nothing more to offer.
    """

    def __init__(self, name: str, *, is_remote: bool) -> None:
        self.name = name
        self.is_remote = is_remote
        self.prefixes: dict[str, str] = {}
        """What the source declares, once it is open."""
        self.remarks: list[str] = []
        """What its user should know of how it was read."""
        self.stale = ""
        """Why it may be an old copy, on which no verdict can rest."""
        self.on_progress: Callable[[Progress], None] = lambda progress: None
        self.languages = Languages()
        """The languages of labels in its summary and search hits. Set it before asking for either."""
        self.wants_outlines = False
        """Whether its progress should bring the classes that have been read so far."""
        self.wants_index = False
        """Set it before asking for the summary, and one reading of the files also builds the search index."""

    @abstractmethod
    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        """Runs a read-only query. Cancelling the task that awaits this stops the work behind it."""

    async def scan(self, text: str, *, rows: int | None = None) -> Result | None:
        """Runs a query of our own on the files' columnar form, without a store. None if it cannot.

        Its blank nodes have other labels than those of `run`.
        """
        return None

    async def is_slow_to_open(self) -> bool:
        """Whether `run` would first have to wait for a large store."""
        return False

    async def summaries(self, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
        """Ever fuller summaries of its schema; the last is `finished`. `refresh` skips the cache."""
        yield Summary(finished=True)

    async def outline(self) -> Summary:
        """The first summary that says which properties name things."""
        async with aclosing(self.summaries()) as summaries:
            async for summary in summaries:
                if summary.naming:
                    break
        return summary

    async def summary(self, *, refresh: bool = False) -> Summary:
        """The finished summary."""
        summary = Summary()
        async for latest in self.summaries(refresh=refresh):
            summary = latest
        return summary

    async def summary_at_hand(self) -> Summary | None:
        """A summary, however old, if it takes no request and no long reading."""
        return None

    async def links(self) -> Links:
        """The terms that its parts share."""
        raise BadInput("Links run between sources. Give -s at least twice.")

    async def status(self) -> Status:
        summary = await self.outline()
        return Status("ready", summary.triples, summary.basis, graphs=summary.graphs)

    async def with_traits(self, status: Status) -> Status:
        """`status` with the server's features and its history of availability added."""
        return status

    async def wikibase(self) -> Wikibase | None:
        """The wiki whose data an endpoint holds. Its prefixes are then among the source's."""
        return None

    async def is_small(self) -> bool:
        """Whether it is on this machine and loads in a moment."""
        return False

    async def require_readable(self) -> None:
        """Raises if its files cannot be read."""
        return

    async def changed_files(self) -> list[str]:
        """The source's files that have changed since it was opened."""
        return [file for part in self.parts if part is not self for file in await part.changed_files()]

    async def preload(self) -> None:
        """Prepares for queries and searches, without any request. A failure shows when those are made."""
        return

    @property
    def parts(self) -> Sequence["EngineSource"]:
        """The stores and endpoints that hold its data."""
        return ()

    def allow_services(self, policy: ServicePolicy) -> None:
        """Replaces the policy on what SERVICE clauses may name."""
        return

    async def lookup(self, request: Lookup) -> Hits | None:
        """Entities from the source's own index; None if it has none."""
        return None

    async def open(self) -> None:
        """Get ready to run queries."""
        return

    async def close(self) -> None:
        return None


class ServiceRunner(Protocol):
    """Runs the SERVICE clauses of a source's queries; None leaves a query to the source's own engine."""

    policy: ServicePolicy

    async def run(self, query: Query, limits: Limits, *, is_probe: bool) -> Result | None: ...

    async def close(self) -> None: ...


class EngineSource(Source):
    """A source with a SPARQL engine behind it. It refuses updates, opens once, and applies the limits."""

    def __init__(self, name: str, limits: Limits | None, *, is_remote: bool) -> None:
        super().__init__(name, is_remote=is_remote)
        self.limits = limits or Limits()
        self.engine = OXIGRAPH
        self.url = ""
        """An endpoint's URL, without secrets."""
        self.services: ServiceRunner | None = None
        self._opened = Once(self._open)

    @property
    def parts(self) -> Sequence["EngineSource"]:
        return (self,)

    @property
    def is_public(self) -> bool:
        """Whether anyone who queries `url` sees the same data."""
        return False

    def is_service(self, spec: SourceSpec) -> bool:
        """Whether a SERVICE clause that names `spec` can be sent to this source."""
        return False

    def learn_row_cap(self, rows: int) -> bool:
        """Tells it that a reply was cut at `rows` without notice. True if asking again will get the rest."""
        return False

    async def inputs(self) -> list[Input]:
        """Its files, for a worker to read; none for an endpoint."""
        return []

    async def job(self) -> Job | None:
        """Its files with their folder in the cache; None for an endpoint."""
        return None

    async def fingerprint(self) -> str:
        """A fingerprint of its files as they were when opened; empty if it has none."""
        return ""

    def allow_services(self, policy: ServicePolicy) -> None:
        if self.services:
            self.services.policy = policy

    async def open(self) -> None:
        await self._opened()

    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        text = well_formed(text)
        query = check(text) if len(text) < _GUARD_IN_THREAD else await asyncio.to_thread(check, text)
        seconds = min(seconds or self.limits.seconds, self.limits.seconds)
        limits = replace(self.limits, seconds=seconds, rows=rows or self.limits.rows)
        await self.open()
        started = time.perf_counter()
        async with self._in_time(limits.seconds):
            services = self.services if query.uses_service else None
            result = await services.run(query, limits, is_probe=False) if services else None
            result = result or await self._execute(query, limits)
        if query.selects_all and result.kind == "rows":
            result = _in_written_order(result, query.variables)
        return replace(result, seconds=round(time.perf_counter() - started, 4))

    @asynccontextmanager
    async def _in_time(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise SourceTimeout(
                f"{self.name} gave no answer within {seconds:g} s. Narrow the query or add a LIMIT."
            ) from None

    async def close(self) -> None:
        await self._opened.cancel()
        if self.services:
            await self.services.close()
        await self._close()

    @abstractmethod
    async def _open(self) -> None: ...

    @abstractmethod
    async def _close(self) -> None: ...

    @abstractmethod
    async def _execute(self, query: Query, limits: Limits) -> Result: ...


def _in_written_order(result: Result, variables: tuple[str, ...]) -> Result:
    """Puts the columns of SELECT * in the query's order. Oxigraph sorts them by name."""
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
    """The HTTP requests made, and bytes moved, inside a `metered` block."""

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


def count_traffic(requests: int, size: int) -> None:
    for traffic in _METERS.get():
        traffic.requests += requests
        traffic.bytes += size
