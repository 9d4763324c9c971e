"""A table's layout as selections of the query core."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.expressions import AS_STORED
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.selection import (
    ANY_LANGUAGE,
    Aggregate,
    AllOf,
    Among,
    AnyOf,
    Call,
    Compare,
    Condition,
    Constant,
    Expression,
    Like,
    Not,
    OneOf,
    Present,
    Ref,
    Selection,
    SortKey,
    Total,
)
from triplescope.grounding.query.values import is_number
from triplescope.grounding.query.view import View
from triplescope.grounding.tables.columns import names_of, ref_for
from triplescope.grounding.tables.model import Column, Figure, Filter, FilterKind, Layout, PathStep, Period

COUNT = Aggregate(Total.COUNT)
_MAX_SORTED = 10_000


class Selections:
    def __init__(self, view: View, layout: Layout) -> None:
        self.view, self.layout = view, layout
        self.root = Ref(view.table_for(layout.class_iri))

    def ref(self, column: Column, language: str = "") -> Ref:
        return ref_for(self.root.start, column.path).with_last(language=language)

    def select(self, *show: Expression) -> Selection:
        """Over the instances that pass the filters."""
        by_path: defaultdict[tuple[PathStep, ...], list[Filter]] = defaultdict(list)
        for each in self.layout.filters:
            by_path[each.column.path].append(each)
        where = (self._any_of(filters, f"filter {n}") for n, filters in enumerate(by_path.values()))
        return Selection((self.root,), show, tuple(where))

    def page(self, size: int) -> Selection:
        order = self._order()
        # An endpoint's class, or a large one, is not sorted unless the user asks.
        if order or not (self.view.graph.source.is_remote or self.root.start.count > _MAX_SORTED):
            order += (SortKey(Call(AS_STORED, (self.root,))),)
        return replace(self.select(self.root), order=order, limit=size, offset=self.layout.offset)

    def cells(self, instances: Sequence[Term]) -> Selection:
        """Each row has an instance, the number of a column from 1, and one value in that column."""
        root = Ref(self.view.everything)
        first, *others = self._each_column(root, OneOf(root, tuple(instances)))
        return replace(first, union=tuple(others), keeps_repeats=True)

    def page_with_cells(self, size: int) -> Selection:
        """For blank instances, which have no name to ask by, and so must come in one reply with their cells.

        The rows of column 0 list them in their order.
        """
        page = self.page(size)
        listed = replace(page, show=(self.root, number(0), Constant("")))
        cells = self._each_column(self.root, Among(self.root, page))
        return replace(listed, union=tuple(cells), keeps_repeats=True)

    def totals(self) -> Selection:
        layout, figure = self.layout, COUNT
        if layout.measure and layout.aggregate is not Figure.COUNT:
            function = Total.SUM if layout.aggregate is Figure.SUM else Total.AVG
            figure = Aggregate(function, self.ref(layout.measure))
        keys = [by_period(self.ref(column), column.period) for column in layout.groups]
        return replace(self.select(*keys, figure), names=(*names_of(layout.groups), "total"))

    def for_editor(self) -> Selection:
        """The whole table, for a person to read and change."""
        if self.layout.groups:
            totals = self.totals()
            return replace(totals, order=tuple(SortKey(Call(AS_STORED, (key,))) for key in totals.show[:-1]))
        columns = self.layout.columns
        shown = (self.ref(c) if c.is_single else Aggregate(Total.LIST, self.ref(c)) for c in columns)
        names = ("instance", *names_of(columns))
        return replace(self.select(self.root, *shown), order=self._order(), names=names)

    def _order(self) -> tuple[SortKey, ...]:
        if self.layout.sort is None:
            return ()
        ref = self.ref(self.layout.sort)
        key = Call("COALESCE", (ref.name, ref)) if ref.name else ref
        return (SortKey(key, self.layout.descending),)

    def _each_column(self, root: Ref, wanted: Condition) -> Iterator[Selection]:
        for place, column in enumerate(self.layout.columns, 1):
            ref = replace(self.ref(column, ANY_LANGUAGE), start=root.start)
            yield Selection((root,), (root, number(place), ref), (wanted, Present(ref)), is_distinct=True)

    def _any_of(self, filters: list[Filter], role: str) -> Condition:
        """The role keeps a filter's path apart from the same path in a column, a group or another filter."""
        ref = _in_role(self.ref(filters[0].column, ANY_LANGUAGE), role)
        tests: list[Condition] = []
        terms: list[Term] = []
        for each in filters:
            if each.value and ref.kind is Kind.NUMBER and is_number(each.value.value):
                tests.append(Compare("=", ref, number(each.value.value)))
            elif each.value:
                terms += (each.value, *each.namesakes)
            else:
                tests.append(_condition(each, ref, role))
        if terms:
            tests.append(OneOf(ref, tuple(terms)))
        return AnyOf(tuple(tests)) if len(tests) > 1 else tests[0]


def _condition(wanted: Filter, ref: Ref, role: str) -> Condition:
    match wanted.kind:
        case FilterKind.EQUALS:
            return Compare("=", Call("LOWER", (ref,)), Constant(wanted.text.lower()))
        case FilterKind.CONTAINS:
            return Like(ref, "%" + re.sub(r"[\\%_]", r"\\\g<0>", wanted.text) + "%")
        case FilterKind.RANGE:
            bounds = ((">=", wanted.low), ("<" if wanted.is_open else "<=", wanted.high))
            return AllOf(
                tuple(Compare(sign, ref, Constant(end, is_number(end))) for sign, end in bounds if end)
            )
    apart = _in_role(ref, f"{role} {wanted.kind} {wanted.text}")
    present = Present(apart.with_last(language=wanted.text or ANY_LANGUAGE))
    return Not(present) if wanted.kind is FilterKind.MISSING else present


def _in_role(ref: Ref, role: str) -> Ref:
    first, *rest = ref.steps
    return replace(ref, steps=(replace(first, role=role), *rest))


def number(value: object) -> Constant:
    return Constant(str(value), is_number=True)


def by_period(ref: Ref, period: Period | None) -> Expression:
    """A month is the number 202001, for January 2020."""
    if period is Period.MONTH:
        return Call("+", (Call("*", (Call("YEAR", (ref,)), number(100))), Call("MONTH", (ref,))))
    return Call(period.upper(), (ref,)) if period else ref


def month_text(month: int) -> str:
    """“2020-01” for the number that `by_period` gives."""
    year, month = divmod(month, 100)
    return f"{'-' if year < 0 else ''}{abs(year):04}-{month:02}"
