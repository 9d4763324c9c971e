"""A node's neighbours, and routes between classes. Sessions store them under these field names."""

from collections.abc import Iterable, Iterator

import msgspec

from triplescope.grounding.common.text import Basis
from triplescope.grounding.model.summary import Target
from triplescope.grounding.model.terms import Term

Tick = tuple[str, str, bool]
"""A node or class, one of its properties, and whether that is incoming."""


class Value(msgspec.Struct, frozen=True, omit_defaults=True):
    term: Term
    groups: "list[Group]" = []
    """A blank node's own links. It cannot be asked for later, so they come with it."""


class Group(msgspec.Struct, frozen=True, omit_defaults=True):
    """A node's links by one property, in one direction."""

    property: str
    incoming: bool
    count: int
    basis: Basis
    values: list[Value]
    next_offset: int | None = None
    """Where the next page starts; None when no more can be fetched."""


class Usage(msgspec.Struct, frozen=True):
    """How a property is used, in a sample of its triples."""

    sampled: int
    basis: Basis
    subjects: list[Target]
    objects: list[Target]
    examples: list[tuple[Term, Term]]


class Node(msgspec.Struct, frozen=True, omit_defaults=True):
    term: Term
    groups: list[Group]
    labels: dict[str, str]
    usage: Usage | None = None
    partial: str = ""


class Hop(msgspec.Struct, frozen=True):
    property: str
    incoming: bool
    node: str
    """Where it leads: an entity, a class, or if empty, an untyped or blank node."""


class Route(msgspec.Struct, frozen=True):
    hops: list[Hop]
    matches: int = 1
    """How often it occurs in the data."""
    basis: Basis = "exact"


class Routes(msgspec.Struct, frozen=True):
    start: str
    end: str
    routes: list[Route]
    """Best first."""
    labels: dict[str, str]
    properties: dict[str, list[str]]
    """Of each stop, for ticking."""
    classes: list[str] = []
    """The stops that stand for any instance."""
    partial: str = ""
    remark: str = ""
    """Why there is no route, if an end is a class with no instances."""


def iris_within(groups: Iterable[Group]) -> Iterator[str]:
    for group in groups:
        for value in group.values:
            if value.term.is_iri:
                yield value.term.value
            yield from iris_within(value.groups)
