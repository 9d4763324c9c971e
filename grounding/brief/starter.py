"""A first query for a question, made with no model. It is a place to start, not an answer."""

from grounding.brief.mentions import Mentions
from grounding.brief.relevance import Relevance
from grounding.graph import Graph
from grounding.paths.model import Hop
from grounding.paths.querying import Stop, path_query
from grounding.schema.links import incoming_links
from grounding.sparql.writing import QueryWriter
from grounding.terms import iri

_COLUMNS = 4


def starter_query(graph: Graph, mentions: Mentions, relevance: Relevance) -> str:
    summary, scores = graph.summary, relevance.scores
    writer = QueryWriter(summary, graph.prefixes)
    for hit in mentions.entities[:1]:
        own = [entry for entry in map(summary.class_named, hit.classes) if entry]
        hops = [
            Hop(use.iri, False, use.iri)
            for entry in own
            for use in entry.properties or ()
            if use.iri not in summary.naming
        ]
        hops += (
            Hop(link.property, True, link.source.iri)
            for entry in own
            for link in incoming_links(summary)[entry.iri]
        )
        best = max(
            hops,
            key=lambda hop: scores.get(hop.property, 0) + scores.get(hop.node, 0) * hop.incoming / 4,
            default=None,
        )
        if best is None or not scores.get(best.property):
            return writer.starter(iri(hit.iri))
        stops = [
            Stop(hit.iri, None),
            Stop(best.node or best.property, best, noun=best.node if best.incoming else ""),
        ]
        return path_query(stops, {0: iri(hit.iri)}, (), writer, summary.labels())
    entry = next((entry for entry in relevance.classes() if entry.count), None)
    if entry is None:
        return writer.select("*", ["?subject ?property ?value ."], limit=100)
    uses = sorted(
        entry.properties or (), key=lambda use: (-scores.get(use.iri, 0), use.iri not in summary.naming)
    )
    ticks = [(entry.iri, use.iri, False) for use in uses[:_COLUMNS]]
    return path_query([Stop(entry.iri, None, True, entry.iri)], {}, ticks, writer, summary.labels())
