"""Reading the blank nodes around a named node: its nested values, lists and class expressions.

An endpoint may rename blank nodes in every reply, so they are reached by their path from the named node.
All that is known of them comes in one reply.
"""

from collections import defaultdict

from msgspec.structs import replace

from triplescope.grounding.graph import Graph
from triplescope.grounding.model.paths import Group, Mention, Value
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.structures import Part, Wording, is_expression, nested
from triplescope.grounding.model.terms import Term, iri_ref, to_ntriples
from triplescope.grounding.model.vocabularies import STRUCTURE
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE

MAX_MENTIONS = 50
_MAX_STRUCTURE_ROWS = 5_000
_SPELLING = [iri for iri in STRUCTURE if not iri.startswith(OWL + "annotated")]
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
        linked = links.get(term, {}) if depth else {}
        groups = []
        for incoming, iri in sorted(linked, key=lambda key: (key[0], key[1] != RDF_TYPE, key[1])):
            inner = _values(linked[incoming, iri], links, depth - 1, cut)
            groups.append(Group(iri, incoming, len(inner), "partial" if cut else "exact", inner))
        values.append(Value(term, groups))
    return sorted(values, key=_content)


def _content(value: Value) -> str:
    """A sort key that does not depend on blank node labels, which differ from load to load."""
    if value.term.kind != "bnode":
        return value.term.value[:200]
    return " ".join(_content(inner) for group in value.groups for inner in group.values)


class _Structures:
    """The blank nodes of one reply, whose rows bind ?s, ?q and ?o."""

    def __init__(self, result: Result) -> None:
        self.links: _Links = defaultdict(lambda: defaultdict(list))
        self._facts: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._terms: dict[str, Term] = {}
        for node, name, value in dict.fromkeys(
            (r["s"], r["q"].value, r["o"]) for r in result.records("s", "q", "o")
        ):
            self.links[node][False, name].append(value)
            self._terms[to_ntriples(value)] = value
            self._facts[to_ntriples(node)].append((name, to_ntriples(value)))

    def words(self, top: Term) -> list[Part]:
        """The node in words if it is a list or a class expression; otherwise empty."""
        whole = nested(to_ntriples(top), self._facts, set())
        return Wording(self._terms.__getitem__).of(whole) if whole.items or is_expression(whole) else []


def _spelling(graph: Graph) -> str:
    """A step along any property that spells out a list or a class expression; empty if the graph has none."""
    used = "|".join(iri_ref(iri) for iri in _SPELLING if graph.uses(iri))
    return used and f"({used})"


async def _structures(graph: Graph, columns: str, tops: str) -> Result | None:
    within = (
        f"{{ {tops} ?top ?q ?o BIND(?top AS ?s) }} UNION {{ {tops} ?top {_spelling(graph)}+ ?s . ?s ?q ?o }}"
    )
    result = await graph.attempt(
        f"SELECT DISTINCT {columns} ?top ?s ?q ?o {{ {within} FILTER(isBlank(?s)) }} LIMIT "
        f"{_MAX_STRUCTURE_ROWS}"
    )
    return result if result and not result.partial and result.row_count < _MAX_STRUCTURE_ROWS else None


async def expressions_of(graph: Graph, term: Term) -> dict[str, list[Value]]:
    """By property, the node's blank values, if any of them is a list or a class expression."""
    tops = f"{iri_ref(term.value)} ?p ?top FILTER(isBlank(?top))"
    if not _spelling(graph) or (result := await _structures(graph, "?p", tops)) is None:
        return {}
    found, structures = defaultdict[str, list[Term]](list), _Structures(result)
    for row in result.records("p", "top"):
        found[row["p"].value].append(row["top"])
    worded = {
        name: [
            replace(v, words=structures.words(v.term))
            for v in _values(terms, structures.links, MAX_DEPTH, False)
        ]
        for name, terms in found.items()
    }
    return {name: values for name, values in worded.items() if any(value.words for value in values)}


async def mentions_of(graph: Graph, term: Term) -> list[Mention] | None:
    """The lists and class expressions of other nodes that name this one. None if they could not be read."""
    tops = (
        f"{{ SELECT DISTINCT ?owner ?p ?top {{ ?top {_spelling(graph)}+ {iri_ref(term.value)} . "
        "?owner ?p ?top "
        f"FILTER(isIRI(?owner) && isBlank(?top)) }} LIMIT {MAX_MENTIONS} }}"
    )
    if not _spelling(graph):
        return []
    if (result := await _structures(graph, "?owner ?p", tops)) is None:
        return None
    structures = _Structures(result)
    found = dict.fromkeys(
        (row["owner"], row["p"].value, row["top"]) for row in result.records("owner", "p", "top")
    )
    mentions = [Mention(owner, name, words) for owner, name, top in found if (words := structures.words(top))]
    # A path may pass through a named class, and end in an expression that does not itself name the node.
    return sorted(
        (one for one in mentions if term in one.words), key=lambda one: (one.owner.value, str(one.words))
    )
