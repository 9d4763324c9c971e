"""What to ask the model next."""

from triplescope.agent import guardrails
from triplescope.agent.form.choosing import Choosing
from triplescope.agent.form.language import needs_rewording, needs_translating
from triplescope.sessions.modes import Purpose

BEFORE_THE_BRIEF = (Purpose.REWORD, Purpose.TRANSLATE)


def next_step(choosing: Choosing) -> Purpose:
    """`EVIDENCE` once there is nothing more to ask."""
    state = choosing.state
    must_stop = guardrails.limit_reached(state) or any(each.stops_asking for each in state.adjustments)
    if choosing.attempts and must_stop:
        return Purpose.EVIDENCE
    if state.briefed is None and state.english is None and needs_rewording(state.started):
        return Purpose.REWORD
    if state.briefed is None and state.translation is None and needs_translating(state.started):
        return Purpose.TRANSLATE
    left = (purpose for purpose, is_of_use in _plan(choosing) if is_of_use and purpose not in choosing.said)
    return next(left, Purpose.EVIDENCE)


def _plan(choosing: Choosing) -> list[tuple[Purpose, bool]]:
    form, pick = choosing.of(Purpose.FORM), choosing.of(Purpose.PICK)
    operating, operated = choosing.operating, choosing.operated
    is_open = not choosing.is_settled
    has_list, has_fault = bool(pick and pick.has_rows), form is None or bool(choosing.fault_of(form))
    needs_more = has_list and (operated is None or bool(choosing.fault_of(operated)))
    return [
        (Purpose.KIND, bool(choosing.lists)),
        (Purpose.TERMS, True),
        (Purpose.FORM, True),
        (Purpose.PICK, bool(choosing.lists)),
        (Purpose.SHEET, is_open and choosing.sheet is not None),
        (Purpose.FILTER, is_open and bool(operating and operating.filters)),
        (Purpose.SUMMARY, is_open and bool(operating and operating.summaries)),
        (Purpose.REFINE, is_open and needs_more and (has_fault or choosing.is_of_a_thing(pick))),
        (Purpose.AGAIN, is_open and not has_list and has_fault and form is not None),
        (Purpose.SQL, is_open and not (choosing.keeps_its_list and not (form and form.has_rows))),
        (Purpose.CHOICE, is_open and bool(choosing.finalists)),
    ]
