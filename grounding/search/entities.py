"""Finding entities: in the source's index if it has one, and otherwise by SPARQL, cheapest queries first."""

import re
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Sequence

from msgspec.structs import replace

from triplescope.grounding.common.matching import excerpt, has_typo, similarity
from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import MAX_LABEL, Graph, labels_for, values_blocks
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.engines import text_pattern
from triplescope.grounding.model.hits import WEIGHTS, Field, Hit, Hits, Lookup, Resolve, best_first
from triplescope.grounding.model.terms import iri_ref, quoted
from triplescope.grounding.model.vocabulary import SKOS
from triplescope.grounding.model.wikidata_split import elsewhere
from triplescope.grounding.sparql.writer import stored_forms

MAX_CANDIDATES = 500
SCANNED_TRIPLES = 1_000_000
"""Past this size, only names and the instances of one class are searched by scanning."""
_MAX_WORDS = 8
_MAX_VALUE_LENGTH = 200
_MAX_PROSE = 2_000
_PROSE = (*known.DEFINITIONS, *known.NOTES)
_ENOUGH = 3
_PREFIX_LANGUAGES = 3
_FALLBACK_CANDIDATES = 100
_SCOPE_ADVICE = "limit it to a class"


async def entities_in_stages(
    graph: Graph, request: Lookup, resolve: Resolve | None = None
) -> AsyncGenerator[Hits, None]:
    """Yields the hits so far, each time that there are more.

    If a resolver finds any, an endpoint is not searched.
    """
    if (indexed := await graph.source.lookup(request)) is not None:
        yield indexed
    resolved = await resolve(request) if resolve else None
    if indexed is not None:
        if resolved:
            hits = best_first([*indexed.hits, *resolved.hits])[: request.limit]
            yield replace(indexed, hits=hits, resolver=resolved.resolver)
    elif resolved and resolved.hits:
        yield resolved
    else:
        async for found in _by_sparql(graph, request):
            said = f"{resolved.resolver} The source itself was searched instead.".lstrip() if resolved else ""
            yield replace(found, resolver=said) if said else found


async def _by_sparql(graph: Graph, request: Lookup) -> AsyncIterator[Hits]:
    search = _SparqlSearch(graph, request)
    await search.exact_names()
    if search.found:
        yield await search.ranked()
    if not await search.by_engine():
        await search.in_names()
    await search.in_value_nodes()
    yield await search.ranked()
    if request.widely and len(search.found) < request.limit and await search.in_definitions():
        yield await search.ranked()
    if len({hit.iri for hit in search.found}) < _ENOUGH and not any(hit.score == 1 for hit in search.found):
        await search.more_widely()
        yield await search.ranked()


async def find_entities(
    graph: Graph, request: Lookup, fallback: str = "", resolve: Resolve | None = None
) -> Hits:
    """Searches for entities.

    If none matches, the hits for `fallback` are ranked by their closeness to the text.
    """
    found = [hits async for hits in entities_in_stages(graph, request, resolve)][-1]
    if found.hits or not fallback:
        return found
    wider = await find_entities(graph, replace(request, text=fallback, limit=_FALLBACK_CANDIDATES))
    names = [hit.matched or hit.label for hit in wider.hits]
    cosines = dict((await graph.ranker.nearest(request.text, names, len(names), keep=False)).ranked)
    rescored = [
        replace(hit, score=max(similarity(request.text, name, every_word=False), cosines.get(place, 0)))
        for place, (hit, name) in enumerate(zip(wider.hits, names, strict=True))
    ]
    return replace(wider, text=request.text, hits=best_first(rescored)[: request.limit])


