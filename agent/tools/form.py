"""The tool that turns a filled-in form into a query, and answers with it."""

from dataclasses import replace

from triplescope.agent.tools.base import BadCall, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.query import answer
from triplescope.grounding.form.choices import Subject
from triplescope.grounding.form.readings import choose


async def run_form(context: Context, form: str, reading: str = "", question: str = "") -> ToolResult:
    if reading and not reading.isdecimal():
        raise BadCall("A reading is given by its number, such as 2.")
    subject = context.subject if context.subject and not question else Subject(question)
    choices = await subject.choices(context.graph)
    taken = await choose(context.graph, choices, form, int(reading[:9]) if reading else None)
    outcome = await answer(context, taken.chosen.sparql)
    lines = [outcome.text, *taken.warnings]
    if len(taken.readings) > 1:
        lines.append(f"This is reading {taken.readings.index(taken.chosen) + 1} of {len(taken.readings)}.")
    return replace(outcome, text="\n".join(lines), form=form, warnings=(*taken.warnings, *outcome.warnings))


RUN_FORM = Tool(
    "run_form",
    "Answer with one line of SQL over the graph's classes. Code finds the joins and writes the SPARQL.",
    (
        Parameter("form", "SELECT Class.property, … FROM Class WHERE …, with no ON", aliases=("sql",)),
        Parameter("reading", "The number of the reading to take; by default the first with rows", False),
        Parameter("question", "The question, whose words help to choose among joins", False),
    ),
    run_form,
)
TOOLS = (RUN_FORM,)
