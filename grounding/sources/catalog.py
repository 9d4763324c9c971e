"""The user's sources, kept in a TOML file."""

import os
from collections.abc import Iterable, MutableMapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common import tomlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line, unused_name
from triplescope.grounding.common.urls import is_url, require_url
from triplescope.grounding.model.spec import DEMO_SCHEME, DEMO_SOURCES, SourceSpec, contexts_from, spec_for

FORMAT_VERSION = 1
DEMO_NAME = "demo"
PRESET_SCHEME = "preset:"
_OPTIONS = SourceSpec.__struct_fields__[2:]


class Catalog:
    """Every call reads the file afresh, so several workbenches can share it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def entries(self) -> list[SourceSpec]:
        document = tomlfile.read(self.path, FORMAT_VERSION)
        tomlfile.require_known(document, ("version", "sources"), str(self.path), allows_others=True)
        tables = document.get("sources", {})
        if not isinstance(tables, dict):
            raise BadInput(f"In {self.path}, write each source as a [sources.NAME] table.")
        return [self._entry(name, table) for name, table in tables.items()]

    def resolve(self, given: Iterable[str]) -> list[SourceSpec]:
        """Specs for catalog names, paths and URLs, each once and under a name of its own."""
        entries = self.entries()
        chosen: list[SourceSpec] = []
        for text in given:
            for spec in self._lookup(text, entries):
                # Several presets share an endpoint, so for them only the name tells which is meant.
                is_preset = text.startswith(PRESET_SCHEME)
                spec = _placed(spec, [s for s in (*entries, *chosen) if s.name == spec.name or not is_preset])
                if spec not in chosen:
                    chosen.append(spec)
        return chosen

    def add(self, specs: Iterable[SourceSpec]) -> None:
        """Add sources, or change the options of those that are there."""
        entries = self.entries()
        new = [spec for spec in specs if spec not in entries and not spec.is_stream]
        if not new:
            return
        with tomlfile.edit(self.path, FORMAT_VERSION) as document:
            for spec in new:
                table = document.get("sources", {}).get(spec.name, {})
                if table and self._entry(spec.name, tomlfile.plain(table)).location != spec.location:
                    raise BadInput(f"The catalog already has a source named “{spec.name}”. Choose another.")
                if "sources" not in document:
                    document["sources"] = {spec.name: {"location": spec.location}}
                elif not table:
                    document["sources"][spec.name] = {"location": spec.location}
                _write_options(spec, document["sources"][spec.name])

    def remove(self, names: Iterable[str]) -> None:
        with tomlfile.edit(self.path, FORMAT_VERSION) as document:
            for name in names:
                tables = document.get("sources", {})
                if name not in tables:
                    known = ", ".join(tables) or "nothing"
                    raise BadInput(f"The catalog has no source named “{name}”. It holds: {known}.")
                del tables[name]

    def _lookup(self, text: str, entries: list[SourceSpec]) -> list[SourceSpec]:
        named = [spec for spec in entries if spec.name == text]
        if named:
            return named
        if text.startswith(PRESET_SCHEME):
            if found := [spec for spec in presets() if PRESET_SCHEME + spec.name == text.lower()]:
                return found
            raise BadInput(f"There is no {one_line(text, 60)}. `triplescope sources presets` lists them.")
        try:
            return [spec_for(text)]
        except BadInput:
            demos = [spec for spec in DEMO_SOURCES if text in (DEMO_NAME, spec.name, spec.location)]
            if not demos:
                raise
            return demos

    def _entry(self, name: str, table: object) -> SourceSpec:
        keys = table if isinstance(table, dict) else ()
        tomlfile.require_known(
            keys, ("location", *_OPTIONS), f"{self.path}, [sources.{name}]", allows_others=True
        )
        if not isinstance(table, dict) or not isinstance(table.get("location"), str):
            raise BadInput(f'In {self.path}, the source “{name}” needs a line location = "PATH or URL".')
        location = str(table["location"])
        if is_url(location):
            require_url(location, f"“{name}” source's")
        elif location.startswith("~/"):
            location = str(Path.home() / location[2:])
        elif not location.startswith(DEMO_SCHEME):
            location = str(self.path.parent / location)
        options = {key: table[key] for key in _OPTIONS if key in table}
        for key in ("ca_file", "card"):
            if isinstance(file := options.get(key), str) and file:
                options[key] = str(self.path.parent / os.path.expanduser(file))  # noqa: PTH111
        if isinstance(contexts := options.get("contexts"), list):
            options["contexts"] = contexts_from(self.path.parent, map(str, contexts))
        try:
            return SourceSpec(name, location).changed(**options)
        except BadInput as error:
            raise BadInput(f"In {self.path}: {error}") from None


def presets() -> list[SourceSpec]:
    """Well-known public endpoints. Listing or adding one does not contact it."""
    return Catalog(Path(__file__).with_name("presets.toml")).entries()


def _write_options(spec: SourceSpec, table: MutableMapping[str, object]) -> None:
    given = msgspec.to_builtins(spec)
    for key in _OPTIONS:
        value = list(given[key]) if isinstance(given.get(key), tuple) else given.get(key)
        if value is None:
            table.pop(key, None)
        elif table.get(key) != value:
            table[key] = value


def _placed(spec: SourceSpec, known: list[SourceSpec]) -> SourceSpec:
    """The known spec for the same location, or else `spec` under a name that is still free."""
    if spec in known:
        return spec
    for other in known:
        if other.location == spec.location:
            return other
    return replace(spec, name=unused_name(spec.name, {other.name for other in known}, "-"))
