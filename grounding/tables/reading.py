"""Reading a page of instances, a table of totals, or a column's facet from a graph."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.graph import Graph, labels_for, values_blocks
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.terms import Term, is_writable_iri, literal
from triplescope.grounding.tables.columns import classes_for
from triplescope.grounding.tables.model import Cell, Column, Facet, FacetEntry, Filter, Table, View
from triplescope.grounding.tables.queries import INSTANCE, TableQueries, bucket_size

MAX_FACET_VALUES = 100
MAX_GROUP_COLUMNS = 100
_LOCAL_BATCH = 1_000
_Values = defaultdict[Term, defaultdict[int, list[Term]]]


async def read_table(graph: Graph, view: View, size: int) -> Table:
    queries = TableQueries(graph, view)
    total = await _total(graph, view, queries)
    if view.groups:
        return await _totals(graph, view, queries, total)
    page = await graph.source.run(queries.page(view.offset, size))
    instances, gaps = page.column(INSTANCE[1:]), [page.partial]
    values: _Values = defaultdict(lambda: defaultdict(list))
    if not all(term.is_iri and is_writable_iri(term.value) for term in instances):
        replies = [await graph.source.run(queries.cells_of_page(view.offset, size))]
        instances = list(dict.fromkeys(replies[0].column(INSTANCE[1:])))
    else:
        batch = graph.batch if graph.source.is_remote else _LOCAL_BATCH
        blocks = values_blocks(INSTANCE[1:], (term.value for term in instances), batch)
        replies = [await graph.source.run(queries.cells(block)) for block in blocks if view.columns]
    for reply in replies:
        gaps.append(reply.partial and f"some cells lack values, as a reply was {reply.partial}")
        for row in reply.records(INSTANCE[1:], "column", "value"):
            values[row[INSTANCE[1:]]][as_count(row["column"])].append(row["value"])
    cells = (term for own in values.values() for terms in own.values() for term in terms)
    labels = await _labels(graph, (*instances, *cells, *(one.value for one in view.filters if one.value)))
    rows = [
        [(one,), *(_cell(values[one][place], graph, labels) for place in range(len(view.columns)))]
        for one in instances
    ]
    header = [INSTANCE[1:], *(column.name for column in view.columns)]
    return Table(view, header, rows, labels, total, "; ".join(dict.fromkeys(filter(None, gaps))))


async def _total(graph: Graph, view: View, queries: TableQueries) -> int | None:
    classes = classes_for(graph, view.class_iri)
    if not view.filters and len(classes) == 1 and classes[0].basis == "exact" and not graph.source.is_remote:
        return classes[0].count
    return _count_in(await graph.attempt(queries.count()))


def _count_in(result: Result | None) -> int | None:
    return sum(map(as_count, result.column("count"))) if result and not result.partial else None


async def _labels(graph: Graph, terms: Iterable[Term]) -> dict[str, str]:
    return await labels_for(graph, (term.value for term in terms if term.is_iri))


def _cell(terms: list[Term], graph: Graph, labels: Mapping[str, str]) -> Cell:
    """Of texts in several languages, those in the reader's."""
    if tagged := [graph.languages.rank(term.language) for term in terms if term.language]:
        terms = [
            term for term in terms if not term.language or graph.languages.rank(term.language) == min(tagged)
        ]
    return tuple(sorted(terms, key=lambda term: _sort_key(term, labels)))


def _sort_key(term: Term | None, labels: Mapping[str, str]) -> tuple[bool, float, str]:
    try:
        number = float(term.value) if term and term.is_number else 0
    except ValueError:
        number = 0
    return term is None, number, labels.get(term.value, term.value).casefold() if term else ""


async def _totals(graph: Graph, view: View, queries: TableQueries, total: int | None) -> Table:
    result = await graph.source.run(queries.totals())
    labels = await _labels(graph, (term for row in result.rows for term in row if term))
    figures = {(row[0], row[1] if len(view.groups) > 1 else None): row[-1] for row in result.rows}
    down, across = (
        sorted({key[side] for key in figures}, key=lambda t: _sort_key(t, labels)) for side in (0, 1)
    )
    gaps = [result.partial]
    if len(across) > MAX_GROUP_COLUMNS:
        gaps.append(f"only the first {MAX_GROUP_COLUMNS} of {len(across):,} columns are shown")
        across = across[:MAX_GROUP_COLUMNS]
    names = [name_of(term, labels) for term in across] if len(view.groups) > 1 else [figure_name(view)]
    rows: list[list[Cell]] = [
        [(key,) if key else (), *((one,) if (one := figures.get((key, other))) else () for other in across)]
        for key in down
    ]
    return Table(view, [view.groups[0].name, *names], rows, labels, total, "; ".join(filter(None, gaps)))


def figure_name(view: View) -> str:
    return (
        f"{view.aggregate} of {view.measure.name}"
        if view.measure and view.aggregate != "count"
        else "instances"
    )


def name_of(term: Term | None, labels: Mapping[str, str]) -> str:
    if term is None:
        return "missing"
    return labels.get(term.value) or local_name(term.value) or term.value if term.is_iri else term.value


