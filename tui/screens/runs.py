"""Views of several agent runs: the tree of their forks, and two runs side by side."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from triplescope.agent.debug.comparison import RunComparison
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.text import one_line
from triplescope.sessions import events as ev
from triplescope.tui.dialogs.base import Dialog
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.comparison import comparison_rows
from triplescope.workspace.formatting import change_text, ending_of
from triplescope.workspace.rows import Row, Span

_MAX_BRANCH = 30


class RunTree(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("D", "compare", "Compare this run with the current one", show=False),
        Binding("q,T", "close", show=False),
    ]

    def __init__(
        self, runs: Mapping[str, AgentRun], current: str, compare_with: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._runs, self._current, self._compare_with = runs, current, compare_with
        self._list = TermList(self._rows)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = "Runs and their forks"
            box.border_subtitle = "enter goes to it · D compares it with ● · esc closes"
            yield self._list

    def on_mount(self) -> None:
        self._list.rebuild(cursor_key=self._current)

    def _rows(self, width: int) -> list[Row]:
        children: dict[str | None, list[AgentRun]] = {}
        for run in self._runs.values():
            children.setdefault(run.fork.parent if run.fork else None, []).append(run)
        rows, waiting = [], [(run, "", "") for run in reversed(children.get(None, []))]
        while waiting:
            run, branch, under = waiting.pop()
            rows.append(self._row(run, branch[-_MAX_BRANCH:]))
            for place, child in enumerate(reversed(children.pop(run.name, []))):
                waiting.append((child, under + ("├─" if place else "└─"), under + ("│ " if place else "  ")))
        return rows

    def _row(self, run: AgentRun, branch: str) -> Row:
        what = run.started.question
        if run.fork:
            by_user = (event for event in run.events if event.run == run.name and ev.is_by_user(event))
            said = (
                event.headline if isinstance(event, ev.ToolFinished) else change_text(event)
                for event in by_user
            )
            what = f"at step {run.fork.step}: {next(filter(None, said), 'unchanged')}"
        end = ending_of(run)
        return Row(
            [
                Span("● " if run.name == self._current else "  ", "accent"),
                Span(branch, "muted"),
                Span(f"{one_line(run.name, 8)} ", "key"),
                Span(one_line(what), shrinks=True),
            ],
            [Span(f"{end}, {run.result.size}" if run.result else end, "muted")],
            run.name,
        )

    def on_term_list_chosen(self) -> None:
        self.dismiss(self._list.row.key if self._list.row else None)

    def action_compare(self) -> None:
        if (row := self._list.row) and len(self._runs) > 1:
            self._compare_with("" if row.key == self._current else row.key)


class ComparisonView(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,D", "close", show=False)]

    def __init__(self, comparison: RunComparison) -> None:
        super().__init__()
        self._comparison = comparison

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog wide") as box:
            box.border_title, box.border_subtitle = "Compare", "↓ more · esc closes"
            yield TermList(lambda width: list(comparison_rows(self._comparison, width)))
