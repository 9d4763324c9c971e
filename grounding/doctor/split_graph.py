"""The rule for a query whose answer lies, in whole or in part, in the other of Wikidata's two graphs."""

from collections.abc import Iterator

from triplescope.grounding.doctor.model import Diagnostic
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.graph import values_blocks
from triplescope.grounding.model import wikidata_split as split
from triplescope.grounding.model.vocabularies import wikibase_predicate
from triplescope.grounding.model.wikibase import IN_SUBGRAPH, SCHOLARLY_GRAPH
from triplescope.grounding.sparql.tree import Node

CODE = "other-wikidata-graph"


async def check_split(context: QueryContext) -> list[Diagnostic]:
    summary = context.summary
    if not isinstance(summary.other_graph, str):
        return []
    there, advice = split.graph_name(summary.other_graph), split.where_to_ask(summary)
    is_main = summary.other_graph == SCHOLARLY_GRAPH
    for node in scholarly_terms(context) if is_main else ():
        message = f"Every item with {context.show(node.iri)} is in {there}, and not here. {advice}"
        return [Diagnostic(CODE, message, node.start, [])]
    for node in await _described_elsewhere(context):
        message = f"The statements of {context.show(node.iri)} are in {there}, and not here. {advice}"
        return [Diagnostic(CODE, message, node.start, [])]
    is_empty = context.prober.found_nothing
    suspects = list(article_properties(context)) if is_main else []
    if is_empty and (suspects or not is_main):
        context.prober.skip(there)
    for node in suspects:
        message = (
            f"Scholarly articles with {context.show(node.iri)} are left out: they are in {there}. {advice}"
        )
        return [Diagnostic(CODE, message, node.start, [], is_hint=is_empty)]
    if is_empty and not is_main and context.parsed.query:
        return [Diagnostic(CODE, split.missing_half(summary), context.parsed.query.start, [], is_hint=True)]
    return []


def scholarly_terms(context: QueryContext) -> Iterator[Node]:
    """The classes, and the one property, that the query asks for and that only scholarly works have."""
    for triple in _triples(context):
        steps = _properties(triple)
        if "P31" in steps:
            yield from (n for n in _constants(context, triple.args[2]) if n.iri in split.SCHOLARLY_CLASSES)
        if split.SCHOLARLY_PROPERTY in steps:
            yield steps[split.SCHOLARLY_PROPERTY]


def article_properties(context: QueryContext) -> Iterator[Node]:
    """The properties that articles have most, where the query does not say what else is to have them."""
    triples = _triples(context)
    typed = {t.args[0].name for t in triples if "P31" in _properties(t) and _constants(context, t.args[2])}
    for triple in triples:
        subject = triple.args[0]
        if not _constants(context, subject) and subject.name not in typed:
            steps = _properties(triple)
            yield from (steps[name] for name in steps if name in split.PROPERTIES_OF_ARTICLES)


async def _described_elsewhere(context: QueryContext) -> list[Node]:
    subjects = [node for triple in _triples(context) for node in _constants(context, triple.args[0])]
    values = next(values_blocks("s", (node.iri for node in subjects)), "")
    found = await context.prober.ask(f"SELECT ?s {{ {values} ?s <{IN_SUBGRAPH}> ?g }}") if values else None
    elsewhere = {term.value for term in found.column("s")} if found else set()
    return [node for node in subjects if node.iri in elsewhere]


def _triples(context: QueryContext) -> list[Node]:
    """Those that must or may match. To rule articles out is no fault."""
    query = context.parsed.query
    nodes = query.walk(skip=["SERVICE", "MINUS", "NOT EXISTS", "template"]) if query else ()
    return [node for node in nodes if node.op == "triple"]


def _properties(triple: Node) -> dict[str, Node]:
    """By their numbers, such as P31."""
    steps = ((wikibase_predicate(node.iri), node) for node in triple.args[1].walk())
    return {known.id: node for known, node in steps if known}


def _constants(context: QueryContext, end: Node) -> list[Node]:
    """The IRI itself, or those that VALUES gives the variable."""
    if end.op != "var" or not context.parsed.query:
        return [end] if end.iri else []
    columns = (node for node in context.parsed.query.walk(skip=["SERVICE"]) if node.op == "column")
    return [
        value for each in columns if each.args[0].name == end.name for value in each.args[1:] if value.iri
    ]
