"""What the compiler concludes from a summary, and the work that it spares an engine by that.

Each case is worked out from FLEET by hand. The store is in this process, and stands in for a file, for an
endpoint, or for an engine that runs queries as SQL.
"""

import re
from dataclasses import replace as changed

import pytest
from msgspec.structs import replace

from tests.conftest import EX, PREFIXES
from tests.query.test_compiler import FLEET, A, B, C
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.linking import ValueLinker
from triplescope.grounding.form.readings import selection_of
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.terms import iri, literal
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.query import compiler, negation, patterns
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.expressions import AS_STORED, Expressions
from triplescope.grounding.query.layout import laid_out
from triplescope.grounding.query.patterns import Patterns, Writer
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.query.selection import (
    AllOf,
    AnyOf,
    Call,
    Compare,
    Constant,
    Not,
    OneOf,
    Present,
    Ref,
    Selection,
    SortKey,
    Step,
)
from triplescope.grounding.query.view import View

MORE = ':oslo :motto "steady"@en, "enig"@no ; :mayor "Eirik"@no . :cork :motto "safe"@en . :auk :log :log1 .'


@pytest.fixture
def view_of(scripted):
    async def make(kind="file", text=FLEET + MORE, **prefixes):
        source = scripted(PREFIXES + text)
        summary = replace(await source.summary(), runs_as_sql=kind == "as SQL")
        source.is_remote = kind != "file"
        return await read_view(Graph(source, replace(summary, prefixes={"": EX, **prefixes})))

    return make


def ref(view, path):
    table, *names = path.split(".")
    found = Ref(view.named(table))
    for name in names:
        name, _, language = name.partition("@")
        found = found.then(Step(found.table.field_named(name), language=language))
    return found


async def selection(view, form):
    return await selection_of(view, form, ValueLinker(view, ()))


async def sparql(view, form):
    text = await to_sparql(view, await selection(view, form) if isinstance(form, str) else form)
    return " ".join(re.sub(r"PREFIX .*", "", text).split())


async def rows(view, form):
    chosen = await selection(view, form) if isinstance(form, str) else form
    result = await view.graph.source.run(await to_sparql(view, chosen))
    found = [" ".join(term.value.removeprefix(EX) if term else "-" for term in row) for row in result.rows]
    return ", ".join(found if chosen.order else sorted(found))


