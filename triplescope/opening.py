"""Opening the sources that a command works on."""

from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grounding.graph import Graph
from grounding.schema.summarise import outline, summarise
from grounding.sources.base import Limits, Source
from grounding.sources.connect import connect
from grounding.sources.local import LocalSource
from triplescope import settings
from triplescope.given import given_specs, reach_of
from triplescope.home import Home
from triplescope.output import ProgressLine, warn


@asynccontextmanager
async def opened_source(
    arguments: Namespace,
    home: Home,
    limits: Limits | None = None,
    *,
    tells_remarks: bool = True,
    files_apart: bool = False,
) -> AsyncIterator[Source]:
    chosen = settings.load(home.settings_file)
    specs, reach = given_specs(arguments, home), reach_of(arguments, home, chosen)
    source = connect(specs, limits or chosen.limits, home.cache, reach, files_apart=files_apart)
    source.on_progress = progress = ProgressLine()
    try:
        yield source
    finally:
        await source.close()
        progress.clear()
    for remark in source.remarks if tells_remarks else ():
        warn(remark)


async def graph_of(source: Source, home: Home, *, whole: bool = True, for_search: bool = False) -> Graph:
    """Unless it is to be `whole`, an endpoint's summary may lack the properties of its classes."""
    from grounding.search.embedding import meaning_from

    if isinstance(source, LocalSource):
        source.wants_index = for_search
    summary = await (summarise(source) if whole else outline(source))
    embeddings = settings.load(home.settings_file).search.embeddings
    return Graph(source, summary, meaning_from(embeddings, home.cache, waits=True))
