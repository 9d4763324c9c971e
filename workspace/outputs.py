"""What must not be written over."""

import os
from collections.abc import Iterable
from pathlib import Path

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import write_atomically
from triplescope.grounding.model.spec import GRAPH_FILE_NAME, SourceSpec, context_parts
from triplescope.workspace.home import Home

_START_BYTES = 65_536


def start_of(path: Path) -> bytes:
    """The first bytes of what writing there would replace. Empty for a new file, or one like /dev/stdout."""
    if not os.path.isfile(path):  # noqa: PTH113  Path's own raises on a name that is too long.
        return b""
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def refuse_source(path: Path, specs: Iterable[SourceSpec], home: Home) -> None:
    """Raises if the file holds data of one of these sources or of the catalog's, under whatever name."""
    if not os.path.isfile(path):  # noqa: PTH113
        return
    for spec in (*specs, *home.catalog.entries()):
        places = [spec.path, *(Path(context_parts(context)[1]) for context in spec.contexts)]
        if spec.is_on_disk and any(_holds(place, path) for place in places):
            raise BadInput(
                f"{path} is part of the source {spec.name}, which is only read. Choose another file."
            )


def _holds(place: Path, file: Path) -> bool:
    from triplescope.grounding.files.syntax import looks_like_rdf  # It imports pyoxigraph.

    if not os.path.isdir(place):  # noqa: PTH112
        return os.path.exists(place) and place.samefile(file)  # noqa: PTH110
    is_inside = file.resolve().is_relative_to(place.resolve()) or file.absolute().is_relative_to(place)
    return is_inside and bool(GRAPH_FILE_NAME.search(file.name) or looks_like_rdf(start_of(file)))


def save_text(path: Path, text: str) -> None:
    save_bytes(path, text.encode(errors="replace"))


def save_bytes(path: Path, data: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout.
            path.write_bytes(data)
        else:
            write_atomically(path, data)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
