"""The commands that show what a graph holds: `schema`, `search`, `paths` and `links`."""

import shutil
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

import msgspec

from triplescope.cli.arguments import opened
from triplescope.cli.options import count, json_option, language_option, source_option
from triplescope.cli.output import Exit, done_unless, input_lines, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line, printable
from triplescope.grounding.curation.model import AUDITED_TRIPLES
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hits, why
from triplescope.grounding.model.paths import Group, Node
from triplescope.grounding.model.structures import Part
from triplescope.grounding.schema import exports
from triplescope.grounding.schema.describe import in_words
from triplescope.grounding.sparql.writer import QueryWriter
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

_OVERVIEW_WIDTH = 136
_FINDING_KEYS = ("code", "severity", "message", "query", "basis")
_WITH_FINDINGS = {"text": exports.as_text, "json": exports.as_json}
_FORMATS = {
    "void": exports.as_void,
    "shex": exports.as_shex,
    "shacl": exports.as_shacl,
    "mermaid": exports.as_mermaid,
}


def schema_options(parser: ArgumentParser) -> None:
    source_option(parser)
    language_option(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=["text", "void", "shex", "shacl", "mermaid"], default="text")
    json_option(output)
    parser.add_argument(
        "--overview",
        action="store_true",
        help="print the app's first screen: main classes, links, examples, findings and first queries",
    )
    parser.add_argument("--refresh", action="store_true", help="read an endpoint again, not from the cache")
    parser.add_argument(
        "--audit",
        action=BooleanOptionalAction,
        help=f"list an audit's findings (default: for files of up to {AUDITED_TRIPLES:,} triples)",
    )


async def run_schema(arguments: Namespace, home: Home) -> int:
    if arguments.overview and arguments.format != "text":
        raise BadInput("An overview is text or JSON. Leave out --format, or --overview.")
    async with opened(arguments, home, prints_remarks=False) as workspace:
        summary = await workspace.schema(refresh=arguments.refresh)
        format_name = "json" if arguments.json else arguments.format
        if arguments.overview:
            text = await _overview(workspace, arguments)
        elif with_findings := _WITH_FINDINGS.get(format_name):
            text = with_findings(summary, workspace.name, await _findings(workspace, arguments))
        else:
            text = _FORMATS[format_name](summary, workspace.name)
    print(printable(text), end="", flush=True)
    gaps = [*summary.notes, *(f"{entry.iri}: {entry.error}" for entry in summary.classes if entry.error)]
    for line in (*summary.remarks, *gaps):
        warn(line)
    return Exit.PARTIAL if gaps else Exit.DONE


async def _overview(workspace: Workspace, arguments: Namespace) -> str:
    from triplescope.workspace.overview import overview_of  # It loads the YAML library.
    from triplescope.workspace.overview_rows import as_text

    overview = await overview_of(workspace, audit=arguments.audit)
    if arguments.json:
        return msgspec.json.format(msgspec.json.encode(overview)).decode() + "\n"
    return as_text(overview, shutil.get_terminal_size((_OVERVIEW_WIDTH, 0)).columns)


async def _findings(workspace: Workspace, arguments: Namespace) -> list[dict[str, str]] | None:
    """None if the graph is not audited. An audit that was not asked for never costs the user the schema."""
    if arguments.audit is False:
        return None

    from triplescope.workspace.curation import audit_if_quick  # It loads the YAML library.

    if (audit := await audit_if_quick(workspace, arguments.audit)) is None:
        return None
    for gap in audit.gaps:
        if gap not in workspace.graph.summary.notes:  # Those are printed with the schema.
            workspace.on_warning(gap)
    return [{key: getattr(finding, key) for key in _FINDING_KEYS} for finding in audit.findings]


def search_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "text", metavar="TEXT", help="“-” reads one text a line, and prints one JSON line for each"
    )
    source_option(parser)
    language_option(parser)
    parser.add_argument("--kind", choices=["class", "property", "entity"])
    parser.add_argument("--class", dest="class_name", metavar="IRI", help="only instances of this class")
    parser.add_argument("--limit", type=count, default=30, metavar="N", help="at most N hits (default: 30)")
    json_option(parser)


async def run_search(arguments: Namespace, home: Home) -> int:
    from_input = arguments.text == "-"
    if not arguments.text.strip():
        raise BadInput("The search text is empty. Give a name, or part of one.")
    status, told = Exit.DONE, ""
    async with opened(arguments, home) as workspace:
        for text in input_lines() if from_input else [arguments.text]:
            found = await workspace.search(text, arguments.kind, arguments.class_name, arguments.limit)
            _print_hits(found, workspace.graph, as_json=arguments.json or from_input)
            if found.resolver:
                warn(found.resolver)
            if found.lexical and found.lexical != told:
                told = found.lexical
                warn(f"Classes and properties are searched lexically, not by meaning: {told}.")
            status = max(status, done_unless(found.partial))
    return status


