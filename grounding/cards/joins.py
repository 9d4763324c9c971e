"""How a source's identifiers look, and where they lead: out of the graph, and into the catalog's others."""

from collections import defaultdict
from collections.abc import Mapping

from triplescope.grounding.cards.model import Document
from triplescope.grounding.cards.sampler import Sampler
from triplescope.grounding.common.text import show_count, split_iri
from triplescope.grounding.graph import Graph
from triplescope.grounding.schema.describe import in_words, pattern_text
from triplescope.grounding.sources.base import EngineSource

_ANCHORS = 8
_XREFS = 20
_JOINS_EACH = 6


def stable_anchor(survey: Sampler) -> str:
    return "; ".join(
        f"{survey.writer.iri(entry.iri)} = {pattern_text(entry.pattern)}"
        for entry in survey.classes[:_ANCHORS]
        if entry.pattern
    )


def cross_references(survey: Sampler) -> dict[str, str]:
    """The properties that point to IRIs which this graph does not describe."""
    own = {split_iri(entry.pattern.template)[0] for entry in survey.groups if entry.pattern}
    found: dict[str, str] = {}
    for entry, use in survey.pairs(lambda use: use.values and use.values.dangling):
        if use.values and (namespace := split_iri(use.values.dangling_example)[0]) not in own:
            owner = survey.writer.iri(entry.iri) if entry.iri else "untyped nodes"
            found.setdefault(
                survey.writer.iri(use.iri),
                f"{owner} → {namespace}… ({show_count(use.values.dangling, use.values.basis)} links, "
                f"such as <{use.values.dangling_example}>)",
            )
    return dict(list(found.items())[:_XREFS])


async def catalog_joins(graph: Graph, others: Mapping[str, Graph]) -> Document:
    """For each other source, the links that were found to cross to or from it."""
    if not others:
        return {}

    from triplescope.grounding.federation.links import links_between
    from triplescope.grounding.federation.members import Member
    from triplescope.grounding.federation.source import Federation

    own = [m.source for m in graph.source.members] if isinstance(graph.source, Federation) else [graph.source]
    sources = (s for s in (*own, *(other.source for other in others.values())) if isinstance(s, EngineSource))
    found: defaultdict[str, list[str]] = defaultdict(list)
    for link in await links_between([Member(source, number) for number, source in enumerate(sources)]):
        if len(outside := {link.source, link.target} & others.keys()) == 1:
            # Only this card's prefixes, as it declares no others.
            found[outside.pop()].append(in_words(link, graph.prefixes))
    return {name: found[name][:_JOINS_EACH] for name in sorted(found)}
