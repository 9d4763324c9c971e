"""An evaluation's figures. Their names are keys of `eval --json`."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median

import msgspec

from triplescope.agent.evaluation.conditions import NO_TOOLS
from triplescope.agent.evaluation.grades import CORRECT, UNSCORED
from triplescope.agent.evaluation.measures import VALID
from triplescope.agent.evaluation.significance import PairedTest, Samples, paired_test, spread
from triplescope.agent.evaluation.store import CRITERIA, Evaluation, Measures, Trial

STEPS = 10
ALL_TYPES = "all"
SCORES = ("row_f1", "set_f1", "accuracy")


class EndpointFigures(msgspec.Struct, frozen=True):
    """How well the runs chose their sources, where the gold query shows which are needed."""

    runs: int
    available: float
    needed: float
    consulted: float
    recall: float
    """The share of those needed that were consulted."""
    trivial: float | None
    """Of the answers that fewer sources could have given, the share whose query went to all."""


class CostFigures(msgspec.Struct, frozen=True):
    """The calls, queries, tokens and time that runs took. Means are per run."""

    queries: int
    valid: float | None
    errors: dict[str, int]
    repeated: float | None
    model_calls: float
    tool_calls: float
    query_calls: float
    tokens: float
    median_tokens: float
    seconds: float
    median_seconds: float
    tool_use: dict[str, list[int]]
    """Each tool's calls in each tenth of a run."""
    endpoints: EndpointFigures | None


class JudgeFigures(msgspec.Struct, frozen=True):
    judge: str
    answers: int
    total: float
    criteria: dict[str, float]
    spread: float | None
    """The mean standard deviation of one answer's totals."""


class Figures(msgspec.Struct, frozen=True):
    """One condition's figures. A figure is None if there is no data for it."""

    name: str
    description: str
    model: str
    scored: int
    runs: int
    row_f1: float | None
    set_f1: float | None
    accuracy: float | None
    ndcg: float | None
    set_f1_ndcg: float | None
    spread: dict[str, float | None]
    """The standard deviation of each score over the repeated runs."""
    failures: dict[str, int]
    effort: CostFigures | None
    judged: JudgeFigures | None


class ConditionComparison(msgspec.Struct, frozen=True):
    condition: str
    against: str
    measure: str
    """`row_f1` or `judge`."""
    type: str
    statistics: PairedTest


class Report(msgspec.Struct, frozen=True):
    conditions: list[Figures]
    comparisons: list[ConditionComparison]


def report_of(evaluation: Evaluation) -> Report:
    names = list(evaluation.setups)
    conditions = [_figures(evaluation, name) for name in names]
    querying = [figures.name for figures in conditions if figures.scored]
    baseline = NO_TOOLS if NO_TOOLS in names else next(iter(names), "")
    contrasts = [
        *(c for name in querying[1:] for c in _comparisons(evaluation, name, querying[0], "row_f1")),
        *(c for name in names if name != baseline for c in _comparisons(evaluation, name, baseline, "judge")),
    ]
    return Report(conditions, contrasts)


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def _figures(evaluation: Evaluation, name: str) -> Figures:
    setup, trials = evaluation.setups[name], evaluation.trials_of(name)
    scored = [(trial, trial.scores) for trial in trials if trial.scores]
    runs = sorted({trial.run for trial, _ in scored})
    means = {key: _mean(getattr(scores, key) for _, scores in scored) for key in SCORES}
    by_run = {
        key: [fmean(getattr(scores, key) for trial, scores in scored if trial.run == run) for run in runs]
        for key in SCORES
    }
    ordered = {trial.id for trial, _ in scored if evaluation.golds[trial.id].question.is_ordered}
    ndcg = _mean(scores.ndcg for trial, scores in scored if trial.id in ordered)
    mixed = [scores.ndcg if trial.id in ordered else scores.set_f1 for trial, scores in scored]
    return Figures(
        name,
        setup.description,
        setup.model,
        len({trial.id for trial, _ in scored}),
        max((trial.run for trial in trials), default=0),
        **means,
        ndcg=ndcg,
        # The official client counts its own mean nDCG as one more question.
        set_f1_ndcg=None if ndcg is None else fmean([*mixed, *[ndcg] * len(runs)]),
        spread={key: spread(values) for key, values in by_run.items()},
        failures=dict(Counter(t.cause for t in trials if t.cause not in (CORRECT, UNSCORED)).most_common()),
        effort=_cost_figures(evaluation, trials),
        judged=_judge_figures(evaluation, trials),
    )