async def read_facet(graph: Graph, view: View, column: Column) -> Facet:
    """The column's values, with the instances that pass the other columns' filters and have each."""
    queries = TableQueries(graph, view)
    result = await graph.source.run(queries.facet(column, MAX_FACET_VALUES + 2))
    counts = {row[0]: as_count(row[1]) for row in result.rows}
    missing = counts.pop(None, None)
    is_cut = result.row_count > MAX_FACET_VALUES
    if missing is None and is_cut:
        missing = _count_in(await graph.attempt(queries.missing(column)))
    entries = [FacetEntry(Filter(column, "missing"), missing)] if missing else []
    entries += await _by_language(graph, queries, column) if column.languages else ()
    named = [(term, count) for term, count in counts.items() if term and term.kind in ("uri", "literal")]
    if column.range:
        buckets = sorted((pair for pair in named if pair[0].value), key=lambda pair: _sort_key(pair[0], {}))
        entries += (FacetEntry(one, count) for term, count in buckets if (one := _range(column, term)))
    else:
        entries += (FacetEntry(Filter(column, "value", term), n) for term, n in named[:MAX_FACET_VALUES])
    labels = await _labels(graph, (entry.filter.value for entry in entries if entry.filter.value))
    if column.is_single and not is_cut and all(count == 1 for _, count in named):
        entries = _by_label(entries, labels)
    cut = f"only the {MAX_FACET_VALUES} commonest values are listed" if is_cut else ""
    return Facet(entries, labels, result.partial or cut)


def _by_label(entries: list[FacetEntry], labels: Mapping[str, str]) -> list[FacetEntry]:
    """Where each instance has a node of its own, those that read alike are one value."""
    alike: dict[object, list[FacetEntry]] = {}
    for entry in entries:
        value = entry.filter.value
        label = labels.get(value.value) if value and value.is_iri else None
        alike.setdefault(label or entry.filter, []).append(entry)
    merged = [
        FacetEntry(
            replace(first.filter, namesakes=tuple(one.filter.value for one in rest if one.filter.value)),
            first.count + len(rest),
        )
        for first, *rest in alike.values()
    ]
    return sorted(merged, key=lambda entry: (entry.filter.kind == "value", -entry.count))


def _range(column: Column, bucket: Term) -> Filter | None:
    if column.kind == "date":
        low, high = (bucket.value.ljust(4, digit) for digit in "09")
        return Filter(column, "range", low=low, high=high)
    size, place = Decimal(f"{bucket_size(column):g}"), Decimal(bucket.value)
    if not place.is_finite():
        return None
    low, high = (f"{(size * (place + more)).normalize():f}" for more in (0, 1))
    return Filter(column, "range", low=low, high=high, is_open=True)


async def _by_language(graph: Graph, queries: TableQueries, column: Column) -> list[FacetEntry]:
    result = await graph.attempt(queries.languages(column))
    if result is None or result.partial:
        return []
    counts = {row[0].value if row[0] else None: as_count(row[1]) for row in result.rows}
    total, own = counts.pop(None, 0), [tag.partition("-")[0] for tag in graph.languages.tags]
    tags = dict.fromkeys([*own, *sorted(filter(None, counts), key=lambda tag: -counts[tag])])
    lacking = ((tag, total - counts.get(tag, 0)) for tag in tags)
    return [FacetEntry(Filter(column, "missing", text=tag), count) for tag, count in lacking if count]


def filter_from(column: Column, text: str, graph: Graph) -> Filter:
    """From what a person types: `missing`, `missing@de`, `10..20`, an IRI, a number, or words to find."""
    word, _, language = text.partition("@")
    if word in ("missing", "present"):
        return Filter(column, "missing" if word == "missing" else "present", text=language)
    low, dots, high = (part.strip() for part in text.partition(".."))
    if column.kind in ("number", "date"):
        try:
            if not all(
                abs(float(end)) < float("inf") for end in (low, high) if end and column.kind == "number"
            ):
                raise ValueError
        except ValueError:
            raise BadInput(
                f"“{one_line(text, 40)}” is no number or range. Write one such as 10..20, or ..5."
            ) from None
        return Filter(column, "range", low=low, high=high if dots else low)
    if column.kind == "link":
        if not is_writable_iri(iri := graph.prefixes.expand(text) or ""):
            raise BadInput(f"{column.name} holds links, and “{one_line(text, 60)}” is no IRI. Give one.")
        return Filter(column, "value", Term("uri", iri))
    return Filter(column, "contains", text=text)


def in_words(one: Filter, labels: Mapping[str, str]) -> str:
    if one.kind == "range":
        high = f"under {one.high}" if one.is_open else one.high
        if one.low and one.high:
            return one.low if one.low == one.high else f"{one.low} to {high}"
        return f"from {one.low}" if one.low else f"up to {one.high}"
    if one.kind == "contains":
        return f"has “{one.text}”"
    return name_of(one.value, labels) if one.value else one.kind + f" in @{one.text}" * bool(one.text)


def joined(cell: Cell, texts: Iterable[str]) -> Term | None:
    """A cell as one term. Several values become one text."""
    return literal("; ".join(texts)) if len(cell) > 1 else next(iter(cell), None)
