"""SPARQL-MCP's ladder: the cache, then published VoID, then computing, coarse parts first."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.cache import SUMMARY_FILE, code_fingerprint, read_cached, write_cached
from triplescope.grounding.common.text import counted
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.annotations import naming_by_values
from triplescope.grounding.model.spec import Status
from triplescope.grounding.model.statistics import prefixes_with_instances
from triplescope.grounding.model.summary import ClassSummary, PropertySummary, Summary
from triplescope.grounding.schema.remote import outline, void
from triplescope.grounding.schema.remote.classes import SCANNED_TRIPLES, profile_class, untyped_groups
from triplescope.grounding.schema.remote.outline import count_triples, sized_graphs
from triplescope.grounding.sources.remote.endpoint import Endpoint
from triplescope.grounding.sources.remote.probe import availability, traits_of
from triplescope.grounding.sources.remote.text_search import working_dialect

BUDGET_SECONDS = 45
CACHE_SECONDS = 24 * 3_600


class _Cached(msgspec.Struct):
    at: float
    state: tuple[int, int]
    """The endpoint's size and our code's fingerprint."""
    summary: Summary


class ProfiledEndpoint(Endpoint):
    """An endpoint that also reports its schema, size and abilities, all found by querying it."""

    def summaries(self, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
        return _profile(self, refresh=refresh)

    async def summary_at_hand(self) -> Summary | None:
        cached = read_cached(self.folder / SUMMARY_FILE, _Cached)
        return cached.summary if cached else None

    async def status(self) -> Status:
        return Status("ready", *await count_triples(self), graphs=await sized_graphs(self))

    async def with_traits(self, status: Status) -> Status:
        is_up = status.state == "ready"
        traits = await traits_of(self, status.triples) if is_up else None
        return replace(status, traits=traits, availability=availability(self, is_up))


async def _profile(endpoint: Endpoint, *, refresh: bool) -> AsyncGenerator[Summary, None]:
    size, basis = await count_triples(endpoint)
    file, state = endpoint.folder / SUMMARY_FILE, (size, code_fingerprint())
    cached = None if refresh else await asyncio.to_thread(read_cached, file, _Cached)
    if cached and cached.state == state and 0 <= time.time() - cached.at < CACHE_SECONDS:
        read_at = time.strftime("%Y-%m-%d %H:%M", time.localtime(cached.at))
        yield replace(
            cached.summary, remarks=[*cached.summary.remarks, f"As read on {read_at}, from the cache."]
        )
        return
    known = Summary(
        triples=size, basis=basis, graphs=await sized_graphs(endpoint), remarks=list(endpoint.remarks)
    )
    summary = await _outline(endpoint, known)
    yield summary
    deadline = asyncio.get_running_loop().time() + BUDGET_SECONDS
    # One connection stays free for the user's own queries.
    async for fuller in with_classes(
        Graph(endpoint, summary), deadline, max(endpoint.spec.concurrency - 1, 1)
    ):
        yield (summary := fuller)
    summary = await finished(Graph(endpoint, summary), deadline)
    if not any(entry.error for entry in summary.classes):
        await asyncio.to_thread(write_cached, file, _Cached(time.time(), state, summary))
    yield summary


async def _outline(endpoint: Endpoint, known: Summary) -> Summary:
    # VoID describes the whole endpoint, not a selection of its graphs.
    summary = known if endpoint.spec.graphs else await void.published(endpoint, known)
    if summary.classes:
        summary = await outline.with_roles(endpoint, summary, is_complete=False)
    else:
        summary = await outline.computed(endpoint, summary)
    summary, dialect = await asyncio.gather(
        outline.with_class_names(endpoint, summary), working_dialect(endpoint, summary.naming)
    )
    return replace(summary, text_search=dialect)


async def with_classes(
    graph: Graph, deadline: float, width: int, *, counts_large: bool = True
) -> AsyncGenerator[Summary, None]:
    summary, waiting = graph.summary, list(reversed(graph.summary.classes))
    running: set[asyncio.Task[ClassSummary]] = set()
    try:
        while (waiting or running) and (left := deadline - asyncio.get_running_loop().time()) > 0:
            while waiting and len(running) < width:
                running.add(
                    asyncio.create_task(profile_class(graph, waiting.pop(), counts_large=counts_large))
                )
            done = (await asyncio.wait(running, timeout=left, return_when=asyncio.FIRST_COMPLETED))[0]
            for task in done:
                summary = summary.with_class(task.result())
                running.remove(task)
            yield summary
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


async def finished(graph: Graph, deadline: float, scanned: int = SCANNED_TRIPLES) -> Summary:
    summary, notes = graph.summary, list(graph.summary.notes)
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            summary = replace(summary, untyped=await untyped_groups(graph, scanned))
            summary = replace(summary, empty_classes=await outline.empty_classes(graph))
    if unread := sum(entry.properties is None for entry in summary.classes):
        notes.append(
            f"The properties of {counted(unread, 'class', 'classes')} were not read "
            f"within {BUDGET_SECONDS} s."
        )
    return replace(
        summary,
        classes=sorted(summary.classes, key=lambda entry: (-entry.count, entry.iri)),
        properties=[*summary.properties, *_unlisted_properties(summary)],
        naming=naming_by_values(summary),
        notes=notes,
        prefixes=prefixes_with_instances(summary),
        finished=True,
    )


def _unlisted_properties(summary: Summary) -> list[PropertySummary]:
    """Those that VoID or a sample left out, and that reading the classes showed."""
    listed = {entry.iri for entry in summary.properties}
    seen: dict[str, int] = {}
    for use in (use for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()):
        if use.iri not in listed:
            seen[use.iri] = max(seen.get(use.iri, 0), use.holders)
    return [PropertySummary(iri, "", count, "sampled") for iri, count in sorted(seen.items())]
