"""An endpoint's untyped nodes, grouped by the properties that they have."""

from collections import defaultdict

from grounding.figures import Basis
from grounding.graph import Graph
from grounding.schema.model import MAX_GROUPS, ClassSummary
from grounding.schema.remote.classes import READ_WHOLE_INSTANCES, read_sample, summarised
from grounding.terms import Term

SCANNED_TRIPLES = 200_000


async def untyped_groups(graph: Graph, scanned: int = SCANNED_TRIPLES) -> list[ClassSummary]:
    summary = graph.summary
    is_small = summary.basis == "exact" and summary.triples <= scanned
    nodes = "?s ?first ?one" if is_small else f"{{ SELECT ?s {{ ?s ?first ?one }} LIMIT {scanned} }}"
    sample = await read_sample(
        graph, f"{nodes} FILTER NOT EXISTS {{ ?s {summary.is_a} ?kind }}", READ_WHOLE_INSTANCES + 1
    )
    if sample is None:
        return []
    basis: Basis = "exact" if is_small and sample.is_whole else "sampled"
    by_properties: defaultdict[tuple[str, ...], list[Term]] = defaultdict(list)
    for node, values in sample.values.items():
        by_properties[tuple(sorted(values))].append(node)
    groups = [nodes for _, nodes in sorted(by_properties.items(), key=lambda item: (-len(item[1]), item[0]))]
    groups[MAX_GROUPS:] = [[node for rare in groups[MAX_GROUPS:] for node in rare]]
    return [
        summarised(ClassSummary("", "", len(group), basis), sample, group, graph, basis)
        for group in groups
        if group
    ]
