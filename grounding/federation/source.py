"""Files and endpoints as one source."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.federation.dispatch import Dispatcher
from triplescope.grounding.federation.members import Member
from triplescope.grounding.federation.requests import gather_or_cancel
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hits, Lookup, best_first
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.search.entities import described, find_entities
from triplescope.grounding.sources.base import EngineSource, Limits
from triplescope.grounding.sources.local import LocalSource
from triplescope.grounding.sources.remote.endpoint import Endpoint
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sparql.guard import Query


class Federation(EngineSource):
    def __init__(
        self,
        name: str,
        specs: Sequence[SourceSpec],
        limits: Limits | None,
        cache: Path | None,
        reach: ServicePolicy,
        *,
        files_apart: bool = False,
    ) -> None:
        """The files are one store, unless the joins between them are to be seen."""
        super().__init__(name, limits, is_remote=any(spec.kind == "endpoint" for spec in specs))
        self.specs, self.cache = specs, cache
        files = [spec for spec in specs if spec.kind != "endpoint"]
        stores = [[spec] for spec in files] if files_apart else [files] if files else []
        sources: list[EngineSource] = [
            *(LocalSource(" + ".join(spec.name for spec in each), each, limits, cache) for each in stores),
            *(Endpoint(spec, limits, cache) for spec in specs if spec.kind == "endpoint"),
        ]
        for source in sources:
            source.on_progress = lambda progress: self.on_progress(progress)
            source.allow_services(reach, cache)
        self.members = [Member(source, number) for number, source in enumerate(sources)]
        self._runner = Dispatcher(self.members, reach, self.limits, cache)

    async def lookup(self, request: Lookup) -> Hits | None:
        return await search_members(self, request)

    async def stamps(self) -> list[str]:
        """Of its files, as they were opened."""
        return [await m.source.stamp() for m in self.members if isinstance(m.source, LocalSource)]

    async def _open(self) -> None:
        self._runner.store.start()
        await gather_or_cancel(member.source.open() for member in self.members)
        for member in reversed(self.members):
            self.prefixes |= member.source.prefixes
        self._collect_remarks()

    async def _execute(self, query: Query, limits: Limits) -> Result:
        result = await self._runner.run(query, limits, is_probe=limits.seconds < self.limits.seconds)
        assert result is not None
        self._collect_remarks()
        return result

    async def _close(self) -> None:
        await gather_or_cancel([self._runner.close(), *(member.source.close() for member in self.members)])

    def _collect_remarks(self) -> None:
        self.remarks = [
            f"{member.name}: {remark}" for member in self.members for remark in member.source.remarks
        ]


async def search_members(federation: Federation, request: Lookup) -> Hits | None:
    """None within a class: one source may know what is in it, and another the names."""
    if request.class_iri:
        return None
    await federation.open()
    summaries: list[Summary] = []
    errors: list[GroundingError] = []

    async def search(member: Member) -> Hits:
        try:
            summaries.append(summary := await member.outline())
            found = await find_entities(Graph(member.source, summary), request)
        except GroundingError as error:
            errors.append(error)
            return Hits(request.text, [], f"{member.name} was not searched ({str(error).rstrip('.')})")
        return replace(found, partial=found.partial and f"{member.name}: {found.partial}")

    found = await gather_or_cancel(map(search, federation.members))
    if len(errors) == len(found):
        raise errors[0]
    best = best_first(hit for hits in found for hit in hits.hits)[: request.limit]
    summaries.sort(key=lambda summary: (-summary.triples, summary.naming))
    known = Summary(
        classes=[entry for summary in summaries for entry in summary.classes],
        naming=tuple(dict.fromkeys(iri for summary in summaries for iri in summary.naming)),
        typing=tuple(dict.fromkeys(iri for summary in summaries for iri in summary.typing)),
    )
    partial = "; ".join(filter(None, (hits.partial for hits in found)))
    return Hits(request.text, await described(Graph(federation, known), best), partial)
