"""Data that is in another source of the catalog. No endpoint is contacted, and no large file is read."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.connect import connect
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.base import Limits

SourceFinder = Callable[[set[str], str], Awaitable[tuple[str, str] | None]]
_SOURCES_TRIED = 12
_LIMITS = Limits(seconds=10)


class OtherSources:
    def __init__(self, selected: Sequence[SourceSpec], catalog: Sequence[SourceSpec], cache: Path) -> None:
        self._selected, self._cache = selected, cache
        in_use = {spec.location for spec in selected}
        self._others = [spec for spec in catalog if spec.location not in in_use and spec.kind != "dump"]

    async def __call__(self, terms: set[str], query: str) -> tuple[str, str] | None:
        """The source that has all these terms, and what the query gives with it, if it was run."""
        for spec in self._others[:_SOURCES_TRIED]:
            if terms <= await self._terms_of(spec):
                outcome = await self._outcome(spec, query)
                if outcome is not None:
                    return spec.name, outcome
        return None

    async def _terms_of(self, spec: SourceSpec) -> set[str]:
        source = connect([spec], cache=self._cache)
        try:
            summary = await source.summary_at_hand()
        except GroundingError:
            summary = None
        finally:
            await source.close()
        return {entry.iri for entry in (*summary.classes, *summary.properties)} if summary else set()

    async def _outcome(self, other: SourceSpec, query: str) -> str | None:
        """The result's size with `other` added. Empty if that is costly to try; None if it has no rows."""
        specs = [*self._selected, other]
        if not all(spec.is_on_disk for spec in specs):
            return ""
        combined = connect(specs, _LIMITS, self._cache)
        try:
            if not await combined.is_small():
                return ""
            result = await combined.run(query)
        except GroundingError:
            return ""
        finally:
            await combined.close()
        return None if found_nothing(result) else result.size
