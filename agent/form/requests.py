"""Form mode's requests to the model. What varies comes last, so that a server can cache the rest."""

import json
import re
from itertools import cycle

from triplescope.agent.form.attempts import NO, NONE, YES, Attempt, Wanted
from triplescope.agent.form.brief import LISTS
from triplescope.agent.form.choosing import Choosing
from triplescope.agent.form.language import foreign_language, is_read_through_rewording, name_of
from triplescope.agent.form.steps import first_steps, next_step, to_check
from triplescope.agent.llm.protocol import NO_THINKING, WITH_LIKELIHOOD, Message, Request, grammar_constraint
from triplescope.agent.prompt_files import DEFAULT
from triplescope.agent.prompts import alternating, reply_tokens, system_prompt
from triplescope.agent.runs import RunState
from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.grammar import ANY_NAMES
from triplescope.grounding.form.spelling import respelt
from triplescope.grounding.query.words import as_a_sentence
from triplescope.sessions.modes import Purpose

_TOKENS = 200
_REPLY = re.compile(r"(?m)^((?:SELECT|ASK|UNANSWERABLE|>) .*)$")
"""In a prompt, a line that the model is to take for its own."""
_NAME = re.compile("“(.+?)”")
_LIKELY_LISTS = 3
_ROWS_CHECKED = 2
_AGAIN = "Write the line again, corrected if it was wrong."


def request_for(state: RunState) -> Request:
    choosing = Choosing(state)
    return _request(state, choosing, next_step(choosing))


def independent_requests(state: RunState) -> list[Request]:
    """Those that may follow the next one, and that seldom depend on it."""
    choosing = Choosing(state)
    if next_step(choosing) not in (Purpose.KIND, Purpose.TERMS):
        return []
    # The pick and the sheet may turn out otherwise after the form, and are then asked again.
    later = (
        each for each in first_steps(choosing)[1:] if Purpose.KIND in choosing.said or each != Purpose.PICK
    )
    return [_request(state, choosing, purpose) for purpose in later]


def _request(state: RunState, choosing: Choosing, purpose: Purpose) -> Request:
    if purpose == Purpose.EVIDENCE:
        return Request([], [], 0)
    if purpose == Purpose.REWORD:
        messages, grammar = _rewording(state)
    elif purpose == Purpose.TRANSLATE:
        asked = f"{name_of(state.started.graph_language)}: {state.english or state.started.question}"
        messages, grammar = _chat(_prompt(state, purpose), asked), ""
    elif purpose == Purpose.KIND:
        messages = _chat(_prompt(state, "kind"), " ".join(["Question:", _wording(state), *state.hints]))
        grammar = _one_of([*Wanted])
    elif purpose == Purpose.TERMS:
        messages, grammar = _chat(_prompt(state, purpose), f"Question: {_wording(state)}"), ""
    elif sheet := choosing.sheets.get(purpose):
        turns = ["\n".join([sheet.text, *state.notes, f"{_question(state)} {state.started.instruction}"])]
        if purpose == Purpose.SHEET_AGAIN:
            fault = one_line(choosing.fault_of_the_sheet, 400)
            turns += choosing.said[Purpose.SHEET], f"{fault}\nWrite another query for: {_question(state)}"
        messages, grammar = _chat(_prompt(state, Purpose.SHEET), *turns), sheet.grammar
    elif purpose == Purpose.PICK:
        messages, grammar = _pick(state, choosing)
    elif purpose in (Purpose.FILTER, Purpose.SUMMARY):
        messages, grammar = _operation(state, choosing, purpose)
    elif purpose == Purpose.CHECK and (attempt := to_check(choosing)):
        messages, grammar = _check(state, attempt)
    else:
        messages, grammar = _form(state, choosing, purpose)
    more = grammar_constraint(state.grammar_form, grammar) | NO_THINKING | WITH_LIKELIHOOD
    return Request(alternating(messages), [], min(reply_tokens(state), _TOKENS), more)


def _rewording(state: RunState) -> tuple[list[Message], str]:
    started = state.started
    lines = [f"Before: {one_line(earlier.question, 300)}" for earlier in started.conversation[-2:]]
    # Not told the language, a small model takes the Portuguese “no” for a denial.
    language = foreign_language(started.question)
    lines.append(f"Question{language and ' in '}{language}: {started.question}")
    return _chat(_prompt(state, "reword"), "\n".join(lines)), ""


