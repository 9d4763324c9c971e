"""Our own tools: routes between terms, and the brief."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from triplescope.agent.settings import checked_question
from triplescope.agent.tools.base import Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.cards.model import Card
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.context.brief import MAX_CHARACTERS, Brief, brief_for
from triplescope.grounding.lookup import resolve
from triplescope.grounding.paths import routes
from triplescope.grounding.paths.describe import Describer

ROUTES_SHOWN = 4


async def find_routes(context: Context, start: str, end: str) -> ToolResult:
    graph = context.graph
    found = await routes.find_routes(graph, await resolve(graph, start), await resolve(graph, end))
    lines = Describer(graph.prefixes, found.labels).routes(replace(found, routes=found.routes[:ROUTES_SHOWN]))
    lines += (
        [f"{len(found.routes) - ROUTES_SHOWN} more are not shown."] if found.routes[ROUTES_SHOWN:] else []
    )
    lines += [f"Partial: {found.partial}."] if found.partial else []
    return ToolResult.listing("\n".join(filter(None, lines)), len(found.routes), "route")


async def card_for_brief(context: Context) -> Card | None:
    """The selected source's card, unless it is outdated. Raises BadInput if it is unusable."""
    reply = await context.look_up("card", database="", make=False) if context.with_cards else None
    if not reply or reply.get("is_outdated"):
        return None

    from triplescope.grounding.cards import mie

    return mie.parse(reply.get("text", ""), context.graph.source.name)


async def briefing(context: Context, about: str, pinned: Sequence[str], room: int) -> Brief:
    card = None
    with suppress(BadInput):
        card = await card_for_brief(context)
    return await brief_for(context.graph, about, pinned, room, card)


async def ground(context: Context, question: str) -> ToolResult:
    brief = await briefing(context, checked_question(question), (), MAX_CHARACTERS)
    return ToolResult.listing(brief.text, len(brief.iris), "term")


TOOLS = (
    Tool(
        "find_routes",
        "Find the links that join two classes or entities.",
        (
            Parameter("start", "A class or entity", aliases=("from", "source")),
            Parameter("end", "Another", aliases=("to", "target")),
        ),
        find_routes,
    ),
    Tool(
        "ground",
        "Get the classes, properties, entities and values that a question needs. Call it first.",
        (Parameter("question", "The question, in plain words", aliases=("text", "query")),),
        ground,
    ),
)
