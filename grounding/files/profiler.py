"""Computes a graph's exact summary from its columnar form."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from triplescope.grounding.files.columns import Columns, Ids, Kind, among, term_of
from triplescope.grounding.model.about import DESCRIBING, MAX_CANDIDATES, About, about_from
from triplescope.grounding.model.annotations import (
    ANNOTATING,
    Annotations,
    label_holders,
    naming_by_values,
    naming_by_wording,
    typing_candidates,
    typing_with,
)
from triplescope.grounding.model.facts import Facts
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.statistics import (
    COMMON_VALUES,
    DIGITS,
    LAST_SEGMENT,
    Tally,
    as_uses,
    prefixes_with_instances,
    template_of,
)
from triplescope.grounding.model.summary import (
    MAX_GROUPS,
    MAX_TERMS,
    ClassSummary,
    IriPattern,
    NamedGraph,
    PropertySummary,
    Summary,
)
from triplescope.grounding.model.terms import LEXICAL_FORMS, Term, iri
from triplescope.grounding.model.vocabularies import CLASS_KINDS, DATASET_KINDS, SUBCLASS_OF, WIKIBASE_LINKS
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE

MAX_GRAPHS = 1_000
MAX_TARGETS = 10
_MAX_PAIRS = 200_000
"""The most pairs of a subject's and an object's class to count, if nodes have over MAX_TARGETS."""

_TallyOf = Callable[[int, int], Tally]
_STAND_INS: dict[int, Term] = {
    Kind.BLANK: Term("bnode", ""),
    Kind.TRIPLE: Term("triple", ""),
    Kind.IRI: iri(""),
}
_RARE_GROUPS = -MAX_GROUPS - 1
_KNOWN = (
    *(RDF_TYPE, *ANNOTATING, *DESCRIBING, *WIKIBASE_LINKS, *SUBCLASS_OF),
    *(*CLASS_KINDS, *DATASET_KINDS),
)


def _by_text(value: str) -> str:
    """SQL for a number that breaks ties. An id would not do, as it depends on how the files were read."""
    return f"md5_number({value})"


def _tallies(
    columns: Columns, properties: Mapping[int, str], classes: Sequence[tuple[int, str, int]], notes: list[str]
) -> defaultdict[int, defaultdict[str, Tally]]:
    tallies: defaultdict[int, defaultdict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))

    def tally(class_id: int, property_id: int) -> Tally:
        return tallies[class_id][properties[property_id]]

    for c, p, size, holders in columns.rows(
        "SELECT c, p, size, count(*) FROM (SELECT s, p, count(*) AS size FROM facts GROUP BY s, p) "
        "JOIN members USING (s) GROUP BY ALL"
    ):
        tally(c, p).holders_by_size[size] = holders
    _add_links(columns, tally, {key: iri(value) for key, value, _ in classes}, notes)
    columns.db.execute(
        "CREATE TABLE frequencies AS SELECT c, p, o, count(*)::INTEGER AS n "
        "FROM facts JOIN members USING (s) GROUP BY c, p, o"
    )
    _add_literals(columns, tally)
    _add_common_values(columns, tally)
    columns.db.execute("DROP TABLE frequencies")
    return tallies


def _sets_of(column: str, rows: str) -> str:
    """SQL for each subject `s` of `rows`, with the digest `k` and `size` of its set of terms in `column`."""
    bits = (
        f"SELECT id AS {column}, {_by_text('value')} AS bits "
        f"FROM (SELECT DISTINCT {column} AS id FROM {rows}) JOIN terms USING (id)"
    )
    joined = f"{rows} JOIN ({bits}) USING ({column})"
    return f"SELECT s, bit_xor(bits) AS k, count(*) AS size FROM {joined} GROUP BY s"


def _group_links(columns: Columns) -> bool:
    """Makes `links`, between sets of classes, and `targets`. False if that leaves some classes out."""
    columns.db.execute(f"""
        CREATE TABLE digests AS {_sets_of("c", "typed")};
        CREATE TABLE sets AS
            SELECT s, first AS k, size::INTEGER AS size, true AS is_typed
            FROM digests JOIN (SELECT k, min(s) AS first FROM digests GROUP BY k) USING (k)
            UNION ALL SELECT s, c, 1, false FROM untyped;
        DROP TABLE digests;
        CREATE TABLE in_set AS SELECT s AS k, c FROM typed WHERE s IN (SELECT DISTINCT k FROM sets)
            UNION ALL SELECT DISTINCT c, c FROM untyped;
        CREATE TABLE ends AS
            SELECT here.k, p, o & 3 AS kind, CASE WHEN there.is_typed THEN there.k END AS target,
                CASE WHEN there.k IS NULL THEN o END AS lost,
                here.size::BIGINT * coalesce(there.size, 1) AS pairs, count(*) AS n
            FROM facts JOIN sets AS here USING (s) LEFT JOIN sets AS there ON there.s = o
            WHERE NOT is_literal(o) GROUP BY here.k, p, kind, target, lost, pairs;
        CREATE TABLE links AS
            SELECT k, p, kind, target, lost IS NOT NULL AS dangles, pairs, sum(n) AS n, min(value) AS example
            FROM ends LEFT JOIN terms ON id = lost GROUP BY k, p, kind, target, dangles, pairs;
        DROP TABLE ends;
        CREATE TABLE targets AS SELECT p, target, c, n
            FROM (SELECT p, target, sum(n) AS n FROM links GROUP BY ALL) JOIN in_set ON k = target;
    """)
    ((groups, pairs),) = columns.rows("SELECT count(*), coalesce(sum(pairs), 0) FROM links")
    if pairs <= max(_MAX_PAIRS, groups * MAX_TARGETS**2):
        return True
    columns.db.execute(f"""
        CREATE OR REPLACE TABLE targets AS FROM targets SEMI JOIN (
            SELECT p, c FROM targets JOIN terms ON id = c GROUP BY p, c, text
            QUALIFY row_number() OVER (PARTITION BY p ORDER BY sum(n) DESC, {_by_text("text")})
                <= {MAX_TARGETS}
        ) USING (p, c)
    """)
    return False


def _add_links(columns: Columns, tally: _TallyOf, classes: Mapping[int, Term], notes: list[str]) -> None:
    if not _group_links(columns):
        notes.append(
            f"Nodes have many classes, so only each property's {MAX_TARGETS} commonest targets are listed."
        )
    rows = columns.rows("""
        SELECT in_set.c, p, kind, targets.c, dangles, sum(links.n)::BIGINT, min(example)
        FROM links LEFT JOIN targets USING (p, target) JOIN in_set USING (k)
        WHERE links.target IS NULL OR targets.c IS NOT NULL GROUP BY in_set.c, p, kind, targets.c, dangles
    """)
    for c, p, kind, its_class, dangles, count, example in rows:
        found = tally(c, p)
        found.add_target(_STAND_INS[kind], classes.get(its_class), count)
        if dangles and kind == Kind.IRI:
            found.dangling += count
            found.dangling_examples.append(example)


def _add_literals(columns: Columns, tally: _TallyOf) -> None:
    checks = " ".join(
        f"WHEN '^^<{datatype}>' THEN regexp_full_match(value, '{form}')"
        for datatype, form in LEXICAL_FORMS.items()
    )
    rows = columns.rows(f"""
        WITH checked AS (
            SELECT id AS o, value, suffix,
                CASE WHEN starts_with(suffix, '^') THEN CASE suffix {checks} ELSE true END
                    ELSE true END AS is_sound,
                CASE WHEN starts_with(suffix, '^') AND value != 'NaN'
                    THEN try_cast(value AS DOUBLE) END AS number
            FROM terms WHERE is_literal(id)
        )
        SELECT c, p, suffix, is_sound, sum(n)::BIGINT, min(value), max(value), arg_min(value, number),
            arg_max(value, number), max(value) FILTER (starts_with(value, '-'))
        FROM checked JOIN (FROM frequencies WHERE is_literal(o)) USING (o) GROUP BY c, p, suffix, is_sound
    """)
    for c, p, suffix, is_sound, count, *extremes in rows:
        found = tally(c, p)
        terms = [term_of(Kind.LITERAL, value, suffix) for value in extremes if value is not None]
        found.add_target(terms[0], None, count)
        found.literals += terms
        if not is_sound:
            found.ill_formed[terms[0].datatype] += count


def _add_common_values(columns: Columns, tally: _TallyOf) -> None:
    for c, p, distinct in columns.rows("SELECT c, p, count(*) FROM frequencies GROUP BY c, p"):
        tally(c, p).distinct = distinct
    rows = columns.rows(f"""
        WITH least AS (
            SELECT c, p, max(n, {COMMON_VALUES})[-1] AS enough FROM frequencies WHERE n > 1 GROUP BY c, p
        )
        SELECT c, p, unnest(max_by({{n: n, o: o, value: value, suffix: suffix}}, (n, {_by_text("text")}),
            {COMMON_VALUES}), recursive := true)
        FROM frequencies JOIN least USING (c, p) JOIN terms ON id = o WHERE n >= enough GROUP BY c, p
    """)
    for c, p, count, *value in rows:
        if (term := term_of(*value)).kind != "bnode":
            tally(c, p).repeated[term] = count


def profile(
    columns: Columns,
    declared_prefixes: dict[str, str],
    languages: Languages,
    ontology_sizes: Mapping[str, int],
) -> Summary:
    """The graph's exact summary."""
    used = columns.rows("""
        SELECT value, n, to_iris, p
        FROM (SELECT p, count(*) AS n, count(*) FILTER (is_iri(o)) AS to_iris FROM triples GROUP BY p)
        JOIN terms ON id = p ORDER BY n DESC, value
    """)
    counts = {iri: n for iri, n, *_ in used[:MAX_TERMS]}
    ids = columns.iri_ids(_KNOWN)
    ids.update({iri: p for iri, *_, p in used})
    naming = naming_by_wording(dict.fromkeys(counts, ""))
    holders = _label_holders(columns, ids, list(counts))
    labelled = _annotations(columns, ids, counts, naming, languages, holders)
    labels = {iri: labelled.label(iri) for iri in counts}
    naming = naming_by_wording(labels)
    links = {iri for iri, n, to_iris, _ in used if to_iris >= 0.9 * n}
    discovered = next((iri for iri in typing_candidates(labels, counts) if iri in links), None)
    typing = typing_with(discovered, has_rdf_type=RDF_TYPE in counts)

    classes = _classes(columns, ids, typing)
    groups = _group_untyped(columns)
    sizes = {key: n for key, _, n in (*classes[:MAX_TERMS], *groups)}
    notes = [
        f"Only the {MAX_TERMS:,} most used {what} are listed."
        for what, found in (("classes", classes), ("properties", used))
        if len(found) > MAX_TERMS
    ]
    # The triples that give classes are left out first: joined to `members`, n of them would make n² rows.
    columns.db.execute(f"CREATE VIEW facts AS FROM triples WHERE NOT {ids.test('p', typing)}")
    tallies = _tallies(columns, {p: iri for iri, *_, p in used}, classes, notes)
    patterns = _patterns(columns, sizes)
    with_instances = {iri for _, iri, _ in classes}
    empty = [iri for iri in _declared_classes(columns, ids, classes) if iri not in with_instances]
    about = _annotations(columns, ids, [*counts, *with_instances, *empty], naming, languages, holders)

    def entry(key: int, iri: str, count: int) -> ClassSummary:
        uses = as_uses(tallies[key], count, "exact")
        return ClassSummary(
            **about.of(iri), count=count, basis="exact", properties=uses, pattern=patterns.get(key)
        )

    summary = Summary(
        classes=[entry(*row) for row in classes[:MAX_TERMS]],
        properties=[PropertySummary(**about.of(iri), count=n, basis="exact") for iri, n in counts.items()],
        untyped=[entry(*row) for row in groups],
        empty_classes=[ClassSummary(**about.of(iri), count=0, basis="exact") for iri in empty[:MAX_TERMS]],
        triples=sum(n for _, n, *_ in used),
        graphs=_graphs(columns),
        prefixes=Prefixes(declared_prefixes).covering([*(iri for _, iri, _ in classes), *counts]).namespaces,
        naming=naming,
        typing=typing,
        notes=notes,
        finished=True,
        about=_about(columns, ids, with_instances, languages, ontology_sizes),
    )
    return replace(summary, naming=naming_by_values(summary), prefixes=prefixes_with_instances(summary))