# The words that cost an engine time, as often as the query needs them. A subquery is a second SELECT.
COSTS = {
    "SELECT depth FROM Port": "",
    "SELECT depth FROM Port WHERE Port.home_of.tons > 1": "GROUP",
    "SELECT DISTINCT depth FROM Port": "DISTINCT",
    "SELECT DISTINCT Port, depth FROM Port ORDER BY depth": "DISTINCT",
    "SELECT tons FROM Ship": "GROUP",
    "SELECT Ship, 1 FROM Ship": "DISTINCT",
    "SELECT Ship FROM Ship ORDER BY tons": "GROUP",
    "SELECT Ship, home.depth FROM Ship": "OPTIONAL GROUP",
    "SELECT Port FROM Port WHERE depth IS NOT NULL OR mayor IS NOT NULL": "OPTIONAL",
    "SELECT Port FROM Port WHERE mayor IS NOT NULL AND depth IS NOT NULL": "",
    "SELECT Port FROM Port WHERE motto IS NULL": "EXISTS",
    "SELECT Port FROM Port WHERE Port IN (SELECT home FROM Ship)": "SELECT DISTINCT " * 2 + "OPTIONAL",
    "SELECT COUNT(*), COUNT(Port), COUNT(depth), SUM(depth), MAX(depth) FROM Port": "",
    "SELECT COUNT(DISTINCT depth) FROM Port": "DISTINCT",
    "SELECT COUNT(*) FROM Ship": "DISTINCT",
    "SELECT COUNT(*) FROM Port a, Port b": "",
    "SELECT SUM(depth) FROM Port WHERE depth > 99": "IF",
    "SELECT SUM(depth) FROM Port WHERE Port = 'Oslo'": "IF",
    "SELECT COUNT(mayor) FROM Port": "",
    "SELECT COUNT(mayor), COUNT(*) FROM Port": "OPTIONAL",
    "SELECT COUNT(home.depth) FROM Ship": "SELECT DISTINCT",
    "SELECT COUNT(DISTINCT tag), COUNT(DISTINCT code) FROM Ship": "DISTINCT DISTINCT OPTIONAL",
    "SELECT COUNT(DISTINCT code), COUNT(DISTINCT tag) FROM Ship": "DISTINCT DISTINCT OPTIONAL",
    "SELECT COUNT(DISTINCT tag), COUNT(DISTINCT calls) FROM Ship": "DISTINCT " * 4 + "OPTIONAL SELECT " * 2 + "UNION",
    "SELECT tag, COUNT(DISTINCT tag), COUNT(DISTINCT calls) FROM Ship GROUP BY tag": "DISTINCT OPTIONAL " * 2 + "GROUP",
    "SELECT depth FROM Port GROUP BY depth ORDER BY COUNT(*)": "GROUP",
    "SELECT depth FROM Port GROUP BY depth ORDER BY COUNT(*) * 2": "GROUP SELECT",
    "SELECT depth FROM Port GROUP BY depth ORDER BY MAX(founded) DESC": "GROUP SELECT",
    "SELECT Port FROM Port GROUP BY Port ORDER BY MAX(home_of.tons) DESC": "GROUP OPTIONAL IF",
    "SELECT Port FROM Port GROUP BY Port ORDER BY MAX(home_of.tons)": "GROUP OPTIONAL IF SELECT",
    "SELECT Port FROM Port ORDER BY depth LIMIT 1 PER founded": "SELECT GROUP",
    "SELECT Port FROM Port WHERE depth = (SELECT MAX(depth) FROM Port)": "SELECT",
    "SELECT Port FROM Port WHERE depth = (SELECT MAX(depth) FROM Port HAVING COUNT(*) > 1)": "SELECT OPTIONAL",
    "SELECT Port FROM Port WHERE depth = (SELECT depth FROM Port LIMIT 1)": "SELECT OPTIONAL",
    "SELECT Port FROM Port WHERE depth = (SELECT depth FROM Port LIMIT 2)": "SELECT SELECT OPTIONAL DISTINCT",
    "SELECT depth / 2, LIST(founded) FROM Port GROUP BY 1": "GROUP DISTINCT",
}  # fmt: skip


async def test_a_query_has_only_the_costly_words_that_it_needs(view_of):
    view, found = await view_of(), {}
    for form in COSTS:
        text = await sparql(view, form)
        found[form] = sorted(re.findall(r"\b(SELECT|DISTINCT|OPTIONAL|GROUP|UNION|EXISTS|IF)\b", text)[1:])
    assert found == {form: sorted(words.split()) for form, words in COSTS.items()}


