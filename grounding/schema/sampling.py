"""The summary of an endpoint on which every scan runs out of time, as on Wikidata.

It takes only what an index answers: a random sample of one pattern (Blazegraph) or its counts by class
(QLever), the count of one pattern, and the triples of given nodes. Each request covers many terms, as such
endpoints also ration requests.
"""

from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Mapping, Sequence

from msgspec import UNSET
from msgspec.structs import replace

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.text import Basis
from triplescope.grounding.graph import Graph, count_each, values_blocks
from triplescope.grounding.model.statistics import prefixes_with_instances
from triplescope.grounding.model.summary import ClassSummary, PropertySummary, Summary
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import RDF_TYPE, RDFS, WIKIDATA_INSTANCE_OF
from triplescope.grounding.model.wikidata_split import missing_half
from triplescope.grounding.schema.instances import read_sample, summarise_sample
from triplescope.grounding.schema.outline import indexed_counts, with_names
from triplescope.grounding.sources.endpoint import Endpoint
from triplescope.grounding.sources.probe import working_dialect

SAMPLED_INSTANCES = 5_000
LISTED_CLASSES = 200
LISTED_PROPERTIES = 500
READ_CLASSES = 20
READ_INSTANCES = 20
_LINKED_CLASSES = 50
_NOTE = (
    "The source is too large to scan, so only the classes and properties of a sample are listed. "
    "Search finds the others."
)
_REMARK = "A class's figures leave out its statement nodes, and text in languages other than yours."


async def summaries(endpoint: Endpoint, known: Summary) -> AsyncGenerator[Summary, None]:
    """Yields a summary of the commonest classes, then the finished one. `known` has the size."""
    typing, (members, sizes) = WIKIDATA_INSTANCE_OF, await _members(endpoint, WIKIDATA_INSTANCE_OF)
    if not members:
        typing, (members, sizes) = RDF_TYPE, await _members(endpoint, RDF_TYPE)
    search, naming = endpoint.engine.text_search, (RDFS + "label",)
    text_search = ""
    # An engine that finds names by their start needs no text index.
    if search and not (endpoint.engine.finds_prefixes and known.is_wikibase):
        text_search = endpoint.engine.name if search.is_service else await working_dialect(endpoint, naming)
    summary = replace(
        known,
        naming=naming,
        typing=(typing,),
        lookups_only=True,
        text_search=text_search,
        # The engine may only have shown itself by refusing a sample.
        wikibase_engine=UNSET if known.wikibase_engine is UNSET else endpoint.engine.name,
        notes=[_NOTE, *filter(None, [missing_half(known)])],
        remarks=[*known.remarks, _REMARK],
    )
    seen = Counter({iri: len(nodes) for iri, nodes in members.items()})
    if sizes:
        classes, may_count = [ClassSummary(iri, "", size, "exact") for iri, size in sizes.items()], True
    else:
        classes, may_count = await _classes(
            Graph(endpoint, summary), dict(seen.most_common(LISTED_CLASSES)), known.basis == "exact"
        )
    summary = await with_names(Graph(endpoint, replace(summary, classes=classes)))
    yield summary

    summary = await _with_instances(Graph(endpoint, summary), members)
    linked: Counter[str] = Counter()
    used = Counter({typing: seen.total()})
    for use in (use for entry in summary.classes for use in entry.properties or ()):
        used[use.iri] = max(used[use.iri], use.holders)
        linked.update({t.iri: 1 for t in use.targets if t.kind == "class" and not summary.class_named(t.iri)})
    graph = Graph(endpoint, summary)
    classes, may_count = await _classes(
        graph, {iri: 1 for iri, _ in linked.most_common(_LINKED_CLASSES)}, may_count
    )
    counts = await _counts(graph, "?s {} ?o", dict(used.most_common(LISTED_PROPERTIES)), may_count)
    properties = [PropertySummary(iri, "", *count) for iri, count in counts.items()]
    more = await with_names(Graph(endpoint, replace(summary, classes=classes, properties=properties)))
    summary = replace(
        more, classes=sorted([*summary.classes, *more.classes], key=lambda e: (-e.count, e.iri))
    )
    yield replace(summary, prefixes=prefixes_with_instances(summary), finished=True)


async def _members(endpoint: Endpoint, typing: str) -> tuple[dict[str, list[Term]], dict[str, int]]:
    """Some instances of the commonest classes, and the classes' sizes if an index has them.

    With neither such an index nor a random sample, the first rows stand in for one.
    """
    graph, pattern = Graph(endpoint), f"?s {iri_ref(typing)} ?class"
    result, sizes = None, {}
    if random := endpoint.engine.random_sample:
        result = await graph.attempt(
            f"SELECT ?s ?class {{ {random.format(pattern=pattern, size=SAMPLED_INSTANCES)} }}"
        )
    if result is None and (
        sizes := await indexed_counts(endpoint, f"?s {iri_ref(typing)} ?term", LISTED_CLASSES)
    ):
        branches = (
            f"{{ {{ SELECT ?s {{ ?s {iri_ref(typing)} {each} }} LIMIT {READ_INSTANCES} }} "
            f"BIND({each} AS ?class) }}"
            for each in map(iri_ref, list(sizes)[:READ_CLASSES])
        )
        result = await graph.attempt(f"SELECT ?s ?class {{ {' UNION '.join(branches)} }}")
    if result is None or not result.rows:
        result = await graph.probe(f"SELECT ?s ?class {{ {pattern} }} LIMIT {SAMPLED_INSTANCES}")
    members: defaultdict[str, dict[Term, None]] = defaultdict(dict)
    for row in result.records("s", "class"):
        if row["class"].is_iri and is_writable_iri(row["class"].value):
            members[row["class"].value][row["s"]] = None
    return {iri: list(nodes) for iri, nodes in members.items()}, sizes


async def _classes(graph: Graph, seen: Mapping[str, int], may_count: bool) -> tuple[list[ClassSummary], bool]:
    """The classes with counts, and whether counting still works. After a failure, none is tried."""
    counts = await _counts(graph, f"?s {graph.summary.is_a} {{}}", seen, may_count)
    classes = [ClassSummary(iri, "", *count) for iri, count in counts.items()]
    return classes, may_count and all(entry.basis == "exact" for entry in classes)


async def _counts(
    graph: Graph, pattern: str, seen: Mapping[str, int], may_count: bool
) -> dict[str, tuple[int, Basis]]:
    """Each term's count, largest first. One that was not counted keeps the count from the sample."""
    exact = await count_each(graph, pattern, seen) if may_count else {}
    counts: dict[str, tuple[int, Basis]] = {
        iri: (exact[iri], "exact") if iri in exact else (n, "sampled") for iri, n in seen.items()
    }
    return dict(sorted(counts.items(), key=lambda item: (-item[1][0], item[0])))


async def _with_instances(graph: Graph, members: Mapping[str, Sequence[Term]]) -> Summary:
    """Adds the properties of the largest classes, reading several classes in each request."""
    summary = graph.summary
    for batch in batches(summary.classes[:READ_CLASSES], 100 // READ_INSTANCES):
        chosen = {entry.iri: members.get(entry.iri, [])[:READ_INSTANCES] for entry in batch}
        iris = [node.value for nodes in chosen.values() for node in nodes if node.is_iri]
        values = next(values_blocks("s", iris), "")
        sample = await read_sample(graph, values, len(iris) + 1) if values else None
        if sample is None:
            break
        for entry in batch:
            if nodes := [node for node in chosen[entry.iri] if node in sample.values]:
                summary = summary.with_class(summarise_sample(entry, sample, nodes, graph, "sampled"))
    return summary
