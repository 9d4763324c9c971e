"""Which questions a change fixed and which it broke, between conditions or since a baseline."""

from statistics import fmean
from typing import NamedTuple

from triplescope.agent.evaluation.store import Evaluation
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line


class Standing(NamedTuple):
    """A question's means over its repeats. Accuracy breaks a tie, as only it sees a wrong order."""

    row_f1: float
    accuracy: float


class Change(NamedTuple):
    condition: str
    against: str
    id: str
    question: str
    before: Standing
    after: Standing

    @property
    def is_fix(self) -> bool:
        return self.after > self.before

    def __str__(self) -> str:
        what = "accuracy" if self.before.row_f1 == self.after.row_f1 else "row F1"
        old, new = (
            side.accuracy if what == "accuracy" else side.row_f1 for side in (self.before, self.after)
        )
        verb = "fixed" if self.is_fix else "broke"
        return one_line(
            f"{self.condition} {verb} {self.id}, {what} {old:.2f} → {new:.2f}: {self.question}", 300
        )


def standings(evaluation: Evaluation, condition: str) -> dict[str, Standing]:
    """A condition's mean scores, by the id of each question that was scored."""
    scores: dict[str, list[tuple[float, float]]] = {}
    for trial in evaluation.trials_of(condition):
        if trial.scores:
            scores.setdefault(trial.id, []).append((trial.scores.row_f1, trial.scores.accuracy))
    return {
        name: Standing(*(round(fmean(values), 6) for values in zip(*repeats, strict=True)))
        for name, repeats in scores.items()
    }


def between_conditions(evaluation: Evaluation) -> list[Change]:
    """The questions on which each condition differs from the first."""
    first, *others = list(evaluation.setups) or [""]
    before = standings(evaluation, first)
    return [change for name in others for change in _changes(evaluation, name, first, before)]


def against_baseline(evaluation: Evaluation, baseline: Evaluation) -> tuple[list[Change], list[str]]:
    """Each condition against the baseline's of that name, or else its first. Also the new questions."""
    ids = {gold.question.text: name for name, gold in baseline.golds.items()}

    def earlier_id(name: str, text: str) -> str:
        is_same = name in baseline.golds and baseline.golds[name].question.text == text
        return name if is_same else ids.get(text, "")

    earlier = {name: earlier_id(name, gold.question.text) for name, gold in evaluation.golds.items()}
    found, compared = [], set[str]()
    for condition in evaluation.setups:
        against = condition if condition in baseline.setups else next(iter(baseline.setups), "")
        theirs = standings(baseline, against)
        before = {name: theirs[old] for name, old in earlier.items() if old in theirs}
        compared |= before.keys()
        # A question whose gold query now fails must not pass for unchanged.
        found += _changes(evaluation, condition, against, before, unscored=Standing(0, 0))
    if not compared:
        raise BadInput(f"{baseline.folder} has a score for none of these questions. Give another baseline.")
    return found, [name for name in evaluation.golds if name not in compared]


def _changes(
    evaluation: Evaluation,
    condition: str,
    against: str,
    before: dict[str, Standing],
    unscored: Standing | None = None,
) -> list[Change]:
    after = standings(evaluation, condition)
    return [
        Change(condition, against, name, evaluation.golds[name].question.text, old, new)
        for name, old in before.items()
        if (new := after.get(name, unscored)) is not None and new != old
    ]
