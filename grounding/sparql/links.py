"""A query's patterns as single links between nodes, and the classes that each end of a link can have."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import to_ntriples
from triplescope.grounding.model.vocabularies import SUBCLASS_OF
from triplescope.grounding.model.wikibase import HINT
from triplescope.grounding.sparql.expression_parser import COMPARISONS
from triplescope.grounding.sparql.tree import Node, Select

# A kind is a class's IRI, or one of these.
UNTYPED, LITERAL = "", "literal"


class Link(NamedTuple):
    """One step of a triple, pointing as the data would. A path's inner nodes are made-up blank nodes."""

    subject: Node
    predicate: Node
    object: Node
    triple: Node
    step: Node
    """The predicate as written, with its `^` if it has one."""


class FilterComparison(NamedTuple):
    """A variable set against a constant: by an operator, by IN, or by VALUES (as `VALUES`)."""

    variable: Node
    op: str
    constant: Node


@dataclass
class Scope:
    """Patterns that must match together: a query, or one OPTIONAL, MINUS, UNION or EXISTS in it."""

    query: Select
    kind: str
    """`query`, or what it stands in: `UNION`, `OPTIONAL`, `MINUS`, `EXISTS` or `NOT EXISTS`."""
    outer: "Scope | None"
    local_links: list[Link] = field(default_factory=list)
    expressions: list[Node] = field(default_factory=list)
    comparisons: list[FilterComparison] = field(default_factory=list)

    @property
    def links(self) -> list[Link]:
        """The scope's own links, after those of the scopes around it."""
        return [*(self.outer.links if self.outer else ()), *self.local_links]

    @property
    def expression_nodes(self) -> list[Node]:
        """Every node of its expressions, without the patterns inside an EXISTS."""
        return [node for expression in self.expressions for node in expression.walk(skip=["group"])]

    @property
    def may_fail(self) -> bool:
        """Whether the query makes sense even if this scope matches nothing."""
        return self.kind not in ("query", "EXISTS")


def key_of(node: Node) -> str:
    """A SPARQL term that is the same for every mention of one variable, blank node or constant."""
    if node.op in ("var", "blank"):
        return (
            f"?{node.name}"
            if node.op == "var"
            else "?_" + "".join(c if c.isalnum() else "_" for c in node.name)
        )
    return to_ntriples(node.term) if node.term else f"?_at{node.start}"


def scopes_of(query: Select) -> list[Scope]:
    """Every scope of a query and its subqueries. SERVICE clauses are left out."""
    found = [scope := Scope(query, "query", None)]
    for part in filter(None, (query.where, query.values)):
        _read(part, scope, found)
    for part in (*query.projection, *query.having, *query.order_by):
        _read_expression(part, scope, found)
    return found


def _read(node: Node, scope: Scope, found: list[Scope]) -> None:
    if isinstance(node, Select):
        found += scopes_of(node)
    elif node.op == "triple" and not node.args[0].iri.startswith(HINT):
        scope.local_links += _steps(node)
    elif node.op in ("group", "GRAPH", "LATERAL", "VALUES"):
        for part in node.args:
            _read(part, scope, found)
    elif node.op in ("OPTIONAL", "MINUS", "UNION", "EXISTS", "NOT EXISTS"):
        for group in node.args:
            found.append(inner := Scope(scope.query, node.op, scope))
            _read(group, inner, found)
    elif node.op in ("FILTER", "BIND"):
        _read_expression(node.args[0], scope, found)
    elif node.op == "column":
        scope.comparisons += (
            FilterComparison(node.args[0], "VALUES", value) for value in node.args[1:] if value.term
        )


def _read_expression(expression: Node, scope: Scope, found: list[Scope]) -> None:
    scope.expressions.append(expression)
    for node in expression.walk(skip=["group"]):
        scope.comparisons += _comparisons(node)
        if node.op in ("EXISTS", "NOT EXISTS"):
            _read(node, scope, found)


