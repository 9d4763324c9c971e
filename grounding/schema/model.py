"""The schema summary. Sessions store it, so its field names are part of their format."""

from typing import Literal

import msgspec

from grounding.figures import Basis
from grounding.vocabulary import NAMING_PROPERTIES

TargetKind = Literal["class", "datatype", "iri", "blank"]


class Target(msgspec.Struct, frozen=True):
    """What a property's values are. `iri` is empty for nodes that have no class."""

    kind: TargetKind
    iri: str
    count: int


class PropertyUse(msgspec.Struct, frozen=True):
    """How one class uses one property."""

    iri: str
    coverage: float
    """The share of instances that have it."""
    basis: Basis
    targets: list[Target]


class ClassSummary(msgspec.Struct, frozen=True):
    iri: str
    label: str
    count: int
    """Distinct instances."""
    basis: Basis
    properties: list[PropertyUse] | None = None
    """None until they have been read."""
    error: str = ""


class PropertySummary(msgspec.Struct, frozen=True):
    iri: str
    label: str
    count: int
    """Triples."""
    basis: Basis


class Summary(msgspec.Struct, frozen=True):
    classes: list[ClassSummary] = []
    properties: list[PropertySummary] = []
    prefixes: dict[str, str] = {}
    naming: tuple[str, ...] = NAMING_PROPERTIES
    """The properties that name things, best first."""
    notes: list[str] = []
    """What the summary lacks, and why."""
    finished: bool = False

    def class_named(self, iri: str) -> ClassSummary | None:
        return next((entry for entry in self.classes if entry.iri == iri), None)

    def with_class(self, changed: ClassSummary) -> "Summary":
        classes = [changed if entry.iri == changed.iri else entry for entry in self.classes]
        return msgspec.structs.replace(self, classes=classes)

    def uses_of(self, iri: str) -> list[tuple[ClassSummary, PropertyUse]]:
        return [(entry, use) for entry in self.classes for use in entry.properties or () if use.iri == iri]