def _cost_figures(evaluation: Evaluation, trials: Sequence[Trial]) -> CostFigures | None:
    runs = [trial.measures for trial in trials if trial.measures]
    if not runs:
        return None
    verdicts = Counter(verdict for run in runs for verdict in run.queries)
    total = verdicts.total()
    return CostFigures(
        queries=total,
        valid=verdicts[VALID] / total if total else None,
        errors={kind: count for kind, count in verdicts.most_common() if kind != VALID},
        repeated=sum(run.repeated for run in runs) / total if total else None,
        model_calls=fmean(run.model_calls for run in runs),
        tool_calls=fmean(len(run.calls) for run in runs),
        query_calls=total / len(runs),
        tokens=fmean(run.tokens for run in runs),
        median_tokens=median(run.tokens for run in runs),
        seconds=fmean(run.seconds for run in runs),
        median_seconds=median(run.seconds for run in runs),
        tool_use=_tool_use(runs),
        endpoints=_endpoint_figures(evaluation, trials),
    )


def _tool_use(runs: Iterable[Measures]) -> dict[str, list[int]]:
    """KGVoyager's relative step: a call's position over the run's length. The earliest tool comes first."""
    use: dict[str, list[int]] = {}
    for run in runs:
        for position, tool in enumerate(run.calls, start=1):
            use.setdefault(tool, [0] * STEPS)[(position * STEPS - 1) // len(run.calls)] += 1
    return dict(sorted(use.items(), key=lambda item: (fmean(range(STEPS), item[1]), item[0])))


def _endpoint_figures(evaluation: Evaluation, trials: Sequence[Trial]) -> EndpointFigures | None:
    cases = [
        (trial, run, gold)
        for trial in trials
        if (run := trial.measures) and (gold := evaluation.golds[trial.id]).needed and gold.sources > 1
    ]
    if not cases:
        return None
    return EndpointFigures(
        len(cases),
        fmean(gold.sources for _, _, gold in cases),
        fmean(len(gold.needed) for _, _, gold in cases),
        fmean(len(run.consulted) for _, run, _ in cases),
        fmean(len(set(run.consulted) & set(gold.needed)) / len(gold.needed) for _, run, gold in cases),
        _mean(
            len(run.final) >= gold.sources
            for trial, run, gold in cases
            if trial.status == "answered" and len(gold.needed) < gold.sources
        ),
    )


def _judge_figures(evaluation: Evaluation, trials: Sequence[Trial]) -> JudgeFigures | None:
    judged = [entry for trial in trials if (entry := evaluation.judged.get(trial.key)) and entry.marks]
    if not judged:
        return None
    criteria = {
        name: fmean(fmean(marks[place] for marks in entry.marks) for entry in judged)
        for place, name in enumerate(CRITERIA)
    }
    spreads = (spread(list(map(sum, entry.marks))) for entry in judged)
    return JudgeFigures(
        ", ".join(dict.fromkeys(entry.judge for entry in judged)),
        len(judged),
        sum(criteria.values()),
        criteria,
        _mean(value for value in spreads if value is not None),
    )


def _comparisons(evaluation: Evaluation, name: str, against: str, measure: str) -> list[ConditionComparison]:
    def values(trial: Trial) -> list[float]:
        if measure == "row_f1":
            return [trial.scores.row_f1] if trial.scores else []
        judged = evaluation.judged.get(trial.key)
        return [sum(marks) for marks in judged.marks] if judged else []

    ours, theirs = (_samples(evaluation.trials_of(side), values) for side in (name, against))
    types = {gold.question.id: gold.question.type for gold in evaluation.golds.values()}
    groups = [(ALL_TYPES, ours)]
    if len(set(types.values())) > 1:
        for kind in sorted(set(types.values())):
            groups.append((kind or "untyped", {key: ours[key] for key in ours if types[key] == kind}))
    found = ((kind, paired_test(group, theirs)) for kind, group in groups)
    return [
        ConditionComparison(name, against, measure, kind, statistics)
        for kind, statistics in found
        if statistics
    ]


def _samples(trials: Iterable[Trial], values: Callable[[Trial], list[float]]) -> Samples:
    samples: dict[str, list[float]] = {}
    for trial in trials:
        if trial.is_settled:
            samples.setdefault(trial.id, []).extend(values(trial))
    return samples