class _SparqlSearch:
    def __init__(self, graph: Graph, request: Lookup) -> None:
        self._graph, self._request, self._text = graph, request, request.text
        summary = graph.summary
        self._scope = f"?s {summary.is_a} {iri_ref(request.class_iri)} ." if request.class_iri else ""
        self._names = f"VALUES ?p {{ {' '.join(map(iri_ref, summary.naming))} }}" if summary.naming else ""
        self._may_scan = not summary.lookups_only and (
            bool(self._scope) or (summary.basis == "exact" and summary.triples <= SCANNED_TRIPLES)
        )
        self._partial = ""
        self.found: list[Hit] = []
        self._described: dict[Hit, Hit] = {}

    async def ranked(self) -> Hits:
        best = best_first(self.found)[: self._request.limit]
        new = [hit for hit in best if hit not in self._described]
        self._described |= zip(new, await described(self._graph, new), strict=True)
        return Hits(self._text, [self._described[hit] for hit in best], self._partial)

    async def exact_names(self) -> None:
        """Looks for the text as a whole name, which any engine answers from its indexes."""
        text = " ".join(self._text.split())
        summary, languages = self._graph.summary, self._graph.languages
        forms = [form for case in _cases(text) for form in stored_forms(case, summary, languages)]
        if summary.lookups_only:
            # Each branch names its property, so that it is a lookup on any engine.
            values = f"VALUES ?value {{ {' '.join(sorted(forms))} }}"
            branches = (f"{{ {values} ?s {name} ?value }}" for name in self._name_properties)
            await self._gather(f"{' UNION '.join(branches)} {self._scope}")
        elif self._names:
            await self._gather(
                f"VALUES ?value {{ {' '.join(sorted(forms))} }} {self._names} ?s ?p ?value . {self._scope}"
            )

    async def by_engine(self) -> bool:
        graph, before = self._graph, len(self.found)
        pattern = text_pattern(graph.summary.text_search, self._text, graph.languages.ranges[0])
        if pattern:
            await self._gather(f"{pattern} {self._scope}")
        return len(self.found) > before

    async def in_names(self, condition: str = "") -> None:
        if self._graph.summary.lookups_only:
            if self._graph.wikibase_engine.finds_prefixes:
                await self._by_prefix()
            elif not self._graph.summary.text_search:
                self._partial = self._partial or "only exact names were searched on a graph this large"
        elif self._names:
            condition = condition or _contains_all(self._text)
            await self._gather(
                f"{self._scope} {self._names} ?s ?p ?value FILTER(isLiteral(?value) && ({condition}))"
            )

    async def _by_prefix(self) -> None:
        """Finds the names that start with the text, as a wiki's own search box does."""
        branches = (
            f'{{ SELECT ?s ?value {{ ?s {name} ?value FILTER(LANG(?value) = "{tag}") '
            f"FILTER(STRSTARTS(?value, {quoted(case)})) {self._scope} }} LIMIT {MAX_CANDIDATES} }}"
            for name in self._name_properties
            for tag in self._graph.languages.wikibase_tags[:_PREFIX_LANGUAGES]
            for case in _cases(" ".join(self._text.split()))
        )
        await self._gather(" UNION ".join(branches))

    @property
    def _name_properties(self) -> list[str]:
        return [iri_ref(name) for name in dict.fromkeys((*self._graph.summary.naming, SKOS + "altLabel"))]

    async def in_value_nodes(self) -> None:
        """Finds the owners of names and identifiers that are nodes of their own."""
        contents = self._used("content", known.CONTENTS)
        # A name node may have its text as a label. Beside a content, a label only says what sort it is.
        bare = f"FILTER NOT EXISTS {{ {contents} ?node ?content ?any }}" if contents else ""
        for links, texts, condition in (
            (self._used("p", known.VALUE_NODES), self._used("text", known.CONTENTS), ""),
            (self._used("p", known.NAME_NODES), self._used("text", known.LABELS), bare),
        ):
            if links and texts:
                await self._gather(
                    f"{texts} ?node ?text ?value FILTER({_contains_all(self._text)}) "
                    f"{links} ?s ?p ?node . {self._scope} {condition}"
                )

    async def in_definitions(self) -> bool:
        before = len(self.found)
        if self._may_scan and (texts := self._used("p", (*known.SYNONYMS, *_PROSE))):
            await self._gather(f"{self._scope} {texts} ?s ?p ?value FILTER({_contains_all(self._text)})")
        return len(self.found) > before

    def _used(self, variable: str, properties: Sequence[str]) -> str:
        return next(values_blocks(variable, filter(self._graph.uses, properties)), "")

    async def more_widely(self) -> None:
        summary = self._graph.summary
        if not self.found and isinstance(summary.other_graph, str):
            self._partial = self._partial or elsewhere(summary, "it may be")
        if summary.lookups_only:
            return
        if not self._may_scan:
            self._partial = (
                self._partial or f"only names were searched on a graph this large; {_SCOPE_ADVICE} for more"
            )
            return
        member = self._scope or f"?s {self._graph.summary.is_a} ?class ."
        await self._gather(f"{member} BIND(?s AS ?value) FILTER({_contains_all(self._text)})")
        if self._request.all_attributes:
            short = f"isLiteral(?value) && STRLEN(STR(?value)) <= {_MAX_VALUE_LENGTH}"
            await self._gather(f"{self._scope} ?s ?p ?value FILTER({short} && {_contains_all(self._text)})")
            await self._in_blank_nodes(f"{short} && {_contains_all(self._text)}")
        # In a name with a typo or other accents, one end of each word is usually still right.
        ends = [_ends(word) for word in _typed_words(self._text) if len(word) > 3]
        if ends and not self.found:
            await self.in_names(" && ".join(f"({' || '.join(map(_contains, pieces))})" for pieces in ends))

    async def _in_blank_nodes(self, condition: str) -> None:
        """Finds the owners of texts that are one or two blank nodes away."""
        if structure := ", ".join(iri_ref(name) for name in known.STRUCTURE if self._graph.uses(name)):
            condition += f" && ?p NOT IN ({structure})"
        held = f"?node ?p ?value FILTER(isBlank(?node) && {condition})"
        ways = ("?s ?link ?node .", "?between ?inner ?node . ?s ?link ?between FILTER(isBlank(?between))")
        branches = (f"{{ {held} {way} {self._scope} }}" for way in ways)
        await self._gather(" UNION ".join(branches), is_held=True)

    async def _gather(self, pattern: str, *, is_held: bool = False) -> None:
        if self._partial:
            return
        # Without ORDER BY, a scan can stop at the limit.
        result = await self._graph.attempt(
            f"SELECT DISTINCT ?s ?p ?value {{ {pattern} FILTER(isIRI(?s)) }} LIMIT {MAX_CANDIDATES}"
        )
        if result is None:
            self._partial = f"the source could not finish the search; {_SCOPE_ADVICE}"
            return
        self._partial = result.partial
        if result.row_count >= MAX_CANDIDATES:
            self._partial = f"only the first {MAX_CANDIDATES} candidates were ranked; type more"
        for row in result.records("s", "value"):
            value, held_by = row["value"], row["p"].value if "p" in row else ""
            if held_by in known.SURE_CONTENTS and not self._scope and self._graph.uses(*known.VALUE_NODES):
                continue  # Its owner is found instead.
            is_name = not held_by or held_by in (*self._graph.summary.naming, *known.NAME_NODES)
            field: Field = "iri" if value.is_iri else "name" if is_name and not is_held else "value"
            if field == "value" and len(value.value) > _MAX_VALUE_LENGTH:
                field = "comment"
            text = local_name(value.value) if value.is_iri else value.value[:_MAX_PROSE]
            score = round(similarity(self._text, text) * WEIGHTS[field], 3)
            if score and (field != "value" or self._request.all_attributes):
                shown = excerpt(text, self._text, MAX_LABEL)
                hit = Hit(
                    row["s"].value, "", "entity", score, (), field, shown, held_by, has_typo(self._text, text)
                )
                self.found.append(hit)


