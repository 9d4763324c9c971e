"""Form mode, for small models: the model chooses in a line of SQL, and code writes the query."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

from triplescope.agent.llm.protocol import NO_THINKING, Message, Request, grammar_constraint, parse_arguments
from triplescope.agent.prompts import alternating, reply_tokens, system_prompt
from triplescope.agent.runs import RunState
from triplescope.agent.tools.base import ToolResult
from triplescope.agent.tools.brief import card_for_brief
from triplescope.agent.tools.context import Context
from triplescope.agent.tools.form import RUN_FORM
from triplescope.grounding.cards.model import Card
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import similarity
from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.choices import Choices, Subject
from triplescope.grounding.form.grammar import grammar_for
from triplescope.sessions.events import (
    Briefed,
    Exchange,
    ModelReplied,
    RunAdjusted,
    RunStarted,
    ToolCall,
)

MAX_FORMS = 2
"""After so many that gave no answer, the model writes SPARQL itself."""
_TOKENS = 200
_FROM_CARD = 3
_ALIKE = 0.3
_FORM_LINE = re.compile(r"(?m)^((?:SELECT|ASK) .*)$")
_AGAIN = "Write the line again, corrected if it was wrong."
_FOLLOW_UP = re.compile(
    r"(?i)^\W*((and|only|now|what about|how about)\b"
    r"|(\w+\W+){0,4}(they|them|those|these|its?|s?he|his|her|their)\b)"
)


def followed(started: RunStarted) -> Exchange | None:
    """The exchange that the question goes on from. A small model is misled by one that it does not."""
    last = started.conversation[-1] if started.conversation else None
    return last if last and _FOLLOW_UP.match(started.question) else None


def subject_of(started: RunStarted) -> Subject:
    earlier = followed(started)
    return Subject(started.question, earlier.question if earlier else "", started.pinned)


async def brief(run: str, context: Context) -> Briefed:
    choices = await (context.subject or Subject()).choices(context.graph)
    card = None
    with suppress(BadInput):
        card = await card_for_brief(context)
    notes, examples = (_notes(card, choices), _examples(card, choices)) if card else ((), ())
    tables = "\n".join(["Tables:", choices.text, *notes, *examples])
    text = f"{tables}\n\n{choices.hints}".strip()
    return Briefed(run, text, choices.iris, "", grammar=grammar_for(choices), notes=notes)


def _notes(card: Card, choices: Choices) -> tuple[str, ...]:
    """The curator's, on what is on offer; first those that share the question's words."""
    offered = set(choices.iris)
    notes = [
        one_line(note, 300)
        for term, own in card.notes.items()
        if card.iri_of(term) in offered
        for note in own
    ]
    notes.sort(key=lambda note: -_likeness(note, choices.question))
    return tuple(f"Note: {note}" for note in notes[:_FROM_CARD])


def _examples(card: Card, choices: Choices) -> tuple[str, ...]:
    """Those that were kept with their form and are like the question, the likest last."""
    likeness = {e.id: _likeness(e.question, choices.question) for e in card.examples if e.form}
    alike = sorted(
        (e for e in card.examples if likeness.get(e.id, 0) >= _ALIKE), key=lambda e: likeness[e.id]
    )
    return tuple(one_line(text, 600) for e in alike[-_FROM_CARD:] for text in (e.question, e.form))


def _likeness(text: str, question: str) -> float:
    return similarity(text, question, every_word=False)


def request_for(state: RunState) -> Request:
    """The tables come before the question, so that a server's prefix cache serves the next question too."""
    brief, earlier = state.briefed, followed(state.started)
    tables, _, hints = (brief.text if brief else "").partition("\n\n")
    before = f"{earlier.question}\n{earlier.form}\n".replace("\n\n", "\n") if earlier else ""
    *own_examples, last = _FORM_LINE.split(tables)
    asked = f"{last}\n\n{before}{state.started.question}" + (f" ({hints})" if hints else "")
    messages = [*_with_examples_as_turns(system_prompt(state)), *_as_turns([*own_examples, asked])]
    for event in state.history:
        if not isinstance(event, ModelReplied):
            messages.append({"role": "user", "content": event.text})
        elif not event.wants_query:
            messages.append({"role": "assistant", "content": _form_in(event)})
    constraint = grammar_constraint(state.grammar_form, brief.grammar if brief else "")
    return Request(alternating(messages), [], min(reply_tokens(state), _TOKENS), constraint | NO_THINKING)


def _with_examples_as_turns(prompt: str) -> list[Message]:
    """A small model follows what it seems to have said itself far better than what it was told."""
    rules, heading, examples = prompt.partition("Tables:\n")
    system = [{"role": "system", "content": rules.strip()}] if rules.strip() else []
    return [*system, *_as_turns(_FORM_LINE.split(heading + examples))]


def _as_turns(parts: list[str]) -> list[Message]:
    turns = zip(cycle(("user", "assistant")), map(str.strip, parts))
    return [{"role": role, "content": text} for role, text in turns if text]


def _form_in(reply: ModelReplied) -> str:
    given = parse_arguments(reply.calls[0].arguments) if reply.calls else None
    return str((given or {}).get("form") or reply.content[:300] or "…")


def call_for(text: str) -> ToolCall:
    return ToolCall("", RUN_FORM.name, json.dumps({"form": text}, ensure_ascii=False))


def reviewed(state: RunState, result: ToolResult) -> ToolResult:
    """A form that finds nothing is sent back once. Then nothing is the answer, unless it is in doubt."""
    is_no = result.result is not None and result.result.kind == "boolean"
    if not result.fruitless or is_no or (state.turns >= MAX_FORMS and not result.warnings):
        return result
    return replace(result, text="\n".join(["That found nothing.", *result.warnings, _AGAIN]), ends_run=None)


def fallback(state: RunState) -> RunAdjusted | None:
    if state.mode != "form" or state.turns < MAX_FORMS or state.is_told_more:
        return None
    return RunAdjusted(
        state.started.run, "No form gave an answer, so the model writes SPARQL from here.", mode="guided"
    )
