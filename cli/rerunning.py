"""`replay --live`: a session's queries against the sources as they are now."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import AsyncExitStack

from msgspec.structs import replace

from triplescope.agent.debug.comparison import RecordedQuery, drift, recorded_queries
from triplescope.cli.given import given_specs, reach_of
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceUnreachable
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.connect import connect
from triplescope.grounding.model.spec import SourceSpec, spec_for
from triplescope.grounding.sources.base import Source
from triplescope.grounding.sources.catalog import DEMO_NAME
from triplescope.sessions.events import SourceInfo
from triplescope.sessions.log import Session
from triplescope.workspace import settings
from triplescope.workspace.formatting import gist
from triplescope.workspace.home import Home


async def rerun(session: Session, arguments: Namespace, home: Home) -> int:
    try:
        queries = recorded_queries(session.events)
    except ValueError as error:
        raise BadInput(
            f"A recorded result in {session.path} is damaged ({error}). Record it again."
        ) from None
    chosen = settings.load(home.settings_file)
    opened: dict[tuple[SourceSpec, ...], Source] = {}
    reports = []
    async with AsyncExitStack() as stack:
        for query in queries:
            specs = tuple(_specs_for(query, arguments, home))
            if specs not in opened:
                warn(f"Asking {one_line(', '.join(spec.public_location for spec in specs), 500)}")
                opened[specs] = connect(specs, chosen.limits, home.cache, reach_of(arguments, home, chosen))
                stack.push_async_callback(opened[specs].close)
                await opened[specs].open()
            changes = await _changes(query, opened[specs])
            reports.append(
                {"where": query.where, "query": query.text, "drifted": bool(changes), "changes": changes}
            )
            if not arguments.json:
                outcome = f"DRIFT: {changes[0]}" if changes else f"same, {query.result.size}"
                print_lines([f"{one_line(query.where)}: {outcome}"])
                shown = gist(query.text)
                print_lines(f"  {line}" for line in ([shown, *changes[1:]] if changes else ()))
    drifted = sum(bool(report["drifted"]) for report in reports)
    if arguments.json:
        print_json({"queries": reports, "drifted": drifted})
    else:
        total = counted(len(queries), "query", "queries")
        print_lines(
            [f"{drifted} of {total} drifted." if queries else "The session has no query with a result."]
        )
    return Exit.PROBLEM if drifted else Exit.DONE


async def _changes(query: RecordedQuery, source: Source) -> list[str]:
    try:
        return drift(query, await source.run(query.text))
    except SourceUnreachable:
        raise
    except GroundingError as error:
        return [f"{query.result.size} then, and now it fails", str(error)]


def _specs_for(query: RecordedQuery, arguments: Namespace, home: Home) -> Sequence[SourceSpec]:
    if query.database:
        return home.catalog.resolve([query.database])
    if arguments.sources:
        return given_specs(arguments, home)
    known = [*home.catalog.entries(), *home.catalog.resolve([DEMO_NAME])]
    return [_spec_of(info, known) for info in query.sources]


def _spec_of(info: SourceInfo, known: Sequence[SourceSpec]) -> SourceSpec:
    """The catalog's entry has the credentials, which a session never holds."""
    spec = next((spec for spec in known if spec.public_location == info.location), None)
    try:
        spec = spec or replace(spec_for(info.location), name=info.name, dump=info.kind == "dump")
    except BadInput:
        raise BadInput(
            f"The session's source {one_line(info.location)} is not here. Name its copy with -s."
        ) from None
    return spec.changed(graphs=info.graphs)
