"""Several sources as one graph, when endpoints are among them.

Each endpoint is copied, up to a stated size, and Oxigraph evaluates queries over files and copies.
"""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from grounding.errors import BadInput
from grounding.prefixes import Prefixes
from grounding.results import formats
from grounding.results.result import TRIPLE_COLUMNS, Result, Row, as_count
from grounding.schema.model import Summary
from grounding.sources.base import Limits, Source
from grounding.sources.local import LocalSource
from grounding.sources.spec import SourceSpec
from grounding.sources.worker.protocol import Input
from grounding.sparql.guard import Query
from grounding.terms import is_writable_iri

MAX_COPIED_TRIPLES = 100_000
_PAGE_ROWS = 10_000


class MergedSource(LocalSource):
    def __init__(
        self,
        name: str,
        specs: Sequence[SourceSpec],
        endpoints: Sequence[Source],
        limits: Limits | None = None,
    ) -> None:
        # Copies are not cached: nothing tells when an endpoint has changed.
        super().__init__(name, specs, limits)
        self._endpoints = endpoints
        self._gaps: list[str] = []

    async def summary(self) -> Summary:
        summary = await super().summary()
        if not self._gaps:
            return summary
        return replace(
            summary,
            basis="partial",
            classes=[replace(entry, basis="partial") for entry in summary.classes],
            properties=[replace(entry, basis="partial") for entry in summary.properties],
            notes=[*summary.notes, *(f"Only {gap}." for gap in self._gaps)],
        )

    async def _inputs(self) -> list[Input]:
        inputs, folder = await super()._inputs(), self._shelf("copies").path
        for number, endpoint in enumerate(self._endpoints):
            copy = folder / f"{number}.nt"
            await asyncio.to_thread(_save, await self._copy(endpoint), copy)
            inputs.append(Input(str(copy), f"the copy of {endpoint.name}", lenient=True))
        return inputs

    async def _copy(self, endpoint: Source) -> list[Row]:
        size = await endpoint.run(
            f"SELECT (COUNT(*) AS ?n) {{ SELECT DISTINCT ?s ?p ?o {{ ?s ?p ?o }} "
            f"LIMIT {MAX_COPIED_TRIPLES + 1} }}"
        )
        expected = sum(map(as_count, size.column("n")))
        if expected > MAX_COPIED_TRIPLES:
            raise BadInput(
                f"{endpoint.name} has over {MAX_COPIED_TRIPLES:,} triples, the limit for querying an "
                "endpoint together with other sources. Select it on its own."
            )
        # Blank node labels hold within one reply only, so all of them must come in one.
        blank = await endpoint.run("SELECT DISTINCT ?s ?p ?o { ?s ?p ?o FILTER(isBlank(?s) || isBlank(?o)) }")
        rows = list(blank.rows)
        while len(rows) < expected:
            page = await endpoint.run(
                "SELECT DISTINCT ?s ?p ?o { ?s ?p ?o FILTER(!isBlank(?s) && !isBlank(?o)) } "
                f"LIMIT {_PAGE_ROWS} OFFSET {len(rows) - len(blank.rows)}"
            )
            if not page.rows:
                break
            rows += page.rows
        # Pages without ORDER BY may overlap, so only distinct triples show that the copy is whole.
        triples = await asyncio.to_thread(_usable, rows)
        if len(triples) < expected or size.partial:
            self._gaps.append(f"{len(triples):,} of {endpoint.name}'s {expected:,} triples could be copied")
        return triples

    async def _execute(self, query: Query, limits: Limits) -> Result:
        result = await super()._execute(query, limits)
        return replace(result, partial="; ".join(filter(None, (*self._gaps, result.partial))))

    async def _close(self) -> None:
        for endpoint in self._endpoints:
            await endpoint.close()
        await super()._close()


def _usable(rows: list[Row]) -> list[Row]:
    return [
        row
        for row in dict.fromkeys(rows)
        if len(row) == 3 and all(term and (not term.is_iri or is_writable_iri(term.value)) for term in row)
    ]


def _save(triples: list[Row], file: Path) -> None:
    file.write_bytes(formats.write(Result("triples", TRIPLE_COLUMNS, triples), "turtle", Prefixes()).encode())
