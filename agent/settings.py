"""How the agent works, as against which model it uses."""

import msgspec


class AgentSettings(msgspec.Struct, frozen=True):
    toolsets: tuple[str, ...] = ("kgvoyager", "triplescope")
    mcp_toolsets: tuple[str, ...] = ("kgvoyager", "triplescope", "togomcp", "sparql-mcp", "brief")
    brief: bool = True
    doctor: bool = True
    instruction: str = ""
    """Added to the system prompt."""
