"""Writes the columnar form, from the quads that were just read and those that an earlier form still has."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from triplescope.grounding.files.columns import DEFAULT_GRAPH, Columns, Kind, among, sql_text
from triplescope.grounding.model.reading import Reading

# A small graph would otherwise take some megabytes.
_SMALL_GRAPH, _SMALL_BLOCK, _BLOCK = 50_000, 16_384, 262_144

_NEW_TERMS = f"""
WITH texts AS (
    SELECT DISTINCT text FROM (
        SELECT subject AS text FROM staged UNION ALL SELECT object FROM staged UNION ALL FROM names
    )
)
SELECT text,
    CASE WHEN text ^@ '"' THEN {Kind.LITERAL} WHEN text ^@ '_' THEN {Kind.BLANK}
         WHEN text ^@ '<<' THEN {Kind.TRIPLE} ELSE {Kind.IRI} END AS kind
FROM texts
"""

# A hash sorts more quickly than texts that start alike.
_NUMBERED_TERMS = f"""
INSERT INTO new.terms
WITH numbered AS (
    SELECT 4 * row_number() OVER (ORDER BY hash(text), text) + kind AS id, text, kind,
        CASE WHEN kind = {Kind.LITERAL} THEN string_split(text, '"')[-1] END AS suffix
    FROM ({{terms}})
)
SELECT id, text,
    CASE WHEN kind = {Kind.IRI} THEN text[2:-2] WHEN kind = {Kind.BLANK} THEN text[3:]
         WHEN kind = {Kind.TRIPLE} THEN text
         WHEN contains(text, '\\') THEN text[:-length(suffix) - 1]::JSON ->> '$'
         ELSE text[2:-length(suffix) - 2] END,
    suffix
FROM numbered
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

_KEPT_QUADS = f"""
CREATE TABLE renumbered AS
    SELECT before.id AS old, after.id FROM earlier.terms AS before JOIN new.terms AS after USING (text)
    UNION ALL SELECT {DEFAULT_GRAPH}, {DEFAULT_GRAPH};
INSERT INTO new.quads SELECT document, s.id, p.id, o.id, g.id FROM kept
    JOIN renumbered AS s ON s.old = s JOIN renumbered AS p ON p.old = p
    JOIN renumbered AS o ON o.old = o JOIN renumbered AS g ON g.old = g;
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
    columns.db.execute(_NUMBERED_TERMS.format(terms=_with_kept(columns, kept) if kept else _NEW_TERMS))
    columns.db.execute(_NEW_QUADS)
    if kept:
        columns.db.execute(_KEPT_QUADS)
    columns.db.execute("CREATE TABLE new.triples AS SELECT DISTINCT s, p, o FROM new.quads ORDER BY p")
    columns.rows("CREATE TABLE new.reading AS SELECT ? AS record", msgspec.json.encode(reading).decode())
    columns.db.execute("CHECKPOINT new; DETACH new")


def _with_kept(columns: Columns, kept: Collection[int]) -> str:
    """SQL for the new terms and those that these documents use. It makes `kept`, a view of their quads."""
    is_kept = among("document", kept)
    columns.db.execute(f"""
        CREATE VIEW kept AS FROM earlier.quads WHERE {is_kept};
        CREATE TABLE unused AS
            SELECT DISTINCT unnest([s, p, o, g]) AS id FROM earlier.quads WHERE NOT {is_kept};
    """)
    for column in "spog":
        columns.db.execute(f"DELETE FROM unused WHERE id IN (SELECT {column} FROM kept)")
    columns.db.execute("""
        CREATE VIEW kept_terms AS SELECT text, id & 3 AS kind FROM earlier.terms ANTI JOIN unused USING (id)
    """)
    return f"FROM kept_terms UNION ALL FROM ({_NEW_TERMS}) ANTI JOIN kept_terms USING (text)"
