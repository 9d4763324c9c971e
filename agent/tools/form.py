"""The tools that turn a form into a query, and answer with it."""

from dataclasses import replace

from triplescope.agent.answers.review import Review
from triplescope.agent.form.evidence import candidates_of
from triplescope.agent.tools.base import BadCall, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.query import answer
from triplescope.grounding.form.choices import Subject
from triplescope.grounding.form.names import NoSuchName
from triplescope.grounding.form.readings import NotInGraph, numbered, readings_of, take
from triplescope.sessions.events import Candidate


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
        lacks = Candidate("", text, unfound=missing.name, is_missing=True)
        outcome = ToolResult(text, "not in the graph", ends_run="answered", form=form, review=Review(text))
        return replace(outcome, candidates=(lacks,))
    except NoSuchName as missing:
        if context.subject is None:
            raise
        lacks = Candidate("", f"The graph cannot answer this. {missing.problem}", is_missing=True)
        return ToolResult(f"Error: {missing}", "error", failed=True, code="error", candidates=(lacks,))
    allowed = [numbered(readings, int(reading[:9]))] if reading else readings
    chosen, warnings, candidates = allowed[0], allowed[0].warnings, tuple[Candidate, ...]()
    if not context.is_draft:
        taken = await take(choices.view, allowed)
        chosen, warnings = taken.reading, taken.warnings
        if context.subject and not reading:
            candidates = await candidates_of(choices, form, readings, taken)
    # The doctor is for queries that a person or a model wrote.
    outcome = await answer(replace(context, with_doctor=False), chosen.sparql)
    lines = [outcome.text, *warnings]
    if candidates:
        lines += (f"It does not use “{name}”." for name in candidates[0].unused)
    if len(readings) > 1:
        lines.append(f"This is reading {chosen.number} of {len(readings)}.")
    return replace(
        outcome,
        text="\n".join(lines),
        form=form,
        warnings=(*warnings, *outcome.warnings),
        readings=tuple(outcome.sparql if each.number == chosen.number else each.sparql for each in readings),
        candidates=candidates,
        review=replace(outcome.review, in_words=chosen.in_words),
    )


_FORM = Parameter("form", "SELECT Class.property, … FROM Class WHERE …", aliases=("sql",))
_READING = Parameter("reading", "The number of the reading to take; by default the first with rows", False)
RUN_FORM = Tool(
    "run_form",
    "Answer with one line of SQL over the graph's classes. Code finds the joins and writes the SPARQL.",
    (_FORM, _READING, Parameter("question", "The question, whose words help to choose among joins", False)),
    run_form,
)
CHOOSE = Tool("choose_form", "End a run in form mode with this form.", (_FORM, _READING), run_form)
TOOLS = (RUN_FORM, CHOOSE)
