"""One search over classes, properties and entities."""

import re
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import excerpt
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hit, HitKind, Hits, Lookup, Resolve, best_first
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.search.entities import described, entities_in_stages, some_instances
from triplescope.grounding.search.unlisted import with_unlisted
from triplescope.grounding.search.vocabulary import listed, search_vocabulary

DEFAULT_LIMIT = 30
MAX_TEXT = 500
_SHOWN = 80
_TEXTS = ("value", "comment")
_TERM_KINDS: tuple[HitKind, ...] = ("property", "class")
_SCOPE = re.compile(r"(?<!\S)in:(\S+)\s")


async def search_in_stages(
    graph: Graph,
    text: str,
    kind: HitKind | None = None,
    class_iri: str | None = None,
    limit: int = DEFAULT_LIMIT,
    resolver: Resolve | None = None,
) -> AsyncIterator[Hits]:
    """Yields the hits so far, each time that there are more. `in:Class` in the text sets `class_iri`."""
    if len(text) > MAX_TEXT:
        raise BadInput(f"The search text is over the limit of {MAX_TEXT} characters. Use a few words.")
    wanted = text.strip()
    if scope := _SCOPE.search(text + " "):
        class_iri, wanted = await resolve(graph, scope[1], "class"), _SCOPE.sub("", text + " ").strip()
    if not wanted:
        yield (
            replace(await some_instances(graph, class_iri, limit), text=text) if class_iri else Hits(text, [])
        )
        return
    terms = replace(await _vocabulary_hits(graph, wanted, kind, class_iri), text=text)
    yield replace(terms, hits=terms.hits[:limit])
    if kind != "entity" and not class_iri:
        fuller = await with_unlisted(graph, wanted, kind or "property")
        if fuller is not graph:
            terms = replace(await _vocabulary_hits(fuller, wanted, kind, None), text=text)
            yield replace(terms, hits=terms.hits[:limit])
    if kind in ("class", "property"):
        return
    vocabulary = {entry.iri: k for k in _TERM_KINDS for entry in listed(graph.summary, k)}
    named = graph.prefixes.expand(wanted)
    if named and named not in vocabulary and not class_iri and await occurs(graph, named):
        yield Hits(text, await described(graph, [Hit(named, "", "entity", 1.0, field="iri")]))
        return
    async for found in entities_in_stages(
        graph, Lookup(wanted, limit + len(terms.hits), class_iri, widely=True), resolver
    ):
        hits = [
            replace(hit, matched=excerpt(hit.matched, wanted, _SHOWN)) if hit.field in _TEXTS else hit
            for hit in found.hits
        ]
        entities = [hit for hit in hits if class_iri or hit.iri not in vocabulary]
        if not (class_iri or kind):
            # The summary has only the names of a term. The index also has its synonyms and its definition.
            listed_already = {hit.iri for hit in terms.hits}
            entities += (
                replace(hit, kind=vocabulary[hit.iri], classes=())
                for hit in hits
                if hit.iri in vocabulary and hit.iri not in listed_already and hit.field != "iri"
            )
        yield replace(
            terms,
            hits=best_first([*terms.hits, *entities])[:limit],
            partial=found.partial,
            resolver=found.resolver,
        )


async def search(
    graph: Graph,
    text: str,
    kind: HitKind | None = None,
    class_iri: str | None = None,
    limit: int = DEFAULT_LIMIT,
    resolver: Resolve | None = None,
) -> Hits:
    return [hits async for hits in search_in_stages(graph, text, kind, class_iri, limit, resolver)][-1]


def resolver_of(graph: Graph, specs: Sequence[SourceSpec], folder: Path) -> Resolve | None:
    """A search by the resolvers that the sources name, if any. Only then is the HTTP client imported."""
    if not any(spec.resolver for spec in specs):
        return None

    from triplescope.grounding.resolvers.names import resolver_for

    return resolver_for(graph, specs, folder)


async def occurs(graph: Graph, iri: str) -> bool:
    ref = iri_ref(iri)
    result = await graph.scanning().probe(
        f"ASK {{ {{ {ref} ?p ?o }} UNION {{ ?s ?p {ref} }} UNION {{ ?s {ref} ?o }} }}"
    )
    # Some engines answer ASK with a row.
    return bool(result.boolean or result.rows)


async def resolve(graph: Graph, text: str, kind: HitKind | None = None) -> str:
    """The IRI that a user or a model means: written out, prefixed, or by its one exact name."""
    if iri := graph.prefixes.expand(text):
        return iri
    if kind in ("class", "property"):
        fuller = await with_unlisted(graph, text, kind)
        hits = (await search_vocabulary(fuller, text, kind, with_entities=True)).hits
    else:
        hits = (await search(graph, text, kind)).hits
    exact = [hit for hit in hits if hit.score == 1]
    # Of a class Person and a property person, the case tells which is meant.
    exact = [hit for hit in exact if text.strip() in (hit.label, local_name(hit.iri))] or exact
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


async def _vocabulary_hits(graph: Graph, text: str, kind: HitKind | None, class_iri: str | None) -> Hits:
    if kind == "entity" or (class_iri and not kind):
        return Hits(text, [])
    prefix, _, local = text.partition(":")
    wanted = local if local and prefix in graph.prefixes.namespaces else text
    scope = graph.summary.class_named(class_iri) if class_iri and kind == "property" else None
    among = {use.iri for use in scope.properties} if scope and scope.properties is not None else None
    named, lexical = graph.prefixes.expand(text), ""
    hits: list[Hit] = []
    kinds: list[HitKind] = [kind] if kind else ["class", "property"]
    for k in kinds:
        hits += (
            Hit(e.iri, e.label or text, k, 1.0, field="iri")
            for e in listed(graph.summary, k)
            if e.iri == named
        )
        found = await search_vocabulary(graph, wanted, k, among=among, with_entities=kind is None)
        hits += (hit for hit in found.hits if hit.iri not in {earlier.iri for earlier in hits[:2]})
        lexical = lexical or found.lexical
    return Hits(text, hits if kind else best_first(hits), lexical=lexical)
