"""The tables and notes that show an evaluation's figures."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from triplescope.agent.evaluation.grades import CAUSES
from triplescope.agent.evaluation.measures import ERROR_KINDS
from triplescope.agent.evaluation.report import (
    ALL_TYPES,
    ConditionComparison,
    Figures,
    Report,
)
from triplescope.agent.evaluation.store import Evaluation
from triplescope.grounding.common.text import counted, one_line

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
    """The report's tables, without those that would be empty."""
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

    if comparisons := [comparison for comparison in report.comparisons if comparison.measure == measure]:
        title = f"{SCORE_NAMES.get(measure, 'The judge’s total')} against {comparisons[0].against}"
        header = ["", "n", "Change", "95% interval", "Win/tie/loss", "d", "Wilcoxon p"]
        yield FigureTable(title, header, list(map(row, comparisons)))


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
    """Counts as a line of bars, scaled to their own peak."""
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
    """Caveats that a reader of the figures needs."""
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
