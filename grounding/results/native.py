"""Turning pyoxigraph's results into ours."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import pyoxigraph as ox

from triplescope.grounding.model.results import TRIPLE_COLUMNS, Result, Row, byte_limit_note, row_limit_note
from triplescope.grounding.model.terms import Term, iri, literal, triple_term

NativeTerm = ox.NamedNode | ox.BlankNode | ox.Literal | ox.Triple


def from_native(term: NativeTerm) -> Term:
    if isinstance(term, ox.NamedNode):
        return iri(term.value)
    if isinstance(term, ox.Literal):
        if term.direction:
            return literal(term.value, language=f"{term.language}--{term.direction}")
        return literal(term.value, term.datatype.value, term.language or "")
    if isinstance(term, ox.BlankNode):
        return Term("bnode", term.value)
    return triple_term(tuple(map(from_native, term)))


def collect(
    native: ox.QuerySolutions | ox.QueryBoolean | Iterable[ox.Triple | ox.Quad],
    max_rows: int,
    max_bytes: int,
    convert: Callable[[NativeTerm], Term] = from_native,
) -> Result:
    """Read a native result up to the limits. Call it on the thread that made `native`."""
    if isinstance(native, ox.QueryBoolean):
        return Result("boolean", boolean=bool(native))
    if isinstance(native, ox.QuerySolutions):
        columns = tuple(variable.value for variable in native.variables)
        rows = (tuple(None if term is None else convert(term) for term in row) for row in native)
        return _take("rows", columns, rows, max_rows, max_bytes)
    triples = ((convert(each.subject), convert(each.predicate), convert(each.object)) for each in native)
    return _take("triples", TRIPLE_COLUMNS, triples, max_rows, max_bytes)


def _take(
    kind: Literal["rows", "triples"],
    columns: tuple[str, ...],
    rows: Iterator[Row],
    max_rows: int,
    max_bytes: int,
) -> Result:
    taken: list[Row] = []
    size = 0
    try:
        for row in rows:
            if len(taken) == max_rows:
                return Result(kind, columns, taken, partial=row_limit_note(max_rows))
            size += sum(len(term.value) for term in row if term)
            if size > max_bytes:
                return Result(kind, columns, taken, partial=byte_limit_note(max_bytes))
            taken.append(row)
    except SyntaxError:
        if not taken:
            raise
        return Result(kind, columns, taken, partial="the reply broke off")
    return Result(kind, columns, taken)
