"""A result as a table. Rows are made as they scroll into view, so its size does not matter."""

from collections.abc import Mapping, Sequence
from typing import overload

from rich.cells import cell_len

from grounding.prefixes import Prefixes
from grounding.results.result import Result
from grounding.terms import Term
from grounding.text import one_line
from tui.widgets.rows import Row, Span, column, term_span

_MEASURED_ROWS = 100
_COMFORTABLE_COLUMN = 16
_GAP = Span("  ")


class TableRows(Sequence[Row]):
    def __init__(self, result: Result, prefixes: Prefixes, labels: Mapping[str, str], width: int) -> None:
        self._result, self._prefixes, self._labels = result, prefixes, labels
        self._gutter = len(str(len(result.rows)))
        names = [one_line(name) for name in result.columns]
        sample = result.rows[:_MEASURED_ROWS]
        self._numeric = [
            any(row[i] for row in sample) and all(term.is_number for row in sample if (term := row[i]))
            for i in range(len(names))
        ]
        # The last rows count too: in a sorted result they hold the longest numbers.
        sample += result.rows[_MEASURED_ROWS:][-_MEASURED_ROWS:]
        wanted = [
            max(cell_len(text) for text in (name, *(self._cell(row[i]).text for row in sample)))
            for i, name in enumerate(names)
        ]
        self._widths = _shared(wanted, width - self._gutter - len(_GAP.text) * len(names))
        self.width = self._gutter + sum(self._widths) + len(_GAP.text) * len(names)
        self.header = Row(self._line("", [Span(name, "title") for name in names]))

    def __len__(self) -> int:
        return len(self._result.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self[i] for i in range(*index.indices(len(self)))]
        cells = [self._cell(term) for term in self._result.rows[index]]
        return Row(self._line(str(index + 1), cells), key=str(index))

    def _cell(self, term: Term | None) -> Span:
        return term_span(term, self._prefixes, self._labels) if term else Span("–", "border", is_cell=True)

    def _line(self, number: str, cells: list[Span]) -> list[Span]:
        spans = [Span(number.rjust(self._gutter), "muted")]
        for cell, width, numeric in zip(cells, self._widths, self._numeric, strict=True):
            spans += [_GAP, *column(cell, width, right=numeric)]
        return spans


def _shared(wanted: list[int], room: int) -> list[int]:
    """Narrow the widest columns to fit, but rather scroll sideways than make them unreadable."""
    cap = max([*wanted, 0])
    while cap > _COMFORTABLE_COLUMN and sum(min(width, cap) for width in wanted) > room:
        cap -= 1
    return [min(width, cap) for width in wanted]
