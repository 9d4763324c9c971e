"""The parts of a query that decide what to fetch: its patterns, and how they are nested."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from triplescope.grounding.model.terms import Term
from triplescope.grounding.sparql.tree import Node, Select

Slot = str | Term
"""A variable's name or a constant. Names that the query did not write start with `HIDDEN`."""
Fixed = tuple[tuple[str, tuple[Term, ...]], ...]
"""For some variables, the only values that the query allows."""
HIDDEN = "#"
MARK = "\0"


class SentFilter(NamedTuple):
    """A FILTER to send along. Each variable's name stands between two `MARK`s."""

    text: str
    is_portable: bool
    """Whether engines agree on it. Any other is sent to Oxigraph alone."""
    needs_rewrite: bool = False
    """Whether Oxigraph needs the rewrites that only files get, so that it is sent to no endpoint."""

    @property
    def variables(self) -> list[str]:
        return self.text.split(MARK)[1::2]


@dataclass(frozen=True)
class Pattern:
    """A triple pattern, with the filters and value lists that can be sent with it."""

    subject: Slot
    predicate: Slot
    object: Slot
    graph: Slot | None = None
    fixed: Fixed = ()
    conditions: tuple[SentFilter, ...] = ()
    written: str = field(default="", compare=False)

    @property
    def slots(self) -> tuple[Slot, ...]:
        triple = (self.subject, self.predicate, self.object)
        return triple if self.graph is None else (*triple, self.graph)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(slot for slot in self.slots if isinstance(slot, str)))

    def is_given(self, slot: Slot) -> bool:
        return isinstance(slot, Term) or slot in dict(self.fixed)


Unit = tuple[Pattern, ...]
"""Patterns that are sent together."""


def variables_of(unit: Unit) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for pattern in unit for name in pattern.variables))


class PropertyPath(NamedTuple):
    """A property path with its inverses pushed down to the edges."""

    op: str
    """`edge`, or one of / | * + ?"""
    parts: tuple["PropertyPath", ...] = ()
    edge: Pattern | None = None
    """For an `edge`: its triple pattern, from the variable `START` to `END`."""

    def edges(self) -> list[Pattern]:
        return [self.edge] if self.edge else [edge for part in self.parts for edge in part.edges()]

    @property
    def may_be_empty(self) -> bool:
        if self.op in ("edge", "*", "?"):
            return self.op != "edge"
        return (any if self.op == "|" else all)(part.may_be_empty for part in self.parts)


START, END = f"{HIDDEN}start", f"{HIDDEN}end"


@dataclass(eq=False)
class PathPattern:
    """A path that is no plain sequence of triples."""

    start: Slot
    path: PropertyPath
    end: Slot
    graph: Slot | None
    written: str


@dataclass(eq=False)
class GroupPattern:
    elements: list["Element"] = field(default_factory=list)
    tests: list["GroupPattern"] = field(default_factory=list)
    """The EXISTS patterns in its filters."""
    statements: list[tuple[Node, list[Pattern | PathPattern]]] = field(default_factory=list)
    """Each triple of the query's text, with the patterns that it was compiled to."""


@dataclass(eq=False)
class Union:
    branches: list[GroupPattern]


@dataclass(eq=False)
class SideGroup:
    """OPTIONAL, MINUS, or an EXISTS in a BIND.

    It narrows no variable, and only the elements before it narrow it.
    """

    group: GroupPattern
    sees_outside: bool = True
    """Whether its filters see the variables bound before it. Those of MINUS do not."""


@dataclass(eq=False)
class Bind:
    variable: str
    inputs: list[str]
    expression: str


@dataclass(eq=False)
class ValuesClause:
    columns: dict[str, list[Term]]
    """The values of each variable that is never UNDEF."""


@dataclass(eq=False)
class Subquery:
    node: Select
    where: GroupPattern
    shared: list[str]
    """The variables that pass from its pattern to its result unchanged."""
    is_grouped: bool
    tests: list[GroupPattern]
    """The EXISTS patterns in its projection and modifiers."""
    stands_alone: bool
    """Whether it has the same rows wherever it is evaluated."""

    @property
    def is_sliced(self) -> bool:
        return self.node.limit is not None or self.node.offset is not None


@dataclass(eq=False)
class Service:
    node: Node
    target: Slot
    body: str
    columns: list[str]
    certain: list[str]
    """The variables that every row binds."""
    is_anchored: bool
    is_silent: bool


@dataclass(eq=False)
class GraphNames:
    """Asks for the names of graphs, for a GRAPH block that has no triple pattern of its own."""

    graph: Slot


Element = (
    Pattern
    | PathPattern
    | GroupPattern
    | Union
    | SideGroup
    | Bind
    | ValuesClause
    | Subquery
    | Service
    | GraphNames
)


def within(element: Element) -> list[Element]:
    """This element and all below it."""
    below: list[Element] = []
    match element:
        case GroupPattern():
            below = [*element.elements, *element.tests]
        case Union():
            below = [*element.branches]
        case SideGroup():
            below = [element.group]
        case Subquery():
            below = [element.where, *element.tests]
    return [element, *(found for part in below for found in within(part))]


def patterns_in(element: Element) -> list[Pattern]:
    found: list[Pattern] = []
    for part in within(element):
        if isinstance(part, Pattern):
            found.append(part)
        elif isinstance(part, PathPattern):
            found += part.path.edges()
    return list(dict.fromkeys(found))


def mentioned_in(element: Element) -> list[str]:
    """The variables whose known values can narrow a pattern, a path or a SERVICE."""
    slots: tuple[Slot, ...] = ()
    match element:
        case Pattern():
            slots = element.slots
        case PathPattern():
            slots = (element.start, element.end)
        case Service():
            slots = (element.target, *element.certain)
    return [slot for slot in slots if isinstance(slot, str)]


def is_monotone(group: GroupPattern) -> bool:
    """Whether a row found on part of the data is also a row on all of it."""
    return not any(
        isinstance(part, SideGroup | Subquery)
        or (isinstance(part, GroupPattern) and part.tests)
        or (isinstance(part, Service) and part.is_silent)
        for part in within(group)
    )
