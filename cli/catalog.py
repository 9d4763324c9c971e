"""The `sources` command: editing and probing the catalog."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import asdict, replace

from triplescope.cli.arguments import settings_of
from triplescope.cli.options import count, json_option, reading_options
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import redacted
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.resolvers.definitions import Resolvers
from triplescope.grounding.sources.catalog import PRESET_SCHEME, presets
from triplescope.workspace.catalog import add_source
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace


def sources_options(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="add a source")
    add.add_argument(
        "location", metavar="SOURCE", help="a file, a folder, an endpoint URL, preset:NAME, or “demo”"
    )
    add.add_argument("--name", help="its name in the catalog (default: from its path or host)")
    add.add_argument("--description", default="", help="a line about it")
    reading_options(add)
    add.add_argument("--dump", action="store_true", help="the URL is of an RDF file, whatever its name")
    add.add_argument("--auth", choices=["basic", "digest", "bearer", "header"])
    add.add_argument("--user", help="for basic and digest")
    add.add_argument("--header", metavar="NAME", help="for header, such as X-API-Key")
    add.add_argument(
        "--secret-env", metavar="VARIABLE", help="the environment variable that holds the secret"
    )
    add.add_argument("--proxy", metavar="URL", help="default: from HTTP_PROXY and HTTPS_PROXY")
    add.add_argument("--ca-file", metavar="PEM", help="trust this certificate authority")
    add.add_argument("--transport", choices=["auto", "httpx", "sparqlwrapper"])
    add.add_argument("--concurrency", type=count, metavar="N", help="requests at a time (default: 4)")
    add.add_argument("--resolver", metavar="NAME", help="the service that finds its entities by name")
    add.add_argument("--card", metavar="FILE", help="keep its card in this file")
    json_option(actions.add_parser("list", help="list the sources"))
    json_option(actions.add_parser("presets", help="list the well-known public endpoints"))
    json_option(actions.add_parser("resolvers", help="list the resolvers that a source can name"))
    table = actions.add_parser("import", help="add the databases of TogoMCP's endpoints.csv")
    table.add_argument("table", metavar="CSV")
    table.add_argument("folder", metavar="MIE_FOLDER", nargs="?", help="their cards")
    actions.add_parser("remove", help="remove sources").add_argument("names", nargs="+", metavar="NAME")
    check = actions.add_parser("check", help="open sources, and print what they are and can do")
    check.add_argument("names", nargs="*", metavar="SOURCE", help="default: all in the catalog")
    json_option(check)


async def run_sources(arguments: Namespace, home: Home) -> int:
    if arguments.action == "check":
        return await _check(arguments, home)
    if arguments.action == "add":
        options = {field: getattr(arguments, field) for field in SourceSpec.__struct_fields__[2:]}
        print_lines(spec.name for spec in add_source(home, arguments.location, arguments.name, **options))
    elif arguments.action == "remove":
        home.catalog.remove(arguments.names)
    elif arguments.action == "import":
        _import(arguments, home)
    elif arguments.action == "resolvers":
        _list_resolvers(arguments, home)
    elif arguments.action == "presets":
        _list(arguments, [replace(spec, name=PRESET_SCHEME + spec.name) for spec in presets()])
    else:
        _list(arguments, home.catalog.entries())
    return Exit.DONE


def _import(arguments: Namespace, home: Home) -> None:
    from triplescope.grounding.cards.store import CardStore, import_catalog  # Defers the YAML library.

    folder = Path(arguments.folder) if arguments.folder else None
    specs, remarks = import_catalog(Path(arguments.table), folder, home.catalog, CardStore(home.config))
    print_lines(
        "  ".join(filter(None, (s.name, s.public_location, s.resolver, s.card and "with a card")))
        for s in specs
    )
    for remark in remarks:
        warn(remark)


def _list_resolvers(arguments: Namespace, home: Home) -> None:
    entries = [
        {"name": r.name, "server": redacted(r.server), "description": r.description}
        for r in Resolvers(home.config).all()
        if r.searches
    ]
    if arguments.json:
        print_json({"resolvers": entries})
    else:
        print_lines(f"{e['name']:<16} {e['server']:<33} {e['description']}".rstrip() for e in entries)


def _list(arguments: Namespace, specs: list[SourceSpec]) -> None:
    entries = [
        {"name": s.name, "kind": s.kind, "location": s.public_location, "description": s.description}
        | ({"resolver": s.resolver} if s.resolver else {})
        for s in specs
    ]
    if arguments.json:
        print_json({"sources": entries})
    elif entries:
        width = max(len(entry["name"]) for entry in entries)
        print_lines(
            f"{e['name']:<{width}}  {e['kind']:<8}  {e['location']}  {e['description']}".rstrip()
            for e in entries
        )
    else:
        warn("The catalog is empty. Add to it with `triplescope sources add FILE_OR_URL`.")


async def _check(arguments: Namespace, home: Home) -> int:
    workspace = Workspace([], home, settings_of(arguments, home))
    specs = home.catalog.resolve(arguments.names) if arguments.names else home.catalog.entries()
    reports = []
    for spec in specs:
        status = await workspace.check_source(spec)
        reports.append({"name": spec.name, **_report(status)})
        if not arguments.json:
            print_lines([f"{spec.name}  {status.state}  {status.error or status.size_in_words}"])
            graphs = [
                ("graph", f"{g.iri}  {'' if g.triples is None else format(g.triples, ',')}")
                for g in status.graphs
            ]
            print_lines(
                f"  {what:<13}{one_line(text, 500)}".rstrip() for what, text in (*status.details(), *graphs)
            )
    if arguments.json:
        print_json({"sources": reports})
    return Exit.PROBLEM if any(report["error"] for report in reports) else Exit.DONE


def _report(status: Status) -> dict[str, object]:
    is_ready, record = status.state == "ready", status.availability
    return {
        "status": status.state,
        "triples": status.triples if is_ready else None,
        "basis": status.basis if is_ready else None,
        "error": status.error or None,
        "graphs": [asdict(graph) for graph in status.graphs],
        **(asdict(status.traits) if status.traits else {}),
        **({"availability": asdict(record)} if record else {}),
    }
