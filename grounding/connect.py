"""Makes a `Source` from specs. This is the only module that knows every kind of source.

Each kind's code is imported when a source of that kind is made.
"""

import dataclasses
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError, IsADump
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.sources.base import EngineSource, Limits, Source
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sparql.guard import Query

if TYPE_CHECKING:
    from triplescope.grounding.federation.dispatch import Dispatcher
    from triplescope.grounding.federation.source import Federation


def connect(
    specs: Sequence[SourceSpec],
    limits: Limits | None = None,
    cache: Path | None = None,
    policy: ServicePolicy | None = None,
    *,
    files_apart: bool = False,
) -> Source:
    """One source for all of `specs`. Nothing is read or contacted until it is used.

    Files become one store, unless they are wanted apart for a plan of the joins between them.
    """
    if len(specs) > 1 and (files_apart or any(spec.is_endpoint for spec in specs)):
        return federate(specs, limits, cache, policy, files_apart=files_apart)
    return _single(limits or Limits(), cache, specs, _selecting(policy, specs))


def federate(
    specs: Sequence[SourceSpec],
    limits: Limits | None = None,
    cache: Path | None = None,
    policy: ServicePolicy | None = None,
    *,
    files_apart: bool = False,
) -> "Federation":
    """Like `connect`, but always a federation, for a caller that looks at its members."""
    from triplescope.grounding.federation.dispatch import Dispatcher
    from triplescope.grounding.federation.source import Federation

    limits, policy = limits or Limits(), _selecting(policy, specs)
    files = [spec for spec in specs if not spec.is_endpoint]
    groups = [files] if files and not files_apart else [[spec] for spec in files]
    groups += ([spec] for spec in specs if spec.is_endpoint)
    make = partial(_single, limits, cache)
    dispatcher = Dispatcher([make(group, policy) for group in groups], policy, make)
    return Federation(_name(specs), specs, dispatcher, limits, cache)


def _single(
    limits: Limits, cache: Path | None, specs: Sequence[SourceSpec], policy: ServicePolicy | None
) -> EngineSource:
    """One endpoint, or some files as one store. With no policy, SERVICE clauses are left to its engine."""
    source: EngineSource
    if any(spec.is_endpoint for spec in specs):
        from triplescope.grounding.schema.profile import ProfiledEndpoint

        source = ProfiledEndpoint(specs[0], limits, cache)
    else:
        from triplescope.grounding.sources.local import LocalSource

        source = LocalSource(_name(specs), specs, limits, cache)
    if policy:
        source.services = _Services(source, policy, cache)
    return source


class _Services:
    """Runs one source's SERVICE clauses. Few queries have any, so the first one makes the dispatcher."""

    def __init__(self, source: EngineSource, policy: ServicePolicy, cache: Path | None) -> None:
        self.policy = policy
        self._source, self._cache = source, cache
        self._dispatcher: Dispatcher | None = None

    async def run(self, query: Query, limits: Limits, *, is_probe: bool) -> Result | None:
        from triplescope.grounding.federation.dispatch import Dispatcher

        if self._dispatcher is None:
            make = partial(_single, self._source.limits, self._cache)
            self._dispatcher = Dispatcher([self._source], self.policy, make)
        self._dispatcher.policy = self.policy
        return await self._dispatcher.run(query, limits, is_probe=is_probe)

    async def close(self) -> None:
        if self._dispatcher:
            await self._dispatcher.close()


def _name(specs: Sequence[SourceSpec]) -> str:
    return " + ".join(spec.name for spec in specs)


def _selecting(policy: ServicePolicy | None, specs: Sequence[SourceSpec]) -> ServicePolicy:
    return dataclasses.replace(policy or ServicePolicy(), selected=specs)


async def status_of(source: Source) -> Status:
    """The source's size, or why it failed. Raises only IsADump, which the caller can mend."""
    try:
        return await source.status()
    except IsADump:
        raise
    except GroundingError as error:
        return Status("failed", error=str(error))


async def probe(spec: SourceSpec, limits: Limits | None = None, cache: Path | None = None) -> Status:
    """Opens a source only to report its status and, for an endpoint, its features."""
    source = connect([spec], limits, cache)
    try:
        return await source.with_traits(await status_of(source))
    except IsADump:
        return await probe(replace(spec, dump=True), limits, cache)
    finally:
        await source.close()


async def summarise(source: Source, *, refresh: bool = False) -> Summary:
    return await source.summary(refresh=refresh)
