"""Expanding a node in both directions, in a few requests however many links it has."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import Basis, is_opaque
from triplescope.grounding.graph import Graph, labels_for, values_blocks
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.paths import GraphContent, Group, Node, Usage, Value, iris_among, iris_within
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.statistics import ranked, target_of
from triplescope.grounding.model.terms import Term, iri_ref, to_ntriples
from triplescope.grounding.model.wikibase import IN_SUBGRAPH
from triplescope.grounding.model.wikidata_split import elsewhere
from triplescope.grounding.paths.blank_nodes import (
    MAX_MENTIONS,
    blank_neighbours,
    expressions_of,
    mentions_of,
)
from triplescope.grounding.paths.statements import is_claim, with_words, words_of_statements
from triplescope.grounding.sparql.writer import stored_forms, string_forms

SAMPLE_TRIPLES = 100
EXAMPLES = 5


async def property_usage(graph: Graph, iri: str) -> Usage:
    result = await graph.probe(
        f"SELECT DISTINCT ?s ?o ?from ?to {{ "
        f"{{ SELECT ?s ?o {{ ?s {iri_ref(iri)} ?o }} LIMIT {SAMPLE_TRIPLES} }} "
        f"OPTIONAL {{ ?s {graph.summary.is_a} ?from }} OPTIONAL {{ ?o {graph.summary.is_a} ?to }} }}"
    )
    rows = list(result.records("s", "o"))
    pairs = list(dict.fromkeys((row["s"], row["o"]) for row in rows))
    subjects = {(row["s"], row["o"], target_of(row["s"], row.get("from"))) for row in rows}
    objects = {(row["s"], row["o"], target_of(row["o"], row.get("to"))) for row in rows}
    return Usage(
        sampled=len(pairs),
        basis="sampled" if len(pairs) >= SAMPLE_TRIPLES else result.basis,
        subjects=ranked(Counter(target for _, _, target in subjects)),
        objects=ranked(Counter(target for _, _, target in objects)),
        examples=pairs[:EXAMPLES],
    )


FIRST_LOOK = 300
COUNTED_LINKS = 10_000
"""The most links counted in each direction, on a source that cannot be scanned."""
PAGE_SIZE = 50
_MAX_STATEMENTS = 500


async def expand(graph: Graph, term: Term) -> Node:
    """The links of an IRI, or the holders of a literal."""
    if term.kind not in ("uri", "literal"):
        raise BadInput("A blank node or triple term has no name to ask for. Open a node that links to it.")
    graph = graph.scanning()
    groups: list[Group] = []
    gaps: list[str] = []
    for incoming in (False, True) if term.is_iri else (True,):
        found, gap = await _one_direction(graph, term, incoming)
        groups += found
        gaps.append(gap)
    if any(group.property == IN_SUBGRAPH and not group.incoming for group in groups):
        gaps.append(elsewhere(graph.summary, "its statements are"))
    is_property = term.is_iri and any(entry.iri == term.value for entry in graph.summary.properties)
    usage = await property_usage(graph, term.value) if is_property else None
    shown = [term, *(part for example in (usage.examples if usage else ()) for part in example)]
    claims = [v for group in groups if is_claim(group.property) and not group.incoming for v in group.values]
    statements = await words_of_statements(graph, claims[:_MAX_STATEMENTS])
    groups = [replace(group, values=with_words(group.values, statements)) for group in groups]
    is_mentioned = term.is_iri and any(
        group.incoming and group.property in known.STRUCTURE for group in groups
    )
    mentions = (await mentions_of(graph, term) if is_mentioned else None) or []
    if len(mentions) >= MAX_MENTIONS:
        gaps.append(f"only {MAX_MENTIONS} of the expressions that name it are shown")
    content = await _graph_content(graph, term) if term.is_iri and graph.summary.graphs else None
    parts = [
        *shown,
        *(part for one in mentions for part in (one.owner, *one.words)),
        *(part for triple in (content.triples if content else ()) for part in triple),
    ]
    numbered = [group.property for group in groups if is_opaque(group.property)]
    labels = await labels_for(graph, [*iris_among(parts), *iris_within(groups), *numbered])
    ordered = [replace(group, values=_by_name(group.values, labels, graph)) for group in groups]
    ordered.sort(key=lambda group: _place(group, graph))
    gap = "; ".join(dict.fromkeys(filter(None, gaps)))
    return Node(term, ordered, labels, usage, gap, mentions, content)


def _place(group: Group, graph: Graph) -> tuple[object, ...]:
    """A sort key for groups: type, names, definitions and parents first, and editors' records last."""
    name = group.property
    roles = (
        graph.summary.typing,
        known.LABELS,
        known.DEFINITIONS,
        known.SYNONYMS,
        known.PARENTS,
        known.NARROWER,
    )
    rank = next((place for place, role in enumerate(roles) if name in role), len(roles))
    wikibase = known.wikibase_predicate(name)
    is_minor = name in known.EDITORIAL or bool(wikibase and wikibase.form.endswith("Normalized"))
    # A statement stands after the plain value of its property.
    order = (
        (wikibase.base, int(wikibase.id[1:]), wikibase.form != "directClaim")
        if wikibase
        else (name, 0, False)
    )
    return group.incoming, is_minor, rank, *order, name


