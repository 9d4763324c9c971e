"""Resuming a large session."""

import tracemalloc

import pytest

from benchmarks import large_work
from triplescope.grounding.model.results import Result
from triplescope.sessions import events as ev
from triplescope.sessions.log import read
from triplescope.workspace.session_state import fold, resume


@pytest.mark.parametrize("make", [large_work.queries, large_work.runs])
def test_it_keeps_a_fraction_of_the_file_in_memory_and_loses_nothing(tmp_path, make):
    path = large_work.write(tmp_path / "large.jsonl", make(), 6e6)
    tracemalloc.start()
    try:
        state, warnings = resume(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (peak < 6e6 * 0.8, warnings) == (True, [])
    whole = fold(read(path).events)[0]
    assert state.tabs == whole.tabs
    assert [list(map(ev.to_payload, run.events)) for run in state.runs.values()] == [
        list(map(ev.to_payload, run.events)) for run in whole.runs.values()
    ]
    for run in list(state.runs.values())[:1]:
        assert ev.from_payload(run.finished.result, Result) == whole.runs[run.name].result
