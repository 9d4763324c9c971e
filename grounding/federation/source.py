"""Files and endpoints as one source."""

from collections.abc import Sequence
from pathlib import Path

from grounding.federation.ledger import together
from grounding.federation.members import Member
from grounding.federation.running import Runner
from grounding.results.result import Result
from grounding.search.hits import Hits, Lookup
from grounding.sources.base import EngineSource, Limits
from grounding.sources.local import LocalSource
from grounding.sources.reach import Reach
from grounding.sources.remote.endpoint import Endpoint
from grounding.sources.spec import SourceSpec
from grounding.sparql.guard import Query


class Federation(EngineSource):
    def __init__(
        self,
        name: str,
        specs: Sequence[SourceSpec],
        limits: Limits | None,
        cache: Path | None,
        reach: Reach,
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
        self._runner = Runner(self.members, reach, self.limits, cache)

    async def lookup(self, request: Lookup) -> Hits | None:
        from grounding.federation.searching import search_members

        return await search_members(self, request)

    async def stamps(self) -> list[str]:
        """Of its files, as they were opened."""
        return [await m.source.stamp() for m in self.members if isinstance(m.source, LocalSource)]

    async def _open(self) -> None:
        self._runner.store.start()
        await together(member.source.open() for member in self.members)
        for member in reversed(self.members):
            self.prefixes |= member.source.prefixes
        self._collect_remarks()

    async def _execute(self, query: Query, limits: Limits) -> Result:
        result = await self._runner.run(query, limits, is_probe=limits.seconds < self.limits.seconds)
        assert result is not None
        self._collect_remarks()
        return result

    async def _close(self) -> None:
        await together([self._runner.close(), *(member.source.close() for member in self.members)])

    def _collect_remarks(self) -> None:
        self.remarks = [
            f"{member.name}: {remark}" for member in self.members for remark in member.source.remarks
        ]
