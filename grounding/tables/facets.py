"""A column's facet: its values or ranges, and how many instances have each."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import replace as with_changes
from decimal import Decimal

from msgspec.structs import replace

from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import NUMBER
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.fields import FEW_VALUES, Kind
from triplescope.grounding.query.selection import (
    ANY_LANGUAGE,
    Aggregate,
    Call,
    Expression,
    Ref,
    SortKey,
    Total,
)
from triplescope.grounding.query.values import is_number
from triplescope.grounding.query.view import View
from triplescope.grounding.tables.model import Column, Facet, FacetEntry, Filter, FilterKind, Layout, Period
from triplescope.grounding.tables.reading import count_instances, labels_of, run
from triplescope.grounding.tables.selections import COUNT, Selections, by_period, month_text, number

MAX_VALUES = 100
_RANGES = 12


@dataclass(frozen=True)
class _Ranges:
    """Equal ranges of a column's values. Each is known by a whole number, its place."""

    column: Column
    width: Decimal | None
    """For dates, in years; None for months."""

    def place(self, ref: Ref) -> Expression:
        if self.width is None:
            return by_period(ref, Period.MONTH)
        value = by_period(ref, Period.YEAR) if self.column.kind is Kind.DATE else ref
        if self.width > 1:
            value = Call("/", (value, number(f"{self.width:f}")))
        elif self.width < 1:
            # In floating point 0.3 / 0.1 is under 3, and 0.3 * 10 is not.
            value = Call("*", (value, number(f"{1 / self.width:f}")))
        return Call("FLOOR", (value,))

    def filter(self, place: int) -> Filter:
        if self.width is None:
            return Filter(self.column, FilterKind.RANGE, low=month_text(place), high=month_text(place))
        is_date = self.column.kind is Kind.DATE
        start, end = self.width * place, self.width * (place + 1)
        low, high = (f"{each.normalize():f}" for each in (start, end - 1 if is_date else end))
        return Filter(self.column, FilterKind.RANGE, low=low, high=high, is_open=not is_date)


async def read_facet(view: View, layout: Layout, column: Column) -> Facet:
    """It counts the instances that pass the other columns' filters."""
    layout = replace(
        layout, filters=tuple(each for each in layout.filters if each.column.path != column.path)
    )
    selections = Selections(view, layout)
    ref = selections.ref(column, ANY_LANGUAGE)
    ranges = await _ranges(selections, column, ref)
    # A value in no range stands for itself. So does 0 where an engine fails to divide it, and 0 is its place.
    key = Call("COALESCE", (ranges.place(ref), ref)) if ranges else ref
    commonest = with_changes(
        selections.select(key, COUNT), order=(SortKey(COUNT, True),), limit=MAX_VALUES + 2
    )
    result = await run(view, commonest)
    counts = {row[0]: as_count(row[1]) for row in result.rows}
    lacking, is_cut = Filter(column, FilterKind.MISSING), result.row_count > MAX_VALUES
    missing = counts.pop(None, None)
    if missing is None and is_cut and not (view.is_exact and column.coverage == 1):
        missing = await count_instances(view, layout.with_filter(lacking))
    entries = [FacetEntry(lacking, missing)] if missing else []
    if column.languages:
        entries += await _missing_languages(selections, column, ref)
    places, values = Counter[int](), []
    for term, count in counts.items():
        if term and ranges and is_number(term.value):
            places[int(Decimal(term.value))] += count
        elif term and term.kind in ("uri", "literal"):
            values.append(FacetEntry(Filter(column, FilterKind.VALUE, term), count))
    if ranges:
        entries += (FacetEntry(ranges.filter(place), places[place]) for place in sorted(places))
    values = values[:MAX_VALUES]
    labels = await labels_of(view.graph, (entry.filter.value for entry in values))
    if column.is_single and not is_cut and all(entry.count == 1 for entry in values):
        values = _merged_by_label(values, labels)
    cut = f"only the {MAX_VALUES} commonest values are listed" if is_cut else ""
    return Facet(entries + values, labels, result.partial or cut)


async def _ranges(selections: Selections, column: Column, ref: Ref) -> _Ranges | None:
    """None if the values are no numbers or dates, or are few enough to list."""
    facts = ref.steps[-1].field.facts
    if column.kind not in (Kind.NUMBER, Kind.DATE) or facts.distinct <= FEW_VALUES:
        return None
    ends = list(column.range or ())
    if not ends:
        value = by_period(ref, Period.YEAR) if column.kind is Kind.DATE else ref
        extremes = selections.select(Aggregate(Total.MIN, value), Aggregate(Total.MAX, value))
        result = await run(selections.view, extremes)
        ends = [term.value for row in result.rows for term in row if term]
    numbers = [float(start[0]) for end in ends if (start := re.match(NUMBER, end))]
    span = numbers[-1] - numbers[0] if numbers else 0
    if column.kind is Kind.DATE:
        has_months = all(re.match(r"-?\d+-\d\d", term.value) for term in facts.examples)
        if span <= 1 and has_months:
            return _Ranges(column, None)
        return _Ranges(column, Decimal(10) ** math.ceil(math.log10(max(span / 30, 1))))
    if not 0 < span < math.inf:
        return _Ranges(column, Decimal(1))
    unit = Decimal(10) ** math.floor(math.log10(span / _RANGES))
    widths = (unit * factor for factor in (1, 2, 5, 10, 20))
    return _Ranges(column, next(width for width in widths if span / float(width) <= _RANGES))


def _merged_by_label(entries: list[FacetEntry], labels: Mapping[str, str]) -> list[FacetEntry]:
    """Where each instance has a node of its own, those with the same label are one value."""
    alike: defaultdict[object, list[Filter]] = defaultdict(list)
    for entry in entries:
        value = entry.filter.value
        label = labels.get(value.value) if value and value.is_iri else None
        alike[label or entry.filter].append(entry.filter)
    merged = []
    for first, *others in alike.values():
        namesakes = tuple(other.value for other in others if other.value)
        merged.append(FacetEntry(replace(first, namesakes=namesakes), 1 + len(others)))
    return sorted(merged, key=lambda entry: -entry.count)


async def _missing_languages(selections: Selections, column: Column, ref: Ref) -> list[FacetEntry]:
    """For the reader's languages and those in use, the instances with no value in it."""
    view, layout = selections.view, selections.layout
    result = await view.graph.attempt(await to_sparql(view, selections.select(Call("LANG", (ref,)), COUNT)))
    total = await count_instances(view, layout)
    if result is None or result.partial or total is None:
        return []
    by_language: dict[str, list[int]] = {tag.partition("-")[0]: [] for tag in view.graph.languages.tags}
    for tag, count in sorted(result.rows, key=lambda row: -as_count(row[1])):
        if tag and tag.value:
            by_language.setdefault(tag.value.partition("-")[0], []).append(as_count(count))
    entries = []
    for language, counts in by_language.items():
        lacking = Filter(column, FilterKind.MISSING, text=language)
        missing: int | None = total - sum(counts)
        if len(counts) > 1:  # One instance may have both en-GB and en-US.
            missing = await count_instances(view, layout.with_filter(lacking))
        if missing:
            entries.append(FacetEntry(lacking, missing))
    return entries
