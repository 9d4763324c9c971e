"""Rows as a file for people. A page of them has a plot of their coordinates, or bars for totals."""

from collections.abc import Sequence

from triplescope.grounding.common.text import counted
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import Term
from triplescope.grounding.results import formats
from triplescope.grounding.results.rows import bar_lengths
from triplescope.workspace.documents import Block, Heading, Svg, TableBlock, Text, as_html

BY_ENDING = {
    ".csv": "spreadsheet",
    ".tsv": "tsv",
    ".json": "json",
    ".md": "markdown",
    ".xlsx": "xlsx",
    ".html": "html",
}
_LONGEST_CELL = 2_000


def as_file(result: Result, format_name: str, prefixes: Prefixes, captions: Sequence[str] = ()) -> bytes:
    """`captions` are a page's heading, and the lines under it."""
    if format_name != "html":
        return formats.as_file(result, format_name, prefixes)
    title, *lines = captions or ("Results", result.size)
    if result.partial:
        lines.append(f"Partial: {result.partial}.")
    blocks = [] if result.kind == "boolean" else _blocks(result, prefixes)
    return as_html([Heading(1, title), *map(Text, lines), *blocks]).encode(errors="replace")


def _blocks(result: Result, prefixes: Prefixes) -> list[Block]:
    from triplescope.workspace import point_map

    blocks: list[Block] = []
    if points := point_map.points_in(result, [_name_of(row, prefixes) for row in result.rows]):
        note = "Point at a dot for its name."
        if missing := len(result.rows) - len(points):
            note += f" Not plotted, for want of one valid pair of coordinates: {counted(missing, 'row')}."
        blocks += [Svg(point_map.as_svg(points)), Text(note)]
    result = _by_labels(result)
    rows = [[_shown(term, prefixes) for term in row] for row in result.rows]
    is_totals = len(result.columns) == 2 and result.columns[0] != "instance" and not points
    bars = bar_lengths(result) if is_totals else ()
    return [*blocks, TableBlock(result.columns, rows, bars=bars, is_compact=True)]


def _by_labels(result: Result) -> Result:
    """Each link by its label, if a column beside it has that. An instance keeps its IRI too."""
    columns = {name: [row[place] for row in result.rows] for place, name in enumerate(result.columns)}
    for name in result.columns:
        if name != "instance" and (labels := columns.pop(f"{name}_label", None)):
            columns[name] = [label or term for label, term in zip(labels, columns[name], strict=True)]
    return Result("rows", tuple(columns), list(zip(*columns.values(), strict=True)), partial=result.partial)


def _name_of(row: tuple[Term | None, ...], prefixes: Prefixes) -> str:
    texts = (term for term in row[:2] if term and term.kind == "literal" and not term.datatype)
    return _shown(next(texts, row[0] if row else None), prefixes)


def _shown(term: Term | None, prefixes: Prefixes) -> str:
    if term and term.kind == "literal":
        return formats.show(Term("literal", term.value), prefixes, _LONGEST_CELL)
    return "[]" if term and term.kind == "bnode" else formats.show(term, prefixes)
