"""What to ask the model next."""

from triplescope.agent import guardrails
from triplescope.agent.form.attempts import Attempt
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
    if first := first_steps(choosing):
        return first[0]
    if choosing.is_settled:
        return Purpose.EVIDENCE
    if to_check(choosing):
        return Purpose.CHECK
    return next(iter(_steps_in_doubt(choosing)), Purpose.EVIDENCE)


def to_check(choosing: Choosing) -> Attempt | None:
    """A check is short, and may spare the longer steps."""
    return choosing.to_check(is_last_call=not _steps_in_doubt(choosing))


def first_steps(choosing: Choosing) -> list[Purpose]:
    """Those that are left of the steps that every question has."""
    is_of_use = {
        Purpose.KIND: bool(choosing.lists),
        Purpose.TERMS: True,
        Purpose.FORM: True,
        Purpose.PICK: bool(choosing.lists),
        Purpose.SHEET: Purpose.SHEET in choosing.sheets,
    }
    return _left(choosing, is_of_use)


def _steps_in_doubt(choosing: Choosing) -> list[Purpose]:
    form, pick = choosing.of(Purpose.FORM), choosing.of(Purpose.PICK)
    operating, operated = choosing.operating, choosing.operated
    has_list = bool(pick and pick.has_rows)
    has_none = all(choosing.fault_of(each) for each in choosing.attempts if not each.is_variant)
    is_of_use = {
        Purpose.FILTER: bool(operating and operating.filters),
        Purpose.SUMMARY: bool(operating and operating.summaries),
        Purpose.REFINE: has_list and (operated is None or bool(choosing.fault_of(operated))),
        Purpose.OTHER_SHEET: Purpose.OTHER_SHEET in choosing.sheets,
        Purpose.SHEET_AGAIN: bool(choosing.fault_of_the_sheet),
        Purpose.AGAIN: has_none and not has_list and form is not None and not form.candidate.is_missing,
        Purpose.SQL: has_none,
    }
    return _left(choosing, is_of_use)


def _left(choosing: Choosing, is_of_use: dict[Purpose, bool]) -> list[Purpose]:
    return [purpose for purpose in is_of_use if is_of_use[purpose] and purpose not in choosing.said]
