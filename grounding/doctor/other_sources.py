"""Data that is in another source of the catalog. No endpoint is contacted, and no large file is read."""

from collections.abc import Sequence
from pathlib import Path

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.model.results import found_nothing
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.local import LocalSource
from triplescope.grounding.sources.remote.endpoint import Endpoint

_SOURCES_TRIED = 12
_LIMITS = Limits(seconds=10)


class OtherSources:
    def __init__(self, selected: Sequence[SourceSpec], catalog: Sequence[SourceSpec], cache: Path) -> None:
        self._selected, self._cache = selected, cache
        in_use = {spec.location for spec in selected}
        self._others = [spec for spec in catalog if spec.location not in in_use and spec.kind != "dump"]

    async def holder_of(self, terms: set[str], query: str) -> tuple[str, str] | None:
        """The source that has all these terms, and what the query gives with it, if it was run."""
        for spec in self._others[:_SOURCES_TRIED]:
            if terms <= await self._terms_of(spec):
                outcome = await self._outcome(spec, query)
                if outcome is not None:
                    return spec.name, outcome
        return None

    async def _terms_of(self, spec: SourceSpec) -> set[str]:
        from triplescope.grounding.schema.remote.profile import last_summary

        source = (
            Endpoint(spec, cache=self._cache)
            if spec.kind == "endpoint"
            else LocalSource(spec.name, [spec], cache=self._cache)
        )
        try:
            summary = (
                last_summary(source)
                if isinstance(source, Endpoint)
                else await source.summary()
                if await source.is_at_hand()
                else None
            )
        except GroundingError:
            summary = None
        finally:
            await source.close()
        return {entry.iri for entry in (*summary.classes, *summary.properties)} if summary else set()

    async def _outcome(self, other: SourceSpec, query: str) -> str | None:
        """Empty if it cannot be tried cheaply; None if it was, and found nothing."""
        specs = [*self._selected, other]
        if any(spec.kind in ("endpoint", "dump") for spec in specs):
            return ""
        together = LocalSource("the sources together", specs, _LIMITS, self._cache)
        try:
            if not await together.is_small():
                return ""
            result = await together.run(query)
        except GroundingError:
            return ""
        finally:
            await together.close()
        return None if found_nothing(result) else result.size
