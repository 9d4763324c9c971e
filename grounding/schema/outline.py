"""An endpoint's outline: its classes and its properties, each with a count and a name.

It comes from the VoID that the endpoint publishes, if spot checks bear that out, or else from queries.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from urllib.parse import urljoin

from msgspec import UnsetType
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput, SourceError, SourceTimeout, SourceUnreachable
from triplescope.grounding.common.text import Basis
from triplescope.grounding.common.urls import is_url, redacted
from triplescope.grounding.graph import Graph, values_blocks, wikibase_properties
from triplescope.grounding.model.about import DESCRIBING, MAX_CANDIDATES, About, about_from
from triplescope.grounding.model.annotations import (
    ANNOTATING,
    Annotations,
    naming_by_wording,
    typing_candidates,
    typing_with,
)
from triplescope.grounding.model.facts import Facts, Triple
from triplescope.grounding.model.results import Row, as_count
from triplescope.grounding.model.summary import MAX_TERMS, ClassSummary, NamedGraph, PropertySummary, Summary
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabularies import CLASS_KINDS, DATASET_KINDS
from triplescope.grounding.model.vocabulary import (
    NAMING_PROPERTIES,
    RDF_TYPE,
    RDFS,
    VOID,
    WIKIDATA_INSTANCE_OF,
)
from triplescope.grounding.model.wikibase import WIKIDATA_BASE
from triplescope.grounding.sources.endpoint import MAX_GRAPHS, Endpoint
from triplescope.grounding.sources.replies import ACCEPT_RDF

_SAMPLE_TRIPLES = 1_000
_SCANNED_WIKIDATA = 100_000_000
"""The most triples of an extract of Wikidata that is summarised like any other graph."""


async def each_triple(endpoint: Endpoint) -> str:
    """A pattern that matches each triple once. Where graphs may overlap, that needs a costlier DISTINCT."""
    graphs = endpoint.spec.graphs or await endpoint.named_graphs()
    return (
        "?s ?p ?o" if graphs is not None and len(graphs) <= 1 else "{ SELECT DISTINCT ?s ?p ?o { ?s ?p ?o } }"
    )


async def count_triples(endpoint: Endpoint, *, may_scan: bool = True) -> tuple[int, Basis]:
    """Counts the triples. Without `may_scan`, it does not check whether graphs overlap."""
    graph, pattern = Graph(endpoint), await each_triple(endpoint) if may_scan else "?s ?p ?o"
    counted = await graph.attempt(f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}")
    if counted and not counted.partial and counted.column("n"):
        return as_count(counted.column("n")[0]), "exact"
    try:
        sample = await graph.probe(f"SELECT ?s ?p ?o {{ ?s ?p ?o }} LIMIT {_SAMPLE_TRIPLES}")
    except SourceTimeout:
        raise SourceUnreachable(f"{endpoint.name} answers nothing in time. Try again later.") from None
    return len(set(sample.rows)), "sampled" if sample.row_count >= _SAMPLE_TRIPLES else sample.basis


async def measure(endpoint: Endpoint) -> tuple[int, Basis, bool]:
    """The triples, how they were counted, and whether it is a Wikidata that is too large to scan."""
    wikibase = await endpoint.wikibase()
    if endpoint.engine.is_too_large_to_scan or (wikibase and wikibase.base == WIKIDATA_BASE):
        size = sum((await indexed_counts(endpoint, "?s ?term ?o")).values())
        basis: Basis = "exact"
        if not size:
            size, basis = await count_triples(endpoint, may_scan=False)
        if endpoint.engine.is_too_large_to_scan or basis != "exact" or size > _SCANNED_WIKIDATA:
            return size, basis, True
    return *await count_triples(endpoint), False


async def indexed_counts(endpoint: Endpoint, pattern: str, most: int | None = None) -> dict[str, int]:
    """The matches of one triple pattern for each ?term, largest first; none if that would take a scan."""
    if not endpoint.engine.counts_from_index:
        return {}
    limit = f" LIMIT {most}" if most else ""
    result = await Graph(endpoint).attempt(
        f"SELECT ?term (COUNT(?s) AS ?n) {{ {pattern} }} GROUP BY ?term ORDER BY DESC(?n){limit}"
    )
    rows = result.records("term", "n") if result and not result.partial else ()
    return {row["term"].value: as_count(row["n"]) for row in rows if is_writable_iri(row["term"].value)}


async def sized_graphs(endpoint: Endpoint) -> list[NamedGraph]:
    names = list(filter(is_writable_iri, await endpoint.named_graphs() or ()))[:MAX_GRAPHS]
    sizes = {}
    if names:
        counted = await endpoint.once("SELECT ?g (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } } GROUP BY ?g")
        if counted and not counted.partial:
            sizes = {row["g"].value: as_count(row.get("n")) for row in counted.records("g")}
    return [NamedGraph(iri, sizes.get(iri)) for iri in dict.fromkeys([*names, *endpoint.spec.graphs])]


SAMPLE_ROWS = 10_000
_TYPING_SAMPLE = 50


class TooLargeToScan(Exception):
    """The endpoint needs `sampling.summaries`."""


async def _stop_if_like_wikidata(graph: Graph) -> None:
    """Raises TooLargeToScan on a copy of Wikidata, where after one failed scan all others fail too."""
    found = await graph.attempt(f"SELECT ?s {{ ?s <{WIKIDATA_INSTANCE_OF}> ?class }} LIMIT 1")
    if found and found.rows:
        raise TooLargeToScan


async def by_queries(endpoint: Endpoint, known: Summary) -> Summary:
    """Counts the classes and properties by queries, and adds them to `known`, which has the size."""
    graph = Graph(endpoint)
    if known.basis != "exact":
        await _stop_if_like_wikidata(graph)
    counts, basis = await _count(graph, "p", await each_triple(endpoint), "COUNT(*)", "?s ?p ?o")
    properties = [PropertySummary(iri, "", n, basis) for iri, n in counts.items()]
    summary = await with_roles(endpoint, replace(known, properties=properties), is_complete=basis == "exact")
    member = f"?s {summary.is_a} ?class"
    sizes, class_basis = await _count(graph, "class", member, "COUNT(DISTINCT ?s)", member)
    notes = [*_notes("classes", len(sizes), class_basis), *_notes("properties", len(counts), basis)]
    return replace(
        summary, classes=[ClassSummary(iri, "", n, class_basis) for iri, n in sizes.items()], notes=notes
    )


async def with_roles(endpoint: Endpoint, summary: Summary, *, is_complete: bool) -> Summary:
    """Labels the summary's properties, and finds those that give things their names and classes."""
    graph = Graph(endpoint, summary)
    counts = {entry.iri: entry.count for entry in summary.properties}
    # A list that is not complete can miss the well-known ones altogether.
    assumed = () if is_complete else NAMING_PROPERTIES
    about = await _annotations(graph, counts, naming_by_wording(dict.fromkeys([*assumed, *counts], "")))
    labels = {iri: about.label(iri) for iri in counts}
    discovered = None
    for candidate in typing_candidates(labels, counts if is_complete else {WIKIDATA_INSTANCE_OF: 0} | counts)[
        :3
    ]:
        sample = await graph.attempt(f"SELECT ?o {{ ?s {iri_ref(candidate)} ?o }} LIMIT {_TYPING_SAMPLE}")
        if sample and sum(term.is_iri for term in sample.column("o")) >= 0.9 * max(sample.row_count, 1):
            discovered = candidate
            break
    return replace(
        summary,
        properties=[replace(entry, **about.of(entry.iri)) for entry in summary.properties],
        naming=naming_by_wording(dict.fromkeys(assumed, "") | labels),
        typing=typing_with(discovered, has_rdf_type=RDF_TYPE in counts),
    )


