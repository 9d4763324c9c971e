"""What a resolver is: a request to fill in, and where its reply keeps the identifiers."""

import re
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common import tomlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import require_url

FORMAT_VERSION = 1
FILE_NAME = "resolvers.toml"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
_BUILT_IN = Path(__file__).with_name("builtin.toml")
_IN_REQUESTS = ("text", "scope", "limit", "offset", "page")
_IN_IRIS = ("id", "ID", "local", "detail")


class Resolver(msgspec.Struct, frozen=True):
    """One name-lookup service. Its fields, except `name`, are the keys of a table in resolvers.toml."""

    name: str
    server: str
    id: str
    path: str = ""
    description: str = ""
    searches: bool = True
    """It takes a name, so a source may have it as its resolver."""
    parameters: dict[str, str | int] = {}
    scope: str = ""
    scopes: dict[str, str] = {}
    scope_in: str = ""
    format: Literal["json", "tsv", "csv"] = "json"
    items: str = ""
    label: str = ""
    detail: str = ""
    names: str = ""
    total: str = ""
    error: str = ""
    warnings: str = ""
    empty_statuses: tuple[int, ...] = ()
    paging: Literal["", "offset", "link"] = ""
    page_size: int = 100
    per_second: float = 10
    per_minute: int = 0
    per_minute_with_contact: int = 0
    key_env: str = ""
    key_parameter: str = ""
    per_second_with_key: float = 0
    iris: tuple[str, ...] = ()
    iris_by_scope: dict[str, tuple[str, ...]] = {}
    pattern: str = ""
    name_pattern: str = ""
    iri_from: str = ""
    labels_from: str = ""
    fields_from: str = ""
    advice: str = ""

    def __post_init__(self) -> None:
        if self.page_size < 1 or not self.per_second >= 0.1 or not self.per_second_with_key >= 0:
            raise ValueError("page_size must be 1 or more, and per_second 0.1 or more")
        if bool(self.key_env) != bool(self.key_parameter):
            raise ValueError("key_env and key_parameter go together")
        if self.key_env and not re.fullmatch(r"[A-Za-z_]\w*", self.key_env):
            raise ValueError("key_env takes the name of an environment variable, not the key")
        if self.path and not self.path.startswith("/"):
            raise ValueError("path starts with /")
        request = " ".join([self.path, *map(str, self.parameters.values())])
        templates = " ".join([*self.iris, *(text for iris in self.iris_by_scope.values() for text in iris)])
        for text, known in ((request, _IN_REQUESTS), (templates, _IN_IRIS)):
            if unknown := set(PLACEHOLDER.findall(text)) - set(known):
                raise ValueError(
                    f"{{{min(unknown)}}} is not one of {', '.join(f'{{{name}}}' for name in known)}"
                )
        if self.searches and "{text}" not in request:
            raise ValueError("path or parameters must hold {text}")

    @property
    def title(self) -> str:
        return f"{self.name}:{self.scope}" if self.scope else self.name


class Resolvers:
    """The built-in resolvers and the user's. A user's table with a built-in name overrides its keys."""

    def __init__(self, folder: Path | None = None) -> None:
        self._path = folder / FILE_NAME if folder else _BUILT_IN
        self._tables = _tables(_BUILT_IN)
        if folder:
            for name, table in _tables(self._path).items():
                self._tables[name] = self._tables.get(name, {}) | table

    def all(self) -> list[Resolver]:
        return list(map(self.named, self._tables))

    def named(self, text: str) -> Resolver:
        """The resolver called `name` or `name:scope`."""
        name, _, scope = (part.strip() for part in text.partition(":"))
        table = self._inherited(name, ()) | {"name": name} | ({"scope": scope} if scope else {})
        try:
            resolver = msgspec.convert(table, Resolver)
        except msgspec.ValidationError as error:
            said = str(error).replace("$.", "")
            raise BadInput(f"In {self._path}, for the resolver “{name}”: {said}. Correct that.") from None
        require_url(resolver.server, f"“{name}” resolver's server")
        return replace(resolver, scope=resolver.scopes.get(resolver.scope.lower(), resolver.scope))

    def of_source(self, names: str) -> list[Resolver]:
        """The resolvers in a source's setting, which names one or several with commas between."""
        found = [self.named(name) for name in names.split(",") if name.strip()]
        if other := next((resolver.name for resolver in found if not resolver.searches), ""):
            raise BadInput(
                f"{other} does not search by name, so it cannot be a source's resolver. Use another."
            )
        return found

    def _inherited(self, name: str, descendants: tuple[str, ...]) -> dict[str, Any]:
        if name in descendants:
            raise BadInput(f"In {self._path}, the resolver “{name}” is like itself. Remove a like.")
        if name not in self._tables:
            raise BadInput(
                f"There is no resolver “{one_line(name, 60)}”. `triplescope sources resolvers` lists them."
            )
        table = dict(self._tables[name])
        parent = table.pop("like", None)
        return self._inherited(str(parent), (*descendants, name)) | table if parent else table


def _tables(path: Path) -> dict[str, dict[str, Any]]:
    document = tomlfile.read(path, FORMAT_VERSION)
    tomlfile.require_known(document, ("version", "resolvers"), str(path))
    tables = document.get("resolvers", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise BadInput(f"In {path}, write each resolver as a [resolvers.NAME] table.")
    for name, table in tables.items():
        tomlfile.require_known(
            table, ("like", *Resolver.__struct_fields__[1:]), f"{path}, [resolvers.{name}]"
        )
    return tables
