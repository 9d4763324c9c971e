"""Finding entities in several sources, each by its own means: a file's index, an engine's text search."""

from msgspec.structs import replace

from grounding.errors import GroundingError
from grounding.federation.ledger import together
from grounding.federation.members import Member
from grounding.federation.source import Federation
from grounding.graph import Graph
from grounding.schema.model import Summary
from grounding.search.entities import described, find_entities
from grounding.search.hits import Hits, Lookup, best_first


async def search_members(federation: Federation, request: Lookup) -> Hits | None:
    """None within a class: one source may know what is in it, and another the names."""
    if request.class_iri:
        return None
    await federation.open()
    summaries: list[Summary] = []
    errors: list[GroundingError] = []

    async def search(member: Member) -> Hits:
        try:
            summaries.append(summary := await member.outline())
            found = await find_entities(Graph(member.source, summary), request)
        except GroundingError as error:
            errors.append(error)
            return Hits(request.text, [], f"{member.name} was not searched ({str(error).rstrip('.')})")
        return replace(found, partial=found.partial and f"{member.name}: {found.partial}")

    found = await together(map(search, federation.members))
    if len(errors) == len(found):
        raise errors[0]
    best = best_first(hit for hits in found for hit in hits.hits)[: request.limit]
    summaries.sort(key=lambda summary: (-summary.triples, summary.naming))
    known = Summary(
        classes=[entry for summary in summaries for entry in summary.classes],
        naming=tuple(dict.fromkeys(iri for summary in summaries for iri in summary.naming)),
        typing=tuple(dict.fromkeys(iri for summary in summaries for iri in summary.typing)),
    )
    partial = "; ".join(filter(None, (hits.partial for hits in found)))
    return Hits(request.text, await described(Graph(federation, known), best), partial)
