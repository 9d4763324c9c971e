"""What the user's files and settings give a live workbench."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from triplescope.agent.llm.protocol import ModelSettings
from triplescope.agent.settings import AgentSettings
from triplescope.grounding.sources.base import Limits
from triplescope.grounding.sources.catalog import Catalog
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.sessions.folder import SessionFolder
from triplescope.sessions.library import QueryLibrary


class Setup(NamedTuple):
    catalog: Catalog
    library: QueryLibrary
    cache: Path
    limits: Limits
    model: ModelSettings
    agent: AgentSettings
    embeddings: str
    sessions: SessionFolder
    profiles: Mapping[str, Callable[[], ModelSettings]]
    """Each is read when it is chosen."""
    reach: ServicePolicy
    config: Path
    """The folder with the user's cards and resolvers."""
