"""What a tool can reach: the selected graph, the other sources of the user's catalog, and other services."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triplescope.agent.settings import McpServerSettings, MountedTool, info_of
from triplescope.grounding.common.errors import BadInput, SourceError, SourceUnreachable
from triplescope.grounding.common.text import one_line
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.curation.model import KEPT_IN_GROUP, Choices, Report, for_record
from triplescope.grounding.doctor.other_sources import OtherSources
from triplescope.grounding.form.choices import Subject
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hits, Lookup, Resolve, SemanticRanker
from triplescope.grounding.model.paths import Node
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.base import Limits, Source
from triplescope.sessions.events import Payload, SourceInfo, from_payload, to_payload

if TYPE_CHECKING:
    from triplescope.agent.tools.offered import OfferedSources
    from triplescope.grounding.cards.model import Card
    from triplescope.grounding.curation.service import Curator

LONGEST_PATCH = 100_000
_UNSENT = ("made", "duplicate_decisions")
"""Sections of a card that do not help a model to write a query."""


class ToolServices:
    """All that a tool can learn besides the graph: cards, reports, resolvers and outside servers.

    Every question goes through `answer`, as plain data both ways, so that a run can record and replay it.
    """

    mounted: Sequence[MountedTool] = ()
    """The outside servers' tools, if they have been listed for a run."""

    def __init__(
        self,
        selected: Sequence[SourceSpec] = (),
        catalog: Sequence[SourceSpec] = (),
        folder: Path | None = None,
        servers: Mapping[str, McpServerSettings] = {},
        cache: Path | None = None,
    ) -> None:
        """`folder` has the user's cards and resolvers. Without it, new cards are kept in memory."""
        self._selected, self._folder, self._cache = list(selected), folder, cache
        self._catalog = {spec.name: spec for spec in (*catalog, *selected)}
        self._made: dict[str, Card] = {}
        self.servers = servers
        self.has_resolver = any(spec.resolver for spec in self._catalog.values())

    @property
    def unlisted_servers(self) -> dict[str, McpServerSettings]:
        listed = {tool.server for tool in self.mounted}
        return {name: server for name, server in self.servers.items() if name not in listed}

    async def answer(self, context: "Context", topic: str, details: Payload) -> Payload | None:
        """Answers a question on a topic, with the method `_on_TOPIC`. None if there is nothing to know."""
        reply: Payload | None = await getattr(self, f"_on_{topic}")(context, **details)
        return reply

    async def _on_card(self, context: "Context", database: str, make: bool) -> Payload | None:
        name = context.name_of(database)
        card = self._kept(context, name)
        if card is None and not make:
            return None

        from triplescope.grounding.cards import edit, generate, mie, verify

        # A kept card is served without opening its source, which may be far away.
        graph = await context.graph_of(name) if card is None or name == context.graph.source.name else None
        drifts = []
        if card and graph:
            drifts = verify.measured_drift(card, graph.summary, is_remote=graph.source.is_remote)
        # One that a curator has worked on is theirs to renew.
        if graph and make and (card is None or (drifts and not generate.edited_parts(card))):
            old = card
            card, drifts = (await edit.regenerate_card(old, graph, self._specs(context, name)))[0], []
            self._made[name] = card
            with suppress(BadInput):  # A folder that cannot be written only costs time.
                if path := self._card_path(context, name):
                    edit.keep(card, path, old)
        assert card is not None
        return {
            "text": mie.write(context.shown(card).changed(**dict.fromkeys(_UNSENT)).without_empty(*_UNSENT)),
            "drift": [f"{drift.subject}: {drift.message}" for drift in drifts],
            "is_outdated": any(drift.kind == "shape" for drift in drifts),
        }

    async def _curator(self, context: "Context", database: str) -> "tuple[Curator, OfferedSources]":
        from triplescope.agent.tools.offered import OfferedSources
        from triplescope.grounding.curation.service import Curator
        from triplescope.grounding.curation.tasks import Environment

        specs = self._specs(context, context.name_of(database))
        summarised = partial(context.graph_of, database)
        source, offered = (await summarised()).source, OfferedSources(self._catalog.values(), specs)
        environment = Environment(source.parts[0].limits, self._cache)
        curator = Curator(
            source, specs, summarised, offered.find, environment, self._folder, shown=KEPT_IN_GROUP
        )
        return curator, offered

    async def _on_fixes(
        self, context: "Context", database: str, only: list[str], skip: list[str], values: dict[str, str]
    ) -> Payload:
        curator, _ = await self._curator(context, database)
        return to_payload(for_record(await curator.audit(only=only, skip=skip, values=values)))

    async def _on_patch(
        self, context: "Context", database: str, only: list[str], skip: list[str], values: dict[str, str]
    ) -> Payload:
        curator, _ = await self._curator(context, database)
        curator.shown = 0
        audit = await curator.patched(await curator.audit(only=only, skip=skip, values=values), Choices())
        # A patch that is cut short or recoded would not apply.
        if (
            len(audit.patch) > LONGEST_PATCH
            or b"\0" in audit.patch
            or audit.patch.decode(errors="ignore").encode() != audit.patch
        ):
            raise BadInput(
                "The patch is too long for a reply, or not in UTF-8. Choose fewer fixes, or run "
                "`triplescope audit -o fixes.patch`."
            )
        return {"text": audit.patch.decode(), "left_out": len(audit.left_out)}

    async def _on_lines(self, context: "Context", database: str, node: Payload) -> Payload:
        curator, _ = await self._curator(context, database)
        return to_payload(await curator.locate(from_payload(node, Node)))

    async def _on_report(self, context: "Context", kind: str, database: str, given: Payload) -> Payload:
        curator, offered = await self._curator(context, database)
        report: Report
        if kind == "validate":
            with offered.shapes(given["shapes"]) as name:
                report = await curator.validate([name], node=given.get("node", ""))
        elif kind == "duplicates":
            report = await curator.duplicates(given["class_name"], given["link"])
        elif kind == "compare":
            offered.check_version(given["old"])
            report = await curator.compare(given["old"], namespace=given.get("namespace", ""))
        else:
            report = await curator.audit()
        return to_payload(for_record(report))

    async def _on_dismissal(
        self, context: "Context", database: str, fields: list[str], restore: bool
    ) -> Payload:
        from triplescope.grounding.curation.audit import exemptions

        curator, _ = await self._curator(context, database)
        dismissal = await curator.resolved(exemptions.Dismissal(*fields))
        if not restore:
            curator.require_check(dismissal.code, (), (await curator.summarised()).prefixes)
        change = exemptions.without_dismissal if restore else exemptions.with_dismissal
        return await self._change_card(context, database, lambda card: change(card, dismissal))

    async def _on_verdict(
        self, context: "Context", database: str, left: str, right: str, verdict: str
    ) -> Payload:
        from triplescope.grounding.curation.duplicates.decisions import with_decision

        curator, _ = await self._curator(context, database)
        pair = await curator.pair(left, right, verdict)
        return await self._change_card(context, database, lambda card: with_decision(card, *pair))

    async def _change_card(
        self, context: "Context", database: str, change: "Callable[[Card], Card]"
    ) -> Payload:
        from triplescope.grounding.cards import edit

        name = context.name_of(database)
        if not (path := self._card_path(context, name)):
            raise BadInput("This run keeps no cards, so it cannot record that.")
        if (card := self._kept(context, name)) is None:
            card = (
                await edit.regenerate_card(None, await context.graph_of(name), self._specs(context, name))
            )[0]
        edit.change(path, card, change)
        return {}

    async def _on_discovery(self, context: "Context") -> Payload | None:
        found = {}
        for info in context.databases.listed:
            with suppress(BadInput):
                if card := self._kept(context, info.name):
                    terms = [
                        *card.section("entity_counts"),
                        *(e.question for e in context.shown(card).examples),
                    ]
                    found[info.name] = {
                        "title": card.title,
                        "description": one_line(card.description, 600),
                        "keywords": " ".join(card.keywords),
                        "more": one_line(" ".join(map(str, terms)), 2_000),
                    }
        return {"cards": found} if found else None

    async def _on_other_source(
        self, context: "Context", database: str, terms: list[str], query: str
    ) -> Payload | None:
        if self._cache is None:
            return None
        # An evaluation may list fewer sources than the catalog has.
        listed = [spec for spec in self._catalog.values() if info_of(spec) in context.databases.listed]
        others = OtherSources(self._specs(context, context.name_of(database)), listed, self._cache)
        found = await others(set(terms), query)
        return {"source": found[0], "outcome": found[1]} if found else None

    async def _on_entities(self, context: "Context", database: str, request: Payload) -> Payload | None:
        specs = self._specs(context, context.name_of(database))
        if not any(spec.resolver for spec in specs):
            return None

        from triplescope.grounding.resolvers.names import resolver_for

        resolve = resolver_for(await context.graph_of(database), specs, self._folder)
        found = await resolve(from_payload(request, Lookup)) if resolve else None
        return to_payload(found) if found else None

    async def _on_resolver(
        self, context: "Context", name: str, text: str, limit: int, database: str
    ) -> Payload:
        from triplescope.grounding.resolvers.definitions import Resolvers
        from triplescope.grounding.resolvers.names import look_up

        graph = await context.graph_of(database)
        return to_payload(await look_up(Resolvers(self._folder), name, text, limit, graph))

    async def _on_togoid(self, context: "Context", action: str, **arguments: str) -> Payload:
        from triplescope.grounding.resolvers import togoid
        from triplescope.grounding.resolvers.definitions import Resolvers

        actions: dict[str, Any] = {"routes": togoid.routes, "count": togoid.count, "convert": togoid.convert}
        return to_payload(await actions[action](Resolvers(self._folder), **arguments))

    async def _on_outside(self, context: "Context", server: str, tool: str, arguments: Payload) -> Payload:
        from triplescope.agent import mcp_client

        if not server and len(self.servers) == 1:
            server = next(iter(self.servers))
        if server not in self.servers:
            known = ", ".join(self.servers) or "none; add one to the settings as [agent.mcp_servers.NAME]"
            raise BadInput(
                f"“{one_line(server, 60)}” is not a mounted server. The mounted ones are: {known}."
            )
        if tool:
            return await mcp_client.call(server, self.servers[server], tool, arguments)
        return await mcp_client.tools_of(server, self.servers[server])

    def _specs(self, context: "Context", name: str) -> list[SourceSpec]:
        if name == context.graph.source.name and self._selected:
            return self._selected
        return [self._catalog[name]] if name in self._catalog else []

    def _card_path(self, context: "Context", name: str) -> Path | None:
        from triplescope.grounding.cards.store import CardStore

        specs = self._specs(context, name)
        return CardStore(self._folder).path_of(specs) if self._folder and specs else None

    def _kept(self, context: "Context", name: str) -> "Card | None":
        from triplescope.grounding.cards.store import load

        path = self._card_path(context, name)
        return (load(path) if path else None) or self._made.get(name)


