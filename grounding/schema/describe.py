"""The summary in words."""

from collections.abc import Sequence

from grounding.figures import show_count, show_share
from grounding.prefixes import Prefixes
from grounding.schema.findings import findings
from grounding.schema.model import Summary, Target
from grounding.text import counted, one_line


def target_name(target: Target, prefixes: Prefixes) -> str:
    if target.iri:
        return one_line(prefixes.shorten(target.iri))
    return "blank node" if target.kind == "blank" else "untyped IRI"


def target_names(targets: Sequence[Target], prefixes: Prefixes, limit: int = 4) -> str:
    more = f" and {len(targets) - limit} more" if len(targets) > limit else ""
    return ", ".join(target_name(target, prefixes) for target in targets[:limit]) + more


def headline(summary: Summary) -> str:
    classes = counted(len(summary.classes), "class", "classes")
    return f"{classes}, {counted(len(summary.properties), 'property', 'properties')}"


def as_text(summary: Summary) -> list[str]:
    prefixes = Prefixes(summary.prefixes)
    used: set[str] = set()

    def name(iri: str) -> str:
        if parts := prefixes.split(iri):
            used.add(parts[0])
        return one_line(prefixes.shorten(iri))

    lines = [headline(summary), *summary.notes]
    for entry in summary.classes:
        label = f"  “{one_line(entry.label)}”" if entry.label else ""
        lines += ["", f"{name(entry.iri)}{label}  {show_count(entry.count, entry.basis)}"]
        if entry.error or entry.properties is None:
            lines.append(f"  {entry.error or 'Its properties were not read.'}")
        width = max((len(name(use.iri)) for use in entry.properties or ()), default=0)
        lines += (
            f"  {name(use.iri):<{width}}  {show_share(use.coverage, use.basis):>5}"
            f"  → {target_names(use.targets, prefixes)}"
            for use in entry.properties or ()
        )
    under_classes = {use.iri for entry in summary.classes for use in entry.properties or ()}
    if others := [entry for entry in summary.properties if entry.iri not in under_classes]:
        lines += ["", "Other properties"]
        lines += (f"  {name(entry.iri)}  {show_count(entry.count, entry.basis)}" for entry in others)
    if found := findings(summary):
        lines += ["", "Findings", *(f"  {one_line(finding.message, 400)}" for finding in found)]
    if used:
        lines += ["", *(one_line(f"PREFIX {key}: <{prefixes.namespaces[key]}>") for key in sorted(used))]
    return lines
