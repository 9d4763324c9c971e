"""A graph's data without its ontology's machinery, with each class standing for its subclasses too."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from triplescope.grounding.model.statistics import TargetCounts, ranked
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Summary, Target
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabulary import OWL, RDFS
from triplescope.grounding.schema.links import subclasses
from triplescope.grounding.schema.machinery import defines_terms, machinery

_FEW_TARGETS = 3
_INDIVIDUAL = OWL + "NamedIndividual"


class Hierarchy:
    def __init__(self, summary: Summary) -> None:
        self.machinery = machinery(summary) - {_INDIVIDUAL}
        self._children = subclasses(summary)
        self._entries = {entry.iri: entry for entry in (*summary.empty_classes, *summary.classes)}
        self.data = replace(
            summary,
            classes=[entry for entry in summary.classes if entry.iri not in self.machinery],
            untyped=[group for group in summary.untyped if not defines_terms(group)],
        )
        self.properties = {
            use.iri for entry in (*self.data.classes, *self.data.untyped) for use in entry.properties or ()
        }
        self.members: dict[str, list[ClassSummary]] = {}
        """For each class of the data and each ancestor of one, the classes with instances that it covers."""
        for entry in self.data.classes:
            for iri in self._lineage(entry.iri):
                self.members.setdefault(iri, []).append(entry)

    def _lineage(self, iri: str) -> list[str]:
        """The class and its ancestors, nearest first."""
        found = [iri]
        for known in found:
            found += (
                parent
                for parent in self._entries[known].parents
                if parent in self._entries and parent not in found and not parent.startswith((OWL, RDFS))
            )
        return found

    def covered(self, iri: str) -> list[str]:
        return [entry.iri for entry in self.members.get(iri, ()) if is_writable_iri(entry.iri)]

    def size(self, iri: str) -> int:
        """An instance of two of the subclasses counts twice."""
        return sum(entry.count for entry in self.members.get(iri, ()))

    def entry(self, iri: str) -> ClassSummary:
        """A class with no instance of its own gets the count and properties of its subclasses."""
        own = self._entries[iri]
        if own.count or iri not in self.members:
            return own
        members, size = self.members[iri], self.size(iri)
        uses: defaultdict[str, list[tuple[int, PropertyUse]]] = defaultdict(list)
        for member in members:
            for use in member.properties or ():
                uses[use.iri].append((member.count, use))
        merged = sorted((_merged(same, size) for same in uses.values()), key=lambda use: -use.coverage)
        basis = members[0].basis if len(members) == 1 else "declared"
        return replace(own, count=size, basis=basis, properties=merged)

    def targets(self, source: str, use: PropertyUse) -> list[Target]:
        """All that a property leads to. Many classes with a common ancestor are given as that."""
        unhelpful = {*self.machinery, _INDIVIDUAL, OWL + "Thing"}
        targets = [target for target in use.targets if target.iri not in unhelpful] or use.targets
        too_wide = set(self._lineage(source)) if source else set()
        while sum(target.kind == "class" for target in targets) > _FEW_TARGETS:
            lineages = {t.iri: self._lineage(t.iri) for t in targets if t.iri in self.members}
            votes = Counter(iri for lineage in lineages.values() for iri in lineage if iri not in too_wide)
            best = max(votes, key=lambda iri: (votes[iri], -self.size(iri)), default="")
            if votes[best] < 2:
                break
            counts: TargetCounts = Counter()
            for target in targets:
                counts[target.kind, best if best in lineages.get(target.iri, ()) else target.iri] += (
                    target.count
                )
            targets = ranked(counts)
        return targets

    def branches(self, kept: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        """Classes with their subclasses that cover data: first those of `kept`, then the largest."""
        wanted = set(kept)

        def is_shown(iri: str) -> bool:
            return iri in wanted or bool(self._entries[iri].count) or len(self._below(iri)) > 1

        def shown_below(iri: str) -> list[str]:
            found = self._below(iri)
            for child in found:
                found += [] if is_shown(child) else [c for c in self._below(child) if c not in found]
            return sorted((c for c in found if is_shown(c) and c != iri), key=lambda c: -self.size(c))

        for iri in dict.fromkeys([*kept, *sorted(self.members, key=lambda iri: -self.size(iri))]):
            if iri in self.members and is_shown(iri) and (below := shown_below(iri)):
                yield iri, below

    def _below(self, iri: str) -> list[str]:
        return [child.iri for child in self._children.get(iri, ()) if child.iri in self.members]


def _merged(uses: list[tuple[int, PropertyUse]], instances: int) -> PropertyUse:
    """One property of several classes, each with its size. The values are those of the first."""
    targets: TargetCounts = Counter()
    for _, use in uses:
        targets.update({(target.kind, target.iri): target.count for target in use.targets})
    coverage = sum(size * use.coverage for size, use in uses) / max(instances, 1)
    return replace(uses[0][1], coverage=coverage, targets=ranked(targets))
