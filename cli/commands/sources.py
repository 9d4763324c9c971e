"""Edits and probes the catalog."""

from argparse import Namespace
from pathlib import Path

from msgspec.structs import asdict, replace

from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import redacted
from triplescope.grounding.connect import probe
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.resolvers.definitions import Resolvers
from triplescope.grounding.sources.catalog import PRESET_SCHEME, presets
from triplescope.workspace import settings
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    if arguments.action == "check":
        return await _check(arguments, home)
    if arguments.action == "add":
        _add(arguments, home)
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


def _add(arguments: Namespace, home: Home) -> None:
    specs = home.catalog.resolve([arguments.location])
    if arguments.name is not None:
        if len(specs) > 1 or not arguments.name.strip() or one_line(arguments.name, 60) != arguments.name:
            raise BadInput("--name takes one line of up to 60 characters, for one source.")
        specs = [replace(specs[0], name=arguments.name)]
    changes = {key: value for key in SourceSpec.__struct_fields__[2:] if (value := getattr(arguments, key))}
    if arguments.description:
        changes["description"] = one_line(arguments.description, 500)
    changes |= {key: str(Path(changes[key]).absolute()) for key in ("ca_file", "card") if key in changes}
    if arguments.resolver:
        Resolvers(home.config).of_source(arguments.resolver)
    home.catalog.add([spec.changed(**changes) for spec in specs])
    print_lines(spec.name for spec in specs)


def _import(arguments: Namespace, home: Home) -> None:
    from triplescope.grounding.cards.store import import_catalog

    folder = Path(arguments.folder) if arguments.folder else None
    specs, remarks = import_catalog(Path(arguments.table), folder, home.catalog, home.cards)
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
    limits = settings.load(home.settings_file).limits
    specs = home.catalog.resolve(arguments.names) if arguments.names else home.catalog.entries()
    reports = []
    for spec in specs:
        status = await probe(spec, limits, home.cache)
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
