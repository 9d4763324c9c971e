"""The tool that tells what a graph is, as the app's first screen does."""

from collections.abc import Iterator

from triplescope.agent.tools.base import DATABASE, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.text import counted, local_name, one_line, show_count
from triplescope.grounding.curation.model import Audit
from triplescope.grounding.curation.worst import is_quick_to_audit, with_findings
from triplescope.grounding.model.overview import Entry, Overview, Topic
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import iri
from triplescope.sessions.events import from_payload

_MAX_CHARACTERS = 20_000
_HEADINGS = {
    Topic.CLASSES: "Largest classes, with their instances",
    Topic.DEFINED: "Largest classes that it defines, with their subclasses",
    Topic.BRANCHES: "Largest branches, with the concepts below",
    Topic.PROPERTIES: "Most used properties, with their triples",
}


async def overview(context: Context, database: str = "") -> ToolResult:
    from triplescope.grounding.overview.details import read_overview  # It loads the YAML library.

    graph = await context.graph_of(database)
    found = await read_overview(graph)
    if is_quick_to_audit(graph):
        reply = await context.look_up("report", kind="audit", database=database, given={})
        found = with_findings(found, from_payload(reply, Audit)) if reply else found
    return ToolResult("\n".join(_lines(found, graph.prefixes)), one_line(found.sentence))


def _lines(found: Overview, prefixes: Prefixes) -> Iterator[str]:
    """Each term is written as a query needs it."""

    def term(value: str) -> str:
        written, name = prefixes.write(iri(value)), found.name(value)
        return written if name in (written, local_name(value)) else f"{written} ({name})"

    def line(entry: Entry) -> str:
        text = f"{'  ' if entry.is_nested else ''}- {term(entry.iri)}: {show_count(entry.count, entry.basis)}"
        if example := entry.example:
            text += f", such as {term(example.value) if example.is_iri else prefixes.write(example)}"
        return one_line(text, 400)

    yield from filter(None, (found.title, found.description, found.sentence))
    yield from (f"{caption}: {text}" for caption, text in found.facts.items())
    yield from found.notes
    for listing in found.listings:
        yield from ("", f"{_HEADINGS[listing.topic]} ({len(listing.entries)} of {listing.total:,}):")
        yield from map(line, listing.entries)
    if found.other_classes:
        yield from ("", "Also made of:", *map(line, found.other_classes))
    if found.links:
        yield from ("", "Main links:")
    for link in found.links:
        yield f"- {term(link.source)} → {term(link.property)} → {term(link.target)}"
    if found.findings is None:
        yield from ("", "Not audited. The tool audit lists its faults.")
    else:
        yield from ("", f"The audit has {counted(found.finding_count, 'finding')}, the most serious first.")
        yield from (f"- {finding.severity}: {finding.message}" for finding in found.findings)
    for start in found.starts or ():
        yield from ("", f"# {start.question}", start.sparql.strip())


_DESCRIPTION = "Tell what a database is: its main classes and links, examples, faults, and first queries."
TOOLS = (Tool("overview", _DESCRIPTION, (DATABASE,), overview, _MAX_CHARACTERS),)
