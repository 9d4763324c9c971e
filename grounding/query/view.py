"""The graph as tables: one for each class, with its subclasses, and a field for each property."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from triplescope.grounding.common.matching import CAMEL_BREAK, normalized_name
from triplescope.grounding.common.text import CODE_BEFORE_WORDS, local_name, unused_name
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabularies import (
    CONTENTS,
)
from triplescope.grounding.model.vocabulary import OWL, RDFS
from triplescope.grounding.query.fields import UNTYPED, Facts, Field, Kind, facts_of, usual_kind
from triplescope.grounding.query.members import MEMBER, with_member
from triplescope.grounding.query.table import Table, uses_of
from triplescope.grounding.schema.machinery import machinery

OWL_CLASS = OWL + "Class"
_OPAQUE = re.compile(r"\d{3}|^[A-Za-z]\d+$|^$")
_NAME_WORDS = 6
_MAX_NAME = 60


@dataclass(frozen=True)
class ForeignKey:
    """A field that repeats the values of another class's key, and so joins the two as a link would."""

    source: str
    property: str
    target: str
    key: str


@dataclass(frozen=True)
class Probed:
    """What the summary does not tell, and a few queries found out."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """By property, where numbers or dates are stored as text."""
    untyped_behind: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By property, the keys of the groups of untyped nodes that it leads to."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    restrictions: tuple[PropertyUse, ...] = ()
    """The links that an ontology states of its classes."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Of those links."""
    places: frozenset[str] = frozenset()
    """The properties that put a member in a container or a list. The field `member` stands for them all."""
    members: Mapping[str, PropertyUse] = field(default_factory=dict)
    """By link, what its containers hold. One class of container may hold both people and keywords."""
    within: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By class, those that nearly all its instances have too."""
    nicknames: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By class, the words that most of its instances have in their names."""


