"""The summary of any source."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from grounding.schema.model import Summary
from grounding.sources.base import Source
from grounding.sources.local import LocalSource


async def fill(source: Source, *, refresh: bool = False) -> AsyncGenerator[Summary, None]:
    """Ever fuller summaries; the last is `finished`. Files need no `refresh`: a change to them is seen."""
    if isinstance(source, LocalSource):
        yield await source.summary()
        return

    from grounding.schema.remote.ladder import climb
    from grounding.sources.remote.endpoint import Endpoint

    if isinstance(source, Endpoint):
        steps = climb(source, refresh=refresh)
    else:
        from grounding.federation.source import Federation
        from grounding.federation.summary import summaries_of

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
