"""What the results screen shows, and where in it the user is. It outlives the screen, for a replay."""

from collections.abc import Callable, Iterable
from functools import cached_property
from statistics import fmean

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from triplescope.agent.evaluation.grades import CORRECT, UNSCORED
from triplescope.agent.evaluation.records import Gold, Trial
from triplescope.agent.evaluation.report import Figures, report_of
from triplescope.agent.evaluation.store import Evaluation
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.rows import Row, width_of


def key_of(trial: Trial) -> str:
    return f"trial {trial.run} {trial.id}"


class View:
    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.report = report_of(evaluation)
        self.condition = next(iter(evaluation.setups), "")
        self.pane = "failures"
        self.folded = {CORRECT, UNSCORED} if self.causes().keys() - {CORRECT, UNSCORED} else set()
        self.trial: Trial | None = next((trials[0] for trials in self.causes().values()), None)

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
        """The commonest failure first, and what did not fail last."""
        groups: dict[str, list[Trial]] = {}
        for trial in self.evaluation.trials_of(self.condition):
            groups.setdefault(trial.cause, []).append(trial)
        last = {UNSCORED: 1, CORRECT: 2}
        return dict(sorted(groups.items(), key=lambda group: (last.get(group[0], 0), -len(group[1]))))

    def choose_condition(self, name: str) -> None:
        """The question stays, so that one can see how each condition did on it."""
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


BOXES = ("scores", "failures", "measures", "gold", "ours")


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
