"""A workbench for RDF graphs that nobody documented. `open` is the way in: see docs/python.md.

Every command imports this, so the public names are imported when they are first used.
"""

import importlib
from typing import TYPE_CHECKING

from triplescope.grounding.common.version import VERSION

if TYPE_CHECKING:
    from triplescope.agent.tools.base import Parameter, Tool, ToolResult
    from triplescope.agent.tools.context import Context
    from triplescope.grounding.common.errors import BadInput, GroundingError, SourceError
    from triplescope.workspace.api import AsyncWorkspace, BlockingWorkspace, open

__version__ = VERSION
__all__ = [
    "AsyncWorkspace",
    "BadInput",
    "BlockingWorkspace",
    "Context",
    "GroundingError",
    "Parameter",
    "SourceError",
    "Tool",
    "ToolResult",
    "open",
]
_NAMES_BY_MODULE = {
    "grounding.common.errors": ("BadInput", "GroundingError", "SourceError"),
    "agent.tools.base": ("Parameter", "Tool", "ToolResult"),
    "agent.tools.context": ("Context",),
    "workspace.api": ("AsyncWorkspace", "BlockingWorkspace", "open"),
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for an attribute.

    def __getattr__(name):
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]
