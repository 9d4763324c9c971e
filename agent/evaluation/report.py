"""An evaluation's figures, and the tables that show them. The figures' names are keys of `eval --json`."""

import importlib.util
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import copysign
from statistics import fmean, median, stdev
from typing import NamedTuple

import msgspec

from triplescope.agent.evaluation.conditions import NO_TOOLS
from triplescope.agent.evaluation.grades import CAUSES, CORRECT, UNSCORED
from triplescope.agent.evaluation.measures import ERROR_KINDS, VALID
from triplescope.agent.evaluation.store import CRITERIA, Evaluation, Measures, Trial
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line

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
    """None if they share no question. What too few or too uniform differences cannot give is None too."""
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
    """The exact test, as SciPy makes it for so few. With ties among them, SciPy takes seconds over it."""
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


NOTHING = "–"
SCORE_NAMES = {"row_f1": "Row F1", "set_f1": "Set F1", "accuracy": "Accuracy"}
LEGEND = (
    "Row F1 pairs rows, as SPINACH and GRASP do. Set F1 and nDCG are TEXT2SPARQL's, over the set of values. "
    "Accuracy needs the same rows."
)
_LEVELS = " ▁▂▃▄▅▆▇"
_UNSCORED_EXPLAINED = 10


class FigureTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    """The first column holds names, and the others figures."""

    def without_empty_columns(self) -> "FigureTable":
        kept = [p for p in range(len(self.header)) if not p or any(row[p] != NOTHING for row in self.rows)]
        rows = [[one_line(row[p], 60) for p in kept] for row in self.rows] if kept[1:] else []
        return FigureTable(one_line(self.title), [one_line(self.header[p], 40) for p in kept], rows)


def figure(value: float | None, form: str = ".3f") -> str:
    return NOTHING if value is None else format(value, form)


def score_text(figures: Figures, key: str) -> str:
    deviation = figures.spread[key]
    return figure(getattr(figures, key)) + ("" if deviation is None else f" ±{deviation:.3f}")


def tables(report: Report) -> list[FigureTable]:
    """Those that have something to say."""
    made = (
        _scores_table(report),
        *_comparison_tables(report, "row_f1"),
        _judge_table(report),
        *_comparison_tables(report, "judge"),
        _cost_table(report),
        _queries_table(report),
        _endpoints_table(report),
        _failures_table(report),
    )
    return [table for table in map(FigureTable.without_empty_columns, made) if table.rows]


def _scores_table(report: Report) -> FigureTable:
    rows = [
        [
            f.name,
            str(f.scored),
            *(score_text(f, key) for key in SCORE_NAMES),
            figure(f.ndcg),
            figure(f.set_f1_ndcg),
        ]
        for f in report.conditions
        if f.scored
    ]
    runs = max((figures.runs for figures in report.conditions), default=0)
    title = f"Scores, as mean ± standard deviation over {runs} runs" if runs > 1 else "Scores"
    return FigureTable(title, ["", "n", *SCORE_NAMES.values(), "nDCG", "Combined"], rows)


def _comparison_tables(report: Report, measure: str) -> Iterator[FigureTable]:
    def row(comparison: ConditionComparison) -> list[str]:
        found, digits = comparison.statistics, 3 if measure == "row_f1" else 2
        return [
            comparison.condition if comparison.type == ALL_TYPES else f"  {comparison.type}",
            str(found.questions),
            f"{found.difference:+.{digits}f}",
            " to ".join(f"{end:+.2f}" for end in found.interval) if found.interval else NOTHING,
            f"{found.wins}/{found.ties}/{found.losses}",
            figure(found.cohens_d, ".2f"),
            "<0.001"
            if found.wilcoxon_p is not None and found.wilcoxon_p < 0.001
            else figure(found.wilcoxon_p),
        ]

    if own := [comparison for comparison in report.comparisons if comparison.measure == measure]:
        title = f"{SCORE_NAMES.get(measure, 'The judge’s total')} against {own[0].against}"
        header = ["", "n", "Change", "95% interval", "Win/tie/loss", "d", "Wilcoxon p"]
        yield FigureTable(title, header, list(map(row, own)))


def _judge_table(report: Report) -> FigureTable:
    judged = [(figures.name, figures.judged) for figures in report.conditions if figures.judged]
    rows = [
        [name, str(j.answers), *(figure(value, ".2f") for value in (j.total, j.spread, *j.criteria.values()))]
        for name, j in judged
    ]
    names = ["Recall", "Precision", "Non-red.", "Readability"]
    judges = ", ".join(dict.fromkeys(j.judge for _, j in judged))
    return FigureTable(f"Marks by the model {judges}, 1 to 5 each", ["", "n", "Total", "SD", *names], rows)


def _cost_table(report: Report) -> FigureTable:
    rows = [
        [
            figures.name,
            *(figure(mean, ".1f") for mean in (e.model_calls, e.tool_calls, e.query_calls)),
            figure(e.tokens, ",.0f"),
            figure(e.seconds, ".1f"),
        ]
        for figures in report.conditions
        if (e := figures.effort)
    ]
    return FigureTable(
        "Mean effort of a run", ["", "Model calls", "Tool calls", "Queries", "Tokens", "Seconds"], rows
    )


