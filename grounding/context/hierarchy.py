"""The view's classes as the brief shows them: a parent with its subclasses' properties, and the tree."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from triplescope.grounding.model.statistics import TargetCounts, ranked
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Target
from triplescope.grounding.model.vocabulary import OWL
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.schema.links import subclasses
from triplescope.grounding.schema.machinery import defines_terms

_FEW_TARGETS = 3
_INDIVIDUAL = OWL + "NamedIndividual"


class Hierarchy:
    def __init__(self, view: View) -> None:
        summary = view.graph.summary
        self.view = view
        self.machinery = {t.iri for t in view.tables if t.is_machinery and t.iri in t.members} - {_INDIVIDUAL}
        self._children = subclasses(summary)
        self._entries = {entry.iri: entry for entry in (*summary.empty_classes, *summary.classes)}
        self.tables: dict[str, Table] = {
            table.iri: table
            for table in view.tables
            if table.iri in self._entries and table.iri not in self.machinery
            if not table.members <= self.machinery
        }
        """Each class of the data and each ancestor of one."""
        self.classes = [entry for entry in summary.classes if entry.iri in self.tables]
        self.untyped = [group for group in summary.untyped if not defines_terms(group)]
        self.properties = {
            use.iri for entry in (*self.classes, *self.untyped) for use in entry.properties or ()
        }

    def members(self, iri: str) -> frozenset[str]:
        """The classes with instances that a class of the data covers."""
        return self.tables[iri].members - self.machinery if iri in self.tables else frozenset()

    def entry(self, iri: str) -> ClassSummary:
        """A class with no instance of its own gets the count and properties of its subclasses."""
        declared = self._entries[iri]
        if declared.count or iri not in self.tables:
            return declared
        members, size = self.tables[iri].entries, self.tables[iri].count
        uses: defaultdict[str, list[tuple[int, PropertyUse]]] = defaultdict(list)
        for member in members:
            for use in member.properties or ():
                uses[use.iri].append((member.count, use))
        merged = sorted((_merged(same, size) for same in uses.values()), key=lambda use: -use.coverage)
        basis = members[0].basis if len(members) == 1 else "declared"
        return replace(declared, count=size, basis=basis, properties=merged)

    def targets(self, source: str, use: PropertyUse) -> list[Target]:
        """All that a property leads to. Many classes with a common ancestor are given as that."""
        unhelpful = {*self.machinery, _INDIVIDUAL, OWL + "Thing"}
        targets = [target for target in use.targets if target.iri not in unhelpful] or use.targets
        while sum(target.kind == "class" for target in targets) > _FEW_TARGETS:
            covered = {
                table: [target for target in targets if self._is_within(target.iri, table)]
                for table in self.tables.values()
                if not self._is_within(source, table)
            }
            best = max(covered, key=lambda table: (len(covered[table]), -table.count), default=None)
            if best is None or len(covered[best]) < 2:
                break
            counts: TargetCounts = Counter()
            for target in targets:
                counts[target.kind, best.iri if target in covered[best] else target.iri] += target.count
            targets = ranked(counts)
        return targets

    def _is_within(self, iri: str, table: Table) -> bool:
        return iri in self.tables and self.tables[iri].members <= table.members

    def branches(self, kept: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        """Classes with their subclasses that cover data: first those of `kept`, then the largest."""
        wanted = set(kept)

        def is_shown(iri: str) -> bool:
            return iri in wanted or bool(self._entries[iri].count) or len(self._below(iri)) > 1

        def shown_below(iri: str) -> list[str]:
            found = self._below(iri)
            for child in found:
                found += [] if is_shown(child) else [c for c in self._below(child) if c not in found]
            return sorted((c for c in found if is_shown(c) and c != iri), key=lambda c: -self.tables[c].count)

        for iri in dict.fromkeys([*kept, *sorted(self.tables, key=lambda iri: -self.tables[iri].count)]):
            if iri in self.tables and is_shown(iri) and (below := shown_below(iri)):
                yield iri, below

    def _below(self, iri: str) -> list[str]:
        return [child.iri for child in self._children.get(iri, ()) if child.iri in self.tables]


def _merged(uses: list[tuple[int, PropertyUse]], instances: int) -> PropertyUse:
    """One property of several classes, each with its size. The values are those of the first."""
    targets: TargetCounts = Counter()
    for _, use in uses:
        targets.update({(target.kind, target.iri): target.count for target in use.targets})
    coverage = sum(size * use.coverage for size, use in uses) / max(instances, 1)
    return replace(uses[0][1], coverage=coverage, targets=ranked(targets))
