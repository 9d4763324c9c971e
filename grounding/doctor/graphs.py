"""Data that is in another named graph than the query looks in."""

from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.sparql.tree import Edit, Node

_GRAPHS_TRIED = 3
_TRIPLES_TRIED = 8


async def check_graphs(context: QueryContext) -> list[Diagnostic]:
    query = context.parsed.query
    if query is None or query.where is None:
        return []
    blocks = [node for node in query.where.walk(skip=["SERVICE"]) if node.op == "GRAPH"]
    found = [await _in_block(context, block) for block in blocks[:_GRAPHS_TRIED]]
    # Of files, the default graph is the union of all, so only an endpoint or FROM can hide a triple.
    if query.dataset or (context.graph.source.is_remote and context.summary.graphs):
        found.append(await _in_default_graph(context, query.where, query.dataset))
    return [diagnostic for diagnostic in found if diagnostic]


async def _count(context: QueryContext, pattern: str, dataset: str = "") -> int | None:
    return await context.prober.count(pattern, 1, prologue=context.prologue, dataset=dataset)


async def _holders(context: QueryContext, pattern: str) -> list[str]:
    found = await context.prober.ask(
        f"{context.prologue} SELECT DISTINCT ?_g {{ GRAPH ?_g {{ {pattern} }} }} LIMIT 20"
    )
    return (
        sorted(term.value for term in found.column("_g") if is_writable_iri(term.value))[:_GRAPHS_TRIED]
        if found
        else []
    )


def _triples(context: QueryContext, group: Node) -> list[tuple[Node, str]]:
    return [(node, context.pattern_of(node)) for node in group.args if node.op == "triple"][:_TRIPLES_TRIED]


async def _in_block(context: QueryContext, block: Node) -> Diagnostic | None:
    name, group = block.args
    whole = " ".join(pattern for _, pattern in _triples(context, group)) or context.parsed.text_of(group)
    if await _count(context, f"GRAPH {context.source_of(name)} {{ {whole} }}", context.dataset) != 0:
        return None
    problem = f"GRAPH {context.quote(name)} does not hold this pattern"
    fixes = [
        Fix(
            "other-graph",
            f"{problem}; {context.show(graph)} does.",
            context.replacing(name, context.write(graph)),
            0.7,
        )
        for graph in (await _holders(context, whole) if name.op == "iri" else ())
        if graph != name.iri
    ]
    is_absent = (
        name.op == "iri" and await _count(context, f"GRAPH {context.source_of(name)} {{ ?_s ?_p ?_o }}") == 0
    )
    if is_absent or await _count(context, whole):
        fixes.append(
            Fix(
                "other-graph",
                f"{problem}. Look in the default graph.",
                [Edit(block.start, group.start, "")],
                0.8,
            )
        )
    return Diagnostic("other-graph", f"{problem}.", name.start, fixes) if fixes else None


async def _in_default_graph(context: QueryContext, where: Node, dataset: list[Node]) -> Diagnostic | None:
    triples = _triples(context, where)
    if (
        not triples
        or await _count(context, " ".join(pattern for _, pattern in triples), context.dataset) != 0
    ):
        return None
    for triple, pattern in triples:
        if await _count(context, pattern, context.dataset) != 0:
            continue
        graphs, problem = (
            await _holders(context, pattern),
            f"“{pattern}” is not in the graph that the query reads",
        )
        fixes = []
        for graph in graphs:
            message, written = f"{problem}, but in {context.show(graph)}.", context.write(graph)
            if dataset:
                fixes.append(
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
                fixes.append(Fix("other-graph", message, edits, 0.3))
        if dataset and await _count(context, pattern):
            edits = [Edit(clause.start, clause.end, "") for clause in dataset]
            fixes.append(Fix("other-graph", f"{problem}. Take FROM away.", edits, 0.9))
        if fixes:
            return Diagnostic("other-graph", f"{problem}.", triple.start, fixes)
    return None
