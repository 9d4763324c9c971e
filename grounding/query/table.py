"""One table of a view: a class with its subclasses, a group of untyped nodes, or all that a link reaches."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import local_name, unused_name
from triplescope.grounding.model.annotations import naming_by_wording
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabularies import (
    NAME_NODES,
    OBSERVATION_KINDS,
    OBSERVATION_LINKS,
    STAGE_KINDS,
)
from triplescope.grounding.model.vocabulary import RDFS
from triplescope.grounding.query.amounts import holds_dates
from triplescope.grounding.query.fields import ANYTHING, UNTYPED, Field, Kind
from triplescope.grounding.query.members import MEMBER

if TYPE_CHECKING:
    from triplescope.grounding.query.view import View

_FIELDS_OF_A_PART = 8
_NEARLY_ALL = 0.9


@dataclass(eq=False, repr=False)
class Table:
    view: "View"
    name: str
    members: frozenset[str]
    """The keys of the classes with instances that it stands for. A class's key is its IRI."""
    iri: str = ""
    """Empty if it is no class: untyped nodes, all that a link reaches, or all things."""
    aliases: tuple[str, ...] = ()
    is_machinery: bool = False
    """Its instances are terms of an ontology, and not data."""
    marker: Field | None = None
    """For untyped nodes, a field that each of them has."""

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def count(self) -> int:
        """An instance of two of its classes is counted twice."""
        return sum(entry.count for entry in self.entries)

    @cached_property
    def entries(self) -> list[ClassSummary]:
        """Largest first."""
        known = self.view.entries
        keys = sorted(self.members & known.keys(), key=lambda key: (-known[key].count, key))
        return [known[key] for key in keys]

    @cached_property
    def fields(self) -> dict[str, Field]:
        """By name. The field that names the instances comes first."""
        uses: defaultdict[str, list[tuple[ClassSummary, PropertyUse]]] = defaultdict(list)
        for entry in self.entries:
            for use in uses_of(entry):
                uses[use.iri].append((entry, use))
        found = _with_keys_in_links([self.view.field_from(each, self.count) for each in uses.values()])
        if naming := self._naming_among(found):
            is_name_free = all(other.name != "name" for other in found)
            name = "name" if naming.iri == RDFS + "label" and is_name_free else naming.name
            found = [replace(naming, name=name, is_name=True), *(f for f in found if f != naming)]
        # Of several fields with one name, the first keeps it.
        return _by_name(sorted(found, key=lambda each: each.repeats_a_claim), ())

    @cached_property
    def reverse(self) -> dict[str, Field]:
        """The links that lead here, followed backwards: `manager_of` for `manager`. Most used first."""
        sources: defaultdict[str, set[str]] = defaultdict(set)
        triples: defaultdict[str, int] = defaultdict(int)
        for key in sorted(self.members):
            for source, iri, count in self.view.incoming[key]:
                sources[iri].add(source)
                triples[iri] += count
        ordered = sorted(sources, key=lambda iri: (Field(iri).repeats_a_claim, -triples[iri]))
        found = (self.view.inverse(iri, frozenset(sources[iri]), triples[iri]) for iri in ordered)
        return _by_name(found, self.fields)

    @property
    def naming(self) -> Field | None:
        first = next(iter(self.fields.values()), None)
        return first if first and first.is_name else None

    @cached_property
    def has_names(self) -> bool:
        """Whether most instances are named, by a text or by a node that holds one."""
        names = (f for f in self.fields.values() if f == self.naming or f.iri in NAME_NODES)
        return any(each.facts.coverage >= 0.5 for each in names) and not self.is_a_stage

    @cached_property
    def is_a_stage(self) -> bool:
        """People ask for the book or for its author, and not for the creation that joins them."""
        return bool(self.members) and self.members <= {*STAGE_KINDS}

    @cached_property
    def figures(self) -> list[Field]:
        """Of a data cube's observations, the numbers. People ask for those, and not for the observations."""
        links = (each for each in self.fields.values() if each.iri in OBSERVATION_LINKS)
        is_cube = bool(self.members) and self.members <= {*OBSERVATION_KINDS}
        is_cube = is_cube or any(link.facts.coverage > _NEARLY_ALL for link in links)
        numbers = (each for each in self.fields.values() if is_cube and each.kind is Kind.NUMBER)
        return [each for each in numbers if not holds_dates(each)]

    @property
    def is_a_part(self) -> bool:
        """Whether each instance only says a little more of one other thing, as a time span does."""
        links = sum(link.facts.triples for link in self.reverse.values())
        return links == self.count and len(self.fields) <= _FIELDS_OF_A_PART and not self.figures

    @property
    def is_a_collection(self) -> bool:
        """Whether its instances are nameless containers or lists, and so stand for their members."""
        members = self._fields_by_iri.get(MEMBER)
        is_usual = members and self.view.is_of_members(members) and members.facts.coverage > _NEARLY_ALL
        return bool(is_usual) and not self.has_names

    def is_within(self, other: "Table") -> bool:
        """Whether its instances are the other's too, or nearly all of them."""
        within = self.view.probed.within
        return bool(self.members) and all(other.members & {key, *within.get(key, ())} for key in self.members)

    def overlaps(self, other: "Table") -> bool:
        return bool(self.members & other.members) or self.is_within(other) or other.is_within(self)

    def is_like(self, other: "Table") -> bool:
        """Many graphs give the same things two classes, such as a standard one and their own."""
        return self.is_within(other) and other.is_within(self)

    def field_named(self, name: str) -> Field | None:
        """Whatever its case and punctuation, or by its property's local name."""
        fields = self.fields | self.reverse
        if name in fields:
            return fields[name]
        wanted = normalized_name(name)
        for candidate in (*fields.values(), self.view.typing, ANYTHING):
            if normalized_name(candidate.name) == wanted:
                return candidate
        return next((f for f in self.fields.values() if normalized_name(local_name(f.iri)) == wanted), None)

    def field_for(self, iri: str, *, is_inverse: bool = False) -> Field:
        """A property that the table is not known to have is described by its use anywhere."""
        for table in (self, self.view.everything):
            if found := (table._reverse_by_iri if is_inverse else table._fields_by_iri).get(iri):
                return found if table is self else replace(found, facts=replace(found.facts, coverage=0))
        if is_inverse:
            return self.view.inverse(iri, frozenset({UNTYPED}), 0)
        return Field(iri, name=self.view.name_of(iri), targets=frozenset({UNTYPED}))

    @cached_property
    def _fields_by_iri(self) -> dict[str, Field]:
        known = [each for f in self.fields.values() for each in (f, f.key_column) if each]
        return {each.iri: each for each in reversed(known)}

    @cached_property
    def _reverse_by_iri(self) -> dict[str, Field]:
        return {each.iri: each for each in self.reverse.values()}

    def _naming_among(self, fields: list[Field]) -> Field | None:
        """A known naming property or a field called “name”, whichever more instances have."""
        order = self.view.graph.summary.naming
        usual = {"name", "title", normalized_name(self.name).removesuffix("s") + "name"}

        def rank(candidate: Field) -> tuple[float, bool, int]:
            place = order.index(candidate.iri) if candidate.iri in order else len(order)
            return -round(candidate.facts.coverage, 1), candidate.name != "name", place

        named = (f for f in fields if f.kind is not Kind.LINK)
        candidates = [f for f in named if f.iri in order or normalized_name(f.name) in usual]
        # `order` also has guesses from the values of a nameless class, which may be another, or this one
        # as a single source has it. Those give way to a name that the largest class here has.
        worded = naming_by_wording({f.iri: self.view.labels.get(f.iri, "") for f in candidates})
        stated = [f for f in candidates if f.iri in worded or normalized_name(f.name) in usual]
        is_named = any(f.iri == use.iri for f in stated for use in uses_of(self.entries[0]))
        return min(stated if is_named else candidates, key=rank, default=None)


def uses_of(entry: ClassSummary) -> list[PropertyUse]:
    return [use for use in entry.properties or () if use.targets and is_writable_iri(use.iri)]


def _by_name(fields: Iterable[Field], taken: Iterable[str]) -> dict[str, Field]:
    found: dict[str, Field] = {}
    names = set(taken)
    for each in fields:
        name = unused_name(each.name, names)
        names.add(name)
        found[name] = replace(each, name=name)
    return found


def _with_keys_in_links(fields: list[Field]) -> list[Field]:
    """The W3C's direct mapping of a database gives each foreign key twice: as `x`, and as a link `ref-x`."""
    by_name = {each.name: each for each in fields}
    found = list(fields)
    for column in fields:
        link = by_name.get(f"ref_{column.name}")
        if link and link.targets and link.facts.coverage >= column.facts.coverage:
            found.remove(link)
            found[found.index(column)] = replace(link, name=column.name, key_column=column)
    return found
