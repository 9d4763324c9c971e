"""What the command line and the settings give a command. It opens nothing, so it is quick to import."""

from argparse import Namespace
from collections.abc import Sequence

from grounding.sources.reach import Reach
from grounding.sources.spec import SourceSpec
from sessions.events import FORMAT, VERSION, Header
from triplescope import __version__, settings
from triplescope.home import Home


def given_specs(arguments: Namespace, home: Home, given: Sequence[str] | None = None) -> list[SourceSpec]:
    """The sources on the command line, with the options that it gives them."""
    changes = {key: value for key in ("graphs", "lenient") if (value := getattr(arguments, key))}
    return [
        spec.changed(**changes, dump=spec.dump or spec.location in arguments.dumps)
        for spec in home.catalog.resolve(arguments.sources if given is None else given)
    ]


def reach_of(arguments: Namespace, home: Home, chosen: settings.Settings) -> Reach:
    return Reach(
        home.catalog.entries, set(getattr(arguments, "allowed_hosts", ())), chosen.federation.endpoint
    )


def session_header(origin: str, note: str = "") -> Header:
    return Header(FORMAT, VERSION, f"triplescope {__version__}", origin, note)
