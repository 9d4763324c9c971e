"""Writing the entity index that `triplescope.grounding.files.index` reads."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import local_name
from triplescope.grounding.files.index_tables import (
    CLASS_MARK,
    MAX_PROSE_LENGTH,
    MAX_VALUE_LENGTH,
    SCHEMA,
    Tier,
    index_text,
)
from triplescope.grounding.files.profiler import IS_IRI
from triplescope.grounding.files.tables import Tables, term_from
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.vocabulary import XSD

_BATCH = 20_000
# Nobody looks a thing up by one of these.
_UNSEARCHED = [f"^^<{XSD}{name}>" for name in ("boolean", "double", "float")]


def write_index(
    tables: Tables, summary: Summary, languages: Languages, file: Path, on_progress: Callable[[float], None]
) -> None:
    _prepare(tables, summary, languages)
    if not {entry.iri for entry in summary.properties}.isdisjoint(known.VALUE_NODES):
        _add_value_nodes(tables, languages)
    total = tables.rows("SELECT (SELECT count(*) FROM nodes) + (SELECT count(*) FROM entries)")[0][0]
    done = 0

    def batches(query: str) -> Iterator[list[tuple[Any, ...]]]:
        nonlocal done
        tables.db.execute(query)
        while batch := tables.db.fetchmany(_BATCH):
            yield batch
            done += len(batch)
            on_progress(done / total)

    with closing(sqlite3.connect(file)) as index, index:
        index.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {SCHEMA}")
        index.executemany("INSERT INTO terms VALUES (?, ?)", tables.rows("SELECT id, iri FROM terms"))
        for batch in batches("SELECT id, iri, label, classes FROM nodes ORDER BY id"):
            named = [
                (n, iri, term_from(label).value if label else "", classes) for n, iri, label, classes in batch
            ]
            index.executemany("INSERT INTO nodes VALUES (?, ?, ?, ?)", named)
        # Rows go in best first, so that a search can stop early however many match.
        for batch in batches(
            "SELECT node, tier, property, text, classes, suffix, "
            "row_number() OVER (PARTITION BY text, suffix ORDER BY tier, node, property) = 1 "
            "FROM entries ORDER BY tier, length(text), text, node, suffix"
        ):
            _insert(index, batch, done)
        index.executescript("""
            CREATE INDEX by_key ON entries (key) WHERE key IS NOT NULL;
            CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, texts, row);
        """)
        index.create_function("reversed", 1, lambda word: word[::-1], deterministic=True)
        index.executescript("""
            INSERT INTO words SELECT term, reversed(term) FROM vocabulary WHERE term NOT GLOB '*[0-9]*';
            CREATE INDEX by_ending ON words (backwards);
        """)


def _insert(index: sqlite3.Connection, batch: list[tuple[Any, ...]], first_id: int) -> None:
    entries = []
    texts: dict[str, list[tuple[int, str, str]]] = {"texts": [], "prose": []}
    for number, (node, tier, property_id, written, classes, suffix, is_first) in enumerate(
        batch, start=first_id
    ):
        text = local_name(written) if tier == Tier.IRI else term_from(written).value[:MAX_PROSE_LENGTH]
        has_key = tier != Tier.PROSE and (is_first or tier != Tier.VALUE)
        key = normalized_name(text) if has_key else None
        entries.append((number, node, tier, property_id, text, key, suffix, is_first))
        texts["prose" if tier == Tier.PROSE else "texts"].append((number, index_text(text), classes))
    index.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entries)
    for table, rows in texts.items():
        index.executemany(f"INSERT INTO {table} (rowid, words, classes) VALUES (?, ?, ?)", rows)


def _language_tier(languages: Languages) -> str:
    """SQL for the first part of `Languages.order`, of the literal in `object`."""
    tiers = " ".join(f"WHEN '{tag}' THEN {languages.order(tag, 0)[0]}" for tag in languages.ranges)
    return f"""CASE regexp_extract(object, '"@([a-z]+)[^"]*$', 1) {tiers} ELSE {len(languages.ranges)} END"""


def _one_of(iris: tuple[str, ...], form: str = "{}") -> str:
    """SQL for the keys of some terms of known vocabularies."""
    return "(" + ", ".join(f"key_of('{form.format(iri)}')" for iri in iris) + ")"


def _add_value_nodes(tables: Tables, languages: Languages) -> None:
    """Indexes a value node's text under its owner, and labels both as `ValueNodes` does, less units."""
    language, identifiers = _language_tier(languages), _one_of(known.IDENTIFIER_KINDS, "<{}>")
    tables.db.execute(f"""
        CREATE TABLE parts AS
        SELECT link.s AS owner, link.o AS part, link.p AS link, content.object,
            string_split(content.object, '"')[-1] AS suffix,
            content.object[:-length(string_split(content.object, '"')[-1]) - 1] AS text,
            link.p IN {_one_of(known.NAME_NODES)} AS is_name,
            content.p IN {_one_of(known.CONTENTS)} AS is_content,
            link.o IN (SELECT s FROM typed WHERE c IN {identifiers}) AS is_identifier,
            link.o IN (SELECT s FROM triples WHERE o IN {_one_of(known.PREFERRED, "<{}>")}) AS is_preferred
        FROM triples AS link JOIN triples AS content ON content.s = link.o
        WHERE link.p IN {_one_of(known.VALUE_NODES)} AND starts_with(content.object, '"')
            AND content.p IN {_one_of((*known.CONTENTS, *known.LABELS))}
        QUALIFY is_content OR (is_name AND NOT bool_or(is_content) OVER (PARTITION BY part));

        UPDATE nodes SET label = best FROM (
            SELECT part, arg_min(object, ({language}, object)) AS best FROM parts GROUP BY part
        ) WHERE s = part;
        UPDATE nodes SET label = best FROM (
            SELECT owner, arg_min(object, (is_identifier, {language}, NOT is_preferred, object)) AS best
            FROM parts WHERE is_name GROUP BY owner
        ) WHERE s = owner AND label IS NULL;

        UPDATE entries SET tier = {Tier.PART} WHERE tier != {Tier.IRI} AND node IN (
            SELECT id FROM nodes JOIN parts ON part = s WHERE owner IN (SELECT s FROM nodes)
        );
        DELETE FROM entries WHERE tier = {Tier.IRI}
            AND node IN (SELECT node FROM entries WHERE tier = {Tier.PART});
        INSERT INTO entries SELECT DISTINCT nodes.id,
            CASE WHEN length(text) > {MAX_VALUE_LENGTH} + 2 THEN {Tier.PROSE}
                WHEN is_name THEN {Tier.NAME} ELSE {Tier.VALUE} END, terms.id, text, classes, suffix
        FROM parts JOIN nodes ON s = owner LEFT JOIN terms ON terms.p = link;
    """)


