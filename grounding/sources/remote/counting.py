"""An endpoint's size and named graphs, as far as it can tell them in time."""

from grounding.errors import SourceTimeout, SourceUnreachable
from grounding.figures import Basis
from grounding.graph import Graph
from grounding.results.result import as_count
from grounding.schema.model import NamedGraph
from grounding.sources.remote.endpoint import MAX_GRAPHS, Endpoint
from grounding.terms import is_writable_iri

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
