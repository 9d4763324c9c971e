"""The graph as tables: one for each class, with its subclasses, and a field for each property."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from triplescope.grounding.common.matching import CAMEL_BREAK, normalized_name
from triplescope.grounding.common.text import CODE_BEFORE_WORDS, local_name, unused_name
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.annotations import naming_by_wording
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabularies import (
    CONTENTS,
    NAME_NODES,
    OBSERVATION_KINDS,
    OBSERVATION_LINKS,
    STAGE_KINDS,
)
from triplescope.grounding.model.vocabulary import OWL, RDFS
from triplescope.grounding.query.amounts import holds_dates
from triplescope.grounding.query.fields import (
    ANYTHING,
    UNTYPED,
    Facts,
    Field,
    Kind,
    by_name,
    facts_of,
    usual_kind,
    with_keys_in_links,
)
from triplescope.grounding.query.members import MEMBER, with_member
from triplescope.grounding.query.probed import Probed
from triplescope.grounding.schema.machinery import machinery

OWL_CLASS = OWL + "Class"
_OPAQUE = re.compile(r"\d{3}|^[A-Za-z]\d+$|^$")
_FIELDS_OF_A_PART = 8
_FIELDS_OF_A_MEASURE = 4
_NEARLY_ALL = 0.9
_NAME_WORDS = 6
_MAX_NAME = 60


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
        found = with_keys_in_links([self.view.field_from(each, self.count) for each in uses.values()])
        if naming := self._naming_among(found):
            is_name_free = all(other.name != "name" for other in found)
            name = "name" if naming.iri == RDFS + "label" and is_name_free else naming.name
            found = [replace(naming, name=name, is_name=True), *(f for f in found if f != naming)]
        # Of several fields with one name, the first keeps it.
        return by_name(sorted(found, key=lambda each: each.repeats_a_claim), ())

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
        return by_name(found, self.fields)

    @cached_property
    def contents(self) -> list[Field]:
        """All but the class. They tell whether an instance only holds a value for another thing."""
        return [each for each in self.fields.values() if not self.view.is_typing(each)]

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


class View:
    """Made from the summary alone, it takes no query. `probes.read_view` knows more."""

    def __init__(self, graph: Graph, probed: Probed | None = None) -> None:
        summary = graph.summary
        self.graph, self.probed = graph, probed or Probed()
        self.entries = {entry.iri: entry for entry in summary.classes if is_writable_iri(entry.iri)}
        self.entries |= untyped_groups(graph)
        if places := self.probed.places:
            self.entries = {key: with_member(entry, places) for key, entry in self.entries.items()}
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
        fields = self.table_of(link.targets).contents
        if len(fields) > _FIELDS_OF_A_MEASURE:
            return None
        dates = [f for f in fields if f.kind is Kind.DATE and (f.is_name or f.iri in CONTENTS)]
        numbers = [f for f in fields if f.kind is Kind.NUMBER] + dates
        return numbers[0] if len(numbers) == 1 else None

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


def uses_of(entry: ClassSummary) -> list[PropertyUse]:
    return [use for use in entry.properties or () if use.targets and is_writable_iri(use.iri)]


def starts_with_digit(use: PropertyUse) -> bool:
    """Whether a text among its values does, so that it may hold numbers or dates."""
    texts = [use.values.example, *(term.value for term, _ in use.values.common)] if use.values else []
    return any(re.match(r"[+-]?[0-9]", text) for text in texts)


def _breadth(table: Table) -> tuple[int, bool]:
    return len(table.members), table.iri not in table.members
