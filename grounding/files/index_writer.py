"""Writing the entity index that `triplescope.grounding.files.index` reads."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import local_name
from triplescope.grounding.files.columns import TEXTS, Columns, Ids, as_json
from triplescope.grounding.files.index_tables import (
    CLASS_MARK,
    MAX_PROSE_LENGTH,
    MAX_VALUE_LENGTH,
    SCHEMA,
    Tier,
    index_text,
)
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.vocabulary import XSD

_BATCH = 100_000
_PENDING_BYTES = 32_000_000
"""How much FTS5 gathers before it writes. With its default, it spends more time merging than indexing."""
# Nobody looks a thing up by one of these.
_UNSEARCHED = ", ".join(f"'^^<{XSD}{name}>'" for name in ("boolean", "double", "float"))
_KNOWN = (
    *(*known.DEFINITIONS, *known.NOTES, *known.VALUE_NODES, *known.NAME_NODES, *known.CONTENTS),
    *(*known.LABELS, *known.IDENTIFIER_KINDS, *known.PREFERRED, *known.STRUCTURE),
)
_MAX_DEPTH = 3
_MAX_OWNERS = 100
"""A blank node with more links to it belongs to none of them, and its texts would swell the index."""

# Rows go in best first, so that a search can stop early however many match. DuckDB works out the name and
# the key of a text in plain ASCII. Python does that for the others.
_ENTRIES = f"""
    WITH ranked AS (
        SELECT *, row_number() OVER (
            PARTITION BY o ORDER BY tier = {Tier.HELD}, tier, node, property
        ) = 1 AS is_first
        FROM entries WHERE tier != {Tier.IRI}
        UNION ALL SELECT *, true FROM entries WHERE tier = {Tier.IRI}
    ), ordered AS (
        SELECT node, tier, property, is_first, value, coalesce(suffix, '') AS suffix
        FROM ranked JOIN terms ON id = o
        ORDER BY tier, length(value), value, node, suffix, NOT is_first, property
    ), named AS (
        SELECT *, CASE WHEN tier = {Tier.IRI} THEN regexp_extract(value, '[/#][^/#%]+$')[2:]
            ELSE value[:{MAX_PROSE_LENGTH}] END AS name,
            name != '' AND NOT regexp_matches(name, '[^ -~]|[a-z][A-Z]|[A-Z][A-Z][a-z]') AS is_plain,
            tier != {Tier.PROSE} AND (is_first OR tier NOT IN ({Tier.VALUE}, {Tier.HELD})) AS has_key
        FROM ordered
    )
    SELECT node, tier, property, if(is_plain, name, value),
        CASE WHEN has_key THEN lower(regexp_replace(name, '[^a-zA-Z0-9]+', '', 'g')) END,
        suffix, is_first::INTEGER, is_plain
    FROM named
