"""Opening the sources and the session that a command works on."""

from argparse import Namespace
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from grounding.graph import Graph
from grounding.schema.summarise import outline, summarise
from grounding.sources.base import Limits, Source
from grounding.sources.connect import connect
from grounding.sources.local import LocalSource
from grounding.sources.reach import Reach
from grounding.sources.spec import SourceSpec
from sessions.events import FORMAT, VERSION, Header
from triplescope import __version__, settings
from triplescope.home import Home
from triplescope.output import ProgressLine, warn


def given_specs(arguments: Namespace, home: Home, given: Sequence[str] | None = None) -> list[SourceSpec]:
    """The sources on the command line, with the options that it gives them."""
    changes = {key: value for key in ("graphs", "lenient") if (value := getattr(arguments, key))}
    return [
        spec.changed(**changes, dump=spec.dump or spec.location in arguments.dumps)
        for spec in home.catalog.resolve(arguments.sources if given is None else given)
    ]


def reach_of(arguments: Namespace, home: Home, chosen: settings.Settings) -> Reach:
    return Reach(
        home.catalog.entries, set(getattr(arguments, "allowed_hosts", ())), chosen.federation.endpoint
    )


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


def session_header(origin: str, note: str = "") -> Header:
    return Header(FORMAT, VERSION, f"triplescope {__version__}", origin, note)