def outline(columns: Columns, declared_prefixes: dict[str, str]) -> Summary:
    """The classes and properties of what has been staged so far. Each count is a lower bound."""
    used = columns.rows(
        "SELECT predicate[2:-2] AS iri, count(*) AS n "
        "FROM (SELECT DISTINCT subject, predicate, object FROM staged) "
        "GROUP BY predicate ORDER BY n DESC, iri"
    )
    classes = columns.rows(
        f"SELECT object[2:-2] AS iri, count(DISTINCT subject) AS n FROM staged "
        f"WHERE predicate = '<{RDF_TYPE}>' AND object ^@ '<' AND NOT object ^@ '<<' "
        f"GROUP BY object ORDER BY n DESC, iri LIMIT {MAX_TERMS}"
    )
    return Summary(
        classes=[ClassSummary(iri=iri, label="", count=n, basis="partial") for iri, n in classes],
        properties=[
            PropertySummary(iri=iri, label="", count=n, basis="partial") for iri, n in used[:MAX_TERMS]
        ],
        triples=sum(n for _, n in used),
        basis="partial",
        prefixes=Prefixes(declared_prefixes).covering([iri for iri, _ in (*classes, *used)]).namespaces,
        notes=["Partial: this is what has been read so far."],
    )


def _graphs(columns: Columns) -> list[NamedGraph]:
    rows = columns.rows(f"""
        SELECT value, n FROM (
            SELECT g, count(*) AS n FROM (SELECT DISTINCT g, s, p, o FROM quads WHERE is_iri(g)) GROUP BY g
        ) JOIN terms ON id = g ORDER BY n DESC, text LIMIT {MAX_GRAPHS}
    """)
    return [NamedGraph(*row) for row in rows]