ROWS = {
    "SELECT home FROM Ship UNION ALL SELECT Port FROM Port": "-, cork, oslo, oslo",
    "SELECT depth FROM Port UNION SELECT depth FROM Port": "11, 9",
    "SELECT depth, depth FROM Port ORDER BY depth LIMIT 0": "",
    "SELECT Port FROM Port ORDER BY Port": "cork, oslo",
    "SELECT Port FROM Port ORDER BY mayor": "oslo, cork",
    "SELECT Ship FROM Ship ORDER BY home.depth, tons DESC, code": "auk, eel, ox",
    "SELECT Ship FROM Ship WHERE tag IS NOT NULL ORDER BY tag": "ox, auk",
    "SELECT Port FROM Port ORDER BY calls_of.tons": "cork, oslo",
    "SELECT Port FROM Port GROUP BY Port ORDER BY MIN(calls_of.hasRig)": "cork, oslo",
    "SELECT Port FROM Port ORDER BY depth LIMIT 1 OFFSET 1 PER 'all'": "oslo",
    "SELECT Ship FROM Ship ORDER BY built LIMIT 1 PER home": "auk",
    "SELECT MIN(home), MAX(calls), LIST(home) FROM Ship": "Oslo Oslo Oslo",
    "SELECT Port, MIN(home_of.tons), MAX(home_of.built), COUNT(*) FROM Port GROUP BY Port": "cork - - 1, oslo 1.5 2005-11-30 1",
    "SELECT MIN(home.depth), MAX(home.depth * -1), MIN(built), MAX(seen), MIN(tag), MAX(tag) FROM Ship": "11 -11 1999-04-02 2021-03-01T23:30:00-05:00 new slow",
    "SELECT SUM(DISTINCT tons), AVG(DISTINCT tons), SUM(1), COUNT(tag), COUNT(home) FROM Ship": "-1 -0.5 3 3 2",
    "SELECT SUM(CASE WHEN home.depth > 1 THEN 1 END), COUNT(CASE WHEN tons < 0 THEN 1 END) FROM Ship": "2 1",
    "SELECT YEAR(MAX(sold)), MONTH(MAX(sold)) FROM Ship": "2021 -",
    "SELECT Port, (SELECT COUNT(*) FROM Ship s WHERE s.home = Port) FROM Port": "cork 0, oslo 2",
    "SELECT Port, (SELECT MAX(s.tons) FROM Ship s WHERE s.home = Port) FROM Port": "cork -, oslo 1.5",
    "SELECT a, (SELECT COUNT(*) FROM Ship b WHERE b.home = a.home) FROM Ship a": "auk 2, eel 2, ox 0",
    "SELECT Port FROM Port WHERE depth = 9 OR depth = (SELECT MAX(depth) FROM Port LIMIT 0)": "cork",
    "SELECT Ship FROM Ship WHERE home NOT IN (SELECT Port FROM Port WHERE depth = 9)": "auk, eel",
    "SELECT Ship FROM Ship WHERE hasRig IN (SELECT hasRig FROM Tug)": "ox",
    "SELECT Ship FROM Ship WHERE NOT (tons > 1 AND built < 2000)": "eel, ox",
    "SELECT Ship FROM Ship WHERE NOT (tag LIKE 'o%' AND tag LIKE 's%')": "auk, eel, ox",
    "SELECT Ship FROM Ship WHERE NOT (tag LIKE 'o%' AND calls.depth = 9)": "eel, ox",
    "SELECT Ship FROM Ship WHERE NOT (tag LIKE 'o%' OR built > 2000)": "",
    "SELECT Ship FROM Ship WHERE home.calls_of IS NULL": "ox",
    "SELECT Port FROM Port GROUP BY Port HAVING NOT (COUNT(*) = 1 AND NOT (MAX(depth) < 10 OR MAX(depth) > 20))": "cork",
    "SELECT Ship FROM Ship WHERE COALESCE(home.depth, 0) < 5": "ox",
    "SELECT Ship FROM Ship WHERE hasRig LIKE 'g%' OR hasRig LIKE '%0' OR hasRig LIKE '%\\%' OR hasRig LIKE 'a'": "auk, ox",
    "SELECT Ship FROM Ship WHERE hasRig LIKE '%.%' OR tons LIKE '-%'": "eel, ox",
    "SELECT a, b FROM Ship a CROSS JOIN Tug b WHERE a.hasRig = b.hasRig OR a.code < b.tons * -3": "auk ox, ox ox",
    "SELECT Ship FROM Ship WHERE name > 'Ée' AND 2 > 1": "eel, ox",
    "SELECT ROUND(0.4), ROUND(-0.5), ROUND(0.04, 1), ROUND(depth / 8, 1) FROM Port WHERE depth = 9": "0 -1 0 1.1",
    "SELECT LANG(mayor), LOWER(mayor), SUBSTR(mayor, 2, 2), mayor || depth FROM Port WHERE depth = 11": "no eirik ir Eirik11",
    "SELECT COUNT(*) FROM Thing WHERE Thing.depth > 0": "2",
    "SELECT Thing.pages FROM Thing WHERE Thing = 'Auk'": "-",
    "SELECT log.pages FROM Ship WHERE log IS NOT NULL": "3",
    "SELECT Ship FROM Ship WHERE Ship.type = 'Tug'": "ox",
}  # fmt: skip


