"""Computes a graph's exact summary from its triples in DuckDB."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from triplescope.grounding.files.tables import Key, Tables, term_from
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
    PropertySummary,
    Summary,
)
from triplescope.grounding.model.terms import LEXICAL_FORMS, Term, iri
from triplescope.grounding.model.vocabularies import CLASS_KINDS, DATASET_KINDS, SUBCLASS_OF, WIKIBASE_LINKS
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE

_SHORT_LIST = 100
MAX_TARGETS = 10
_MAX_PAIRS = 200_000
"""The most pairs of a subject's and an object's class to count, if nodes have over MAX_TARGETS."""

_Sizes = Callable[[], Mapping[str, int]]
"""Gives the size of each ontology's file."""
_TallyOf = Callable[[Key, Key], Tally]
_STAND_INS = {"_:": Term("bnode", ""), "<<": Term("triple", ""), "": iri("")}


def tallies_of(
    tables: Tables, properties: Mapping[Key, str], classes: Sequence[tuple[Key, str, int]], notes: list[str]
) -> defaultdict[Key, defaultdict[str, Tally]]:
    tallies: defaultdict[Key, defaultdict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))

    def tally(class_key: Key, property_key: Key) -> Tally:
        return tallies[class_key][properties[property_key]] if property_key in properties else Tally()

    # The triples that give classes are left out first: joined to `members`, n of them would make n² rows.
    tables.db.execute("CREATE VIEW facts AS FROM triples ANTI JOIN typing USING (p)")
    for c, p, size, holders in tables.rows(
        "SELECT c, p, size, count(*) FROM sizes ANTI JOIN typing USING (p) JOIN members USING (s) "
        "GROUP BY ALL"
    ):
        tally(c, p).holders_by_size[size] = holders
    tables.db.execute("DROP TABLE sizes")
    _add_links(tables, tally, {key: iri(value) for key, value, _ in classes}, notes)
    _add_literals(tables, tally)
    _add_common_values(tables, tally)
    return tallies


def _sets_of(column: str, rows: str) -> str:
    """SQL for each subject `s` of `rows`, with the key `k` and the `size` of its set of keys in `column`."""
    # The cast is slow, so it is made once for each key.
    bits = f"SELECT {column}, {column}::HUGEINT AS bits FROM {rows} GROUP BY {column}"
    return (
        "SELECT s, bit_xor(bits)::DECIMAL(38) AS k, count(*) AS size "
        f"FROM {rows} JOIN ({bits}) USING ({column}) GROUP BY s"
    )


def _group_links(tables: Tables) -> bool:
    """Makes `links`, between sets of classes, and `targets`. False if that leaves some classes out."""
    tables.db.execute(f"""
        CREATE TABLE sets AS SELECT *, true AS is_typed FROM ({_sets_of("c", "typed")})
            UNION ALL SELECT s, c, 1, false FROM untyped;
        CREATE TABLE in_set AS SELECT k, c FROM members
            JOIN (SELECT k, min(s) AS s FROM sets GROUP BY k) USING (s);
        CREATE TABLE links AS
            SELECT here.k, p,
                CASE WHEN object ^@ '_:' THEN '_:' WHEN object ^@ '<<' THEN '<<' ELSE '' END AS kind,
                CASE WHEN there.is_typed THEN there.k END AS target, there.k IS NULL AS dangles,
                here.size * coalesce(there.size, 1) AS pairs, count(*) AS n,
                min(CASE WHEN there.k IS NULL THEN object[2:-2] END) AS example
            FROM facts JOIN sets AS here USING (s) LEFT JOIN sets AS there ON there.s = o
            WHERE NOT starts_with(object, '"') GROUP BY here.k, p, kind, target, dangles, pairs;
        CREATE TABLE targets AS SELECT p, target, c, n
            FROM (SELECT p, target, sum(n) AS n FROM links GROUP BY ALL) JOIN in_set ON k = target;
    """)
    ((groups, pairs),) = tables.rows("SELECT count(*), coalesce(sum(pairs), 0) FROM links")
    if pairs <= max(_MAX_PAIRS, groups * MAX_TARGETS**2):
        return True
    tables.db.execute(f"""
        CREATE OR REPLACE TABLE targets AS FROM targets SEMI JOIN (
            SELECT p, c FROM targets GROUP BY p, c
            QUALIFY row_number() OVER (PARTITION BY p ORDER BY sum(n) DESC, c) <= {MAX_TARGETS}
        ) USING (p, c)
    """)
    return False


