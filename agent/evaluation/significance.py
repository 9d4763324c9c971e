"""Paired tests of whether two conditions differ over the same questions."""

import importlib.util
from collections.abc import Mapping, Sequence
from math import copysign
from statistics import fmean, stdev

import msgspec

from triplescope.grounding.common.errors import BadInput

_RESAMPLES = 10_000
_DIGITS = 9
_ENUMERATED = 13
Samples = Mapping[str, Sequence[float]]
"""By question, its figure in each run or judging."""


class PairedTest(msgspec.Struct, frozen=True):
    questions: int
    difference: float
    wins: int
    ties: int
    losses: int
    """These three count each run or judging. The rest rests on each question's mean."""
    cohens_d: float | None
    wilcoxon_p: float | None
    interval: tuple[float, float] | None
    """The 95% percentile bootstrap interval of the difference."""


def require_scipy() -> None:
    if importlib.util.find_spec("scipy") is None:
        raise BadInput("This needs SciPy. In Triplescope's clone, install it again as '.[benchmarks]'.")


def paired_test(ours: Samples, theirs: Samples) -> PairedTest | None:
    """Compares two conditions on the questions that they share; None if there are none.

    A figure is None too if the differences are too few or too uniform to give it.
    """
    shared = [name for name in ours if ours[name] and theirs.get(name)]
    if not shared:
        return None
    pairs = [round(a - b, _DIGITS) for name in shared for a, b in zip(ours[name], theirs[name], strict=False)]
    differences = [round(fmean(ours[name]) - fmean(theirs[name]), _DIGITS) for name in shared]
    mean, deviation = fmean(differences), spread(differences)
    return PairedTest(
        len(shared),
        mean,
        sum(pair > 0 for pair in pairs),
        pairs.count(0),
        sum(pair < 0 for pair in pairs),
        mean / deviation if deviation else None,
        _wilcoxon(differences) if any(differences) and len(shared) > 1 else None,
        _interval(differences) if len(shared) > 1 else None,
    )


def spread(values: Sequence[float]) -> float | None:
    """The sample standard deviation."""
    return stdev(values) if len(values) > 1 else None


def _wilcoxon(differences: Sequence[float]) -> float:
    changed = [difference for difference in differences if difference]
    if len(changed) <= _ENUMERATED:
        return _over_all_signs(changed)
    require_scipy()
    from scipy.stats import wilcoxon

    return float(wilcoxon(changed).pvalue)


def _over_all_signs(differences: Sequence[float]) -> float:
    """The exact signed-rank test. SciPy's gives the same, but takes seconds if there are ties."""
    sizes = sorted(map(abs, differences))
    signed = [copysign(2 * sizes.index(abs(d)) + sizes.count(abs(d)) + 1, d) for d in differences]
    sums = [0.0]
    for rank in signed:
        sums = [total + sign * rank for total in sums for sign in (1, -1)]
    observed = abs(sum(signed))
    return fmean(abs(total) >= observed for total in sums)


def _interval(differences: Sequence[float]) -> tuple[float, float]:
    import numpy as np

    values, random = np.array(differences), np.random.default_rng(0)
    batch = _RESAMPLES // 20
    means = [random.choice(values, (batch, len(values))).mean(axis=1) for _ in range(20)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
