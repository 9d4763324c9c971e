"""Writes the columnar form, from the quads that were just read and those that an earlier form still has."""

import zlib
from collections.abc import Collection
from pathlib import Path

import msgspec

from triplescope.grounding.files.columns import DEFAULT_GRAPH, Columns, Kind, among, sql_text
from triplescope.grounding.model.reading import Reading

# A small graph would otherwise take some megabytes.
_SMALL_GRAPH, _SMALL_BLOCK, _BLOCK = 50_000, 16_384, 262_144

# The terms of `kept_terms` come with their `old` id, and the new ones with their text.
# Hashes sort far more quickly than texts that start alike. DuckDB's often collide, so there are two.
_NUMBERS = f"""
CREATE TABLE numbers AS
WITH texts AS (
    SELECT DISTINCT text FROM (
        SELECT subject AS text FROM staged UNION ALL SELECT object FROM staged UNION ALL FROM names
    )
), kinds AS (
    SELECT NULL::INTEGER AS old, text,
        CASE WHEN text ^@ '"' THEN {Kind.LITERAL} WHEN text ^@ '_' THEN {Kind.BLANK}
             WHEN text ^@ '<<' THEN {Kind.TRIPLE} ELSE {Kind.IRI} END AS kind
    FROM texts ANTI JOIN kept_terms USING (text)
    UNION ALL SELECT id, text, id & 3 FROM kept_terms
)
SELECT (4 * row_number() OVER (ORDER BY first, second) + kind)::INTEGER AS id, old, text
FROM (
    SELECT old, kind, hash(text) AS first, hash(' ' || text) AS second, if(old IS NULL, text, '') AS text
    FROM kinds
)
"""

_NEW_TERMS = """
INSERT INTO new.terms
WITH suffixes AS (
    SELECT id, text, CASE WHEN is_literal(id) THEN string_split(text, '"')[-1] END AS suffix
    FROM numbers WHERE old IS NULL
)
SELECT id, text,
    CASE WHEN is_iri(id) THEN text[2:-2] WHEN is_blank(id) THEN text[3:] WHEN is_triple(id) THEN text
         WHEN contains(text, '\\') THEN text[:-length(suffix) - 1]::JSON ->> '$'
         ELSE text[2:-length(suffix) - 2] END,
    suffix
FROM suffixes
"""

# DuckDB's own plan would hold the quads in a hash table, and takes twice as long.
_NEW_QUADS = f"""
CREATE TABLE name_ids AS SELECT id, text FROM new.terms SEMI JOIN names USING (text)
    UNION ALL SELECT {DEFAULT_GRAPH}, '';
SET disabled_optimizers = 'join_order,build_side_probe_side,join_filter_pushdown';
INSERT INTO new.quads SELECT document, s.id, p.id, o.id, g.id FROM staged
    JOIN (SELECT id, text FROM new.terms WHERE NOT is_literal(id)) AS s ON s.text = subject
    JOIN name_ids AS p ON p.text = predicate
    JOIN name_ids AS g ON g.text = graph
    JOIN new.terms AS o ON o.text = object;
RESET disabled_optimizers;
"""

_KEPT = f"""
CREATE TABLE renumbered AS
    SELECT old, id FROM numbers WHERE old IS NOT NULL UNION ALL SELECT {DEFAULT_GRAPH}, {DEFAULT_GRAPH};
SET disabled_optimizers = 'join_order,build_side_probe_side';
INSERT INTO new.terms SELECT renumbered.id, text, value, suffix
    FROM earlier.terms JOIN renumbered ON old = terms.id;
INSERT INTO new.quads SELECT document, s.id, p.id, o.id, g.id FROM kept
    JOIN renumbered AS s ON s.old = s JOIN renumbered AS p ON p.old = p
    JOIN renumbered AS o ON o.old = o JOIN renumbered AS g ON g.old = g;
RESET disabled_optimizers;
"""


def write_columns(columns: Columns, file: Path, reading: Reading, kept: Collection[int]) -> None:
    """Encodes the view `staged`. The documents numbered `kept` come from the form attached as `earlier`."""
    ((staged,),) = columns.rows("SELECT count(*) FROM staged")
    block = _BLOCK if kept or staged > _SMALL_GRAPH else _SMALL_BLOCK
    columns.db.execute(f"""
        ATTACH {sql_text(str(file))[1:-1]} AS new (TYPE duckdb, BLOCK_SIZE {block});
        SET force_compression = 'uncompressed';
        CREATE TABLE new.terms (id INTEGER, text VARCHAR, value VARCHAR, suffix VARCHAR);
        CREATE TABLE new.quads (document INTEGER, s INTEGER, p INTEGER, o INTEGER, g INTEGER);
        CREATE TABLE names AS
            SELECT DISTINCT unnest([predicate, graph]) AS text
            FROM (SELECT DISTINCT predicate, graph FROM staged);
        DELETE FROM names WHERE text = '';
    """)
    _view_kept(columns, kept)
    columns.db.execute(_NUMBERS)
    if kept:
        columns.db.execute(_KEPT)
    columns.db.execute(f"{_NEW_TERMS}; DROP TABLE numbers")
    columns.db.execute(_NEW_QUADS)
    columns.db.execute("CREATE TABLE new.triples AS SELECT DISTINCT s, p, o FROM new.quads ORDER BY p")
    columns.rows(
        "CREATE TABLE new.reading AS SELECT ? AS record", zlib.compress(msgspec.json.encode(reading), 1)
    )
    columns.db.execute("CHECKPOINT new; DETACH new")


def _view_kept(columns: Columns, kept: Collection[int]) -> None:
    """Makes the views `kept`, of these documents' quads, and `kept_terms`, of the terms that they use."""
    if not kept:
        columns.db.execute("CREATE VIEW kept_terms AS FROM new.terms LIMIT 0")
        return
    numbers = {number for (number,) in columns.rows("SELECT DISTINCT document FROM earlier.quads")}
    is_gone = among("document", numbers.difference(kept))
    columns.db.execute(f"""
        CREATE VIEW kept AS FROM earlier.quads WHERE NOT {is_gone};
        CREATE TABLE unused AS
            SELECT DISTINCT unnest([s, p, o, g]) AS id FROM earlier.quads WHERE {is_gone};
    """)
    for column in "spog":
        columns.db.execute(f"DELETE FROM unused WHERE id IN (SELECT {column} FROM kept)")
    columns.db.execute("CREATE VIEW kept_terms AS FROM earlier.terms ANTI JOIN unused USING (id)")
