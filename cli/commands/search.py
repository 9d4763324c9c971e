"""Finds terms by name."""

from argparse import Namespace

import msgspec

from triplescope.cli.given import given_specs
from triplescope.cli.opening import graph_of, opened_source
from triplescope.cli.output import Exit, done_unless, input_lines, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.lookup import resolve, resolver_of, search
from triplescope.grounding.model.hits import why
from triplescope.grounding.sources.local import LocalSource
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    from_input = arguments.text == "-"
    if not arguments.text.strip():
        raise BadInput("The search text is empty. Give a name, or part of one.")
    lines = input_lines() if from_input else [arguments.text]
    status, told = Exit.DONE, ""
    async with opened_source(arguments, home) as source:
        needs_uses = arguments.class_name and arguments.kind == "property"
        graph = await graph_of(
            source, home, whole=bool(needs_uses), for_search=arguments.kind in (None, "entity")
        )
        if isinstance(source, LocalSource) and source.wants_index:
            await source.index()  # So that its progress bar is gone before anything is printed.
        class_iri = await resolve(graph, arguments.class_name, "class") if arguments.class_name else None
        resolver = resolver_of(graph, given_specs(arguments, home), home.config)
        for text in lines:
            found = await search(
                graph, well_formed(text), arguments.kind, class_iri, arguments.limit, resolver
            )
            if arguments.json or from_input:
                hits = [msgspec.to_builtins(hit) | {"why": why(hit, graph.prefixes)} for hit in found.hits]
                print_json(msgspec.to_builtins(found) | {"hits": hits})
            elif found.hits:
                print_lines(
                    (
                        f"{h.score:.2f}  {h.kind:<8}  {one_line(h.label)}  <{one_line(h.iri, 2_000)}> "
                        f" {why(h, graph.prefixes)}"
                    )
                    for h in found.hits
                )
            else:
                warn("Nothing matches. Try fewer or shorter words.")
            if found.resolver:
                warn(found.resolver)
            if found.lexical and found.lexical != told:
                warn(
                    f"Classes and properties are searched lexically, not by meaning: "
                    f"{(told := found.lexical)}."
                )
            status = max(status, done_unless(found.partial))
    return status
