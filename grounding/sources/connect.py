"""From specs to a `Source`, and checking one."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from grounding.errors import GroundingError, IsADump
from grounding.sources.base import EngineSource, Limits, Source
from grounding.sources.local import LocalSource
from grounding.sources.reach import Reach
from grounding.sources.spec import SourceSpec
from grounding.sources.status import Status


def connect(
    specs: Sequence[SourceSpec],
    limits: Limits | None = None,
    cache: Path | None = None,
    reach: Reach | None = None,
    *,
    files_apart: bool = False,
) -> Source:
    """One source for all of `specs`. Nothing is read or contacted until it is used.

    Files become one store, unless they are wanted apart for a plan of the joins between them.
    """
    name, reach = (
        " + ".join(spec.name for spec in specs),
        dataclasses.replace(reach or Reach(), selected=specs),
    )
    has_endpoints = any(spec.kind == "endpoint" for spec in specs)
    if len(specs) > 1 and (has_endpoints or files_apart):
        from grounding.federation.source import Federation

        return Federation(name, specs, limits, cache, reach, files_apart=files_apart)
    source: EngineSource
    if has_endpoints:
        from grounding.sources.remote.endpoint import Endpoint

        source = Endpoint(specs[0], limits, cache)
    else:
        source = LocalSource(name, specs, limits, cache)
    source.allow_services(reach, cache)
    return source


async def status_of(source: Source) -> Status:
    """Raises only IsADump, which the caller can mend."""
    try:
        if isinstance(source, LocalSource):
            summary = await source.summary()
            return Status("ready", summary.triples, summary.basis, graphs=summary.graphs)

        from grounding.sources.remote.counting import count_triples, sized_graphs
        from grounding.sources.remote.endpoint import Endpoint

        if not isinstance(source, Endpoint):
            from grounding.schema.summarise import outline

            summary = await outline(source)
            return Status("ready", summary.triples, summary.basis, graphs=summary.graphs)
        return Status("ready", *await count_triples(source), graphs=await sized_graphs(source))
    except IsADump:
        raise
    except GroundingError as error:
        return Status("failed", error=str(error))


async def with_traits(source: Source, status: Status) -> Status:
    """For an endpoint: probes it, and adds this check to its record."""
    if isinstance(source, LocalSource):
        return status

    from grounding.sources.remote.endpoint import Endpoint
    from grounding.sources.remote.probing import availability, traits_of

    assert isinstance(source, Endpoint)
    is_up = status.state == "ready"
    traits = await traits_of(source, status.triples) if is_up else None
    return replace(status, traits=traits, availability=availability(source, is_up))


async def probe(spec: SourceSpec, limits: Limits | None = None, cache: Path | None = None) -> Status:
    source = connect([spec], limits, cache)
    try:
        return await with_traits(source, await status_of(source))
    except IsADump:
        return await probe(replace(spec, dump=True), limits, cache)
    finally:
        await source.close()
