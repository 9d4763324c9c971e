"""What stands for a session when it is compared with another."""

from triplescope.agent.debug.comparison import Side, side_of_queries, side_of_run
from triplescope.agent.debug.drift import recorded_queries
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.sessions.reader import Session
from triplescope.workspace.session_state import fold


def side_of_session(session: Session, run: str | None = None, *, its_origin: bool = False) -> Side:
    """The named run, else the last one, else the user's own queries. `its_origin` takes a fork's parent."""
    state, sound = fold(session.events)
    if run and run not in state.runs:
        known = one_line(", ".join(state.runs)) or "none"
        raise BadInput(f"{session.path} has no run “{one_line(run, 40)}”. Its runs are: {known}.")
    if (chosen := state.runs[run] if run else state.latest_run) is None:
        try:
            return side_of_queries(recorded_queries(sound), session.path.stem, state.prefixes, state.labels)
        except ValueError:
            raise BadInput(f"A result in {session.path} is damaged. Record it again.") from None
    if its_origin and not run and chosen.fork:
        chosen = state.runs[chosen.fork.parent]
    return side_of_run(chosen, f"{session.path.stem}, run {chosen.name}", state.labels)
