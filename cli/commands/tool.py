"""Calls one agent tool, and prints what a model would get."""

from argparse import Namespace

from triplescope.agent.tools import registry
from triplescope.cli.output import done_unless, print_lines
from triplescope.cli.recording import tool_context
from triplescope.grounding.common.errors import GroundingError
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    async with tool_context(arguments, home, for_search=False) as context:
        try:
            outcome = await registry.call(context, arguments.name, arguments.arguments)
        except GroundingError as error:
            print_lines([registry.in_band(error).text])
            raise
    print_lines([outcome.text])
    return done_unless(outcome.result.partial if outcome.result else "")
