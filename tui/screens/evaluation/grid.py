"""Questions against conditions, with what each condition fixed and broke."""

from collections import Counter
from collections.abc import Iterator

from textual.content import Content

from triplescope.agent.evaluation.changes import Change, Standing, between_conditions, standings
from triplescope.grounding.common.text import one_line
from triplescope.tui.screens.evaluation.view import Box, View
from triplescope.workspace.rows import Row, Span, column

_CELL = 13
_NARROWEST_QUESTION = 24


class GridBox(Box):
    def __init__(self, view: View) -> None:
        super().__init__("grid", self._grid_rows, pans=True)
        self._view = view

    def _grid_rows(self, width: int) -> Iterator[Row]:
        evaluation = self._view.evaluation
        scores = {name: standings(evaluation, name) for name in evaluation.setups}
        changes = {(one.condition, one.id): one for one in between_conditions(evaluation)}
        room = max(width - (_CELL + 1) * len(scores), _NARROWEST_QUESTION)

        def row(question: Span, cells: list[Span], key: str = "", hint: str = "") -> Row:
            spans = (span for cell in cells for span in (Span(" "), *column(cell, _CELL)))
            return Row([*column(question, room), *spans], key=key, hint=hint)

        self.list.header = row(Span(""), [Span(one_line(name), "title") for name in scores])
        counts = Counter((one.condition, one.is_fix) for one in changes.values())
        said = (
            f"{name} fixed {counts[name, True]}, broke {counts[name, False]}" for name in list(scores)[1:]
        )
        self.border_subtitle = Content(one_line(" · ".join(said)))
        changed = {name for _, name in changes}
        for name, gold in sorted(evaluation.golds.items(), key=lambda entry: entry[0] not in changed):
            cells = [
                _cell(by_question.get(name), changes.get((condition, name)))
                for condition, by_question in scores.items()
            ]
            text = one_line(gold.question.text, 500)
            yield row(Span(text), cells, name, text)


def _cell(standing: Standing | None, change: Change | None) -> Span:
    if standing is None:
        return Span("·", "muted", is_cell=True)
    mark, role = (
        ("✓", "success")
        if standing.accuracy == 1
        else ("~", "warning")
        if standing.row_f1
        else ("✗", "error")
    )
    word = "" if change is None else " fixed" if change.is_fix else " broke"
    return Span(f"{mark} {standing.row_f1:.2f}{word}", "error" if word == " broke" else role, is_cell=True)
