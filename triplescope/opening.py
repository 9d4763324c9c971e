"""Opening the sources and the session that a command works on."""

from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grounding.sources.base import Limits, Source
from grounding.sources.connect import connect
from sessions.events import FORMAT, VERSION, Header
from triplescope import __version__, settings
from triplescope.home import Home


@asynccontextmanager
async def opened_source(
    arguments: Namespace, home: Home, limits: Limits | None = None
) -> AsyncIterator[Source]:
    source = connect(
        home.catalog.resolve(arguments.sources), limits or settings.load(home.settings_file).limits
    )
    try:
        await source.open()
        yield source
    finally:
        await source.close()


def session_header(origin: str, note: str = "") -> Header:
    return Header(FORMAT, VERSION, f"triplescope {__version__}", origin, note)
