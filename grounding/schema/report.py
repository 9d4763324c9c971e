"""The summary for reading."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from triplescope.grounding.common.text import local_name, one_line, show_count, show_share
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import ClassSummary, Named, PropertyUse, Summary
from triplescope.grounding.model.vocabulary import RDF_TYPE
from triplescope.grounding.schema import describe
from triplescope.grounding.schema.findings import CODES, findings
from triplescope.grounding.schema.links import Link, incoming_links

_INCOMING = 8
_FINDINGS_EACH = 20


def as_text(summary: Summary, name: str) -> str:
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
        lines += (f"  {describe.in_words(link, prefixes)}" for link in summary.source_links)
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


def as_json(summary: Summary, name: str) -> str:
    labels, incoming = summary.labels(), incoming_links(summary)

    def label(iri: str) -> str:
        return labels.get(iri) or local_name(iri)

    def named(entry: Named) -> dict[str, Any]:
        return {field: getattr(entry, field) for field in Named.__struct_fields__} | {
            "label": label(entry.iri)
        }

    def used(use: PropertyUse) -> dict[str, Any]:
        return {
            "iri": use.iri,
            "label": label(use.iri),
            "coverage": use.coverage,
            "basis": use.basis,
            "min_count": use.min_count,
            "max_count": use.most,
            "targets": use.targets,
            "languages": use.languages,
            "values": use.values and msgspec.structs.asdict(use.values),
        }

    def profiled(entry: ClassSummary) -> dict[str, Any]:
        links = [
            {
                "property": link.property,
                "from": link.source.iri or None,
                "count": link.triples,
                "basis": link.basis,
            }
            for link in incoming.get(entry.iri, ())
        ]
        head = named(entry) if entry.iri else {"count": entry.count, "basis": entry.basis}
        return head | {
            "pattern": entry.pattern,
            "properties": list(map(used, entry.properties or ())),
            "incoming": links,
        }

    document = {
        "classes": list(map(profiled, summary.classes)),
        "properties": list(map(named, summary.properties)),
        "findings": [finding._asdict() for finding in findings(summary)],
        "untyped": list(map(profiled, summary.untyped)),
        "empty_classes": list(map(named, summary.empty_classes)),
        "graphs": [msgspec.structs.asdict(graph) for graph in summary.graphs],
        **{
            key: getattr(summary, key)
            for key in ("triples", "basis", "naming", "typing", "prefixes", "notes", "remarks")
        },
    }
    if summary.source_links:
        document["links"] = list(map(msgspec.structs.asdict, summary.source_links))
    return json.dumps(msgspec.to_builtins(document)) + "\n"