async def with_names(graph: Graph, *, of_properties: bool = True) -> Summary:
    """The graph's summary, with the labels and comments of its classes and properties."""
    summary = graph.summary
    classes, properties = [e.iri for e in summary.classes], [e.iri for e in summary.properties]
    about = await _annotations(graph, classes + properties if of_properties else classes, summary.naming)
    if of_properties:
        summary = replace(summary, properties=[replace(e, **about.of(e.iri)) for e in summary.properties])
    return replace(
        summary,
        classes=[replace(entry, **about.of(entry.iri)) for entry in summary.classes],
        prefixes=graph.prefixes.covering(classes + properties).namespaces,
        about=await _about(graph),
    )


async def empty_classes(graph: Graph) -> list[ClassSummary]:
    summary = graph.summary
    iris = [parent for entry in summary.classes for parent in entry.parents]
    for kind in filter(summary.class_named, CLASS_KINDS):
        query = f"SELECT DISTINCT ?c {{ ?c a <{kind}> FILTER(isIRI(?c)) }} LIMIT {MAX_TERMS}"
        iris += (row["c"].value for row in await graph.records(query, "c"))
    empty = sorted(set(iris) - {entry.iri for entry in summary.classes})[:MAX_TERMS]
    about = await _annotations(graph, empty, summary.naming)
    # Only a whole list of the classes in use shows that these have no instance.
    basis: Basis = "sampled" if summary.notes or any(e.basis != "exact" for e in summary.classes) else "exact"
    return [ClassSummary(**about.of(iri), count=0, basis=basis) for iri in empty]


