"""Runs a query on a graph's columnar form, if all of it can be said in SQL."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

import duckdb

from triplescope.grounding.files.columns import DAMAGE, TEXTS, Columns, Kind, as_json, sql_text
from triplescope.grounding.model.results import Result, byte_limit_note, row_limit_note
from triplescope.grounding.model.terms import Term, iri, to_ntriples
from triplescope.grounding.sources.scans.patterns import select
from triplescope.grounding.sources.scans.relations import Column, Names, Sort, Unsupported
from triplescope.grounding.sources.scans.rows import RowMaker
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Select

_Cursor = duckdb.DuckDBPyConnection
_Work = asyncio.Task[Result | None]
_FEW_TERMS = 4
_MOST_REMEMBERED = 50_000
_MOST_REMEMBERED_BYTES = 100_000_000
_TERMS_A_THREAD = 250_000
_INTERRUPT_SECONDS = 0.02


class Scanner:
    def __init__(self, file: Path, memory_mb: int) -> None:
        self._file = file
        self._running: dict[_Work, _Cursor] = {}
        self._columns = Columns(file.parent / f"scan-{uuid4().hex}", memory_mb)
        self._tags = self._columns.open(file).tags
        ((self._term_count,),) = self._columns.rows("SELECT count(*) FROM terms")
        self._row_maker = RowMaker(self._tags, self._term_count)
        # Over fewer terms a query takes milliseconds, and more threads would only add their own cost.
        threads = min(1 + self._term_count // _TERMS_A_THREAD, os.cpu_count() or 1)
        self._columns.db.execute(f"SET threads = {threads}")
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
        cells = (f"coalesce({c.sql} >> 2, 0)" if c.sort is Sort.TERM else c.sql for c in columns.values())
        ranked = f"{preamble} SELECT {', '.join(cells)} FROM"
        found = cursor.execute(f"{ranked} (FROM ({rows}) LIMIT {limit + 1}) ORDER BY ALL").fetchall()
        if len(found) > limit:
            first = f"{_by_texts(rows, columns.values(), names)} LIMIT {limit}"
            found = cursor.execute(f"{ranked} ({first}) ORDER BY ALL").fetchall()
        partial = row_limit_note(max_rows) if len(found) > max_rows else ""
        del found[max_rows:]
        # Ranks below 0 hold only for this query. They count from the end of a list that has room for them.
        maker = RowMaker(self._tags, self._term_count + names.absent) if preamble else self._row_maker
        sorts = [column.sort for column in columns.values()]
        table = maker.rows(cursor, f"({preamble} FROM {names.terms})", found, sorts, max_bytes)
        if self._row_maker.size > _MOST_REMEMBERED_BYTES:
            self._row_maker = RowMaker(self._tags, self._term_count)
        partial = byte_limit_note(max_bytes) if len(table) < len(found) else partial
        return Result("rows", tuple(columns), table, partial=partial)

    def _names(self, cursor: _Cursor, query: Select) -> tuple[Names, str]:
        """With the WITH clause that they need. A constant that the graph lacks gets an id below 0."""
        nodes = list(query.walk())
        matched = (part for node in nodes if node.op in ("triple", "column") for part in node.args)
        constants = {node.term for node in (*matched, *(node for node in nodes if node.iri)) if node.term}
        known = self._look_up(cursor, constants)
        ids = {term: number for term, number in known.items() if number is not None}
        for place, term in enumerate(sorted(known.keys() - ids.keys(), key=to_ntriples), 1):
            ids[term] = -4 * place + (Kind.IRI if term.is_iri else Kind.LITERAL)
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
    """The rows in the order of their texts. By their ids, a list that is cut short would seem random."""
    keys, joins = [], []
    for column in columns:
        if column.sort is Sort.TERM:
            alias, kind = names.new(), "LEFT" if column.may_be_null else "INNER"
            joins.append(f"{kind} JOIN {names.terms} AS {alias} ON {alias}.id = {column.sql}")
        keys.append(f"{alias}.text" if column.sort is Sort.TERM else column.sql)
    return f"SELECT unsorted.* FROM ({rows}) AS unsorted {' '.join(joins)} ORDER BY {', '.join(keys)}"
