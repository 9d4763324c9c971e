"""The tools of the outside MCP servers of the settings.

A run is offered each under a name of its own. The two tools here reach a server that could not be listed, and
serve MCP clients and the command line.
"""

import json

from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.settings import MOUNT_SEPARATOR
from triplescope.agent.tools.base import Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.errors import BadInput


def is_mounted_name(name: str) -> bool:
    return MOUNT_SEPARATOR in name


def as_indirect_call(server: str, tool: str, arguments: str) -> tuple[str, str]:
    """The name and arguments of the call that does the work of a mounted tool."""
    return "call_mcp_tool", json.dumps({"server": server, "tool": tool, "arguments": arguments})


async def list_mcp_tools(context: Context, server: str = "") -> ToolResult:
    reply = await context.look_up("outside", server=server, tool="", arguments={}) or {}
    return ToolResult.listing(reply.get("text", ""), len(reply.get("text", "").splitlines()), "tool")


async def call_mcp_tool(context: Context, tool: str, arguments: str = "{}", server: str = "") -> ToolResult:
    if (given := parse_arguments(arguments)) is None:
        raise BadInput("arguments must be a JSON object. Call it again with one.")
    reply = await context.look_up("outside", server=server, tool=tool, arguments=given) or {}
    failed = bool(reply.get("failed"))
    return ToolResult(reply.get("text", ""), "error" if failed else "answered", failed)


_SERVER = Parameter("server", "Its name; not needed if there is only one", required=False)
TOOLS = (
    Tool("list_mcp_tools", "List the tools of an outside server.", (_SERVER,), list_mcp_tools),
    Tool(
        "call_mcp_tool",
        "Call a tool of an outside server.",
        (
            Parameter("tool", "The tool's name", aliases=("name",)),
            Parameter("arguments", "Its arguments, as a JSON object", required=False, aliases=("args",)),
            _SERVER,
        ),
        call_mcp_tool,
    ),
)
