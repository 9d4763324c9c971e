"""The syntax tree of a query, and the rules of variable scope and grouping that it must meet.

Every node knows its span in the text, so that an edit can leave the rest as written.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from triplescope.grounding.model.terms import Term

Severity = Literal["error", "warning", "hint"]
Role = Literal["subject", "predicate", "object", "expression"]
AGGREGATES = ("COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT")


@dataclass(eq=False, slots=True)
class Node:
    """`op` is one of:

    - a leaf: `var` and `blank`, with a `name`; `iri` and `literal`, with a `term`
    - a pattern: `group`, `triple`, `UNION`, or the keyword that starts it, such as `OPTIONAL` or `FILTER`
    - a property path: `path` and its operator, such as `path/`
    - an expression: its operator, its function's name in capitals, or `call` with the function's IRI first
    """

    op: str
    start: int
    end: int
    args: list["Node"] = field(default_factory=list)
    name: str = ""
    term: Term | None = None

    def walk(self, *, skip: Sequence[str] = ()) -> Iterator["Node"]:
        """This node and all below it, in order, but nothing below a node whose `op` is in `skip`."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            if node is self or node.op not in skip:
                waiting += reversed(node.args)

    def variables(self, *, skip: Sequence[str] = ()) -> list[str]:
        return list(dict.fromkeys(node.name for node in self.walk(skip=skip) if node.op == "var"))

    @property
    def iri(self) -> str:
        return self.term.value if self.term and self.op == "iri" else ""


@dataclass(eq=False, slots=True)
class Select(Node):
    """A query or subquery of any form; `op` is `query`, and `name` the form. `args` holds all its parts."""

    projection: list[Node] = field(default_factory=list)
    """Variables, and `AS` nodes of an expression and a variable. Empty for `*`."""
    where: Node | None = None
    dataset: list[Node] = field(default_factory=list)
    group_by: list[Node] = field(default_factory=list)
    having: list[Node] = field(default_factory=list)
    order_by: list[Node] = field(default_factory=list)
    order_clauses: list[Node] = field(default_factory=list)
    """An `ASC` or `DESC` node around each of `order_by`, which spans its keyword and brackets too."""
    is_distinct: bool = False
    limit: int | None = None
    offset: Node | None = None
    values: Node | None = None

    def aggregates(self) -> list[Node]:
        parts = (*self.projection, *self.having, *self.order_by)
        return [node for part in parts for node in part.walk(skip=["group"]) if node.op in AGGREGATES]


class Problem(NamedTuple):
    severity: Severity
    code: str
    message: str
    start: int
    end: int
    at_end: bool = False
    """The text ends where the grammar needs more."""
    cause: str = ""
    """For an `extension` warning: the message without "It is sent as written." """


class Slot(NamedTuple):
    """The kind of term that an unfinished query needs next, for completion."""

    role: Role
    subject: Node | None = None
    predicate: Node | None = None


@dataclass
class Parsed:
    text: str
    query: Select | None
    """As much as could be read; None if not even its form could."""
    problems: list[Problem]
    prefixes: dict[str, str]
    expected_at_end: set[str]
    """The keywords and punctuation that could come next."""
    slot: Slot | None

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    def text_of(self, node: Node) -> str:
        return self.text[node.start : node.end]


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Sequence[Edit]) -> str:
    pieces: list[str] = []
    position = 0
    for edit in sorted(set(edits)):
        pieces += text[position : edit.start], edit.text
        position = max(position, edit.end)
    return "".join([*pieces, text[position:]])


def conjuncts(expression: Node) -> Iterator[Node]:
    """The parts that && joins, in written order."""
    waiting = [expression]
    while waiting:
        node = waiting.pop()
        if node.op == "&&":
            waiting += reversed(node.args)
        else:
            yield node


