"""Data that is in another named graph than the query looks in."""

from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.row_trace import pattern_of
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.sparql.tree import Edit, Node

_GRAPHS_TRIED = 3
_TRIPLES_TRIED = 8


async def graph_faults(patient: QueryContext) -> list[Diagnostic]:
    query = patient.parsed.query
    if query is None or query.where is None:
        return []
    blocks = [node for node in query.where.walk(skip=["SERVICE"]) if node.op == "GRAPH"]
    found = [await _in_block(patient, block) for block in blocks[:_GRAPHS_TRIED]]
    # Of files, the default graph is the union of all, so only an endpoint or FROM can hide a triple.
    if query.dataset or (patient.graph.source.is_remote and patient.summary.graphs):
        found.append(await _in_default_graph(patient, query.where, query.dataset))
    return [fault for fault in found if fault]


async def _count(patient: QueryContext, pattern: str, dataset: str = "") -> int | None:
    return await patient.prober.count(pattern, 1, prologue=patient.prologue, dataset=dataset)


async def _holders(patient: QueryContext, pattern: str) -> list[str]:
    found = await patient.prober.ask(
        f"{patient.prologue} SELECT DISTINCT ?_g {{ GRAPH ?_g {{ {pattern} }} }} LIMIT 20"
    )
    return (
        sorted(term.value for term in found.column("_g") if is_writable_iri(term.value))[:_GRAPHS_TRIED]
        if found
        else []
    )


def _triples(patient: QueryContext, group: Node) -> list[tuple[Node, str]]:
    return [(node, pattern_of(patient, node)) for node in group.args if node.op == "triple"][:_TRIPLES_TRIED]


async def _in_block(patient: QueryContext, block: Node) -> Diagnostic | None:
    name, group = block.args
    whole = " ".join(pattern for _, pattern in _triples(patient, group)) or patient.parsed.text_of(group)
    if await _count(patient, f"GRAPH {patient.source_of(name)} {{ {whole} }}", patient.dataset) != 0:
        return None
    problem = f"GRAPH {patient.quote(name)} does not hold this pattern"
    remedies = [
        Fix(
            "other-graph",
            f"{problem}; {patient.show(graph)} does.",
            patient.replacing(name, patient.write(graph)),
            0.7,
        )
        for graph in (await _holders(patient, whole) if name.op == "iri" else ())
        if graph != name.iri
    ]
    is_absent = (
        name.op == "iri" and await _count(patient, f"GRAPH {patient.source_of(name)} {{ ?_s ?_p ?_o }}") == 0
    )
    if is_absent or await _count(patient, whole):
        remedies.append(
            Fix(
                "other-graph",
                f"{problem}. Look in the default graph.",
                [Edit(block.start, group.start, "")],
                0.8,
            )
        )
    return Diagnostic("other-graph", f"{problem}.", name.start, remedies) if remedies else None


async def _in_default_graph(patient: QueryContext, where: Node, dataset: list[Node]) -> Diagnostic | None:
    triples = _triples(patient, where)
    if (
        not triples
        or await _count(patient, " ".join(pattern for _, pattern in triples), patient.dataset) != 0
    ):
        return None
    for triple, pattern in triples:
        if await _count(patient, pattern, patient.dataset) != 0:
            continue
        graphs, problem = (
            await _holders(patient, pattern),
            f"“{pattern}” is not in the graph that the query reads",
        )
        remedies = []
        for graph in graphs:
            message, written = f"{problem}, but in {patient.show(graph)}.", patient.write(graph)
            if dataset:
                remedies.append(
                    Fix(
                        "other-graph",
                        message,
                        [Edit(dataset[-1].end, dataset[-1].end, f" FROM {written}")],
                        0.7,
                    )
                )
            else:
                edits = [
                    Edit(triple.start, triple.start, f"GRAPH {written} {{ "),
                    Edit(triple.end, triple.end, " }"),
                ]
                remedies.append(Fix("other-graph", message, edits, 0.3))
        if dataset and await _count(patient, pattern):
            edits = [Edit(clause.start, clause.end, "") for clause in dataset]
            remedies.append(Fix("other-graph", f"{problem}. Take FROM away.", edits, 0.9))
        if remedies:
            return Diagnostic("other-graph", f"{problem}.", triple.start, remedies)
    return None