def _steps(triple: Node) -> Iterator[Link]:
    subject, path, value = triple.args
    steps = path.args if path.op == "path/" else [path]
    stops = [
        subject,
        *(Node("blank", s.end, s.end, name=f"#{s.end}/{value.start}") for s in steps[:-1]),
        value,
    ]
    for step, here, there in zip(steps, stops, stops[1:], strict=False):
        if step.op == "path^" and step.args[0].op == "iri":
            yield Link(there, step.args[0], here, triple, step)
        else:
            yield Link(here, step, there, triple, step)


def _comparisons(node: Node) -> Iterator[FilterComparison]:
    if node.op in (*COMPARISONS, "IN", "NOT IN", "SAMETERM") and node.args:
        first, *others = node.args
        for a, b in ((a, b) for other in others for a, b in ((first, other), (other, first))):
            # The least or greatest of a variable is of the same kind as the variable.
            variable = a.args[0] if a.op in ("MIN", "MAX", "SAMPLE") else a
            if variable.op == "var" and b.term:
                yield FilterComparison(
                    variable, {"IN": "=", "NOT IN": "!=", "SAMETERM": "VALUES"}.get(node.op, node.op), b
                )


def climbs_classes(link: Link) -> bool:
    """Whether the link is `rdfs:subClassOf*` with a named class as its object."""
    path = link.predicate
    return path.op == "path*" and path.args[0].iri in SUBCLASS_OF and bool(link.object.iri)


class Kinds:
    """The classes that occur as the subject and as the object of each property, from the summary."""

    def __init__(self, summary: Summary) -> None:
        self.typing = summary.typing
        self.classes = {entry.iri for entry in summary.classes}
        self._families = summary.families()
        self.subjects: defaultdict[str, set[str]] = defaultdict(set)
        self.objects: defaultdict[str, set[str]] = defaultdict(set)
        self.datatypes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.joins: Counter[tuple[str, str, str]] = Counter()
        """Triples, by the subject's kind, the property and the object's kind."""
        entries = (*summary.classes, *summary.untyped)
        for entry in entries:
            for use in entry.properties or ():
                self.subjects[use.iri].add(entry.iri)
                for target in use.targets:
                    kind = LITERAL if target.kind == "datatype" else target.iri
                    self.objects[use.iri].add(kind)
                    self.joins[entry.iri, use.iri, kind] += target.count
                    if kind == LITERAL:
                        self.datatypes[use.iri][target.iri] += target.count
        bases = {summary.basis, *(use.basis for entry in entries for use in entry.properties or ())}
        bases |= {entry.basis for entry in (*entries, *summary.properties)}
        self.is_exact = summary.finished and not summary.notes and bases == {"exact"}

    def demands(
        self, links: Iterable[Link], known: Mapping[str, set[str]]
    ) -> defaultdict[str, list[set[str]]]:
        """For each node, the kinds that each of its links allows. `known` has the kinds of constants."""
        found: defaultdict[str, list[set[str]]] = defaultdict(list)
        stated: defaultdict[str, set[str]] = defaultdict(set)
        links = list(links)
        climbing = filter(climbs_classes, links)
        families = {key_of(k.subject): set(self._families.get(k.object.iri, ())) for k in climbing}
        for link in links:
            subject, predicate, value = key_of(link.subject), link.predicate.iri, key_of(link.object)
            if predicate in self.typing:
                # A node may have several classes, and any one of them shows all its properties.
                stated[subject] |= families.get(value, {link.object.iri}) & self.classes
            elif predicate in self.subjects:
                found[subject].append(self.subjects[predicate])
                found[value].append(self.objects[predicate])
        for key in {*found, *stated}:
            found[key] += filter(None, [stated.get(key, set()) | known.get(key, set())])
        return found


def best_kinds(demands: Iterable[set[str]]) -> tuple[set[str], int]:
    """The kinds that meet the most demands, and how many they leave unmet."""
    demands = list(demands)
    met = Counter(kind for allowed in demands for kind in allowed)
    most = max(met.values(), default=0)
    return {kind for kind, count in met.items() if count == most}, len(demands) - most