def _prepare(tables: Tables, summary: Summary, languages: Languages) -> None:
    naming = list(summary.naming)
    tables.rows(
        "CREATE TABLE terms AS SELECT row_number() OVER () AS id, unnest AS iri, key_of(unnest) AS p, "
        "key_of('<' || unnest || '>') AS c, list_position(?::VARCHAR[], unnest) AS rank "
        "FROM unnest(?::VARCHAR[])",
        naming,
        list(dict.fromkeys(entry.iri for entry in (*summary.classes, *summary.properties))),
    )
    tables.db.execute(f"""
        CREATE TABLE nodes AS
        WITH iris AS (
            SELECT s, any_value(name)[2:-2] AS iri
            FROM (SELECT s, subject AS name FROM triples UNION ALL SELECT o, object FROM triples)
            WHERE {IS_IRI.format("name")} GROUP BY s
        ), labels AS (
            SELECT s, arg_min(object, ({_language_tier(languages)}, rank, object)) AS label
            FROM triples JOIN terms USING (p)
            WHERE rank IS NOT NULL AND starts_with(object, '"') AND NOT regexp_matches(object, '^" *"')
                GROUP BY s
        ), memberships AS (
            SELECT s, string_agg('{CLASS_MARK}' || id, ' ') AS classes FROM typed JOIN terms USING (c)
                GROUP BY s
        )
        SELECT row_number() OVER (ORDER BY iri) AS id, s, iri, label, coalesce(classes, '') AS classes
        FROM iris LEFT JOIN labels USING (s) LEFT JOIN memberships USING (s)
    """)
    tables.rows(
        f"""
        CREATE TABLE entries AS
        SELECT nodes.id AS node, CASE WHEN nodes.id IS NULL THEN {Tier.BLANK}
                   WHEN rank IS NOT NULL THEN {Tier.NAME}
                   WHEN length(object) - length(suffix) > {MAX_VALUE_LENGTH} + 2 THEN {Tier.PROSE}
                   ELSE {Tier.VALUE} END AS tier,
               terms.id AS property, object[:-length(suffix) - 1] AS text, coalesce(classes, '') AS classes,
               suffix
        FROM (SELECT s, p, object, string_split(object, '"')[-1] AS suffix FROM triples
            WHERE starts_with(object, '"'))
        LEFT JOIN nodes USING (s) LEFT JOIN terms USING (p)
        WHERE (length(text) <= CASE WHEN rank IS NULL THEN 1 ELSE 5 END * {MAX_VALUE_LENGTH} + 2
               OR (p IN {_one_of((*known.DEFINITIONS, *known.NOTES))} AND nodes.id IS NOT NULL))
              AND NOT list_contains(?, suffix)
        UNION ALL SELECT id, {Tier.IRI}, NULL, iri, classes, '' FROM nodes
        """,
        _UNSEARCHED,
    )