def _add_links(tables: Tables, tally: _TallyOf, classes: Mapping[Key, Term], notes: list[str]) -> None:
    if not _group_links(tables):
        notes.append(
            f"Nodes have many classes, so only each property's {MAX_TARGETS} commonest targets are listed."
        )
    rows = tables.rows("""
        SELECT in_set.c, p, kind, targets.c, dangles, sum(links.n)::BIGINT, min(example)
        FROM links LEFT JOIN targets USING (p, target) JOIN in_set USING (k)
        WHERE links.target IS NULL OR targets.c IS NOT NULL GROUP BY in_set.c, p, kind, targets.c, dangles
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
            FROM facts WHERE starts_with(object, '"')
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
        "FROM facts JOIN members USING (s) GROUP BY c, p, o"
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


IS_IRI = "(starts_with({0}, '<') AND NOT starts_with({0}, '<<'))"
_OBJECT_IS_IRI = IS_IRI.format("object")
_ONE_OF = "(SELECT key_of(unnest(?::VARCHAR[])))"


def _among(column: str, texts: Sequence[str]) -> str:
    """A test against a parameter. A short list is tested during the scan, which then reads no other text."""
    if len(texts) > _SHORT_LIST:
        return f"{column} IN {_ONE_OF}"
    return f"list_contains(list_transform(?::VARCHAR[], lambda text: key_of(text)), {column})"


def profile(
    tables: Tables, declared_prefixes: dict[str, str], languages: Languages, sizes_of: _Sizes = dict
) -> Summary:
    """The graph's exact summary. It leaves the table `typed` (instance, class) for the index."""
    used = tables.rows(
        f"SELECT any_value(predicate) AS iri, count(*) AS n, count_if({_OBJECT_IS_IRI}), p FROM triples "
        "GROUP BY p ORDER BY n DESC, iri"
    )
    counts = {iri: n for iri, n, *_ in used[:MAX_TERMS]}
    naming = naming_by_wording(dict.fromkeys(counts, ""))
    holders = _label_holders(tables, list(counts))
    labelled = _annotations(tables, counts, naming, languages, holders)
    labels = {iri: labelled.label(iri) for iri in counts}
    naming = naming_by_wording(labels)
    links = {iri for iri, n, to_iris, _ in used if to_iris >= 0.9 * n}
    discovered = next((iri for iri in typing_candidates(labels, counts) if iri in links), None)
    typing = typing_with(discovered, has_rdf_type=RDF_TYPE in counts)

    classes = _classes(tables, typing)
    groups = _group_untyped(tables)
    sizes = {key: n for key, _, n in (*classes[:MAX_TERMS], *groups)}
    notes = [
        f"Only the {MAX_TERMS:,} most used {what} are listed."
        for what, found in (("classes", classes), ("properties", used))
        if len(found) > MAX_TERMS
    ]
    tables.rows("CREATE TABLE typing AS SELECT key_of(unnest(?::VARCHAR[])) AS p", list(typing))
    tallies = tallies_of(tables, {p: iri for iri, *_, p in used if iri not in typing}, classes, notes)
    patterns = _patterns(tables, sizes)
    with_instances = {iri for _, iri, _ in classes}
    empty = [iri for iri in _declared_classes(tables, with_instances) if iri not in with_instances]
    about = _annotations(tables, [*counts, *with_instances, *empty], naming, languages, holders)

    def entry(key: Key, iri: str, count: int) -> ClassSummary:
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
        graphs=tables.graphs,
        prefixes=Prefixes(declared_prefixes).covering([*(iri for _, iri, _ in classes), *counts]).namespaces,
        naming=naming,
        typing=typing,
        notes=notes,
        finished=True,
        about=_about(tables, [kind for kind in DATASET_KINDS if kind in with_instances], languages, sizes_of),
    )
    return replace(summary, naming=naming_by_values(summary), prefixes=prefixes_with_instances(summary))


