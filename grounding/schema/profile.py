"""Summarises an endpoint's schema: from the cache, else from its published VoID, else by querying it.

The outline comes first, then each class. A small class is read whole; a large one is counted and sampled.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.cache import SUMMARY_FILE, code_fingerprint, read_cached, write_cached
from triplescope.grounding.common.text import Basis, counted
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.annotations import naming_by_values
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.spec import Status
from triplescope.grounding.model.statistics import Tally, as_uses, prefixes_with_instances
from triplescope.grounding.model.summary import (
    MAX_GROUPS,
    ClassSummary,
    PropertySummary,
    PropertyUse,
    Summary,
)
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri, literal
from triplescope.grounding.schema import outline, sampling
from triplescope.grounding.schema.instances import read_sample, summarise_sample
from triplescope.grounding.schema.outline import count_triples, measure, sized_graphs
from triplescope.grounding.sources.endpoint import Endpoint
from triplescope.grounding.sources.probe import availability, traits_of, working_dialect

BUDGET_SECONDS = 45
CACHE_SECONDS = 24 * 3_600
READ_WHOLE_INSTANCES = 2_000
SAMPLE_INSTANCES = 100
_UNTYPED_NODES = 2_000
_STAND_INS = {"blank": Term("bnode", ""), "iri": Term("uri", "")}


async def profile_class(graph: Graph, entry: ClassSummary, *, counts_large: bool = True) -> ClassSummary:
    if not is_writable_iri(entry.iri):
        return replace(entry, properties=[], error="Its IRI cannot be written in SPARQL.")
    member = f"?s {graph.summary.is_a} {iri_ref(entry.iri)}"
    if graph.summary.lookups_only:
        if (sample := await read_sample(graph, member, SAMPLE_INSTANCES)) is None:
            return replace(entry, properties=[], error="The source would not list its properties.")
        return summarise_sample(entry, sample, sample.values, graph, "sampled")
    if entry.basis in ("sampled", "partial"):
        counted = await graph.attempt(f"SELECT (COUNT(DISTINCT ?s) AS ?n) {{ {member} }}")
        if counted and not counted.partial and (count := sum(map(as_count, counted.column("n")))):
            entry = replace(entry, count=count, basis="exact")
    is_small = entry.basis in ("exact", "declared") and entry.count <= READ_WHOLE_INSTANCES
    sample = await read_sample(graph, member, READ_WHOLE_INSTANCES + 1) if is_small else None
    if sample is None:
        sample = await read_sample(graph, member, SAMPLE_INSTANCES)
    if sample and sample.is_whole and entry.basis == "declared" and len(sample.values) != entry.count:
        entry = replace(entry, count=len(sample.values), basis="exact")
    is_whole = bool(
        sample and sample.is_whole and len(sample.values) == entry.count and entry.basis != "sampled"
    )
    found = (
        summarise_sample(entry, sample, sample.values, graph, "exact" if is_whole else "sampled")
        if sample
        else None
    )
    is_countable = counts_large and not is_whole and entry.basis == "exact"
    if is_countable and (uses := await _counted(graph, member, entry.count)):
        values = {use.iri: use.values for use in (found and found.properties) or ()}
        return replace(
            found or entry, properties=[replace(u, values=values.get(u.iri)) for u in uses], error=""
        )
    return found or replace(entry, properties=[], error="The source would not list its properties.")


async def _counted(graph: Graph, member: str, instances: int) -> list[PropertyUse] | None:
    triples = f"{member} . ?s ?p ?o"
    sizes = await graph.attempt(
        "SELECT ?p ?size (COUNT(*) AS ?n) { "
        f"{{ SELECT ?s ?p (COUNT(DISTINCT ?o) AS ?size) {{ {triples} }} GROUP BY ?s ?p }} }} "
        f"GROUP BY ?p ?size"
    )
    if sizes is None or sizes.partial:
        return None
    shapes = await graph.attempt(
        "SELECT ?p ?shape ?class (COUNT(*) AS ?n) { "
        f"{{ SELECT DISTINCT ?s ?p ?o ?class {{ {triples} "
        f"OPTIONAL {{ ?o {graph.summary.is_a} ?class }} }} }} "
        'BIND(IF(isLiteral(?o), IF(LANG(?o) = "", STR(DATATYPE(?o)), CONCAT("@", LANG(?o))), '
        'IF(isBlank(?o), "blank", "iri")) AS ?shape) } GROUP BY ?p ?shape ?class'
    )
    if shapes is None or shapes.partial:
        return None
    tallies: defaultdict[str, Tally] = defaultdict(Tally)
    for row in sizes.records("p", "size"):
        if row["p"].value not in graph.summary.typing:
            tallies[row["p"].value].holders_by_size[as_count(row["size"])] += as_count(row.get("n"))
    for row in shapes.records("p", "shape"):
        shape = row["shape"].value
        value = _STAND_INS.get(shape) or (
            literal("", language=shape[1:]) if shape[:1] == "@" else literal("", shape)
        )
        tallies[row["p"].value].add_target(value, row.get("class"), as_count(row.get("n")))
    return as_uses(tallies, instances, "exact")


SCANNED_TRIPLES = 200_000


async def untyped_groups(graph: Graph, scanned: int = SCANNED_TRIPLES) -> list[ClassSummary]:
    summary = graph.summary
    is_small = summary.basis == "exact" and summary.triples <= scanned
    nodes = "?s ?first ?one" if is_small else f"{{ SELECT ?s {{ ?s ?first ?one }} LIMIT {scanned} }}"
    sample = await read_sample(
        graph, f"{nodes} FILTER NOT EXISTS {{ ?s {summary.is_a} ?kind }}", _UNTYPED_NODES + 1
    )
    if sample is None:
        return []
    basis: Basis = "exact" if is_small and sample.is_whole else "sampled"
    by_properties: defaultdict[tuple[str, ...], list[Term]] = defaultdict(list)
    for node, values in sample.values.items():
        by_properties[tuple(sorted(values))].append(node)
    groups = [nodes for _, nodes in sorted(by_properties.items(), key=lambda item: (-len(item[1]), item[0]))]
    groups[MAX_GROUPS:] = [[node for rare in groups[MAX_GROUPS:] for node in rare]]
    return [
        summarise_sample(ClassSummary("", "", len(group), basis), sample, group, graph, basis)
        for group in groups
        if group
    ]


class CachedSummary(msgspec.Struct):
    """A summary on disk."""

    at: float
    summary: Summary
    code: int = 0
    size: int | None = None
    """The source's triples at the time, if they could be counted."""


