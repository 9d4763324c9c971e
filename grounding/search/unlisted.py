"""Classes and properties that a sampled summary lacks, found by asking the source for their names."""

from collections.abc import Sequence

from msgspec.structs import replace

from triplescope.grounding.graph import MAX_LABEL, Graph, count_each, labels_for
from triplescope.grounding.model.engines import text_pattern
from triplescope.grounding.model.hits import HitKind, Lookup, Nearest, SemanticRanker
from triplescope.grounding.model.summary import ClassSummary, PropertySummary
from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabularies import WIKIBASE
from triplescope.grounding.model.vocabulary import RDFS
from triplescope.grounding.search.entities import find_entities

_MOST = 30
_Names = dict[str, tuple[str, tuple[str, ...]]]
"""By IRI: its label, and the other name that matched."""


async def with_unlisted(graph: Graph, text: str, kind: HitKind) -> Graph:
    """The graph, with the unlisted classes or properties that match the text added to its summary."""
    summary = graph.summary
    if not summary.lookups_only or kind == "entity" or not text.strip():
        return graph
    is_class = kind == "class"
    names = await (_items if is_class else _properties)(graph, text)
    for entry in summary.classes if is_class else summary.properties:
        names.pop(entry.iri, None)
    counts = await count_each(graph, f"?s {summary.is_a} {{}}" if is_class else "?s {} ?o", names)
    used = [(iri, label, counts[iri], aliases) for iri, (label, aliases) in names.items() if counts.get(iri)]
    if is_class:
        classes = [ClassSummary(iri, label, n, "exact", aliases) for iri, label, n, aliases in used]
        summary = replace(summary, classes=[*summary.classes, *classes])
    else:
        properties = [PropertySummary(iri, label, n, "exact", aliases) for iri, label, n, aliases in used]
        summary = replace(summary, properties=[*summary.properties, *properties])
    return Graph(graph.source, summary, _KeepingNothing(graph.ranker)) if used else graph


async def with_class(graph: Graph, iri: str) -> Graph:
    """The graph, with this class added to its summary if the sample missed it and it has instances."""
    summary = graph.summary
    if not summary.lookups_only or summary.class_named(iri):
        return graph
    if not (count := (await count_each(graph, f"?s {summary.is_a} {{}}", [iri])).get(iri)):
        return graph
    entry = ClassSummary(iri, (await labels_for(graph, [iri])).get(iri, ""), count, "exact")
    return Graph(graph.source, replace(summary, classes=[*summary.classes, entry]), graph.ranker)


async def with_properties_of(graph: Graph, classes: Sequence[str]) -> Graph:
    """The graph, with the unlisted properties that these classes use added to its summary, by name."""
    summary = graph.summary
    uses = (use for entry in summary.classes if entry.iri in classes for use in entry.properties or ())
    holders = {use.iri: use.holders for use in uses if not graph.uses(use.iri)}
    labels = await labels_for(graph, holders)
    added = [PropertySummary(iri, labels.get(iri, ""), n, "sampled") for iri, n in holders.items()]
    return Graph(graph.source, replace(summary, properties=[*summary.properties, *added]), graph.ranker)


class _KeepingNothing(SemanticRanker):
    """A ranker that caches no vectors, for a list of terms that serves one search only."""

    def __init__(self, ranker: SemanticRanker) -> None:
        self._ranker = ranker

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        return await self._ranker.nearest(text, candidates, limit, keep=False)


async def _items(graph: Graph, text: str) -> _Names:
    hits = (await find_entities(graph, Lookup(text, _MOST))).hits
    return {hit.iri: (hit.label, (hit.matched,) if hit.matched else ()) for hit in hits}


async def _properties(graph: Graph, text: str) -> _Names:
    """Finds a Wikibase's properties by its text search, or else by scanning their labels."""
    scan = (
        f"?s <{RDFS}label> ?value FILTER({graph.languages.condition('value')}) "
        f"FILTER(CONTAINS(LCASE(?value), {quoted(text.strip().lower())}))"
    )
    indexed = text_pattern(graph.summary.text_search, text, graph.languages.ranges[0], of_properties=True)
    for pattern in filter(None, (indexed, scan)):
        result = await graph.attempt(
            f"SELECT ?p ?value ?label {{ {pattern} ?s <{WIKIBASE}directClaim> ?p }} LIMIT {_MOST}"
        )
        if result is not None:
            names: _Names = {}
            for row in result.records("p", "value"):
                value, label = row["value"].value, row.get("label", row["value"]).value
                names[row["p"].value] = label[:MAX_LABEL], ((value[:MAX_LABEL],) if value != label else ())
            return names
    return {}