async def _annotations(graph: Graph, iris: Iterable[str], naming: Sequence[str]) -> Annotations:
    wanted = list(iris)
    holders = await wikibase_properties(graph, wanted)
    wanted += holders.values()
    predicates = ", ".join(map(iri_ref, (*naming, *ANNOTATING)))

    async def read(subjects: list[str], condition: str) -> list[tuple[str, str, Term]]:
        queries = (
            (
                f"SELECT DISTINCT ?s ?p ?o {{ {values} ?s ?p ?o FILTER(?p IN ({predicates})) "
                f"FILTER({condition}) }}"
            )
            for values in values_blocks("s", subjects, graph.batch)
        )
        found: list[tuple[str, str, Term]] = []
        for query in queries:
            if (result := await graph.attempt(query)) is None:
                break
            found += ((row["s"].value, row["p"].value, row["o"]) for row in result.records("s", "p", "o"))
        return found

    # The reader's languages first: some graphs name each thing in hundreds.
    triples = await read(wanted, f"isIRI(?o) || {graph.languages.condition('o')}")
    named = {subject for subject, predicate, _ in triples if predicate in naming}
    triples += await read([iri for iri in wanted if iri not in named], 'isLiteral(?o) && LANG(?o) != ""')
    return Annotations(triples, naming, graph.languages, holders)


async def _about(graph: Graph) -> About | UnsetType:
    predicates = ", ".join(map(iri_ref, DESCRIBING))
    triples: list[Triple] = []
    for kind in filter(graph.summary.class_named, DATASET_KINDS):
        query = (
            f"SELECT ?s ?p ?o {{ {{ SELECT DISTINCT ?s {{ ?s a <{kind}> }} LIMIT {MAX_CANDIDATES} }} "
            f"?s ?p ?o FILTER(?p IN ({predicates})) }} LIMIT {SAMPLE_ROWS}"
        )
        triples += [(row["s"], row["p"].value, row["o"]) for row in await graph.records(query, "s", "p", "o")]
    return about_from(Facts(triples, graph.languages))


