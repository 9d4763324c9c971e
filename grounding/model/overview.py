"""The overview of a graph. Sessions store it, so its field names are part of their format."""

from enum import StrEnum
from typing import Literal

import msgspec

from triplescope.grounding.common.text import Basis, one_line
from triplescope.grounding.model.terms import Term


class GraphKind(StrEnum):
    DATA = "data"
    ONTOLOGY = "ontology"
    THESAURUS = "thesaurus"
    WIKIBASE = "wikibase"


class Topic(StrEnum):
    """What a listing has, and so what its counts are."""

    CLASSES = "classes"
    """With their instances."""
    DEFINED = "defined classes"
    """An ontology's, with the classes below each."""
    BRANCHES = "branches"
    """A thesaurus's, with the concepts below each."""
    PROPERTIES = "properties"
    """With their triples."""


class Arrow(msgspec.Struct, frozen=True):
    """A link from one class to another."""

    source: str
    property: str
    target: str
    uses: float


class Entry(msgspec.Struct, frozen=True):
    iri: str
    count: int
    basis: Basis = "exact"
    related: list[str] = []
    """The classes that it links to, or the largest concepts in a branch."""
    example: Term | None = None
    """A literal stands for an instance that has no IRI."""
    is_nested: bool = False
    """It is a part of the last entry above it that is not nested."""


class Listing(msgspec.Struct, frozen=True):
    topic: Topic
    entries: list[Entry]
    total: int
    """How many there are, listed or not."""


class Start(msgspec.Struct, frozen=True):
    """A query that was run, and gave rows."""

    question: str
    sparql: str


class Fault(msgspec.Struct, frozen=True):
    """A finding of the audit, without its cases."""

    code: str
    severity: Literal["error", "warning", "hint"]
    message: str
    query: str


class Overview(msgspec.Struct, frozen=True):
    """What a graph is, at a glance."""

    kind: GraphKind
    title: str
    description: str
    """The graph's own words, if it has any."""
    sentence: str
    """What was measured."""
    facts: dict[str, str]
    listings: list[Listing]
    other_classes: list[Entry]
    """Those of the largest classes that no listing has, such as the parts of axioms."""
    links: list[Arrow]
    """The most telling first."""
    names: dict[str, str]
    """What to call each IRI."""
    starts: list[Start] | None = None
    """None until the graph has been queried for them, and for the examples."""
    findings: list[Fault] | None = None
    """The most serious. None if the graph has not been audited."""
    finding_count: int = 0
    notes: list[str] = []
    """What it lacks, and why."""
    has_gaps: bool = False
    """Whether the audit left something unchecked. A note says what."""

    def name(self, iri: str) -> str:
        return one_line(self.names.get(iri, iri))
