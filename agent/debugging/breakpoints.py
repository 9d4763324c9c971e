"""When a run waits for the user."""

from agent.runs import AgentRun
from sessions import events as ev

YOUR_TURN = "your turn"
_ENDINGS = ("answer", "cancel")


def reason_to_pause(run: AgentRun, points: ev.Breakpoints) -> str:
    """Asked after each thing that the agent does; empty if it may go on."""
    last = run.events[-1] if run.events else None
    done = next((step for step in run.steps[-2:] if step.is_done and step.events[-1] is last), None)
    call = run.pending[0].name if run.pending else ""
    model_erred = isinstance(last, ev.ModelReminded) or (isinstance(last, ev.RunAdjusted) and last.cause)
    reasons = {
        "an error": points.on_error and (model_erred or (done and done.outcome and done.outcome.failed)),
        "an empty result": points.on_empty and done and done.found_nothing,
        "the final answer": points.on_answer and call in _ENDINGS,
        call: call and call in points.tools,
        "every step": points.on_every_step and (call or done),
    }
    return next((f"a break at {reason}" for reason, is_met in reasons.items() if is_met), "")


def in_words(points: ev.Breakpoints) -> list[str]:
    named = {
        "every step": points.on_every_step,
        "errors": points.on_error,
        "empty results": points.on_empty,
        "the answer": points.on_answer,
    }
    return [*(name for name, is_on in named.items() if is_on), *points.tools]
