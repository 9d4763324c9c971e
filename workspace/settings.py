"""The settings file."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import fields, replace

from triplescope import themes
from triplescope.agent.llm.local.install import FILE_NAME
from triplescope.agent.llm.protocol import LOCAL, ModelSettings
from triplescope.agent.settings import AgentSettings
from triplescope.grounding.common import tomlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import user_path
from triplescope.grounding.common.urls import require_url
from triplescope.grounding.common.user_agent import USER_AGENT
from triplescope.grounding.model.languages import DEFAULT_LANGUAGE, Languages
from triplescope.grounding.sources.base import Limits
from triplescope.workspace.home import Home

FORMAT_VERSION = 1
_LOCAL_PROFILE: dict[str, Any] = {
    "base_url": LOCAL,
    "name": "",
    "mode": "auto",
    "context": None,
    "extra_body": {},
    "timeout_seconds": 900,
    "max_seconds": 3_600,
}
"""It undoes what `[model]` says of another server, and gives a slow CPU time."""


class SearchSettings(msgspec.Struct, frozen=True):
    embeddings: str = "Xenova/all-MiniLM-L6-v2"
    """A model's name on the Hugging Face hub, a folder that holds one, or `off`."""


class FederationSettings(msgspec.Struct, frozen=True):
    endpoint: str = ""
    """An outside engine to hand federated queries to: its URL, or its name in the catalog."""


class Settings(msgspec.Struct, frozen=True):
    version: int = FORMAT_VERSION
    theme: str = themes.DEFAULT
    language: str = DEFAULT_LANGUAGE
    """Of labels: a tag, or several with commas between."""
    contact: str = ""
    """An email address or a URL, which goes into the User-Agent."""
    model: ModelSettings = ModelSettings()
    profile: str = ""
    condition: str = ""
    """One to run the agent under: its name, or its file."""
    models: dict[str, dict[str, Any]] = {}
    """Named profiles. Each changes some keys of `model`."""
    agent: AgentSettings = AgentSettings()
    limits: Limits = Limits()
    search: SearchSettings = SearchSettings()
    federation: FederationSettings = FederationSettings()
    keys: dict[str, str] = {}


def load(
    path: Path, base_url: str | None = None, model_name: str | None = None, profile: str | None = None
) -> Settings:
    """Reads the settings. The arguments override the environment, which overrides the file."""
    document = _with_profile(tomlfile.read(path, FORMAT_VERSION), profile, path)
    try:
        settings = msgspec.convert(document, Settings) if document else Settings()
    except msgspec.ValidationError as error:
        raise BadInput(f"In {path}: {str(error).replace('$.', '')}. Correct that setting.") from None
    for table, kind in (
        (document, Settings),
        (document.get("model", {}), ModelSettings),
        (document.get("limits", {}), Limits),
        (document.get("agent", {}), AgentSettings),
        (document.get("search", {}), SearchSettings),
        (document.get("federation", {}), FederationSettings),
    ):
        names = [entry.name for entry in fields(kind)]
        for name, value in table.items():
            if name not in names:
                raise BadInput(f"In {path}, “{name}” is not a setting. Use one of: {', '.join(names)}.")
            if type(value) in (int, float) and not (
                0 < value < 1e12 or (name in ("temperature", "seed") and value == 0)
            ):
                raise BadInput(f"In {path}, {name} is out of range. Make it a number above 0.")
    try:
        Languages.parse(settings.language)
    except BadInput as error:
        raise BadInput(f"In {path}: {error}") from None
    if not (settings.contact.isascii() and settings.contact.isprintable()):
        raise BadInput(f"In {path}, contact holds characters that no header can. Write it in ASCII.")
    USER_AGENT.contact = settings.contact.strip()
    url = base_url or (not profile and os.environ.get("TRIPLESCOPE_BASE_URL")) or settings.model.base_url
    model = replace(settings.model, base_url=url, name=model_name or settings.model.name)
    if url == LOCAL:
        model = _with_file(model)
    else:
        require_url(url, "model server's")
    search = SearchSettings(os.environ.get("TRIPLESCOPE_EMBEDDINGS") or settings.search.embeddings)
    return replace(settings, model=model, search=search)


def built_in(model: ModelSettings) -> ModelSettings:
    """The settings with the built-in model in place of their server."""
    return model if model.base_url == LOCAL else _with_file(replace(model, **_LOCAL_PROFILE))


def _with_file(model: ModelSettings) -> ModelSettings:
    file = user_path(model.file) if model.file else Home.locate().cache / "models" / FILE_NAME
    return replace(model, file=str(file.absolute()))


def _with_profile(document: dict[str, Any], asked: str | None, path: Path) -> dict[str, Any]:
    name, profiles, model = (
        asked or document.get("profile"),
        document.get("models", {}),
        document.get("model", {}),
    )
    if not (name and isinstance(name, str) and isinstance(profiles, dict) and isinstance(model, dict)):
        return document
    profiles = profiles | {LOCAL: profiles.get(LOCAL, _LOCAL_PROFILE)}
    if not isinstance(profiles.get(name), dict):
        raise BadInput(f"{path} has no [models.{name}]. Its profiles are: {', '.join(profiles)}.")
    return document | {"model": model | profiles[name]}


def remember_theme(path: Path, name: str) -> None:
    with tomlfile.edit(path, FORMAT_VERSION) as document:
        document["theme"] = name
