"""A source together with what is known of it. Every grounding operation takes one."""

from dataclasses import dataclass, field
from functools import cached_property

from grounding.errors import BadInput, SourceError, SourceUnreachable
from grounding.prefixes import Prefixes
from grounding.results.result import Result
from grounding.schema.model import Summary
from grounding.search.meaning import Meaning
from grounding.sources.base import Source

REMOTE_PROBE_SECONDS = 8
QUICK_SECONDS = 3
"""For one of many probes, on any source."""


@dataclass(frozen=True)
class Graph:
    source: Source
    summary: Summary = field(default_factory=Summary)
    meaning: Meaning = field(default_factory=Meaning)

    @cached_property
    def prefixes(self) -> Prefixes:
        return Prefixes(self.summary.prefixes or self.source.prefixes)

    async def probe(self, query: str, *, is_quick: bool = False) -> Result:
        """Run a query that the user did not write, and so should not wait long for."""
        seconds = QUICK_SECONDS if is_quick else REMOTE_PROBE_SECONDS if self.source.is_remote else None
        return await self.source.run(query, seconds=seconds)

    async def attempt(self, query: str, *, is_quick: bool = False) -> Result | None:
        """Like `probe`, for a query that has a fallback: None if the source would not answer this one."""
        await self.source.open()
        try:
            return await self.probe(query, is_quick=is_quick)
        except SourceUnreachable:
            raise
        except (SourceError, BadInput):
            return None
