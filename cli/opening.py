"""Opening the sources that a command works on."""

from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from triplescope.cli.given import given_specs, reach_of
from triplescope.cli.output import ProgressLine, warn
from triplescope.grounding.connect import connect, outline, summarise
from triplescope.grounding.graph import Graph
from triplescope.grounding.sources.base import Limits, Source
from triplescope.grounding.sources.local import LocalSource
from triplescope.workspace import settings
from triplescope.workspace.home import Home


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
    from triplescope.grounding.search.embedding import ranker_from

    if isinstance(source, LocalSource):
        source.wants_index = for_search
    summary = await (summarise(source) if whole else outline(source))
    embeddings = settings.load(home.settings_file).search.embeddings
    return Graph(source, summary, ranker_from(embeddings, home.cache, waits=True))
