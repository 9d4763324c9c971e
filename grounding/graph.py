"""A source together with its summary and ranker, and the lookup of labels in it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.errors import BadInput, SourceError, SourceTimeout, SourceUnreachable
from triplescope.grounding.model.engines import Engine, engine_named
from triplescope.grounding.model.facts import Facts, Triple
from triplescope.grounding.model.hits import SemanticRanker
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import Term, iri, iri_ref, is_writable_iri
from triplescope.grounding.model.value_nodes import PARTS, TELLING, ValueNodes
from triplescope.grounding.model.vocabularies import (
    CATEGORIES,
    KNOWN_LABELS,
    NAME_NODES,
    UNITS,
    WIKIBASE_LINKS,
    is_wikibase_statement,
    wikibase_predicate,
)
from triplescope.grounding.sources.base import Source

REMOTE_PROBE_SECONDS = 8
QUICK_SECONDS = 3
"""The time limit of a probe with `is_quick`, which is one of many."""


@dataclass(frozen=True)
class Graph:
    """A source with what is known of it. Every grounding operation takes one."""

    source: Source
    summary: Summary = field(default_factory=Summary)
    ranker: SemanticRanker = field(default_factory=SemanticRanker)
    may_scan: bool = False
    """Whether probes may go to the files' columnar form, rather than wait for a large store."""

    @cached_property
    def prefixes(self) -> Prefixes:
        return Prefixes(self.summary.prefixes or self.source.prefixes)

    @property
    def languages(self) -> Languages:
        return self.source.languages

    @property
    def wikibase_engine(self) -> Engine:
        """The engine of a Wikibase's endpoint. It is read from the summary, which a replay also has."""
        return engine_named(self.summary.wikibase_engine)

    @property
    def batch(self) -> int:
        """How many IRIs to ask about at once. A source that cannot be scanned also rations requests."""
        return _LARGE_BATCH if self.summary.lookups_only else _BATCH

    def uses(self, *properties: str) -> bool:
        """Whether the summary lists any of these properties."""
        return not self._properties.isdisjoint(properties)

    @cached_property
    def _properties(self) -> frozenset[str]:
        return frozenset(entry.iri for entry in self.summary.properties)

    def scanning(self) -> "Graph":
        """The graph for a look-up that a visit should not build a store for."""
        return self if self.may_scan else replace(self, may_scan=True)

    async def _scanned(self, query: str) -> Result | None:
        return (
            await self.source.scan(query) if self.may_scan and await self.source.is_slow_to_open() else None
        )

    async def probe(self, query: str) -> Result:
        """Run a query that the user did not write, and so should not wait long for."""
        if scanned := await self._scanned(query):
            return scanned
        cold = max((part.engine.cold_seconds for part in self.source.parts), default=0)
        seconds = max(REMOTE_PROBE_SECONDS, cold) if self.source.is_remote else None
        return await self.source.run(query, seconds=seconds)

    async def attempt(self, query: str, *, is_quick: bool = False) -> Result | None:
        """Like `probe`, for a query that has a fallback: None if the source would not answer this one."""
        with suppress(SourceTimeout):
            if scanned := await self._scanned(query):
                return scanned
        await self.source.open()
        usual = REMOTE_PROBE_SECONDS if self.source.is_remote else None
        try:
            return await self.source.run(query, seconds=QUICK_SECONDS if is_quick else usual)
        except SourceUnreachable:
            raise
        except (SourceError, BadInput):
            return None

    async def records(self, query: str, *required: str) -> list[dict[str, Term]]:
        """The rows that bind all of `required`; none if the source would not answer the query."""
        result = await self.attempt(query)
        return list(result.records(*required)) if result else []


MAX_LABEL = 200
_BATCH = 100
_LARGE_BATCH = 250
_SCANNED_BATCH = 1_000
"""A scan of the columnar form costs about the same for many IRIs as for few."""


def values_blocks(variable: str, iris: Iterable[str], size: int = _BATCH) -> Iterator[str]:
    """VALUES clauses for those of `iris` that SPARQL can write, in sizes that endpoints take."""
    references = [iri_ref(iri) for iri in dict.fromkeys(iris) if is_writable_iri(iri)]
    for batch in batches(references, size):
        yield f"VALUES ?{variable} {{ {' '.join(batch)} }}"


async def labels_for(graph: Graph, iris: Iterable[str]) -> dict[str, str]:
    """The best name of each IRI that has one. Names are a nicety, so a failure only leaves them out.

    A value node or a Wikibase statement is called by its value, and a thing with no label by its name node.
    """
    wanted = list(dict.fromkeys(iris))
    labels = await _stated_labels(graph, wanted)
    if graph.uses(*TELLING):
        nodes = await value_nodes(graph, wanted)
        for value in wanted:
            if text := nodes.value(iri(value)) or (value not in labels and nodes.name(iri(value))):
                labels[value] = text[:MAX_LABEL]
    if statements := [value for value in wanted if value not in labels and is_wikibase_statement(value)]:
        labels |= await _statement_labels(graph, statements)
    return labels


async def _stated_labels(graph: Graph, iris: list[str]) -> dict[str, str]:
    labels = {}
    if graph.summary.naming:
        holders = await wikibase_properties(graph, iris)
        wanted = list(dict.fromkeys([*iris, *holders.values()]))
        # The reader's languages first: some graphs name each thing in hundreds.
        found = await _read(graph, wanted, graph.languages.condition("label"))
        found |= await _read(graph, [value for value in wanted if value not in found], 'LANG(?label) != ""')
        labels = {
            value: text for value in iris if (text := found.get(value) or found.get(holders.get(value, "")))
        }
    return {value: KNOWN_LABELS[value] for value in iris if value in KNOWN_LABELS} | labels


