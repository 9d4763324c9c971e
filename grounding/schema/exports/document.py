"""The summary as JSON, for scripts."""

import json
from typing import Any

import msgspec

from grounding.schema.findings import findings
from grounding.schema.links import incoming_links
from grounding.schema.model import ClassSummary, Named, PropertyUse, Summary
from grounding.text import local_name


def write(summary: Summary, name: str) -> str:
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
