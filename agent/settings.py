"""The `[agent]` table of the settings, and the checks on what a run is started with."""

from typing import NamedTuple

import msgspec

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.model.spec import SourceSpec
from triplescope.sessions.events import Payload, SourceInfo

MOUNT_SEPARATOR = "__"
"""Between a server's name and its tool's."""


class McpServerSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An MCP server whose tools the agent may call."""

    command: tuple[str, ...] = ()
    url: str = ""
    description: str = ""
    tools: tuple[str, ...] = ()
    """The only ones to allow; none for all."""
    env: tuple[str, ...] = ()
    """The environment variables that the command is given."""
    secret_env: str = ""
    """The environment variable that holds the URL's bearer token."""
    seconds: float = 60.0

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url) or (self.url and not is_url(self.url)):
            raise ValueError("an MCP server needs either a command or an http(s) url")
        if not 0 < self.seconds < 1e6:
            raise ValueError("seconds must be above 0")


class MountedTool(NamedTuple):
    """A tool of an MCP server, as the model is offered it."""

    name: str
    server: str
    name_on_server: str
    definition: Payload


class AgentSettings(msgspec.Struct, frozen=True):
    """Which tools and help the agent is given."""

    toolsets: tuple[str, ...] = ("kgvoyager", "triplescope")
    mcp_toolsets: tuple[str, ...] = (
        "kgvoyager",
        "triplescope",
        "togomcp",
        "sparql-mcp",
        "brief",
        "curation",
        "tables",
        "overview",
    )
    brief: bool = True
    doctor: bool = True
    instruction: str = ""
    """Added to the system prompt."""
    cards: bool = True
    """Whether the brief draws on the source's card, if it has one."""
    mcp_servers: dict[str, McpServerSettings] = {}


MAX_QUESTION = 4_000


def checked_question(question: str) -> str:
    if not question.strip():
        raise BadInput("The question is empty. Ask something about the graph.")
    if len(question) > MAX_QUESTION:
        raise BadInput(f"The question is over the limit of {MAX_QUESTION:,} characters. Shorten it.")
    return well_formed(question.strip())


def info_of(spec: SourceSpec) -> SourceInfo:
    return SourceInfo(spec.name, spec.kind, spec.public_location, spec.description, spec.graphs)