class View:
    """Made from the summary alone, it takes no query. `probes.read_view` knows more."""

    def __init__(self, graph: Graph, probed: Probed | None = None) -> None:
        summary = graph.summary
        self.graph, self.probed = graph, probed or Probed()
        self.entries = {entry.iri: entry for entry in summary.classes if is_writable_iri(entry.iri)}
        self.entries |= untyped_groups(graph)
        self.entries = {key: with_member(entry, self.probed.places) for key, entry in self.entries.items()}
        self._restricted = {use.iri for use in self.probed.restrictions}
        if self._restricted:
            classes = self.entries[OWL_CLASS]
            uses = [use for use in classes.properties or () if use.iri not in self._restricted]
            uses += self.probed.restrictions
            self.entries[OWL_CLASS] = msgspec.structs.replace(classes, properties=uses)
        self.labels = {**self.probed.labels, **summary.labels()}
        self.accents: dict[str, str] = {}
        """By property, the accented letters of its values, once a sort has needed them."""
        self.name_links: dict[str, frozenset[str]] = {}
        """By class, the links by which its instances name other things, once the linker has needed them."""
        self._merged: dict[frozenset[str], Table] = {}

    @cached_property
    def is_exact(self) -> bool:
        """Whether the summary is sure enough of the data for a query to leave out DISTINCT or OPTIONAL."""
        summary = self.graph.summary
        if self.graph.source.is_remote or summary.graphs or summary.notes or not summary.finished:
            return False
        return summary.basis == "exact" and all(
            use.basis == "exact" or use in self.probed.restrictions
            for entry in self.entries.values()
            for use in entry.properties or ()
        )

    @cached_property
    def tables(self) -> list[Table]:
        """Each class that has instances, each ancestor of one, and the untyped nodes. Data comes first."""
        summary, hidden = self.graph.summary, machinery(self.graph.summary)
        declared = {entry.iri: entry for entry in (*summary.empty_classes, *summary.classes)}
        found = []
        for iri, family in summary.families().items():
            members = frozenset(filter(is_writable_iri, family))
            is_top = iri.startswith((OWL, RDFS)) and iri not in members
            if is_top or not (members and is_writable_iri(iri)):
                continue
            entry = declared.get(iri)
            aliases = tuple(filter(None, (entry.label, *entry.aliases))) if entry else ()
            found.append(Table(self, self.name_of(iri), members, iri, aliases, members <= hidden))
        found += self._untyped_tables()
        found.sort(key=lambda table: table.is_machinery)
        taken: set[str] = set()
        for table in found:
            table.name = unused_name(table.name, taken)
            taken.add(table.name)
        return found

    @cached_property
    def aliases(self) -> dict[str, tuple[str, ...]]:
        """By property, its label and its other names."""
        found = {iri: (label,) for iri, label in self.probed.labels.items()}
        properties = self.graph.summary.properties
        return found | {entry.iri: tuple(filter(None, (entry.label, *entry.aliases))) for entry in properties}

    @cached_property
    def properties(self) -> list[str]:
        uses = (*(entry.iri for entry in self.graph.summary.properties), *sorted(self._restricted))
        return list(dict.fromkeys(uses))

    @cached_property
    def vocabulary(self) -> list[str]:
        """The IRIs of its classes and properties."""
        return [*(table.iri for table in self.tables if table.iri), *self.properties]

    @cached_property
    def everything(self) -> Table:
        name = unused_name("Thing", {table.name for table in self.tables})
        return Table(self, name, frozenset({*self.entries, UNTYPED}))

    @cached_property
    def typing(self) -> Field:
        """The field of every table that leads to an instance's classes."""
        kinds = {OWL_CLASS, RDFS + "Class"} & self.entries.keys()
        return Field(self.graph.summary.typing[0], False, "type", Kind.LINK, frozenset({*kinds, UNTYPED}))

    @cached_property
    def incoming(self) -> defaultdict[str, list[tuple[str, str, int]]]:
        """By the key of a class, the links to it: the source's key, the property, and the triples."""
        found: defaultdict[str, list[tuple[str, str, int]]] = defaultdict(list)
        for key, entry in self.entries.items():
            for use in uses_of(entry):
                for target, count in self._targets_of(use).items():
                    found[target].append((key, use.iri, count))
        return found

    def named(self, name: str) -> Table | None:
        """Whatever its case and punctuation, and also by its label or in the plural."""
        tables = [*self.tables, self.everything]
        if exact := next((table for table in tables if table.name == name), None):
            return exact
        wanted = normalized_name(name)
        for spelling in (wanted, wanted.removesuffix("s"), re.sub("ies$", "y", wanted), wanted + "s"):
            for table in tables:
                if spelling in map(normalized_name, (table.name, *table.aliases)):
                    return table
        return None

    def table_for(self, class_iri: str) -> Table:
        """A class that the summary lacks has a table with no known fields."""
        known = next((table for table in self.tables if table.iri == class_iri), None)
        return known or Table(self, self.name_of(class_iri), frozenset({class_iri}), class_iri)

    def table_of(self, keys: frozenset[str]) -> Table:
        """One table for all of these classes, such as those that a link leads to."""
        if keys not in self._merged:
            same = (table for table in self.tables if table.members == keys)
            name = covering.name if (covering := self.covering(keys)) else self.everything.name
            self._merged[keys] = min(same, key=_breadth, default=None) or Table(self, name, keys)
        return self._merged[keys]

    def covering(self, keys: frozenset[str]) -> Table | None:
        """The narrowest of `tables` that has all of these classes, or else most of their instances."""

        def rank(table: Table) -> tuple[int, tuple[int, bool]]:
            return -sum(self.entries[key].count for key in keys & table.members), _breadth(table)

        return min((table for table in self.tables if keys & table.members), key=rank, default=None)

    def amount_of(self, link: Field) -> Field | None:
        """The value behind a link to a node that only holds a measure or a date, such as a price."""
        if link.kind is not Kind.LINK or link.is_inverse:
            return None
        fields = [f for f in self.table_of(link.targets).fields.values() if not self.is_typing(f)]
        dates = [f for f in fields if f.kind is Kind.DATE and (f.is_name or f.iri in CONTENTS)]
        numbers = [f for f in fields if f.kind is Kind.NUMBER] + dates
        return numbers[0] if len(numbers) == 1 and len(fields) <= 4 else None

    def is_of_members(self, candidate: Field) -> bool:
        return candidate.iri == MEMBER and bool(self.probed.places)

    def after(self, link: Field | None, following: Field) -> Field:
        """A field as it is behind a link. Only the members of a container depend on the way to it."""
        use = self.probed.members.get(link.iri) if link and not link.is_inverse else None
        if use is None or following != Field(MEMBER):
            return following
        return self.field_from([(ClassSummary("", "", 1, "sampled"), use)], 1)

    def field_iri(self, iri: str) -> str:
        """Of the field that is offered for a property."""
        return MEMBER if iri in self.probed.places else iri

    def is_typing(self, candidate: Field) -> bool:
        return candidate.iri in self.graph.summary.typing and not candidate.is_inverse

    def name_of(self, iri: str) -> str:
        """The local name as one word; or the label, if the local name is only a code."""
        name, label = local_name(iri), self.labels.get(iri, "")
        name = CODE_BEFORE_WORDS.sub("", name)
        if label and _OPAQUE.search(name):
            name = " ".join(CAMEL_BREAK.sub(" ", label).split()[:_NAME_WORDS])
        name = re.sub(r"[\W_]+", "_", name).strip("_")[:_MAX_NAME]
        return name if name[:1].isalpha() else f"n{name}"

    def field_from(self, uses: list[tuple[ClassSummary, PropertyUse]], instances: int) -> Field:
        iri = uses[0][1].iri
        kind = usual_kind([use for _, use in uses])
        if kind is Kind.TEXT and any(starts_with_digit(use) for _, use in uses):
            kind = self.probed.kinds.get(iri, kind)
        return Field(
            iri,
            name=self.name_of(iri),
            kind=kind,
            targets=frozenset(key for _, use in uses for key in self._targets_of(use)),
            is_name=iri in self.graph.summary.naming and kind is not Kind.LINK,
            facts=facts_of(uses, instances, kind),
            is_restriction=iri in self._restricted and any(entry.iri == OWL_CLASS for entry, _ in uses),
        )

    def inverse(self, iri: str, sources: frozenset[str], triples: int) -> Field:
        users = [use for entry in self.entries.values() for use in entry.properties or () if use.iri == iri]
        values = users[0].values if len(users) == 1 else None
        facts = Facts(triples, is_many=not (values and values.distinct == values.triples))
        name, is_restriction = f"{self.name_of(iri)}_of", iri in self._restricted and OWL_CLASS in sources
        return Field(iri, True, name, Kind.LINK, sources, facts=facts, is_restriction=is_restriction)

    def _targets_of(self, use: PropertyUse) -> dict[str, int]:
        found = {target.iri: target.count for target in use.targets if target.kind == "class"}
        if untyped := sum(target.count for target in use.targets if target.kind in ("blank", "iri")):
            links = (use.iri, *(self.probed.places if use.iri == MEMBER else ()))
            behind = {key for link in links for key in self.probed.untyped_behind.get(link, ())}
            found |= dict.fromkeys((UNTYPED, *sorted(behind)), untyped)
        return found

    def _untyped_tables(self) -> Iterable[Table]:
        """Nodes with no class are named after a link that leads to them, or else after a field of theirs."""
        left = untyped_groups(self.graph)
        for iri, keys in self.probed.untyped_behind.items():
            if iri not in self.graph.summary.typing and keys & left.keys():
                name = re.sub(r"^has_?(?=\w{3})", "", self.name_of(iri))
                yield Table(self, name[:1].upper() + name[1:], keys, marker=self.inverse(iri, keys, 0))
                left = {key: group for key, group in left.items() if key not in keys}
        by_marker: defaultdict[str, set[str]] = defaultdict(set)
        for key, group in left.items():
            naming = self.graph.summary.naming
            usual = max(uses_of(group), key=lambda use: (use.coverage, use.iri not in naming))
            by_marker[usual.iri].add(key)
        for iri in by_marker:
            groups = untyped_groups(self.graph).items()
            members = frozenset(key for key, group in groups if any(u.iri == iri for u in uses_of(group)))
            yield Table(self, f"Thing_with_{self.name_of(iri)}", members, marker=Field(iri))


def untyped_groups(graph: Graph) -> dict[str, ClassSummary]:
    return {f"untyped {n}": group for n, group in enumerate(graph.summary.untyped) if uses_of(group)}


def starts_with_digit(use: PropertyUse) -> bool:
    """Whether a text among its values does, so that it may hold numbers or dates."""
    texts = [use.values.example, *(term.value for term, _ in use.values.common)] if use.values else []
    return any(re.match(r"[+-]?[0-9]", text) for text in texts)


def _breadth(table: Table) -> tuple[int, bool]:
    return len(table.members), table.iri not in table.members