async def _graph_content(graph: Graph, term: Term) -> GraphContent | None:
    query = f"SELECT * {{ GRAPH {iri_ref(term.value)} {{ ?s ?p ?o }} }} LIMIT {PAGE_SIZE}"
    triples = [(row["s"], row["p"], row["o"]) for row in await graph.records(query, "s", "p", "o")]
    if not triples:
        return None
    triples.sort(key=lambda triple: [part.value for part in triple])
    listed = next((entry.triples for entry in graph.summary.graphs if entry.iri == term.value), None)
    is_exact = listed is not None or len(triples) < PAGE_SIZE
    return GraphContent(triples, listed or len(triples), "exact" if is_exact else "partial")


async def holders_of(graph: Graph, text: str) -> list[Node]:
    """Reverse lookup of a value given without its datatype or language: a node for each stored form."""
    forms = " ".join(stored_forms(text, graph.summary, graph.languages, typed=True))
    stored = await graph.scanning().probe(
        f"SELECT DISTINCT ?value {{ VALUES ?value {{ {forms} }} ?s ?p ?value }}"
    )
    return [await expand(graph, value) for value in sorted(set(stored.column("value")), key=to_ntriples)]


async def next_page(graph: Graph, term: Term, group: Group) -> tuple[list[Value], dict[str, str], int | None]:
    """The values that `group` lacks from its next page, their labels, and where the page after starts."""
    offset = group.next_offset or 0
    result = await graph.probe(
        f"SELECT DISTINCT ?v {{ {_link(term, iri_ref(group.property), group.incoming)} "
        f"FILTER(!isBlank(?v)) }} LIMIT {PAGE_SIZE} OFFSET {offset}"
    )
    had = {value.term for value in group.values}
    fresh = [Value(found) for found in result.column("v") if found not in had]
    ended = not result.rows or (len(result.rows) < PAGE_SIZE and not result.partial)
    if not ended and not fresh and offset < len(had):
        return await next_page(graph, term, replace(group, next_offset=offset + len(result.rows)))
    ended = ended or (group.basis == "exact" and len(had) + len(fresh) >= group.count)
    if is_claim(group.property) and not group.incoming:
        fresh = with_words(fresh, await words_of_statements(graph, fresh))
    labels = await labels_for(graph, iris_within([replace(group, values=fresh)]))
    return _by_name(fresh, labels, graph), labels, None if ended else offset + len(result.rows)


