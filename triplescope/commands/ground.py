"""Prints the brief that the agent starts from."""

from argparse import Namespace

from agent.question import checked_question
from agent.tools.orienting import card_for_brief
from grounding.brief.compose import brief_for
from grounding.errors import BadInput
from triplescope.home import Home
from triplescope.output import Exit, input_lines, print_json, print_lines, warn
from triplescope.recording import tool_context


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
