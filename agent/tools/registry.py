"""All the tools, and calling one by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.tools import (
    brief,
    catalog,
    curation,
    form,
    mcp_servers,
    overview,
    query,
    resolvers,
    schema,
    tables,
)
from triplescope.agent.tools.base import MAX_RESULT_CHARACTERS, BadCall, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.plugins import load as load_plugins
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceUnreachable
from triplescope.grounding.common.text import one_line

TOOLS = {
    tool.name: tool
    for module in (schema, overview, brief, catalog, curation, tables, query, form, resolvers, mcp_servers)
    for tool in module.TOOLS
}
ALWAYS = ("execute_query", "answer", "cancel")
TOOLSETS = {
    "kgvoyager": tuple(tool.name for tool in schema.TOOLS),
    "triplescope": ("find_routes",),
    "togomcp": (
        "find_databases",
        "list_databases",
        "get_sparql_endpoints",
        "get_graph_list",
        "get_MIE_file",
        "run_sparql",
        "get_usage_guide",
    ),
    "sparql-mcp": ("run_sparql_query", "get_void_descriptions"),
    "overview": ("overview",),
    "brief": ("ground",),
    "curation": tuple(tool.name for tool in curation.TOOLS),
    "tables": ("instances",),
    "resolvers": tuple(tool.name for tool in resolvers.TOOLS),
}
PLUGINS, PLUGIN_PROBLEMS = load_plugins(taken={*TOOLS, *TOOLSETS})
TOOLS |= PLUGINS


def names_in(toolsets: Sequence[str]) -> list[str]:
    """The names of the tools in some toolsets. A single tool's name may stand for a toolset."""
    for name in toolsets:
        if name not in TOOLSETS and name not in TOOLS:
            raise BadInput(
                f"In the settings, “{one_line(name, 60)}” is no toolset or tool. The toolsets are: "
                f"{', '.join(TOOLSETS)}."
            )
    return list(dict.fromkeys([*(tool for name in toolsets for tool in TOOLSETS.get(name, [name])), *ALWAYS]))


def offered_in(context: Context, toolsets: Sequence[str]) -> list[str]:
    """The toolsets' tools, and those for the user's resolvers, outside servers and plug-ins."""
    more = []
    if context.services.has_resolver:
        more.append(resolvers.RESOLVE_NAME)
    if context.services.unlisted_servers:
        more += mcp_servers.TOOLS
    return names_in([*toolsets, *(tool.name for tool in more), *PLUGINS])


def definitions(names: Sequence[str]) -> list[dict[str, Any]]:
    return [TOOLS[name].definition() for name in names if name in TOOLS]


async def call(
    context: Context, name: str, arguments: str, offered: Sequence[str] = tuple(TOOLS)
) -> ToolResult:
    if name not in TOOLS or (name not in offered and name not in query.QUERY_TOOLS):
        raise BadCall(f"There is no tool named “{one_line(name, 60)}”. Use one of: {', '.join(offered)}.")
    given = parse_arguments(arguments)
    if given is None:
        raise BadCall(f"The arguments of {name} are not a whole JSON object. Call it again with valid JSON.")
    tool = TOOLS[name]
    return _within_limit(await tool.handler(context, **tool.accept(given)), tool.max_characters)


async def call_in_band(
    context: Context, name: str, arguments: str, offered: Sequence[str] = tuple(TOOLS)
) -> ToolResult:
    """Like `call`, but an error that the model can work around comes back as the result."""
    try:
        return await call(context, name, arguments, offered)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        return _within_limit(in_band(error))


def in_band(error: GroundingError) -> ToolResult:
    return ToolResult(
        f"Error: {error}",
        "error",
        failed=True,
        code="bad_call" if isinstance(error, BadCall) else "error",
        repair=error.repair,
    )


def _within_limit(outcome: ToolResult, most: int = MAX_RESULT_CHARACTERS) -> ToolResult:
    if len(outcome.text) <= most:
        return outcome
    head = outcome.text[:most]
    kept = head.rpartition("\n")[0] or head
    return replace(outcome, text=f"{kept}\n{len(outcome.text) - len(kept):,} more characters are not shown.")
