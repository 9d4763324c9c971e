"""From specs to a `Source`, and checking one."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from grounding.errors import GroundingError, IsADump
from grounding.sources.base import Limits, Source
from grounding.sources.local import LocalSource
from grounding.sources.spec import SourceSpec
from grounding.sources.status import Status


def connect(specs: Sequence[SourceSpec], limits: Limits | None = None, cache: Path | None = None) -> Source:
    """One source for all of `specs`. Nothing is read or contacted until it is used."""
    name = " + ".join(spec.name for spec in specs)
    files = [spec for spec in specs if spec.kind != "endpoint"]
    if len(files) == len(specs):
        return LocalSource(name, files, limits, cache)

    from grounding.sources.merged import MergedSource
    from grounding.sources.remote.endpoint import Endpoint

    endpoints = [Endpoint(spec, limits, cache) for spec in specs if spec.kind == "endpoint"]
    return endpoints[0] if len(specs) == 1 else MergedSource(name, files, endpoints, limits)


async def status_of(source: Source) -> Status:
    """Raises only IsADump, which the caller can mend."""
    try:
        if isinstance(source, LocalSource):
            summary = await source.summary()
            return Status("ready", summary.triples, summary.basis, graphs=summary.graphs)

        from grounding.sources.remote.counting import count_triples, sized_graphs
        from grounding.sources.remote.endpoint import Endpoint

        assert isinstance(source, Endpoint)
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
