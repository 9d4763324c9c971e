"""What `ask` gives back."""

from pathlib import Path
from typing import NamedTuple

from triplescope.agent.answers.outcome import Attempt, attempts, found_nothing
from triplescope.agent.runs import RunState
from triplescope.grounding.model.results import Result
from triplescope.sessions.events import Alternative


class Answer(NamedTuple):
    """How the agent's work on a question ended."""

    status: str
    """`answered`, or why there is no answer."""
    answer: str
    sparql: str
    """Unless the status is `answered`, its best query so far."""
    result: Result | None
    reason: str
    mode: str
    brief: str | None
    session: Path
    warnings: tuple[str, ...] = ()
    """What was not verified about the answer."""
    in_words: str = ""
    """The query in plain words."""
    found_nothing: bool = False
    """The status is `answered`, but the query has no rows."""
    tried: tuple[Attempt, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    """Other readings of the question that gave another answer, likeliest first."""


def answer_of(run: RunState, result: Result | None, session: Path) -> Answer:
    """A finished run's answer. `result` has all the rows, where the events keep only the first."""
    end = run.finished
    assert end is not None
    return Answer(
        status=end.status,
        answer=end.answer,
        sparql=end.sparql,
        result=result,
        reason=end.reason,
        mode=run.mode.value,
        brief=run.briefed.text if run.briefed else None,
        session=session,
        warnings=end.warnings,
        in_words=end.in_words,
        found_nothing=found_nothing(end, result),
        tried=tuple(attempts(run.finished_calls)),
        alternatives=end.alternatives,
    )
