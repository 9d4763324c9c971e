"""Where the user's files are."""

import os
from pathlib import Path

import msgspec
import platformdirs

from triplescope.grounding.common.files import user_path
from triplescope.grounding.sources.catalog import Catalog
from triplescope.sessions.folder import SessionFolder


class Home(msgspec.Struct, frozen=True):
    config: Path
    data: Path
    cache: Path

    @classmethod
    def locate(cls) -> "Home":
        folder = os.environ.get("TRIPLESCOPE_HOME", "")
        if folder:
            root = user_path(folder).absolute()
            return cls(root, root, root / "cache")
        return cls(
            platformdirs.user_config_path("triplescope"),
            platformdirs.user_data_path("triplescope"),
            platformdirs.user_cache_path("triplescope"),
        )

    @property
    def settings_file(self) -> Path:
        return self.config / "settings.toml"

    @property
    def themes(self) -> Path:
        return self.config / "themes"

    @property
    def conditions(self) -> Path:
        return self.config / "conditions"

    @property
    def prompts(self) -> Path:
        return self.config / "prompts"

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.config / "catalog.toml")

    @property
    def log_file(self) -> Path:
        return self.data / "triplescope.log"

    @property
    def sessions(self) -> SessionFolder:
        return SessionFolder(self.data / "sessions")