def _link(term: Term, predicate: str, incoming: bool, other: str = "?v") -> str:
    if term.kind == "literal" and not (term.datatype or term.language):
        branches = (f"{{ {other} {predicate} {form} }}" for form in string_forms(term.value))
        return f"{{ {' UNION '.join(branches)} }}"
    node = iri_ref(term.value) if term.is_iri else to_ntriples(term)
    return f"{other} {predicate} {node} ." if incoming else f"{node} {predicate} {other} ."


async def _one_direction(graph: Graph, term: Term, incoming: bool) -> tuple[list[Group], str]:
    pattern = _link(term, "?p", incoming)
    first = await graph.probe(f"SELECT DISTINCT ?p ?v {{ {pattern} }} LIMIT {FIRST_LOOK}")
    values: defaultdict[str, dict[Term, None]] = defaultdict(dict)
    _add(values, first.records("p", "v"))
    counts = {iri: len(terms) for iri, terms in values.items()}
    basis: Basis = "exact"
    gap = ""
    if first.partial or first.row_count >= FIRST_LOOK:
        is_bounded = graph.summary.lookups_only
        links = f"{{ SELECT ?p ?v {{ {pattern} }} LIMIT {COUNTED_LINKS} }}" if is_bounded else pattern
        counted = await graph.attempt(f"SELECT ?p (COUNT(DISTINCT ?v) AS ?n) {{ {links} }} GROUP BY ?p")
        if counted and not counted.partial:
            counts |= {row["p"].value: as_count(row.get("n")) for row in counted.records("p")}
        if counted is None or counted.partial or (is_bounded and sum(counts.values()) >= COUNTED_LINKS):
            basis, gap = "sampled", "the source could not count this node's links, so some may be missing"
        else:
            small = sorted(iri for iri, count in counts.items() if len(values[iri]) < count <= PAGE_SIZE)
            for block in values_blocks("p", small):
                _add(values, await graph.records(f"SELECT DISTINCT ?p ?v {{ {block} {pattern} }}", "p", "v"))
        # A name in hundreds of languages must not lack the reader's.
        texts = (*graph.summary.naming, *known.DEFINITIONS, *known.SYNONYMS)
        cut = [iri for iri, count in counts.items() if iri in texts and len(values[iri]) < count]
        for block in values_blocks("p", () if incoming else cut):
            wanted = f"FILTER({graph.languages.condition('v')})"
            query = f"SELECT DISTINCT ?p ?v {{ {block} {pattern} {wanted} }} LIMIT {FIRST_LOOK}"
            _add(values, await graph.records(query, "p", "v"))

    has_blanks = any(value.kind == "bnode" for terms in values.values() for value in terms)
    blanks: dict[str, list[Value]] = {}
    if has_blanks:
        blanks, why = await blank_neighbours(graph, _link(term, "?p", incoming, "?top"), term, incoming)
        if not incoming:
            blanks |= await expressions_of(graph, term)
        gap = gap or why
    groups = []
    for iri, count in counts.items():
        ordered = sorted(values[iri], key=lambda value: _language_rank(value, graph))
        named = [Value(value) for value in ordered if value.kind != "bnode"][:PAGE_SIZE]
        shown = [*named, *blanks.get(iri, ())]
        more = basis != "exact" or len(shown) < count
        groups.append(Group(iri, incoming, count, basis, shown, next_offset=0 if more else None))
    return groups, gap


def _add(values: defaultdict[str, dict[Term, None]], rows: Iterable[dict[str, Term]]) -> None:
    for row in rows:
        values[row["p"].value][row["v"]] = None


def _language_rank(term: Term, graph: Graph) -> int:
    return graph.languages.rank(term.language) if term.kind == "literal" else 0


def _by_name(values: list[Value], labels: dict[str, str], graph: Graph) -> list[Value]:
    def key(value: Value) -> tuple[bool, int, bool, str]:
        term = value.term
        if term.kind == "bnode":
            return True, 0, True, ""
        name = labels.get(term.value, term.value[:200]).casefold()
        return False, _language_rank(term, graph), term.value not in labels, name

    return sorted(values, key=key)
