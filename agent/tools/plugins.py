"""Tools that other packages add through the entry point group `triplescope.tools`."""

import json
import logging
import re
import sys
from collections.abc import Container
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.metadata import entry_points

from triplescope.agent.tools.base import Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.common.text import one_line

_log = logging.getLogger(__name__)


def load(taken: Container[str]) -> tuple[dict[str, Tool], list[str]]:
    """The tools by name, and a message for each entry point that is left out."""
    tools: dict[str, Tool] = {}
    problems = []
    for entry in sorted(entry_points(group="triplescope.tools"), key=lambda entry: entry.name):
        package = entry.dist.name if entry.dist else entry.module
        try:
            with redirect_stdout(sys.stderr):  # Standard output may carry JSON or MCP.
                tool = entry.load()
            if not isinstance(tool, Tool):
                raise TypeError(f"{entry.value} is not a triplescope.Tool")
            if tool.name in taken or tool.name in tools:
                raise ValueError(f"the name {tool.name} is taken")
            if not re.fullmatch(r"[\w-]{1,64}", tool.name, re.ASCII):
                raise ValueError("a tool's name is up to 64 letters, digits, _ and -")
            json.dumps(tool.definition())  # Bad parameters would otherwise fail every run.
            tools[tool.name] = _guarded(tool, package)
        except (Exception, SystemExit) as error:
            problems.append(
                f"The plug-in “{entry.name}” is left out ({_cause(error)}). Update or uninstall {package}."
            )
    return tools, problems


def _guarded(tool: Tool, package: str) -> Tool:
    """Wraps a plug-in's tool, so that its exception fails the call and not the run."""

    async def handler(context: Context, /, **arguments: object) -> ToolResult:
        try:
            if not isinstance(result := await tool.handler(context, **arguments), ToolResult):
                raise TypeError("it did not return a ToolResult")
            return result
        except GroundingError:
            raise
        except (Exception, SystemExit) as error:
            _log.info("The tool %s failed", tool.name, exc_info=True)
            raise GroundingError(
                f"{tool.name}, from the package {package}, failed ({_cause(error)}). Use another tool."
            ) from None

    return replace(tool, handler=handler)


def _cause(error: BaseException) -> str:
    return one_line(f"{type(error).__name__}: {error}", 200)
