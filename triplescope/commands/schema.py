"""Prints the schema summary."""

from argparse import Namespace

import msgspec

from grounding.schema.describe import as_text
from grounding.schema.findings import findings
from grounding.schema.model import Summary
from grounding.schema.summarise import summarise
from grounding.text import local_name
from triplescope.home import Home
from triplescope.opening import opened_source
from triplescope.output import Exit, print_json, print_lines, warn


async def run(arguments: Namespace, home: Home) -> int:
    async with opened_source(arguments, home) as source:
        summary = await summarise(source)
    if arguments.json:
        print_json(_document(summary))
    else:
        print_lines(as_text(summary) if summary.properties else ["0 triples"])
    gaps = [*summary.notes, *(f"{entry.iri}: {entry.error}" for entry in summary.classes if entry.error)]
    for gap in gaps:
        warn(gap)
    return Exit.PARTIAL if gaps else Exit.DONE


def _document(summary: Summary) -> dict[str, object]:
    labels = {entry.iri: entry.label for entry in summary.properties}

    def named(value: msgspec.Struct, iri: str, label: str) -> dict[str, object]:
        return {**msgspec.to_builtins(value), "label": label or local_name(iri)}

    classes = [
        {
            "iri": entry.iri,
            "label": entry.label or local_name(entry.iri),
            "count": entry.count,
            "basis": entry.basis,
            "properties": [named(use, use.iri, labels.get(use.iri, "")) for use in entry.properties or ()],
        }
        for entry in summary.classes
    ]
    return {
        "classes": classes,
        "properties": [named(entry, entry.iri, entry.label) for entry in summary.properties],
        "findings": [finding._asdict() for finding in findings(summary)],
        "prefixes": summary.prefixes,
        "notes": summary.notes,
    }