class Databases:
    """The other sources that tools may open. This base class has none."""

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
            self._graphs[name] = Graph(source, await summarise(source), SemanticRanker())
        return self._graphs[name]

    async def aclose(self) -> None:
        for source in self._sources.values():
            await source.close()


@dataclass(frozen=True)
class Context:
    graph: Graph
    databases: Databases = field(default_factory=Databases)
    with_doctor: bool = True
    services: ToolServices = field(default_factory=ToolServices)
    with_cards: bool = True
    subject: Subject | None = None
    """The run's question, if there is a run."""
    is_draft: bool = False
    """The model's queries are checked, but not run."""
    shown: Callable[["Card"], "Card"] = field(default_factory=lambda: lambda card: card)
    """What the model may see of a card. An evaluation hides the answer."""

    def name_of(self, database: str) -> str:
        """The name of the database that a name or URL means; the selected graph's if it is empty."""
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
            return await self.services.answer(self, topic, details)
        except SourceUnreachable as error:
            if self.name_of(str(details.get("database", ""))) == self.graph.source.name:
                raise
            raise SourceError(str(error)) from None

    def resolver_of(self, database: str = "") -> Resolve:
        async def resolve(request: Lookup) -> Hits | None:
            reply = await self.look_up("entities", database=database, request=to_payload(request))
            return from_payload(reply, Hits) if reply else None

        return resolve