async def recent_summary(file: Path, size: int | None) -> Summary | None:
    """The cached summary, unless it is old or the source has halved or doubled in size since."""
    cached = await asyncio.to_thread(read_cached, file, CachedSummary)
    if not (cached and cached.code == code_fingerprint() and 0 <= time.time() - cached.at < CACHE_SECONDS):
        return None
    change = ""
    if size is not None and cached.size is not None and size != cached.size:
        if max(size, cached.size) >= 2 * min(size, cached.size):
            return None
        change = (
            f" It had {cached.size:,} triples then and has {size:,} now; "
            "--refresh, or r in Sources, reads it again."
        )
    minutes = int(time.time() - cached.at) // 60
    age = counted(minutes, "minute") if minutes < 120 else counted(minutes // 60, "hour")
    read_at = time.strftime("%Y-%m-%d %H:%M", time.localtime(cached.at))
    remark = f"As read on {read_at}, {age if minutes else 'under a minute'} ago, from the cache.{change}"
    return replace(cached.summary, remarks=[*cached.summary.remarks, remark])


async def keep_summary(file: Path, summary: Summary, size: int | None) -> None:
    if not any(entry.error for entry in summary.classes):
        cached = CachedSummary(time.time(), summary, code_fingerprint(), size)
        await asyncio.to_thread(write_cached, file, cached)


class ProfiledEndpoint(Endpoint):
    """An endpoint that also reports its schema, size and abilities, all found by querying it."""

    def summaries(self, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
        return _profile(self, refresh=refresh)

    async def summary_at_hand(self) -> Summary | None:
        cached = read_cached(self.folder / self.languages.file_name(SUMMARY_FILE), CachedSummary)
        return cached.summary if cached else None

    async def status(self) -> Status:
        size, basis, is_too_large = await measure(self)
        return Status("ready", size, basis, graphs=[] if is_too_large else await sized_graphs(self))

    async def with_traits(self, status: Status) -> Status:
        is_up = status.state == "ready"
        traits = await traits_of(self, status.triples) if is_up else None
        return replace(status, traits=traits, availability=availability(self, is_up))


async def _profile(endpoint: Endpoint, *, refresh: bool) -> AsyncGenerator[Summary, None]:
    earlier = None if refresh else await endpoint.summary_at_hand()
    file = endpoint.folder / endpoint.languages.file_name(SUMMARY_FILE)
    if earlier and earlier.lookups_only:
        # Its size changes by the second, and is costly to count. What matters is whether its engine has.
        is_same = await _engine_of_wikibase(endpoint) == earlier.wikibase_engine
        if is_same and (cached := await recent_summary(file, None)):
            yield cached
            return
    if earlier and earlier.wikibase_engine is msgspec.UNSET and not earlier.lookups_only:
        (size, basis), is_too_large = await count_triples(endpoint), False
    else:
        size, basis, is_too_large = await measure(endpoint)
    known_size = size if basis == "exact" else None
    if earlier and not earlier.lookups_only and (cached := await recent_summary(file, known_size)):
        yield cached
        return
    wikibase = await endpoint.wikibase()
    known = Summary(
        runs_as_sql=endpoint.engine.runs_as_sql or msgspec.UNSET,
        wikibase_engine=await _engine_of_wikibase(endpoint),
        other_graph=(wikibase and wikibase.other_graph) or msgspec.UNSET,
        triples=size,
        basis=basis,
        graphs=[] if is_too_large else await sized_graphs(endpoint),
        remarks=list(endpoint.remarks),
    )
    try:
        if is_too_large:
            raise outline.TooLargeToScan
        summary = await _outline(endpoint, known)
    except outline.TooLargeToScan:
        async with aclosing(sampling.summaries(endpoint, known)) as steps:
            async for summary in steps:
                if summary.finished:
                    await keep_summary(file, summary, known_size)
                yield summary
        return
    yield summary
    deadline = asyncio.get_running_loop().time() + BUDGET_SECONDS
    # One connection stays free for the user's own queries.
    async for fuller in with_classes(
        Graph(endpoint, summary), deadline, max(endpoint.spec.concurrency - 1, 1)
    ):
        yield (summary := fuller)
    summary = await finish(Graph(endpoint, summary), deadline)
    await keep_summary(file, summary, known_size)
    yield summary


async def _engine_of_wikibase(endpoint: Endpoint) -> str | msgspec.UnsetType:
    return endpoint.engine.name if await endpoint.wikibase() else msgspec.UNSET


async def _outline(endpoint: Endpoint, known: Summary) -> Summary:
    # VoID describes the whole endpoint, not a selection of its graphs.
    summary = known if endpoint.spec.graphs else await outline.from_void(endpoint, known)
    if summary.classes:
        summary = await outline.with_roles(endpoint, summary, is_complete=False)
    else:
        summary = await outline.by_queries(endpoint, summary)
    summary, dialect = await asyncio.gather(
        outline.with_names(Graph(endpoint, summary), of_properties=False),
        working_dialect(endpoint, summary.naming),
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


async def finish(graph: Graph, deadline: float, scanned: int = SCANNED_TRIPLES) -> Summary:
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
    """The properties that reading the classes showed, and that VoID or a sample had left out."""
    listed = {entry.iri for entry in summary.properties}
    seen: dict[str, int] = {}
    for use in (use for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()):
        if use.iri not in listed:
            seen[use.iri] = max(seen.get(use.iri, 0), use.holders)
    return [PropertySummary(iri, "", count, "sampled") for iri, count in sorted(seen.items())]
