"""Runs one query."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from msgspec.structs import replace

from triplescope.cli.opening import opened_source
from triplescope.cli.output import done_unless, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import printable
from triplescope.grounding.connect import outline
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.results import formats
from triplescope.grounding.sources.base import Source
from triplescope.grounding.sparql.guard import check, read_query
from triplescope.grounding.sparql.writer import declared_prefixes, undeclared_prefixes, with_declarations
from triplescope.workspace import settings
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    text, format_name = given_query(arguments), "json" if arguments.json else arguments.format
    if not check(text).returns_triples and format_name == "turtle":
        raise BadInput("Turtle needs a CONSTRUCT or DESCRIBE query. Use --format table, json, csv or tsv.")
    result, prefixes = await answered(text, arguments, home, with_plan=arguments.plan)
    written = formats.write(result, format_name, prefixes)
    if sys.stdout.isatty():
        sys.stdout.write(printable(written))
    else:
        sys.stdout.buffer.write(written.encode())
    if format_name == "table" and result.kind != "boolean":
        sys.stdout.flush()
        warn(result.size)
    if arguments.plan or (format_name == "table" and result.plan):
        sys.stdout.flush()
        for line in plan_lines(result, prefixes) if arguments.plan else _loose_joins(result):
            warn(line)
    return done_unless(result.partial)


def given_query(arguments: Namespace) -> str:
    return str(arguments.query) if arguments.file is None else read_query(arguments.file)


async def answered(
    text: str, arguments: Namespace, home: Home, *, with_plan: bool
) -> tuple[Result, Prefixes]:
    limits = settings.load(home.settings_file).limits
    limits = replace(
        limits, seconds=arguments.timeout or limits.seconds, rows=arguments.max_rows or limits.rows
    )
    async with opened_source(arguments, home, limits, files_apart=with_plan) as source:
        prefixes = await _prefixes_for(text, source, is_alone=len(arguments.sources) == 1)
        result = await source.run(with_declarations(text, prefixes, " "))
    return result, Prefixes(prefixes.namespaces | declared_prefixes(text))


def plan_lines(result: Result, prefixes: Prefixes) -> Iterable[str]:
    from triplescope.grounding.results import plan_text

    return plan_text.lines(result.plan, prefixes) if result.plan else ["One source answered the whole query."]


def _loose_joins(result: Result) -> Iterable[str]:
    joins = [join for join in (result.plan.joins if result.plan else ()) if join.matched < join.offered]
    return (
        f"Join on ?{join.variable}: {join.coverage} {join.pattern}; --plan lists the rest." for join in joins
    )


async def _prefixes_for(text: str, source: Source, *, is_alone: bool) -> Prefixes:
    """An endpoint may define prefixes of its own, so none is made up for it."""
    await source.open()
    known = Prefixes(source.prefixes)
    if (source.is_remote and is_alone) or known.namespaces.keys() >= set(undeclared_prefixes(text)):
        return known
    return Prefixes((await outline(source)).prefixes)
