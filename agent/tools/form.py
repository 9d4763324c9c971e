"""The tool that turns a form into a query, and answers with it."""

from dataclasses import replace

from triplescope.agent.answers.review import Review
from triplescope.agent.tools.base import BadCall, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.query import answer
from triplescope.grounding.form.choices import Subject
from triplescope.grounding.form.readings import NotInGraph, numbered, readings_of, take


async def run_form(context: Context, form: str, reading: str = "", question: str = "") -> ToolResult:
    if reading and not reading.isdecimal():
        raise BadCall("A reading is given by its number, such as 2.")
    subject = context.subject or Subject()
    if question:
        subject = Subject(question, pinned=subject.pinned)
    choices = await subject.choices(context.graph)
    try:
        readings = await readings_of(choices.view, form, choices.named, choices.interest)
    except NotInGraph as missing:
        text = str(missing)
        return ToolResult(text, "not in the graph", ends_run="answered", form=form, review=Review(text))
    allowed = [numbered(readings, int(reading[:9]))] if reading else readings
    chosen, warnings = allowed[0], allowed[0].warnings
    if not context.is_draft:
        taken = await take(choices.view, allowed)
        chosen, warnings = taken.reading, taken.warnings
    # The doctor is for queries that a person or a model wrote.
    outcome = await answer(replace(context, with_doctor=False), chosen.sparql)
    lines = [outcome.text, *warnings]
    if len(readings) > 1:
        lines.append(f"This is reading {readings.index(chosen) + 1} of {len(readings)}.")
    return replace(
        outcome,
        text="\n".join(lines),
        form=form,
        warnings=(*warnings, *outcome.warnings),
        readings=tuple(outcome.sparql if each is chosen else each.sparql for each in readings),
        review=replace(outcome.review, in_words=chosen.in_words),
    )


RUN_FORM = Tool(
    "run_form",
    "Answer with one line of SQL over the graph's classes. Code finds the joins and writes the SPARQL.",
    (
        Parameter("form", "SELECT Class.property, … FROM Class WHERE …", aliases=("sql",)),
        Parameter("reading", "The number of the reading to take; by default the first with rows", False),
        Parameter("question", "The question, whose words help to choose among joins", False),
    ),
    run_form,
)
TOOLS = (RUN_FORM,)