def outline(tables: Tables, declared_prefixes: dict[str, str]) -> Summary:
    """The classes and properties of what has been loaded so far. Each count is a lower bound."""
    used = tables.rows_so_far(
        "SELECT any_value(predicate) AS iri, count(DISTINCT (s, o)) AS n FROM so_far GROUP BY p "
        "ORDER BY n DESC, iri"
    )
    classes = tables.rows_so_far(
        f"SELECT any_value(object)[2:-2] AS iri, count(DISTINCT s) AS n FROM so_far WHERE p = key_of(?) "
        f"AND {_OBJECT_IS_IRI} GROUP BY o ORDER BY n DESC, iri LIMIT {MAX_TERMS}",
        RDF_TYPE,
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


def _annotations(
    tables: Tables, iris: Iterable[str], naming: Sequence[str], languages: Languages, holders: dict[str, str]
) -> Annotations:
    subjects = [f"<{iri}>" for iri in (*iris, *holders.values())]
    rows = tables.rows(
        f"SELECT subject, predicate, object FROM triples WHERE {_among('s', subjects)} AND p IN {_ONE_OF}",
        subjects,
        [*naming, *ANNOTATING],
    )
    return Annotations(((s[1:-1], p, term_from(o)) for s, p, o in rows), naming, languages, holders)


def _label_holders(tables: Tables, properties: list[str]) -> dict[str, str]:
    links = [iri for iri in WIKIBASE_LINKS if iri in properties]
    query = f"SELECT object[2:-2], subject[2:-2] FROM triples WHERE p IN {_ONE_OF} AND o IN {_ONE_OF}"
    return label_holders(
        properties, tables.rows(query, links, [f"<{iri}>" for iri in properties]) if links else ()
    )


def _about(tables: Tables, kinds: list[str], languages: Languages, sizes_of: _Sizes) -> About | UnsetType:
    if not kinds:
        return UNSET
    rows = tables.rows(
        f"""SELECT subject, predicate, object FROM triples WHERE s IN (
            SELECT s FROM typed WHERE c IN {_ONE_OF}
            QUALIFY row_number() OVER (PARTITION BY c ORDER BY s) <= {MAX_CANDIDATES}
        ) AND p IN {_ONE_OF}""",
        [f"<{iri}>" for iri in kinds],
        list(DESCRIBING),
    )
    facts = Facts(((term_from(s), p, term_from(o)) for s, p, o in rows), languages)
    return about_from(facts, sizes_of() if OWL + "Ontology" in kinds else {})


def _classes(tables: Tables, typing: Sequence[str]) -> list[tuple[Key, str, int]]:
    """The key, IRI and size of each class, largest first."""
    typings = f"FROM triples WHERE {_among('p', typing)} AND {_OBJECT_IS_IRI}"
    once = "DISTINCT" if len(typing) > 1 else ""
    tables.rows(f"CREATE TABLE typed AS SELECT {once} s, o AS c {typings}", list(typing))
    return tables.rows(
        f"SELECT o, any_value(object)[2:-2] AS iri, count({once} s) AS n {typings} "
        "GROUP BY o ORDER BY n DESC, iri",
        list(typing),
    )


def _group_untyped(tables: Tables) -> list[tuple[Key, str, int]]:
    """Makes `members`, where a set of properties stands in for the class of an untyped node.

    Nodes with a rare set share the key 0.
    """
    tables.db.execute(f"""
        CREATE TABLE untyped AS SELECT s, k AS c FROM ({_sets_of("p", "sizes ANTI JOIN typed USING (s)")});
        UPDATE untyped SET c = 0 WHERE c NOT IN
            (SELECT c FROM untyped GROUP BY c ORDER BY count(*) DESC, c LIMIT {MAX_GROUPS});
        CREATE TABLE members AS SELECT s, c FROM typed UNION ALL SELECT s, c FROM untyped;
    """)
    return tables.rows("SELECT c, '', count(*) AS n FROM untyped GROUP BY c ORDER BY c = 0, n DESC, c")


def _declared_classes(tables: Tables, with_instances: set[str]) -> list[str]:
    """The classes that the graph declares. Parents of classes in use come first, to survive a limit."""
    rows = tables.rows(
        f"""SELECT name[2:-2] FROM (
            SELECT object AS name, s IN {_ONE_OF} AS is_near FROM triples WHERE {_among("p", SUBCLASS_OF)}
            UNION ALL SELECT subject, false FROM triples WHERE {_among("p", SUBCLASS_OF)}
            UNION ALL SELECT subject, false FROM triples WHERE p = key_of(?) AND {_among("o", CLASS_KINDS)}
        ) WHERE {IS_IRI.format("name")} GROUP BY name ORDER BY max(is_near) DESC, name LIMIT ?""",
        [f"<{iri}>" for iri in with_instances],
        list(SUBCLASS_OF),
        list(SUBCLASS_OF),
        RDF_TYPE,
        [f"<{iri}>" for iri in CLASS_KINDS],
        MAX_TERMS + len(with_instances),
    )
    return [iri for (iri,) in rows]


def _patterns(tables: Tables, sizes: dict[Key, int]) -> dict[Key, IriPattern]:
    rows = tables.rows(f"""
        WITH named AS (
            SELECT s, any_value(subject)[2:-2] AS iri FROM triples WHERE starts_with(subject, '<') GROUP BY s
        ), outlined AS (SELECT s, iri, regexp_replace(iri, '{DIGITS}', '0', 'g') AS outline FROM named)
        SELECT c, count(*) AS n, min(iri) AS first, max(iri), min(outline) = max(outline)
        FROM outlined JOIN members USING (s) GROUP BY c, regexp_replace(outline, '{LAST_SEGMENT}', '')
        QUALIFY row_number() OVER (PARTITION BY c ORDER BY n DESC, first) = 1
    """)
    return {
        key: IriPattern(template_of(first, last, all_alike=alike), n / sizes[key], "exact")
        for key, n, first, last, alike in rows
        if key in sizes
    }
