"""The state of the results screen, and its boxes. The state outlives the screen during a replay."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from triplescope.agent.evaluation.grades import CAUSES, CORRECT, UNSCORED
from triplescope.agent.evaluation.report import Figures, report_of
from triplescope.agent.evaluation.scores import values_of
from triplescope.agent.evaluation.store import Evaluation, Gold, Trial
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.results.rows import Arrangement
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.tui.widgets.results_table import TableRows
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.comparison import Expected
from triplescope.workspace.rows import Row, Span, message, sparql_spans, width_of, wrapped


def key_of(trial: Trial) -> str:
    return f"trial {trial.run} {trial.id}"


class View:
    def __init__(self, evaluation: Evaluation) -> None:
        self._saved, self.evaluation = evaluation, evaluation.by_mode()
        self.report = report_of(self.evaluation)
        self.condition = next(iter(self.evaluation.setups), "")
        self.pane, self.progress = "failures", ""
        self.upper = "grid" if len(self.evaluation.setups) > 1 else "measures"
        """Which of the two boxes that share a place is shown."""
        self.folded = {CORRECT, UNSCORED} if self.causes().keys() - {CORRECT, UNSCORED} else set()
        self.trial: Trial | None = next((trials[0] for trials in self.causes().values()), None)

    def renew(self, progress: str) -> None:
        """Takes in the evaluation's new trials. `progress` is empty once it has ended."""
        self.evaluation = self._saved.by_mode()
        if self.condition not in self.evaluation.setups:
            self.condition, self.trial = next(iter(self.evaluation.setups), ""), None
        self.report, self.progress = report_of(self.evaluation), progress
        self.trial = self.trial or next(iter(self.evaluation.trials_of(self.condition)), None)
        vars(self).pop("prefixes", None)

    @property
    def expected(self) -> Expected:
        gold, scores = self.gold, self.trial.scores if self.trial else None
        assert gold is not None
        sparql = with_declarations(
            gold.question.sparql, Prefixes(gold.question.prefixes | self.evaluation.prefixes)
        )
        return Expected(sparql, gold.result, self.evaluation.labels, not scores or bool(scores.accuracy))

    def point_at(self, question: str, column: int) -> bool:
        """Chooses a cell of the grid, and of its repeats the worst. Says whether that is a change."""
        before, condition = self.trial, list(self.evaluation.setups)[column]
        repeats = (trial for trial in self.evaluation.trials_of(condition) if trial.id == question)
        if trial := min(repeats, key=lambda trial: trial.scores.row_f1 if trial.scores else 1, default=None):
            self.trial, self.condition = trial, condition
            self.folded.discard(trial.cause)
        return self.trial is not before

    @cached_property
    def prefixes(self) -> Prefixes:
        return Prefixes(self.evaluation.prefixes)

    @property
    def figures(self) -> Figures | None:
        return next((figures for figures in self.report.conditions if figures.name == self.condition), None)

    @property
    def gold(self) -> Gold | None:
        return self.evaluation.golds[self.trial.id] if self.trial else None

    def judged_total(self, trial: Trial) -> str:
        judged = self.evaluation.judged.get(trial.key)
        return f"{fmean(map(sum, judged.marks)):.1f}" if judged and judged.marks else ""

    def causes(self) -> dict[str, list[Trial]]:
        """The causes of failure, the commonest first, and then the trials that did not fail."""
        groups: dict[str, list[Trial]] = {}
        for trial in self.evaluation.trials_of(self.condition):
            groups.setdefault(trial.cause, []).append(trial)
        last = {UNSCORED: 1, CORRECT: 2}
        return dict(sorted(groups.items(), key=lambda group: (last.get(group[0], 0), -len(group[1]))))

    def choose_condition(self, name: str) -> None:
        """Shows another condition's trial of the same question."""
        self.condition, trials = name, self.evaluation.trials_of(name)
        same = (trial for trial in trials if self.trial and key_of(trial) == key_of(self.trial))
        self.trial = next(same, next(iter(trials), None))
        if self.trial:
            self.folded.discard(self.trial.cause)

    def moves_to(self, key: str) -> bool:
        """Chooses the trial of that key, or a cause's first, and says whether it is another than before."""
        before, trials = self.trial, self.evaluation.trials_of(self.condition)
        self.trial = next((trial for trial in trials if key in (key_of(trial), trial.cause)), before)
        return self.trial is not before


BOXES = ("scores", "failures", "measures", "gold", "ours", "grid")


class Box(Widget):
    DEFAULT_CSS = """
    Box {
        layout: vertical;
        height: 1fr;
        padding: 0 0 0 1;
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-title-style: bold;
        border-subtitle-color: $text-muted;
    }
    Box:focus-within { border: round $border; border-title-color: $border; }
    """

    def __init__(self, name: str, build: Callable[[int], Iterable[Row]], *, pans: bool = False) -> None:
        """If it `pans`, rows that are too wide scroll sideways."""
        super().__init__(id=name)
        self._rows, self._pans = build, pans
        self.list = TermList(self._built)
        self.border_title = Content(f"{BOXES.index(name) + 1} {name.title()}")

    def compose(self) -> ComposeResult:
        yield self.list

    def _built(self, width: int) -> list[Row]:
        rows = list(self._rows(width))
        if self._pans:
            self.list.min_width = max((width_of(row.spans) for row in rows), default=0)
        return rows


