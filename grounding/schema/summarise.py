"""Computing the summary with SPARQL, coarse parts first, so that it can be shown as it fills."""

import time
from collections import Counter
from collections.abc import AsyncIterator

from msgspec.structs import replace

from grounding.errors import SourceError
from grounding.figures import Basis
from grounding.graph import Graph
from grounding.labels import labels_for, naming_properties
from grounding.results.result import as_count
from grounding.schema.model import ClassSummary, PropertySummary, Summary
from grounding.schema.profile import profile_class
from grounding.sources.base import Source
from grounding.text import counted
from grounding.vocabulary import NAMING_PROPERTIES

MAX_TERMS = 2_000
SAMPLE_ROWS = 10_000
REMOTE_BUDGET_SECONDS = 45


async def outline(source: Source) -> Summary:
    """Classes and properties with counts and names, but not yet which class has which property."""
    graph = Graph(source)
    classes, class_basis = await _count(graph, "?s a ?term", "COUNT(DISTINCT ?s)", "?s ?term")
    properties, property_basis = await _count(graph, "?s ?term ?o", "COUNT(*)", "?s ?term ?o")
    notes = [
        *_notes("Class", "classes", len(classes), class_basis),
        *_notes("Property", "properties", len(properties), property_basis),
    ]
    # A sample can miss the standard naming properties altogether.
    assumed = () if property_basis == "exact" else NAMING_PROPERTIES
    summary = Summary(naming=naming_properties([*assumed, *properties]), notes=notes)
    labels = await labels_for(Graph(source, summary), [*classes, *properties])
    return replace(
        summary,
        classes=[ClassSummary(iri, labels.get(iri, ""), n, class_basis) for iri, n in classes.items()],
        properties=[
            PropertySummary(iri, labels.get(iri, ""), n, property_basis) for iri, n in properties.items()
        ],
        prefixes=graph.prefixes.covering([*classes, *properties]).namespaces,
    )


async def fill(source: Source) -> AsyncIterator[Summary]:
    """Ever fuller summaries; the last one is `finished`."""
    summary = await outline(source)
    deadline = time.monotonic() + REMOTE_BUDGET_SECONDS
    for done, entry in enumerate(summary.classes):
        if source.is_remote and time.monotonic() > deadline:
            left = counted(len(summary.classes) - done, "class", "classes")
            note = f"The properties of {left} were not read within {REMOTE_BUDGET_SECONDS} s."
            summary = replace(summary, notes=[*summary.notes, note])
            break
        yield summary
        summary = summary.with_class(await profile_class(Graph(source), entry))
    yield replace(summary, finished=True)


async def summarise(source: Source) -> Summary:
    summary = Summary()
    async for latest in fill(source):
        summary = latest
    return summary


async def _count(graph: Graph, pattern: str, aggregate: str, columns: str) -> tuple[dict[str, int], Basis]:
    """How often each ?term occurs, most frequent first: by GROUP BY, or else in a sample."""
    counts: Counter[str] = Counter()
    result = await graph.attempt(
        f"SELECT ?term ({aggregate} AS ?n) {{ {pattern} FILTER(isIRI(?term)) }} "
        f"GROUP BY ?term ORDER BY DESC(?n) LIMIT {MAX_TERMS}"
    )
    if result is not None and (result.rows or not result.partial):
        counts.update({row["term"].value: as_count(row.get("n")) for row in result.records("term")})
        basis = result.basis
    else:
        sample = await graph.probe(f"SELECT {columns} {{ {pattern} }} LIMIT {SAMPLE_ROWS}")
        if sample.partial and not sample.rows:
            raise SourceError(f"{graph.source.name} sent nothing ({sample.partial}). Try again later.")
        distinct = replace(sample, rows=list(dict.fromkeys(sample.rows)))
        counts.update(term.value for term in distinct.column("term") if term.is_iri)
        basis = "sampled"
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MAX_TERMS]), basis


def _notes(noun: str, plural: str, found: int, basis: Basis) -> list[str]:
    if basis == "sampled":
        return [f"{noun} counts are from a sample, as the source could not count; some may be missing."]
    if basis == "partial":
        return [f"The source cut the list of {plural} short; counts are lower bounds."]
    return [f"Only the {MAX_TERMS:,} most used {plural} are listed."] if found == MAX_TERMS else []
