"""What the command line and the settings give a command. It opens nothing, so it is quick to import."""

from argparse import Namespace
from collections.abc import Sequence

from triplescope import __version__
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.sessions.events import FORMAT, VERSION, Header
from triplescope.workspace import settings
from triplescope.workspace.home import Home


def given_specs(arguments: Namespace, home: Home, given: Sequence[str] | None = None) -> list[SourceSpec]:
    """The sources on the command line, with the options that it gives them."""
    changes = {key: value for key in ("graphs", "lenient") if (value := getattr(arguments, key))}
    return [
        spec.changed(**changes, dump=spec.dump or spec.location in arguments.dumps)
        for spec in home.catalog.resolve(arguments.sources if given is None else given)
    ]


def reach_of(arguments: Namespace, home: Home, chosen: settings.Settings) -> ServicePolicy:
    return ServicePolicy(
        home.catalog.entries, set(getattr(arguments, "allowed_hosts", ())), chosen.federation.endpoint
    )


def session_header(origin: str, note: str = "") -> Header:
    return Header(FORMAT, VERSION, f"triplescope {__version__}", origin, note)