"""


def write_index(
    columns: Columns, summary: Summary, languages: Languages, file: Path, on_progress: Callable[[float], None]
) -> None:
    ids = columns.iri_ids([*_KNOWN, *summary.typing])
    _prepare(columns, ids, summary, languages)
    if not {entry.iri for entry in summary.properties}.isdisjoint(known.VALUE_NODES):
        _add_value_nodes(columns, ids, languages)
    _add_held_texts(columns, ids)
    total = columns.rows("SELECT (SELECT count(*) FROM nodes) + (SELECT count(*) FROM entries)")[0][0]
    done = 0

    def batches(query: str) -> Iterator[list[tuple[Any, ...]]]:
        nonlocal done
        columns.db.execute(query)
        while batch := columns.db.fetchmany(_BATCH):
            yield batch
            done += len(batch)
            on_progress(done / total)

    with closing(sqlite3.connect(file)) as index, index:
        index.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {SCHEMA}")
        index.execute("INSERT INTO texts (texts, rank) VALUES ('hashsize', ?)", [_PENDING_BYTES])
        index.execute("CREATE TEMP TABLE split (id INTEGER PRIMARY KEY, words TEXT)")
        index.executemany("INSERT INTO terms VALUES (?, ?)", columns.rows("SELECT id, iri FROM listed"))
        for batch in batches("SELECT id, iri, coalesce(label, ''), classes FROM nodes ORDER BY id"):
            index.executemany("INSERT INTO nodes VALUES (?, ?, ?, ?)", batch)
        for batch in batches(_ENTRIES):
            _insert(index, batch)
        index.executescript("""
            CREATE INDEX by_key ON entries (key) WHERE key IS NOT NULL;
            CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, texts, row);
        """)
        index.create_function("reversed", 1, lambda word: word[::-1], deterministic=True)
        index.executescript("""
            INSERT INTO words SELECT term, reversed(term) FROM vocabulary WHERE term NOT GLOB '*[0-9]*';
            CREATE INDEX by_ending ON words (backwards);
        """)


def _insert(index: sqlite3.Connection, batch: list[tuple[Any, ...]]) -> None:
    ((last,),) = index.execute("SELECT coalesce(max(id), 0) FROM entries")
    split = []
    for place, (node, tier, property_id, text, key, suffix, is_first, is_plain) in enumerate(batch):
        if not is_plain:
            text = local_name(text) if tier == Tier.IRI else text[:MAX_PROSE_LENGTH]
            key = None if key is None else normalized_name(text)
            batch[place] = node, tier, property_id, text, key, suffix, is_first, False
            split.append((last + 1 + place, index_text(text)))
    index.executemany("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", [row[:-1] for row in batch])
    index.executemany("INSERT INTO split VALUES (?, ?)", split)
    for table, sign in (("texts", "!="), ("prose", "=")):
        index.execute(f"""
            INSERT INTO {table} (rowid, words, classes)
            SELECT entries.id, coalesce(words, text), coalesce(classes, '')
            FROM entries LEFT JOIN split USING (id) LEFT JOIN nodes ON nodes.id = node
            WHERE entries.id > {last} AND tier {sign} {Tier.PROSE}
        """)
    index.execute("DELETE FROM split")


def _language_tier(languages: Languages) -> str:
    """SQL for the first part of `Languages.order`, of the literal that has `suffix`."""
    tiers = " ".join(f"WHEN '{tag}' THEN {languages.order(tag, 0)[0]}" for tag in languages.ranges)
    language = "if(suffix ^@ '@', split_part(suffix[2:], '-', 1), '')"
    return f"CASE {language} {tiers} ELSE {len(languages.ranges)} END"


def _add_value_nodes(columns: Columns, ids: Ids, languages: Languages) -> None:
    """Indexes a value node's text under its owner, and labels both as `ValueNodes` does, less units."""
    language = _language_tier(languages)
    columns.db.execute(f"""
        CREATE TABLE parts AS
        SELECT link.s AS owner, link.o AS part, link.p AS link, content.o, text, value, suffix,
            {ids.test("link.p", known.NAME_NODES)} AS is_name,
            {ids.test("content.p", known.CONTENTS)} AS is_content,
            link.o IN (SELECT s FROM classed WHERE {ids.test("c", known.IDENTIFIER_KINDS)}) AS is_identifier,
            link.o IN (SELECT s FROM triples WHERE {ids.test("o", known.PREFERRED)}) AS is_preferred
        FROM triples AS link JOIN triples AS content ON content.s = link.o JOIN terms ON id = content.o
        WHERE {ids.test("link.p", known.VALUE_NODES)} AND is_literal(content.o)
            AND {ids.test("content.p", (*known.CONTENTS, *known.LABELS))}
        QUALIFY is_content OR (is_name AND NOT bool_or(is_content) OVER (PARTITION BY part));

        UPDATE nodes SET label = best FROM (
            SELECT part, arg_min(value, ({language}, text)) AS best FROM parts GROUP BY part
        ) WHERE s = part;
        UPDATE nodes SET label = best FROM (
            SELECT owner, arg_min(value, (is_identifier, {language}, NOT is_preferred, text)) AS best
            FROM parts WHERE is_name GROUP BY owner
        ) WHERE s = owner AND label IS NULL;

        UPDATE entries SET tier = {Tier.PART} WHERE tier != {Tier.IRI} AND node IN (
            SELECT id FROM nodes JOIN parts ON part = s WHERE owner IN (SELECT s FROM nodes)
        );
        DELETE FROM entries WHERE tier = {Tier.IRI}
            AND node IN (SELECT node FROM entries WHERE tier = {Tier.PART});
        INSERT INTO entries SELECT DISTINCT nodes.id,
            CASE WHEN length(value) > {MAX_VALUE_LENGTH} THEN {Tier.PROSE}
                WHEN is_name THEN {Tier.NAME} ELSE {Tier.VALUE} END, listed.id, o
        FROM parts JOIN nodes ON s = owner LEFT JOIN listed ON listed.term = link;
    """)