@pytest.mark.parametrize("kind", ["file", "endpoint"])
async def test_rows_at_the_edges(view_of, kind):
    view = await view_of(kind)
    assert {form: await rows(view, form) for form in ROWS} == ROWS


async def test_yes_or_no_is_asked_of_the_groups_if_there_are_any(view_of):
    view = await view_of()
    for count, is_so in ((1, True), (2, False)):
        chosen = await selection(view, f"ASK FROM Port GROUP BY Port HAVING COUNT(calls_of) > {count}")
        assert (await view.graph.source.run(await to_sparql(view, chosen))).boolean is is_so


async def test_what_only_another_front_end_can_ask(view_of):
    view = await view_of()
    ship, code, tag = (ref(view, path) for path in ("Ship", "Ship.code", "Ship.tag"))
    names, name = (ref(view, "Ship.name").steps, (literal("Auk"), literal("Ox")))

    async def ships(*where, **more):
        return await rows(view, Selection((ship,), (ship,), where, **more))

    assert await ships(order=(SortKey(Call(AS_STORED, (code,))),)) == "ox, auk, eel"
    assert (await ships(OneOf(tag, ())), await ships(Not(OneOf(code, ())))) == ("", "auk, eel, ox")
    assert await ships(OneOf(tag, (literal("old"), literal("new"))), OneOf(tag, (literal("new"),))) == "ox"
    assert [await ships(Not(OneOf(ship, terms, names))) for terms in (name, name[:1])] == ["eel", "eel, ox"]
    assert await ships(Not(OneOf(code, (iri(EX + "ox"), literal("x")), ()))) == "auk, eel"
    assert await ships(Not(Not(Not(AllOf((Not(Not(OneOf(code, (literal("x"),)))),)))))) == "auk, ox"
    for refused, message in (
        (ships(Compare("<", ship, ship)), "Things cannot be compared with <"),
        (ships(Compare("<", ship, Constant("x" * 41))), f"“{'x' * 39}…” is not a number"),
        (ships(per=(code,), limit=1), "PER needs"),
        (ships(per=(code,), order=(SortKey(code),)), "PER needs"),
    ):
        with pytest.raises(BadInput, match=message):
            await refused


# For each column: its kind, and whether it is never NULL.
COLUMNS = {
    "1": "number certain",
    "'a'": "text certain",
    "Ship": "link certain",
    "home": "link",
    "tons + 1": "number certain",
    "tons + home.depth": "number",
    "tons / 2": "number",
    "COALESCE(home.depth, tons)": "number certain",
    "COALESCE(built, seen)": "date",
    "CASE WHEN tons > 1 THEN hasRig ELSE name END": "text",
    "LENGTH(name)": "number",
    "UPPER(name)": "text",
    "DATE(seen)": "date",
    "(SELECT COUNT(*) FROM Port)": "number certain",
    "(SELECT MAX(depth) FROM Port)": "number",
    "COUNT(home)": "number certain",
    "SUM(tons)": "number certain",
    "MAX(name)": "text certain",
    "MAX(sold)": "date",
    "MAX(home)": "text",
}


