"""Making, checking and editing the card of a workspace's sources."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import NamedTuple

from triplescope.grounding.cards import dictionary, edit, mie, privacy, store
from triplescope.grounding.cards.examples import published_examples
from triplescope.grounding.cards.model import Card, Document, listed, mapping, texts
from triplescope.grounding.cards.verify import Report, remarks_on, verify
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import read_text, user_path, write_atomically
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.curation.audit import exemptions
from triplescope.grounding.curation.duplicates.decisions import with_decision
from triplescope.grounding.curation.model import Audit
from triplescope.grounding.model.spec import SourceSpec
from triplescope.workspace import card_page
from triplescope.workspace.curation import audit_if_quick, curator_of
from triplescope.workspace.home import Home
from triplescope.workspace.outputs import refuse_source
from triplescope.workspace.workspace import Workspace

WRITERS = {"yaml": mie.write, "markdown": dictionary.write, "html": card_page.write}
_FORMAT_BY_SUFFIX = {".yaml": "yaml", ".yml": "yaml", ".html": "html", ".htm": "html"}


class CardEditor:
    """Works on the card in `path`; by default, on the one that is kept for the workspace's sources."""

    def __init__(self, workspace: Workspace, path: Path | None = None) -> None:
        self._workspace = workspace
        self.name = workspace.selected_source().name
        self.path = path or store.CardStore(workspace.home.config).path_of(workspace.specs)
        self._base: Card | None = None
        """What the file held when the card that is to be kept was begun."""

    async def card(self) -> Card:
        """The card as it is on disk now. If there is none, one is made and saved."""
        return await self._load() or (await self.remake())[0]

    async def remake(self) -> tuple[Card, list[str]]:
        """Makes the card anew, with the curator's edits, and keeps it. Also gives what went wrong."""
        old = self._base = await self._load()
        async with self._workspace.reopened() as now:  # The card is about how the source is now.
            await now.schema(refresh=old is not None)
            card, problems = await _remade(now, old)
        return await self.keep(card), problems

    async def make(self, *, fresh: bool = False, joins: Sequence[SourceSpec] = ()) -> Card:
        """A new card that is not kept yet. Unless it is `fresh`, it has the curator's edits."""
        self._base = await asyncio.to_thread(edit.readable if fresh else store.load, self.path)
        await self._workspace.schema(refresh=True)
        return await self._made(None if fresh else self._base, joins)

    async def with_draft(self, card: Card) -> Card:
        """The card with prose and examples that the model drafts. Raises ModelError."""
        from triplescope.agent.card_drafts import draft_card
        from triplescope.agent.llm.client import ServerModel

        workspace = self._workspace
        async with aclosing(ServerModel(workspace.settings.model)) as model:
            card, remarks = await draft_card(card, workspace.graph, model, (await model.connect()).name)
        for remark in remarks:
            workspace.on_warning(remark)
        return card

    async def verify(self) -> Report:
        """How the source now differs from its card."""
        card = await self.card()
        async with self._workspace.reopened() as now:
            return await verified(card, now)

    async def add_example(self, question: str, sparql: str, form: str = "") -> None:
        """Runs a query and adds it as an example. `form` is the form that it was written from, if any."""
        graph = await self._workspace.ready_graph(whole=True)
        example = await edit.example_from(graph, question, sparql, "added by the curator")
        example |= {"form": form} if form else {}
        await self._change(await self._to_edit(), lambda card: edit.with_examples(card, [example]))

    async def add_note(self, iri: str, text: str) -> None:
        first = await self._to_edit()
        await self._change(
            first, lambda card: edit.with_note(card, iri, text, self._workspace.graph.prefixes)
        )

    async def dismiss(self, named: exemptions.Dismissal, checks: Sequence[Path] = ()) -> None:
        """Has audits leave out a whole finding, a group of its cases, or one subject's."""
        curator = curator_of(self._workspace, self.path)
        curator.require_check(named.code, checks, (await self._workspace.ready_graph()).prefixes)
        dismissal = await curator.resolved(named)
        await self._change(await self._to_edit(), lambda card: exemptions.with_dismissal(card, dismissal))

    async def restore(self, named: exemptions.Dismissal) -> None:
        """Undoes the dismissals that match."""
        like = await curator_of(self._workspace, self.path).resolved(named)
        await self._change(await self._to_edit(), lambda card: exemptions.without_dismissal(card, like))

    async def decide(self, left: str, right: str, verdict: str) -> None:
        """Records whether two resources are one thing. An empty verdict takes that back."""
        pair = await curator_of(self._workspace, self.path).pair(left, right, verdict)
        await self._change(await self._to_edit(), lambda card: with_decision(card, *pair))

    async def add_published_examples(self, publisher: Sequence[SourceSpec] = ()) -> None:
        """Adds the examples that `publisher`, or else the source, publishes, if they return rows."""
        card, graph = await self._to_edit(), await self._workspace.summarised_graph()
        if publisher:
            async with self._workspace.reopened(publisher) as other:
                examples, tried = await published_examples(other.graph, graph)
        else:
            examples, tried = await published_examples(graph, graph)
        if not tried:
            raise BadInput("It publishes no sh:SPARQLExecutable. Name the source that does with --from.")
        self._workspace.on_warning(
            f"{len(examples)} of {counted(tried, 'published example')} return rows here, and are in the card."
        )
        await self._change(card, lambda card: edit.with_examples(card, examples))

    def text(self) -> str:
        """The card's YAML, for a curator to edit and give to `replace_text`."""
        self._base = edit.readable(self.path)
        return read_text(self.path, max_bytes=mie.MAX_BYTES)

    def replace_text(self, text: str) -> Card:
        return edit.keep_text(text, self.path, self._base)

    def export_path(self, file: str) -> Path:
        if not file or not file.isprintable():
            raise BadInput("Give a file name, such as dictionary.md.")
        path = user_path(file).absolute()
        refuse_source(path, self._workspace.specs, self._workspace.home)
        return path

    async def export(self, card: Card, path: Path) -> None:
        """Writes YAML, a page or a Markdown data dictionary, as the file's name says."""
        text = await self.written(card, _FORMAT_BY_SUFFIX.get(path.suffix.lower(), "markdown"))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text.encode())
        except OSError as error:
            raise store.cannot_write(path, error) from None

    async def written(self, card: Card, format_name: str, audits: bool | None = None) -> str:
        """The card in a format. `audits` says whether a page gets findings; by default, if that is quick."""
        audit = await audit_if_quick(self._workspace, audits, self.path) if format_name == "html" else None
        return card_text(card, format_name, audit)

    async def keep(self, card: Card) -> Card:
        """Saves what `make` gave, with what others have written to the card meanwhile."""
        return await asyncio.to_thread(edit.keep, card, self.path, self._base)

    async def _change(self, first: Card, change: Callable[[Card], Card]) -> None:
        await asyncio.to_thread(edit.change, self.path, first, change)

    async def _load(self) -> Card | None:
        return await asyncio.to_thread(store.load, self.path)

    async def _to_edit(self) -> Card:
        if self._workspace.interactive:  # Its schema may be partial, or old.
            return await self.card()
        return await self._load() or await self._made(None)

    async def _made(self, old: Card | None, joins: Sequence[SourceSpec] = ()) -> Card:
        summary = await self._workspace.schema()
        card, problems = await _remade(self._workspace, old, joins)
        for problem in (*summary.notes, *problems):
            self._workspace.on_warning(problem)
        return card