def _add_held_texts(columns: Columns, ids: Ids) -> None:
    """Indexes the texts of blank nodes under the IRIs that own them."""
    columns.db.execute(f"""
        INSERT INTO entries
        WITH RECURSIVE links AS MATERIALIZED (
            SELECT s, o FROM triples WHERE is_blank(o) AND NOT {ids.test("p", known.STRUCTURE)}
            QUALIFY count(*) OVER (PARTITION BY o) <= {_MAX_OWNERS}
        ), owned(node, blank, depth) AS (
            SELECT id, o, 1 FROM links JOIN nodes USING (s)
            UNION SELECT node, o, depth + 1 FROM owned JOIN links ON s = blank WHERE depth < {_MAX_DEPTH}
        )
        SELECT DISTINCT node, {Tier.HELD}, listed.id, o
        FROM owned JOIN triples ON s = blank LEFT JOIN listed ON term = p
        WHERE o IN (SELECT o FROM entries WHERE tier = {Tier.BLANK}) AND NOT {ids.test("p", known.STRUCTURE)}
    """)


def _prepare(columns: Columns, ids: Ids, summary: Summary, languages: Languages) -> None:
    """Makes `listed`, of the summary's classes and properties; `nodes`, of all IRIs; and `entries`."""
    iris = dict.fromkeys(entry.iri for entry in (*summary.classes, *summary.properties))
    columns.rows(
        f"""CREATE TABLE listed AS
        WITH numbered AS (SELECT row_number() OVER () AS id, iri FROM ({TEXTS}) AS texts(iri))
        SELECT numbered.id, iri, terms.id AS term, list_position(?::VARCHAR[], iri) AS rank
        FROM numbered JOIN terms ON value = iri AND is_iri(terms.id)""",
        as_json(iris),
        list(summary.naming),
    )
    columns.db.execute(f"""
        CREATE TABLE classed AS SELECT DISTINCT s, o AS c FROM triples WHERE {ids.test("p", summary.typing)};

        CREATE TABLE nodes AS
        WITH iris AS (
            SELECT id AS s, value AS iri FROM terms WHERE is_iri(id)
                AND id IN (SELECT s FROM triples UNION SELECT o FROM triples WHERE is_iri(o))
        ), labels AS (
            SELECT s, arg_min(value, ({_language_tier(languages)}, rank, text)) AS label
            FROM triples JOIN listed ON term = p JOIN terms ON terms.id = o
            WHERE rank IS NOT NULL AND is_literal(terms.id) AND ltrim(value, ' ') != '' GROUP BY s
        ), memberships AS (
            SELECT s, string_agg('{CLASS_MARK}' || id, ' ') AS classes FROM classed JOIN listed ON term = c
            GROUP BY s
        )
        SELECT (row_number() OVER (ORDER BY iri))::INTEGER AS id, s, iri, label,
            coalesce(classes, '') AS classes
        FROM iris LEFT JOIN labels USING (s) LEFT JOIN memberships USING (s);

        CREATE TABLE entries AS
        WITH texts AS (
            SELECT id AS o, length(value) AS size FROM terms
            WHERE is_literal(id) AND suffix NOT IN ({_UNSEARCHED})
        )
        SELECT nodes.id AS node, CASE WHEN nodes.id IS NULL THEN {Tier.BLANK}
                   WHEN rank IS NOT NULL THEN {Tier.NAME}
                   WHEN size > {MAX_VALUE_LENGTH} THEN {Tier.PROSE}
                   ELSE {Tier.VALUE} END AS tier,
               listed.id AS property, o
        FROM (FROM triples WHERE is_literal(o)) JOIN texts USING (o)
            LEFT JOIN nodes USING (s) LEFT JOIN listed ON term = p
        WHERE size <= CASE WHEN rank IS NULL THEN 1 ELSE 5 END * {MAX_VALUE_LENGTH}
            OR ({ids.test("p", (*known.DEFINITIONS, *known.NOTES))} AND nodes.id IS NOT NULL)
        UNION ALL SELECT id, {Tier.IRI}, NULL, s FROM nodes
    """)
