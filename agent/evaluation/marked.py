"""Sessions as a benchmark: each question with the query that the user holds to be right."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from triplescope.agent.evaluation.store import Question, digest_of
from triplescope.agent.runs import AgentRun, add_to
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import Summary
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionError, new_events, read_header, unread
from triplescope.sessions.modes import Mode


def is_session(file: Path) -> bool:
    try:
        return bool(read_header(file))
    except SessionError:
        return False


def questions_in(files: Sequence[Path]) -> tuple[list[Question], list[str]]:
    """The marked runs; or, if none is marked, the answers as they were given. Also remarks on the choice."""
    found = sorted(
        (one for file in files for one in _runs_in(file)), key=lambda one: (one[1] or one[0].started).at
    )
    marked = [(run, mark) for run, mark in found if mark]
    if not marked:
        golds = {_key(run): run.finished.sparql for run, _ in found if run.finished and _has_rows(run)}
        remarks = ["No run is marked, so each question's last answer is taken to be right."]
    else:
        golds = {_key(run): gold for run, mark in marked if (gold := _gold(run, mark))}
        lacking = len({_key(run) for run, _ in marked} - golds.keys())
        remarks = []
        if lacking:
            remarks.append(f"Left out {counted(lacking, 'question')} marked wrong, with no right query.")
    if not golds:
        raise BadInput(
            "These sessions have no question with a right query. In the Agent pane, mark a run right, "
            "or wrong with the right query."
        )
    # An id that follows from the question stays the same as more sessions come.
    return [Question(digest_of(*key)[:6], key[1], gold, graph=key[0]) for key, gold in golds.items()], remarks


def _key(run: AgentRun) -> tuple[str, str]:
    return run.current.source, run.started.question


def _has_rows(run: AgentRun) -> bool:
    return bool(run.finished and run.finished.status == "answered" and not run.found_nothing)


def _gold(run: AgentRun, mark: ev.RunMarked) -> str:
    return mark.sparql or (run.finished.sparql if run.finished and mark.verdict == "right" else "")


def _runs_in(file: Path) -> Iterator[tuple[AgentRun, ev.RunMarked | None]]:
    runs, marks = dict[str, AgentRun](), dict[str, ev.RunMarked]()
    try:
        for event in new_events(unread(file)):
            if isinstance(event, ev.RunMarked):
                marks[event.run] = event
            elif isinstance(event, ev.RunEvent) and not isinstance(
                event, ev.SourceReplied | ev.LookupAnswered
            ):
                add_to(runs, event, Summary(), Prefixes())
    except ValueError as error:
        raise BadInput(f"A recorded run in {file} is damaged ({error}). Move that file away.") from None
    for name, run in runs.items():
        if run.started.mode != Mode.MCP:
            yield run, mark if (mark := marks.get(name)) and mark.verdict else None
