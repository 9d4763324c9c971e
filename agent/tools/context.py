"""What a tool can reach: the selected graph, and the other sources of the user's catalog. Nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grounding.errors import BadInput, SourceError, SourceUnreachable
from grounding.graph import Graph
from grounding.schema.summarise import summarise
from grounding.search.meaning import Meaning
from grounding.sources.base import Limits, Source
from grounding.sources.connect import connect
from grounding.sources.spec import SourceSpec
from grounding.text import one_line
from sessions.events import SourceInfo


def info_of(spec: SourceSpec) -> SourceInfo:
    return SourceInfo(spec.name, spec.kind, spec.public_location, spec.description, spec.graphs)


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

    async def graph_of(self, database: str) -> Graph:
        """By its name or its URL in the catalog; the selected graph if none is given."""
        name = next(
            (info.name for info in self.databases.listed if database in (info.name, info.location)), None
        )
        if self.graph.source.name in (database, name) or not database:
            return self.graph
        if name is None:
            known = ", ".join(info.name for info in self.databases.listed) or self.graph.source.name
            raise BadInput(
                f"“{one_line(database, 80)}” is not in the catalog, so it is not contacted. Use one of: "
                f"{known}."
            )
        try:
            return await self.databases.open(name)
        except SourceUnreachable as error:  # Only the loss of the selected graph ends a run.
            raise SourceError(str(error)) from None
