"""The figures of each property on each class, by SQL over `triples`, `members`, `typed` and `sizes`."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from grounding.files.tables import Tables, term_from
from grounding.schema.literals import LEXICAL_FORMS
from grounding.schema.tally import COMMON_VALUES, Tally
from grounding.terms import Term, iri

_TallyOf = Callable[[int, int], Tally]
_STAND_INS = {"_:": Term("bnode", ""), "<<": Term("triple", ""), "": iri("")}


def tallies_of(
    tables: Tables, properties: Mapping[int, str], classes: Sequence[tuple[int, str, int]]
) -> defaultdict[int, defaultdict[str, Tally]]:
    tallies: defaultdict[int, defaultdict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))

    def tally(class_key: int, property_key: int) -> Tally:
        return tallies[class_key][properties[property_key]] if property_key in properties else Tally()

    for c, p, size, holders in tables.rows(
        "SELECT c, p, size, count(*) FROM sizes JOIN members USING (s) GROUP BY ALL"
    ):
        tally(c, p).holders_by_size[size] = holders
    tables.db.execute("DROP TABLE sizes")
    _add_links(tables, tally, {key: iri(value) for key, value, _ in classes})
    _add_literals(tables, tally)
    _add_common_values(tables, tally)
    return tallies


def _add_links(tables: Tables, tally: _TallyOf, classes: Mapping[int, Term]) -> None:
    rows = tables.rows("""
        SELECT members.c, p, CASE WHEN object[:2] IN ('_:', '<<') THEN object[:2] ELSE '' END AS kind,
            typed.c,
               typed.c IS NULL AND untyped.c IS NULL AS dangles, count(*),
               min(object[2:-2]) FILTER (typed.c IS NULL AND untyped.c IS NULL)
        FROM triples JOIN members USING (s) LEFT JOIN typed ON typed.s = o LEFT JOIN untyped ON untyped.s = o
        WHERE NOT starts_with(object, '"') GROUP BY members.c, p, kind, typed.c, dangles
    """)
    for c, p, kind, its_class, dangles, count, example in rows:
        found = tally(c, p)
        found.add_target(_STAND_INS[kind], classes.get(its_class), count)
        if dangles and not kind:
            found.dangling += count
            found.dangling_examples.append(example)


def _add_literals(tables: Tables, tally: _TallyOf) -> None:
    checks = " ".join(
        f"WHEN '^^<{datatype}>' THEN regexp_full_match(text, '{form}')"
        for datatype, form in LEXICAL_FORMS.items()
    )
    rows = tables.rows(f"""
        WITH split AS (
            SELECT s, p, CASE WHEN ends_with(object, '"') THEN '' ELSE string_split(object,
                '"')[-1] END AS suffix,
                   object[2:-length(suffix) - 2] AS text
            FROM triples WHERE starts_with(object, '"')
        ), checked AS (
            SELECT *, CASE WHEN starts_with(suffix, '^') THEN CASE suffix {checks} ELSE true END
                ELSE true END AS is_sound,
                   CASE WHEN starts_with(suffix, '^')
                       AND text != 'NaN' THEN try_cast(text AS DOUBLE) END AS number
            FROM split
        )
        SELECT c, p, suffix, is_sound, count(*), min(text), max(text), arg_min(text, number),
            arg_max(text, number),
               max(text) FILTER (starts_with(text, '-'))
        FROM checked JOIN members USING (s) GROUP BY c, p, suffix, is_sound
    """)
    for c, p, suffix, is_sound, count, *extremes in rows:
        found = tally(c, p)
        terms = [term_from(f'"{text}"{suffix}') for text in extremes if text is not None]
        found.add_target(terms[0], None, count)
        found.literals += terms
        if not is_sound:
            found.ill_formed[terms[0].datatype] += count


def _add_common_values(tables: Tables, tally: _TallyOf) -> None:
    tables.db.execute(
        "CREATE TABLE frequencies AS SELECT c, p, o, count(*)::INTEGER AS n "
        "FROM triples JOIN members USING (s) GROUP BY c, p, o"
    )
    for c, p, distinct in tables.rows("SELECT c, p, count(*) FROM frequencies GROUP BY c, p"):
        tally(c, p).distinct = distinct
    rows = tables.rows(f"""
        WITH top AS (
            SELECT c, p, unnest(max_by({{'o': o, 'n': n}}, (n, o), {COMMON_VALUES}), recursive := true)
            FROM frequencies WHERE n > 1 GROUP BY c, p
        )
        SELECT c, p, n, object FROM top JOIN
            (SELECT o, any_value(object) AS object FROM triples SEMI JOIN top USING (o) GROUP BY o) USING (o)
        WHERE NOT starts_with(object, '_:')
    """)
    for c, p, count, text in rows:
        tally(c, p).repeated[term_from(text)] = count
    tables.db.execute("DROP TABLE frequencies")