async def _count(
    graph: Graph, name: str, pattern: str, aggregate: str, plain: str
) -> tuple[dict[str, int], Basis]:
    """How often each value of the variable occurs, most frequent first: by GROUP BY, or else in a sample."""
    counts: Counter[str] = Counter()
    basis: Basis = "exact"
    result = await graph.attempt(
        f"SELECT ?{name} ({aggregate} AS ?n) {{ {pattern} FILTER(isIRI(?{name})) }} "
        f"GROUP BY ?{name} ORDER BY DESC(?n) LIMIT {MAX_TERMS}"
    )
    if result is not None and not result.partial:
        counts.update({row[name].value: as_count(row.get("n")) for row in result.records(name)})
    else:
        await _stop_if_like_wikidata(graph)
        listed, sample = await asyncio.gather(
            graph.attempt(f"SELECT DISTINCT ?{name} {{ {plain} }} LIMIT {MAX_TERMS}"),
            graph.probe(f"SELECT * {{ {plain} }} LIMIT {SAMPLE_ROWS}"),
        )
        if sample.partial and not sample.rows:
            raise SourceError(f"{graph.source.name} sent nothing ({sample.partial}). Try again later.")
        distinct = replace(sample, rows=list(dict.fromkeys(sample.rows)))
        counts.update(term.value for term in distinct.column(name) if term.is_iri)
        for other in filter(None, (listed, result)):
            counts |= Counter({term.value: 1 for term in other.column(name) if term.is_iri})
        basis = "sampled"
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MAX_TERMS]), basis


def _notes(what: str, found: int, basis: Basis) -> list[str]:
    if basis == "sampled":
        return [f"The {what} were sampled, as the source could not count them all; some may be missing."]
    return [f"Only the {MAX_TERMS:,} most used {what} are listed."] if found == MAX_TERMS else []


TOLERANCE = 0.1
_MAX_LINKS = 3
_MAX_TRIPLES = 100_000
_SERVICE = "http://www.w3.org/ns/sparql-service-description#"
_LINKING = (
    VOID + "inDataset",
    RDFS + "seeAlso",
    *(_SERVICE + n for n in ("defaultDataset", "defaultGraph", "graph")),
)
_READ = (
    "classPartition",
    "propertyPartition",
    "class",
    "property",
    "entities",
    "distinctSubjects",
    "triples",
)


class Void:
    """An endpoint's description of itself in the VoID vocabulary."""

    def __init__(self, triples: Iterable[Row]) -> None:
        self._values: defaultdict[str, defaultdict[Term, list[Term]]] = defaultdict(lambda: defaultdict(list))
        for subject, predicate, value in dict.fromkeys(triples):
            if subject and predicate and value:
                self._values[predicate.value][subject].append(value)

    def links(self) -> list[str]:
        found = (value for p in _LINKING for values in self._values[p].values() for value in values)
        return list(dict.fromkeys(term.value.partition("#")[0] for term in found if is_url(term.value)))

    def datasets(self, url: str) -> list[Term]:
        """The outermost datasets that list classes. Those that name this endpoint are preferred."""
        inner = {
            part
            for name in ("classPartition", "propertyPartition", "subset")
            for whole, parts in self._values[VOID + name].items()
            if name != "subset" or self._of(whole, "classPartition")
            for part in parts
        }
        found = [
            node
            for node, parts in self._values[VOID + "classPartition"].items()
            if parts and node not in inner
        ]
        return [
            node for node in found if any(t.value == url for t in self._of(node, "sparqlEndpoint"))
        ] or found

    def size(self, datasets: list[Term]) -> int | None:
        sizes = [as_count(term) for node in datasets for term in self._of(node, "triples")[:1]]
        return sum(sizes) if sizes else None

    def partitions(self, datasets: list[Term], kind: str, *figures: str) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for part in (part for node in datasets for part in self._of(node, f"{kind}Partition")):
            figure = next((term for name in figures for term in self._of(part, name)), None)
            for term in self._of(part, kind):
                counts[term.value] += as_count(figure) if is_writable_iri(term.value) else 0
        return dict(sorted((+counts).items(), key=lambda item: (-item[1], item[0]))[:MAX_TERMS])

    def _of(self, node: Term, name: str) -> list[Term]:
        return self._values[VOID + name].get(node, [])


