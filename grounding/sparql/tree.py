"""The syntax tree of a query. Every node knows its span, so that rewriting can leave the rest as written."""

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


class Slot(NamedTuple):
    """What the text breaks off before."""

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
    for edit in sorted(set(edits), reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text
