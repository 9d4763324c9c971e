"""Runs one query."""

import sys
from argparse import Namespace

from msgspec.structs import replace

from grounding.errors import BadInput
from grounding.prefixes import Prefixes
from grounding.results import formats
from grounding.schema.summarise import outline
from grounding.sources.base import Source
from grounding.sparql.files import read_query
from grounding.sparql.guard import check
from grounding.sparql.prologue import declared_prefixes, undeclared_prefixes, with_declarations
from grounding.text import printable
from triplescope import settings
from triplescope.home import Home
from triplescope.opening import opened_source
from triplescope.output import done_unless, warn


async def run(arguments: Namespace, home: Home) -> int:
    text = arguments.query if arguments.file is None else read_query(arguments.file)
    format_name = "json" if arguments.json else arguments.format
    if not check(text).returns_triples and format_name == "turtle":
        raise BadInput("Turtle needs a CONSTRUCT or DESCRIBE query. Use --format table, json, csv or tsv.")
    limits = settings.load(home.settings_file).limits
    limits = replace(
        limits, seconds=arguments.timeout or limits.seconds, rows=arguments.max_rows or limits.rows
    )
    async with opened_source(arguments, home, limits) as source:
        prefixes = await _prefixes_for(text, source)
        result = await source.run(with_declarations(text, prefixes, " "))
    written = formats.write(result, format_name, Prefixes(prefixes.namespaces | declared_prefixes(text)))
    if sys.stdout.isatty():
        sys.stdout.write(printable(written))
    else:
        sys.stdout.buffer.write(written.encode())
    if format_name == "table" and result.kind != "boolean":
        sys.stdout.flush()
        warn(result.size)
    return done_unless(result.partial)


async def _prefixes_for(text: str, source: Source) -> Prefixes:
    """An endpoint may define prefixes of its own, so none is made up for it."""
    await source.open()
    known = Prefixes(source.prefixes)
    if source.is_remote or known.namespaces.keys() >= set(undeclared_prefixes(text)):
        return known
    return Prefixes((await outline(source)).prefixes)
