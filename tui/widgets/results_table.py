"""A result as a table or a bar chart. Rows are made as they scroll into view, so its size does not matter."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, overload

from rich.cells import cell_len

from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import Term
from triplescope.grounding.results import formats
from triplescope.grounding.results.rows import Arrangement, number_of
from triplescope.workspace.rows import (
    Row,
    Span,
    clipped_in_middle,
    column,
    cut_between,
    shows_iri,
    term_span,
    width_of,
)

_MEASURED_ROWS = 100
_SHORT_VALUE = 48
"""Names, addresses and dates are no longer than this, and are cut last."""
_COMFORTABLE_COLUMN = 28
_NARROWEST_COLUMN = 16
_NARROWEST_TITLE = 8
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

    def _cell(self, term: Term | None, *, is_plain: bool = False) -> Span:
        if term is None:
            return Span("–", "border", is_cell=True)
        labels = {} if is_plain else self._labels
        span = term_span(term, self._prefixes, labels)
        # A column cuts an IRI only as far as it must.
        is_cut = term.is_iri and span.text.startswith("…/") and not labels.get(term.value)
        return span._replace(text=one_line(term.value, 2_000)) if is_cut else span


class TableRows(_ResultRows):
    def __init__(
        self,
        result: Result,
        how: Arrangement,
        prefixes: Prefixes,
        labels: Mapping[str, str],
        width: int,
        *,
        first: int = 1,
        asides: bool = True,
        plain: Collection[int] = (),
        lists: Mapping[Term, Sequence[str]] = {},
    ) -> None:
        """`first` is the first row's number. With `asides`, spare room shows the IRIs beside the labels.

        The columns at the places in `plain` show IRIs and no labels. `lists` has the values of each
        term that stands for several.
        """
        super().__init__(result, prefixes, labels)
        self._first, self._has_asides, self._plain = first, asides, plain
        self._lists = lists
        self._gutter = len(str(len(result.rows) + first - 1))
        names = [
            one_line(name) + ((" ↓" if how.descending else " ↑") if name == how.sort else "")
            for name in result.columns
        ]
        columns = [[row[place] for row in self._sample] for place in range(len(names))]
        self._numeric = [any(terms) and all(term.is_number for term in terms if term) for terms in columns]
        cells = [
            [self._cell(term, is_plain=place in plain) for term in terms]
            for place, terms in enumerate(columns)
        ]
        self._names = [{cell.text for cell in each if cell.term and cell.term.is_iri} for each in cells]
        for others, terms in zip(self._names, columns, strict=True):
            others.update(one_line(lists[term][0]) for term in terms if term and term in lists)
        steps = [_narrowing(name, each) for name, each in zip(names, cells, strict=True)]
        margins = self._gutter + len(_GAP.text) * len(names)
        room = width - margins
        self.wanted_width = margins + sum(step.comfortable for step in steps)
        self._widths = self._name_widths = _fitted(steps, room)
        # What room is left goes to the IRIs beside the labels.
        wanted = [max((cell_len(self._aside(term)) for term in terms), default=0) for terms in columns]
        extras = _shared(wanted, [0] * len(wanted), room - sum(self._widths))
        self._widths = [
            name_width + (extra if extra >= _SHORTEST_ASIDE else 0)
            for name_width, extra in zip(self._widths, extras, strict=True)
        ]
        self._dropped = {place: _prefix_to_drop(cells[place], self._name_widths[place]) for place in plain}
        for place, prefix in self._dropped.items():
            self._names[place] = {name.removeprefix(prefix) for name in self._names[place]}
        self.width = margins + sum(self._widths)
        titles = _titles(names, self._widths)
        self.header = Row(self._line("", [(Span(name, "title", is_cell=True), "") for name in titles]))

    def _row(self, index: int) -> Row:
        terms = enumerate(self._result.rows[index])
        cells = [
            (self._cell(term, is_plain=place in self._plain), self._aside(term)) for place, term in terms
        ]
        for place, prefix in self._dropped.items():
            cell, aside = cells[place]
            cells[place] = cell._replace(text=cell.text.removeprefix(prefix)), aside
        return Row(self._line(str(index + self._first), cells), key=str(index))

    def _aside(self, term: Term | None) -> str:
        if not (self._has_asides and term and term.is_iri and self._labels.get(term.value)):
            return ""
        short = self._prefixes.shorten(term.value)
        return " " + one_line(short if short != term.value else f"…/{local_name(short)}")

    def _line(self, number: str, cells: list[tuple[Span, str]]) -> list[Span]:
        spans = [Span(number.rjust(self._gutter), "muted")]
        for (cell, aside), width, name_width, numeric, others in zip(
            cells, self._widths, self._name_widths, self._numeric, self._names, strict=True
        ):
            if cell.term and cell.term in self._lists:
                text = cut_between(cell, self._lists[cell.term], width, others)
                spans += [_GAP, *column(cell._replace(text=text), width)]
            elif aside and width > name_width:
                spans += [
                    _GAP,
                    *column(cell, name_width, others=others),
                    *column(
                        Span(" " + clipped_in_middle(aside[1:], width - name_width - 1), "muted"),
                        width - name_width,
                    ),
                ]
            else:
                spans += [_GAP, *column(cell, width, right=numeric, others=others)]
        return spans


class ChartRows(_ResultRows):
    def __init__(
        self,
        result: Result,
        places: tuple[list[int], int],
        prefixes: Prefixes,
        labels: Mapping[str, str],
        width: int,
    ) -> None:
        super().__init__(result, prefixes, labels)
        self._places = places
        *wanted, figure_width = (
            max(width_of([self._cell(row[p])]) for row in self._sample) for p in (*places[0], places[1])
        )
        self._name_widths = _shared(wanted, [1] * len(wanted), width * (2 if len(wanted) == 1 else 3) // 5)
        self._figure_width = min(figure_width, 12)
        self._room = max(width - sum(self._name_widths) - len(wanted) - self._figure_width - 2, 1)
        sizes = (
            abs(number)
            for row in result.rows
            if (number := number_of(row[places[1]])) and math.isfinite(number)
        )
        self._largest = max(sizes, default=1)

    def _row(self, index: int) -> Row:
        row = self._result.rows[index]
        figure = row[self._places[1]]
        number = number_of(figure) or 0
        bar = Span(formats.bar(number / self._largest, self._room), "error" if number < 0 else "accent")
        cells = [
            *(
                span
                for place, room in zip(self._places[0], self._name_widths, strict=True)
                for span in (*column(self._cell(row[place]), room), Span(" "))
            ),
            *column(self._cell(figure), self._figure_width, right=True),
        ]
        return Row([*cells, Span(" "), bar], key=str(index))


def _prefix_to_drop(cells: Sequence[Span], width: int) -> str:
    """If one name has no room for its prefix, all lose it, or they would look like two kinds of thing."""
    long = (cell.text for cell in cells if shows_iri(cell) and cell_len(cell.text) > width)
    prefixes = {text.partition(":")[0] + ":" for text in long if ":" in text and "://" not in text}
    return prefixes.pop() if len(prefixes) == 1 else ""


class _Narrowing(NamedTuple):
    """A column's widths. The first four are in the order in which it gives up room."""

    whole: int
    comfortable: int
    """Long prose and IRIs are cut."""
    tight: int
    """So is a title that is longer than the values."""
    narrowest: int
    title: int
    """What the title needs to be read."""