async def test_what_is_known_of_each_column(view_of):
    view, found = await view_of(), {}
    for column in COLUMNS:
        _, [value] = compiler._compiled(Writer(view), await selection(view, f"SELECT {column} FROM Ship"))
        found[column] = value.kind + " certain" * value.is_certain
    assert found == COLUMNS
    either = await selection(view, "SELECT tons FROM Ship UNION SELECT home.depth FROM Ship")
    assert not compiler._compiled(Writer(view), either)[1][0].is_certain


async def test_a_value_made_of_several_fields_sorts_as_each_of_them_would(view_of):
    view = await view_of()

    async def value(column):
        return compiler._compiled(Writer(view), await selection(view, f"SELECT {column} FROM Ship"))[1][0]

    for column in (
        "CASE WHEN tons > 1 THEN hasRig ELSE name END",
        "COALESCE(hasRig, name)",
        "hasRig || name",
    ):
        assert (await value(column)).properties == {EX + "hasRig", EX + "name"}
    columns = "COALESCE(tons, home.depth)", "COALESCE(tons, hasRig)", "COALESCE(tons, code)", "MAX(sold)"
    assert [(await value(column)).facts.has_strays for column in columns] == [False, True, True, True]


# For each path: whether it always has a value, whether it has one at most, and whether it gives no row twice.
PATHS = {
    "Port.depth": "certain single once",
    "Port.name": "certain single once",
    "Port.name@no": "single once",
    "Port.name@*": "certain once",
    "Port.mayor": "single once",
    "Port.home_of": "once",
    "Port.home_of.tons": "single once",
    "Port.anything": "",
    "Ship.tons": "certain single",
    "Ship.tag": "",
    "Thing.type": "certain",
    "Thing.depth": "",
}


@pytest.mark.parametrize("kind", ["file", "endpoint"])
async def test_only_an_exact_summary_makes_a_path_certain_or_single(view_of, kind):
    view = await view_of(kind)
    known, found = Patterns(Writer(view), (), ()), {}
    for path in PATHS:
        one = ref(view, path)
        holds = {
            "certain": known.is_certain(one),
            "single": known.is_single(one),
            "once": known.gives_each_once([one]),
        }
        found[path] = " ".join(word for word, is_so in holds.items() if is_so)
    unsure = dict.fromkeys(PATHS, "") | {
        "Port.name": "single",
        "Port.name@no": "single",
        "Thing.type": "certain",
    }
    assert found == (PATHS if kind == "file" else unsure)


async def test_what_makes_even_an_exact_summary_unsure(view_of):
    view = await view_of()
    known, depth, ship = Patterns(Writer(view), (), ()), ref(view, "Port.depth"), ref(view, "Ship")
    foreign = ref(view, "Port").then(ship.table.fields["tons"])
    untyped = Ref(next(table for table in view.tables if table.marker))
    assert not any(
        map(
            known.is_certain, (foreign, depth.with_last(table=ship.table), untyped.then(untyped.start.marker))
        )
    )
    assert not known.gives_each_once([untyped]) and not known.is_single(depth.with_last(repeat="+"))
    assert [known.determines(given, [depth]) for given in ([], [depth], [depth.parent])] == [
        False,
        False,
        True,
    ]
    inner = Patterns(Writer(view), (), (), Patterns(Writer(view), [foreign], [foreign]))
    assert (inner.is_certain(foreign), inner.is_certain(ref(view, "Thing.type"))) == (True, False)
    assert Patterns(Writer(view), (), (), inner).is_outer(foreign)
    two_typings = View(Graph(view.graph.source, replace(view.graph.summary, typing=(RDF_TYPE, EX + "kind"))))
    assert not Patterns(Writer(two_typings), (), ()).gives_each_once([ref(two_typings, "Port")])


