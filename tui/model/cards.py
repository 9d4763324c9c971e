"""The work behind the card's keys, for the sources that were selected when a key was pressed."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from grounding.cards import curating, dictionary, mie, store
from grounding.cards.model import Card
from grounding.cards.verifying import Report, verify
from grounding.errors import BadInput
from grounding.graph import Graph
from grounding.schema.summarise import summarise
from grounding.sources.connect import connect
from tui.model.connection import Connection
from tui.model.setup import Setup


class CardWork:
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
            curating.neighbours(self._specs, setup.catalog.entries(), setup.limits, setup.cache) as others,
        ):
            card, problems = await curating.remade(old, graph, self._specs, others)
        return await self._keep(card), problems

    async def verify(self) -> Report:
        card = await self.card()
        async with self._afresh(refresh=True) as graph:
            return await verify(card, graph)

    async def add_example(self, question: str, sparql: str) -> None:
        graph = await self._connection.ready_graph()
        example = await curating.example_from(graph, question, sparql, "added by the curator")
        await self._keep(curating.with_examples(await self.card(), [example]))

    async def add_note(self, term: str, text: str) -> None:
        await self._keep(curating.with_note(await self.card(), term, text, self._connection.graph.prefixes))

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
        return await asyncio.to_thread(curating.keep, card, self.path)

    @asynccontextmanager
    async def _afresh(self, *, refresh: bool) -> AsyncIterator[Graph]:
        """The panes show the source as it was when it was opened, and a card is about how it is now."""
        source = connect(self._specs, self._setup.limits, self._setup.cache, self._setup.reach)
        try:
            yield Graph(source, await summarise(source, refresh=refresh))
        finally:
            await source.close()
