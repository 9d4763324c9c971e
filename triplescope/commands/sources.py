"""Edits and probes the catalog."""

from argparse import Namespace
from pathlib import Path

from msgspec.structs import asdict, replace

from grounding.errors import BadInput
from grounding.sources.connect import probe
from grounding.sources.spec import SourceSpec
from grounding.sources.status import Status
from grounding.text import one_line
from triplescope import settings
from triplescope.home import Home
from triplescope.output import Exit, print_json, print_lines, warn


async def run(arguments: Namespace, home: Home) -> int:
    if arguments.action == "check":
        return await _check(arguments, home)
    if arguments.action == "add":
        _add(arguments, home)
    elif arguments.action == "remove":
        home.catalog.remove(arguments.names)
    else:
        _list(arguments, home)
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
    if arguments.ca_file:
        changes["ca_file"] = str(Path(arguments.ca_file).absolute())
    home.catalog.add([spec.changed(**changes) for spec in specs])
    print_lines(spec.name for spec in specs)


def _list(arguments: Namespace, home: Home) -> None:
    entries = [
        {"name": s.name, "kind": s.kind, "location": s.public_location, "description": s.description}
        for s in home.catalog.entries()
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