async def _remade(
    workspace: Workspace, old: Card | None, joins: Sequence[SourceSpec] = ()
) -> tuple[Card, list[str]]:
    home, specs, limits = workspace.home, workspace.specs, workspace.settings.limits
    for spec in specs:
        privacy.remember(spec, home.cache)
    async with edit.neighbours(specs, home.catalog.entries(), limits, home.cache, joins) as others:
        return await edit.regenerate_card(old, workspace.graph, specs, others)


async def verified(card: Card, workspace: Workspace) -> Report:
    """How the workspace's sources, read again, differ from a card."""
    await workspace.schema(refresh=True)
    return await verify(card, workspace.graph)


class Lint(NamedTuple):
    card: Card | None
    """None if it is unusable."""
    remarks: list[str]
    error: str | None = None


def lint(path: Path) -> Lint:
    """Reads a card without contacting its source."""
    remarks: list[str] = []
    try:
        card = mie.read(path, remarks.append)
        return Lint(card, [*remarks, *remarks_on(card)])
    except BadInput as error:
        return Lint(None, remarks, str(error))


def card_text(card: Card, format_name: str, audit: Audit | None = None) -> str:
    """Only the page for people lists an audit's findings."""
    return card_page.write(card, audit) if format_name == "html" else WRITERS[format_name](card)


def kept_card_path(specs: Sequence[SourceSpec], home: Home) -> Path:
    if not (path := store.CardStore(home.config).path_of(specs)).exists():
        raise BadInput("That source has no card yet. Make one with `triplescope card make`.")
    return path


class CardSources(NamedTuple):
    """The sources that a card describes, as a user would name them, and how they were read."""

    names: list[str]
    graphs: list[str]
    lenient: bool


def sources_of(card: Card, path: Path, home: Home) -> CardSources:
    """The sources that a card describes. A catalog entry is preferred, as a card has no secrets."""
    origins = list(map(mapping, listed(card.document.get("sources"))))
    named = [origin for origin in origins if "location" in origin] or [
        {"location": u} for u in texts(card.endpoint)
    ]
    names = [_source_named(origin, card, path.parent, home) for origin in named]
    if not names:
        raise BadInput(f"{path} names no endpoint or file. Give its source with -s.")
    graphs = [name for origin in origins for name in texts(origin.get("graphs"))]
    return CardSources(names, graphs, any(origin.get("lenient") for origin in origins))


def _source_named(origin: Document, card: Card, folder: Path, home: Home) -> str:
    """A file is looked for in the catalog, where the card was made, beside the card, and then here."""
    location, key = str(origin["location"]), origin.get("key")
    alike = [
        spec.name
        for spec in home.catalog.entries()
        if spec.is_at(location) or (key and privacy.origin_of(spec).get("key") == key)
    ]
    if alike:
        return card.database if card.database in alike else alike[0]
    if is_url(location) or location.startswith("demo:"):
        return location
    places = (privacy.remembered(key, home.cache), str(folder / location), location)
    if found := next(filter(os.path.exists, places), ""):
        return str(Path(found).absolute())
    raise BadInput(f"The card's source “{one_line(location)}” is not beside it. Give the source with -s.")
