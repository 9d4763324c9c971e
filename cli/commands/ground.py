"""Prints the brief that the agent starts from."""

from argparse import Namespace

from triplescope.agent.settings import checked_question
from triplescope.agent.tools.brief import card_for_brief
from triplescope.cli.output import Exit, input_lines, print_json, print_lines, warn
from triplescope.cli.recording import tool_context
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.context.brief import brief_for
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    from_input = arguments.question == "-"
    questions = input_lines() if from_input else [checked_question(arguments.question)]
    async with tool_context(arguments, home) as context:
        card = None
        try:
            card = await card_for_brief(context)
        except BadInput as error:
            warn(f"The card is not used. {error}")
        for question in questions:
            brief = await brief_for(
                context.graph, checked_question(question) if question.strip() else "", card=card
            )
            if arguments.json or from_input:
                print_json(
                    {"question": question, "text": brief.text, "iris": brief.iris, "starter": brief.starter}
                )
            else:
                print_lines([brief.text])
    return Exit.DONE
