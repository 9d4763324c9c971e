"""Searching entities with SPARQL string filters, which needs no index."""

import re
from collections import defaultdict

from msgspec.structs import replace

from grounding.graph import Graph
from grounding.labels import MAX_LABEL, labels_for, values_blocks
from grounding.search.hits import Hit, Hits, best_first
from grounding.search.matching import similarity
from grounding.terms import iri_ref, quoted
from grounding.text import local_name

MAX_CANDIDATES = 500
_MAX_WORDS = 8
_MAX_VALUE_LENGTH = 200
# A match on another attribute, or on the IRI, ranks below the same match on a name.
_OTHER_VALUE_WEIGHT = 0.8


class EntitySearch:
    """Gathers candidates in passes of rising cost; `ranked` gives the best so far."""

    def __init__(self, graph: Graph, text: str, class_iri: str | None = None) -> None:
        self._graph = graph
        self._text = text
        self._scope = f"?s a {iri_ref(class_iri)} ." if class_iri else ""
        self._partial = ""
        self.found: list[Hit] = []

    async def in_names(self, term: str | None = None) -> None:
        """Names that hold every word of `term`, or of the text."""
        await self._names(_contains_all(term or self._text), every_word=term is None)

    async def near_names(self) -> None:
        """Names with a typo or other accents: one end of some word is usually still right."""
        pieces = {
            piece for word in _typed_words(self._text) if len(word) > 3 for piece in (word[:3], word[-3:])
        }
        if pieces:
            tests = [_contains(piece) for piece in sorted(pieces)]
            order = " + ".join(f"IF({test}, 1, 0)" for test in tests)
            await self._names(" || ".join(tests), every_word=True, order=f"DESC({order})")

    async def in_iris(self) -> None:
        pattern = f"{self._scope or '?s a ?class .'} BIND(?s AS ?value)"
        await self._gather(pattern, _contains_all(self._text), _OTHER_VALUE_WEIGHT)

    async def in_attributes(self) -> None:
        condition = f"isLiteral(?value) && STRLEN(STR(?value)) <= {_MAX_VALUE_LENGTH}"
        await self._gather(
            f"{self._scope} ?s ?p ?value", f"{condition} && {_contains_all(self._text)}", _OTHER_VALUE_WEIGHT
        )

    async def ranked(self, limit: int) -> Hits:
        return Hits(self._text, await described(self._graph, best_first(self.found)[:limit]), self._partial)

    async def _names(self, condition: str, *, every_word: bool, order: str = "") -> None:
        branches = [f"{{ ?s {iri_ref(iri)} ?value }}" for iri in self._graph.summary.naming]
        if branches:
            pattern = f"{self._scope} {' UNION '.join(branches)}"
            await self._gather(pattern, f"isLiteral(?value) && ({condition})", 1.0, every_word, order)

    async def _gather(
        self, pattern: str, condition: str, weight: float, every_word: bool = True, order: str = ""
    ) -> None:
        if self._partial:
            return
        # Sorting makes an endpoint finish its scan; without it, the scan can stop at the limit.
        sort = "" if self._graph.source.is_remote else f"ORDER BY {order} STRLEN(STR(?value)) ?s"
        result = await self._graph.attempt(
            f"SELECT DISTINCT ?s ?value {{ {pattern} FILTER(isIRI(?s) && {condition}) }} "
            f"{sort} LIMIT {MAX_CANDIDATES}"
        )
        if result is None:
            self._partial = "the source could not finish the search; limit it to a class"
            return
        self._partial = result.partial
        if not sort and result.row_count >= MAX_CANDIDATES:
            self._partial = f"only the first {MAX_CANDIDATES} candidates were ranked; type more"
        for row in result.records("s", "value"):
            value = local_name(row["value"].value) if row["value"].is_iri else row["value"].value[:MAX_LABEL]
            score = similarity(self._text, value, every_word=every_word)
            if score or not every_word:
                self.found.append(Hit(row["s"].value, "", "entity", round(score * weight, 3), matched=value))


async def described(graph: Graph, hits: list[Hit]) -> list[Hit]:
    """`hits` with their labels and classes filled in."""
    iris = [hit.iri for hit in hits]
    labels = await labels_for(graph, iris)
    classes: defaultdict[str, set[str]] = defaultdict(set)
    for values in values_blocks("s", iris):
        result = await graph.attempt(f"SELECT ?s ?class {{ {values} ?s a ?class FILTER(isIRI(?class)) }}")
        for row in result.records("s", "class") if result else ():
            classes[row["s"].value].add(row["class"].value)
    sizes = {entry.iri: entry.count for entry in graph.summary.classes}

    def filled(hit: Hit) -> Hit:
        label = labels.get(hit.iri) or local_name(hit.iri)
        rarest_first = sorted(classes[hit.iri], key=lambda iri: (sizes.get(iri, 0), iri))
        matched = "" if hit.matched == label else hit.matched
        return replace(hit, label=label, classes=tuple(rarest_first), matched=matched)

    return [filled(hit) for hit in hits]


async def some_instances(graph: Graph, class_iri: str, limit: int) -> Hits:
    result = await graph.probe(
        f"SELECT DISTINCT ?s {{ ?s a {iri_ref(class_iri)} FILTER(isIRI(?s)) }} LIMIT {limit}"
    )
    hits = [Hit(iri, "", "entity", 0.0) for iri in sorted(term.value for term in result.column("s"))]
    return Hits("", await described(graph, hits), result.partial)


def _typed_words(text: str) -> list[str]:
    return (re.findall(r"[^\W_]+", text.lower()) or [text.strip().lower()])[:_MAX_WORDS]


def _contains(word: str) -> str:
    return f"CONTAINS(LCASE(STR(?value)), {quoted(word)})"


def _contains_all(text: str) -> str:
    return " && ".join(map(_contains, _typed_words(text)))
