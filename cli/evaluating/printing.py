"""An evaluation's progress on standard error, and its figures on standard output."""

import shutil
import sys
import textwrap
import time

import msgspec
from rich.cells import cell_len

from triplescope.agent.evaluation import report as wording
from triplescope.agent.evaluation.grades import CAUSES
from triplescope.agent.evaluation.report import SCORES, Report, report_of
from triplescope.agent.evaluation.store import Evaluation, Trial
from triplescope.cli.output import print_json, print_lines, warn
from triplescope.grounding.common.text import one_line

_BAR = 20


class ProgressBar:
    """A line for each finished run, and on a terminal, a bar below them."""

    def __init__(self) -> None:
        self._what, self._total, self._done, self._skipped, self._since = "", 0, 0, 0, 0.0

    def begin(self, what: str, total: int, done: int) -> None:
        self._what, self._total, self._done, self._skipped = what, total, done, done
        self._since = time.monotonic()
        if done:
            self.say(f"{what}: {done} of {total} are already done.")
        self._draw()

    def advance(self, trial: Trial | None = None) -> None:
        self._done += 1
        if trial:
            score = f"row F1 {trial.scores.row_f1:.2f}  " if trial.scores else ""
            outcome = CAUSES[trial.cause] if trial.scores or trial.status != "answered" else "Answered"
            count = f"[{self._done:>{len(str(self._total))}}/{self._total}]"
            self.say(one_line(f"{count} {trial.condition}, question {trial.id}: {score}{outcome}"))
        self._draw()

    def say(self, message: str) -> None:
        self.clear()
        warn(message)

    def clear(self) -> None:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        self.clear()
        if not sys.stderr.isatty() or self._done >= self._total:
            return
        filled, fresh = _BAR * self._done // self._total, self._done - self._skipped
        left = (time.monotonic() - self._since) / fresh * (self._total - self._done) if fresh else 0
        rest = (
            f", about {left / 60:.0f} min left"
            if left > 90
            else f", about {left:.0f} s left"
            if left > 2
            else ""
        )
        line = f"{self._what} {'█' * filled}{'░' * (_BAR - filled)} {self._done}/{self._total}{rest}"
        print(one_line(line, shutil.get_terminal_size().columns - 1), end="", file=sys.stderr, flush=True)


def print_report(evaluation: Evaluation, *, as_json: bool) -> None:
    """With its notes on standard error."""
    report = report_of(evaluation)
    if as_json:
        print_json(_document(evaluation, report))
    else:
        _print_tables(report)
    sys.stdout.flush()
    for note in wording.notes(evaluation):
        warn(note)


def _print_tables(report: Report) -> None:
    tables = [
        *wording.tables(report),
        *filter(lambda table: table.rows, map(wording.tool_use, report.conditions)),
    ]
    for number, table in enumerate(tables):
        print_lines([*([""] if number else []), table.title, *_aligned(table)])
        if not number and any(figures.scored for figures in report.conditions):
            print_lines(textwrap.wrap(wording.LEGEND, 78, initial_indent="  ", subsequent_indent="  "))


def _aligned(table: wording.FigureTable) -> list[str]:
    rows = [table.header, *table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - cell_len(cell))
        return gap + cell if place else cell + gap

    return ["  " + "  ".join(padded(*cell) for cell in enumerate(row)) for row in rows]


def _document(evaluation: Evaluation, report: Report) -> dict[str, object]:
    """The scores at the top, and `questions`, are those of the first condition."""
    first = report.conditions[0] if report.conditions else None
    conditions = [
        msgspec.to_builtins(figures) | {"questions": _questions(evaluation, figures.name)}
        for figures in report.conditions
    ]
    return {
        **{key: getattr(first, key, None) for key in (*SCORES, "ndcg", "set_f1_ndcg", "scored")},
        "questions": conditions[0]["questions"] if conditions else [],
        "unscored": [{"id": name, "reason": g.problem} for name, g in evaluation.golds.items() if g.problem],
        "conditions": conditions,
        "comparisons": msgspec.to_builtins(report.comparisons),
        "folder": str(evaluation.folder.absolute()),
    }


def _questions(evaluation: Evaluation, condition: str) -> list[dict[str, object]]:
    def entry(trial: Trial) -> dict[str, object]:
        gold, judged = evaluation.golds[trial.id], evaluation.judged.get(trial.key)
        session = evaluation.session_of(trial)
        return {
            "id": trial.id,
            "question": gold.question.text,
            "run": trial.run,
            "status": trial.status,
            "cause": trial.cause,
            **{key: getattr(trial.scores, key, None) for key in SCORES},
            "ndcg": trial.scores.ndcg if trial.scores and gold.question.is_ordered else None,
            "sparql": trial.sparql or None,
            "answer": trial.answer or None,
            "error": trial.detail or None,
            "gold_error": gold.problem or None,
            "marks": judged and judged.marks,
            "session": session and str(session),
        }

    return list(map(entry, evaluation.trials_of(condition)))
