"""Loads a graph's triples into DuckDB, in bounded memory and on every core."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import Any, cast

import duckdb
import pyoxigraph as ox

from triplescope.grounding.files.parser_pool import ParsedFile
from triplescope.grounding.files.reader import Lines, Part
from triplescope.grounding.model.summary import NamedGraph
from triplescope.grounding.model.terms import Term, iri, literal

MAX_GRAPHS = 1_000
_MOST_MEGABYTES = 900
_MEGABYTES_A_THREAD = 150
# The first batch is small, so that there is soon something to show.
_FIRST_QUADS, _QUADS = 15_000, 120_000
_FIRST_BYTES, _BYTES = 2_000_000, 14_000_000
_LONGEST_LINE = 34_000_000

# Lines that are surely valid, and just as Oxigraph would write them. It parses all the others.
_IN_IRI = r"(?:[\w.~!$&'()*+,;=:@/\x{A0}-\x{D7FF}-]|%[0-9A-Fa-f]{2})"
_IRI = (
    rf"<(?:https?://[a-zA-Z0-9.-]+(?::[0-9]+)?(?:/{_IN_IRI}*)?|[a-z]+:\w{_IN_IRI}*)"
    rf"(?:\?{_IN_IRI}*)?(?:#{_IN_IRI}*)?>"
)
_NODE = rf"(?:{_IRI}|_:[a-zA-Z0-9]+)"
_TEXT = r"""(?:[^"\\\x00-\x1f\x7f\x{FFFE}\x{FFFF}]|\\["\\nrt])*"""
_CANONICAL = rf'{_NODE} {_IRI} (?:{_NODE}|"{_TEXT}"(?:@[a-z]{{2,3}}|\^\^{_IRI})?)(?: {_NODE})? \.'
_IS_CANONICAL = "regexp_full_match(line, '{}') AND NOT contains(line, 'tring>')".format(
    _CANONICAL.replace("'", "''")
)
PARQUET_OPTIONS = "(FORMAT parquet, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false)"
# A term's identity is 126 bits of its MD5: the widest number that Parquet keeps whole.
# DuckDB's own hash() will not do, as it collides on texts that differ in two places.
_KEY_OF = "CREATE MACRO key_of(text) AS (md5_number(text) >> 2)::DECIMAL(38)"
Key = Decimal

# Only a literal or a triple term holds spaces, and the last word of neither looks like a graph's name.
_CONVERT = """
COPY (
    WITH lines AS (
        SELECT line, string_split(line, ' ') AS words
        FROM read_csv($file, columns = {{'line': 'VARCHAR'}}, delim = '\x01', quote = '', escape = '',
                      header = false, auto_detect = false, max_line_size = $longest,
                      buffer_size = $longest * 2)
    ), ends AS (
        SELECT line, len(words) AS size, words[1] AS subject, words[2] AS verb, words[3] AS third,
               words[-2] AS last
        FROM lines WHERE line IS NOT NULL
    ), placed AS (
        SELECT *, size > 4 AND (last ^@ '<' OR last ^@ '_:') AND NOT contains(last, '"') AS is_quad FROM ends
    ), split AS (
        SELECT subject, verb[2:-2] AS predicate, if(is_quad, last, '') AS graph,
               CASE WHEN size = 4 + is_quad::INTEGER THEN third
                    ELSE line[length(subject) + length(verb) + 3:-3 - if(is_quad, length(last) + 1, 0)]
               END AS object, if({is_ready}, NULL, line) AS unparsed
        FROM placed
    ), terms AS (SELECT * {scoping} FROM split)
    SELECT key_of(subject) AS s, key_of(predicate) AS p, key_of(object) AS o, * FROM terms
) TO $target {parquet}
"""
_SCOPING = r"""REPLACE (
    if(subject ^@ '_:', subject || '{0}', subject) AS subject,
    if(graph ^@ '_:', graph || '{0}', graph) AS graph,
    CASE WHEN object ^@ '_:' THEN object || '{0}'
         WHEN object ^@ '<<' THEN regexp_replace(split_part(object, '"', 1), ' _:\S+', '\0{0}', 'g')
             || regexp_extract(object, '".*')
         ELSE object END AS object
)"""


class Tables:
    """A graph's distinct triples as the DuckDB view `triples`, kept in temporary files.

    The table `sizes` has the number of values that each subject has for each property.
    """

    def __init__(self, temp_dir: Path, memory_mb: int) -> None:
        self._temp_dir = temp_dir
        megabytes = min(_MOST_MEGABYTES, max(memory_mb // 2, 200))
        self._threads = min(os.cpu_count() or 1, megabytes // _MEGABYTES_A_THREAD)
        self.db = duckdb.connect(
            config={
                "memory_limit": f"{megabytes}MB",
                "temp_directory": str(temp_dir / "spill"),
                "preserve_insertion_order": False,
                "autoinstall_known_extensions": False,
            }
        )
        self.db.execute("SET enable_progress_bar = false")
        self.db.execute(_KEY_OF)
        self.graphs: list[NamedGraph] = []
        self._parts: list[str] = []
        self._has_unparsed = False
        self._numbers = count()

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.db.execute(query, parameters).fetchall()

    def rows_so_far(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Runs a query during loading, on the view `so_far`, which may hold a triple twice."""
        self._view("so_far", self._parts)
        return self.rows(query, *parameters)

    def load(self, parts: Iterator[Part], on_growth: Callable[[], None] = lambda: None) -> None:
        """`on_growth` is called after the first batch, and whenever the number of them has doubled."""
        self.load_quads(parts, on_growth)
        self.graphs = [
            NamedGraph(name[1:-1], triples)
            for name, triples in self.rows(
                "SELECT graph, count(*) AS n FROM (SELECT DISTINCT graph, s, p, o FROM quads "
                f"WHERE graph LIKE '<%') GROUP BY graph ORDER BY n DESC, graph LIMIT {MAX_GRAPHS}"
            )
        ]
        self._drop_repeats()

    def load_quads(self, parts: Iterator[Part], on_growth: Callable[[], None] = lambda: None) -> None:
        """Makes only the view `quads`, which may hold a quad twice."""
        self._parts = []
        pending: deque[Future[list[str]]] = deque()
        # DuckDB converts some batches while the next is read.
        with ThreadPoolExecutor(self._threads) as converters:
            done = 0
            for batch in self._batches(parts):
                pending.append(converters.submit(self._converted, *batch))
                while pending and (not done or pending[0].done() or len(pending) > self._threads):
                    self._parts += pending.popleft().result()
                    done += 1
                    if done.bit_count() == 1:
                        on_growth()
            self._parts += (part for converted in pending for part in converted.result())
        if not self._parts:
            (empty := self._new_file("nq")).touch()
            self._parts = self._converted(empty, 0, True)
        self._view("quads", self._parts)

    def _batches(self, parts: Iterator[Part]) -> Iterator[tuple[Path, int, bool]]:
        """Files of N-Quads, each with the number that scopes its blank nodes, and whether it was parsed."""
        quads_in_one, bytes_in_one = _FIRST_QUADS, _FIRST_BYTES
        for (kind, number), run in groupby(parts, _kind_of):
            if kind is ParsedFile:
                yield from ((cast(ParsedFile, part).file, number, True) for part in run)
                continue
            items: Iterator[Any] = chain.from_iterable(p.blocks if isinstance(p, Lines) else p for p in run)
            for first in items:
                file, batch = self._new_file("nq"), chain([first], items)
                if kind is Lines:
                    _write(batch, file, bytes_in_one)
                else:
                    ox.serialize(islice(batch, quads_in_one), file, ox.RdfFormat.N_QUADS)
                yield file, number, kind is not Lines
                quads_in_one, bytes_in_one = _QUADS, _BYTES

    def _converted(self, file: Path, document: int, is_parsed: bool) -> list[str]:
        """Converts a file of N-Quads to Parquet files. Raises SyntaxError for a line that is not N-Quads."""
        with self.db.cursor() as db:

            def convert(is_ready: str) -> str:
                # A blank node's label holds only within its document.
                scoping = _SCOPING.format(f"_{document}") if document else ""
                target, longest = (
                    str(self._new_file("parquet")),
                    min(file.stat().st_size + 1_000, _LONGEST_LINE),
                )
                db.execute(
                    _CONVERT.format(is_ready=is_ready, scoping=scoping, parquet=PARQUET_OPTIONS),
                    {"file": str(file), "longest": longest, "target": target},
                )
                return target

            found = []
            if not is_parsed:
                unparsed = None
                with suppress(duckdb.InvalidInputException):  # Not UTF-8, say. The parser names the fault.
                    found.append(convert(_IS_CANONICAL))
                    query = "SELECT string_agg(unparsed, chr(10)) FROM read_parquet(?)"
                    unparsed = (db.execute(query, found).fetchall()[0][0] or "").encode()
                if unparsed != b"":
                    self._has_unparsed = True
                    quads = ox.parse(unparsed or file.read_bytes(), ox.RdfFormat.N_QUADS)
                    ox.serialize(quads, file, ox.RdfFormat.N_QUADS)
                    found.append(convert("true"))
            found = found or [convert("true")]
        file.unlink()
        return found

    def _drop_repeats(self) -> None:
        """Creates the view `triples`, without duplicates. Only files that hold a duplicate are rewritten."""
        self.db.execute("""
            CREATE OR REPLACE TABLE sizes AS SELECT s, p, count(*)::INTEGER AS size FROM quads GROUP BY s, p;
            CREATE OR REPLACE TABLE twice AS SELECT s, p, o, count(*) - 1 AS extra
                FROM quads SEMI JOIN (FROM sizes WHERE size > 1) USING (s, p)
                GROUP BY s, p, o HAVING extra > 0;
            UPDATE sizes SET size = size - extra
                FROM (SELECT s, p, sum(extra) AS extra FROM twice GROUP BY s, p) AS repeats
                WHERE sizes.s = repeats.s AND sizes.p = repeats.p;
        """)
        parts = self._parts
        if self.rows("FROM twice LIMIT 1"):
            holders = self.rows(
                "SELECT DISTINCT filename FROM read_parquet(?, filename = true) SEMI JOIN twice "
                "USING (s, p, o)",
                parts,
            )
            self._view("holders", affected := [name for (name,) in holders])
            self.db.execute(
                "COPY (SELECT *, NULL::VARCHAR AS unparsed FROM (FROM holders ANTI JOIN twice USING "
                "(s, p, o) "
                "UNION ALL SELECT DISTINCT ON (s, p, o) * FROM holders SEMI JOIN twice USING (s, p, o))) "
                f"TO ? {PARQUET_OPTIONS}",
                [once := str(self._new_file("parquet"))],
            )
            parts = [once, *(part for part in parts if part not in affected)]
        self._view("triples", parts)

    def _view(self, name: str, parts: list[str]) -> None:
        rows = self.db.read_parquet(parts)
        rows = rows.filter("unparsed IS NULL") if self._has_unparsed else rows
        rows.select("* EXCLUDE (unparsed)").create_view(name)

    def _new_file(self, suffix: str) -> Path:
        return self._temp_dir / f"part-{next(self._numbers)}.{suffix}"


def _kind_of(part: Part) -> tuple[type | None, int]:
    return (type(part), part.number) if isinstance(part, Lines | ParsedFile) else (None, 0)


def _write(blocks: Iterable[bytes], file: Path, enough: int) -> None:
    with file.open("wb") as out:
        for block in blocks:
            if out.write(block) and out.tell() >= enough:
                return


def term_from(text: str) -> Term:
    """A term from N-Triples as Oxigraph writes it, whose escapes are JSON's."""
    if text.startswith('"'):
        quoted, _, suffix = text.rpartition('"')
        value = json.loads(quoted + '"') if "\\" in quoted else quoted[1:]
        return literal(value, suffix[3:-1]) if suffix.startswith("^") else literal(value, language=suffix[1:])
    if text.startswith("<<"):
        return Term("triple", text)
    return iri(text[1:-1]) if text.startswith("<") else Term("bnode", text[2:])