def _titles(names: Sequence[str], widths: Sequence[int]) -> list[str]:
    """A path of links that does not fit goes by its last link, if no other column ends alike."""
    ends = [name.rpartition(" › ")[2] for name in names]
    return [
        end if cell_len(name) > width and ends.count(end) == 1 else name
        for name, end, width in zip(names, ends, widths, strict=True)
    ]


def _narrowing(title: str, cells: Sequence[Span]) -> _Narrowing:
    lengths = [cell_len(cell.text) for cell in cells]
    kept = [
        min(length, _COMFORTABLE_COLUMN) if length > _SHORT_VALUE or shows_iri(cell) else length
        for cell, length in zip(cells, lengths, strict=True)
    ]
    heading = cell_len(title)
    tight = max([min(heading, _NARROWEST_TITLE), *kept])
    is_number = all(cell.term is None or cell.term.is_number for cell in cells)
    return _Narrowing(
        max([heading, *lengths]),
        max(min(heading, _COMFORTABLE_COLUMN), tight),
        tight,
        tight if is_number else min(tight, _NARROWEST_COLUMN),
        min(cell_len(title.rpartition(" › ")[2]), _NARROWEST_COLUMN),
    )


def _fitted(columns: Sequence[_Narrowing], room: int) -> list[int]:
    """The columns' widths for the room. If the narrowest do not fit, the table scrolls, with wider ones."""
    steps = (
        [(one.whole, one.comfortable) for one in columns],
        [(one.comfortable, one.tight) for one in columns],
        # A title is cut to keep the values whole. If they are cut anyway, it gets its room back.
        [(max(one.tight, one.title), max(one.narrowest, one.title)) for one in columns],
        [(max(one.narrowest, one.title), one.narrowest) for one in columns],
    )
    for step in steps:
        wider, narrower = [most for most, _ in step], [least for _, least in step]
        if sum(narrower) <= room:
            return _shared(wider, narrower, room)
    return [one.comfortable for one in columns]


def _shared(wanted: Sequence[int], least: Sequence[int], room: int) -> list[int]:
    """Narrows the widest columns until all fit."""
    for cap in range(min(max([*wanted, 0]), room), 0, -1):
        widths = [max(min(width, cap), floor) for width, floor in zip(wanted, least, strict=True)]
        if sum(widths) <= room:
            return widths
    return list(least)
