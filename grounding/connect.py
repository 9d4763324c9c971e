"""From specs to a `Source`, and checking one."""

import dataclasses
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError, IsADump
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.sources.base import EngineSource, Limits, Source
from triplescope.grounding.sources.local import LocalSource
from triplescope.grounding.sources.service_policy import ServicePolicy


def connect(
    specs: Sequence[SourceSpec],
    limits: Limits | None = None,
    cache: Path | None = None,
    reach: ServicePolicy | None = None,
    *,
    files_apart: bool = False,
) -> Source:
    """One source for all of `specs`. Nothing is read or contacted until it is used.

    Files become one store, unless they are wanted apart for a plan of the joins between them.
    """
    name, reach = (
        " + ".join(spec.name for spec in specs),
        dataclasses.replace(reach or ServicePolicy(), selected=specs),
    )
    has_endpoints = any(spec.kind == "endpoint" for spec in specs)
    if len(specs) > 1 and (has_endpoints or files_apart):
        from triplescope.grounding.federation.source import Federation

        return Federation(name, specs, limits, cache, reach, files_apart=files_apart)
    source: EngineSource
    if has_endpoints:
        from triplescope.grounding.sources.remote.endpoint import Endpoint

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

        from triplescope.grounding.schema.remote.outline import count_triples, sized_graphs
        from triplescope.grounding.sources.remote.endpoint import Endpoint

        if not isinstance(source, Endpoint):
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

    from triplescope.grounding.sources.remote.endpoint import Endpoint
    from triplescope.grounding.sources.remote.probe import availability, traits_of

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


async def fill(source: Source, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
    """Ever fuller summaries; the last is `finished`. Files need no `refresh`: a change to them is seen."""
    if isinstance(source, LocalSource):
        yield await source.summary()
        return

    from triplescope.grounding.schema.remote.profile import profile_endpoint
    from triplescope.grounding.sources.remote.endpoint import Endpoint

    if isinstance(source, Endpoint):
        steps = profile_endpoint(source, refresh=refresh)
    else:
        from triplescope.grounding.federation.source import Federation
        from triplescope.grounding.federation.summary import summaries_of

        assert isinstance(source, Federation)
        steps = summaries_of(source, refresh=refresh)
    async with aclosing(steps) as summaries:
        async for summary in summaries:
            yield summary


async def outline(source: Source) -> Summary:
    """The first summary that says what names things."""
    async with aclosing(fill(source)) as summaries:
        async for summary in summaries:
            if summary.naming:
                break
    return summary


async def summarise(source: Source, *, refresh: bool = False) -> Summary:
    summary = Summary()
    async for latest in fill(source, refresh=refresh):
        summary = latest
    return summary
