"""All the tools, and calling one by name."""

from dataclasses import replace
from typing import Any

from agent.model.arguments import parse_arguments
from agent.tools import exploring, querying
from agent.tools.base import Outcome
from grounding.errors import BadInput, GroundingError, SourceUnreachable
from grounding.graph import Graph
from grounding.text import one_line

MAX_RESULT_CHARACTERS = 4_000
TOOLS = {tool.name: tool for tool in (*exploring.TOOLS, *querying.TOOLS)}


def definitions() -> list[dict[str, Any]]:
    return [tool.definition() for tool in TOOLS.values()]


async def call(graph: Graph, name: str, arguments: str) -> Outcome:
    if name not in TOOLS:
        raise BadInput(f"There is no tool named “{one_line(name, 60)}”. Use one of: {', '.join(TOOLS)}.")
    given = parse_arguments(arguments)
    if given is None:
        raise BadInput(f"The arguments of {name} are not a whole JSON object. Call it again with valid JSON.")
    tool = TOOLS[name]
    return _within_limit(await tool.handler(graph, **tool.accept(given)))


async def call_in_band(graph: Graph, name: str, arguments: str) -> Outcome:
    """Like `call`, but an error that the model can work around comes back as the result."""
    try:
        return await call(graph, name, arguments)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        return in_band(error)


def in_band(error: GroundingError) -> Outcome:
    return Outcome(f"Error: {error}", "error", failed=True)


def _within_limit(outcome: Outcome) -> Outcome:
    if len(outcome.text) <= MAX_RESULT_CHARACTERS:
        return outcome
    head = outcome.text[:MAX_RESULT_CHARACTERS]
    kept = head.rpartition("\n")[0] or head
    return replace(outcome, text=f"{kept}\n{len(outcome.text) - len(kept):,} more characters are not shown.")