def _triples(columns: Columns, condition: str) -> list[tuple[Term, str, Term]]:
    rows = columns.rows(f"""
        SELECT s, subject.value, property.value, o, object.value, object.suffix
        FROM (FROM triples WHERE {condition}) JOIN terms AS subject ON subject.id = s
        JOIN terms AS property ON property.id = p JOIN terms AS object ON object.id = o
        ORDER BY subject.text, property.text, object.text
    """)
    return [(term_of(s, subject, None), name, term_of(*value)) for s, subject, name, *value in rows]


def _annotations(
    columns: Columns,
    ids: Ids,
    iris: Iterable[str],
    naming: Sequence[str],
    languages: Languages,
    holders: dict[str, str],
) -> Annotations:
    subjects = among("s", columns.iri_ids([*iris, *holders.values()]).values())
    triples = _triples(columns, f"{subjects} AND {ids.test('p', [*naming, *ANNOTATING])}")
    return Annotations(((s.value, p, o) for s, p, o in triples), naming, languages, holders)


def _label_holders(columns: Columns, ids: Ids, properties: list[str]) -> dict[str, str]:
    links = [iri for iri in WIKIBASE_LINKS if iri in properties]
    triples = _triples(columns, f"{ids.test('p', links)} AND {ids.test('o', properties)}") if links else []
    return label_holders(properties, [(o.value, s.value) for s, _, o in triples])


