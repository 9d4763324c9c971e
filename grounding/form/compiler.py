"""Writing a form as SPARQL: its joins, casts, DISTINCT and OPTIONAL."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import words
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.joins import Joins, Node
from triplescope.grounding.form.question import name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    AllOf,
    Ambiguous,
    AnyOf,
    Arithmetic,
    Compare,
    Condition,
    Constant,
    Expression,
    Form,
    Match,
    Not,
    Present,
    Ref,
    parts_of,
    rewritten,
)
from triplescope.grounding.form.view import Field, FormClass
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.annotations import SUBCLASS_OF
from triplescope.grounding.model.terms import Term, quoted
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.sparql.writer import QueryWriter, with_declarations

Pick = Callable[[Sequence[float]], int]
_FEW_KINDS = 3
_AGGREGATE_NOUNS = {"COUNT": "count", "SUM": "total", "AVG": "average", "MIN": "min", "MAX": "max"}
_RESULT_NOUNS = {"+": "sum", "-": "difference", "*": "product", "/": "ratio"}


class Compiled(NamedTuple):
    sparql: str
    warnings: list[str]
    joined: frozenset[str]
    """The words of the classes and links that its joins lead through."""


def compile_form(graph: Graph, choices: Choices, form: Form, pick: Pick) -> Compiled:
    """`pick` decides, by cost, wherever there are several ways."""
    shared = _Shared(graph, choices, pick, QueryWriter(graph.summary, graph.prefixes))

    def decided(part: object) -> object:
        if not isinstance(part, Ambiguous):
            return part
        chosen = part.alternatives[pick([option.cost for option in part.alternatives])]
        shared.warnings += [chosen.warning] if chosen.warning else []
        return chosen.condition

    totals = [total for total in parts_of(form, Aggregate, nested=True) if total.function != "COUNT"]
    tops = [key.by for own in parts_of(form, Form, nested=True) if own.limit for key in own.order]
    measured = (*parts_of(tuple(totals), Ref), *(by for by in tops if isinstance(by, Ref)))
    shared.numbers_only = {ref.field for ref in measured if ref.field and ref.field.has_strays}
    lines = _Query(shared, rewritten(form, decided)).lines()
    sparql = with_declarations("\n".join(lines), graph.prefixes)
    return Compiled(sparql, list(dict.fromkeys(shared.warnings)), frozenset(shared.joined))


@dataclass
class _Shared:
    """What a query and those within it have in common."""

    graph: Graph
    choices: Choices
    pick: Pick
    writer: QueryWriter
    warnings: list[str] = field(default_factory=list)
    variables: set[str] = field(default_factory=set)
    joined: set[str] = field(default_factory=set)
    numbers_only: set[Field] = field(default_factory=set)
    """Text among their values would sort above every number, and spoil a sum."""

    def variable(self, *nouns: str) -> str:
        parts = [word for noun in nouns for word in words(noun)]
        parts = [word for n, word in enumerate(parts) if word not in ("has", "ref") and word not in parts[:n]]
        name = re.sub(r"[^a-z0-9_]", "", "_".join(parts)) or "value"
        fresh = next(
            new for n in range(1, 999) if (new := f"?{name}{n if n > 1 else ''}") not in self.variables
        )
        self.variables.add(fresh)
        return fresh


def _indented(opening: str, lines: Sequence[str], closing: str = "}") -> list[str]:
    if len(lines) == 1:
        return [f"{opening} {lines[0].removesuffix(' .')} {closing}"]
    return [opening, *(f"  {line}" for line in lines), closing]


class _Group:
    """One group of patterns. It sees the variables in `bound`, and adds the patterns for any others."""

    def __init__(self, shared: _Shared, joins: Joins, bound: dict[object, str] | None = None) -> None:
        self._shared, self._joins, self._write = shared, joins, shared.writer.iri
        self._is_nested = bound is not None
        self.bound = dict(bound or {})
        self.patterns: list[str] = []
        self.filters: list[str] = []

    @property
    def lines(self) -> list[str]:
        return [*self.patterns, *self.filters]

    def within(self, bound: dict[object, str] | None = None) -> "_Group":
        return _Group(self._shared, self._joins, self.bound if bound is None else bound)

    def node(self, node: Node) -> str:
        if node in self.bound:
            return self.bound[node]
        parent = self.node(node.parent) if node.parent else ""
        own = self.bound[node] = self._shared.variable(node.noun)
        related = (entry.name for entry in self._shared.choices.view.classes if entry.members & node.members)
        names = (*related, node.edge.field.name if node.edge else "")
        self._shared.joined.update(word for name in names for word in name_words(name))
        if node.edge:
            link, (subject, target) = (
                node.edge.field,
                (own, parent) if node.edge.is_inverse else (parent, own),
            )
            if link.key:
                key = self._shared.variable(link.name)
                self.patterns += [
                    f"{subject} {self._write(link.iri)} {key} .",
                    f"{target} {self._write(link.key[1].iri)} {key} .",
                ]
            else:
                self.patterns.append(
                    f"{subject} {self._write(link.iri)}{'+' * node.edge.is_transitive} {target} ."
                )
        self.patterns += (self._membership(own, entry) for entry in node.types)
        return own

    def _membership(self, variable: str, entry: FormClass) -> str:
        writer = self._shared.writer
        if not entry.iri:
            return f"{variable} {self._write(next(iter(entry.fields.values())).iri)} [] ."
        below = f"/{self._write(SUBCLASS_OF[writer.summary.typing[0] != RDF_TYPE])}*"
        return f"{variable} {writer.is_a}{below * (entry.members != {entry.iri})} {self._write(entry.iri)} ."

    def ref(self, ref: Ref) -> str:
        node = self._joins.node_of(ref)
        return self.node(node) if ref.is_entity or not ref.field else self.attribute(node, ref.field)

    def attribute(self, node: Node, own: Field) -> str:
        if (node, own.iri) not in self.bound:
            subject = self.node(node)
            is_vague = node is not self._joins.root or f"?{own.name.lower()}" in self._shared.variables
            self.bound[node, own.iri] = self._shared.variable(*[node.noun] * is_vague, own.name)
            self.patterns.append(f"{subject} {self._write(own.iri)} {self.bound[node, own.iri]} .")
            if own in self._shared.numbers_only:
                self.filters.append(f"FILTER(isNumeric({self.bound[node, own.iri]}))")
                self._shared.warnings.append(f"Some values of {own.name} are not numbers, and were left out.")
        return self.bound[node, own.iri]

    def value(self, value: Expression) -> str:
        """For sums and comparisons: with numbers that are stored as text cast."""
        match value:
            case Ref(field=Field(cast=cast)) if cast:
                return f"{self._write(cast)}({self.ref(value)})"
            case Ref():
                return self.ref(value)
            case Constant(text, is_number):
                return text if is_number else quoted(text)
            case Arithmetic(operator, left, right):
                return f"({self.value(left)} {operator} {self.value(right)})"
            case Aggregate():
                raise BadInput("COUNT, SUM, AVG, MIN and MAX cannot stand there.")
        inner = _Query(self._shared, replace(value, show=value.show[:1]), is_inner=True)
        self.patterns += _indented("{", inner.lines())
        return inner.columns[0]

    def require(self, condition: Condition, anchors: dict[object, str]) -> None:
        """`anchors` are the variables of the rows' own things, which a negation is about."""
        match condition:
            case AllOf(conditions):
                for part in conditions:
                    self.require(part, anchors)
            case Present(ref):
                self.ref(ref)
            case Match(ref, terms) if not self._is_nested and all(term.is_iri for term in terms):
                written = " ".join(self._write(term.value) for term in terms)
                self.patterns.insert(0, f"VALUES {self.ref(ref)} {{ {written} }}")
            case Not(inner) if not self._is_single(inner, anchors):
                self.require_apart(inner, anchors, "NOT EXISTS")
            case Compare("IN", left, Form() as inner):
                self._require_among(left, inner)
            case _:
                self.filters.append(f"FILTER({self.test(condition)})")

    def require_apart(self, condition: Condition, anchors: dict[object, str], how: str) -> None:
        """With things of its own, beyond the anchors."""
        group = self.within(anchors)
        group.require(condition, anchors)
        self.filters += _indented(f"FILTER {how} {{", group.lines)

    def _is_single(self, condition: Condition, anchors: dict[object, str]) -> bool:
        """Whether it is about one value of each row, so that its negation is a plain `!`."""
        if next(parts_of(condition, Present), None) or next(parts_of(condition, Form), None):
            return False
        return all(
            (node := self._joins.node_of(ref)) in anchors
            and (ref.is_entity or not ref.field or (node, ref.field.iri) in anchors or not ref.field.is_many)
            for ref in parts_of(condition, Ref)
        )

    def _require_among(self, left: Expression, inner: Form) -> None:
        right = inner.show[0]
        # An identifier that is looked for among things stands for its owner, and the other way round.
        if isinstance(left, Ref) and isinstance(right, Ref) and left.is_entity != right.is_entity:
            left, right = left.owner, self._entity_behind(right, left)
        own = self.ref(left) if isinstance(left, Ref) else self.value(left)
        query = _Query(self._shared, replace(inner, show=(right,), is_distinct=True), is_inner=True)
        if query.is_plain and own.startswith("?"):
            lines = query.patterns_for(own)
            self.filters += lines if self._is_nested else _indented("FILTER EXISTS {", lines)
        else:
            self.patterns += _indented("{", query.lines())
            self.filters.append(f"FILTER({own} = {query.columns[0]})")

    def _entity_behind(self, right: Ref, left: Ref) -> Ref:
        wanted = self._shared.choices.view.class_at(left.start, left.path)
        return right if right.is_entity else Ref(wanted) if wanted else right.owner

    def test(self, condition: Condition) -> str:
        match condition:
            case Not(inner):
                return f"!({self.test(inner)})"
            case AllOf(conditions):
                return f"({' && '.join(map(self.test, conditions))})"
            case AnyOf(conditions) if len(set(parts_of(conditions, Ref))) == 1 or all(
                self._is_single(part, self.bound) for part in conditions
            ):
                return " || ".join(map(self.test, conditions)).join("()")
            case AnyOf(conditions):
                return " || ".join(map(self._exists, conditions)).join("()")
            case Match(ref, terms):
                return self._is_one_of(self.ref(ref), terms)
            case Compare(operator, left, right) if operator != "IN":
                return self._compared(operator, left, right)
        return self._exists(condition)

    def _exists(self, condition: Condition) -> str:
        group = self.within()
        group.require(condition, self.bound)
        return f"EXISTS {{ {' '.join(line.strip() for line in group.lines)} }}"

    def _is_one_of(self, variable: str, terms: Sequence[Term]) -> str:
        # Only a plain string in a local store is sure to equal itself as it is written here.
        is_plain = not self._shared.graph.source.is_remote and not any(
            t.datatype or t.language for t in terms
        )
        if not is_plain and not any(term.is_iri for term in terms):
            variable, terms = f"STR({variable})", [Term("literal", term.value) for term in terms]
        written = list(dict.fromkeys(map(self._shared.writer.prefixes.write, terms)))
        return f"{variable} = {written[0]}" if len(written) == 1 else f"{variable} IN ({', '.join(written)})"

    def _compared(self, operator: str, left: Expression, right: Expression) -> str:
        if not (isinstance(left, Ref) and isinstance(right, Constant)):
            if operator == "LIKE":
                raise BadInput("LIKE takes a column on its left, and a text on its right.")
            return f"{self.value(left)} {operator} {self.value(right)}"
        kind, text = left.field.kind if left.field else "link", right.text
        if operator == "LIKE":
            function = {(False, True): "STRSTARTS", (True, False): "STRENDS"}.get(
                (text[:1] == "%", text[-1:] == "%")
            )
            return (
                f"{function or 'CONTAINS'}(LCASE(STR({self.ref(left)})), {quoted(text.strip('%').lower())})"
            )
        is_number = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) is not None
        if kind == "number" and is_number:
            return f"{self.value(left)} {operator} {text}"
        if kind == "date" or (is_number and _starts_with_year(left.field, text)):
            # Dates in ISO form sort as text, which spares their datatypes and time zones.
            return f"SUBSTR(STR({self.ref(left)}), 1, {len(text)}) {operator} {quoted(text)}"
        if is_number and operator != "=":
            return f"{self._write(XSD + 'decimal')}({self.ref(left)}) {operator} {text}"
        return f"STR({self.ref(left)}) {operator} {quoted(text)}"


