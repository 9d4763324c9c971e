"""Turns a query's syntax tree into the patterns to fetch, and picks the filters that can go with them.

The whole query is evaluated again locally, so sending a filter only saves rows.
"""

import re
from dataclasses import dataclass, replace
from itertools import count

from triplescope.grounding.federation.algebra import (
    END,
    HIDDEN,
    MARK,
    START,
    Bind,
    Element,
    Fixed,
    GraphNames,
    GroupPattern,
    PathPattern,
    Pattern,
    PropertyPath,
    SentFilter,
    Service,
    SideGroup,
    Slot,
    Subquery,
    Union,
    ValuesClause,
)
from triplescope.grounding.federation.bindings import is_matched_as_written
from triplescope.grounding.model.terms import Term, is_writable_iri, to_ntriples
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.sparql.tree import (
    Edit,
    Node,
    Parsed,
    Select,
    certainly_bound,
    conjuncts,
    edited,
    in_scope,
)

_TESTS = ("EXISTS", "NOT EXISTS")
_UNREPEATABLE = frozenset({*_TESTS, "RAND", "NOW", "UUID", "STRUUID", "BNODE"})


@dataclass(frozen=True)
class _Place:
    """Where in the query a pattern stands."""

    graph: Slot | None = None
    is_in_test: bool = False
    fixed: Fixed = ()
    conditions: tuple[SentFilter, ...] = ()
    """The filters of the enclosing groups that cannot match without this pattern."""

    @property
    def unfiltered(self) -> "_Place":
        return _Place(self.graph, self.is_in_test)


def compile_query(parsed: Parsed) -> Subquery:
    assert parsed.query is not None
    return _Compiler(parsed).subquery(parsed.query, _Place())


