"""Running a session's queries against the sources as they are now."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AsyncExitStack

from triplescope.agent.debug.comparison import RecordedQuery, drift, recorded_queries
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceUnreachable
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.base import Source
from triplescope.sessions.log import Session
from triplescope.workspace.catalog import recorded_spec
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace


async def rerun(
    session: Session, home: Home, instead: Sequence[SourceSpec], tell: Callable[[str], None]
) -> AsyncGenerator[tuple[RecordedQuery, list[str]], None]:
    """Each query, and how its result has changed. `instead`, if given, replaces the session's sources."""
    try:
        queries = recorded_queries(session.events)
    except ValueError as error:
        raise BadInput(
            f"A recorded result in {session.path} is damaged ({error}). Record it again."
        ) from None
    opened: dict[tuple[SourceSpec, ...], Workspace] = {}
    async with AsyncExitStack() as stack:
        for query in queries:
            named = home.catalog.resolve([query.database]) if query.database else instead
            specs = tuple(named or (recorded_spec(info, home) for info in query.sources))
            if specs not in opened:
                tell(f"Asking {one_line(', '.join(spec.public_location for spec in specs), 500)}")
                opened[specs] = await stack.enter_async_context(Workspace(specs, home))
                await opened[specs].source.open()
            yield query, await _changes(query, opened[specs].source)


async def _changes(query: RecordedQuery, source: Source) -> list[str]:
    try:
        return drift(query, await source.run(query.text))
    except SourceUnreachable:
        raise
    except GroundingError as error:
        return [f"{query.result.size} then, and now it fails", str(error)]