_LINES_OF_WORDS = 6


class Answer(NamedTuple):
    result: Result | None = None
    other: Result | None = None
    sparql: str = ""
    words: str = ""
    problem: str = ""


def unmatched(result: Result, other: Result) -> set[int]:
    """The places of the rows that no row of `other` matches, each of its rows serving once."""
    left, places = Counter(frozenset(values_of(row)) for row in other.rows), set()
    for place, row in enumerate(result.rows):
        left[values := frozenset(values_of(row))] -= 1
        if left[values] < 0:
            places.add(place)
    return places


class AnswerBox(Box):
    DEFAULT_CSS = """
    AnswerBox { width: 1fr; }
    AnswerBox .rows { max-height: 60%; }
    AnswerBox .query { height: 1fr; border-top: solid $border-blurred; }
    """

    def __init__(self, view: View, name: str) -> None:
        super().__init__(name, self._result_rows)
        self._view, self._is_gold = view, name == "gold"
        self.text = TermList(self._query_rows)

    def compose(self) -> ComposeResult:
        yield Vertical(self.list, classes="rows")
        yield Vertical(self.text, classes="query")

    def show(self) -> None:
        # Both sides are split at the same line, and few rows leave the room to the queries.
        gold, results = self._view.gold, (self._shown.result, self._shown.other)
        lines = max(len(result.rows) + 2 if result else _LINES_OF_WORDS for result in results)
        self.query_one(".rows").styles.height = lines if gold and gold.result else "60%"
        self.list.rebuild(cursor_key="")
        self.text.rebuild(cursor_key="")

    @property
    def _shown(self) -> Answer:
        trial, gold = self._view.trial, self._view.gold
        if trial is None or gold is None:
            return Answer()
        if self._is_gold:
            problem = "" if gold.question.reference and not gold.question.sparql else gold.problem
            return Answer(gold.result, trial.result, gold.question.sparql, gold.question.reference, problem)
        is_answer = trial.status in ("answered", "predicted")
        problem = trial.detail or ("" if trial.result or trial.answer else CAUSES.get(trial.cause, ""))
        problem += " This is its best query so far, not an answer." if trial.sparql and not is_answer else ""
        problem = " ".join([problem, *(f"Warning: {warning}" for warning in trial.warnings)])
        return Answer(trial.result, gold.result, trial.sparql, trial.answer, problem.strip())

    def _result_rows(self, width: int) -> Sequence[Row]:
        result, other, _, words, problem = self._shown
        self.list.header, self.list.min_width = None, 0
        self.border_subtitle = Content(result.size if result else "")
        if result is None:
            return message(problem, width, "warning") if problem else message(words, width, "text")
        if not result.rows:
            return message(result.size if result.kind == "boolean" else "No rows.", width, "text")
        # A copy that was cut short cannot show which rows the other side lacks.
        odd = unmatched(result, other) if other and not other.omitted else set()
        if odd:
            said = f"{len(odd):,} missing from ours" if self._is_gold else f"{len(odd):,} not in the gold"
            self.border_subtitle = Content(f"{result.size} · {said}")
        table = TableRows(result, Arrangement(), self._view.prefixes, self._view.evaluation.labels, width - 2)
        mark = Span("− " if self._is_gold else "+ ", "error")
        self.list.header, self.list.min_width = _marked(table.header, Span("  ")), table.width + 2
        return [_marked(table[n], mark if n in odd else Span("  ")) for n in range(len(table))]

    def _query_rows(self, width: int) -> Sequence[Row]:
        result, _, sparql, words, problem = self._shown
        above = [(problem, "warning")] if result else []
        above += [(words, "text")] if result or problem else []
        rows = [row for text, role in above if text for row in message(text, width, role)]
        # Prefixed names are coloured and live without their declarations, which would fill the room.
        spans = _after(list(sparql_spans(sparql, self._view.prefixes)), _prologue_length(sparql))
        return rows + wrapped(map(self._shortened, spans), width, key="query")

    def _shortened(self, span: Span) -> Span:
        if span.term and span.text.startswith("<") and self._view.prefixes.split(span.term.value):
            return span._replace(text=self._view.prefixes.shorten(span.term.value))
        return span


def _marked(row: Row, mark: Span) -> Row:
    return replace(row, spans=[mark, *row.spans])


def _prologue_length(sparql: str) -> int:
    tokens, place = code_tokens(sparql), 0
    while place + 3 < len(tokens) and tokens[place].keyword == "PREFIX":
        place += 3
    return tokens[place].start if place else 0


def _after(spans: list[Span], characters: int) -> list[Span]:
    while spans and characters > 0:
        characters -= len(spans.pop(0).text)
    return spans
