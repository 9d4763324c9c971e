"""Form mode's replies: the call that each one stands for, and how a call's result bears on the run."""

import json
import re
from dataclasses import replace

from triplescope.agent.form.attempts import EVEN, NONE, SURE, Wanted
from triplescope.agent.form.choosing import UNANSWERABLE, Choosing, Verdict
from triplescope.agent.form.operating import Operating
from triplescope.agent.form.steps import BEFORE_THE_BRIEF
from triplescope.agent.llm.protocol import Reply
from triplescope.agent.runs import RunState
from triplescope.agent.tools.base import ToolResult
from triplescope.agent.tools.form import CHOOSE, RUN_FORM
from triplescope.sessions.events import ToolCall
from triplescope.sessions.modes import Purpose

_START = re.compile(r"(?im)^\W*(?:SELECT|ASK)\b(?s:.*)\bFROM\b|(?-i:\b(?:SELECT|ASK|UNANSWERABLE)\b)")
_STATEMENT = re.compile(r"(?i)\b(?:SELECT|ASK|UNANSWERABLE)\b(?:'[^'\n]*'|[^'])*?(?=;|```|\n\s*\n)")
_PLAIN_SELECT = re.compile(
    r"(?s)\ASELECT [^()]*? (FROM (?!.*\b(?:GROUP BY|ORDER BY|LIMIT|UNION)\b).*\bWHERE .* AND .*)"
)
"""One condition says which thing is meant, and the others are the question, so it is a yes or a no."""
_LIKELY_NONE = 0.2
_NEAREST_LISTS = 3


def is_form(text: str) -> bool:
    return bool(_START.search(text))


def calls_for(
    choosing: Choosing, purpose: Purpose, text: str, reply: Reply, *, is_cut: bool
) -> list[ToolCall]:
    """Whichever candidate was asked for, a reply that is a form is taken for one."""
    if purpose in (*BEFORE_THE_BRIEF, Purpose.KIND, Purpose.TERMS, Purpose.CHECK):
        return []
    state = choosing.state
    if purpose == Purpose.EVIDENCE:
        return [_choice(choosing.verdict())]
    if purpose in (Purpose.FILTER, Purpose.SUMMARY) and choosing.operating and not is_form(text):
        form = _operated(choosing.operating, purpose, text, reply.likelihood)
        return [_call(RUN_FORM.name, form=form)] if form else []
    if purpose == Purpose.PICK and not is_form(text):
        return [_call(RUN_FORM.name, form=form) for form in _picked(choosing, text, reply)]
    # With no grammar, a model goes on to explain its line, often until it is cut off.
    start = _START.search(text)
    if start and (statement := _STATEMENT.search(text, start.start())):
        text, is_cut = statement[0].strip(), False
    if is_cut or not text:
        return []
    sheet, wordings = choosing.sheets.get(purpose), (state.started.question, state.english, state.translation)
    forms = sheet.forms_for(text, " ".join(filter(None, wordings))) if sheet else [text]
    if choosing.wanted is Wanted.YES_OR_NO:
        forms = [_PLAIN_SELECT.sub(r"ASK \1", form) for form in forms]
    if purpose == Purpose.SHEET_AGAIN:  # To say the same again adds no evidence.
        tried = {each.form for each in choosing.attempts if each.purpose == Purpose.SHEET}
        forms = [form for form in forms if form not in tried]
    return [_call(RUN_FORM.name, form=form) for form in dict.fromkeys(forms)]


def _operated(operating: Operating, purpose: Purpose, text: str, likelihood: float | None) -> str:
    if purpose == Purpose.SUMMARY:
        return operating.summarised(text)
    # Offered values, a small model tends to take one, though the question names none.
    is_idle = likelihood is not None and likelihood < EVEN and not operating.needed
    return "" if is_idle else operating.filtered(text)


def _picked(choosing: Choosing, text: str, reply: Reply) -> list[str]:
    """The list's form. If the model is unsure, the list that best fits the words is run too."""
    from rapidfuzz import fuzz, process, utils

    lists = {each.heading: each for each in choosing.lists}
    line, headings = text.partition("\n")[0], [*lists, NONE]
    near = process.extractOne(
        line, headings, scorer=fuzz.ratio, processor=utils.default_process, score_cutoff=75
    )
    heading = max(filter(line.startswith, headings), key=len, default=near[0] if near else "")
    if not heading:
        return []
    likelihood, picked = reply.likelihood, lists.get(heading)
    # Many headings start alike, so their first token may beat a “none” that is likelier than any of them.
    if likelihood is not None and reply.openings.get(NONE, 0) > max(likelihood, _LIKELY_NONE):
        picked = None
    forms = [choosing.form_for(picked) if picked else UNANSWERABLE]
    state, first = choosing.state, choosing.lists_to_pick[0]
    if choosing.wanted is Wanted.YES_OR_NO:
        first = next((each for each in choosing.lists if each.holds_a_name), first)
    # The model knows what the user added, and the ranking does not.
    is_told = state.started.instruction or state.hints
    is_sure = picked is not None and (likelihood is None or likelihood >= SURE)
    if first is not picked and not (is_told or is_sure) and (picked or first.has_its_word):
        forms.append(choosing.form_for(first))
    return forms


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