async def wikibase_properties(graph: Graph, iris: Iterable[str]) -> dict[str, str]:
    """For each Wikibase predicate among `iris`, the property that holds its labels."""
    wanted = list(iris)
    found = {value: known.entity for value in wanted if (known := wikibase_predicate(value))}
    if links := ", ".join(iri_ref(link) for link in WIKIBASE_LINKS if graph.uses(link)):
        others = (value for value in wanted if value not in found and graph.uses(value))
        for values in values_blocks("p", others):
            query = f"SELECT ?s ?p {{ {values} ?s ?link ?p FILTER(?link IN ({links})) }}"
            found |= {row["p"].value: row["s"].value for row in await graph.records(query, "s", "p")}
    return found


async def triples_of(graph: Graph, iris: Iterable[str]) -> list[Triple]:
    found: list[Triple] = []
    for values in values_blocks("s", iris):
        result = await graph.attempt(f"SELECT ?s ?p ?o {{ {values} ?s ?p ?o }}")
        if result is None:
            break
        found += ((row["s"], row["p"].value, row["o"]) for row in result.records("s", "p", "o"))
    return found


async def value_nodes(graph: Graph, iris: Iterable[str]) -> ValueNodes:
    """What is needed to read these IRIs as value nodes, or as the owners of name nodes."""
    parts = ", ".join(iri_ref(p) for p in (*PARTS, *graph.summary.naming) if graph.uses(p))
    links = ", ".join(iri_ref(p) for p in NAME_NODES if graph.uses(p))
    triples: list[Triple] = []
    for values in values_blocks("n", iris):
        # A name node may be blank, so it must come in one reply with its owner.
        named = f"UNION {{ {values} ?n ?link ?s FILTER(?link IN ({links})) ?s ?p ?o }}" if links else ""
        result = await graph.attempt(
            f"SELECT ?n ?s ?p ?o {{ {{ {values} ?n ?p ?o }} {named} FILTER(?p IN ({parts})) }}"
        )
        if result is None:
            break
        scope = str(len(triples))
        for row in result.records("n", "p", "o"):
            subject, value = (
                Term("bnode", f"{scope} {term.value}") if term.kind == "bnode" else term
                for term in (row.get("s", row["n"]), row["o"])
            )
            triples.append((subject, row["p"].value, value))
    kinds = [value.value for _, p, value in triples if value.is_iri and p in (*UNITS, *CATEGORIES)]
    labels = await _stated_labels(graph, list(dict.fromkeys(kinds)))
    return ValueNodes(Facts(triples, graph.languages), graph.summary.naming, labels)


async def _statement_labels(graph: Graph, statements: list[str]) -> dict[str, str]:
    values = {
        subject.value: value
        for subject, predicate, value in await triples_of(graph, statements)
        if (known := wikibase_predicate(predicate)) and known.form == "statementProperty"
    }
    labels = await _stated_labels(graph, [term.value for term in values.values() if term.is_iri])
    return {
        statement: (labels.get(term.value) or graph.prefixes.shorten(term.value))[:MAX_LABEL]
        for statement, term in values.items()
        if term.kind != "bnode"
    }


async def _read(graph: Graph, iris: list[str], condition: str) -> dict[str, str]:
    rank = {iri: position for position, iri in enumerate(graph.summary.naming)}
    naming = ", ".join(map(iri_ref, rank))
    candidates: list[tuple[tuple[int, int, int, str], str, str]] = []
    size = _SCANNED_BATCH if graph.may_scan and not graph.source.is_remote else graph.batch
    for values in values_blocks("s", iris, size):
        result = await graph.attempt(
            f"SELECT ?s ?p ?label {{ {values} ?s ?p ?label "
            f"FILTER(?p IN ({naming})) FILTER(isLiteral(?label) && ({condition})) }}"
        )
        if result is None:
            break
        for row in result.records("s", "p", "label"):
            order = graph.languages.order(row["label"].language, rank.get(row["p"].value, 0))
            candidates.append((order, row["label"].value, row["s"].value))
    return {iri: label[:MAX_LABEL] for _, label, iri in sorted(candidates, reverse=True) if label.strip()}


async def count_each(graph: Graph, pattern: str, iris: Iterable[str]) -> dict[str, int]:
    """The matches of one triple pattern with each IRI in place of its {}, until a request fails.

    Blazegraph and QLever read a bare count of one pattern off an index, and scan for any other.
    """
    count = "COUNT(?s)" if graph.wikibase_engine.counts_from_index else "COUNT(*)"
    references = [iri_ref(iri) for iri in dict.fromkeys(iris) if is_writable_iri(iri)]
    counts: dict[str, int] = {}
    for batch in batches(references, graph.batch):
        branches = (
            f"{{ {{ SELECT ({count} AS ?n) {{ {pattern.replace('{}', each)} }} }} BIND({each} AS ?term) }}"
            for each in batch
        )
        result = await graph.attempt(f"SELECT ?term ?n {{ {' UNION '.join(branches)} }}")
        if result is None or result.partial:
            break
        counts |= {row["term"].value: as_count(row["n"]) for row in result.records("term", "n")}
    return counts