def _print_hits(found: Hits, graph: Graph, *, as_json: bool) -> None:
    prefixes, labels = graph.prefixes, graph.summary.labels()
    if as_json:
        hits = [msgspec.to_builtins(hit) | {"why": why(hit, prefixes)} for hit in found.hits]
        print_json(msgspec.to_builtins(found) | {"hits": hits})
    elif found.hits:
        print_lines(
            f"{h.score:.2f}  {h.kind:<8}  {one_line(h.label)}  <{one_line(h.iri, 2_000)}>  "
            + why(h, prefixes, labels)
            for h in found.hits
        )
    else:
        warn("Nothing matches. Try fewer or shorter words.")


def paths_options(parser: ArgumentParser) -> None:
    parser.add_argument("start", metavar="FROM", help="an IRI, a prefixed name, an exact name, or a value")
    parser.add_argument("end", metavar="TO", nargs="?", help="likewise; prints the shortest routes to it")
    source_option(parser)
    language_option(parser)
    output = parser.add_mutually_exclusive_group()
    parser.add_argument("--lines", action="store_true", help="add the file and line of each link")
    output.add_argument("--sparql", action="store_true", help="print the best route as a query")
    json_option(output)


async def run_paths(arguments: Namespace, home: Home) -> int:
    if arguments.sparql and not arguments.end:
        raise BadInput("--sparql writes a route as a query. Give TO as well as FROM.")
    if arguments.lines and arguments.end:
        raise BadInput("--lines is for one node's links. Leave out TO.")
    async with opened(arguments, home) as workspace:
        partial = await (_print_routes if arguments.end else _print_links)(workspace, arguments)
    return done_unless(partial)


async def _print_links(workspace: Workspace, arguments: Namespace) -> str:
    from triplescope.grounding.paths.describe import Describer
    from triplescope.grounding.paths.neighbours import PAGE_SIZE

    nodes = await workspace.neighbours_named(arguments.start)
    if arguments.lines:
        from triplescope.workspace.curation import curator_of  # It loads the YAML library.

        nodes = [await curator_of(workspace).locate(node) for node in nodes]
    if arguments.json:
        first, *others = map(_document, nodes)
        print_json(first | ({"other_forms": others} if others else {}))
    else:
        for node in nodes:
            describer = Describer(workspace.graph.prefixes, node.labels)
            print_lines(describer.node(node, PAGE_SIZE, one_a_line=True))
    return "; ".join(dict.fromkeys(node.partial for node in nodes if node.partial))


async def _print_routes(workspace: Workspace, arguments: Namespace) -> str:
    from triplescope.grounding.paths.describe import Describer, route_query

    graph = await workspace.summarised_graph()
    found = await workspace.routes(
        await workspace.resolve(arguments.start), await workspace.resolve(arguments.end)
    )
    writer = QueryWriter(graph.summary, graph.prefixes)
    queries = [route_query(found, route, (), writer, graph.summary.labels()) for route in found.routes]
    if arguments.json:
        routes = [msgspec.to_builtins(r) | {"sparql": q} for r, q in zip(found.routes, queries, strict=True)]
        ends = {"start": found.start, "end": found.end}
        print_json(ends | {"routes": routes, "labels": found.labels, "partial": found.partial})
    elif arguments.sparql and queries:
        print_lines(queries[:1])
    else:
        print_lines(Describer(graph.prefixes, found.labels).routes(found))
    return found.partial


def _document(node: Node) -> dict[str, object]:
    def words(parts: list[Part]) -> str:
        return "".join(
            part if isinstance(part, str) else node.labels.get(part.value, part.value) for part in parts
        )

    def links(groups: list[Group]) -> list[dict[str, object]]:
        return [
            {
                "property": group.property,
                "incoming": group.incoming,
                "count": group.count,
                "basis": group.basis,
                "values": [
                    msgspec.to_builtins(value.term)
                    | ({"links": links(value.groups)} if value.groups else {})
                    | ({"text": words(value.words)} if value.words else {})
                    | ({"file": value.file, "line": value.line} if value.file else {})
                    for value in group.values
                ],
            }
            for group in groups
        ]

    term = {"iri": node.term.value} if node.term.is_iri else {"value": msgspec.to_builtins(node.term)}
    used = [
        {"iri": one.owner.value, "property": one.property, "text": words(one.words)} for one in node.mentions
    ]
    more = ({"used_in": used} if used else {}) | (
        {"graph": msgspec.to_builtins(node.graph)} if node.graph else {}
    )
    return {**term, **more, "links": links(node.groups), "labels": node.labels, "partial": node.partial}


def links_options(parser: ArgumentParser) -> None:
    source_option(parser)
    json_option(parser)


async def run_links(arguments: Namespace, home: Home) -> int:
    async with opened(arguments, home) as workspace:
        links, prefixes, gaps = await workspace.links()
    if arguments.json:
        print_json({"links": msgspec.to_builtins(list(map(msgspec.structs.asdict, links)))})
    else:
        print_lines([in_words(link, prefixes) for link in links] or ["No link was found in the samples."])
    for gap in gaps:
        warn(gap)
    return Exit.PARTIAL if gaps else Exit.DONE
