"""The commands that evaluate an agent, `eval` and `results`, with their progress bar and tables."""

import shlex
import shutil
import sys
import textwrap
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path

import msgspec
from rich.cells import cell_len

from triplescope.agent.answers.outcome import is_empty
from triplescope.agent.evaluation import changes
from triplescope.agent.evaluation import tables as wording
from triplescope.agent.evaluation.changes import Change
from triplescope.agent.evaluation.grades import CAUSES
from triplescope.agent.evaluation.report import SCORES, Report, report_of
from triplescope.agent.evaluation.store import Evaluation, Trial, read
from triplescope.cli.arguments import opened
from triplescope.cli.options import (
    CONDITION_HELP,
    agent_options,
    count,
    json_option,
    source_option,
    theme_option,
)
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.common.text import counted, one_line
from triplescope.workspace.evaluation import EvaluationRequest, evaluate, is_settled, latest_folder
from triplescope.workspace.formatting import ending_text
from triplescope.workspace.home import Home

_BAR = 20


def eval_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "questions",
        metavar="QUESTIONS",
        help="TEXT2SPARQL YAML, Spider4SPARQL JSON or CSV, QALD JSON, TogoMCP's YAML, "
        "a CSV of question and query, a session, or a folder of these",
    )
    source_option(parser)
    parser.add_argument(
        "--predictions",
        action="append",
        default=[],
        metavar="FILE",
        help='score these JSON Lines of {"id", "sparql"} instead of running the agent; repeatable',
    )
    parser.add_argument(
        "-c",
        "--condition",
        action="append",
        default=[],
        dest="conditions",
        metavar="NAME",
        help=f"{CONDITION_HELP}; repeat it, or use commas, to compare with the first",
    )
    parser.add_argument("--repeats", type=count, default=1, metavar="N", help="run each question N times")
    agent_options(parser)
    which = parser.add_argument_group("which questions")
    which.add_argument(
        "--id", action="append", default=[], dest="ids", metavar="ID", help="only this; repeatable"
    )
    which.add_argument("--sample", type=count, metavar="N", help="only N, drawn at random")
    which.add_argument("--seed", type=int, default=0, metavar="N", help="for the sample (default: 0)")
    which.add_argument("--kg", metavar="NAME", help="only those whose kg_name is this")
    which.add_argument("--language", default="en", metavar="TAG", help="default: en")
    judge = parser.add_argument_group("the judge")
    judge.add_argument("--judge", action="store_true", help="have a model mark the answers, against no_tools")
    judge.add_argument("--judge-base-url", metavar="URL", help="default: the agent's server")
    judge.add_argument("--judge-model", metavar="M", help="default: the agent's, or that server's first")
    judge.add_argument("--judge-profile", metavar="NAME", help="a model profile from the settings")
    judge.add_argument("--judge-repeats", type=count, default=5, metavar="N", help="default: 5")
    gate = parser.add_argument_group("as a CI step")
    gate.add_argument("--fail-under", type=_score, metavar="ROW_F1", help="exit 1 if a condition scores less")
    gate.add_argument(
        "--baseline", type=Path, metavar="DIR", help="exit 1 if a question got worse than there"
    )
    output = parser.add_argument_group("output")
    where = output.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="DIR", help="save here; what the folder already has is not run again")
    where.add_argument("--new", action="store_true", help="start anew instead of resuming")
    json_option(output)