def _queries_table(report: Report) -> FigureTable:
    efforts = {f.name: f.effort for f in report.conditions if f.effort and f.effort.queries}
    kinds = dict.fromkeys(kind for effort in efforts.values() for kind in effort.errors)
    rows = [
        ["written", *(str(e.queries) for e in efforts.values())],
        ["valid", *(figure(e.valid, ".0%") for e in efforts.values())],
        *(
            [
                ERROR_KINDS.get(kind, kind),
                *(f"{e.errors.get(kind, 0) / e.queries:.0%}" for e in efforts.values()),
            ]
            for kind in kinds
        ),
        ["repeated", *(figure(e.repeated, ".0%") for e in efforts.values())],
    ]
    return FigureTable("Queries", ["", *efforts], rows)


def _endpoints_table(report: Report) -> FigureTable:
    rows = [
        [
            figures.name,
            *(figure(mean, ".1f") for mean in (e.available, e.needed, e.consulted)),
            *(figure(share, ".0%") for share in (e.recall, e.trivial)),
        ]
        for figures in report.conditions
        if figures.effort and (e := figures.effort.endpoints)
    ]
    header = ["", "Available", "Needed", "Consulted", "Needed reached", "Trivial"]
    return FigureTable("Endpoints for a question", header, rows)


def _failures_table(report: Report) -> FigureTable:
    totals = sum((Counter(figures.failures) for figures in report.conditions), Counter[str]())
    rows = [
        [CAUSES.get(cause, cause), *(str(figures.failures.get(cause, 0)) for figures in report.conditions)]
        for cause, _ in totals.most_common()
    ]
    return FigureTable("Failures by cause", ["", *(figures.name for figures in report.conditions)], rows)


def sparkline(counts: list[int], cell: int = 1) -> str:
    """Scaled to its own peak, so that a rare tool's timing shows too."""
    peak = max(counts) or 1
    return "".join(_LEVELS[-(-count * (len(_LEVELS) - 1) // peak)] * cell for count in counts)


def tool_use(figures: Figures) -> FigureTable:
    use = figures.effort.tool_use if figures.effort else {}
    rows = [
        [one_line(tool, 40), str(sum(counts)), f"│{sparkline(counts, 2)}│"] for tool, counts in use.items()
    ]
    return FigureTable(
        one_line(f"Tool use by relative step: {figures.name}"), ["", "Calls", f"first{'last':>17}"], rows
    )


def unscored(evaluation: Evaluation) -> list[str]:
    """The ids of the questions that were meant to be scored by their rows, and cannot be."""
    return [
        name
        for name, gold in evaluation.golds.items()
        if gold.problem and (gold.question.sparql or gold.question.answers or not gold.question.reference)
    ]


def notes(evaluation: Evaluation) -> list[str]:
    """All that keeps the figures from meaning what they seem to."""
    left_out = unscored(evaluation)
    said = [
        f"Question {name} is not scored. {' '.join(evaluation.golds[name].problem.split())}"
        for name in left_out[:_UNSCORED_EXPLAINED]
    ]
    if more := left_out[_UNSCORED_EXPLAINED:]:
        said.append(f"Nor are {len(more)} more, whose reasons --json gives: {', '.join(more)}.")
    if asks := _misread_booleans(evaluation):
        said.append(
            f"Set F1 follows TEXT2SPARQL's client, which gives any ASK 1 if the gold is true and 0 if it is "
            f"false. That misjudges question {', '.join(asks)}."
        )
    trials = [trial for name in evaluation.setups for trial in evaluation.trials_of(name)]
    if failed := [trial for trial in trials if not trial.is_settled]:
        said.append(
            f"{counted(len(failed), 'run')} ended because a server failed, and scored 0. "
            f"The same command tries again. {failed[-1].detail}"
        )
    if cut := [trial for trial in trials if trial.scores and trial.result and trial.result.partial]:
        names = ", ".join(dict.fromkeys(trial.id for trial in cut))
        said.append(f"Our result is partial, and was scored as it is, for question {names}.")
    if unusable := sum(entry.unusable for trial in trials if (entry := evaluation.judged.get(trial.key))):
        said.append(f"Left out {counted(unusable, 'reply', 'replies')} of the judge that held no marks.")
    if evaluation.damaged:
        said.append(f"Skipped {counted(evaluation.damaged, 'damaged line')} of the evaluation's file.")
    return [one_line(note, 500) for note in said]


def _misread_booleans(evaluation: Evaluation) -> list[str]:
    names = (
        trial.id
        for condition in evaluation.setups
        for trial in evaluation.trials_of(condition)
        if trial.scores and trial.result and trial.result.kind == "boolean"
        if trial.scores.set_f1 != trial.scores.accuracy
    )
    return list(dict.fromkeys(names))
