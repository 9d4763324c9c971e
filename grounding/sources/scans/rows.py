"""Makes a result's rows from what SQL gave: values, and for each term its id's rank, or 0 for none."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, chain, filterfalse
from operator import attrgetter, itemgetter
from typing import Any

import duckdb

from triplescope.grounding.files.columns import among, term_of
from triplescope.grounding.model.results import Row
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import XSD, XSD_BOOLEAN
from triplescope.grounding.sources.scans.relations import Sort

_BYTES_A_TERM = 250
_ROWS_AT_ONCE = 1_000


class RowMaker:
    """It remembers the terms that it has fetched, as an audit's queries return the same ones many times."""

    def __init__(self, tags: Mapping[str, str], count: int) -> None:
        """`tags` has the files' spelling of each language tag. `count` is the highest rank of a term."""
        self._tags = tags
        self._terms: list[Term | None] = [None] * (count + 1)
        """By rank. Results come in that order, so a list is several times as quick as a dictionary."""
        self.size = 0
        """Roughly the bytes that it holds."""

    def fetch(self, cursor: duckdb.DuckDBPyConnection, table: str, ranks: Iterable[int]) -> None:
        """Learns the terms that it does not know yet, from `table`."""

        @cache
        def parts(kind: int, suffix: str | None) -> tuple[Any, str, str]:
            like = term_of(kind, "", suffix)
            return like.kind, like.datatype, self._tags.get(like.language, like.language)

        terms = self._terms
        new = dict.fromkeys(filterfalse(terms.__getitem__, filter(None, ranks)))
        if not new:
            return
        cursor.execute(f"SELECT id, value, suffix FROM {table} WHERE {among('(id >> 2)', new)}")
        while found := cursor.fetchmany(_ROWS_AT_ONCE):
            for number, value, suffix in found:
                kind, datatype, language = parts(number & 3, suffix)
                terms[number >> 2] = Term(kind, value, datatype, language)
            self.size += _BYTES_A_TERM * len(found) + sum(map(len, map(itemgetter(1), found)))

    def rows(self, found: Sequence[Sequence[Any]], sorts: Sequence[Sort], max_bytes: int) -> list[Row]:
        """The first rows, as far as they hold no more text than that."""
        makers, rows = list(map(self._maker, sorts)), list[Row]()
        # A few at a time, so that their terms are still in the processor's cache when they are measured.
        for start in range(0, len(found), _ROWS_AT_ONCE):
            columns = zip(*found[start : start + _ROWS_AT_ONCE], strict=True)
            made = list(zip(*map(map, makers, columns), strict=True))
            if (size := _size(chain.from_iterable(made))) > max_bytes:
                return rows + made[: bisect_right(list(accumulate(map(_size, made))), max_bytes)]
            rows += made
            max_bytes -= size
        return rows

    def _maker(self, sort: Sort) -> Callable[[Any], Term | None]:
        """What makes terms of ranks, or of the values that a query worked out."""
        if sort is Sort.TERM:
            return self._terms.__getitem__
        makers: dict[Sort, Callable[[Any], Term]] = {
            Sort.TEXT: literal,
            Sort.TAG: lambda tag: literal(self._tags.get(tag, tag)),
            Sort.DATATYPE: iri,
            Sort.INTEGER: lambda number: literal(str(number), XSD + "integer"),
            Sort.BOOLEAN: lambda truth: literal(str(truth).lower(), XSD_BOOLEAN),
        }
        return lambda value: None if value is None else makers[sort](value)


def _size(terms: Iterable[Term | None]) -> int:
    return sum(map(len, map(attrgetter("value"), filter(None, terms))))
