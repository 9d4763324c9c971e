"""Each place where a query evaluates an expression, with a pattern that gives the rows it is evaluated on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from triplescope.grounding.doctor.porting.labels import implied_labels
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.sparql.tree import Edit, Node, Select, certainly_bound, edited, group_keys

_AS_A_VALUE = {"SUM": "({}) + 0", "AVG": "({}) + 0"}


class Frame(NamedTuple):
    """A pattern with a gap, in which a BIND sees what the expression sees."""

    before: str = ""
    after: str = ""

    def around(self, binds: str) -> str:
        return f"{self.before}\n{binds}\n{self.after}"

    def holding(self, before: str, after: str = "") -> "Frame":
        return Frame(f"{self.before} {before}", f"{after} {self.after}")


@dataclass
class Site:
    query: Select
    kind: str
    """`FILTER`, `HAVING`, `BIND`, `AS`, `ORDER BY`, `GROUP BY` or `aggregate`."""
    roots: list[Node]
    """One expression, or all the conditions of a group: an error counts only if none of them is false."""
    frame: Frame
    aggregates: dict[Node, str] = field(default_factory=dict)
    """The variable that stands for each aggregate, where the rows are groups."""
    group: Node | None = None

    @property
    def is_condition(self) -> bool:
        return self.kind in ("FILTER", "HAVING")

    def operands(self, node: Node) -> list[Node]:
        if node in self.aggregates or node.op in ("literal", "EXISTS", "NOT EXISTS", "BOUND", "quoted"):
            return []
        return node.args[1:] if node.op == "call" else node.args

    def nodes(self) -> list[Node]:
        found = list(self.roots)
        for node in found:
            found += self.operands(node)
        return found

    def text_of(self, context: QueryContext, node: Node) -> str:
        inside = [
            Edit(other.start - node.start, other.end - node.start, name)
            for other, name in self.aggregates.items()
            if node.start <= other.start and other.end <= node.end
        ]
        return edited(context.parsed.text_of(node), inside)

    def test(self, context: QueryContext) -> str:
        """An expression that has a value on just the rows where the site has one."""
        if self.is_condition:
            return f"IF({' && '.join(f'({self.text_of(context, root)})' for root in self.roots)}, 1, 0)"
        if self.kind != "aggregate":
            return self.text_of(context, self.roots[0])
        forms = dict(_AS_A_VALUE)
        if context.is_on_oxigraph:  # Other engines let GROUP_CONCAT take any term.
            forms["GROUP_CONCAT"] = "CONCAT({})" if context.is_on_bare_oxigraph else "STR({})"
        return forms.get(self.roots[0].op, "{}").format(self.text_of(context, self.roots[0].args[0]))


def sites_of(context: QueryContext) -> Iterator[Site]:
    for query in context.selects:
        if query.where:
            frame = Frame(context.parsed.text_of(query.values) if query.values else "")
            sites = chain(
                _in_group(context, query, query.where, frame, frame),
                _after_where(context, query, query.where),
            )
            # A label service fills these only for the query's own SELECT, not for a test of it.
            labels = implied_labels(query)
            yield from (s for s in sites if not any(labels.intersection(r.variables()) for r in s.roots))


def _written(context: QueryContext, elements: Iterable[Node]) -> str:
    return "\n".join(map(context.pattern_of, elements))


def _in_group(
    context: QueryContext, query: Select, group: Node, frame: Frame, of_filters: Frame
) -> Iterator[Site]:
    """The sites in a group. Its filters get the frame `of_filters`: in an OPTIONAL they see more."""
    patterns = [element for element in group.args if element.op != "FILTER"]
    conditions = [element.args[0] for element in group.args if element.op == "FILTER"]
    for place, element in enumerate(patterns):
        if element.op == "BIND":
            yield from _bind(context, query, group, patterns[:place], element, frame)
        elif element.op in ("group", "UNION", "OPTIONAL", "MINUS", "GRAPH"):
            # Rows that never join the rest do not matter.
            beside = _written(context, (other for other in patterns if other.op in ("triple", "VALUES")))
            opener = f"GRAPH {context.source_of(element.args[0])} {{" if element.op == "GRAPH" else "{"
            inner = frame.holding(f"{beside} {opener}", "}")
            seeing = frame.holding(_written(context, patterns[:place])) if element.op == "OPTIONAL" else inner
            for part in [element] if element.op == "group" else element.args:
                if part.op == "group":
                    yield from _in_group(context, query, part, inner, seeing)
    if conditions:
        whole = of_filters.holding(f"{{ {_written(context, patterns)} }}")
        yield Site(query, "FILTER", conditions, whole, group=group)
        for node in (node for condition in conditions for node in condition.walk(skip=["group"])):
            if node.op == "group":  # That of an EXISTS.
                flat = of_filters.holding(_written(context, patterns))
                yield from _in_group(context, query, node, flat, whole)


def _bind(
    context: QueryContext, query: Select, group: Node, before: list[Node], bind: Node, frame: Frame
) -> Iterator[Site]:
    if _is_tested(query, bind.args[1].name):
        return
    tainted, after, earlier = {bind.args[1].name}, [], {bind, *before}
    for element in sorted((e for e in group.args if e not in earlier), key=lambda e: e.op == "FILTER"):
        if tainted.isdisjoint(element.variables()):
            after.append(element)
        elif element.op == "BIND":
            tainted.add(element.args[1].name)
        else:
            tainted.update(element.variables() if element.op != "FILTER" else ())
    rows = frame.holding(_written(context, before), _written(context, after))
    yield Site(query, "BIND", [bind.args[0]], rows, group=group)


def _is_tested(query: Select, name: str) -> bool:
    """Whether the query itself expects that the variable may have no value."""
    tests = (node for node in query.walk() if node.op in ("BOUND", "COALESCE"))
    return any(arg.op == "var" and arg.name == name for node in tests for arg in node.args)


def grouping_of(context: QueryContext, query: Select) -> str:
    keys = (
        context.parsed.text_of(key) if key.op in ("var", "AS") else f"({context.parsed.text_of(key)})"
        for key in query.group_by
    )
    return f"GROUP BY {' '.join(keys)}" if query.group_by else ""


def _after_where(context: QueryContext, query: Select, where: Node) -> Iterator[Site]:
    text_of = context.parsed.text_of
    rows = f"{text_of(where)} {text_of(query.values) if query.values else ''}"
    for key in query.group_by:
        if key.op != "var":
            yield Site(query, "GROUP BY", [key.args[0] if key.op == "AS" else key], Frame(rows))
    bound, aggregates = set(certainly_bound(where)), query.aggregates()
    keyed = Frame(rows + "".join(f" BIND{text_of(key)}" for key in query.group_by if key.op == "AS"))
    for node in {text_of(node): node for node in reversed(aggregates) if node.args}.values():
        is_safe = node.args[0].op == "var" and (
            node.op in ("COUNT", "SAMPLE") or (node.op in ("MIN", "MAX") and node.args[0].name in bound)
        )
        if not is_safe:
            yield Site(query, "aggregate", [node], keyed)
    names = {node: f"?_a{place}" for place, node in enumerate(aggregates)}
    if query.group_by or aggregates:
        columns = [f"?{key}" for key in group_keys(query)]
        columns += (f"({text_of(node)} AS {name})" for node, name in names.items())
        head = " ".join(columns) or "(COUNT(*) AS ?_a)"
        rows = f"{{ SELECT {head} {{ {rows} }} {grouping_of(context, query)} }}"
    if query.having:
        yield (site := Site(query, "HAVING", query.having, Frame(rows), names))
        rows = f"{{ {rows} FILTER({site.test(context)} = 1) }}"
    for part in (part for part in query.projection if part.op == "AS"):
        site = Site(query, "AS", [part.args[0]], Frame(rows), names)
        if site.operands(part.args[0]):
            yield site
        rows += f" BIND({site.test(context)} AS ?{part.args[1].name})"
    for key in query.order_by:
        if (site := Site(query, "ORDER BY", [key], Frame(rows), names)).operands(key):
            yield site
