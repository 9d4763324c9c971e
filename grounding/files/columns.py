"""The columnar form of a graph: a DuckDB file in the cache, made by one pass over the graph's files.

    terms(id, text, value, suffix)   each term once: as N-Triples writes it, and in its two parts
    quads(document, s, p, o, g)      what each document states, repeats included
    triples(s, p, o)                 each triple once, sorted by property
    reading(record)                  the `Reading`, as compressed JSON

A term's id is four times its rank, plus its `Kind`. Ranks count from 1 in the order of a hash of the texts,
so they do not depend on how the files were read. A literal's `suffix` is what follows its closing quote,
and other terms have none.
"""

import json
import zlib
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from triplescope.grounding.model.reading import Reading
from triplescope.grounding.model.terms import Term, iri, literal

DEFAULT_GRAPH = -1
DAMAGE = (duckdb.IOException, duckdb.SerializationException, duckdb.FatalException, duckdb.CatalogException)
"""What DuckDB raises for a file that is damaged, or that a later version of it wrote."""
_MOST_MEGABYTES = 900
_SHORT_LIST = 50
TEXTS = """SELECT unnest(from_json(?, '["VARCHAR"]'))"""
"""Rows of the texts in a parameter that `as_json` wrote. DuckDB is slow to take a list itself."""


class Kind(IntEnum):
    IRI = 0
    BLANK = 1
    LITERAL = 2
    TRIPLE = 3


def as_json(texts: Iterable[str]) -> str:
    return msgspec.json.encode(list(texts)).decode()


def sql_text(text: str) -> str:
    """The text as an SQL constant."""
    return "('" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "')"


def among(column: str, ids: Iterable[int]) -> str:
    """An SQL test for one of some ids."""
    listed = [str(number) for number in ids]
    if len(listed) > _SHORT_LIST:
        return f"{column} IN (SELECT unnest(string_split('{' '.join(listed)}', ' '))::INTEGER)"
    return f"{column} IN ({', '.join(listed)})" if listed else "false"


class Ids(dict[str, int]):
    """The ids of some IRIs."""

    def test(self, column: str, iris: Iterable[str]) -> str:
        """An SQL test for one of these IRIs. Those that have no id here are taken not to be in the graph."""
        return among(column, (self[name] for name in iris if name in self))


class Columns:
    """A DuckDB connection for work on columnar forms, in bounded memory. Its own tables are temporary."""

    def __init__(self, temp_dir: Path, memory_mb: int) -> None:
        self.temp_dir = temp_dir
        self.megabytes = min(_MOST_MEGABYTES, max(memory_mb // 2, 200))
        self.db = duckdb.connect(
            config={
                "memory_limit": f"{self.megabytes}MB",
                "temp_directory": str(temp_dir / "spill"),
                "preserve_insertion_order": False,
                "autoinstall_known_extensions": False,
            }
        )
        self.db.execute("SET enable_progress_bar = false")
        for kind in Kind:
            self.db.execute(f"CREATE MACRO is_{kind.name}(id) AS id & 3 = {kind}")

    def close(self) -> None:
        self.db.close()

    def attach(self, file: Path, name: str) -> Reading:
        """Makes a file's tables readable as `name.terms` and so on."""
        self.db.execute(f"ATTACH {sql_text(str(file))[1:-1]} AS {name} (TYPE duckdb, READ_ONLY)")
        return msgspec.json.decode(zlib.decompress(self.rows(f"FROM {name}.reading")[0][0]), type=Reading)

    def open(self, file: Path) -> Reading:
        """As `attach`, and its tables go by their plain names."""
        reading = self.attach(file, "graph")
        for table in ("terms", "quads", "triples"):
            self.db.execute(f"CREATE VIEW {table} AS FROM graph.{table}")
        return reading

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.db.execute(query, parameters).fetchall()

    def iri_ids(self, iris: Iterable[str]) -> Ids:
        """The ids of those of the IRIs that the graph has."""
        query = f"SELECT value, id FROM terms WHERE is_iri(id) AND value IN ({TEXTS})"
        return Ids(self.rows(query, as_json(iris)))


def term_of(number: int, value: str, suffix: str | None) -> Term:
    """A term from its row of `terms`."""
    if suffix is None:
        return Term(("uri", "bnode", "literal", "triple")[number & 3], value)
    return literal(value, suffix[3:-1]) if suffix.startswith("^") else literal(value, language=suffix[1:])


def term_from(text: str) -> Term:
    """A term from N-Triples as Oxigraph writes it, whose escapes are JSON's."""
    if text.startswith('"'):
        quoted, _, suffix = text.rpartition('"')
        return term_of(Kind.LITERAL, json.loads(quoted + '"') if "\\" in quoted else quoted[1:], suffix)
    if text.startswith("<<"):
        return Term("triple", text)
    return iri(text[1:-1]) if text.startswith("<") else Term("bnode", text[2:])