async def described(graph: Graph, hits: list[Hit]) -> list[Hit]:
    """`hits` with their labels and classes filled in."""
    iris = [hit.iri for hit in hits]
    labels = await labels_for(graph, iris)
    classes = await classes_of(graph, iris)

    def filled(hit: Hit) -> Hit:
        label = labels.get(hit.iri) or local_name(hit.iri)
        return replace(
            hit, label=label, classes=classes[hit.iri], matched="" if hit.matched == label else hit.matched
        )

    return [filled(hit) for hit in hits]


async def classes_of(graph: Graph, iris: list[str]) -> dict[str, tuple[str, ...]]:
    """The classes of each IRI, rarest first, as the rarest says the most."""
    classes: defaultdict[str, set[str]] = defaultdict(set)
    for values in values_blocks("s", iris):
        query = f"SELECT ?s ?class {{ {values} ?s {graph.summary.is_a} ?class FILTER(isIRI(?class)) }}"
        for row in await graph.records(query, "s", "class"):
            classes[row["s"].value].add(row["class"].value)
    sizes = {entry.iri: entry.count for entry in graph.summary.classes}
    return {iri: tuple(sorted(classes[iri], key=lambda name: (sizes.get(name, 0), name))) for iri in iris}


async def some_instances(graph: Graph, class_iri: str, limit: int) -> Hits:
    result = await graph.probe(
        f"SELECT DISTINCT ?s {{ ?s {graph.summary.is_a} {iri_ref(class_iri)} FILTER(isIRI(?s)) }} "
        f"LIMIT {limit}"
    )
    hits = [
        Hit(iri, "", "entity", 0.0, field="none") for iri in sorted(term.value for term in result.column("s"))
    ]
    return Hits("", await described(graph, hits), result.partial)


def _cases(text: str) -> list[str]:
    """The text as typed, and in the cases that a name usually has."""
    return list(dict.fromkeys([text, text.title(), text.capitalize()]))


def _typed_words(text: str) -> list[str]:
    return (re.findall(r"[^\W_]+", text.lower()) or [text.strip().lower()])[:_MAX_WORDS]


def _ends(word: str) -> list[str]:
    size = min(3, (len(word) - 1) // 2)
    return [word[:size], word[-size:]]


def _contains(word: str) -> str:
    return f"CONTAINS(LCASE(STR(?value)), {quoted(word)})"


def _contains_all(text: str) -> str:
    return " && ".join(map(_contains, _typed_words(text)))
