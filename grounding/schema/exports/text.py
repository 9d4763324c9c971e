"""The summary for reading."""

from collections.abc import Iterator

from grounding.figures import show_count, show_share
from grounding.prefixes import Prefixes
from grounding.schema import describe, source_links
from grounding.schema.findings import CODES, findings
from grounding.schema.links import Link, incoming_links
from grounding.schema.model import ClassSummary, Summary
from grounding.text import one_line
from grounding.vocabulary import RDF_TYPE

_INCOMING = 8
_FINDINGS_EACH = 20


def write(summary: Summary, name: str) -> str:
    if not summary.properties:
        return "0 triples\n"
    prefixes = Prefixes(summary.prefixes)
    lines = list(_overview(summary, prefixes))
    incoming = incoming_links(summary)
    for entry in (*summary.classes, *summary.untyped):
        lines += ["", *_class(entry, incoming.get(entry.iri, []), prefixes)]
    shown = {use.iri for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()}
    if others := [entry for entry in summary.properties if entry.iri not in (*shown, *summary.typing)]:
        lines += ["", "Other properties"]
        lines += (
            f"  {prefixes.shorten(entry.iri)}  {show_count(entry.count, entry.basis)}" for entry in others
        )
    if summary.source_links:
        lines += ["", "Links between sources"]
        lines += (f"  {source_links.in_words(link, prefixes)}" for link in summary.source_links)
    found = findings(summary)
    for code, title in CODES.items():
        if messages := [f"  {finding.message}" for finding in found if finding.code == code]:
            lines += ["", f"Findings: {title.lower()}", *messages[:_FINDINGS_EACH]]
            if len(messages) > _FINDINGS_EACH:
                lines.append(
                    f"  and {len(messages) - _FINDINGS_EACH:,} more; --json has all, with their queries"
                )
    terms = (*summary.classes, *summary.properties)
    used = sorted({parts[0] for entry in terms if (parts := prefixes.split(entry.iri))})
    lines += ["", *(f"PREFIX {prefix}: <{prefixes.namespaces[prefix]}>" for prefix in used)]
    return "".join(one_line(line, 600) + "\n" for line in lines)


def _overview(summary: Summary, prefixes: Prefixes) -> Iterator[str]:
    yield f"{describe.headline(summary)}, {show_count(summary.triples, summary.basis)} triples"
    yield from summary.notes
    if summary.typing != (RDF_TYPE,):
        yield f"Typed by {', '.join(map(prefixes.shorten, summary.typing))}"
    if in_use := [iri for iri in summary.naming if any(entry.iri == iri for entry in summary.properties)]:
        yield f"Named by {', '.join(map(prefixes.shorten, in_use))}"
    for graph in summary.graphs:
        yield f"Graph <{graph.iri}>{'' if graph.triples is None else f'  {graph.triples:,}'}"


def _class(entry: ClassSummary, incoming: list[Link], prefixes: Prefixes) -> Iterator[str]:
    label = f"  “{entry.label}”" if entry.label else ""
    yield f"{describe.class_name(entry, prefixes)}{label}  {show_count(entry.count, entry.basis)}"
    if entry.parents:
        yield f"  subclass of {', '.join(map(prefixes.shorten, entry.parents))}"
    if entry.pattern:
        yield f"  IRIs like {describe.pattern_text(entry.pattern)}"
    if entry.error or entry.properties is None:
        yield f"  {entry.error or 'Its properties were not read.'}"
    width = max((len(prefixes.shorten(use.iri)) for use in entry.properties or ()), default=0)
    for use in entry.properties or ():
        notes = (describe.language_names(use), use.values and describe.values_in_brief(use.values, prefixes))
        yield (
            f"  {prefixes.shorten(use.iri):<{width}}  {show_share(use.coverage, use.basis):>5}"
            f"  → {describe.target_names(use.targets, prefixes)}  [{describe.cardinality(use)}]"
            + "".join(f"  {note}" for note in notes if note)
        )
    for link in incoming[:_INCOMING]:
        source = describe.class_name(link.source, prefixes)
        yield f"  ← {prefixes.shorten(link.property)} from {source}  {show_count(link.triples, link.basis)}"
    if len(incoming) > _INCOMING:
        yield f"  ← and {len(incoming) - _INCOMING:,} more"