class _Compiler:
    def __init__(self, parsed: Parsed) -> None:
        assert parsed.query is not None
        self._parsed = parsed
        self._numbers = count(1)
        self._dataset = parsed.query.dataset
        self._default_graphs = tuple(
            part.args[0].term for part in self._dataset if part.op == "FROM" and part.args[0].term
        )

    def subquery(self, node: Select, place: _Place) -> Subquery:
        stands_alone = place.graph is None and not place.is_in_test and not self._dataset
        # The graph's variable is not the subquery's, even if it has one of that name.
        inner = _Place(HIDDEN if isinstance(place.graph, str) else place.graph, place.is_in_test)
        where = self._group(node.where, inner) if node.where else GroupPattern()
        is_grouped = bool(node.group_by or node.having or node.aggregates())
        shared = [part.name for part in node.projection if part.op == "var"]
        shared = shared if node.projection else in_scope(node.where)
        if is_grouped:
            shared = [key.name for key in node.group_by if key.op == "var" and key.name in shared]
        elif node.values:
            where = GroupPattern([self._values(node.values), where])
        parts = (*node.projection, *node.group_by, *node.having, *node.order_by)
        tests = [test for part in parts for test in self._tests(part, inner)]
        return Subquery(node, where, shared, is_grouped, tests, stands_alone)

    def _group(self, node: Node, place: _Place) -> GroupPattern:
        group = GroupPattern()
        for expression in (element.args[0] for element in node.args if element.op == "FILTER"):
            group.tests += self._tests(expression, place)
            for part in conjuncts(expression):
                if permitted := permitted_values(part):
                    place = replace(place, fixed=(*place.fixed, (permitted[0], tuple(permitted[1]))))
                elif condition := condition_of(part, self._parsed.text):
                    place = replace(place, conditions=(*place.conditions, condition))
        for element in node.args:
            if element.op == "triple":
                subject, verb, value = element.args
                found = self._triple(subject, verb, value, place)
                group.statements.append((element, found))
                group.elements += found
            else:
                group.elements += self._element(element, place)
        return group

    def _element(self, node: Node, place: _Place) -> list[Element]:
        if isinstance(node, Select):
            return [self.subquery(node, place)]
        match node.op:
            case "group":
                return [self._group(node, place)]
            case "UNION":
                return [Union([self._group(branch, place) for branch in node.args])]
            case "OPTIONAL" | "MINUS":
                return [SideGroup(self._group(node.args[0], place.unfiltered), node.op == "OPTIONAL")]
            case "GRAPH":
                graph = self._slot(node.args[0])
                inner = self._group(node.args[1], replace(place, graph=graph))
                is_used = any(isinstance(element, Pattern) for element in inner.elements)
                return [inner] if is_used else [GraphNames(graph), inner]
            case "BIND":
                return self._bind(node.args[0], node.args[1], place)
            case "VALUES":
                return [self._values(node)]
            case "SERVICE":
                return [self._service(node)]
        return []

    def _tests(self, expression: Node, place: _Place) -> list[GroupPattern]:
        found = [node for node in expression.walk(skip=["group"]) if node.op in _TESTS]
        return [self._group(node.args[0], _Place(place.graph, is_in_test=True)) for node in found]

    def _bind(self, expression: Node, variable: Node, place: _Place) -> list[Element]:
        if any(node.op in _UNREPEATABLE for node in expression.walk()):
            return [SideGroup(test) for test in self._tests(expression, place)]
        if expression.term:
            return [ValuesClause({variable.name: [expression.term]})]
        return [Bind(variable.name, expression.variables(), self._parsed.text_of(expression))]

    def _values(self, node: Node) -> ValuesClause:
        columns = {part.args[0].name: [v.term for v in part.args[1:] if v.term] for part in node.args}
        return ValuesClause({name: terms for name, terms in columns.items() if len(terms) == int(node.name)})

    def _service(self, node: Node) -> Service:
        target, body = node.args
        is_anchored = any(
            part.op == "VALUES"
            or (isinstance(part, Select) and part.limit is not None)
            or (part.op == "triple" and (part.args[0].term or _names_a_value(part)))
            for part in body.walk(skip=["OPTIONAL", "MINUS", "FILTER"])
        )
        return Service(
            node,
            self._slot(target),
            self._parsed.text_of(body),
            in_scope(body),
            certainly_bound(body),
            is_anchored,
            is_silent=node.name == "SILENT",
        )

    def _triple(self, start: Node, verb: Node, end: Node, place: _Place) -> list[Pattern | PathPattern]:
        if verb.op == "path^":
            return self._triple(end, verb.args[0], start, place)
        if verb.op == "path/":
            stops = [start, *(Node("blank", 0, 0, name=self._hidden()) for _ in verb.args[1:]), end]
            steps = zip(stops, verb.args, stops[1:], strict=False)
            return [found for step in steps for found in self._triple(*step, place)]
        written = " ".join(map(self._written, (start, verb, end)))
        if verb.op.startswith("path"):
            path = self._path(verb, place, is_inverse=False)
            return [PathPattern(self._slot(start), path, self._slot(end), self._graph(place)[0], written)]
        graph, fixed = self._graph(place)
        slots, conditions = [], []
        for slot in map(self._slot, (start, verb, end)):
            if isinstance(slot, Term) and not (slot.is_iri and is_matched_as_written(slot)):
                # Asking for the stored term keeps an engine that matches by value from inventing a triple.
                name = self._hidden()
                if is_matched_as_written(slot):
                    fixed[name] = (slot,)
                elif not slot.is_iri:
                    conditions.append(equal_to(name, slot))
                slot = name
            slots.append(slot)
        names = {slot for slot in (*slots, graph) if isinstance(slot, str)}
        fixed |= {name: terms for name, terms in place.fixed if name in names}
        conditions += (each for each in place.conditions if names.issuperset(each.variables))
        return [
            Pattern(slots[0], slots[1], slots[2], graph, tuple(fixed.items()), tuple(conditions), written)
        ]

    def _graph(self, place: _Place) -> tuple[Slot | None, dict[str, tuple[Term, ...]]]:
        if place.graph is None and self._default_graphs:
            name = self._hidden()
            return name, {name: self._default_graphs}
        return self._hidden() if place.graph == HIDDEN else place.graph, {}

    def _path(self, node: Node, place: _Place, *, is_inverse: bool) -> PropertyPath:
        if node.op == "path^":
            return self._path(node.args[0], place, is_inverse=not is_inverse)
        if node.op == "path!":
            ways = {is_inverse, not is_inverse} if "^" in self._parsed.text_of(node) else {is_inverse}
            return PropertyPath(
                "|", tuple(self._edge(self._hidden(), node, place, way) for way in sorted(ways))
            )
        if node.op == "iri":
            return self._edge(self._slot(node), node, place, is_inverse)
        parts = [self._path(part, place, is_inverse=is_inverse) for part in node.args]
        return PropertyPath(node.op.removeprefix("path"), tuple(parts[::-1] if is_inverse else parts))

    def _edge(self, predicate: Slot, node: Node, place: _Place, is_inverse: bool) -> PropertyPath:
        subject, value = (END, START) if is_inverse else (START, END)
        graph, fixed = self._graph(_Place(HIDDEN) if isinstance(place.graph, str) else place)
        written = f"[] {self._written(node)} []"
        return PropertyPath(
            "edge", edge=Pattern(subject, predicate, value, graph, tuple(fixed.items()), (), written)
        )

    def _slot(self, node: Node) -> Slot:
        return node.term or (node.name if node.op == "var" else f"{HIDDEN}_{node.name}")

    def _written(self, node: Node) -> str:
        if node.op == "blank":
            return "_:" + node.name.replace(HIDDEN, "n")
        return self._parsed.text_of(node) or f"<{node.iri}>"

    def _hidden(self) -> str:
        return f"{HIDDEN}h{next(self._numbers)}"


