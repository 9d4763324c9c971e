"""Finds terms by name."""

import sys
from argparse import Namespace

import msgspec

from grounding.errors import BadInput
from grounding.graph import Graph
from grounding.schema.summarise import outline, summarise
from grounding.search.find import resolve, search
from grounding.text import one_line, well_formed
from triplescope.home import Home
from triplescope.opening import opened_source
from triplescope.output import Exit, done_unless, print_json, print_lines, warn


async def run(arguments: Namespace, home: Home) -> int:
    from_input = arguments.text == "-"
    if not arguments.text.strip():
        raise BadInput("The search text is empty. Give a name, or part of one.")
    lines = (
        (line.decode("utf-8-sig", "replace").rstrip("\r\n") for line in sys.stdin.buffer)
        if from_input
        else [arguments.text]
    )
    status = Exit.DONE
    async with opened_source(arguments, home) as source:
        needs_uses = arguments.class_name and arguments.kind == "property"
        graph = Graph(source, await (summarise(source) if needs_uses else outline(source)))
        class_iri = await resolve(graph, arguments.class_name, "class") if arguments.class_name else None
        for text in lines:
            found = await search(graph, well_formed(text), arguments.kind, class_iri, arguments.limit)
            if arguments.json or from_input:
                print_json(msgspec.to_builtins(found))
            elif found.hits:
                print_lines(
                    f"{h.score:.2f}  {h.kind:<8}  {one_line(h.label)}  <{one_line(h.iri, 2_000)}>"
                    for h in found.hits
                )
            else:
                warn("Nothing matches. Try fewer or shorter words.")
            status = max(status, done_unless(found.partial))
    return status
