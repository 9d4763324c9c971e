"""Where each source's card is kept."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from triplescope.grounding.cards.model import Card
from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import write_atomically
from triplescope.grounding.model.spec import SourceSpec


class CardStore:
    def __init__(self, folder: Path) -> None:
        """`folder` is the user's."""
        self.folder = folder / "cards"

    def path_of(self, specs: Sequence[SourceSpec]) -> Path:
        """The file that the catalog names; else one for these locations, whether it exists or not."""
        if len(specs) == 1 and specs[0].card:
            return Path(specs[0].card)
        # Several databases may share an endpoint, so there the name counts too.
        key = digest(sorted((s.public_location, s.graphs, s.name * (s.kind == "endpoint")) for s in specs))[
            :8
        ]
        named = self.folder / f"{file_stem('+'.join(spec.name for spec in specs))}-{key}.yaml"
        return min(self.folder.glob(f"*-{key}.yaml"), default=named)

    def kept(self, specs: Sequence[SourceSpec]) -> Card | None:
        return load(self.path_of(specs)) if specs else None


def file_stem(name: str) -> str:
    return re.sub(r"[^\w+-]+", "_", name)[:50]


def load(path: Path) -> Card | None:
    """None if there is no card there yet. An empty file is what a shell's `>` leaves."""
    if not (os.path.isfile(path) and path.stat().st_size):  # noqa: PTH113
        return None

    from triplescope.grounding.cards import mie

    return mie.read(path)


def save(path: Path, text: str) -> None:
    """In one step, and with the version before it kept as .bak."""
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "it is not a regular file")
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and (before := path.read_bytes()) and before != text.encode():
            path.with_name(f"{path.name}.bak").write_bytes(before)
        write_atomically(path, text.encode())
    except OSError as error:
        raise BadInput(
            f"Cannot write {path}: {error.strerror}. Make it writable, or choose another file."
        ) from None
