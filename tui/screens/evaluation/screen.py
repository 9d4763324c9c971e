"""Charts, failures by cause, and the gold rows beside ours."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen

from triplescope.agent.evaluation.grades import CAUSES
from triplescope.agent.evaluation.tables import unscored
from triplescope.grounding.common.text import counted, one_line
from triplescope.tui.bars import status_row
from triplescope.tui.dialogs.base import HELP_KEY
from triplescope.tui.keys import ACTIONS
from triplescope.tui.screens.evaluation import figures
from triplescope.tui.screens.evaluation.grid import GridBox
from triplescope.tui.screens.evaluation.view import BOXES, AnswerBox, Box, View, key_of
from triplescope.tui.widgets.paint import Bar, look
from triplescope.tui.widgets.term_list import TermList
from triplescope.workspace.comparison import Expected
from triplescope.workspace.rows import Row, Span, width_of, wrapped

_ALL_PANES_FROM = (120, 30)
_QUESTION_LINES = 3
_ANSWERS = ("gold", "ours")
_SHARED_KEYS = {
    "next_pane": "next_pane(1)",
    "previous_pane": "next_pane(-1)",
    "maximise": "maximise",
    "copy": "copy",
}


class ResultsScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    ResultsScreen #boxes { height: 1fr; }
    ResultsScreen #overview { width: 38%; }
    ResultsScreen #details { width: 1fr; }
    ResultsScreen #scores { max-height: 50%; }
    ResultsScreen #measures, ResultsScreen #grid { height: 2fr; }
    ResultsScreen #question { height: 3fr; }
    ResultsScreen #asked, ResultsScreen #verdict { padding: 0 2; }
    ResultsScreen.-one-box #overview { width: 1fr; }
    ResultsScreen.-one-box #scores { max-height: 100%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(ACTIONS[name].keys, action, show=False, id=name) for name, action in _SHARED_KEYS.items()),
        *(
            Binding(str(number), f"go_to('{name}')", "Go to that box", show=False)
            for number, name in enumerate(BOXES, start=1)
        ),
        Binding("r", "replay", "Replay this run", show=False),
        Binding("right_square_bracket", "next_condition(1)", "Go to the next condition", show=False),
        Binding("left_square_bracket", "next_condition(-1)", "Go to the condition before", show=False),
        Binding("q,escape", "leave", "Close the results", show=False),
        Binding("x", "stop", "Stop the evaluation", show=False),
        HELP_KEY,
    ]

    def __init__(
        self,
        view: View,
        open_replay: Callable[[Path, Expected], None],
        stop: Callable[[], None] | None = None,
    ) -> None:
        """`stop` is given in the workbench, where the evaluation may still be running."""
        super().__init__()
        self._stop = stop
        self._view, self._open_replay, self._is_maximised = view, open_replay, False
        self._answers = [AnswerBox(view, name) for name in _ANSWERS]
        self._asked = TermList(self._asked_rows)
        self._asked.can_focus = False
        self.boxes: dict[str, Box] = {
            "scores": Box("scores", partial(figures.score_rows, view)),
            "failures": Box("failures", partial(figures.failure_rows, view)),
            "measures": Box("measures", partial(figures.measure_rows, view), pans=True),
            **dict(zip(_ANSWERS, self._answers, strict=True)),
            "grid": GridBox(view),
        }

    def compose(self) -> ComposeResult:
        yield Bar(self._title_row, id="title")
        with Horizontal(id="boxes"):
            yield Vertical(self.boxes["scores"], self.boxes["failures"], id="overview")
            with Vertical(id="details"):
                yield from (self.boxes["measures"], self.boxes["grid"])
                with Vertical(id="question"):
                    yield Vertical(self._asked, id="asked")
                    yield Bar(self._verdict_row, id="verdict")
                    yield Horizontal(*self._answers)
        yield Bar(self._status_row, id="status")
        yield Bar(self._keys_row, id="keys")

    def on_mount(self) -> None:
        self.boxes["failures"].list.rests_cursor = True
        self._show_condition()
        self.action_go_to(self._view.pane)

    def show(self) -> None:
        """Draws what has come since, and leaves the cursors where they are."""
        for name in ("scores", "failures", "measures", "grid"):
            self.boxes[name].list.rebuild()
        self._show_trial()
        self._arrange()

    def action_leave(self) -> None:
        if not self._stop:
            self.app.exit()
        elif self.is_active:
            self.app.pop_screen()

    def action_stop(self) -> None:
        if self._stop:
            self._stop()

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._view.pane = next(name for name, box in self.boxes.items() if box in event.widget.ancestors)
        self._refresh_bars()

    def on_term_list_moved(self) -> None:
        view, row = self._view, self._list.row if self._list else None
        if row and view.pane == "scores" and row.key != view.condition:
            view.choose_condition(row.key)
            self._show_condition()
        elif row and view.pane == "failures" and view.moves_to(row.key):
            self._show_trial()
        elif row and self._list and view.pane == "grid" and view.point_at(row.key, self._list.column):
            self._show_condition()
        self._refresh_bars()

    def on_term_list_flipped(self, message: TermList.Flipped) -> None:
        if message.row.fold is not None:
            self._view.folded ^= {message.row.key}
            self.boxes["failures"].list.rebuild()

    def on_term_list_chosen(self) -> None:
        trial = self._view.trial
        if self._view.pane == "scores":
            self.action_go_to("failures")
        elif self._view.pane == "failures" and trial and not trial.session:
            self.action_go_to("gold")
        elif self._view.pane != "measures":
            self.action_replay()

    def action_go_to(self, name: str) -> None:
        self._view.pane = name
        self._arrange()
        self.set_focus(self.boxes[name].list)
        if name == "grid":
            self.boxes[name].list.rebuild()

    def action_next_pane(self, step: int) -> None:
        lists = [(name, term_list) for name, box in self.boxes.items() for term_list in box.query(TermList)]
        place = next((place for place, (_, term_list) in enumerate(lists) if term_list is self.focused), 0)
        self._view.pane, wanted = lists[(place + step) % len(lists)]
        self._arrange()
        self.set_focus(wanted)

    def action_maximise(self) -> None:
        self._is_maximised = not self._is_maximised
        self._arrange()

    def action_next_condition(self, step: int) -> None:
        if names := list(self._view.evaluation.setups):
            self._view.choose_condition(names[(names.index(self._view.condition) + step) % len(names)])
            self._show_condition()

    def action_replay(self) -> None:
        trial = self._view.trial
        if session := trial and self._view.evaluation.session_of(trial):
            self._open_replay(session, self._view.expected)
        elif trial:
            self.notify("This query was given, so it has no run to replay.", markup=False)

    def action_copy(self) -> None:
        if self._list and self._list.term:
            self.app.copy_to_clipboard(self._list.term.value)
            self.notify(f"Copied {one_line(self._list.term.value, 80)}", markup=False)

    @property
    def _list(self) -> TermList | None:
        return self.focused if isinstance(self.focused, TermList) else None

    @property
    def _has_tabs(self) -> bool:
        return self._is_maximised or any(a < b for a, b in zip(self.app.size, _ALL_PANES_FROM, strict=True))

    def _arrange(self) -> None:
        pane = "question" if self._view.pane in _ANSWERS else self._view.pane
        shown = {pane, "overview" if pane in ("scores", "failures") else "details"}
        self._view.upper = pane if pane in ("measures", "grid") else self._view.upper
        if not self._has_tabs:
            shown = {"overview", "details", "scores", "failures", "question", self._view.upper}
        for name in ("overview", "details", "scores", "failures", "measures", "grid", "question"):
            self.query_one(f"#{name}").display = name in shown
        scores = self.boxes["scores"]
        scores.styles.height = "1fr" if self._has_tabs else len(scores.list.rows) + 2
        self.set_class(self._has_tabs, "-one-box")
        self._refresh_bars()

    def _show_condition(self) -> None:
        view = self._view
        self.boxes["scores"].list.rebuild(cursor_key=view.condition)
        self.boxes["failures"].list.rebuild(cursor_key=key_of(view.trial) if view.trial else "")
        self.boxes["failures"].border_subtitle = Content(one_line(view.condition, 30))
        self.boxes["measures"].list.rebuild()
        self._show_trial()

    def _show_trial(self) -> None:
        self._asked.rebuild(cursor_key="")
        for side in self._answers:
            side.show()
        self._refresh_bars()

    def _refresh_bars(self) -> None:
        self.query(Bar).refresh()

    def _title_row(self, width: int) -> Row:
        evaluation = self._view.evaluation
        name = Span(one_line(evaluation.header.benchmark), shrinks=True)
        running = Span(self._view.progress and f"  ● {self._view.progress}", "warning")
        if not self._has_tabs:
            size = Span(counted(len(evaluation.golds), "question"), "muted")
            left_out = len(unscored(evaluation))
            warning = Span(f", {left_out} not scored" if left_out else "", "warning")
            return Row(
                [Span("Triplescope", "key"), Span("  Evaluation of ", "muted"), name, running],
                [size, warning],
            )
        tabs = [
            Span(f" {box.title()} ", "tab" if box == self._view.pane else "muted", action=f"go_to('{box}')")
            for box in BOXES
        ]
        return Row(tabs, [running if self._view.progress else name])

    def _asked_rows(self, width: int) -> list[Row]:
        gold = self._view.gold
        rows = wrapped([Span("? ", "key"), Span(gold.question.text, "title")], width) if gold else []
        self.query_one("#asked").styles.height = min(len(rows), _QUESTION_LINES)
        return rows

    def _verdict_row(self, width: int) -> Row:
        if (trial := self._view.trial) is None:
            return Row()
        scores, is_right = trial.scores, bool(trial.scores and trial.scores.accuracy)
        role = "success" if is_right else "error" if scores else "muted"
        cause = f"{'✓' if is_right else '✗' if scores else '·'} {CAUSES.get(trial.cause, trial.cause)}"
        told = f"row F1 {scores.row_f1:.2f} · set F1 {scores.set_f1:.2f} · " if scores else ""
        told += f"judge {total} · " if (total := self._view.judged_total(trial)) else ""
        return Row(
            [Span(one_line(cause), role, shrinks=True)],
            [Span(one_line(told + trial.condition), "muted", shrinks=True)],
        )

    def _status_row(self, width: int) -> Row:
        current = self._list
        return status_row(
            current.term if current else None,
            current.row.hint if current and current.row else "",
            self._view.prefixes,
            width,
        )

    def _keys_row(self, width: int) -> Row:
        keymap, trial = look(self).keymap, self._view.trial

        def spans(*keys: tuple[str, str, str] | None) -> list[Span]:
            return [
                span
                for key, label, action in filter(None, keys)
                for span in (Span("  "), Span(key, "key", action=action), Span(f" {label}", action=action))
            ][1:]

        here = spans(
            ("x", "Stop", "stop") if self._view.progress else None,
            ("r", "Replay", "replay") if trial and trial.session else None,
            None
            if self._has_tabs
            else ("3", "Measures", "go_to('measures')")
            if self._view.upper == "grid"
            else ("6", "Grid", "go_to('grid')"),
            ("[ ]", "Condition", "next_condition(1)") if len(self._view.evaluation.setups) > 1 else None,
            (keymap.shown("copy"), "Copy", "copy")
            if self._view.pane in _ANSWERS
            else ("4", "Gold and ours", "go_to('gold')"),
        )
        always = [
            (keymap.shown("maximise"), "Maximise", "maximise"),
            (keymap.shown("palette"), "Themes", "app.command_palette"),
            (keymap.shown("next_pane"), "Next", "next_pane(1)"),
            ("q", "Close" if self._stop else "Quit", "leave"),
        ]
        while always and width_of([*here, *spans(*always)]) + 2 > width:
            del always[0]
        return Row(here, spans(*always))
