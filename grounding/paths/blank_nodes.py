"""Reading the blank nodes around a named node.

An endpoint may rename blank nodes in every reply, so they are reached by their path from the named
node, and all that is known of them comes in one reply.
"""

from collections import defaultdict

from grounding.graph import Graph
from grounding.paths.model import Group, Value
from grounding.terms import Term
from grounding.vocabulary import RDF_TYPE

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
