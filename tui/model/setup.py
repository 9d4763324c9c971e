"""What the user's files and settings give a live workbench."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from agent.model.protocol import ModelSettings
from agent.settings import AgentSettings
from grounding.sources.base import Limits
from grounding.sources.catalog import Catalog
from grounding.sources.reach import Reach
from sessions.folder import SessionFolder
from sessions.library import Library


class Setup(NamedTuple):
    catalog: Catalog
    library: Library
    cache: Path
    limits: Limits
    model: ModelSettings
    agent: AgentSettings
    embeddings: str
    sessions: SessionFolder
    profiles: Mapping[str, Callable[[], ModelSettings]]
    """Each is read when it is chosen."""
    reach: Reach
    config: Path
    """The folder with the user's cards and resolvers."""
