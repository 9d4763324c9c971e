"""Makes a result's rows from what SQL gave: values, and for each term its rank, or 0 for none."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, chain, filterfalse, islice
from operator import itemgetter
from typing import Any

import duckdb

from triplescope.grounding.files.columns import among, term_of
from triplescope.grounding.model.results import Row
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import XSD, XSD_BOOLEAN
from triplescope.grounding.sources.scans.relations import Sort

_BYTES_A_TERM = 150
_TERMS_AT_ONCE = 2_000


class RowMaker:
    """It remembers the terms that it has fetched, as an audit's queries return the same ones many times."""

    def __init__(self, tags: Mapping[str, str], count: int) -> None:
        """`tags` has the files' spelling of each language tag. `count` is the highest rank of a term."""
        self._tags = tags
        # Results come in the order of the ranks, so lists are several times as quick as dictionaries.
        self._terms: list[Term | None] = [None] * (count + 1)
        self._lengths = [0] * (count + 1)
        """Of each term's text. It is 0 for one that has yet to be fetched, and for the empty text."""
        self.size = 0
        """Roughly the bytes of the terms that it holds."""

    def rows(
        self,
        cursor: duckdb.DuckDBPyConnection,
        table: str,
        found: Sequence[Sequence[Any]],
        sorts: Sequence[Sort],
        max_bytes: int,
    ) -> list[Row]:
        """The first rows of `found` that hold no more text than that. `table` has the terms."""
        columns = [list(map(itemgetter(place), found)) for place in range(len(sorts))]
        ranks = [column for sort, column in zip(sorts, columns, strict=True) if sort is Sort.TERM]
        length_of, fitting = self._lengths.__getitem__, len(found)
        unsure = dict.fromkeys(filterfalse(length_of, chain(*ranks)))
        if new := [rank for rank in unsure if rank and not self._terms[rank]]:
            self._fetch(cursor, table, new)
        if sum(map(length_of, chain(*ranks))) > max_bytes:
            sizes = (sum(map(length_of, row)) for row in zip(*ranks, strict=True))
            fitting = bisect_right(list(accumulate(sizes)), max_bytes)
        return list(islice(zip(*map(map, map(self._maker, sorts), columns), strict=True), fitting))

    def _fetch(self, cursor: duckdb.DuckDBPyConnection, table: str, ranks: Iterable[int]) -> None:
        @cache
        def parts(kind: int, suffix: str | None) -> tuple[Any, str, str]:
            like = term_of(kind, "", suffix)
            return like.kind, like.datatype, self._tags.get(like.language, like.language)

        terms, lengths = self._terms, self._lengths
        cursor.execute(f"SELECT id, value, suffix FROM {table} WHERE {among('(id >> 2)', ranks)}")
        while found := cursor.fetchmany(_TERMS_AT_ONCE):
            for number, value, suffix in found:
                kind, datatype, language = parts(number & 3, suffix)
                # In this order, as another thread takes a term with a length to be there.
                terms[number >> 2] = Term(kind, value, datatype, language)
                lengths[number >> 2] = len(value)
            self.size += _BYTES_A_TERM * len(found) + sum(map(len, map(itemgetter(1), found)))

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
