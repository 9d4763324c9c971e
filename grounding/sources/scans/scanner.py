"""Runs a query on a graph's columnar form, if all of it can be said in SQL."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate, count
from operator import itemgetter
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from triplescope.grounding.files.columns import DAMAGE, TEXTS, Columns, Kind, as_json, sql_text, term_of
from triplescope.grounding.model.results import Result, Row, byte_limit_note, row_limit_note
from triplescope.grounding.model.terms import Term, iri, literal, to_ntriples
from triplescope.grounding.model.vocabulary import XSD, XSD_BOOLEAN
from triplescope.grounding.sources.scans.patterns import select
from triplescope.grounding.sources.scans.relations import Column, Names, Sort, Unsupported
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Select

_Cursor = duckdb.DuckDBPyConnection
_Work = asyncio.Task[Result | None]
_FEW_TERMS = 4
_MOST_REMEMBERED = 50_000
_INTERRUPT_SECONDS = 0.02


class Scanner:
    def __init__(self, file: Path, memory_mb: int) -> None:
        self._file = file
        self._running: dict[_Work, _Cursor] = {}
        self._columns = Columns(file.parent / f"scan-{uuid4().hex}", memory_mb)
        self._tags = self._columns.open(file).tags
        # Triple terms, and texts with a direction, have parts that the columns do not keep apart.
        self._is_usable = not self._columns.rows(
            "FROM terms WHERE is_triple(id) OR (suffix ^@ '@' AND contains(suffix, '--')) LIMIT 1"
        )
        properties = self._columns.rows(
            "SELECT value, id FROM terms WHERE id IN (SELECT DISTINCT p FROM triples)"
        )
        self._ids: dict[Term, int | None] = {iri(value): number for value, number in properties}

    async def close(self) -> None:
        self._is_usable = False
        for work, cursor in list(self._running.items()):
            await _stop(work, cursor)
        self._columns.close()

    async def run(self, text: str, max_rows: int, max_bytes: int) -> Result | None:
        """None if the store has to answer. Cancelling the task that awaits this stops the query."""
        if not self._is_usable:
            return None
        with self._columns.db.cursor() as cursor:
            work = asyncio.create_task(asyncio.to_thread(self._run, cursor, text, max_rows, max_bytes))
            self._running[work] = cursor
            try:
                return await asyncio.shield(work)
            finally:
                await _stop(work, cursor)
                del self._running[work]

    def _run(self, cursor: _Cursor, text: str, max_rows: int, max_bytes: int) -> Result | None:
        parsed = parse(text)
        query = parsed.query
        if parsed.problems or query is None or query.name not in ("SELECT", "ASK"):
            return None
        try:
            return self._result(cursor, query, max_rows, max_bytes)
        except DAMAGE:
            self._is_usable = False
            self._file.unlink(missing_ok=True)
        except (Unsupported, RecursionError, duckdb.Error):  # As for a regular expression that DuckDB lacks.
            pass
        return None

    def _result(self, cursor: _Cursor, query: Select, max_rows: int, max_bytes: int) -> Result:
        names, preamble = self._names(cursor, query)
        rows, columns = select(query, names)
        if query.name == "ASK":
            return Result(
                "boolean", boolean=bool(cursor.execute(f"{preamble} FROM ({rows}) LIMIT 1").fetchall())
            )
        if not columns:
            raise Unsupported
        limit = max_rows + 1 if query.limit is None else min(query.limit, max_rows + 1)
        keep = f"CREATE OR REPLACE TEMP TABLE found AS {preamble}"
        ((size,),) = cursor.execute(f"{keep} FROM ({rows}) LIMIT {limit + 1}").fetchall()
        if not size:
            return Result("rows", tuple(columns))
        if size > limit:  # The same rows must be kept each time.
            cursor.execute(f"{keep} {_by_texts(rows, columns.values(), names)} LIMIT {limit}")
        terms = self._used_terms(cursor, columns.values(), f"({preamble} FROM {names.terms})")
        found = cursor.execute(_ranked(columns.values(), names)).fetchall()
        partial = row_limit_note(max_rows) if len(found) > max_rows else ""
        del found[max_rows:]
        if (fitting := _rows_within(found, max_bytes)) < len(found):
            found, partial = found[:fitting], byte_limit_note(max_bytes)
        cells = (
            map(terms.__getitem__ if column.sort is Sort.TERM else self._maker(column.sort), map(cell, found))
            for column, cell in zip(columns.values(), map(itemgetter, count()), strict=False)
        )
        table: list[Row] = list(zip(*cells, strict=True))
        return Result("rows", tuple(columns), table, partial=partial)

    def _used_terms(self, cursor: _Cursor, columns: Iterable[Column], table: str) -> list[Term | None]:
        """Makes `used`, of the terms in `found`, ranked from 1. Gives them by that rank.

        The rank goes by a hash of the text, which sorts quickly and is the same after each reading.
        A large result repeats its terms, so each is fetched once, and made with the others of its suffix.
        """
        ids = [f"SELECT {column.sql} FROM found" for column in columns if column.sort is Sort.TERM]
        cursor.execute(f"""
            CREATE TEMP TABLE used AS
            SELECT row_number() OVER (ORDER BY hash(text))::INTEGER AS rank, id, value, suffix,
                length(value)::INTEGER AS size
            FROM {table} WHERE id IN ({" UNION ALL ".join(ids) or "NULL"});
            SELECT id & 3, suffix, list(rank), list(value) FROM used GROUP BY ALL
        """)
        groups = cursor.fetchall()
        terms: list[Term | None] = [None] * (1 + sum(len(ranks) for _, _, ranks, _ in groups))
        for kind, suffix, ranks, values in groups:
            like = term_of(kind, "", suffix)
            language = self._tags.get(like.language, like.language)
            for rank, value in zip(ranks, values, strict=True):
                terms[rank] = Term(like.kind, value, like.datatype, language)
        return terms

    def _names(self, cursor: _Cursor, query: Select) -> tuple[Names, str]:
        """With the WITH clause that they need. A constant that the graph lacks gets an id below 0."""
        nodes = list(query.walk())
        matched = (part for node in nodes if node.op in ("triple", "column") for part in node.args)
        constants = {node.term for node in (*matched, *(node for node in nodes if node.iri)) if node.term}
        known = self._look_up(cursor, constants)
        ids = {
            term: -4 * (place + 2) + (Kind.IRI if term.is_iri else Kind.LITERAL) if number is None else number
            for place, (term, number) in enumerate(known.items())
        }
        assigned = {part.term for node in nodes if node.op in ("column", "BIND", "AS") for part in node.args}
        rows = [
            f"({number}, {sql_text(to_ntriples(term))}, {sql_text(term.value)}, "
            f"{'NULL' if term.is_iri else sql_text(_suffix(term))})"
            for term, number in ids.items()
            if number < 0 and term in assigned
        ]
        if not rows:
            return Names(ids, "terms"), ""
        preamble = f"WITH all_terms AS NOT MATERIALIZED (FROM terms UNION ALL VALUES {', '.join(rows)})"
        return Names(ids, "all_terms"), preamble

    def _look_up(self, cursor: _Cursor, terms: set[Term]) -> dict[Term, int | None]:
        found = {term: self._ids.get(term) for term in terms}
        if not (new := [term for term in terms if term not in self._ids]):
            return found
        values, query = (
            {term.value for term in new},
            "SELECT value, suffix, id FROM terms WHERE NOT is_blank(id)",
        )
        if len(values) <= _FEW_TERMS:  # A test for equality is made during the scan, which is far quicker.
            cursor.execute(" UNION ALL ".join(f"{query} AND value = {sql_text(value)}" for value in values))
        else:
            cursor.execute(f"{query} AND value IN ({TEXTS})", [as_json(values)])
        ids = {(value, suffix): number for value, suffix, number in cursor.fetchall()}
        learnt = {term: ids.get((term.value, None if term.is_iri else _suffix(term))) for term in new}
        if len(self._ids) < _MOST_REMEMBERED:
            self._ids.update(learnt)
        return found | learnt

    def _maker(self, sort: Sort) -> Callable[[Any], Term | None]:
        """What makes terms of the values that a query worked out."""
        makers: dict[Sort, Callable[[Any], Term]] = {
            Sort.TEXT: literal,
            Sort.TAG: lambda tag: literal(self._tags.get(tag, tag)),
            Sort.DATATYPE: iri,
            Sort.INTEGER: lambda number: literal(str(number), XSD + "integer"),
            Sort.BOOLEAN: lambda truth: literal(str(truth).lower(), XSD_BOOLEAN),
        }
        return lambda value: None if value is None else makers[sort](value)


def scanner_of(file: Path, memory_mb: int) -> Scanner | None:
    """None if the file is missing or damaged. The next analysis then makes it again."""
    try:
        return Scanner(file, memory_mb)
    except DAMAGE:
        file.unlink(missing_ok=True)
        return None


async def _stop(work: _Work, cursor: _Cursor) -> None:
    while not work.done():  # An interrupt is lost if it comes between two statements.
        cursor.interrupt()
        await asyncio.wait([work], timeout=_INTERRUPT_SECONDS)


def _suffix(term: Term) -> str:
    if term.language:
        return f"@{term.language.lower()}"
    return f"^^<{term.datatype}>" if term.datatype else ""


def _by_texts(rows: str, columns: Iterable[Column], names: Names) -> str:
    """The rows in the order of their texts. That of their ids depends on how the files were read."""
    keys, joins = [], []
    for column in columns:
        if column.sort is Sort.TERM:
            alias, kind = names.new(), "LEFT" if column.may_be_null else "INNER"
            joins.append(f"{kind} JOIN {names.terms} AS {alias} ON {alias}.id = {column.sql}")
        keys.append(f"{alias}.text" if column.sort is Sort.TERM else column.sql)
    return f"SELECT unsorted.* FROM ({rows}) AS unsorted {' '.join(joins)} ORDER BY {', '.join(keys)}"


def _ranked(columns: Iterable[Column], names: Names) -> str:
    """The rows of `found` in order, with ranks for ids and 0 for none. Last comes the size of their texts."""
    cells, joins, sizes = [], [], ["0"]
    for column in columns:
        if column.sort is Sort.TERM:
            alias = names.new()
            joins.append(f"LEFT JOIN used AS {alias} ON {alias}.id = {column.sql}")
            sizes.append(f"coalesce({alias}.size, 0)::BIGINT")
        cells.append(f"coalesce({alias}.rank, 0)" if column.sort is Sort.TERM else column.sql)
    return f"SELECT {', '.join(cells)}, {' + '.join(sizes)} FROM found {' '.join(joins)} ORDER BY ALL"


def _rows_within(rows: list[tuple[Any, ...]], max_bytes: int) -> int:
    """How many of the first rows hold no more text than that."""
    return bisect_right(list(accumulate(map(itemgetter(-1), rows))), max_bytes)