def _about(
    columns: Columns, ids: Ids, classes: set[str], languages: Languages, ontology_sizes: Mapping[str, int]
) -> About | UnsetType:
    if not (kinds := [kind for kind in DATASET_KINDS if kind in classes]):
        return UNSET
    candidates = f"""
        SELECT s FROM typed JOIN terms ON id = s WHERE {ids.test("c", kinds)}
        QUALIFY row_number() OVER (PARTITION BY c ORDER BY {_by_text("text")}) <= {MAX_CANDIDATES}
    """
    facts = Facts(_triples(columns, f"s IN ({candidates}) AND {ids.test('p', DESCRIBING)}"), languages)
    return about_from(facts, ontology_sizes if OWL + "Ontology" in kinds else {})


def _classes(columns: Columns, ids: Ids, typing: Sequence[str]) -> list[tuple[int, str, int]]:
    """The id, IRI and size of each class, largest first. It makes `typed`, of instances and classes."""
    columns.db.execute(
        f"CREATE TABLE typed AS SELECT DISTINCT s, o AS c FROM triples "
        f"WHERE {ids.test('p', typing)} AND is_iri(o)"
    )
    return columns.rows(
        "SELECT c, value, n FROM (SELECT c, count(*) AS n FROM typed GROUP BY c) JOIN terms ON id = c "
        "ORDER BY n DESC, value"
    )


