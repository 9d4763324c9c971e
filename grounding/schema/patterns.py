"""The pattern that most of a class's IRIs follow."""

import re
from collections import defaultdict
from collections.abc import Collection

from grounding.figures import Basis
from grounding.prefixes import Prefixes
from grounding.schema.model import IriPattern, Summary
from grounding.terms import is_writable_iri

_PREFIXED_CLASSES = 50
DIGITS = "[0-9]+"
LAST_SEGMENT = "[^/#:]*$"


def template_of(first: str, last: str, *, all_alike: bool) -> str:
    """For IRIs from `first` to `last`. They are `all_alike` if only their digits differ."""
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
