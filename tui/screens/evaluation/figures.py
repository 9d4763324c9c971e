"""The rows of the charts, the failures and the tables."""

from collections.abc import Iterator

from rich.cells import cell_len

from triplescope.agent.evaluation import tables as wording
from triplescope.agent.evaluation.grades import CAUSES, CORRECT, UNSCORED
from triplescope.agent.evaluation.report import Figures
from triplescope.agent.evaluation.store import CRITERIA, Trial
from triplescope.grounding.common.text import counted, one_line
from triplescope.tui.screens.evaluation.view import View, key_of
from triplescope.workspace.rows import Row, Span, column, message

_SCORE_ROLES = {"row_f1": "accent", "set_f1": "property", "accuracy": "success"}
_CAUSE_ROLES = {CORRECT: "success", UNSCORED: "warning"}
_LABEL = 9
_CAUSE_BAR = 8
_FULL_MARKS = 5 * len(CRITERIA)


def bar(share: float, room: int, role: str) -> list[Span]:
    filled = max(round(min(share, 1) * room), share > 0)
    return [Span("━" * filled, role), Span("─" * (room - filled), "border")]


def score_rows(view: View, width: int) -> Iterator[Row]:
    if not view.report.conditions:
        yield from message("This evaluation has no run yet.", width)
    figure_width = 12 if any(figures.runs > 1 for figures in view.report.conditions) else 5
    for figures in view.report.conditions:
        is_chosen = figures.name == view.condition
        marker = Span("● " if is_chosen else "○ ", "accent" if is_chosen else "muted")
        yield Row(
            [marker, Span(one_line(figures.name), "title", shrinks=True)],
            [Span(one_line(figures.model or figures.description), "muted", shrinks=True)],
            key=figures.name,
            hint=figures.description,
        )
        for label, share, text, role in _bars(figures):
            room = max(width - _LABEL - figure_width - 4, 4)
            yield Row(
                [*column(Span(label, "muted"), _LABEL), *bar(share, room, role)],
                column(Span(text, "number"), figure_width, right=True),
                indent=2,
            )


def _bars(figures: Figures) -> Iterator[tuple[str, float, str, str]]:
    for key, label in wording.SCORE_NAMES.items() if figures.scored else ():
        yield label, getattr(figures, key), wording.score_text(figures, key), _SCORE_ROLES[key]
    if judged := figures.judged:
        yield "Judge/20", judged.total / _FULL_MARKS, f"{judged.total:.1f}", "class"


def failure_rows(view: View, width: int) -> Iterator[Row]:
    causes = view.causes()
    if not causes:
        yield from message("No run of this condition has finished.", width)
    total = sum(map(len, causes.values()))
    id_width = min(max((cell_len(t.id) for trials in causes.values() for t in trials), default=0), 12)
    for cause, trials in causes.items():
        role, is_open = _CAUSE_ROLES.get(cause, "error"), cause not in view.folded
        yield Row(
            [Span(one_line(CAUSES.get(cause, cause)), "title", shrinks=True)],
            [*bar(len(trials) / total, _CAUSE_BAR, role), Span(f"{len(trials):>5}", role)],
            key=cause,
            fold=is_open,
            hint=f"{len(trials)} of {counted(total, 'run')}",
        )
        yield from (_trial_row(view, trial, id_width) for trial in trials if is_open)


def _trial_row(view: View, trial: Trial, id_width: int) -> Row:
    text, marks = view.evaluation.golds[trial.id].question.text, view.judged_total(trial)
    run = f"run {trial.run} " if view.figures and view.figures.runs > 1 else ""
    return Row(
        [
            *column(Span(one_line(trial.id), "muted"), id_width, right=True),
            Span(" " + one_line(text), shrinks=True),
        ],
        [Span(run, "muted"), Span(f"{trial.scores.row_f1:.2f}" if trial.scores else marks, "number")],
        key=key_of(trial),
        indent=2,
        hint=text,
    )


def measure_rows(view: View, width: int) -> Iterator[Row]:
    tables = wording.tables(view.report)
    if view.figures and (use := wording.tool_use(view.figures)).rows:
        tables.insert(0, use)
    for note in wording.notes(view.evaluation):
        yield from (*message(note, width, "warning"), Row())
    for table in tables:
        yield from _table_rows(table)
        yield Row()
    yield from message(wording.LEGEND, width)


def _table_rows(table: wording.FigureTable) -> Iterator[Row]:
    widths = [max(map(cell_len, cells)) for cells in zip(table.header, *table.rows, strict=True)]

    def line(cells: list[str], role: str) -> list[Span]:
        spans = column(Span(cells[0]), widths[0])
        for cell, width in zip(cells[1:], widths[1:], strict=True):
            span = Span(cell, "accent" if cell.startswith("│") else role, is_cell=bool(cell))
            spans += [Span("  "), *column(span, width, right=True)]
        return spans

    yield Row([Span(table.title, "title")], key=table.title)
    yield Row(line(table.header, "muted"))
    yield from (Row(line(cells, "number"), key=f"{table.title} {n}") for n, cells in enumerate(table.rows))
