"""Where the user's files are."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from grounding.sources.catalog import Catalog
from sessions.folder import SessionFolder
from triplescope.recall import cache_folder

if TYPE_CHECKING:
    from grounding.cards.store import CardStore


class Home(msgspec.Struct, frozen=True):
    config: Path
    data: Path
    cache: Path

    @classmethod
    def locate(cls) -> "Home":
        folder = os.environ.get("TRIPLESCOPE_HOME", "")
        cache = Path(cache_folder(folder))
        if folder:
            root = Path(folder).expanduser().absolute()
            return cls(root, root, cache)
        import platformdirs

        return cls(
            platformdirs.user_config_path("triplescope"), platformdirs.user_data_path("triplescope"), cache
        )

    @property
    def settings_file(self) -> Path:
        return self.config / "settings.toml"

    @property
    def themes(self) -> Path:
        return self.config / "themes"

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.config / "catalog.toml")

    @property
    def cards(self) -> "CardStore":
        from grounding.cards.store import CardStore

        return CardStore(self.config)

    @property
    def sessions(self) -> SessionFolder:
        return SessionFolder(self.data / "sessions")
