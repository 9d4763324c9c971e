"""Fits the weights of form mode's evidence: `python -m benchmarks.weights DATA GRAPHS URL --sets open …`.

It prints them for `agent/form/signs.py`. They bear on which steps are asked, so fit again after a change.
"""

import argparse
import asyncio
import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import minimize

from benchmarks.form import RIGHT_FROM, Trial, options, trials_of
from triplescope.agent.evaluation.scores import row_f1
from triplescope.agent.form.attempts import Attempt
from triplescope.agent.form.choosing import Choosing
from triplescope.agent.form.signs import FOR_A_CANDIDATE, FOR_NO_ANSWER, Lacks, Signs
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose

_Set = TypeVar("_Set", Signs, Lacks)
_PULLS = {Signs: 8.0, Lacks: 2.0}
"""Each weight is pulled towards today's, so that a sign which is rare in these questions still counts."""
_EARLIER_STAGE = 0.5
_WRONG_ANYWAY = 0.2
"""To say that there is no answer costs little where the best candidate is wrong."""


class Example(NamedTuple):
    """A choice among some options and “none of these”, whose signs are all 0."""

    options: Sequence[Sequence[float]]
    are_right: Sequence[bool]
    weight: float


def fitted(examples: Sequence[Example], old: _Set) -> _Set:
    """A weight keeps its direction: what is evidence against an answer is never learnt to be for it."""
    signs = np.array([option for each in examples for option in each.options], float)
    is_right = np.array([right for each in examples for right in each.are_right])
    owners = np.repeat(range(len(examples)), [len(each.options) for each in examples])
    has_none = np.array([not any(each.are_right) for each in examples])
    weights = np.array([each.weight for each in examples])
    is_base = np.array([name == "base" for name in old._fields])
    directions, pull = np.sign(old) * ~is_base, _PULLS[type(old)]

    def loss(fit: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = np.exp(signs @ fit), (fit - old) * ~is_base
        of_all = 1 + np.bincount(owners, odds, len(examples))
        of_the_right = has_none + np.bincount(owners, odds * is_right, len(examples))
        errors = weights[owners] * odds * (1 / of_all[owners] - is_right / of_the_right[owners])
        total = weights @ np.log(of_all / of_the_right) + pull / 2 * away @ away
        return total, signs.T @ errors + pull * away

    bounds = [(0.05 if each > 0 else None, -0.05 if each < 0 else None) for each in directions]
    return type(old)(*minimize(loss, np.array(old), jac=True, bounds=bounds).x.round(2).tolist())


def _stages(trial: Trial) -> Iterator[tuple[Choosing, float]]:
    """The run at its end, and after its first check, when it may have stopped."""
    yield Choosing(trial.state), 1
    history = trial.state.history
    checks = (
        n for n, e in enumerate(history) if isinstance(e, ev.ModelReplied) and e.purpose == Purpose.CHECK
    )
    if (first := next(checks, None)) is not None and history[first + 3 :]:
        earlier = copy.copy(trial.state)
        earlier.history = history[: first + 1]
        yield Choosing(earlier), _EARLIER_STAGE


def candidates_in(trial: Trial) -> Iterator[Example]:
    for choosing, weight in _stages(trial):
        found = choosing.with_rows
        are_right = [_is_right(each, trial) for each in found]
        yield Example([choosing.signs_of(each) for each in found], are_right, weight)


def _is_right(attempt: Attempt, trial: Trial) -> bool:
    return bool(trial.gold and attempt.result and row_f1(attempt.result, trial.gold) >= RIGHT_FROM)


def questions_in(trial: Trial) -> Iterator[Example]:
    choosing, gold = Choosing(trial.state), trial.gold
    if choosing.best:
        has_no_answer = gold is None or (gold.kind != "boolean" and not gold.rows)
        weight = 1 if has_no_answer or _is_right(choosing.best, trial) else _WRONG_ANYWAY
        yield Example([choosing.lacks_beside(choosing.ranked[0])], [has_no_answer], weight)


async def fit(arguments: argparse.Namespace) -> None:
    if "locked" in arguments.sets:
        raise SystemExit("The locked questions are for measuring. Fit on the other sets.")
    trials = [trial async for _, of_a_set in trials_of(arguments) for trial in of_a_set]
    print("FOR_A_CANDIDATE =", fitted([e for each in trials for e in candidates_in(each)], FOR_A_CANDIDATE))
    print("FOR_NO_ANSWER =", fitted([e for each in trials for e in questions_in(each)], FOR_NO_ANSWER))


if __name__ == "__main__":
    asyncio.run(fit(options(__doc__).parse_args()))