@pytest.mark.parametrize("kind", ["file", "endpoint", "as SQL"])
async def test_the_patterns_that_find_or_test_a_table_s_instances(view_of, monkeypatch, kind):
    view = await view_of(kind)
    store, writer = view.graph.source.store, Writer(view)

    def found(pattern):
        answer = store.query(f"SELECT DISTINCT ?x {{ {pattern} }}", prefixes=writer.prefixes.namespaces)
        return " ".join(sorted(row[0].value.removeprefix(EX) for row in answer))

    logs = next(table for table in view.tables if table.marker)
    pointed_to = changed(logs, marker=changed(view.named("Ship").fields["log"], is_inverse=True))
    for table, names in {
        view.named("Ship"): "auk eel ox",
        view.named("Tug"): "ox",
        logs: "log1",
        pointed_to: "log1",
    }.items():
        assert found(" ".join(writer.instances("?x", table))) == names
        assert found(f"?x ?p ?o FILTER({writer.is_instance('?x', table)})") == names
    assert found(f"VALUES ?x {{ :auk 1 }} FILTER({writer.is_instance('?x', view.everything)})") == "auk"
    assert [" IN " in writer.is_instance("?x", view.named(name)) for name in ("Ship", "Tug")] == [True, False]
    for most, is_path in ((2, False), (1, kind == "file")):
        monkeypatch.setattr(patterns, "_LISTED_CLASSES", most)
        assert ("*" in writer.instances("?x", view.named("Ship"))[0]) == is_path


# A part of the query, and where it is needed: in a file, on an endpoint, or where the engine runs SQL.
NEEDS = [
    ("SELECT Port FROM Port WHERE Port = 'Oslo'", "VALUES ?port", "file endpoint"),
    ("SELECT Thing.depth FROM Thing WHERE Thing = 'Oslo'", "VALUES ?thing", "file endpoint SQL"),
    ("SELECT Thing.depth FROM Thing WHERE Thing = 'Oslo'", "?anyProperty", ""),
    ("SELECT Thing FROM Thing WHERE Thing.depth > 1 AND Thing.founded > 1", "?anyProperty", ""),
    ("SELECT depth FROM Port WHERE Port = 'Oslo'", "GROUP BY", "endpoint SQL"),
    ("SELECT p FROM Ship s JOIN Port p ON s.home = p", "?port a :Port", "endpoint SQL"),
    ("SELECT t FROM Port p JOIN Tug t ON t.calls = p", "a :Tug", "file endpoint SQL"),
    ("SELECT mayor FROM Port", "?better", "endpoint SQL"),
    ("SELECT motto FROM Port", "?better", "file endpoint SQL"),
    ("SELECT motto FROM Port", "STR(?better)", ""),
    ("SELECT Port.motto@no, Port.motto@*, depth, home_of FROM Port", "?better", ""),
    ("SELECT Port FROM Port WHERE motto IS NULL", "?better", ""),
    ("SELECT Port FROM Port WHERE mayor LIKE '%e%'", "CONTAINS(LCASE(?mayor)", "file endpoint SQL"),
    ("SELECT Port FROM Port WHERE depth LIKE '%1%'", "CONTAINS(LCASE(STR(?depth))", "file endpoint SQL"),
    ("SELECT Port FROM Port WHERE mayor LIKE '%%'", "CONTAINS", ""),
    ("SELECT depth / 2 FROM Port", "1.0 *", "endpoint SQL"),
    ("SELECT depth / 0.0 FROM Port", "IF(0.0 = 0", "file endpoint SQL"),
    ("SELECT ROUND(depth) FROM Port", "ROUND(ABS(?depth))", "file endpoint SQL"),
    ("SELECT YEAR(built) FROM Ship", "IF(BOUND(?built)", "SQL"),
    ("SELECT SUBSTR(hasRig, 2) FROM Ship", "IF(BOUND(?rig)", "SQL"),
    ("SELECT UPPER(hasRig) FROM Ship", "IF(", ""),
    ("SELECT YEAR(founded) FROM Port", "IF(REGEX", "SQL"),
    ("SELECT founded + 1 FROM Port", "[eE]", ""),
    ("SELECT code + 1, tons + 1 FROM Ship", "REGEX(STR(?code)", "SQL"),
    ("SELECT code + 1, tons + 1 FROM Ship", "REGEX(STR(?tons)", ""),
    ("SELECT Ship FROM Ship WHERE home.depth >= 1 OR tons < 0", "BOUND(?depth) &&", "SQL"),
    ("SELECT COUNT(DISTINCT active) FROM Ship", "xsd:boolean(", "file endpoint"),
    ("SELECT COUNT(home), COUNT(*) FROM Ship", "COUNT(COALESCE(", "SQL"),
    ("SELECT COUNT(home) FROM Ship", "COUNT(COALESCE(", ""),
    ("SELECT Port, SUM(home_of.tons) FROM Port GROUP BY Port", "SUM(COALESCE(", "file endpoint"),
    ("SELECT Port, MAX(home_of.tons) FROM Port GROUP BY Port", "MAX(COALESCE(", "file endpoint"),
    ("SELECT Port, LIST(depth) FROM Port GROUP BY Port", 'separator="; "', "file SQL"),
    ("SELECT Ship FROM Ship ORDER BY name", "STR(LCASE(", "SQL"),
    ("SELECT depth FROM Port ORDER BY depth", "DESC(isNumeric(?depth))", "endpoint SQL"),
    ("SELECT Port, mayor FROM Port ORDER BY mayor", "DESC(BOUND(?mayor))", "file endpoint SQL"),
    ("SELECT Ship FROM Ship WHERE tons > 1 AND hasRig != 'gaff'", '"gaff"^^', "endpoint SQL"),
    ("SELECT Ship FROM Ship WHERE active = false", '"0"^^xsd:boolean', "file"),
    ("SELECT Ship FROM Ship WHERE tons IS NOT NULL OR tag IS NOT NULL", "BOUND(?tons)", "endpoint SQL"),
]