async def from_void(endpoint: Endpoint, known: Summary) -> Summary:
    """Adds the classes and properties from the endpoint's VoID, or else a remark on why it was not used."""
    doubts = []
    async for place, void in _candidates(endpoint):
        datasets = void.datasets(endpoint.spec.public_location)
        classes, size = (
            void.partitions(datasets, "class", "entities", "distinctSubjects"),
            void.size(datasets),
        )
        if not datasets:
            continue
        if doubt := await _doubt(endpoint, known, classes, size):
            doubts.append(f"The VoID in {place} was set aside: {doubt}.")
            continue
        properties = void.partitions(datasets, "property", "triples")
        if known.basis != "exact" and size:
            known = replace(known, triples=size, basis="declared")
        return replace(
            known,
            classes=[ClassSummary(iri, "", n, "declared") for iri, n in classes.items()],
            properties=[PropertySummary(iri, "", n, "declared") for iri, n in properties.items()],
            remarks=[*known.remarks, f"Counts marked ~ are the publisher's, from the VoID in {place}."],
        )
    return replace(known, remarks=[*known.remarks, *doubts[:1]])


async def _doubt(endpoint: Endpoint, known: Summary, classes: dict[str, int], size: int | None) -> str:
    if size is not None:
        too_few, too_many = size < known.triples * (1 - TOLERANCE), size > known.triples * (1 + TOLERANCE)
        if (size == 0 and known.triples) or too_few or (too_many and known.basis == "exact"):
            return (
                f"it says {size:,} triples, and the endpoint has "
                f"{'' if known.basis == 'exact' else 'at least '}{known.triples:,}"
            )
    if not classes:
        return "it counts no instances"
    iris = list(classes)
    for iri in dict.fromkeys((iris[0], iris[len(iris) // 2], iris[-1])):
        found = await endpoint.once(
            f"SELECT ?s {{ ?s ?typing {iri_ref(iri)} FILTER(?typing != <{VOID}class>) }} LIMIT 1"
        )
        if found and not found.rows and not found.partial:
            return "it lists a class that has no instance"
    return ""


async def _candidates(endpoint: Endpoint) -> AsyncIterator[tuple[str, Void]]:
    """Each place where VoID may be, best first. The endpoint's configured URL is kept, whatever these say."""
    url = endpoint.spec.location
    yield "/.well-known/void", await _fetched(endpoint, urljoin(url, "/.well-known/void"))
    yield "the default graph", await _queried(endpoint, "{}")
    yield "a named graph", await _queried(endpoint, "GRAPH ?g {{ {} }}")
    description = await _fetched(endpoint, url)
    yield "the service description", description
    for link in [link for link in description.links() if link != url][:_MAX_LINKS]:
        yield redacted(link), await _fetched(endpoint, link)


async def _fetched(endpoint: Endpoint, url: str) -> Void:
    reply = await endpoint.document(url, ACCEPT_RDF)
    return Void(await asyncio.to_thread(_parsed, reply.body, reply.url) if reply else ())


def _parsed(body: bytes, url: str) -> list[Row]:
    import pyoxigraph as ox

    from triplescope.grounding.files.syntax import HEAD_BYTES, syntax_of
    from triplescope.grounding.results.native import collect

    try:
        quads = ox.parse(body, syntax_of(body[:HEAD_BYTES], ""), base_iri=redacted(url).partition("?")[0])
        result = collect(quads, _MAX_TRIPLES, len(body) * 20)
    except (BadInput, SyntaxError, ValueError):
        return []
    return [] if result.partial else result.rows


async def _queried(endpoint: Endpoint, within: str) -> Void:
    graph = Graph(endpoint)
    anything = await graph.attempt(
        f"SELECT ?s {{ {within.format(f'?s <{VOID}classPartition> ?o')} }} LIMIT 1"
    )
    if not (anything and anything.rows):
        return Void(())
    # Partitions are often blank nodes, whose labels hold within one reply only.
    names = " ".join(f"<{VOID}{name}>" for name in (*_READ, "subset", "sparqlEndpoint"))
    result = await graph.attempt(
        f"SELECT DISTINCT ?s ?p ?o {{ VALUES ?p {{ {names} }} {within.format('?s ?p ?o')} }} "
        f"LIMIT {_MAX_TRIPLES}"
    )
    return Void(result.rows if result and not result.partial and result.row_count < _MAX_TRIPLES else ())
