"""A node's neighbourhood. Sessions store it, so its field names are part of their format."""

from collections.abc import Iterable, Iterator

import msgspec

from grounding.figures import Basis
from grounding.schema.model import Target
from grounding.terms import Term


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


def iris_within(groups: Iterable[Group]) -> Iterator[str]:
    for group in groups:
        for value in group.values:
            if value.term.is_iri:
                yield value.term.value
            yield from iris_within(value.groups)
