"""Edits and probes the catalog."""

from argparse import Namespace

from msgspec.structs import replace

from grounding.errors import BadInput
from grounding.sources.connect import probe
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
    home.catalog.add(
        [
            replace(spec, description=one_line(arguments.description, 500) or spec.description)
            for spec in specs
        ]
    )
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
        status = await probe(spec, limits)
        size = (
            {"triples": status.triples, "basis": status.basis}
            if status.state == "ready"
            else {"triples": None, "basis": None}
        )
        reports.append({"name": spec.name, "status": status.state, **size, "error": status.error or None})
        if not arguments.json:
            print_lines([f"{spec.name}  {status.state}  {status.error or status.size_in_words}"])
    if arguments.json:
        print_json({"sources": reports})
    return Exit.PROBLEM if any(report["error"] for report in reports) else Exit.DONE
