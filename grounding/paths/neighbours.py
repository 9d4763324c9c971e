"""Expanding a node in both directions, in a few requests however many links it has."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import Basis
from triplescope.grounding.graph import Graph, labels_for, values_blocks
from triplescope.grounding.model.paths import Group, Node, Usage, Value, iris_within
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.statistics import ranked, target_of
from triplescope.grounding.model.terms import Term, iri_ref, to_ntriples
from triplescope.grounding.model.vocabularies import wikibase_predicate
from triplescope.grounding.model.vocabulary import RDF_TYPE
from triplescope.grounding.sparql.writer import stored_forms, string_forms

# Reading the blank nodes around a named node.
#
# An endpoint may rename blank nodes in every reply, so they are reached by their path from the named
# node, and all that is known of them comes in one reply.


MAX_DEPTH = 3
MAX_ROWS = 900

_Links = dict[Term, dict[tuple[bool, str], list[Term]]]


async def blank_neighbours(
    graph: Graph, link: str, anchor: Term, incoming: bool
) -> tuple[dict[str, list[Value]], str]:
    """By property, the blank nodes that `link` binds to ?top; and why some are missing, if they are."""
    branches = [f"{link} FILTER(isBlank(?top)) OPTIONAL {{ ?top ?q ?o }}"]
    for depth in range(2, MAX_DEPTH + 1):
        nodes = ["?top", *(f"?b{n}" for n in range(2, depth)), "?s"]
        chain = " ".join(f"{nodes[n]} ?q{n} {nodes[n + 1]} ." for n in range(depth - 1))
        branches.append(f"{link} {chain} ?s ?q ?o FILTER({' && '.join(f'isBlank({n})' for n in nodes)})")
    if incoming:
        branches.append(f"{link} ?owner ?q ?top FILTER(isBlank(?top))")
    union = " UNION ".join(f"{{ {branch} }}" for branch in branches)
    result = await graph.attempt(f"SELECT DISTINCT ?p ?top ?s ?q ?o ?owner {{ {union} }} LIMIT {MAX_ROWS}")
    if result is None:
        return {}, "the source would not describe this node's blank neighbours"

    tops: defaultdict[str, dict[Term, None]] = defaultdict(dict)
    links: _Links = defaultdict(lambda: defaultdict(list))
    for row in result.records("p", "top"):
        tops[row["p"].value][row["top"]] = None
        other = row.get("o") or row.get("owner")
        leads_back = incoming and "s" not in row and other == anchor and row.get("q") == row["p"]
        if other and "q" in row and not leads_back:
            links[row.get("s", row["top"])]["owner" in row, row["q"].value].append(other)
    cut = bool(result.partial) or result.row_count >= MAX_ROWS
    values = {iri: _values(list(terms), links, MAX_DEPTH, cut) for iri, terms in tops.items()}
    return values, "only some of this node's blank neighbours were read; query for the rest" if cut else ""


def _values(terms: list[Term], links: _Links, depth: int, cut: bool) -> list[Value]:
    values = []
    for term in dict.fromkeys(terms):
        own = links.get(term, {}) if depth else {}
        groups = [
            Group(iri, incoming, len(inner), "partial" if cut else "exact", inner)
            for incoming, iri in sorted(own, key=lambda key: (key[0], key[1] != RDF_TYPE, key[1]))
            for inner in [_values(own[incoming, iri], links, depth - 1, cut)]
        ]
        values.append(Value(term, groups))
    return sorted(values, key=_content)


def _content(value: Value) -> str:
    """A sort key that does not depend on blank node labels, which differ from load to load."""
    if value.term.kind != "bnode":
        return value.term.value[:200]
    return " ".join(_content(inner) for group in value.groups for inner in group.values)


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
"""In each direction, on a source that cannot be scanned."""
PAGE_SIZE = 50


async def expand(graph: Graph, term: Term) -> Node:
    """The links of an IRI, or the holders of a literal."""
    if term.kind not in ("uri", "literal"):
        raise BadInput("A blank node or triple term has no name to ask for. Open a node that links to it.")
    groups: list[Group] = []
    gaps: list[str] = []
    for incoming in (False, True) if term.is_iri else (True,):
        found, gap = await _one_direction(graph, term, incoming)
        groups += found
        gaps.append(gap)
    is_property = term.is_iri and any(entry.iri == term.value for entry in graph.summary.properties)
    usage = await property_usage(graph, term.value) if is_property else None
    shown = [term, *(part for example in (usage.examples if usage else ()) for part in example)]
    numbered = [group.property for group in groups if wikibase_predicate(group.property)]
    labels = await labels_for(graph, [*(t.value for t in shown if t.is_iri), *iris_within(groups), *numbered])
    ordered = [replace(group, values=_by_name(group.values, labels)) for group in groups]
    ordered.sort(
        key=lambda group: (group.incoming, group.property not in graph.summary.typing, group.property)
    )
    return Node(term, ordered, labels, usage, "; ".join(dict.fromkeys(filter(None, gaps))))


async def holders_of(graph: Graph, text: str) -> list[Node]:
    """Reverse lookup of a value given without its datatype or language: a node for each stored form."""
    forms = " ".join(stored_forms(text, graph.summary, typed=True))
    stored = await graph.probe(f"SELECT DISTINCT ?value {{ VALUES ?value {{ {forms} }} ?s ?p ?value }}")
    return [await expand(graph, value) for value in sorted(set(stored.column("value")), key=to_ntriples)]


async def next_page(graph: Graph, term: Term, group: Group) -> tuple[list[Value], dict[str, str], int | None]:
    """The values that `group` lacks from its next page, their labels, and where the page after starts."""
    offset = group.next_offset or 0
    result = await graph.probe(
        f"SELECT DISTINCT ?v {{ {_link(term, iri_ref(group.property), group.incoming)} "
        f"FILTER(!isBlank(?v)) }} LIMIT {PAGE_SIZE} OFFSET {offset}"
    )
    known = {value.term for value in group.values}
    fresh = [Value(found) for found in result.column("v") if found not in known]
    ended = not result.rows or (len(result.rows) < PAGE_SIZE and not result.partial)
    if not ended and not fresh and offset < len(known):
        return await next_page(graph, term, replace(group, next_offset=offset + len(result.rows)))
    ended = ended or (group.basis == "exact" and len(known) + len(fresh) >= group.count)
    labels = await labels_for(graph, (value.term.value for value in fresh if value.term.is_iri))
    return _by_name(fresh, labels), labels, None if ended else offset + len(result.rows)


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
    _add(values, first)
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
                _add(values, await graph.attempt(f"SELECT DISTINCT ?p ?v {{ {block} {pattern} }}"))

    has_blanks = any(value.kind == "bnode" for terms in values.values() for value in terms)
    blanks: dict[str, list[Value]] = {}
    if has_blanks:
        blanks, cut = await blank_neighbours(graph, _link(term, "?p", incoming, "?top"), term, incoming)
        gap = gap or cut
    groups = []
    for iri, count in counts.items():
        named = [Value(value) for value in values[iri] if value.kind != "bnode"][:PAGE_SIZE]
        shown = [*named, *blanks.get(iri, ())]
        more = basis != "exact" or len(shown) < count
        groups.append(Group(iri, incoming, count, basis, shown, next_offset=0 if more else None))
    return groups, gap


def _add(values: defaultdict[str, dict[Term, None]], result: Result | None) -> None:
    for row in result.records("p", "v") if result else ():
        values[row["p"].value][row["v"]] = None


def _by_name(values: list[Value], labels: dict[str, str]) -> list[Value]:
    def key(value: Value) -> tuple[bool, bool, str]:
        term = value.term
        if term.kind == "bnode":
            return True, True, ""
        return False, term.value not in labels, labels.get(term.value, term.value[:200]).casefold()

    return sorted(values, key=key)
