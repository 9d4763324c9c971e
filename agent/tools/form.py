"""The tool that turns a filled-in form into a query, and answers with it."""

import re
from dataclasses import replace

from triplescope.agent.tools.base import BadCall, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.query import answer
from triplescope.grounding.form.choices import Subject
from triplescope.grounding.form.readings import choose, numbered, readings_of

_CONSTANT = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|(?<![\w.])-?\d+(?:\.\d+)?""")


async def run_form(context: Context, form: str, reading: str = "", question: str = "") -> ToolResult:
    if reading and not reading.isdecimal():
        raise BadCall("A reading is given by its number, such as 2.")
    subject = context.subject or Subject()
    if question or not subject.question:
        # With no question, the form's own values are what is looked up.
        text = question or " ".join(_CONSTANT.findall(form))
        subject = Subject(text, pinned=subject.pinned, as_written=not question)
    choices = await subject.choices(context.graph)
    number = int(reading[:9]) if reading else None
    if context.is_draft:
        readings = await readings_of(context.graph, choices, form)
        chosen = numbered(readings, 1 if number is None else number)
        warnings = chosen.warnings
    else:
        taken = await choose(context.graph, choices, form, number)
        readings, chosen, warnings = taken.readings, taken.chosen, taken.warnings
    outcome = await answer(context, chosen.sparql)
    lines = [outcome.text, *warnings]
    if len(readings) > 1:
        lines.append(f"This is reading {readings.index(chosen) + 1} of {len(readings)}.")
    return replace(
        outcome,
        text="\n".join(lines),
        form=form,
        warnings=(*warnings, *outcome.warnings),
        readings=tuple(outcome.sparql if own is chosen else own.sparql for own in readings),
    )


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
