"""The graph, the catalog and the session of a command in which an agent works."""

from argparse import Namespace
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path

from triplescope.agent.settings import info_of
from triplescope.agent.tools.context import Context, context_of
from triplescope.cli.given import given_specs, session_header
from triplescope.cli.opening import graph_of, opened_source
from triplescope.cli.output import warn
from triplescope.grounding.model.spec import Status
from triplescope.grounding.model.summary import Summary
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionWriter, read
from triplescope.workspace import settings
from triplescope.workspace.home import Home
from triplescope.workspace.session_state import WHOLE_GRAPH, State, fold


@asynccontextmanager
async def tool_context(
    arguments: Namespace, home: Home, *, for_search: bool = True
) -> AsyncIterator[Context]:
    chosen, entries, specs = (
        settings.load(home.settings_file),
        home.catalog.entries(),
        given_specs(arguments, home),
    )
    async with opened_source(arguments, home, chosen.limits) as source:
        graph = await graph_of(source, home, for_search=for_search)
        async with context_of(
            graph, specs, entries, chosen.agent, chosen.limits, cache=home.cache, config=home.config
        ) as context:
            yield context


@contextmanager
def recorded_session(
    arguments: Namespace, home: Home, summary: Summary
) -> Iterator[tuple[SessionWriter, State]]:
    """With the state that the session had before, if it is an existing one."""
    path = Path(arguments.session) if arguments.session else home.sessions.new_path()
    specs, status = (
        given_specs(arguments, home),
        ev.to_payload(Status("ready", summary.triples, summary.basis)),
    )
    with closing(SessionWriter(path, session_header(arguments.command))) as writer:
        writer.on_failure = warn
        before = fold(read(path).events)[0]
        writer.append(ev.SourcesSelected([info_of(spec) for spec in specs]))
        for name in (WHOLE_GRAPH, specs[0].name) if len(specs) == 1 else (WHOLE_GRAPH,):
            writer.append(ev.SourceChecked(name, status))
        writer.append(ev.SchemaRead(ev.to_payload(summary)))
        yield writer, before
