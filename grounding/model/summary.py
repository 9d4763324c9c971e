"""The schema summary. Sessions store it, so its field names are part of their format."""

from typing import Literal

import msgspec

from triplescope.grounding.common.closure import reachable
from triplescope.grounding.common.text import Basis
from triplescope.grounding.model.about import About
from triplescope.grounding.model.reading import Files
from triplescope.grounding.model.terms import Term, iri_ref
from triplescope.grounding.model.vocabularies import SUBCLASS_OF
from triplescope.grounding.model.vocabulary import NAMING_PROPERTIES, RDF_TYPE, WIKIDATA_INSTANCE_OF

TargetKind = Literal["class", "datatype", "iri", "blank", "triple"]
MAX_TERMS = 5_000
MAX_GROUPS = 20


class Target(msgspec.Struct, frozen=True):
    """What a property's values are. `iri` is empty for nodes that have no class."""

    kind: TargetKind
    iri: str
    count: int


class Values(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a property's values look like. It may be from a sample where the rest is counted."""

    basis: Basis
    triples: int
    distinct: int
    common: list[tuple[Term, int]] = []
    """The most frequent of those that repeat."""
    example: str = ""
    """The first of its texts, in alphabetical order."""
    range: tuple[str, str] | None = None
    ill_formed: dict[str, int] = {}
    """The number of ill-formed literals of each datatype."""
    dangling: int = 0
    """Links to IRIs that are the subject of no triple."""
    dangling_example: str = ""


class PropertyUse(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one class uses one property."""

    iri: str
    coverage: float
    """The share of instances that have it."""
    basis: Basis
    targets: list[Target]
    holders: int = 0
    repeaters: int = 0
    """Instances that have it more than once."""
    fewest: int = 0
    most: int = 0
    """The most values that one instance has; 0 if that is not known."""
    languages: dict[str, int] = {}
    values: Values | None = None

    @property
    def min_count(self) -> int:
        return self.fewest if self.coverage == 1 else 0


class IriPattern(msgspec.Struct, frozen=True):
    template: str
    """`{n}` stands for digits and `{…}` for anything."""
    share: float
    basis: Basis


class Named(msgspec.Struct, frozen=True, omit_defaults=True):
    """A class or property, with what the graph says of it."""

    iri: str
    label: str
    count: int
    basis: Basis
    aliases: tuple[str, ...] = ()
    comment: str = ""
    parents: tuple[str, ...] = ()


class PropertySummary(Named, frozen=True):
    """A property. `count` is its number of triples."""


class ClassSummary(Named, frozen=True):
    """A class, or with no IRI a group of untyped nodes. `count` is its number of distinct instances."""

    properties: list[PropertyUse] | None = None
    """None until they have been read."""
    pattern: IriPattern | None = None
    error: str = ""

    @property
    def is_uniform(self) -> bool:
        return all(use.coverage == 1 for use in self.properties or ())


class NamedGraph(msgspec.Struct, frozen=True, omit_defaults=True):
    iri: str
    triples: int | None = None


class SourceLink(msgspec.Struct, frozen=True, omit_defaults=True):
    """Terms of one source that another has too, so that a query can join on them."""

    kind: Literal["reference", "same subject", "same object", "identifier"]
    """A property's values are described there; a class's instances are; or another property there has the
    same IRIs, or the same literals."""
    source: str
    term: str
    """The property, or for `same subject` the class."""
    target: str
    target_term: str
    """The class of what is described there, if it has one; or else the other property."""
    matched: int
    tried: int
    basis: Basis
    """Exact if every value was tried."""
    example: Term


class Summary(msgspec.Struct, frozen=True):
    """A graph's schema as its data shows it: classes, properties, and how they are used."""

    classes: list[ClassSummary] = []
    properties: list[PropertySummary] = []
    untyped: list[ClassSummary] = []
    """Nodes with no class, grouped by the properties that they have."""
    empty_classes: list[ClassSummary] = []
    """Classes that are declared, but have no direct instance."""
    triples: int = 0
    basis: Basis = "exact"
    """How `triples` was obtained."""
    graphs: list[NamedGraph] = []
    prefixes: dict[str, str] = {}
    naming: tuple[str, ...] = NAMING_PROPERTIES
    """The properties that name things, best first."""
    typing: tuple[str, ...] = (RDF_TYPE,)
    """The properties that give things their class."""
    text_search: str = ""
    """The engine's text search, if a probe found that it works."""
    notes: list[str] = []
    """What the summary lacks, and why."""
    remarks: list[str] = []
    """What else its reader should know, such as where it came from."""
    finished: bool = False
    links: list[SourceLink] | msgspec.UnsetType = msgspec.UNSET
    """Between the selected sources; unset if they were not looked for."""
    files: Files | msgspec.UnsetType = msgspec.UNSET
    """Unset if none of its sources is a file."""
    lookups_only: bool | msgspec.UnsetType = msgspec.UNSET
    """Set if every scan of the source runs out of time. Its classes and properties are then a sample."""
    about: About | msgspec.UnsetType = msgspec.UNSET
    """Unset if the graph does not describe itself."""
    runs_as_sql: bool | msgspec.UnsetType = msgspec.UNSET
    """The engine's quirk. It is kept here so that a replay writes the same queries."""
    wikibase_engine: str | msgspec.UnsetType = msgspec.UNSET
    """Unset unless the source is a Wikibase's endpoint. Empty if its engine does not say what it is."""
    other_graph: str | msgspec.UnsetType = msgspec.UNSET
    """The half of Wikidata that the source lacks. Unset unless it has only one."""

    @property
    def file_account(self) -> Files:
        return Files() if self.files is msgspec.UNSET else self.files

    @property
    def source_links(self) -> list[SourceLink]:
        return [] if self.links is msgspec.UNSET else self.links

    @property
    def is_wikibase(self) -> bool:
        return self.wikibase_engine is not msgspec.UNSET or WIKIDATA_INSTANCE_OF in self.typing

    @property
    def is_a(self) -> str:
        """The SPARQL that joins an instance to its class."""
        paths = ["a" if iri == RDF_TYPE else iri_ref(iri) for iri in self.typing]
        return paths[0] if len(paths) == 1 else f"({'|'.join(paths)})"

    @property
    def subclass_of(self) -> str:
        """The property that leads from a class to its parent: Wikibase has its own."""
        return SUBCLASS_OF[0] if self.typing[0] == RDF_TYPE else SUBCLASS_OF[1]

    def families(self) -> dict[str, list[str]]:
        """Each class with instances, and each ancestor of one, with the classes that it stands for."""
        parents = {entry.iri: entry.parents for entry in (*self.empty_classes, *self.classes)}
        members: dict[str, list[str]] = {entry.iri: [] for entry in self.classes}
        for entry in self.classes:
            for ancestor in reachable([entry.iri], parents):
                members.setdefault(ancestor, []).append(entry.iri)
        return members

    def class_named(self, iri: str) -> ClassSummary | None:
        return next((entry for entry in self.classes if entry.iri == iri), None)

    def labels(self) -> dict[str, str]:
        return {e.iri: e.label for e in (*self.properties, *self.empty_classes, *self.classes) if e.label}

    def with_class(self, changed: ClassSummary) -> "Summary":
        classes = [changed if entry.iri == changed.iri else entry for entry in self.classes]
        return msgspec.structs.replace(self, classes=classes)

    def uses_of(self, iri: str) -> list[tuple[ClassSummary, PropertyUse]]:
        return [(entry, use) for entry in self.classes for use in entry.properties or () if use.iri == iri]
