"""A graph's distinct triples as the DuckDB view `triples`, over scratch files, so that memory is bounded.

Terms keep the form that the file gave them, which a store would not. `s`, `p` and `o` are 64-bit hashes
of the N-Triples text in `subject`, `predicate` and `object`.
"""

import json
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from typing import Any

import duckdb
import pyoxigraph as ox

from triplescope.grounding.model.summary import NamedGraph
from triplescope.grounding.model.terms import Term, iri, literal

MEMORY_LIMIT = "900MB"
MAX_GRAPHS = 1_000
_BATCH = 120_000
_LONGEST_LINE = 34_000_000

# Only a literal or a triple term holds spaces, and the last word of neither looks like a graph's name.
_CONVERT = """
COPY (
    WITH lines AS (
        SELECT line, string_split(line, ' ') AS words
        FROM read_csv($file, columns = {'line': 'VARCHAR'}, delim = '\t', quote = '', escape = '',
                      header = false, auto_detect = false, max_line_size = $longest,
                          buffer_size = $longest * 2)
    ), ends AS (
        SELECT line, len(words) AS size, words[1] AS subject, words[2] AS verb, words[3] AS third,
               words[-2] AS last
        FROM lines
    ), placed AS (
        SELECT *, size > 4 AND (last ^@ '<' OR last ^@ '_:') AND NOT contains(last, '"') AS is_quad FROM ends
    ), terms AS (
        SELECT subject, verb[2:-2] AS predicate, if(is_quad, last, '') AS graph,
               CASE WHEN size = 4 + is_quad::INTEGER THEN third
                    ELSE line[length(subject) + length(verb) + 3:-3 - if(is_quad, length(last) + 1, 0)]
               END AS object
        FROM placed
    )
    SELECT hash(subject) AS s, hash(predicate) AS p, hash(object) AS o, * FROM terms
) TO $target (FORMAT parquet, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false)
"""


class Tables:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.db = duckdb.connect(
            config={
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": str(scratch / "spill"),
                "preserve_insertion_order": False,
                "autoinstall_known_extensions": False,
            }
        )
        self.db.execute("SET enable_progress_bar = false")
        self.graphs: list[NamedGraph] = []

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.db.execute(query, parameters).fetchall()

    def load(self, quads: Iterator[ox.Quad]) -> None:
        parts: list[str] = []
        # DuckDB converts one batch while Oxigraph parses the next.
        with ThreadPoolExecutor(1) as converter:
            pending: Future[object] | None = None
            for number in count():
                file = self._scratch / f"batch-{number % 2}.nq"
                ox.serialize(islice(quads, _BATCH), file, ox.RdfFormat.N_QUADS)
                if pending:
                    pending.result()
                if not (size := file.stat().st_size) and parts:
                    break
                parts.append(str(self._scratch / f"part-{number}.parquet"))
                longest = min(size + 1_000, _LONGEST_LINE)
                pending = converter.submit(
                    self.db.execute, _CONVERT, {"file": str(file), "longest": longest, "target": parts[-1]}
                )
        self.db.read_parquet(parts).create_view("quads")
        self.graphs = [
            NamedGraph(name[1:-1], triples)
            for name, triples in self.rows(
                "SELECT graph, count(DISTINCT hash(s, p, o)) AS n FROM quads WHERE graph LIKE '<%' "
                f"GROUP BY graph ORDER BY n DESC, graph LIMIT {MAX_GRAPHS}"
            )
        ]
        self._drop_repeats()

    def _drop_repeats(self) -> None:
        self.db.execute("CREATE TABLE twice AS SELECT s, p, o FROM quads GROUP BY ALL HAVING count(*) > 1")
        if not self.rows("FROM twice LIMIT 1"):
            self.db.execute("CREATE VIEW triples AS FROM quads")
            return
        once = str(self._scratch / "once.parquet")
        self.db.execute(
            "COPY (FROM quads ANTI JOIN twice USING (s, p, o) UNION ALL "
            "SELECT DISTINCT ON (s, p, o) * FROM quads SEMI JOIN twice USING (s, p, o)) "
            "TO ? (FORMAT parquet, COMPRESSION lz4)",
            [once],
        )
        self.db.read_parquet(once).create_view("triples")


def term_from(text: str) -> Term:
    """A term from N-Triples as Oxigraph writes it, whose escapes are JSON's."""
    if text.startswith('"'):
        quoted, _, suffix = text.rpartition('"')
        value = json.loads(quoted + '"') if "\\" in quoted else quoted[1:]
        return literal(value, suffix[3:-1]) if suffix.startswith("^") else literal(value, language=suffix[1:])
    if text.startswith("<<"):
        return Term("triple", text)
    return iri(text[1:-1]) if text.startswith("<") else Term("bnode", text[2:])
