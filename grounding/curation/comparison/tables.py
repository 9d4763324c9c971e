"""Two versions of a graph as DuckDB tables that share one dictionary of terms."""

from triplescope.grounding.curation.comparison.shared_text import ONLY_NEW, ONLY_OLD, SHARED
from triplescope.grounding.files.columns import DEFAULT_GRAPH, Columns, sql_text

SIDES = ("old", "new")
Bases = tuple[str, str, str, str]
"""The IRIs of the old version's file and folder, and then the new one's."""


def with_texts(quads: str, *more: str) -> str:
    """SQL for the `subject`, `predicate`, `object` and `graph` of some quads. The predicate is a bare IRI."""
    columns = ["s.text AS subject", "p.text[2:-2] AS predicate", "o.text AS object", "g.text AS graph"]
    joins = " ".join(f"JOIN terms AS {place} ON {place}.id = quad.{place}" for place in "spog")
    return f"SELECT {', '.join([*more, *columns])} FROM ({quads}) AS quad {joins}"


def pair_forms(columns: Columns, bases: Bases | None) -> list[bool]:
    """Makes `terms(id, text)`, and `old` and `new` with the `s`, `p`, `o` and `g` of each quad, once.

    It works on the columnar forms that are attached as `old_form` and `new_form`, and says which of them has
    named graphs. Those are kept only if both do.
    """
    in_graphs = [_has_graphs(columns, f"{side}_form.quads") for side in SIDES]
    _share_terms(columns, bases)
    ((merges_terms,),) = columns.rows("SELECT count(DISTINCT id) < count(*) FROM old_ids")
    quads = "SELECT DISTINCT s, p, o, g FROM {}.quads"
    if not all(in_graphs):
        quads = f"SELECT s, p, o, {DEFAULT_GRAPH} AS g FROM {{}}.triples"
    joins = " ".join(f"JOIN old_ids AS {place} ON {place}.old_id = quad.{place}" for place in "spog")
    columns.db.execute(f"""
        CREATE {"TABLE" if all(in_graphs) else "VIEW"} new AS {quads.format("new_form")};
        CREATE TABLE old AS
            SELECT {"DISTINCT" if merges_terms else ""} s.id AS s, p.id AS p, o.id AS o, g.id AS g
            FROM ({quads.format("old_form")}) AS quad {joins};
        CREATE VIEW old_suspects AS FROM old;
        CREATE VIEW new_suspects AS FROM new;
    """)
    return in_graphs


def split_form(columns: Columns) -> list[bool]:
    """As `pair_forms`, from the one form that `read_together` has made."""
    owns = dict(zip(SIDES, (ONLY_OLD, ONLY_NEW), strict=True))
    in_graphs = [
        _has_graphs(columns, f"(FROM both_forms.quads WHERE document IN ({SHARED}, {own}))")
        for own in owns.values()
    ]
    quads = f"SELECT DISTINCT s, p, o, {'g' if all(in_graphs) else DEFAULT_GRAPH} AS g FROM both_forms.quads"
    columns.db.execute(f"""
        CREATE VIEW terms AS SELECT id, text FROM both_forms.terms UNION ALL SELECT {DEFAULT_GRAPH}, '';
        CREATE TABLE shared AS {quads} WHERE document = {SHARED};
    """)
    for side, own in owns.items():
        columns.db.execute(f"""
            CREATE TABLE {side}_suspects AS
                FROM ({quads} WHERE document = {own}) ANTI JOIN shared USING (s, p, o, g);
            CREATE VIEW {side} AS FROM shared UNION ALL FROM {side}_suspects;
        """)
    return in_graphs


def _has_graphs(columns: Columns, quads: str) -> bool:
    return bool(columns.rows(f"FROM {quads} WHERE g != {DEFAULT_GRAPH} LIMIT 1"))


