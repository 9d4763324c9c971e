"""The modes of a run. Sessions store their values."""

from enum import StrEnum


class Mode(StrEnum):
    """How a run's tool calls are made."""

    TOOLS = "tools"
    """The model calls tools."""
    GUIDED = "guided"
    """The model chooses actions under a JSON schema, and writes queries under a grammar."""
    FORM = "form"
    """The model writes a line of SQL, and code writes the query."""
    MANUAL = "manual"
    """The user plays the model."""
    MCP = "mcp"
    """An outside agent calls the tools."""
    NONE = "none"
    """There is no model, so the run ends with its brief."""
