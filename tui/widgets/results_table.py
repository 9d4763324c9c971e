"""A result as a table or a bar chart. Rows are made as they scroll into view, so its size does not matter."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import overload

from rich.cells import cell_len

from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import Term
from triplescope.grounding.results.rows import Arrangement, number_of
from triplescope.workspace.rows import Row, Span, column, term_span, width_of

_MEASURED_ROWS = 100
_COMFORTABLE_COLUMN = 16
_SHORTEST_ASIDE = 8
_GAP = Span("  ")


class _ResultRows(Sequence[Row]):
    def __init__(self, result: Result, prefixes: Prefixes, labels: Mapping[str, str]) -> None:
        self._result, self._prefixes, self._labels = result, prefixes, labels
        # The last rows count too: in a sorted result they hold the longest numbers.
        self._sample = (
            result.rows[:_MEASURED_ROWS] + result.rows[max(_MEASURED_ROWS, len(self) - _MEASURED_ROWS) :]
        )

    def __len__(self) -> int:
        return len(self._result.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self._row(i) for i in range(*index.indices(len(self)))]
        return self._row(index)

    @abstractmethod
    def _row(self, index: int) -> Row: ...

    def _cell(self, term: Term | None) -> Span:
        return term_span(term, self._prefixes, self._labels) if term else Span("–", "border", is_cell=True)


class TableRows(_ResultRows):
    def __init__(
        self, result: Result, how: Arrangement, prefixes: Prefixes, labels: Mapping[str, str], width: int
    ) -> None:
        super().__init__(result, prefixes, labels)
        self._gutter = len(str(len(result.rows)))
        names = [
            one_line(name) + ((" ↓" if how.descending else " ↑") if name == how.sort else "")
            for name in result.columns
        ]
        columns = [[row[place] for row in self._sample] for place in range(len(names))]
        self._numeric = [any(terms) and all(term.is_number for term in terms if term) for terms in columns]
        self._name_widths = [
            max(cell_len(text) for text in (name, *(self._cell(term).text for term in terms)))
            for name, terms in zip(names, columns, strict=True)
        ]
        room = width - self._gutter - len(_GAP.text) * len(names)
        self._widths = _shared(self._name_widths, room, _COMFORTABLE_COLUMN)
        # What room is left goes to the IRIs beside the labels.
        asides = [max((cell_len(self._aside(term)) for term in terms), default=0) for terms in columns]
        extras = _shared(asides, room - sum(self._widths), 0)
        self._widths = [
            own + (extra if extra >= _SHORTEST_ASIDE else 0)
            for own, extra in zip(self._widths, extras, strict=True)
        ]
        self.width = self._gutter + sum(self._widths) + len(_GAP.text) * len(names)
        self.header = Row(self._line("", [(Span(name, "title", is_cell=True), "") for name in names]))

    def _row(self, index: int) -> Row:
        cells = [(self._cell(term), self._aside(term)) for term in self._result.rows[index]]
        return Row(self._line(str(index + 1), cells), key=str(index))

    def _aside(self, term: Term | None) -> str:
        if not (term and term.is_iri and self._labels.get(term.value)):
            return ""
        short = self._prefixes.shorten(term.value)
        return " " + one_line(short if short != term.value else f"…/{local_name(short)}")

    def _line(self, number: str, cells: list[tuple[Span, str]]) -> list[Span]:
        spans = [Span(number.rjust(self._gutter), "muted")]
        for (cell, aside), width, own, numeric in zip(
            cells, self._widths, self._name_widths, self._numeric, strict=True
        ):
            if aside and width > own:
                spans += [_GAP, *column(cell, own), *column(Span(aside, "muted"), width - own)]
            else:
                spans += [_GAP, *column(cell, width, right=numeric)]
        return spans


class ChartRows(_ResultRows):
    def __init__(
        self,
        result: Result,
        places: tuple[int, int],
        prefixes: Prefixes,
        labels: Mapping[str, str],
        width: int,
    ) -> None:
        super().__init__(result, prefixes, labels)
        self._places = places
        name_width, self._figure_width = (
            max(width_of([self._cell(row[p])]) for row in self._sample) for p in places
        )
        self._name_width, self._figure_width = min(name_width, width * 2 // 5), min(self._figure_width, 12)
        self._room = max(width - self._name_width - self._figure_width - 3, 1)
        sizes = (
            abs(number)
            for row in result.rows
            if (number := number_of(row[places[1]])) and math.isfinite(number)
        )
        self._largest = max(sizes, default=1)

    def _row(self, index: int) -> Row:
        name, figure = (self._result.rows[index][place] for place in self._places)
        number = number_of(figure) or 0
        whole, eighths = divmod(round(min(abs(number) / self._largest, 1) * self._room * 8), 8)
        bar = Span("█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip(), "error" if number < 0 else "accent")
        cells = [
            *column(self._cell(name), self._name_width),
            Span(" "),
            *column(self._cell(figure), self._figure_width, right=True),
        ]
        return Row([*cells, Span(" "), bar], key=str(index))


def _shared(wanted: list[int], room: int, least: int) -> list[int]:
    """Narrow the widest columns to fit, but rather scroll sideways than go below `least`."""
    cap = max([*wanted, 0])
    while cap > least and sum(min(width, cap) for width in wanted) > room:
        cap -= 1
    return [min(width, cap) for width in wanted]
