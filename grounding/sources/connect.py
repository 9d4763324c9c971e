"""From specs to a `Source`, and the state that a source is in."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from grounding.errors import GroundingError, SourceTimeout, SourceUnreachable
from grounding.figures import Basis, show_count
from grounding.results.result import as_count
from grounding.sources.base import Limits, Source
from grounding.sources.local import LocalSource
from grounding.sources.spec import SourceSpec

_PROBE_SECONDS = 15
_SAMPLE_TRIPLES = 1_000


class Status(msgspec.Struct, frozen=True, omit_defaults=True):
    state: Literal["idle", "loading", "ready", "failed"]
    triples: int = 0
    basis: Basis = "exact"
    error: str = ""

    @property
    def size(self) -> str:
        return show_count(self.triples, self.basis)

    @property
    def size_in_words(self) -> str:
        return f"{self.size} {'triple' if self.triples == 1 else 'triples'}"


def connect(specs: Sequence[SourceSpec], limits: Limits | None = None) -> Source:
    """One source for all of `specs`. Nothing is read or contacted until it is used."""
    name = " + ".join(spec.name for spec in specs)
    paths = [spec.path for spec in specs if spec.kind != "endpoint"]
    if len(paths) == len(specs):
        return LocalSource(name, paths, limits)

    from grounding.sources.endpoint import Endpoint
    from grounding.sources.merged import MergedSource

    endpoints = [Endpoint(spec.name, spec.location, limits) for spec in specs if spec.kind == "endpoint"]
    return endpoints[0] if len(specs) == 1 else MergedSource(name, paths, endpoints, limits)


async def count_triples(source: Source) -> tuple[int, Basis]:
    """The size, or a lower bound where the source cannot count in time."""
    try:
        result = await source.run("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }", seconds=_PROBE_SECONDS)
        return sum(map(as_count, result.column("n"))), result.basis
    except SourceUnreachable:
        raise
    except GroundingError:
        await source.open()  # A file that did not load fails here, with its own message.
    try:
        sample = await source.run(f"SELECT ?s {{ ?s ?p ?o }} LIMIT {_SAMPLE_TRIPLES}", seconds=_PROBE_SECONDS)
    except SourceTimeout:
        raise SourceUnreachable(f"{source.name} answers nothing in time. Try again later.") from None
    return sample.row_count, "sampled" if sample.row_count >= _SAMPLE_TRIPLES else sample.basis


async def status_of(source: Source) -> Status:
    try:
        return Status("ready", *await count_triples(source))
    except GroundingError as error:
        return Status("failed", error=str(error))


async def probe(spec: SourceSpec, limits: Limits | None = None) -> Status:
    source = connect([spec], limits)
    try:
        return await status_of(source)
    finally:
        await source.close()
