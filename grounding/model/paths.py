"""A node's neighbours, and routes between classes. Sessions store them under these field names."""

from collections.abc import Iterable, Iterator

import msgspec

from triplescope.grounding.common.text import Basis
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.summary import Target
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import DEPRECATED, DEPRECATED_KINDS, STRUCTURE, SUBCLASS_OF
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE

Tick = tuple[str, str, bool]
"""A node or class, one of its properties, and whether that is incoming."""


class Value(msgspec.Struct, frozen=True, omit_defaults=True):
    term: Term
    groups: "list[Group]" = []
    """A blank node's own links. It cannot be asked for later, so they come with it."""
    words: list[Part] = []
    """How it reads, if it is a list, a class expression or a Wikibase statement."""
    file: str | None = None
    line: int | None = None
    """Where the link is written, once that has been looked up."""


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


class Mention(msgspec.Struct, frozen=True):
    """A list or a class expression of another node that names this one."""

    owner: Term
    property: str
    words: list[Part]


class GraphContent(msgspec.Struct, frozen=True):
    """The first triples of a named graph."""

    triples: list[tuple[Term, Term, Term]]
    count: int
    basis: Basis


class Node(msgspec.Struct, frozen=True, omit_defaults=True):
    term: Term
    groups: list[Group]
    labels: dict[str, str]
    usage: Usage | None = None
    partial: str = ""
    mentions: list[Mention] = []
    graph: GraphContent | None = None

    @property
    def readable_groups(self) -> list[Group]:
        """The groups, without incoming links from inside other nodes' lists, expressions and axioms."""

        def is_machinery(group: Group) -> bool:
            is_spelt_out = self.mentions or group.property.startswith(OWL + "annotated")
            is_blank = all(value.term.kind == "bnode" for value in group.values)
            return bool(group.incoming and group.property in STRUCTURE and is_blank and is_spelt_out)

        return [group for group in self.groups if not is_machinery(group)]

    def values_of(self, properties: Iterable[str]) -> list[Term]:
        """The node's values for these properties, in the order of `properties`."""
        outgoing = {group.property: group for group in self.groups if not group.incoming}
        return [value.term for name in properties if name in outgoing for value in outgoing[name].values]

    @property
    def is_deprecated(self) -> bool:
        kinds = self.values_of((RDF_TYPE, *SUBCLASS_OF))
        flags = self.values_of(DEPRECATED)
        return any(t.value.lower() in ("true", "1") for t in flags) or any(
            t.value in DEPRECATED_KINDS for t in kinds
        )


class Hop(msgspec.Struct, frozen=True, omit_defaults=True):
    property: str
    incoming: bool
    node: str
    """Where it leads: an entity, a class, or if empty, an untyped or blank node."""
    restriction: str = ""
    """Set if the link is an OWL restriction on `property`: its kind, such as owl:someValuesFrom."""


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
    """The properties of each stop, which the user can tick."""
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
            yield from iris_among(value.words) if value.words else iris_within(value.groups)


def iris_among(parts: Iterable[Part]) -> Iterator[str]:
    return (part.value for part in parts if isinstance(part, Term) and part.is_iri)
