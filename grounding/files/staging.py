"""Splits a graph's quads into their terms, in temporary files, in bounded memory and on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import Any

import duckdb
import pyoxigraph as ox

from triplescope.grounding.files.columns import Columns
from triplescope.grounding.files.parser_process import write_numbered
from triplescope.grounding.files.reader import Lines, Part, Quads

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
_PARQUET = "(FORMAT parquet, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false)"

# Only a literal or a triple term holds spaces, and the last word of neither looks like a graph's name.
# A blank node's label holds only within its document, so it gets that document's number.
_CONVERT = r"""
COPY (
    WITH lines AS (
        SELECT line, {document} AS document, string_split(line, ' ') AS words
        FROM read_csv($file, columns = {columns}, delim = '{delimiter}', quote = '', escape = '',
                      header = false, auto_detect = false, max_line_size = $longest,
                      buffer_size = $longest * 2)
    ), ends AS (
        SELECT line, document, len(words) AS size, words[1] AS subject, words[2] AS predicate,
               words[3] AS third, words[-2] AS last
        FROM lines WHERE line IS NOT NULL
    ), placed AS (
        SELECT *, size > 4 AND (last ^@ '<' OR last ^@ '_:') AND NOT contains(last, '"') AS is_quad FROM ends
    ), split AS (
        SELECT document, subject, predicate, if(is_quad, last, '') AS graph,
               CASE WHEN size = 4 + is_quad::INTEGER THEN third
                    ELSE line[length(subject) + length(predicate) + 3:-3 - if(is_quad, length(last) + 1, 0)]
               END AS object, if({is_ready}, NULL, line) AS unparsed
        FROM placed
    )
    SELECT * REPLACE (
        if(subject ^@ '_:', concat(subject, '_', {scope}), subject) AS subject,
        if(graph ^@ '_:', concat(graph, '_', {scope}), graph) AS graph,
        CASE WHEN object ^@ '_:' THEN concat(object, '_', {scope})
             WHEN object ^@ '<<' THEN
                 regexp_replace(split_part(object, '"', 1), ' _:\S+', concat('\0_', {scope}), 'g')
                 || regexp_extract(object, '".*')
             ELSE object END AS object
    ) FROM split
) TO $target {parquet}
"""


class Staging:
    """Makes the view `staged`: each quad's `document`, and its terms as N-Triples writes them.

    It may hold a quad twice. The default graph is the empty text.
    """

    def __init__(self, columns: Columns, *, shares_blank_nodes: bool = False) -> None:
        """`shares_blank_nodes` is for documents that are parts of one, in which a label names one node."""
        self._scope = "0" if shares_blank_nodes else "document"
        self._db, self._temp_dir = columns.db, columns.temp_dir
        self._threads = min(os.cpu_count() or 1, columns.megabytes // _MEGABYTES_A_THREAD)
        self._has_unparsed = False
        self._has_begun = False
        self._numbers = count()

    def load(self, parts: Iterator[Part], on_growth: Callable[[], None] | None = None) -> None:
        """`on_growth` sees the view after the first batch, and whenever the number of them has doubled."""
        files: list[str] = []
        pending: deque[Future[list[str]]] = deque()
        # DuckDB converts some batches while the next is read.
        with ThreadPoolExecutor(self._threads) as converters:
            done = 0
            for batch in self._batches(parts):
                self._has_begun = True
                pending.append(converters.submit(self._converted, *batch))
                while pending and (not done or pending[0].done() or len(pending) > self._threads):
                    files += pending.popleft().result()
                    done += 1
                    if on_growth and done.bit_count() == 1:
                        self._view(files)
                        on_growth()
            files += (file for converted in pending for file in converted.result())
        if not files:
            (empty := self._new_file("nq")).touch()
            files = self._converted(empty, None)
        self._view(files)

    def _batches(self, parts: Iterator[Part]) -> Iterator[tuple[Path, int | None]]:
        """Files of N-Quads. One that has not been parsed comes with the number of its document."""
        for kind, group in groupby(parts, type):
            run: Iterator[Any] = group
            if kind is Lines:
                for lines in run:
                    yield from ((file, lines.number) for file in self._files_of_lines(lines.blocks))
            else:
                yield from ((file, None) for file in (self._files_of_quads(run) if kind is Quads else run))

    def _files_of_lines(self, blocks: Iterator[bytes]) -> Iterator[Path]:
        for first in blocks:
            file = self._new_file("nq")
            _write(chain([first], blocks), file, _BYTES if self._has_begun else _FIRST_BYTES)
            yield file

    def _files_of_quads(self, documents: Iterator[Quads]) -> Iterator[Path]:
        file, room = self._new_file("nq"), _QUADS if self._has_begun else _FIRST_QUADS
        for quads, number in documents:
            while not (room := room - write_numbered(islice(quads, room), file, number)):
                yield file
                file, room = self._new_file("nq"), _QUADS
        yield file

    def _converted(self, file: Path, unparsed_document: int | None) -> list[str]:
        """Converts a file of N-Quads to Parquet files. Raises SyntaxError for a line that is not N-Quads."""
        with self._db.cursor() as db:

            def convert(columns: str, document: str, is_ready: str) -> str:
                target = str(self._new_file("parquet"))
                longest = min(file.stat().st_size + 1_000, _LONGEST_LINE)
                query = _CONVERT.format(
                    columns=columns,
                    document=document,
                    scope=self._scope,
                    is_ready=is_ready,
                    delimiter="\x01",
                    parquet=_PARQUET,
                )
                db.execute(query, {"file": str(file), "longest": longest, "target": target})
                return target

            found = []
            if unparsed_document is not None:
                unparsed = None
                with suppress(duckdb.InvalidInputException):  # Not UTF-8, say. The parser names the fault.
                    found.append(convert("{line: 'VARCHAR'}", str(unparsed_document), _IS_CANONICAL))
                    query = "SELECT string_agg(unparsed, chr(10)) FROM read_parquet(?)"
                    unparsed = (db.execute(query, found).fetchall()[0][0] or "").encode()
                if unparsed == b"":
                    file.unlink()
                    return found
                self._has_unparsed = True
                quads = ox.parse(unparsed or file.read_bytes(), ox.RdfFormat.N_QUADS)
                file.unlink()
                write_numbered(quads, file, unparsed_document)
            found.append(convert("{line: 'VARCHAR', number: 'INTEGER'}", "number", "true"))
        file.unlink()
        return found

    def _view(self, files: list[str]) -> None:
        rows = self._db.read_parquet(files)
        rows = rows.filter("unparsed IS NULL") if self._has_unparsed else rows
        rows.select("* EXCLUDE (unparsed)").create_view("staged")

    def _new_file(self, suffix: str) -> Path:
        return self._temp_dir / f"part-{next(self._numbers)}.{suffix}"


def _write(blocks: Iterable[bytes], file: Path, enough: int) -> None:
    with file.open("wb") as out:
        for block in blocks:
            if out.write(block) and out.tell() >= enough:
                return
