"""An endpoint's classes and properties with counts and names, but not yet which class has which property."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from triplescope.grounding.common.errors import SourceError, SourceTimeout, SourceUnreachable
from triplescope.grounding.common.text import Basis
from triplescope.grounding.graph import Graph, values_blocks
from triplescope.grounding.model.annotations import (
    ANNOTATING,
    CLASS_KINDS,
    Annotations,
    naming_by_wording,
    typing_candidates,
    typing_with,
)
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import MAX_TERMS, ClassSummary, NamedGraph, PropertySummary, Summary
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import NAMING_PROPERTIES, RDF_TYPE, WIKIDATA_INSTANCE_OF
from triplescope.grounding.sources.endpoint import MAX_GRAPHS, Endpoint

_SAMPLE_TRIPLES = 1_000


async def each_triple(endpoint: Endpoint) -> str:
    """A pattern that matches each triple once. Where graphs may overlap, that needs a costlier DISTINCT."""
    graphs = endpoint.spec.graphs or await endpoint.named_graphs()
    return (
        "?s ?p ?o" if graphs is not None and len(graphs) <= 1 else "{ SELECT DISTINCT ?s ?p ?o { ?s ?p ?o } }"
    )


async def count_triples(endpoint: Endpoint) -> tuple[int, Basis]:
    graph = Graph(endpoint)
    counted = await graph.attempt(f"SELECT (COUNT(*) AS ?n) {{ {await each_triple(endpoint)} }}")
    if counted and not counted.partial and counted.column("n"):
        return as_count(counted.column("n")[0]), "exact"
    try:
        sample = await graph.probe(f"SELECT ?s ?p ?o {{ ?s ?p ?o }} LIMIT {_SAMPLE_TRIPLES}")
    except SourceTimeout:
        raise SourceUnreachable(f"{endpoint.name} answers nothing in time. Try again later.") from None
    return len(set(sample.rows)), "sampled" if sample.row_count >= _SAMPLE_TRIPLES else sample.basis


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


async def computed(endpoint: Endpoint, known: Summary) -> Summary:
    """`known` has the size and the graphs."""
    graph = Graph(endpoint)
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
    """With the properties named, and those found that name and type things."""
    graph = Graph(endpoint)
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


async def with_class_names(endpoint: Endpoint, summary: Summary) -> Summary:
    graph = Graph(endpoint)
    in_use = [entry.iri for entry in summary.classes]
    about = await _annotations(graph, in_use, summary.naming)
    iris = [*in_use, *(entry.iri for entry in summary.properties)]
    return replace(
        summary,
        classes=[replace(entry, **about.of(entry.iri)) for entry in summary.classes],
        prefixes=graph.prefixes.covering(iris).namespaces,
    )


async def with_names(graph: Graph) -> Summary:
    """With what any of several sources says of each class and property."""
    summary = graph.summary
    iris = [entry.iri for entry in (*summary.classes, *summary.properties)]
    about = await _annotations(graph, iris, summary.naming)
    return replace(
        summary,
        classes=[replace(entry, **about.of(entry.iri)) for entry in summary.classes],
        properties=[replace(entry, **about.of(entry.iri)) for entry in summary.properties],
        prefixes=graph.prefixes.covering(iris).namespaces,
    )


async def empty_classes(graph: Graph) -> list[ClassSummary]:
    summary = graph.summary
    iris = [parent for entry in summary.classes for parent in entry.parents]
    for kind in filter(summary.class_named, CLASS_KINDS):
        declared = await graph.attempt(
            f"SELECT DISTINCT ?c {{ ?c a <{kind}> FILTER(isIRI(?c)) }} LIMIT {MAX_TERMS}"
        )
        iris += [term.value for term in declared.column("c")] if declared else []
    empty = sorted(set(iris) - {entry.iri for entry in summary.classes})[:MAX_TERMS]
    about = await _annotations(graph, empty, summary.naming)
    # Only a whole list of the classes in use shows that these have no instance.
    basis: Basis = "sampled" if summary.notes or any(e.basis != "exact" for e in summary.classes) else "exact"
    return [ClassSummary(**about.of(iri), count=0, basis=basis) for iri in empty]


async def _annotations(graph: Graph, iris: Iterable[str], naming: Sequence[str]) -> Annotations:
    wanted = list(iris)
    predicates = ", ".join(map(iri_ref, (*naming, *ANNOTATING)))

    async def read(subjects: list[str], condition: str) -> list[tuple[str, str, Term]]:
        queries = (
            (
                f"SELECT DISTINCT ?s ?p ?o {{ {values} ?s ?p ?o FILTER(?p IN ({predicates})) "
                f"FILTER({condition}) }}"
            )
            for values in values_blocks("s", subjects)
        )
        found: list[tuple[str, str, Term]] = []
        for query in queries:
            if (result := await graph.attempt(query)) is None:
                break
            found += ((row["s"].value, row["p"].value, row["o"]) for row in result.records("s", "p", "o"))
        return found

    # English first: some graphs name each thing in hundreds of languages.
    triples = await read(wanted, 'isIRI(?o) || LANG(?o) = "" || LANGMATCHES(LANG(?o), "en")')
    named = {subject for subject, predicate, _ in triples if predicate in naming}
    triples += await read([iri for iri in wanted if iri not in named], 'isLiteral(?o) && LANG(?o) != ""')
    return Annotations(triples, naming)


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
