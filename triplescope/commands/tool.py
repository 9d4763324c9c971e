"""Calls one agent tool, and prints what a model would get."""

from argparse import Namespace

from agent.tools import registry
from grounding.errors import GroundingError
from triplescope.home import Home
from triplescope.opening import graph_of, opened_source
from triplescope.output import done_unless, print_lines


async def run(arguments: Namespace, home: Home) -> int:
    async with opened_source(arguments, home) as source:
        graph = await graph_of(source, home)
        try:
            outcome = await registry.call(graph, arguments.name, arguments.arguments)
        except GroundingError as error:
            print_lines([registry.in_band(error).text])
            raise
    print_lines([outcome.text])
    return done_unless(outcome.result.partial if outcome.result else "")
