"""Finding the VoID that an endpoint publishes of itself, and deciding whether to believe it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable
from urllib.parse import urljoin

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.urls import is_url, redacted
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Row, as_count
from triplescope.grounding.model.summary import MAX_TERMS, ClassSummary, PropertySummary, Summary
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import RDFS, VOID
from triplescope.grounding.sources.endpoint import Endpoint
from triplescope.grounding.sources.replies import ACCEPT_RDF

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
    def __init__(self, triples: Iterable[Row]) -> None:
        self._values: defaultdict[str, defaultdict[Term, list[Term]]] = defaultdict(lambda: defaultdict(list))
        for subject, predicate, value in dict.fromkeys(triples):
            if subject and predicate and value:
                self._values[predicate.value][subject].append(value)

    def links(self) -> list[str]:
        found = (value for p in _LINKING for values in self._values[p].values() for value in values)
        return list(dict.fromkeys(term.value.partition("#")[0] for term in found if is_url(term.value)))

    def datasets(self, url: str) -> list[Term]:
        """The outermost that list classes; of several, those that claim this endpoint."""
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


async def published(endpoint: Endpoint, known: Summary) -> Summary:
    """`known` with the declared classes and properties; or, if none can be believed, with why."""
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
    """In the order of SPARQL-MCP's ladder. The endpoint's configured URL is kept, whatever these say."""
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

    from triplescope.grounding.files.documents import HEAD_BYTES, syntax_of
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