def in_scope(node: Node | None) -> list[str]:
    """The variables that a pattern or subquery can bind, in the order written."""
    if node is None or node.op in ("FILTER", "MINUS"):
        return []
    if isinstance(node, Select):
        named = [(part.args[1] if part.op == "AS" else part).name for part in node.projection]
        return named or list(dict.fromkeys([*in_scope(node.where), *in_scope(node.values)]))
    if node.op == "BIND":
        return [node.args[1].name]
    if node.op in ("var", "triple", "quoted", "VALUES"):
        return node.variables()
    return list(dict.fromkeys(name for part in node.args for name in in_scope(part)))


def certainly_bound(node: Node | None) -> list[str]:
    """The variables that every solution of a pattern binds. It may miss some."""
    if node is None:
        return []
    if isinstance(node, Select):
        passed = [part.name for part in node.projection if part.op == "var"]
        return [name for name in certainly_bound(node.where) if name in passed or not node.projection]
    if node.op == "triple":
        return node.variables()
    parts = [certainly_bound(part) for part in node.args] if node.op in ("group", "GRAPH", "UNION") else []
    if node.op == "UNION":
        return [name for name in parts[0] if all(name in other for other in parts)]
    return list(dict.fromkeys(name for part in parts for name in part))


def group_keys(query: Select) -> list[str]:
    return [
        (key.args[1] if key.op == "AS" else key).name for key in query.group_by if key.op in ("var", "AS")
    ]


def scope_problems(query: Select) -> Iterator[Problem]:
    patterns_of_label: dict[str, int] = {}
    for node in query.walk(skip=["template"]):
        if isinstance(node, Select) and node.name == "SELECT":
            yield from _projection(node)
        elif node.op == "group":
            yield from _group(node, patterns_of_label)


def _error(code: str, message: str, node: Node) -> Problem:
    return Problem("error", code, message, node.start, node.end)


def _projection(query: Select) -> Iterator[Problem]:
    is_grouped = bool(query.group_by or query.aggregates())
    if is_grouped and not query.projection:
        message = "SELECT * cannot go with GROUP BY or an aggregate. Name the variables."
        yield Problem("error", "grouping", message, query.start, query.start + len("SELECT"))
    usable = set(group_keys(query))
    taken = usable | set(() if is_grouped else in_scope(query.where))
    for part in query.projection:
        value = part.args[0] if part.op == "AS" else part
        is_custom = value.op == "call"  # It may be an aggregate of the engine's own.
        needs_keys = is_grouped and value.op not in AGGREGATES and not is_custom
        loose = value.walk(skip=[*AGGREGATES, "group"]) if needs_keys else []
        for node in loose:
            if node.op == "var" and node.name not in usable:
                yield _error(
                    "grouping", f"?{node.name} is neither in GROUP BY nor inside an aggregate.", node
                )
        name = part.args[1] if part.op == "AS" else part
        if part.op == "AS" and name.name in taken:
            yield _error(
                "scope", f"?{name.name} is already in use, so AS cannot set it. Choose another name.", name
            )
        taken.add(name.name)
        if part.op == "AS":
            usable.add(name.name)


def _group(group: Node, patterns_of_label: dict[str, int]) -> Iterator[Problem]:
    bound: set[str] = set()
    pattern = group.start
    has_bind = any(element.op == "BIND" for element in group.args)
    for element in group.args:
        if element.op == "BIND" and (name := element.args[1]).name in bound:
            yield _error(
                "scope", f"?{name.name} is already in use, so BIND cannot set it. Choose another name.", name
            )
        if element.op in ("BIND", "FILTER"):
            for node in element.walk(skip=["group"]):
                if node.op in AGGREGATES:
                    yield _error(
                        "grouping",
                        f"{node.op} belongs in SELECT, HAVING or ORDER BY, not in {element.op}.",
                        node,
                    )
        if element.op == "triple":
            for node in element.args:
                if (
                    node.op == "blank"
                    and node.name
                    and patterns_of_label.setdefault(node.name, pattern) != pattern
                ):
                    yield _error(
                        "scope", f"_:{node.name} is also used in another pattern. Use a variable.", node
                    )
        elif element.op != "FILTER":
            pattern = element.end
        bound.update(in_scope(element) if has_bind else ())