def _starts_with_year(own: Field | None, text: str) -> bool:
    return (
        len(text) == 4 and own is not None and any(re.match(r"\d{4}-\d\d", term.value) for term in own.values)
    )


class _Query:
    def __init__(self, shared: _Shared, form: Form, *, is_inner: bool = False) -> None:
        self._shared, self._form, self._is_inner = shared, form, is_inner
        self._joins = Joins(shared.choices, form, shared.pick)
        self._main = _Group(shared, self._joins)
        self._outputs = (form.show, form.group, form.having, form.order)
        self._aggregates = list(dict.fromkeys(parts_of(self._outputs, Aggregate)))
        self._optional: list[str] = []
        self._kept: list[str] = []
        """The variables that tell one row from another before it is counted or shown."""
        self.columns: list[str] = []
        self._place_nodes()

    @property
    def is_plain(self) -> bool:
        return not self._aggregates and self._form.limit is None and isinstance(self._form.show[0], Ref)

    def _place_nodes(self) -> None:
        """Paths that the form spells out come first, so that a class is joined through them if it can be."""
        form, joins = self._form, self._joins
        shown = list(parts_of(form.show, Ref))
        fixed = [m.ref for m in form.where if isinstance(m, Match) and self._identifies(m.ref)]
        waiting = list(dict.fromkeys([*parts_of(form, Ref), *map(Ref, form.joined)]))
        while waiting:
            waiting.sort(key=lambda ref: (not joins.has(ref.start), not ref.owner.path))
            node = joins.node_of(ref := waiting.pop(0))
            node.is_shown |= ref in shown
            node.is_fixed |= ref in fixed
        for entry in joins.unjoined:
            self._shared.warnings.append(
                f"No link was found from {entry.name} to {form.root.name}, so all pairs are given."
            )

    def _identifies(self, ref: Ref) -> bool:
        return ref.is_entity or bool(ref.field and ref.field.is_unique)

    def patterns_for(self, variable: str) -> list[str]:
        """The patterns alone, with `variable` for the one column."""
        self._main = self._main.within({})
        self._bind()
        own = self._main.ref(next(parts_of(self._form.show, Ref)))
        return [re.sub(rf'(?<!["\w]){re.escape(own)}\b', variable, line) for line in self._main.lines]

    def _bind(self) -> None:
        form, main = self._form, self._main
        main.node(self._joins.root)
        tested = set(parts_of((form.where, form.group, form.having, form.order), Ref))
        optional = [
            ref
            for ref in form.show
            if isinstance(ref, Ref) and ref.field and ref.field.is_optional and not ref.is_entity
            if ref not in tested and len(form.show) > 1 and not self._aggregates
        ]
        for ref in parts_of(self._outputs, Ref):
            main.ref(ref.owner if ref in optional else ref)
        anchors, seen = dict(main.bound), list[Condition]()
        for condition in form.where:
            if any(_excludes(condition, other) for other in seen):
                own = {key: name for key, name in anchors.items() if key not in self._keys_of(condition)}
                main.require_apart(condition, own | {self._joins.root: anchors[self._joins.root]}, "EXISTS")
            else:
                main.require(condition, anchors)
            seen.append(condition)
        negated = [
            self._joins.node_of(ref) for part in parts_of(form.where, Not) for ref in parts_of(part, Ref)
        ]
        for node in (self._joins.node_of(Ref(entry)) for entry in form.joined):
            if not any(node in other.lineage() or other in node.lineage()[1:] for other in negated):
                main.node(node)
        for ref in optional:
            self._attach(self._joins.node_of(ref), ref.field)

    def _keys_of(self, condition: Condition) -> list[object]:
        refs = parts_of(condition, Ref)
        return [(self._joins.node_of(ref), ref.field.iri) for ref in refs if ref.field]

    def _attach(self, node: Node, own: Field | None) -> list[str]:
        """A value that a row can do without."""
        if own is None:
            return []
        group = self._main.within()
        variable = self._main.bound[node, own.iri] = group.attribute(node, own)
        if group.patterns:
            self._optional += _indented("OPTIONAL {", group.patterns)
        return [variable]

    def _column(self, value: Expression) -> list[str]:
        """A thing comes with its name, and a name with its thing, as two things may share a name."""
        if not isinstance(value, Ref):
            return [self._expression(value)]
        own, node = self._main.ref(value), self._joins.node_of(value)
        entry = self._shared.choices.view.covering(node.members)
        naming = entry.naming if entry and not self._is_inner else None
        if self._form.shows_joins and len(self._form.show) == 1 and len(node.members) > _FEW_KINDS:
            # Things of many kinds are told apart by their kind.
            kind = self._shared.variable("kind")
            self._optional.append(f"{own} {self._shared.writer.is_a} {kind} .")
            return [own, kind]
        is_alone = sum(isinstance(other, Ref) and other.is_entity for other in self._form.show) == 1
        if naming and value.is_entity and is_alone and not naming.is_many:
            return [own, *self._attach(node, naming)]
        is_name = naming and value.field and value.field.iri == naming.iri
        is_merged = self._aggregates or (self._form.is_distinct and not self._form.limit)
        if naming and is_name and (naming.is_unique or not is_merged):
            return [self._main.node(node), own]
        return [own]

    def _expression(self, value: Expression) -> str:
        if isinstance(value, Arithmetic):
            return f"({self._expression(value.left)} {value.operator} {self._expression(value.right)})"
        if not isinstance(value, Aggregate):
            return self._main.value(value)
        of = value.of or Ref(self._form.root)
        refs = list(parts_of(of, Ref))
        if not refs:
            raise BadInput(f"{value.function} takes a column.")
        owners = [self._main.node(self._joins.node_of(ref)) for ref in refs]
        self._kept += [*owners, *map(self._main.ref, refs)]
        if value.function != "COUNT":
            return f"{value.function}({self._main.value(of)})"
        if not isinstance(of, Ref):
            return "COUNT(*)"
        counts_values = value.is_distinct or (of.field is not None and of.field.is_many)
        return f"COUNT(DISTINCT {self._main.ref(of) if counts_values else owners[0]})"

    def _alias(self, value: Expression) -> str:
        if isinstance(value, Aggregate):
            of = next(parts_of(value, Ref), Ref(self._form.root))
            return self._shared.variable(
                _AGGREGATE_NOUNS[value.function], of.field.name if of.field else of.start.name
            )
        return self._shared.variable(
            _RESULT_NOUNS[value.operator] if isinstance(value, Arithmetic) else "value"
        )

    def _group_test(self, condition: Condition) -> str:
        match condition:
            case Compare(operator, left, right) if operator not in ("IN", "LIKE"):
                return f"{self._expression(left)} {operator} {self._expression(right)}"
            case Not(inner):
                return f"!({self._group_test(inner)})"
            case AllOf(parts) | AnyOf(parts):
                between = " && " if isinstance(condition, AllOf) else " || "
                return f"({between.join(map(self._group_test, parts))})"
        raise BadInput("HAVING compares a count, a sum or an average with a number.")

    def lines(self) -> list[str]:
        form = self._form
        self._bind()
        if form.is_yes_or_no and not self._aggregates:
            return ["ASK {", *(f"  {line}" for line in self._main.lines), "}"]
        # What the rows are sorted by is shown too, so that the reader sees why they came first.
        shown = dict.fromkeys([*form.show, *(key.by for key in form.order if not self._is_inner)])
        names, selected, keys = dict[Expression, str](), dict[str, None](), dict[str, None]()
        for value in shown:
            written = self._column(value)
            if isinstance(value, Ref):
                selected |= dict.fromkeys(written)
                keys |= dict.fromkeys(written)
            else:
                names[value] = self._alias(value)
                selected[f"({_bare(written[0])} AS {names[value]})"] = None
            self.columns.append(names.get(value, written[0]))
        if form.shows_joins:
            selected |= {
                self._main.bound[node]: None for node in self._joins.nodes if node in self._main.bound
            }
        ungrouped = rewritten(self._outputs, lambda part: () if isinstance(part, Aggregate) else part)
        grouped = parts_of(ungrouped, Ref) if self._aggregates else form.group
        keys |= dict.fromkeys(map(self._main.ref, grouped))
        having = [f"({self._group_test(part)})" for part in form.having]
        order = [
            ("DESC" if key.is_descending else "ASC")
            + f"({names.get(key.by) or _bare(self._expression(key.by))})"
            for key in form.order
        ]
        is_distinct, body = self._body(list(keys))
        lines = [
            f"SELECT {'DISTINCT ' * is_distinct}{' '.join(selected)} WHERE {{",
            *(f"  {x}" for x in body),
            "}",
        ]
        lines += [f"GROUP BY {' '.join(keys)}"] if self._aggregates and keys else []
        lines += [f"HAVING {' '.join(having)}"] if having else []
        lines += [f"ORDER BY {' '.join(order)}"] if order else []
        lines += [f"LIMIT {form.limit}" + f" OFFSET {form.offset}" * bool(form.offset)] if form.limit else []
        return ["ASK {", *(f"  {line}" for line in lines), "}"] if form.is_yes_or_no else lines

    def _body(self, keys: list[str]) -> tuple[bool, list[str]]:
        """Whether the rows need DISTINCT, and the patterns, kept from repeating what is summed or listed."""
        main, root = self._main, self._joins.root
        body = [*main.patterns, *self._optional, *main.filters]
        if self._aggregates:
            if all(value.function not in ("SUM", "AVG") for value in self._aggregates):
                return False, body
            kept = [*keys, *self._kept]
        else:
            own = [ref for ref in parts_of(self._form.show, Ref) if not ref.is_entity]
            is_per_instance = (
                any(self._joins.node_of(ref) is root for ref in own) and not self._form.is_distinct
            )
            if not is_per_instance or main.bound[root] in keys:
                return True, body
            kept = [
                main.bound[root],
                *keys,
                *map(main.ref, parts_of((self._form.show, self._form.order), Ref)),
            ]
        if not self._repeats(kept):
            return False, body
        inner = _indented(f"SELECT DISTINCT {' '.join(dict.fromkeys(kept))} WHERE {{", body)
        return False, _indented("{", inner)

    def _repeats(self, kept: list[str]) -> bool:
        """Whether a join can give the kept variables the same values in several solutions."""
        bound = self._main.bound
        known = {node for node in self._joins.nodes if bound.get(node) in kept}
        edges = [(n.parent, n, n.edge) for n in self._joins.nodes if n in bound and n.parent and n.edge]
        for _ in edges:
            known |= {child for parent, child, edge in edges if parent in known and not edge.fans_out()}
            known |= {
                parent
                for parent, child, edge in edges
                if child in known and not edge.fans_out(backwards=True)
            }
        has_many = any(
            ref.field and ref.field.is_many and not ref.is_entity for ref in parts_of(self._form.where, Ref)
        )
        return has_many or any(node in bound and node not in known for node in self._joins.nodes)


def _bare(expression: str) -> str:
    return expression[1:-1] if expression.startswith("(") else expression


def _excludes(a: Condition, b: Condition) -> bool:
    """Whether one value cannot meet both, so that they must be about two: “both a cat and a dog”."""
    match a, b:
        case Match(one, ours), Match(other, theirs):
            return one == other and not set(ours) & set(theirs)
        case Compare(first, one, Constant(x, True)), Compare(second, other, Constant(y, True)) if (
            one == other
        ):
            low, high = sorted([(float(x), first[0]), (float(y), second[0])])
            return low[0] < high[0] and low[1] in "<=" and high[1] in ">="
    return False