def find_changes(columns: Columns) -> None:
    """From `old` and `new`, and the `suspects` of each that the other may lack, it makes:

    - `changes`, with `is_new`, `s` and the texts of the quads without blank nodes that only one has;
    - `old_blank` and `new_blank`, with the quads that have blank nodes and may differ.
    """
    has_blank = "(is_blank(s) OR is_blank(o) OR is_blank(g) OR (is_triple(o) AND o IN (FROM blank_triples)))"
    only_in = [
        f"SELECT {side == 'new'} AS is_new, * FROM (FROM {side}_suspects WHERE NOT {has_blank}) "
        f"ANTI JOIN {other}_suspects USING (s, p, o, g)"
        for side, other in (SIDES, SIDES[::-1])
    ]
    columns.db.execute(f"""
        CREATE TABLE blank_triples AS SELECT id FROM terms
            WHERE is_triple(id) AND contains(split_part(text, '"', 1), ' _:');
        CREATE TABLE changed AS {" UNION ALL ".join(only_in)};
        CREATE TABLE changes AS {with_texts("FROM changed", "is_new", "quad.s")};
        CREATE TABLE old_blank AS FROM old WHERE {has_blank};
        CREATE TABLE new_blank AS FROM new WHERE {has_blank};
    """)
    _drop_equal_stars(columns)


def _share_terms(columns: Columns, bases: Bases | None) -> None:
    """Makes `terms` and `old_ids`. The new version's terms keep their ids, and the others get ids below 0."""
    rebased = "text"
    if bases:
        old_file, old_folder, new_file, new_folder = (sql_text(f"<{base}") for base in bases)
        rebased = f"""CASE WHEN text ^@ {old_file} THEN {new_file} || text[length({old_file}) + 1:]
            WHEN text ^@ {old_folder} THEN {new_folder} || text[length({old_folder}) + 1:] ELSE text END"""
    columns.db.execute(f"""
        CREATE TABLE matched AS
            SELECT ours.id AS old_id, theirs.id, CASE WHEN theirs.id IS NULL THEN ours.text END AS text
            FROM (SELECT id, {rebased} AS text FROM old_form.terms) AS ours
            LEFT JOIN new_form.terms AS theirs ON ours.text = theirs.text;
        CREATE TABLE old_terms AS SELECT (kind - 4 - 4 * row_number() OVER ())::INTEGER AS id, text
            FROM (SELECT DISTINCT old_id & 3 AS kind, text FROM matched WHERE id IS NULL);
        CREATE TABLE old_ids AS SELECT old_id, id FROM matched WHERE id IS NOT NULL
            UNION ALL SELECT old_id, old_terms.id FROM matched JOIN old_terms USING (text)
            UNION ALL SELECT {DEFAULT_GRAPH}, {DEFAULT_GRAPH};
        DROP TABLE matched;
        CREATE VIEW terms AS SELECT id, text FROM new_form.terms
            UNION ALL FROM old_terms UNION ALL SELECT {DEFAULT_GRAPH}, '';
    """)


def _drop_equal_stars(columns: Columns) -> None:
    """Takes out each blank node that touches no other, if the other version has one with the same quads.

    Most blank nodes are of this kind, and Python would take far longer to pair them off.
    """
    for side in SIDES:
        columns.db.execute(f"""
            CREATE TABLE {side}_stars AS
            WITH tangled AS (
                FROM {side}_blank WHERE is_blank(g) OR is_triple(o) OR (is_blank(s) AND is_blank(o))
            ), stars AS (
                SELECT if(is_blank(s), s, o) AS node,
                    list_sort(list(concat_ws(' ', is_blank(s), p, if(is_blank(s), o, s), g))) AS facts
                FROM {side}_blank
                WHERE node NOT IN (SELECT unnest([s, o, g]) FROM tangled)
                    AND NOT EXISTS (FROM blank_triples)
                GROUP BY node
            )
            SELECT node, array_to_string(facts, ',') AS said, row_number() OVER (PARTITION BY said) AS turn
            FROM stars
        """)
    for side, other in (SIDES, SIDES[::-1]):
        columns.db.execute(f"""
            DELETE FROM {side}_blank WHERE if(is_blank(s), s, o) IN (
                SELECT node FROM {side}_stars SEMI JOIN {other}_stars USING (said, turn)
            )
        """)
