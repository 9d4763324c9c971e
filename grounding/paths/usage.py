"""How a property is really used: which classes it joins, with examples."""

from collections import Counter

from grounding.graph import Graph
from grounding.paths.model import Usage
from grounding.schema.tally import ranked, target_of
from grounding.terms import iri_ref

SAMPLE_TRIPLES = 100
EXAMPLES = 5


async def property_usage(graph: Graph, iri: str) -> Usage:
    result = await graph.probe(
        f"SELECT DISTINCT ?s ?o ?from ?to {{ "
        f"{{ SELECT ?s ?o {{ ?s {iri_ref(iri)} ?o }} LIMIT {SAMPLE_TRIPLES} }} "
        f"OPTIONAL {{ ?s {graph.summary.is_a} ?from }} OPTIONAL {{ ?o {graph.summary.is_a} ?to }} }}"
    )
    rows = list(result.records("s", "o"))
    pairs = list(dict.fromkeys((row["s"], row["o"]) for row in rows))
    subjects = {(row["s"], row["o"], target_of(row["s"], row.get("from"))) for row in rows}
    objects = {(row["s"], row["o"], target_of(row["o"], row.get("to"))) for row in rows}
    return Usage(
        sampled=len(pairs),
        basis="sampled" if len(pairs) >= SAMPLE_TRIPLES else result.basis,
        subjects=ranked(Counter(target for _, _, target in subjects)),
        objects=ranked(Counter(target for _, _, target in objects)),
        examples=pairs[:EXAMPLES],
    )
