"""Adds up the values seen for one property of one class, whether from a file or an endpoint."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from triplescope.grounding.common.text import Basis
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import IriPattern, PropertyUse, Summary, Target, TargetKind, Values
from triplescope.grounding.model.terms import MAX_SHOWN, Term, is_writable_iri, value_range
from triplescope.grounding.model.vocabulary import LANG_STRING, XSD_STRING

COMMON_VALUES = 5
TargetCounts = Counter[tuple[TargetKind, str]]


def target_of(value: Term, its_class: Term | None) -> tuple[TargetKind, str]:
    if value.kind == "literal":
        return "datatype", LANG_STRING if value.language else value.datatype or XSD_STRING
    if its_class and its_class.is_iri:
        return "class", its_class.value
    return "blank" if value.kind == "bnode" else "iri" if value.is_iri else "triple", ""


def ranked(targets: TargetCounts) -> list[Target]:
    return [Target(*key, n) for key, n in sorted(targets.items(), key=lambda item: (-item[1], item[0]))]


@dataclass
class Tally:
    """The counts for one property of one class, as they are being added up."""

    holders_by_size: Counter[int] = field(default_factory=Counter)
    """How many instances have each number of values."""
    targets: TargetCounts = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    distinct: int = 0
    repeated: Counter[Term] = field(default_factory=Counter)
    literals: list[Term] = field(default_factory=list)
    """At least the first and last of each datatype."""
    ill_formed: Counter[str] = field(default_factory=Counter)
    dangling: int = 0
    dangling_examples: list[str] = field(default_factory=list)

    def add_target(self, value: Term, its_class: Term | None, count: int) -> None:
        self.targets[target_of(value, its_class)] += count
        if value.language:
            self.languages[value.language.lower()] += count

    def as_use(self, iri: str, instances: int, basis: Basis) -> PropertyUse:
        sizes, holders = self.holders_by_size, self.holders_by_size.total()
        return PropertyUse(
            iri,
            min(1.0, holders / max(instances, 1)),
            basis,
            ranked(self.targets),
            holders=holders,
            repeaters=holders - sizes[1],
            fewest=min(sizes, default=0),
            most=max(sizes, default=0),
            languages=dict(sorted(self.languages.items(), key=lambda item: (-item[1], item[0]))),
            values=self._values(basis) if self.distinct else None,
        )

    def _values(self, basis: Basis) -> Values:
        common = sorted(self.repeated.items(), key=lambda item: (-item[1], item[0].value))[:COMMON_VALUES]
        return Values(
            basis,
            sum(size * holders for size, holders in self.holders_by_size.items()),
            self.distinct,
            [(term if term.is_iri else replace(term, value=term.value[:MAX_SHOWN]), n) for term, n in common],
            min((term.value for term in self.literals if not term.datatype), default="")[:MAX_SHOWN],
            value_range(self.literals),
            dict(sorted((+self.ill_formed).items())),
            self.dangling,
            min(self.dangling_examples, default=""),
        )


def as_uses(tallies: Mapping[str, Tally], instances: int, basis: Basis) -> list[PropertyUse]:
    uses = (tally.as_use(iri, instances, basis) for iri, tally in tallies.items() if tally.holders_by_size)
    return sorted(uses, key=lambda use: (-use.coverage, use.iri))


_PREFIXED_CLASSES = 50
DIGITS = "[0-9]+"
LAST_SEGMENT = "[^/#:]*$"


def template_of(first: str, last: str, *, all_alike: bool) -> str:
    """A template for sorted IRIs from `first` to `last`. `all_alike` says that only digits differ."""
    if first == last:
        return first
    shared = first[: next(n for n in range(len(last)) if first[n : n + 1] != last[n])]
    if all_alike:
        shared = shared.rstrip("0123456789")
        return shared + re.sub(DIGITS, "{n}", first[len(shared) :])
    return re.sub(r"[^\W_]*\Z", "", shared) + "{…}"


def pattern_of(iris: Collection[str], instances: int, basis: Basis) -> IriPattern | None:
    families: defaultdict[str, list[str]] = defaultdict(list)
    for iri in iris:
        families[re.sub(LAST_SEGMENT, "", re.sub(DIGITS, "0", iri))].append(iri)
    if not families:
        return None
    family = min(families.values(), key=lambda members: (-len(members), min(members)))
    all_alike = len({re.sub(DIGITS, "0", iri) for iri in family}) == 1
    return IriPattern(
        template_of(min(family), max(family), all_alike=all_alike), len(family) / instances, basis
    )


def prefixes_with_instances(summary: Summary) -> dict[str, str]:
    """The summary's prefixes, and made-up ones for the namespaces of its largest classes' instances."""
    patterns = (
        entry.pattern for entry in summary.classes[:_PREFIXED_CLASSES] if entry.pattern and entry.count > 1
    )
    samples = (re.sub(r"[^/#]*$", "x", pattern.template) for pattern in patterns)
    return Prefixes(summary.prefixes).covering(iri for iri in samples if is_writable_iri(iri)).namespaces
