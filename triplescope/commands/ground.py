"""Prints the brief that the agent starts from."""

from argparse import Namespace

from agent.question import checked_question
from grounding.brief.compose import brief_for
from triplescope.home import Home
from triplescope.opening import graph_of, opened_source
from triplescope.output import Exit, input_lines, print_json, print_lines


async def run(arguments: Namespace, home: Home) -> int:
    from_input = arguments.question == "-"
    questions = input_lines() if from_input else [checked_question(arguments.question)]
    async with opened_source(arguments, home) as source:
        graph = await graph_of(source, home, for_search=True)
        for question in questions:
            brief = await brief_for(graph, checked_question(question) if question.strip() else "")
            if arguments.json or from_input:
                print_json(
                    {"question": question, "text": brief.text, "iris": brief.iris, "starter": brief.starter}
                )
            else:
                print_lines([brief.text])
    return Exit.DONE
