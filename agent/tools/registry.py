"""All the tools, and calling one by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent.model.arguments import parse_arguments
from agent.tools import cataloguing, exploring, mounted, orienting, querying, resolving
from agent.tools.base import MAX_RESULT_CHARACTERS, Outcome
from agent.tools.context import Context
from grounding.errors import BadInput, GroundingError, SourceUnreachable
from grounding.text import one_line

TOOLS = {
    tool.name: tool
    for module in (exploring, orienting, cataloguing, querying, resolving, mounted)
    for tool in module.TOOLS
}
ALWAYS = ("execute_query", "answer", "cancel")
TOOLSETS = {
    "kgvoyager": tuple(tool.name for tool in exploring.TOOLS),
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
    "brief": ("ground",),
    "resolvers": tuple(tool.name for tool in resolving.TOOLS),
}


def names_in(toolsets: Sequence[str]) -> list[str]:
    """The name of a single tool may stand among those of sets."""
    for name in toolsets:
        if name not in TOOLSETS and name not in TOOLS:
            raise BadInput(
                f"In the settings, “{one_line(name, 60)}” is no toolset or tool. The toolsets are: "
                f"{', '.join(TOOLSETS)}."
            )
    return list(dict.fromkeys([*(tool for name in toolsets for tool in TOOLSETS.get(name, [name])), *ALWAYS]))


def offered_in(context: Context, toolsets: Sequence[str]) -> list[str]:
    """With the tools for what the user has set up: a source's resolver, and outside servers."""
    more = [resolving.RESOLVE_NAME] * context.desk.has_resolver + [*mounted.TOOLS] * bool(
        context.desk.servers
    )
    return names_in([*toolsets, *(tool.name for tool in more)])


def definitions(names: Sequence[str]) -> list[dict[str, Any]]:
    return [TOOLS[name].definition() for name in names if name in TOOLS]


async def call(context: Context, name: str, arguments: str, offered: Sequence[str] = tuple(TOOLS)) -> Outcome:
    if name not in TOOLS or (name not in offered and name not in querying.QUERY_TOOLS):
        raise BadInput(f"There is no tool named “{one_line(name, 60)}”. Use one of: {', '.join(offered)}.")
    given = parse_arguments(arguments)
    if given is None:
        raise BadInput(f"The arguments of {name} are not a whole JSON object. Call it again with valid JSON.")
    tool = TOOLS[name]
    return _within_limit(await tool.handler(context, **tool.accept(given)), tool.max_characters)


async def call_in_band(
    context: Context, name: str, arguments: str, offered: Sequence[str] = tuple(TOOLS)
) -> Outcome:
    """Like `call`, but an error that the model can work around comes back as the result."""
    try:
        return await call(context, name, arguments, offered)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        return _within_limit(in_band(error))


def in_band(error: GroundingError) -> Outcome:
    return Outcome(f"Error: {error}", "error", failed=True)


def _within_limit(outcome: Outcome, most: int = MAX_RESULT_CHARACTERS) -> Outcome:
    if len(outcome.text) <= most:
        return outcome
    head = outcome.text[:most]
    kept = head.rpartition("\n")[0] or head
    return replace(outcome, text=f"{kept}\n{len(outcome.text) - len(kept):,} more characters are not shown.")