def _group_untyped(columns: Columns) -> list[tuple[int, str, int]]:
    """Makes `members`, where a set of properties stands in for the class of an untyped node.

    Such groups have numbers below 0, the largest first. Nodes with a rare set share the last.
    """
    columns.db.execute(f"""
        CREATE TABLE said AS SELECT DISTINCT s, p FROM triples ANTI JOIN typed USING (s);
        CREATE TABLE digests AS {_sets_of("p", "said")};
        CREATE TABLE untyped AS SELECT s, coalesce(c, {_RARE_GROUPS})::INTEGER AS c FROM digests LEFT JOIN (
            SELECT k, -row_number() OVER (ORDER BY count(*) DESC, k) AS c FROM digests GROUP BY k
            QUALIFY c > {_RARE_GROUPS}
        ) USING (k);
        DROP TABLE said;
        DROP TABLE digests;
        CREATE TABLE members AS SELECT s, c FROM typed UNION ALL SELECT s, c FROM untyped;
    """)
    return columns.rows("SELECT c, '', count(*) FROM untyped GROUP BY c ORDER BY c DESC")


def _declared_classes(columns: Columns, ids: Ids, in_use: Sequence[tuple[int, str, int]]) -> list[str]:
    """The classes that the graph declares. Parents of classes in use come first, to survive a limit."""
    is_link = ids.test("p", SUBCLASS_OF)
    rows = columns.rows(f"""
        SELECT value FROM (
            SELECT o AS id, {among("s", (c for c, *_ in in_use))} AS is_near FROM triples WHERE {is_link}
            UNION ALL SELECT s, false FROM triples WHERE {is_link}
            UNION ALL SELECT s, false FROM triples
                WHERE {ids.test("p", [RDF_TYPE])} AND {ids.test("o", CLASS_KINDS)}
        ) JOIN terms USING (id)
        WHERE is_iri(id) GROUP BY value, text ORDER BY max(is_near) DESC, text LIMIT {MAX_TERMS + len(in_use)}
    """)
    return [iri for (iri,) in rows]


def _patterns(columns: Columns, sizes: dict[int, int]) -> dict[int, IriPattern]:
    rows = columns.rows(f"""
        WITH outlined AS (
            SELECT c, regexp_replace(value, '{DIGITS}', '0', 'g') AS outline, count(*) AS size,
                min(value) AS low, max(value) AS high
            FROM members JOIN terms ON id = s WHERE is_iri(id) GROUP BY c, outline
        )
        SELECT c, sum(size)::BIGINT AS n, min(low) AS first, max(high), count(*) = 1
        FROM outlined GROUP BY c, regexp_replace(outline, '{LAST_SEGMENT}', '')
        QUALIFY row_number() OVER (PARTITION BY c ORDER BY n DESC, first) = 1
    """)
    return {
        key: IriPattern(template_of(first, last, all_alike=alike), n / sizes[key], "exact")
        for key, n, first, last, alike in rows
        if key in sizes
    }
