"""Several files and endpoints as one source: its queries, its entity search and its schema summary.

The summary merges the members' outlines, then reads each class across all of them, because an instance's
properties may be in another member than its type.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from triplescope.grounding.common.cache import SUMMARY_FILE, CacheDir, code_fingerprint
from triplescope.grounding.common.errors import GroundingError, IsADump
from triplescope.grounding.common.text import Basis
from triplescope.grounding.federation.dispatch import Dispatcher
from triplescope.grounding.federation.links import links_between
from triplescope.grounding.federation.members import Member, gather_or_cancel
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hits, Lookup, best_first
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.summary import MAX_TERMS, ClassSummary, Named, NamedGraph, Summary
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import NAMING_PROPERTIES
from triplescope.grounding.schema import profile
from triplescope.grounding.schema.outline import with_names
from triplescope.grounding.search.entities import described, find_entities
from triplescope.grounding.search.mentions import best_terms, mentioned_terms
from triplescope.grounding.sources.base import EngineSource, Limits, Links
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sparql.guard import Query


class Federation(EngineSource):
    """Several sources that answer as one graph."""

    def __init__(
        self,
        name: str,
        specs: Sequence[SourceSpec],
        dispatcher: Dispatcher,
        limits: Limits,
        cache: Path | None,
    ) -> None:
        self.specs, self.cache, self.members = specs, cache, dispatcher.members
        self._dispatcher = dispatcher
        super().__init__(name, limits, is_remote=any(source.is_remote for source in self.parts))
        for source in self.parts:
            source.on_progress = lambda progress: self.on_progress(progress)

    @property
    def parts(self) -> Sequence[EngineSource]:
        return [member.source for member in self.members]

    def allow_services(self, policy: ServicePolicy) -> None:
        self._dispatcher.policy = policy
        for source in self.parts:
            source.allow_services(policy)

    def summaries(self, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
        return _summaries(self, refresh=refresh)

    async def links(self) -> Links:
        outlines, gaps = await outlines_of(self.members, refresh=False)
        namespaces = {name: iri for each in outlines.values() for name, iri in each.prefixes.items()}
        return Links(await links_between(list(outlines)), Prefixes(namespaces), gaps)

    async def lookup(self, request: Lookup) -> Hits | None:
        return await _search_members(self, request)

    async def fingerprint(self) -> str:
        return " ".join([await source.fingerprint() for source in self.parts])

    async def _open(self) -> None:
        self._dispatcher.store.start()
        await gather_or_cancel(member.source.open() for member in self.members)
        for member in reversed(self.members):
            self.prefixes |= member.source.prefixes
        self._collect_remarks()

    async def _execute(self, query: Query, limits: Limits) -> Result:
        result = await self._dispatcher.run(query, limits, is_probe=limits.seconds < self.limits.seconds)
        assert result is not None
        self._collect_remarks()
        return result

    async def _close(self) -> None:
        await gather_or_cancel(
            [self._dispatcher.close(), *(member.source.close() for member in self.members)]
        )

    def _collect_remarks(self) -> None:
        self.remarks = [
            f"{member.name}: {remark}" for member in self.members for remark in member.source.remarks
        ]


async def _search_members(federation: Federation, request: Lookup) -> Hits | None:
    """Searches each member.

    None for a search within a class, as types and names may be in different sources.
    """
    if request.class_iri:
        return None
    await federation.open()
    summaries: list[Summary] = []
    errors: list[GroundingError] = []

    async def search(member: Member) -> Hits:
        try:
            summaries.append(summary := await member.outline())
            graph = Graph(member.source, summary)
            if request.is_sentence:
                return Hits(request.text, [], terms=await mentioned_terms(graph, request.text, request.limit))
            found = await find_entities(graph, request)
        except GroundingError as error:
            errors.append(error)
            return Hits(request.text, [], f"{member.name} was not searched ({str(error).rstrip('.')})")
        return replace(found, partial=found.partial and f"{member.name}: {found.partial}")

    found = await gather_or_cancel(map(search, federation.members))
    if len(errors) == len(found):
        raise errors[0]
    if request.is_sentence:
        terms = (term for hits in found for term in hits.terms or ())
        return Hits(request.text, [], terms=best_terms(request.text, terms, request.limit))
    best = best_first(hit for hits in found for hit in hits.hits)[: request.limit]
    summaries.sort(key=lambda summary: (-summary.triples, summary.naming))
    known = Summary(
        classes=[entry for summary in summaries for entry in summary.classes],
        properties=[entry for summary in summaries for entry in summary.properties],
        naming=tuple(dict.fromkeys(iri for summary in summaries for iri in summary.naming)),
        typing=tuple(dict.fromkeys(iri for summary in summaries for iri in summary.typing)),
    )
    partial = "; ".join(filter(None, (hits.partial for hits in found)))
    return Hits(request.text, await described(Graph(federation, known), best), partial)


COUNTED_INSTANCES = 20_000
"""A class that several sources hold is counted without repeats up to this size."""
_AT_ONCE = 3
_SCANNED_FOR_UNTYPED = 1_000
_ADDED_UP = "A figure marked ~ adds up the sources' own counts, so what two of them hold counts twice."
N = TypeVar("N", bound=Named)


async def _summaries(federation: Federation, *, refresh: bool) -> AsyncGenerator[Summary, None]:
    await federation.open()
    outlines, gaps = await outlines_of(federation.members, refresh=refresh)
    is_counted = all(outline.basis == "exact" for outline in outlines.values())
    size = sum(outline.triples for outline in outlines.values()) if is_counted else None
    cache_dir = CacheDir(
        federation.cache,
        federation.specs,
        (await federation.fingerprint(), code_fingerprint()),
    )
    try:
        file = cache_dir.path / federation.languages.file_name(SUMMARY_FILE)
        if not (refresh or gaps) and (cached := await profile.recent_summary(file, size)):
            yield cached
            return
        summary = await _outline(federation, outlines, gaps)
        yield summary
        deadline = asyncio.get_running_loop().time() + profile.BUDGET_SECONDS
        graph = Graph(federation, summary)
        async with aclosing(profile.with_classes(graph, deadline, _AT_ONCE, counts_large=False)) as steps:
            async for summary in steps:
                yield summary
        summary = await profile.finish(Graph(federation, summary), deadline, _SCANNED_FOR_UNTYPED)
        with suppress(TimeoutError):
            async with asyncio.timeout(profile.BUDGET_SECONDS):
                summary = replace(summary, links=await links_between(federation.members))
        if not gaps:
            await profile.keep_summary(file, summary, size)
        yield summary
    finally:
        cache_dir.close()


async def outlines_of(members: Sequence[Member], *, refresh: bool) -> tuple[dict[Member, Summary], list[str]]:
    """The outline of each member that answers, and a note for each other. Raises if none answers."""
    errors: dict[Member, GroundingError] = {}

    async def read(member: Member) -> Summary | None:
        try:
            return await member.outline(refresh=refresh)
        except IsADump:
            raise
        except GroundingError as error:
            errors[member] = error
            return None

    found = dict(zip(members, await gather_or_cancel(map(read, members)), strict=True))
    if len(errors) == len(members):
        raise errors[members[0]]
    gaps = [
        f"{member.name} is missing from this summary: {errors[member]}"
        for member in members
        if member in errors
    ]
    return {member: summary for member, summary in found.items() if summary}, gaps


async def _outline(federation: Federation, outlines: dict[Member, Summary], gaps: list[str]) -> Summary:
    summaries = list(outlines.values())
    properties = _merged([summary.properties for summary in summaries], gaps)
    in_use = {entry.iri for entry in properties}
    naming = dict.fromkeys(iri for summary in summaries for iri in summary.naming)
    typing = dict.fromkeys(iri for summary in summaries for iri in summary.typing)
    may_overlap = len(in_use) < sum(len(summary.properties) for summary in summaries)
    bases = [*(s.basis for s in summaries), *(entry.basis for entry in properties)]
    summary = Summary(
        classes=[_unread(entry) for entry in _merged([summary.classes for summary in summaries], gaps)],
        properties=properties,
        triples=sum(summary.triples for summary in summaries),
        basis="partial" if gaps else "declared" if may_overlap or set(bases) != {"exact"} else "exact",
        graphs=_graphs(summaries),
        prefixes={
            name: iri for m, s in reversed(outlines.items()) if not m.url for name, iri in s.prefixes.items()
        },
        naming=tuple(sorted(naming, key=lambda iri: (*NAMING_PROPERTIES, iri).index(iri))),
        typing=tuple([iri for iri in typing if iri in in_use] or typing),
        notes=[*gaps, *(f"{member.name}: {note}" for member, s in outlines.items() for note in s.notes)],
        remarks=list(federation.remarks),
    )
    if any(outline.lookups_only for outline in summaries):
        summary = replace(summary, lookups_only=True)
    if accounts := [s.file_account for s in summaries if s.files]:
        summary = replace(summary, files=sum(accounts[1:], accounts[0]))
    if not summary.properties and not gaps:
        summary = replace(summary, basis="exact")
    graph = Graph(federation, summary)
    summary = replace(
        summary, classes=await gather_or_cancel(_recounted(graph, entry) for entry in summary.classes)
    )
    summary = await with_names(Graph(federation, summary))
    is_added_up = "declared" in (summary.basis, *(entry.basis for entry in summary.classes))
    return replace(summary, remarks=[*summary.remarks, _ADDED_UP]) if is_added_up else summary


def _merged(lists: list[list[N]], gaps: list[str]) -> list[N]:
    by_iri: defaultdict[str, list[N]] = defaultdict(list)
    for entry in (entry for entries in lists for entry in entries):
        by_iri[entry.iri].append(entry)
    merged = []
    for first, *others in by_iri.values():
        counts, bases = zip(*((entry.count, entry.basis) for entry in (first, *others)), strict=True)
        basis: Basis = "partial" if gaps else first.basis
        if others and not gaps:
            basis = "declared" if {*bases} <= {"exact", "declared"} else "sampled"
        merged.append(replace(first, count=(sum if basis == "declared" else max)(counts), basis=basis))
    return sorted(merged, key=lambda entry: (-entry.count, entry.iri))[:MAX_TERMS]


def _unread(entry: ClassSummary) -> ClassSummary:
    return replace(entry, properties=None, pattern=None, error="")


def _graphs(summaries: list[Summary]) -> list[NamedGraph]:
    found: dict[str, NamedGraph] = {}
    for graph in (graph for summary in summaries for graph in summary.graphs):
        found[graph.iri] = NamedGraph(graph.iri) if graph.iri in found else graph
    return list(found.values())


async def _recounted(graph: Graph, entry: ClassSummary) -> ClassSummary:
    if entry.basis != "declared" or entry.count > COUNTED_INSTANCES or not is_writable_iri(entry.iri):
        return entry
    counted = await graph.attempt(
        f"SELECT (COUNT(DISTINCT ?s) AS ?n) {{ ?s {graph.summary.is_a} {iri_ref(entry.iri)} }}"
    )
    if counted is None or counted.partial:
        return entry
    return replace(entry, count=sum(map(as_count, counted.column("n"))), basis="exact")
