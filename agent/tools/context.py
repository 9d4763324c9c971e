"""What a tool can reach: the selected graph, the other sources of the user's catalog, and the desk."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agent.settings import AgentSettings
from agent.source_info import info_of
from agent.tools.desk import Desk
from grounding.errors import BadInput, SourceError, SourceUnreachable
from grounding.graph import Graph
from grounding.schema.summarise import summarise
from grounding.search.hits import Hits, Lookup, Resolve
from grounding.search.meaning import Meaning
from grounding.sources.base import Limits, Source
from grounding.sources.connect import connect
from grounding.sources.spec import SourceSpec
from grounding.text import one_line
from sessions.events import Payload, SourceInfo, from_payload, to_payload


class Databases:
    """This base has none but the selected graph."""

    listed: Sequence[SourceInfo] = ()

    async def open(self, name: str) -> Graph:
        raise NotImplementedError


class CatalogDatabases(Databases):
    def __init__(self, specs: Sequence[SourceSpec], limits: Limits, cache: Path) -> None:
        self._specs = {spec.name: spec for spec in specs}
        self.listed = list(map(info_of, self._specs.values()))
        self._limits, self._cache = limits, cache
        self._sources: dict[str, Source] = {}
        self._graphs: dict[str, Graph] = {}

    async def open(self, name: str) -> Graph:
        if name not in self._graphs:
            source = self._sources.setdefault(name, connect([self._specs[name]], self._limits, self._cache))
            self._graphs[name] = Graph(source, await summarise(source), Meaning())
        return self._graphs[name]

    async def aclose(self) -> None:
        for source in self._sources.values():
            await source.close()


@dataclass(frozen=True)
class Context:
    graph: Graph
    databases: Databases = field(default_factory=Databases)
    with_doctor: bool = True
    desk: Desk = field(default_factory=Desk)
    with_cards: bool = True

    def name_of(self, database: str) -> str:
        """By its name or its URL in the catalog; the selected graph's if none is given."""
        selected = self.graph.source.name
        names = [info.name for info in self.databases.listed if database in (info.name, info.location)]
        if selected in (database, *names) or not database:
            return selected
        if not names:
            known = ", ".join(info.name for info in self.databases.listed) or selected
            raise BadInput(
                f"“{one_line(database, 80)}” is not in the catalog, so it is not contacted. Use one of: "
                f"{known}."
            )
        return names[0]

    async def graph_of(self, database: str) -> Graph:
        if (name := self.name_of(database)) == self.graph.source.name:
            return self.graph
        try:
            return await self.databases.open(name)
        except SourceUnreachable as error:  # Only the loss of the selected graph ends a run.
            raise SourceError(str(error)) from None

    async def look_up(self, topic: str, **details: object) -> Payload | None:
        try:
            return await self.desk.answer(self, topic, details)
        except SourceUnreachable as error:
            if self.name_of(str(details.get("database", ""))) == self.graph.source.name:
                raise
            raise SourceError(str(error)) from None

    def resolver_of(self, database: str = "") -> Resolve:
        async def resolve(request: Lookup) -> Hits | None:
            reply = await self.look_up("entities", database=database, request=to_payload(request))
            return from_payload(reply, Hits) if reply else None

        return resolve


@asynccontextmanager
async def context_of(
    graph: Graph,
    selected: Sequence[SourceSpec],
    catalog: Sequence[SourceSpec],
    settings: AgentSettings,
    limits: Limits,
    *,
    cache: Path,
    config: Path,
) -> AsyncIterator[Context]:
    """With all that the user has set up. The other sources that tools open are closed afterwards."""
    desk = Desk(selected, catalog, config, settings.mcp_servers)
    async with aclosing(CatalogDatabases([*catalog, *selected], limits, cache)) as databases:
        yield Context(graph, databases, desk=desk, with_cards=settings.cards)