def _score(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError("give a number from 0 to 1")
    return float(text)


async def run_eval(arguments: Namespace, home: Home) -> int:
    request = EvaluationRequest(**{f.name: getattr(arguments, f.name) for f in fields(EvaluationRequest)})
    progress, baseline = ProgressBar(), read(arguments.baseline) if arguments.baseline else None
    async with opened(arguments, home) as workspace:
        try:
            evaluation = await evaluate(workspace, request, progress, progress.say)
        finally:
            progress.clear()
    shown = evaluation.by_mode()
    report = report_of(shown)
    since, new = changes.against_baseline(evaluation, baseline) if baseline else ([], [])
    print_report(shown, report, as_json=arguments.json, since=since if baseline else None)
    warn(f"For charts and failures: triplescope results {shlex.quote(str(evaluation.folder))}")
    if not is_settled(evaluation):
        return Exit.FAILED
    if new:
        warn(f"The baseline has no score for {counted(len(new), 'question')}: {one_line(', '.join(new))}")
    failures = [f"Worse than the baseline: {change}" for change in since if not change.is_fix]
    failures += _under(report, arguments.fail_under) if arguments.fail_under is not None else []
    if failures:
        warn("\n".join(failures))
        return Exit.PROBLEM
    trials = [trial for name in evaluation.setups for trial in evaluation.trials_of(name)]
    marks = (evaluation.judged[trial.key].marks for trial in trials if trial.key in evaluation.judged)
    return Exit.DONE if any(trial.scores for trial in trials) or any(marks) else Exit.PROBLEM


def _under(report: Report, least: float) -> list[str]:
    return [
        f"{one_line(one.name)} has a row F1 of {wording.figure(one.row_f1)}, under {least:g}."
        for one in report.conditions
        if one.row_f1 is None or round(one.row_f1, 9) < least
    ]


def results_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR", help="one that eval wrote (default: the last)")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--print", action="store_true", help="print the tables")
    json_option(how)
    theme_option(parser)


def run_results(arguments: Namespace, home: Home) -> int:
    evaluation = read(Path(arguments.folder) if arguments.folder else latest_folder(home))
    if arguments.print or arguments.json:
        shown = evaluation.by_mode()
        print_report(shown, report_of(shown), as_json=arguments.json)
        return Exit.DONE

    from triplescope.cli.app import show_results  # Defers Textual.

    return show_results(evaluation, home, arguments.theme)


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
            outcome = CAUSES[trial.cause]
            if trial.status == "answered" and not trial.scores:
                is_nothing = is_empty(trial.sparql, trial.result)
                outcome = ending_text(trial.status, found_nothing=is_nothing, warnings=trial.warnings)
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
        wait = f"{left / 60:.0f} min" if left > 90 else f"{left:.0f} s"
        rest = f", about {wait} left" if left > 2 else ""
        line = f"{self._what} {'█' * filled}{'░' * (_BAR - filled)} {self._done}/{self._total}{rest}"
        print(one_line(line, shutil.get_terminal_size().columns - 1), end="", file=sys.stderr, flush=True)


def print_report(
    evaluation: Evaluation, report: Report, *, as_json: bool, since: list[Change] | None = None
) -> None:
    """Prints the figures, with notes on standard error. `since` is what changed from a baseline."""
    between = changes.between_conditions(evaluation)
    if as_json:
        listed = {"changes": between} | ({} if since is None else {"baseline_changes": since})
        print_json(
            _document(evaluation, report) | {key: list(map(_change, found)) for key, found in listed.items()}
        )
    else:
        _print_tables(report)
        for title, found in (("Against the first condition", between), ("Against the baseline", since)):
            print_lines(["", title, *(f"  {change}" for change in found)] if found else [])
    sys.stdout.flush()
    for note in wording.notes(evaluation):
        warn(note)


def _change(change: Change) -> dict[str, object]:
    scores = {"before": change.before._asdict(), "after": change.after._asdict()}
    return change._asdict() | scores | {"change": "fixed" if change.is_fix else "broke"}


def _print_tables(report: Report) -> None:
    tool_use = [table for table in map(wording.tool_use, report.conditions) if table.rows]
    for number, table in enumerate([*wording.tables(report), *tool_use]):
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
    """What `--json` prints. Its top-level scores and `questions` are those of the first condition."""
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
            "warnings": trial.warnings,
            "error": trial.detail or None,
            "gold_error": gold.problem or None,
            "marks": judged and judged.marks,
            "session": session and str(session),
        }

    return list(map(entry, evaluation.trials_of(condition)))
