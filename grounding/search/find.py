"""One search over classes, properties and entities."""

import asyncio
from collections.abc import AsyncIterator

from msgspec.structs import replace

from grounding.errors import BadInput
from grounding.graph import Graph
from grounding.search.entities import EntitySearch, described
from grounding.search.hits import Hit, HitKind, Hits, best_first
from grounding.search.vocabulary import listed, search_vocabulary
from grounding.terms import iri_ref
from grounding.text import one_line

DEFAULT_LIMIT = 30
MAX_TEXT = 500
_ENOUGH = 3


async def search_in_stages(
    graph: Graph,
    text: str,
    kind: HitKind | None = None,
    class_iri: str | None = None,
    limit: int = DEFAULT_LIMIT,
) -> AsyncIterator[Hits]:
    """The hits so far, each time that there are more: the cheap passes answer first."""
    if len(text) > MAX_TEXT:
        raise BadInput(f"The search text is over the limit of {MAX_TEXT} characters. Use a few words.")
    if not text.strip():
        yield Hits(text, [])
        return
    terms = await asyncio.to_thread(_vocabulary_hits, graph, text, kind, class_iri)
    yield Hits(text, terms[:limit])
    if kind in ("class", "property"):
        return
    vocabulary = {entry.iri for entry in graph.summary.classes} | {e.iri for e in graph.summary.properties}
    entities = EntitySearch(graph, text, class_iri)

    async def so_far() -> Hits:
        entities.found = [hit for hit in entities.found if class_iri or hit.iri not in vocabulary]
        ranked = await entities.ranked(limit)
        return replace(ranked, hits=best_first([*terms, *ranked.hits])[:limit])

    named = graph.prefixes.expand(text)
    if named and named not in vocabulary and not class_iri and await occurs(graph, named):
        yield Hits(text, await described(graph, [Hit(named, "", "entity", 1.0)]))
        return
    await entities.in_names()
    hits = await so_far()
    yield hits
    if len(hits.hits) < _ENOUGH and not any(hit.score == 1 for hit in hits.hits):
        await entities.in_iris()
        await entities.in_attributes()
        if not entities.found:
            await entities.near_names()
        yield await so_far()


async def search(
    graph: Graph,
    text: str,
    kind: HitKind | None = None,
    class_iri: str | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Hits:
    return [hits async for hits in search_in_stages(graph, text, kind, class_iri, limit)][-1]


async def occurs(graph: Graph, iri: str) -> bool:
    ref = iri_ref(iri)
    result = await graph.probe(f"ASK {{ {{ {ref} ?p ?o }} UNION {{ ?s ?p {ref} }} UNION {{ ?s {ref} ?o }} }}")
    # Some engines answer ASK with a row.
    return bool(result.boolean or result.rows)


async def resolve(graph: Graph, text: str, kind: HitKind | None = None) -> str:
    """The IRI that a user or a model means: written out, prefixed, or by its one exact name."""
    if iri := graph.prefixes.expand(text):
        return iri
    hits = (await search(graph, text, kind)).hits
    exact = [hit for hit in hits if hit.score == 1]
    if len(exact) == 1:
        return exact[0].iri
    problem = (
        "names several things"
        if exact
        else f"is not an IRI, nor the name of {'a ' + kind if kind else 'anything'}"
    )
    options = ", ".join(f"{one_line(hit.label, 60)} <{one_line(hit.iri)}>" for hit in (exact or hits)[:5])
    advice = f"Use one of: {options}" if options else "Search for it first."
    raise BadInput(f"“{one_line(text, 80)}” {problem}. {advice}")


def _vocabulary_hits(graph: Graph, text: str, kind: HitKind | None, class_iri: str | None) -> list[Hit]:
    kinds: list[HitKind] = [kind] if kind else [] if class_iri else ["class", "property"]
    prefix, _, local = text.strip().partition(":")
    wanted = local if local and prefix in graph.prefixes.namespaces else text
    hits = [hit for k in kinds for hit in search_vocabulary(graph.summary, wanted, k)]
    named = graph.prefixes.expand(text)
    hits += (
        Hit(e.iri, e.label or text, k, 1.0) for k in kinds for e in listed(graph.summary, k) if e.iri == named
    )
    scope = graph.summary.class_named(class_iri) if class_iri else None
    if kind == "property" and scope and scope.properties is not None:
        own = {use.iri for use in scope.properties}
        hits = [hit for hit in hits if hit.iri in own]
    return best_first(hits)
