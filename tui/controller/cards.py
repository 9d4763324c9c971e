"""The work behind the card's keys, for the sources that were selected when a key was pressed."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from triplescope.grounding.cards import dictionary, edit, mie, store
from triplescope.grounding.cards.model import Card
from triplescope.grounding.cards.verify import Report, verify
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.graph import Graph
from triplescope.tui.controller.connection import Connection
from triplescope.tui.controller.setup import Setup


class CardController:
    def __init__(self, connection: Connection, setup: Setup) -> None:
        self._connection, self._setup, self._specs = connection, setup, connection.specs
        self.name = connection.selected_source().name
        self.path = store.CardStore(setup.config).path_of(self._specs)

    async def card(self) -> Card:
        """As it is on disk now; made if there is none."""
        return await asyncio.to_thread(store.load, self.path) or (await self.remake())[0]

    async def remake(self) -> tuple[Card, list[str]]:
        old, setup = await asyncio.to_thread(store.load, self.path), self._setup
        async with (
            self._afresh(refresh=old is not None) as graph,
            edit.neighbours(self._specs, setup.catalog.entries(), setup.limits, setup.cache) as others,
        ):
            card, problems = await edit.regenerate_card(old, graph, self._specs, others)
        return await self._keep(card), problems

    async def verify(self) -> Report:
        card = await self.card()
        async with self._afresh(refresh=True) as graph:
            return await verify(card, graph)

    async def add_example(self, question: str, sparql: str) -> None:
        graph = await self._connection.ready_graph()
        example = await edit.example_from(graph, question, sparql, "added by the curator")
        await self._keep(edit.with_examples(await self.card(), [example]))

    async def add_note(self, term: str, text: str) -> None:
        await self._keep(edit.with_note(await self.card(), term, text, self._connection.graph.prefixes))

    def replace_text(self, text: str) -> Card:
        card = mie.parse(text, self.path.name)
        store.save(self.path, text)
        return card

    def export(self, card: Card, file: str) -> Path:
        if not file:
            raise BadInput("Give a file name, such as dictionary.md.")
        path = Path(os.path.expanduser(file))  # noqa: PTH111
        store.save(
            path, mie.write(card) if path.suffix.lower() in (".yaml", ".yml") else dictionary.write(card)
        )
        return path

    async def _keep(self, card: Card) -> Card:
        return await asyncio.to_thread(edit.keep, card, self.path)

    @asynccontextmanager
    async def _afresh(self, *, refresh: bool) -> AsyncIterator[Graph]:
        """The panes show the source as it was when it was opened, and a card is about how it is now."""
        source = connect(self._specs, self._setup.limits, self._setup.cache, self._setup.reach)
        try:
            yield Graph(source, await summarise(source, refresh=refresh))
        finally:
            await source.close()
