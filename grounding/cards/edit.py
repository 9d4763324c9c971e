"""What a curator does to a card: making it again, and adding an example or a note."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from triplescope.grounding.cards import mie, store
from triplescope.grounding.cards.examples import block, complexity_of, run_example, verified
from triplescope.grounding.cards.generate import make_card, merged
from triplescope.grounding.cards.merge import combined
from triplescope.grounding.cards.model import Card, Document, listed, mapping, slug
from triplescope.grounding.cards.verify import changes_in
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import iri
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sparql.writer import with_declarations

MAX_NEIGHBOURS = 8


async def regenerate_card(
    old: Card | None, graph: Graph, specs: Sequence[SourceSpec], others: Mapping[str, Graph] = {}
) -> tuple[Card, list[str]]:
    """Generates a card again, keeping the curator's edits.

    Also returns a line for each of the curator's examples that no longer works.
    """
    joins = mapping(old.section("id_join_map").get("catalog_joins")) if old else {}
    new = await make_card(graph, specs, others, joins)
    card, problems, entries = merged(old, new), [], []
    fresh = new.document["examples"]
    for entry, example in zip(listed(card.document.get("examples")), card.examples, strict=True):
        entries.append(entry)
        if entry not in fresh and example.sparql and not example.endpoint_name:
            try:
                _, result = await run_example(graph, with_declarations(example.sparql, card.prefixes))
            except BadInput as error:
                problems.append(f"{example.id} is kept, but: {error}")
                continue
            if not example.verified or any(changes_in(example.verified, result)):
                entries[-1] = entry | {"verified": verified(result)}
    return card.changed(examples=entries), problems


def change(path: Path, first: Card, edit: Callable[[Card], Card]) -> Card:
    """Applies `edit` to the card on disk, under a lock. If there is no file yet, it edits `first`."""
    with store.locked(path):
        return _saved(edit(store.load(path) or first), path)


def keep(card: Card, path: Path, base: Card | None) -> Card:
    """Saves a card that was made from `base`. What another writer has changed since then wins."""
    with store.locked(path):
        if (now := readable(path)) and now != base:
            card = Card(combined(base.document if base else {}, now.document, card.document), now.text)
        return _saved(card, path)


def keep_text(text: str, path: Path, base: Card | None) -> Card:
    """Saves a curator's edited text of `base`, merged with what another writer has changed since."""
    card = mie.parse(text, path.name)
    with store.locked(path):
        if (now := readable(path)) and now != base:
            return _saved(
                Card(combined(base.document if base else {}, card.document, now.document), card.text), path
            )
        store.save(path, text)
    return card


def readable(path: Path) -> Card | None:
    try:
        return store.load(path)
    except BadInput:
        return None


def _saved(card: Card, path: Path) -> Card:
    store.save(path, text := mie.write(card))
    return Card(card.document, text)


async def example_from(graph: Graph, question: str, sparql: str, intent: str) -> Document:
    """Runs a query and makes it an example for a card. Raises BadInput unless it returns rows."""
    question = " ".join(well_formed(question).split())
    if not question:
        raise BadInput("An example needs its question. Write what the query answers.")
    sparql, result = await run_example(graph, well_formed(sparql), full_timeout=True)
    return {
        "intent": intent,
        "question": question,
        "complexity": complexity_of(sparql),
        "sparql": block(sparql),
        "verified": verified(result),
    }


def with_examples(card: Card, new: Sequence[Document]) -> Card:
    """The card with these examples added. An example whose query is there already is updated."""
    entries = list(listed(card.document.get("examples")))
    for example in new:
        known = [str(mapping(entry).get("sparql")).split() for entry in entries]
        if example["sparql"].split() in known:
            place = known.index(example["sparql"].split())
            entries[place] = entries[place] | {
                key: example[key] for key in ("question", "verified", "form") if key in example
            }
        else:
            name = slug(example.get("id") or example["question"], {mapping(e).get("id") for e in entries})
            entries.append({"id": name} | {key: value for key, value in example.items() if key != "id"})
    return card.changed(examples=entries)


def with_note(card: Card, term: str, text: str, prefixes: Prefixes) -> Card:
    if not (text := " ".join(well_formed(text).split())):
        raise BadInput("The note is empty. Write what a reader should know.")
    if not isinstance(card.document.get("notes") or {}, dict):
        raise BadInput("The card's notes are not kept by term. Rename that key in the card.")
    declared = card.section("prefixes")
    written = next((name for name in card.notes if card.iri_of(name) == term), prefixes.write(iri(term)))
    if card.iri_of(written) != term:
        name = written.partition(":")[0]
        if name in card.prefixes.namespaces:
            written = f"<{term}>"
        else:
            declared = declared | {name: prefixes.namespaces[name]}
    notes = card.section("notes") | {written: list(dict.fromkeys([*card.notes.get(written, ()), text]))}
    return card.changed(prefixes=declared, notes=notes).without_empty("prefixes")


@asynccontextmanager
async def neighbours(
    selected: Sequence[SourceSpec],
    catalog: Sequence[SourceSpec],
    limits: Limits,
    cache: Path,
    named: Sequence[SourceSpec] = (),
) -> AsyncIterator[dict[str, Graph]]:
    """Opens the sources to look for joins with: those `named`, and the catalog's small files."""
    locations = {spec.location for spec in (*selected, *named)}
    files = [s for s in catalog if s.is_on_disk and s.location not in locations]
    async with AsyncExitStack() as stack:
        found = {}
        for spec in (*named, *files[:MAX_NEIGHBOURS]):
            source = connect([spec], limits, cache)
            stack.push_async_callback(source.close)
            try:
                if spec in named or await source.is_small():
                    found[spec.name] = Graph(source, await summarise(source))
            except GroundingError:
                if spec in named:
                    raise
        yield found
