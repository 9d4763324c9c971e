"""What a source is, before it is opened."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from grounding.errors import BadInput
from grounding.sources.urls import is_loopback, is_url, redacted, require_url
from grounding.text import one_line, well_formed

DEMO_SCHEME = "demo:"
DEMO_FOLDER = Path(__file__).parent.parent / "demo"
_GENERIC_NAMES = frozenset({"graph", "data", "dump", "all", "export"})


class SourceSpec(msgspec.Struct, frozen=True):
    name: str
    location: str
    """An absolute path, an endpoint URL, or `demo:` and the name of a bundled file."""
    description: str = ""

    @property
    def kind(self) -> Literal["endpoint", "demo", "file"]:
        if is_url(self.location):
            return "endpoint"
        return "demo" if self.location.startswith(DEMO_SCHEME) else "file"

    @property
    def path(self) -> Path:
        if self.kind == "demo":
            return DEMO_FOLDER / f"{self.location.removeprefix(DEMO_SCHEME)}.ttl"
        return Path(self.location)

    @property
    def public_location(self) -> str:
        """The location without secrets: the only form that is shown or recorded."""
        return redacted(self.location) if self.kind == "endpoint" else self.location


DEMO_SOURCES = (
    SourceSpec("demo-people", "demo:people", "Synthetic: staff and labs of an invented marine institute"),
    SourceSpec("demo-voyages", "demo:voyages", "Synthetic: its ships, voyages and samples"),
    SourceSpec("demo-species", "demo:species", "Synthetic: the invented species that it found"),
)


def spec_for(location: str) -> SourceSpec:
    """A spec for a path or URL as the user gave it, with a name made from it."""
    location = location.strip()
    if is_url(location):
        parts = urlsplit(require_url(location, "endpoint"))
        host = parts.netloc.rpartition("@")[2]
        return SourceSpec(host if is_loopback(location) else host.removeprefix("www."), location)
    if re.match(r"\w+://", location):
        raise BadInput(f"{location.partition(':')[0]}:// is not supported. Give a path or an http(s) URL.")
    if well_formed(location) != location:
        raise BadInput("That path is not valid UTF-8. Rename the file.")
    # Unlike Path's methods, these do not raise on a name that is too long or an unknown ~user.
    path = Path(os.path.expanduser(location))  # noqa: PTH111
    if not location or not os.path.exists(path):  # noqa: PTH110
        raise BadInput(
            f"“{one_line(location, 120)}” is not a file, a folder, an http(s) URL or a name in the catalog. "
            "Check the spelling; `triplescope sources list` shows the names."
        )
    path = path.resolve()
    stem = path.name.partition(".")[0]
    name = path.parent.name if stem.lower() in _GENERIC_NAMES and path.is_file() else stem
    return SourceSpec(one_line(name, 40) or "graph", str(path))
