"""All that a tool can learn besides the graph: cards, resolvers and outside servers.

Every question goes through `answer`, as plain data both ways, so that a run can record and replay it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.settings import OutsideServer
from grounding.errors import BadInput
from grounding.search.hits import Lookup
from grounding.sources.spec import SourceSpec
from grounding.text import one_line
from sessions.events import Payload, from_payload, to_payload

if TYPE_CHECKING:
    from agent.tools.context import Context
    from grounding.cards.model import Card


class Desk:
    """With no `folder`, it has our own resolvers, and keeps the cards that it makes in memory."""

    def __init__(
        self,
        selected: Sequence[SourceSpec] = (),
        catalog: Sequence[SourceSpec] = (),
        folder: Path | None = None,
        servers: Mapping[str, OutsideServer] = {},
    ) -> None:
        """`folder` is the user's, with cards/ and resolvers.toml."""
        self._selected, self._folder = list(selected), folder
        self._catalog = {spec.name: spec for spec in (*catalog, *selected)}
        self._made: dict[str, Card] = {}
        self.servers = servers
        self.has_resolver = any(spec.resolver for spec in self._catalog.values())

    async def answer(self, context: "Context", topic: str, details: Payload) -> Payload | None:
        """None if there is nothing to know."""
        reply: Payload | None = await getattr(self, f"_on_{topic}")(context, **details)
        return reply

    async def _on_card(self, context: "Context", database: str, make: bool) -> Payload | None:
        name = context.name_of(database)
        card = self._kept(context, name)
        if card is None and not make:
            return None

        from grounding.cards import curating, merging, mie, verifying

        # A kept card is served without opening its source, which may be far away.
        graph = await context.graph_of(name) if card is None or name == context.graph.source.name else None
        drifts = []
        if card and graph:
            drifts = verifying.measured_drift(card, graph.summary, is_remote=graph.source.is_remote)
        # One that a curator has worked on is theirs to renew.
        if graph and make and (card is None or (drifts and not merging.edited_parts(card))):
            card, drifts = (await curating.remade(card, graph, self._specs(context, name)))[0], []
            self._made[name] = card
            with suppress(BadInput):  # A folder that cannot be written only costs time.
                if path := self._card_path(context, name):
                    curating.keep(card, path)
        assert card is not None
        return {
            "text": mie.write(card.changed(made=None).without_empty("made")),
            "drift": [f"{drift.subject}: {drift.message}" for drift in drifts],
            "is_outdated": any(drift.kind == "shape" for drift in drifts),
        }

    async def _on_discovery(self, context: "Context") -> Payload | None:
        found = {}
        for info in context.databases.listed:
            with suppress(BadInput):
                if card := self._kept(context, info.name):
                    terms = [*card.section("entity_counts"), *(e.question for e in card.examples)]
                    found[info.name] = {
                        "title": card.title,
                        "description": one_line(card.description, 600),
                        "keywords": " ".join(card.keywords),
                        "more": one_line(" ".join(map(str, terms)), 2_000),
                    }
        return {"cards": found} if found else None

    async def _on_entities(self, context: "Context", database: str, request: Payload) -> Payload | None:
        specs = self._specs(context, context.name_of(database))
        if not any(spec.resolver for spec in specs):
            return None

        from grounding.resolvers.resolving import resolver_for

        resolve = resolver_for(await context.graph_of(database), specs, self._folder)
        found = await resolve(from_payload(request, Lookup)) if resolve else None
        return to_payload(found) if found else None

    async def _on_resolver(
        self, context: "Context", name: str, text: str, limit: int, database: str
    ) -> Payload:
        from grounding.resolvers.definitions import Resolvers
        from grounding.resolvers.resolving import look_up

        graph = await context.graph_of(database)
        return to_payload(await look_up(Resolvers(self._folder), name, text, limit, graph))

    async def _on_togoid(self, context: "Context", action: str, **arguments: str) -> Payload:
        from grounding.resolvers import togoid
        from grounding.resolvers.definitions import Resolvers

        actions: dict[str, Any] = {"routes": togoid.routes, "count": togoid.count, "convert": togoid.convert}
        return to_payload(await actions[action](Resolvers(self._folder), **arguments))

    async def _on_outside(self, context: "Context", server: str, tool: str, arguments: Payload) -> Payload:
        from agent import mounts

        if not server and len(self.servers) == 1:
            server = next(iter(self.servers))
        if server not in self.servers:
            known = ", ".join(self.servers) or "none; add one to the settings as [agent.mcp_servers.NAME]"
            raise BadInput(
                f"“{one_line(server, 60)}” is not a mounted server. The mounted ones are: {known}."
            )
        if tool:
            return await mounts.call(server, self.servers[server], tool, arguments)
        return await mounts.tools_of(server, self.servers[server])

    def _specs(self, context: "Context", name: str) -> list[SourceSpec]:
        if name == context.graph.source.name and self._selected:
            return self._selected
        return [self._catalog[name]] if name in self._catalog else []

    def _card_path(self, context: "Context", name: str) -> Path | None:
        from grounding.cards.store import CardStore

        specs = self._specs(context, name)
        return CardStore(self._folder).path_of(specs) if self._folder and specs else None

    def _kept(self, context: "Context", name: str) -> "Card | None":
        from grounding.cards.store import load

        path = self._card_path(context, name)
        return (load(path) if path else None) or self._made.get(name)
