"""A source together with its summary and ranker, and the lookup of labels in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from triplescope.grounding.common.errors import BadInput, SourceError, SourceUnreachable
from triplescope.grounding.model.hits import SemanticRanker
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.sources.base import Source

REMOTE_PROBE_SECONDS = 8
QUICK_SECONDS = 3
"""For one of many probes, on any source."""


@dataclass(frozen=True)
class Graph:
    """A source with what is known of it. Every grounding operation takes one."""

    source: Source
    summary: Summary = field(default_factory=Summary)
    ranker: SemanticRanker = field(default_factory=SemanticRanker)

    @cached_property
    def prefixes(self) -> Prefixes:
        return Prefixes(self.summary.prefixes or self.source.prefixes)

    @property
    def languages(self) -> Languages:
        return self.source.languages

    @property
    def batch(self) -> int:
        """How many IRIs to ask about at once. A source that cannot be scanned also rations requests."""
        return _LARGE_BATCH if self.summary.lookups_only else _BATCH

    async def probe(self, query: str, *, is_quick: bool = False) -> Result:
        """Run a query that the user did not write, and so should not wait long for."""
        cold = max((part.engine.cold_seconds for part in self.source.parts), default=0)
        return await self._run(query, is_quick, max(REMOTE_PROBE_SECONDS, cold))

    async def _run(self, query: str, is_quick: bool, remote_seconds: float) -> Result:
        seconds = QUICK_SECONDS if is_quick else remote_seconds if self.source.is_remote else None
        return await self.source.run(query, seconds=seconds)

    async def attempt(self, query: str, *, is_quick: bool = False) -> Result | None:
        """Like `probe`, for a query that has a fallback: None if the source would not answer this one."""
        await self.source.open()
        try:
            return await self._run(query, is_quick, REMOTE_PROBE_SECONDS)
        except SourceUnreachable:
            raise
        except (SourceError, BadInput):
            return None


MAX_LABEL = 200
_BATCH = 100
_LARGE_BATCH = 250


def values_blocks(variable: str, iris: Iterable[str], size: int = _BATCH) -> Iterator[str]:
    """VALUES clauses for those of `iris` that SPARQL can write, in sizes that endpoints take."""
    references = [iri_ref(iri) for iri in dict.fromkeys(iris) if is_writable_iri(iri)]
    for start in range(0, len(references), size):
        yield f"VALUES ?{variable} {{ {' '.join(references[start : start + size])} }}"


async def labels_for(graph: Graph, iris: Iterable[str]) -> dict[str, str]:
    """The best name of each IRI that has one. Names are a nicety, so a failure only leaves them out."""
    wanted = list(dict.fromkeys(iris))
    if not graph.summary.naming:
        return {}
    # The reader's languages first: some graphs name each thing in hundreds.
    labels = await _read(graph, wanted, graph.languages.condition("label"))
    return labels | await _read(graph, [iri for iri in wanted if iri not in labels], 'LANG(?label) != ""')


async def _read(graph: Graph, iris: list[str], condition: str) -> dict[str, str]:
    rank = {iri: position for position, iri in enumerate(graph.summary.naming)}
    naming = ", ".join(map(iri_ref, rank))
    candidates: list[tuple[tuple[int, int, int, str], str, str]] = []
    for values in values_blocks("s", iris, graph.batch):
        result = await graph.attempt(
            f"SELECT ?s ?p ?label {{ {values} ?s ?p ?label "
            f"FILTER(?p IN ({naming})) FILTER(isLiteral(?label) && ({condition})) }}"
        )
        if result is None:
            break
        for row in result.records("s", "p", "label"):
            order = graph.languages.order(row["label"].language, rank.get(row["p"].value, 0))
            candidates.append((order, row["label"].value, row["s"].value))
    return {iri: label[:MAX_LABEL] for _, label, iri in sorted(candidates, reverse=True) if label.strip()}


async def count_each(graph: Graph, pattern: str, iris: Iterable[str]) -> dict[str, int]:
    """The matches of one triple pattern with each IRI in place of its {}, until a request fails.

    Blazegraph reads a bare count of one pattern off an index, and scans for any other.
    """
    references = [iri_ref(iri) for iri in dict.fromkeys(iris) if is_writable_iri(iri)]
    counts: dict[str, int] = {}
    for start in range(0, len(references), graph.batch):
        branches = (
            f"{{ {{ SELECT (COUNT(*) AS ?n) {{ {pattern.replace('{}', each)} }} }} BIND({each} AS ?term) }}"
            for each in references[start : start + graph.batch]
        )
        result = await graph.attempt(f"SELECT ?term ?n {{ {' UNION '.join(branches)} }}")
        if result is None or result.partial:
            break
        counts |= {row["term"].value: as_count(row["n"]) for row in result.records("term", "n")}
    return counts
