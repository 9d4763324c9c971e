"""Expanding a node in both directions, in a few requests however many links it has."""

from collections import defaultdict

from msgspec.structs import replace

from grounding.errors import BadInput
from grounding.figures import Basis
from grounding.graph import Graph
from grounding.labels import labels_for, values_blocks
from grounding.paths.blank_nodes import blank_neighbours
from grounding.paths.model import Group, Node, Value, iris_within
from grounding.paths.usage import property_usage
from grounding.results.result import Result, as_count
from grounding.sparql.values import stored_forms, string_forms
from grounding.terms import Term, iri_ref, to_ntriples

FIRST_LOOK = 300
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
    labels = await labels_for(graph, [*(t.value for t in shown if t.is_iri), *iris_within(groups)])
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
        counted = await graph.attempt(f"SELECT ?p (COUNT(DISTINCT ?v) AS ?n) {{ {pattern} }} GROUP BY ?p")
        if counted is None or counted.partial:
            basis, gap = "sampled", "the source could not count this node's links, so some may be missing"
        else:
            counts = {row["p"].value: as_count(row.get("n")) for row in counted.records("p")}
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
