"""Adding to the catalog, and finding the sources that a name or a saved session stands for."""

from collections.abc import Container, Iterable
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.spec import SourceSpec, spec_for
from triplescope.grounding.resolvers.definitions import Resolvers
from triplescope.grounding.sources.catalog import DEMO_NAME
from triplescope.sessions.events import SourceInfo
from triplescope.workspace.home import Home


def select(
    home: Home, names: Iterable[str], dumps: Container[str] = (), **options: object
) -> list[SourceSpec]:
    """Specs for paths, URLs and catalog names. `options` are fields of a spec; `dumps` are URLs of files."""
    changes = {field: value for field, value in options.items() if value}
    return [
        spec.changed(**{"dump": spec.dump or spec.location in dumps, **changes})
        for spec in home.catalog.resolve(names)
    ]


def known_spec(saved: SourceInfo, home: Home) -> SourceSpec | None:
    """The demo or the catalog entry that a session names. It has the credentials, which no session holds."""
    known = [*home.catalog.entries(), *home.catalog.resolve([DEMO_NAME])]
    matches = [spec for spec in known if spec.is_at(saved.location)]
    return min(matches, key=lambda spec: spec.name != saved.name, default=None)


def recorded_spec(saved: SourceInfo, home: Home) -> SourceSpec:
    """The source that a session names, even if it is not in the catalog."""
    try:
        spec = known_spec(saved, home) or replace(
            spec_for(saved.location), name=saved.name, dump=saved.kind == "dump"
        )
    except BadInput:
        raise BadInput(
            f"The session's source {one_line(saved.location)} is not here. Name its copy with -s."
        ) from None
    return spec.changed(graphs=saved.graphs)


def add_source(home: Home, location: str, name: str | None = None, **options: object) -> list[SourceSpec]:
    """Adds a source to the catalog, and gives its entries. `options` are fields of a spec."""
    specs = home.catalog.resolve([location])
    if specs[0].is_stream:
        raise BadInput("A pipe can be read only once. Save the graph to a file, and add that.")
    if name is not None:
        if len(specs) > 1 or not name.strip() or one_line(name, 60) != name:
            raise BadInput("--name takes one line of up to 60 characters, for one source.")
        specs = [replace(specs[0], name=name)]
    changes = {field: value for field, value in options.items() if value}
    if "description" in changes:
        changes["description"] = one_line(str(changes["description"]), 500)
    changes |= {key: str(Path(str(changes[key])).absolute()) for key in ("ca_file", "card") if key in changes}
    if "resolver" in changes:
        Resolvers(home.config).of_source(str(changes["resolver"]))
    specs = [spec.changed(**changes) for spec in specs]
    home.catalog.add(specs)
    return specs
