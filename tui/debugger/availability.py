"""Which of the debugger's keys would do something now. It is asked at every drawing, so it imports little."""

from triplescope.agent.debug.timeline import query_key
from triplescope.sessions.steps import Step
from triplescope.tui.panes.agent import AgentPane
from triplescope.tui.panes.transcript import Place


def target_step(place: Place) -> Step | None:
    """The step under the cursor; else the pending call; else the last step that was done."""
    return place.step or next((step for step in reversed(place.run.steps) if step.call or step.is_done), None)


def can_debug(pane: AgentPane, command: str, *, is_editing: bool) -> bool:
    state, is_live, place = pane.state, pane.controller.is_live, pane.place
    paused = state.paused_run if is_live else None
    is_idle = is_live and state.transient.agent == "idle"
    step = target_step(place) if place else None
    # The letters mean other things in other panes.
    may_change = is_idle and pane.has_focus_within and place is not None
    conditions = {
        "pause": is_live and state.transient.agent == "working",
        "go_on": paused,
        "step_once": paused,
        "breakpoints": is_live,
        "give_query": is_editing
        and paused
        and (query_key(paused.steps[-1]) if paused.pending else paused.next_number),
        "edit_call": may_change and step and step.call,
        "skip": may_change and step and step.call,
        "replace_result": may_change and step,
        "hint": may_change,
        "fork": may_change,
        "play": is_idle
        and pane.has_focus_within
        and not (paused and (paused.pending or not paused.next_number)),
        "inspect": pane.has_focus_within and place and place.run.steps,
        "compare": len(state.runs) > 1,
        "tree": state.runs,
    }
    return bool(conditions[command])