def _names_a_value(triple: Node) -> bool:
    return triple.args[2].term is not None and triple.args[1].iri != RDF_TYPE


# Their value depends on more than their arguments, or engines lack them.
_NOT_SENT = _UNREPEATABLE | {"IRI", "URI", "call"}
_REWRITTEN = ("+", "-", "*", "/", "REGEX", "REPLACE")
_KIND_TESTS = ("ISIRI", "ISURI", "ISBLANK", "ISLITERAL")
_TEXT_TESTS = ("CONTAINS", "STRSTARTS", "STRENDS", "LANGMATCHES")
_TEXT_FUNCTIONS = ("STR", "LANG", "LCASE", "UCASE")
_ORDERED_TYPES = (XSD + "date", XSD + "dateTime")
_PLAIN_REGEX = re.compile(r"[\w ^$.*+?|()\[\]/:#@-]*", re.ASCII)
MAX_FIXED = 100


def permitted_values(expression: Node) -> tuple[str, list[Term]] | None:
    """If a filter only lists the IRIs or strings that one variable may be: its name, and those."""
    names, terms, waiting = set(), [], [expression]
    while waiting:
        node = waiting.pop()
        if node.op == "||":
            waiting += node.args
            continue
        if node.op not in ("=", "IN", "SAMETERM"):
            return None
        variable, *values = node.args if node.op == "IN" or node.args[0].op == "var" else node.args[::-1]
        found = [value.term for value in values if value.term and not value.term.datatype]
        if variable.op != "var" or len(found) < len(values):
            return None
        names.add(variable.name)
        terms += found
    fits = len(names) == 1 and 0 < len(terms) <= MAX_FIXED and all(map(is_matched_as_written, terms))
    return (names.pop(), terms) if fits else None


def condition_of(expression: Node, text: str) -> SentFilter | None:
    nodes = list(expression.walk(skip=["literal"]))
    if any(node.op in _NOT_SENT or (node.op == "iri" and not is_writable_iri(node.iri)) for node in nodes):
        return None
    edits = [
        Edit(node.start, node.end, to_ntriples(node.term) if node.term else f"{MARK}{node.name}{MARK}")
        for node in nodes
        if node.op in ("var", "iri", "literal")
    ]
    shifted = [Edit(e.start - expression.start, e.end - expression.start, f" {e.text} ") for e in edits]
    written = edited(text[expression.start : expression.end].replace(MARK, " "), shifted)
    is_portable = len(nodes) < 200 and _is_portable(expression)
    condition = SentFilter(f"{written}\n", is_portable, any(node.op in _REWRITTEN for node in nodes))
    return condition if condition.variables else None


def equal_to(name: str, term: Term) -> SentFilter:
    """A condition that the variable equals the term, however its value is spelt."""
    variable, value = f"{MARK}{name}{MARK}", to_ntriples(term)
    is_odd = term.datatype in (XSD + "double", XSD + "float") and term.value == "NaN"
    return SentFilter(f"sameTerm({variable}, {value})" if is_odd else f"{variable} = {value}", not is_odd)


def _is_portable(node: Node) -> bool:
    """Whether every engine finds it true where Oxigraph does."""
    first = node.args[0] if node.args else node
    if node.op in ("&&", "||"):
        return all(map(_is_portable, node.args))
    if node.op in _KIND_TESTS:
        return first.op == "var"
    if node.op == "!":
        return first.op in _KIND_TESTS and _is_portable(first)
    if node.op in _TEXT_TESTS:
        return _is_text(first) and _is_ascii(node.args[1])
    if node.op == "REGEX":
        expression, flags = [*(part.term.value if part.term else "\\" for part in node.args[1:]), ""][:2]
        return _is_text(first) and bool(_PLAIN_REGEX.fullmatch(expression)) and flags in ("", "i")
    return node.op in ("=", "<", ">", "<=", ">=") and (
        _compares(node.op, *node.args) or _compares(node.op, *reversed(node.args))
    )


def _compares(op: str, value: Node, constant: Node) -> bool:
    if constant.term is None:
        return False
    if constant.term.is_number or constant.term.datatype in _ORDERED_TYPES:
        return value.op == "var" or (value.op == "STRLEN" and _is_text(value.args[0]))
    # Not a bare variable: Virtuoso tells a string with a datatype from one without.
    return op == "=" and value.op in ("STR", "LANG") and _is_text(value) and _is_ascii(constant)


def _is_text(node: Node) -> bool:
    return node.op == "var" or (node.op in _TEXT_FUNCTIONS and _is_text(node.args[0]))


def _is_ascii(node: Node) -> bool:
    term = node.term
    return node.op == "literal" and term is not None and not term.datatype and term.value.isascii()