@pytest.mark.parametrize("kind", ["file", "endpoint", "as SQL"])
async def test_each_precaution_is_taken_only_where_it_is_needed(view_of, kind):
    view = await view_of(kind)
    for form, part, places in NEEDS:
        text = (await sparql(view, form)).replace("( ", "(")
        assert (part in text) == (kind.split()[-1] in places), (form, part, text)


async def test_variables_are_named_for_what_they_hold(view_of):
    view = await view_of()
    for form, names in {
        "SELECT hasRig, home, home.name, Ship.name@en FROM Ship": "rig home homeName shipNameEn",
        "SELECT home_of, depth AS draught, depth FROM Port": "ship draught depth",
        "SELECT COUNT(*), SUM(depth), MAX(ABS(depth)), MIN(depth) AS least FROM Port": "count sumDepth maxAbs least",
        "SELECT depth + 1, COALESCE(depth, founded), ROUND(depth) FROM Port": "value depth2 round",
    }.items():
        assert (
            await view.graph.source.run(await to_sparql(view, await selection(view, form)))
        ).columns == tuple(names.split())
    nouns = "has", "has a", "?", "a b c d e f g h i"
    assert list(map(Writer(view).variable, nouns)) == ["?has", "?a", "?value", "?aBCDEFGH"]


async def test_a_graph_s_own_xsd_prefix_does_not_change_a_cast(view_of):
    view = await view_of(xsd=EX + "other/")
    assert await rows(view, "SELECT code + 1 FROM Tug") == "11"
    assert XSD not in await to_sparql(view, await selection(view, "SELECT code FROM Tug"))


