"""Finding which properties name things in a graph, and the names of given IRIs."""

from collections.abc import Iterable, Iterator

from grounding.graph import Graph
from grounding.terms import iri_ref, is_writable_iri

MAX_LABEL = 200
_BATCH = 100


def values_blocks(variable: str, iris: Iterable[str]) -> Iterator[str]:
    """VALUES clauses for those of `iris` that SPARQL can write, in sizes that endpoints take."""
    references = [iri_ref(iri) for iri in dict.fromkeys(iris) if is_writable_iri(iri)]
    for start in range(0, len(references), _BATCH):
        yield f"VALUES ?{variable} {{ {' '.join(references[start : start + _BATCH])} }}"


async def labels_for(graph: Graph, iris: Iterable[str]) -> dict[str, str]:
    """The best name of each IRI that has one. Names are a nicety, so a failure only leaves them out."""
    wanted = list(dict.fromkeys(iris))
    if not graph.summary.naming:
        return {}
    # English first: some graphs name each thing in hundreds of languages.
    labels = await _read(graph, wanted, 'LANG(?label) = "" || LANGMATCHES(LANG(?label), "en")')
    return labels | await _read(graph, [iri for iri in wanted if iri not in labels], 'LANG(?label) != ""')


async def _read(graph: Graph, iris: list[str], condition: str) -> dict[str, str]:
    rank = {iri: position for position, iri in enumerate(graph.summary.naming)}
    naming = ", ".join(map(iri_ref, rank))
    candidates: list[tuple[int, str, str, str]] = []
    for values in values_blocks("s", iris):
        result = await graph.attempt(
            f"SELECT ?s ?p ?label {{ {values} ?s ?p ?label "
            f"FILTER(?p IN ({naming})) FILTER(isLiteral(?label) && ({condition})) }}"
        )
        if result is None:
            break
        candidates += (
            (rank.get(row["p"].value, 0), row["label"].language, row["label"].value, row["s"].value)
            for row in result.records("s", "p", "label")
        )
    return {iri: label[:MAX_LABEL] for _, _, label, iri in sorted(candidates, reverse=True) if label.strip()}