def _form(state: RunState, choosing: Choosing, purpose: Purpose) -> tuple[list[Message], str]:
    tables, hints, _ = _blocks(state)
    *examples, last = _REPLY.split(tables)
    asked = f"{last}\n\n{_question(state)}" + (f" ({hints})" if hints else "")
    first, pick = choosing.of(Purpose.FORM), choosing.of(Purpose.PICK)
    if purpose == Purpose.SQL:
        return _chat(_prompt(state, "sql"), *examples, asked), ""
    only_real_names = state.briefed.grammar if state.briefed else ""
    if purpose == Purpose.REFINE and pick:
        return _chat(system_prompt(state), *examples, f"{asked}\nStart from: {pick.form}"), only_real_names
    if purpose == Purpose.AGAIN and first:
        reason = f"{one_line(choosing.fault_of(first), 400)}\n{_AGAIN}"
        return _chat(system_prompt(state), *examples, asked, first.form, reason), only_real_names
    # A name that the model makes up tells what the graph lacks. Held to real ones, it would take any.
    return _chat(system_prompt(state), *examples, asked), ANY_NAMES


def _pick(state: RunState, choosing: Choosing) -> tuple[list[Message], str]:
    lists = choosing.lists_to_pick
    # The lines come from the brief, which the user may have edited.
    left_out = tuple(f"{each.heading}: " for each in choosing.lists if each not in lists)
    lines = (line for line in _blocks(state)[2].splitlines() if not line.startswith(left_out))
    asked = "\n".join([*lines, "", _as_instructed(state)])
    # A model ends a heading as it saw it end. Denied the colon, it goes on to a longer heading.
    headings = [f"{each.heading}{end}" for each in lists for end in ("", ":")]
    return _chat(_prompt(state, "pick"), asked), _one_of([*headings, NONE])


def _operation(state: RunState, choosing: Choosing, purpose: Purpose) -> tuple[list[Message], str]:
    operating = choosing.operating
    assert operating
    if purpose == Purpose.FILTER:
        lines, grammar = (
            [f"List: {operating.offered.heading}", *operating.filter_lines],
            operating.filter_grammar,
        )
    else:
        lines = [each.heading for each in operating.summaries]
        # Asked for the most or the least, a model says “none” if the list's words are not the question's.
        grammar = _one_of(lines if choosing.wanted is Wanted.TOP else [*lines, NONE])
    return _chat(_prompt(state, purpose), "\n".join([*lines, _as_instructed(state)])), grammar


def _check(state: RunState, attempt: Attempt) -> tuple[list[Message], str]:
    assert attempt.result
    rows = [one_line(", ".join(row), 60) for row in attempt.first_rows[:_ROWS_CHECKED]]
    if (more := attempt.result.row_count - _ROWS_CHECKED) > 0:
        rows.append(f"{more} more")
    lines = [
        _as_instructed(state),
        f"Search: {as_a_sentence(attempt.candidate.in_words)}.",
        f"Result: {'; '.join(rows)}",
    ]
    return _chat(_prompt(state, Purpose.CHECK), "\n".join([*state.notes, *lines])), _one_of([YES, NO])


def _one_of(texts: list[str]) -> str:
    return f"root ::= {' | '.join(json.dumps(text, ensure_ascii=False) for text in texts)}\n"


def _blocks(state: RunState) -> tuple[str, str, str]:
    """The brief's tables, its hints and its lists."""
    rest, heading, lists = (state.briefed.text if state.briefed else "").partition(f"\n\n{LISTS}\n")
    tables, _, hints = rest.partition("\n\n")
    return tables, hints, heading.lstrip() + lists


def _wording(state: RunState) -> str:
    asked = (is_read_through_rewording(state.started) and state.english) or state.started.question
    return respelt(asked, state.briefed.spellings) if state.briefed else asked


def _question(state: RunState) -> str:
    asked = _wording(state)
    lists = state.briefed.lists[:_LIKELY_LISTS] if state.briefed else ()
    names = {name.casefold() for each in lists for name in _NAME.findall(each.heading)}
    names = {name for name in names if name not in asked.casefold()}
    # A name that only another wording has would mean nothing to the model without that wording.
    wordings = (state.started.question, state.translation or "")
    other = next((f"({text})" for text in wordings if any(name in text.casefold() for name in names)), "")
    return " ".join(filter(None, [asked, other, *state.hints]))


def _as_instructed(state: RunState) -> str:
    """A hint that was kept as an instruction must reach the steps that have prompts of their own."""
    return f"Question: {_question(state)} {state.started.instruction}".rstrip()


def _prompt(state: RunState, name: str) -> str:
    return state.started.step_prompts.get(name) or getattr(DEFAULT, name)


def _chat(prompt: str, *turns: str) -> list[Message]:
    """A small model follows what it seems to have said itself far better than what it was told.

    So the prompt's rules are the system message, and the examples after its first empty line are turns.
    """
    rules, _, examples = prompt.partition("\n\n")
    if not _REPLY.search(examples):
        rules, examples = prompt, ""
    return [
        {"role": "system", "content": rules.strip()},
        *_as_turns(_REPLY.split(examples)),
        *_as_turns(turns),
    ]


def _as_turns(parts: list[str] | tuple[str, ...]) -> list[Message]:
    turns = zip(cycle(("user", "assistant")), (part.removeprefix("> ").strip() for part in parts))
    return [{"role": role, "content": text} for role, text in turns if text]