@pytest.mark.parametrize("kind", ["file", "endpoint"])
async def test_a_name_is_in_the_reader_s_language_else_untagged_else_english(view_of, kind):
    labels = {
        "a": "1@fr 2@en 3 4@pt-br 5@pt",
        "b": "1@fr 2@en 3 5@pt",
        "c": "1@fr 2@en 3",
        "d": "1@fr 2@en",
        "e": "2@fr 1@fr",
    }
    text = "".join(
        f':{thing} a :Port ; rdfs:label "{label[0]}"{label[1:]} .'
        for thing in labels
        for label in labels[thing].split()
    )
    view = await view_of(kind, text)
    view.graph.source.languages = Languages(("pt-br", "de"))
    assert await rows(view, "SELECT Port, name FROM Port") == "a 4, b 5, c 3, d 2, e 1"
    # A language that the summary did not see may be there all the same, unless every text was read.
    for basis, tags in {"exact": "en" if kind == "file" else "pt en", "sampled": "pt de mul en"}.items():
        seen = View(Graph(view.graph.source, replace(view.graph.summary, basis=basis)))
        assert [tag for tag, _ in Patterns(Writer(seen), (), ())._marks(frozenset({"en-gb"}))] == tags.split()


async def test_not_moves_inwards_and_keeps_tests_of_one_value_together(view_of):
    view = await view_of()
    tag, calls, tons, home = (Present(ref(view, f"Ship.{name}")) for name in ("tag", "calls", "tons", "home"))
    old, depth = Compare("=", tag.value, Constant("old")), Present(ref(view, "Ship.calls.depth"))
    for given, wanted in {
        Not(AllOf((tons, home))): Not(AllOf((tons, home))),
        Not(AllOf((tag, old))): Not(AllOf((tag, old))),
        Not(AllOf((tag, calls, old))): AnyOf((Not(calls), Not(AllOf((tag, old))))),
        Not(AllOf((tag, Not(old)))): AnyOf((Not(tag), old)),
        Not(AnyOf((tag, Not(tons)))): AllOf((Not(tag), tons)),
    }.items():
        assert negation.with_not_inside(given) == wanted
    ship = tag.value.parent
    assert negation.refs_used([Not(depth), Not(home)], [ship]) == [ship, home.value]
    assert negation.refs_used([Not(depth), calls], []) == [calls.value, depth.value]
    assert negation.required_refs([AnyOf((calls, depth)), Not(home)], []) == {ship, calls.value}
    assert [negation.required_refs([Not(old)], used) for used in ([], [tag.value])] == [
        set(),
        {ship, tag.value},
    ]


async def test_a_boolean_is_matched_in_both_of_its_spellings(view_of):
    expressions = Expressions(Writer(await view_of()), None, None)
    terms = [literal(text, XSD + "boolean") for text in ("1", "false", "yes")]
    assert (
        " ".join(expressions.spellings([*terms, literal("x")])).replace("^^xsd:boolean", "")
        == 'true "1" false "0" "yes" "x"'
    )


@pytest.mark.parametrize(
    ("line", "lines"),
    [
        ("(?a), 1", ["(?a), 1"]),
        ("F(1, (?a)", ["F(1, (?a)"]),
        ("(?a) F(", ["(?a) F("]),
        ("F({ ?a }) )", ["F({ ?a }) )"]),
        (f"{A} {B} {C}", [f"{A} {B} {C}"]),
        (f"F({A}{'a' * 60} ?b)", [f"F({A}{'a' * 60} ?b)"]),
        (f"F({A} + {B}aaaa)", ["F(", f"  {A} + {B}aaaa", ")"]),
        (f"F(1) G({A} * {B}) H(1 + 2)", ["F(1) G(", f"  {A} * {B}", ") H(1 + 2)"]),
        (f"ORDER BY ?x ASC({A}) DESC({B})", ["ORDER BY ?x", f"  ASC({A})", f"  DESC({B})"]),
        (f"HAVING {A} >= {B}", [f"HAVING {A}", f"  >= {B}"]),
    ],
)
def test_brackets_and_breaks_at_the_ends_of_a_line(line, lines):
    assert laid_out([line]).splitlines() == lines
