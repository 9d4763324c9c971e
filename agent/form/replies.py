"""Form mode's replies: the call that each one stands for, and how a call's result bears on the run."""

import json
import math
import re
from dataclasses import replace

from triplescope.agent.form.attempts import BY_CHANCE, NONE, SURE, Wanted
from triplescope.agent.form.choosing import UNANSWERABLE, Choosing, Verdict
from triplescope.agent.form.operating import Operating
from triplescope.agent.form.steps import BEFORE_THE_BRIEF
from triplescope.agent.llm.protocol import Reply
from triplescope.agent.runs import RunState
from triplescope.agent.tools.base import ToolResult
from triplescope.agent.tools.form import CHOOSE, RUN_FORM
from triplescope.sessions.events import Hinted, ToolCall
from triplescope.sessions.modes import Purpose

_START = re.compile(r"(?im)^\W*(?:SELECT|ASK)\b(?s:.*)\bFROM\b|(?-i:\b(?:SELECT|ASK|UNANSWERABLE)\b)")
_STATEMENT = re.compile(r"(?i)\b(?:SELECT|ASK|UNANSWERABLE)\b(?:'[^'\n]*'|[^'])*?(?=;|```|\n\s*\n)")
_PLAIN_SELECT = re.compile(
    r"(?s)\ASELECT [^()]*? (FROM (?!.*\b(?:GROUP BY|ORDER BY|LIMIT|UNION)\b).*\bWHERE .* AND .*)"
)
"""One condition says which thing is meant, and the others are the question, so it is a yes or a no."""
_EVEN = 0.5
_LIKELY_NONE = 0.2
_NEAREST_LISTS = 3


def is_form(text: str) -> bool:
    return bool(_START.search(text))


def calls_for(state: RunState, purpose: Purpose, text: str, reply: Reply, *, is_cut: bool) -> list[ToolCall]:
    """Whichever candidate was asked for, a reply that is a form is taken for one."""
    if purpose in (*BEFORE_THE_BRIEF, Purpose.KIND, Purpose.TERMS):
        return []
    choosing = Choosing(state)
    if purpose in (Purpose.CHOICE, Purpose.EVIDENCE):
        return [_choice(choosing.verdict(text))]
    if purpose in (Purpose.FILTER, Purpose.SUMMARY) and choosing.operating and not is_form(text):
        form = _operated(choosing.operating, purpose, text, reply.likelihood)
        return [_call(RUN_FORM.name, form=form)] if form else []
    if purpose == Purpose.PICK and not is_form(text):
        return [_call(RUN_FORM.name, form=form) for form in _picked(choosing, text, reply)]
    # With no grammar, a model goes on to explain its line, often until it is cut off.
    start = _START.search(text)
    if start and (statement := _STATEMENT.search(text, start.start())):
        text, is_cut = statement[0].strip(), False
    if purpose == Purpose.SHEET and choosing.sheet:
        text = choosing.sheet.form_for(text)
    if choosing.wanted is Wanted.YES_OR_NO:
        text = _PLAIN_SELECT.sub(r"ASK \1", text)
    return [_call(RUN_FORM.name, form=text)] if text and not is_cut else []


def _operated(operating: Operating, purpose: Purpose, text: str, likelihood: float | None) -> str:
    if purpose == Purpose.SUMMARY:
        return operating.summarised(text)
    # Offered values, a small model tends to take one, though the question names none.
    is_idle = likelihood is not None and likelihood < _EVEN and not operating.needed
    return "" if is_idle else operating.filtered(text)


def _picked(choosing: Choosing, text: str, reply: Reply) -> list[str]:
    """The list's form. If the model was less sure of it than code is of the first list, that goes before."""
    from rapidfuzz import fuzz, process, utils

    lists = {each.heading: each for each in choosing.lists}
    line, headings = text.partition("\n")[0], [*lists, NONE]
    near = process.extractOne(
        line, headings, scorer=fuzz.ratio, processor=utils.default_process, score_cutoff=75
    )
    heading = max(filter(line.startswith, headings), key=len, default=near[0] if near else "")
    if heading not in lists:
        return [UNANSWERABLE] if heading else []
    likelihood, picked = reply.likelihood, lists[heading]
    if likelihood is None:
        return [choosing.form_for(picked)]
    # Many headings start alike, so their first token may beat a “none” that is likelier than any of them.
    if reply.openings.get(NONE, 0) > max(likelihood, _LIKELY_NONE):
        return [UNANSWERABLE]
    state = choosing.state
    if state.started.instruction or any(isinstance(event, Hinted) for event in state.history):
        return [choosing.form_for(picked)]  # The model knows what the user added, and the ranking does not.
    first = choosing.lists_to_pick[0]
    if choosing.wanted is Wanted.YES_OR_NO:
        first = next((each for each in choosing.lists if each.holds_a_name), picked)
    # The difference of two scores is taken for the logarithm of the odds.
    needed = 1 / (1 + math.exp(picked.score - first.score))
    if not first.has_its_word:  # It may be first by chance.
        needed = BY_CHANCE
    needed = min(needed, _EVEN if picked.has_its_word else SURE)
    is_overruled = likelihood < needed and picked is not first
    return [choosing.form_for(each) for each in ([first, picked] if is_overruled else [picked])]


def _choice(verdict: Verdict) -> ToolCall:
    if verdict.chosen is None:
        return _call(CHOOSE.name, form=UNANSWERABLE)
    return _call(CHOOSE.name, form=verdict.chosen.form, reading=str(verdict.chosen.candidate.reading or ""))


def _call(tool: str, **arguments: str) -> ToolCall:
    return ToolCall("", tool, json.dumps(arguments, ensure_ascii=False))


def reviewed(state: RunState, call: ToolCall, result: ToolResult) -> ToolResult:
    """A form is only a candidate. The choice ends the run, with the doubts that are left."""
    if call.name != CHOOSE.name:
        return result if state.started.is_draft else replace(result, ends_run=None)
    choosing = Choosing(state)
    verdict = choosing.verdict()
    result = replace(result, alternatives=choosing.alternatives(result.sparql))
    if verdict.missing:
        lists = [each.heading for each in choosing.lists[:_NEAREST_LISTS]]
        sentence = verdict.missing + (f" The nearest that it has: {'; '.join(lists)}." if lists else "")
        return replace(result, text=sentence, review=replace(result.review, sentence=sentence))
    if verdict.chosen is None:
        reason = next((each.candidate.in_words for each in choosing.attempts), "The model wrote no form.")
        return ToolResult(reason, "no answer", ends_run="cancelled", statement=reason)
    doubts = (*verdict.doubts, *verdict.chosen.candidate.warnings, *result.warnings)
    return replace(result, warnings=tuple(dict.fromkeys(doubts)))
