"""Which shapes and earlier versions a model may name: only those that the user has offered."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.scratch import Scratch
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.model.spec import SourceSpec, spec_for

_LONGEST_PATH = 1_000


class OfferedSources:
    """The catalog's sources, and the files in the folders of those that are being checked."""

    def __init__(self, catalog: Collection[SourceSpec], checked: Sequence[SourceSpec]) -> None:
        self._catalog, self._checked = list(catalog), checked

    def find(self, name: str) -> list[SourceSpec]:
        spec = self._listed(name) or self._beside_the_graph(name)
        if spec is None:
            raise _refusal(name)
        return [spec]

    def check_version(self, old: str) -> None:
        """Refuses a URL or REVISION:PATH that is not in the catalog, as it could lead anywhere."""
        if ":" in old and not self._listed(old):
            raise _refusal(old)

    @contextmanager
    def shapes(self, given: str) -> Iterator[str]:
        """The name to find shapes by. Shapes that the model wrote out are kept in a temporary file."""
        if "shacl#" not in given:
            yield given
            return
        with Scratch() as folder:
            file = folder / "shapes.ttl"
            file.write_text(given, encoding="utf-8")
            spec = spec_for(str(file))
            self._catalog.append(spec)
            yield spec.public_location

    def _listed(self, name: str) -> SourceSpec | None:
        return next((spec for spec in self._catalog if name in (spec.name, spec.public_location)), None)

    def _beside_the_graph(self, name: str) -> SourceSpec | None:
        if is_url(name) or "\0" in name or len(name) >= _LONGEST_PATH:
            return None
        for spec in self._checked:
            if spec.kind != "file" or spec.is_stream:
                continue
            folder = spec.path.resolve().parent
            for path in ((folder / name).resolve(), Path(name).resolve()):
                if path.is_relative_to(folder) and path.exists():
                    return spec_for(str(path)).changed(lenient=spec.lenient, contexts=spec.contexts)
        return None


def _refusal(name: str) -> BadInput:
    return BadInput(f"“{one_line(name, 80)}” is not in the catalog, nor a file in the graph's own folder.")
