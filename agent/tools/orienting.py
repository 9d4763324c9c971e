"""Our own tools: routes between terms, and the brief."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from agent.question import checked_question
from agent.tools.base import Outcome, Parameter, Tool
from agent.tools.context import Context
from grounding.brief.compose import MAX_CHARACTERS, Brief, brief_for
from grounding.cards.model import Card
from grounding.errors import BadInput
from grounding.paths import class_routes
from grounding.paths.describe import Describer
from grounding.search.find import resolve
from grounding.text import counted

ROUTES_SHOWN = 4


async def find_routes(context: Context, start: str, end: str) -> Outcome:
    graph = context.graph
    found = await class_routes.find_routes(graph, await resolve(graph, start), await resolve(graph, end))
    lines = Describer(graph.prefixes, found.labels).routes(replace(found, routes=found.routes[:ROUTES_SHOWN]))
    lines += (
        [f"{len(found.routes) - ROUTES_SHOWN} more are not shown."] if found.routes[ROUTES_SHOWN:] else []
    )
    lines += [f"Partial: {found.partial}."] if found.partial else []
    return Outcome("\n".join(filter(None, lines)), counted(len(found.routes), "route"))


async def card_for_brief(context: Context) -> Card | None:
    """The selected source's, unless its shapes have changed since. Raises BadInput if it is unusable."""
    reply = await context.look_up("card", database="", make=False) if context.with_cards else None
    if not reply or reply.get("is_outdated"):
        return None

    from grounding.cards import mie

    return mie.parse(reply.get("text", ""), context.graph.source.name)


async def briefing(context: Context, about: str, pinned: Sequence[str], room: int) -> Brief:
    card = None
    with suppress(BadInput):
        card = await card_for_brief(context)
    return await brief_for(context.graph, about, pinned, room, card)


async def ground(context: Context, question: str) -> Outcome:
    brief = await briefing(context, checked_question(question), (), MAX_CHARACTERS)
    return Outcome(brief.text, counted(len(brief.iris), "term"))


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
