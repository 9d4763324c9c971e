"""Reading a page of instances, or a table of totals, from a graph."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import Graph, count_each, labels_for
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.terms import DATE_TYPES, NUMBER, Term, is_writable_iri, literal
from triplescope.grounding.query.checks import non_numbers
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.selection import Selection
from triplescope.grounding.query.values import is_number
from triplescope.grounding.query.view import View
from triplescope.grounding.tables.model import Cell, Column, Figure, Layout, Page, Period
from triplescope.grounding.tables.selections import COUNT, Selections, month_text

MAX_GROUP_COLUMNS = 100
_SITE = re.compile(r"https?://(?:www\.)?([^/#?]+)")
_LOCAL_BATCH = 1_000


async def run(view: View, selection: Selection) -> Result:
    return await view.graph.source.run(await to_sparql(view, selection))


async def count_instances(view: View, layout: Layout) -> int | None:
    """Those that pass the filters; None if the source would not count them."""
    selections = Selections(view, layout)
    table = selections.root.start
    is_counted = [entry.basis for entry in table.entries] == ["exact"] and not view.graph.source.is_remote
    if is_counted and not layout.filters:
        return table.count
    summary = view.graph.summary
    if summary.lookups_only and len(table.entries) == 1 and not layout.filters:
        only = table.entries[0].iri  # An index has this count, but not that of the distinct instances.
        return (await count_each(view.graph, f"?s {summary.is_a} {{}}", [only])).get(only)
    result = await view.graph.attempt(await to_sparql(view, selections.select(COUNT)))
    return sum(as_count(row[0]) for row in result.rows) if result and not result.partial else None


async def read_page(view: View, layout: Layout, size: int) -> Page:
    selections, total = Selections(view, layout), await count_instances(view, layout)
    if total is not None and layout.sort:
        size = max(min(size, total - layout.offset), 1)  # Virtuoso refuses to sort under a large limit.
    selection = selections.totals() if layout.groups else selections.page(size)
    result = await run(view, selection)
    if layout.groups:
        page = await _totals(view.graph, layout, result)
    else:
        page = await _instances(selections, result, size)
    warnings = await non_numbers(view, selection)
    return replace(page, total=total, warnings=tuple(warnings))


async def _instances(selections: Selections, listed: Result, size: int) -> Page:
    view, layout, graph = selections.view, selections.layout, selections.view.graph
    instances = [row[0] for row in listed.rows if row[0]]
    replies = []
    if not all(term.is_iri and is_writable_iri(term.value) for term in instances):
        replies.append(await run(view, selections.page_with_cells(size)))
        instances = list(dict.fromkeys(row[0] for row in replies[0].rows if row[0] and not as_count(row[1])))
    elif layout.columns:
        for batch in batches(instances, graph.batch if graph.source.is_remote else _LOCAL_BATCH):
            replies.append(await run(view, selections.cells(batch)))
    values: defaultdict[tuple[Term | None, int], list[Term]] = defaultdict(list)
    for instance, place, value in (row for reply in replies for row in reply.rows):
        if value:
            values[instance, as_count(place)].append(value)
    shown = (*instances, *(term for terms in values.values() for term in terms))
    labels = await labels_of(graph, (*shown, *(each.value for each in layout.filters)))
    labels = _outside_numbers(instances, (term for terms in values.values() for term in terms)) | labels
    places = range(1, len(layout.columns) + 1)
    rows = [[(each,), *(_cell(values[each, place], graph, labels) for place in places)] for each in instances]
    gaps = [listed.partial]
    gaps += (f"some cells lack values, as a reply was {reply.partial}" for reply in replies if reply.partial)
    header = ["instance", *(column.name for column in layout.columns)]
    return Page(layout, header, rows, labels, None, "; ".join(dict.fromkeys(filter(None, gaps))))


async def labels_of(graph: Graph, terms: Iterable[Term | None]) -> dict[str, str]:
    return await labels_for(graph, (term.value for term in terms if term and term.is_iri))


def _outside_numbers(instances: Iterable[Term | None], values: Iterable[Term]) -> dict[str, str]:
    """Names for links to other sites that end in a number, which alone would not say whose it is."""
    own = {site[1] for term in instances if term and (site := _SITE.match(term.value))}
    return {
        term.value: f"{site[1]} {number}"
        for term in values
        if term.is_iri and (site := _SITE.match(term.value)) and own and site[1] not in own
        if (number := local_name(term.value)).isdecimal()
    }


def _cell(terms: Sequence[Term], graph: Graph, labels: Mapping[str, str]) -> Cell:
    """Of texts in several languages, those in the reader's."""
    rank = graph.languages.rank
    best = min((rank(term.language) for term in terms if term.language), default=None)
    kept = (term for term in terms if not term.language or rank(term.language) == best)
    return tuple(sorted(kept, key=lambda term: _sort_key(term, labels)))


def _sort_key(term: Term | None, labels: Mapping[str, str]) -> tuple[bool, float, str, str]:
    """Numbers and years by value, then text as in a dictionary, then what is missing."""
    if term is None:
        return True, 0, "", ""
    text = labels.get(term.value, term.value)
    if (term.datatype in DATE_TYPES or is_number(text)) and (start := re.match(NUMBER, text)):
        return False, float(start[0]), "", text
    return False, float("inf"), " ".join(map(normalized_name, text.split())), text


async def _totals(graph: Graph, layout: Layout, result: Result) -> Page:
    terms = (*(term for row in result.rows for term in row), *(each.value for each in layout.filters))
    labels = await labels_of(graph, terms)
    is_crossed = len(layout.groups) > 1
    figures = {(row[0], row[1] if is_crossed else None): (row[-1],) for row in result.rows if row[-1]}
    down = sorted({row[0] for row in result.rows}, key=lambda term: _sort_key(term, labels))
    across: list[Term | None] = [None]
    names, gaps = [figure_name(layout)], [result.partial]
    if is_crossed:
        across = sorted({row[1] for row in result.rows}, key=lambda term: _sort_key(term, labels))
        if len(across) > MAX_GROUP_COLUMNS:
            gaps.append(f"only the first {MAX_GROUP_COLUMNS} of {len(across):,} columns are shown")
            across = across[:MAX_GROUP_COLUMNS]
        names = [name_of(_group_value(layout.groups[1], term), labels) for term in across]
    rows: list[list[Cell]] = []
    for key in down:
        value = _group_value(layout.groups[0], key)
        rows.append([(value,) if value else (), *(figures.get((key, other), ()) for other in across)])
    return Page(layout, [layout.groups[0].name, *names], rows, labels, None, "; ".join(filter(None, gaps)))


def _group_value(column: Column, key: Term | None) -> Term | None:
    return literal(month_text(int(key.value))) if key and column.period is Period.MONTH else key


def figure_name(layout: Layout) -> str:
    if layout.measure and layout.aggregate is not Figure.COUNT:
        return f"{layout.aggregate} of {layout.measure.name}"
    return "instances"


def name_of(term: Term | None, labels: Mapping[str, str]) -> str:
    if term is None:
        return "missing"
    if term.is_iri:
        return labels.get(term.value) or local_name(term.value) or term.value
    return term.value
