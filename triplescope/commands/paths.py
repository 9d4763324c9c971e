"""Prints a node's links, or the routes between two nodes."""

from argparse import Namespace

import msgspec

from grounding.graph import Graph
from grounding.paths.describe import Describer
from grounding.paths.model import Group, Node
from grounding.paths.neighbours import PAGE_SIZE, expand
from grounding.paths.routes import find_routes
from grounding.schema.summarise import outline
from grounding.search.find import resolve
from grounding.terms import iri
from grounding.text import well_formed
from triplescope.home import Home
from triplescope.opening import opened_source
from triplescope.output import done_unless, print_json, print_lines


async def run(arguments: Namespace, home: Home) -> int:
    async with opened_source(arguments, home) as source:
        graph = Graph(source, await outline(source))
        start = await resolve(graph, well_formed(arguments.start))
        if arguments.end:
            routes = await find_routes(graph, start, await resolve(graph, well_formed(arguments.end)))
            document, partial = msgspec.to_builtins(routes), routes.partial
            lines = Describer(graph.prefixes, routes.labels).routes(routes)
        else:
            node = await expand(graph, iri(start))
            document, partial = _document(node), node.partial
            lines = Describer(graph.prefixes, node.labels).node(node, PAGE_SIZE, one_a_line=True)
    if arguments.json:
        print_json(document)
    else:
        print_lines(lines)
    return done_unless(partial)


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
        "iri": node.term.value,
        "links": links(node.groups),
        "labels": node.labels,
        "partial": node.partial,
    }
