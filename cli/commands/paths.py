"""Prints a node's links, or the routes between two nodes."""

from argparse import Namespace

import msgspec

from triplescope.cli.opening import graph_of, opened_source
from triplescope.cli.output import done_unless, print_json, print_lines
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.graph import Graph
from triplescope.grounding.lookup import resolve
from triplescope.grounding.model.paths import Group, Node
from triplescope.grounding.model.terms import iri, literal
from triplescope.grounding.paths.describe import Describer, route_query
from triplescope.grounding.paths.neighbours import PAGE_SIZE, expand, holders_of
from triplescope.grounding.paths.routes import find_routes
from triplescope.grounding.sparql.writer import QueryWriter
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    if arguments.sparql and not arguments.end:
        raise BadInput("--sparql writes a route as a query. Give TO as well as FROM.")
    start = well_formed(arguments.start)
    async with opened_source(arguments, home) as source:
        graph = await graph_of(source, home, whole=bool(arguments.end))
        if arguments.end:
            document, lines, partial = await _routes(
                graph, start, well_formed(arguments.end), arguments.sparql
            )
        else:
            nodes = await _nodes(graph, start)
            document = _document(nodes[0]) | (
                {"other_forms": list(map(_document, nodes[1:]))} if nodes[1:] else {}
            )
            lines = [
                line
                for n in nodes
                for line in Describer(graph.prefixes, n.labels).node(n, PAGE_SIZE, one_a_line=True)
            ]
            partial = "; ".join(dict.fromkeys(node.partial for node in nodes if node.partial))
    if arguments.json:
        print_json(document)
    else:
        print_lines(lines)
    return done_unless(partial)


async def _nodes(graph: Graph, text: str) -> list[Node]:
    """The node of that name; or else, and always for text in quotes, the holders of that value."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        return await holders_of(graph, text[1:-1]) or [Node(literal(text[1:-1]), [], {})]
    try:
        return [await expand(graph, iri(await resolve(graph, text)))]
    except BadInput:
        if holders := await holders_of(graph, text):
            return holders
        raise


async def _routes(
    graph: Graph, start: str, end: str, as_query: bool
) -> tuple[dict[str, object], list[str], str]:
    found = await find_routes(graph, await resolve(graph, start), await resolve(graph, end))
    writer = QueryWriter(graph.summary, graph.prefixes)
    queries = [route_query(found, route, (), writer, graph.summary.labels()) for route in found.routes]
    document: dict[str, object] = {
        "start": found.start,
        "end": found.end,
        "routes": [
            msgspec.to_builtins(r) | {"sparql": query} for r, query in zip(found.routes, queries, strict=True)
        ],
        "labels": found.labels,
        "partial": found.partial,
    }
    lines = queries[:1] if as_query and queries else Describer(graph.prefixes, found.labels).routes(found)
    return document, lines, found.partial


def _document(node: Node) -> dict[str, object]:
    def links(groups: list[Group]) -> list[dict[str, object]]:
        return [
            {
                "property": group.property,
                "incoming": group.incoming,
                "count": group.count,
                "basis": group.basis,
                "values": [
                    msgspec.to_builtins(value.term) | ({"links": links(value.groups)} if value.groups else {})
                    for value in group.values
                ],
            }
            for group in groups
        ]

    return {
        "iri" if node.term.is_iri else "value": node.term.value
        if node.term.is_iri
        else msgspec.to_builtins(node.term),
        "links": links(node.groups),
        "labels": node.labels,
        "partial": node.partial,
    }
