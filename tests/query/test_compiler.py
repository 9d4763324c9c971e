"""The SPARQL that is written, which people read and engines must run quickly, and rows at the edges.

test_against_sql.py checks the rows of random selections. A needless OPTIONAL or DISTINCT gives the same rows,
so the snapshots hold the text, for a file, for an endpoint, and with what Virtuoso needs.
"""

import re

import pytest
from msgspec.structs import replace

from tests.conftest import PREFIXES
from tests.form.test_forms import assert_rows, taken
from tests.support.http import oxigraph_behind
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.readings import readings_of
from triplescope.grounding.graph import Graph
from triplescope.grounding.query.layout import WIDTH, laid_out
from triplescope.grounding.query.patterns import block
from triplescope.grounding.query.probes import read_view

FLEET = """
:Tug rdfs:subClassOf :Ship .
:oslo a :Port ; rdfs:label "Oslo"@en, "Kristiania"@no ; :depth 11 ; :founded "1040"^^xsd:gYear .
:cork a :Port ; rdfs:label "Cork"@en ; :depth 9 ; :founded "0915"^^xsd:gYear .
:auk a :Ship ; :name "Auk" ; :home :oslo ; :calls :oslo, :cork ; :tons 1.5 ; :tag "old", "slow" ; :active true ;
  :built "1999-04-02"^^xsd:date ; :seen "2021-03-01T23:30:00-05:00"^^xsd:dateTime ; :code "7" ; :hasRig "gaff" .
:eel a :Ship ; :name "Éel" ; :home :oslo ; :tons 1.50 ; :active "1"^^xsd:boolean ; :code "x" ; :hasRig "a.b" ;
  :built "2005-11-30"^^xsd:date ; :seen "2021-03-02T01:00:00"^^xsd:dateTime ; :sold "2020-01-15", "2021" .
:ox a :Tug ; :name "Ox" ; :calls :cork ; :tons -2.5 ; :tag "new" ; :active false ; :code "10" ; :hasRig "50%" .
:log1 :about :auk ; :pages 3 .
"""
ROWS = {
    "SELECT Port.depth FROM Port WHERE Port = 'Oslo'": "11",
    "SELECT COUNT(*), SUM(depth), MIN(founded) FROM Port": "2 20 0915",
    "SELECT Port.label@no FROM Port": "Kristiania",
    "SELECT Ship.hasRig AS sails FROM Ship WHERE home IS NULL": "50%",
    "SELECT Ship FROM Ship WHERE tag != 'old' AND NOT (tons > 1 AND active)": "ox",
    "SELECT Ship FROM Ship WHERE home = 'Oslo' AND (tag = 'old' OR calls IS NULL)": "auk, eel",
    "SELECT home, COUNT(calls), SUM(tons), LIST(tag) FROM Ship WHERE name != 'Auk' GROUP BY home": "oslo 0 1.5 -, - 1 -2.5 new",
    "SELECT MAX(name), MIN(built), AVG(home.depth) FROM Ship": "Ox 1999-04-02 11",
    "SELECT COUNT(DISTINCT tons), COUNT(DISTINCT active) FROM Ship": "2 2",
    "SELECT Port FROM Ship JOIN Port ON calls = Port GROUP BY Port HAVING COUNT(*) > 1 ORDER BY COUNT(*) DESC": ["cork"],
    "SELECT name FROM Ship ORDER BY built, name DESC LIMIT 2 OFFSET 1": ["Éel", "Ox"],
    "SELECT Ship FROM Ship ORDER BY built DESC LIMIT 2 PER home": "auk, eel",
    "SELECT Ship FROM Ship WHERE code > 8 OR YEAR(built) < 2000": "auk, ox",
    "SELECT Port FROM Port WHERE depth > (SELECT AVG(depth) FROM Port) OR Port NOT IN (SELECT home FROM Ship)": "oslo, cork",
}  # fmt: skip
EDGES = {
    "SELECT ROUND(tons), ROUND(tons / 4, 2), CAST(tons AS INTEGER), ABS(tons) FROM Tug": "-3 -0.63 -2 2.5",
    "SELECT ROUND(depth / 7, 12), depth / 0, depth / (depth - 9) FROM Port WHERE depth = 9": "1.285714285714 - -",
    "SELECT CENTURY(founded), DECADE(founded), founded + 1 FROM Port": "1000 1040 1041, 900 910 916",
    "SELECT UPPER(home) || '!', LENGTH(name), SUBSTR(name, 2) FROM Ship WHERE name = 'Auk'": "OSLO! 3 uk",
    "SELECT NUMBER(code) FROM Ship WHERE 8 < code": "10",
    "SELECT Ship FROM Ship WHERE name < 'Ef'": "auk, eel",
    "SELECT Ship FROM Ship WHERE hasRig LIKE 'a.b' OR hasRig LIKE 'g.ff'": "eel",
    "SELECT Ship FROM Ship WHERE hasRig LIKE '%a_f%'": "auk",
    "SELECT Ship FROM Ship WHERE hasRig LIKE '%%'": "auk, eel, ox",
    "SELECT Ship FROM Ship WHERE active = true": "auk, eel",
    "SELECT Ship FROM Ship WHERE built = '2005-11'": "eel",
    "SELECT Ship FROM Ship WHERE built > '1999-4-2'": "eel",
    "SELECT Ship FROM Ship WHERE seen < '2021-03-02 02:00'": "eel",
    "SELECT Ship FROM Ship WHERE seen = '2021-03-01T23:30:00-05:00'": "auk",
    "SELECT Port FROM Port WHERE founded = '1040-01'": "oslo",
    "SELECT Port FROM Port WHERE founded <= '1040-01' AND founded >= '0915-01'": "oslo, cork",
    "SELECT Port FROM Port WHERE founded < '1040-01' AND founded > '0915-01'": "",
    "SELECT Ship FROM Ship WHERE built < seen AND built > home.founded AND built > home.depth": "auk, eel",
    "SELECT a, b FROM Ship a, Ship b WHERE a.seen < b.seen": "eel auk",
    "SELECT Ship FROM Ship WHERE seen IN (SELECT MAX(seen) FROM Ship)": "auk",
    "SELECT Ship FROM Ship WHERE built IN (SELECT MIN(built) FROM Ship)": "auk",
    "SELECT Ship FROM Ship WHERE tons IN (SELECT tons FROM Ship WHERE name = 'Auk')": "auk, eel",
    "SELECT DATE(seen), MONTH(built), DAY(built) FROM Ship WHERE name = 'Auk'": "2021-03-01 4 2",
    "SELECT MIN(sold), MAX(sold) FROM Ship": "2020-01-15 2021",
    "SELECT Ship, COALESCE(home.depth, code) FROM Ship": "auk 11, eel 11, ox 10",
    "SELECT Ship FROM Ship WHERE tons > 1 ORDER BY built LIMIT 1 PER tons": "auk",
    "SELECT Thing.pages FROM Thing WHERE Thing.about.name = 'Auk'": "3",
    "ASK FROM Ship GROUP BY home HAVING COUNT(*) > 2": False,
    "ASK FROM Ship GROUP BY home HAVING COUNT(*) > 1": True,
    "ASK * FROM Ship GROUP BY home HAVING SUM(tons) = 3": True,
    "ASK FROM Ship GROUP BY home HAVING COUNT(*) = 1 AND MAX(tons) > 0": False,
    "ASK FROM Ship HAVING COUNT(Ship) = 3": True,
    "ASK FROM Ship HAVING COUNT(*) = 1": False,
    "ASK COUNT(*) > 2 FROM Ship GROUP BY home": False,
    "ASK COUNT(*) > 1 FROM Ship GROUP BY home": True,
    "ASK tons > 2 FROM Ship": False,
    "SELECT FROM Ship GROUP BY home HAVING COUNT(*) > 1": "oslo",
}  # fmt: skip


@pytest.fixture
async def fleet(kept_graph):
    return await kept_graph(PREFIXES + FLEET)


@pytest.mark.parametrize("engine_kind", ["file", "endpoint", "as SQL"])
async def test_the_query_that_is_written(engine_kind, graph_of, turtle, serve, snapshot):
    graph = await graph_of(
        turtle(FLEET) if engine_kind == "file" else serve(oxigraph_behind(PREFIXES + FLEET)).url
    )
    if engine_kind == "as SQL":
        graph = Graph(graph.source, replace(graph.summary, runs_as_sql=True))
    view, written = await read_view(graph), []
    for form in ROWS:
        lines = (await readings_of(view, form))[0].sparql.splitlines()
        written += [f"# {form}", *(line for line in lines if line and not line.startswith("PREFIX"))]
    assert "\n".join(written) == snapshot


@pytest.mark.parametrize("forms", [ROWS, EDGES], ids=["usual", "edges"])
async def test_the_rows_that_it_gives(fleet, forms):
    for form, rows in forms.items():
        assert_rows(await taken(fleet, form), rows)


async def test_a_value_that_a_subquery_repeats_counts_once(fleet):
    homes = "SELECT home FROM Ship UNION ALL SELECT home FROM Ship"
    for test, rows in {"": "1 11", "depth = 9 OR": "2 20"}.items():
        form = f"SELECT COUNT(*), SUM(depth) FROM Port WHERE {test} Port IN ({homes})"
        assert_rows(await taken(fleet, form), rows)


EXTREMES = {
    "day": ['"9999-12-31"^^xsd:date', '"-10000-01-01"^^xsd:date'],
    "year": ['"12000"^^xsd:gYear', '"-20000"^^xsd:gYear'],
    "time": ['"9999-12-31T23:59:59Z"^^xsd:dateTime', '"0001-01-01T00:00:00Z"^^xsd:dateTime'],
    "size": ['"INF"^^xsd:double', '"-INF"^^xsd:double'],
    "sign": ['"😀"', '"\\uFFFDz"'],
}


@pytest.mark.parametrize("engine", ["oxigraph", "jena"], indirect=True)
async def test_the_extreme_of_one_value_and_a_null_is_that_value(graph_of, turtle, engine):
    text = ':odd a :Log ; :book 2 ; :size "NaN"^^xsd:double . :blank2 a :Log ; :book 2 .'
    for book in (0, 1):
        cells = " ; ".join(f":{name} {terms[book]}" for name, terms in EXTREMES.items())
        text += f" :full{book} a :Log ; :book {book} ; {cells} . :blank{book} a :Log ; :book {book} ."
    rows = [
        "0 9999-12-31 12000 9999-12-31T23:59:59Z INF 😀",
        "1 -10000-01-01 -20000 0001-01-01T00:00:00Z -INF \ufffdz",
        "2 - - - - -",
    ]
    for source in (turtle(text), engine(PREFIXES + text)):
        graph = await graph_of(source)
        for function in ("MIN", "MAX"):
            totals = ", ".join(f"{function}({name})" for name in EXTREMES)
            assert_rows(
                await taken(graph, f"SELECT book, {totals} FROM Log GROUP BY book ORDER BY book"), rows
            )


async def test_extremes_among_dates_of_any_age(graph_of, turtle):
    text = """:a a :Age ; :era 1 ; :start "-13798000000"^^xsd:gYear ; :end "-4500000000"^^xsd:gYear .
    :b a :Age ; :era 1 ; :end "-2500000"^^xsd:gYear, "2020-01-01"^^xsd:date, "900000"^^xsd:gYear ."""
    form = "SELECT MAX(start), MIN(Age.end), MAX(Age.end) FROM Age GROUP BY era"
    assert_rows(await taken(await graph_of(turtle(text)), form), "-13798000000 -4500000000 900000")


async def test_a_date_with_no_time_is_a_moment_on_plain_oxigraph(graph_of, serve):
    text = ':a a :Log ; :at "2020-01-02"^^xsd:date . :b a :Log ; :at "2020-01-01T10:00:00Z"^^xsd:dateTime .'
    graph = await graph_of(serve(oxigraph_behind(PREFIXES + text)).url)
    assert_rows(await taken(graph, "SELECT Log FROM Log WHERE at > '2020-01-01 12:00'"), "a")


async def test_a_text_comes_in_one_language(graph_of, turtle):
    text = ':oslo a :Port ; rdfs:label "Oslo" ; :motto "steady"@en, "enig"@no, "fast"@no .'
    graph = await graph_of(turtle(text))
    assert_rows(await taken(graph, "SELECT Port.motto FROM Port"), "steady")
    assert_rows(await taken(graph, "SELECT Port.motto@no FROM Port"), "enig, fast")


async def test_the_table_of_all_things_has_those_with_no_class(graph_of, turtle):
    graph = await graph_of(turtle(":a a :Port ; :depth 1 . :b :pages 3 ."))
    assert_rows(await taken(graph, "SELECT Thing, Thing.pages FROM Thing"), "a -, b 3")


async def test_an_engine_that_runs_sql_is_given_no_missing_argument(fleet):
    graph = Graph(fleet.source, replace(fleet.summary, runs_as_sql=True))
    form = "SELECT Ship, tag || home.label FROM Ship"
    (reading, *_) = await readings_of(await read_view(graph), form)
    assert re.search(r"IF\(\s*BOUND\(\?\w+\)\s+&& BOUND", reading.sparql), reading.sparql


async def test_what_has_no_meaning_is_refused(fleet):
    for column, message in {
        "ROUND(tons, 13)": "from 0 to 12 digits",
        "ROUND(tons, tons)": "from 0 to 12 digits",
        "PROPERTY(tons)": "PROPERTY takes",
        "PROPERTY(1)": "PROPERTY takes",
        "CASE WHEN tons > 'heavy' THEN 1 END": "not a number",
    }.items():
        with pytest.raises(BadInput, match=message):
            await taken(fleet, f"SELECT {column} FROM Ship")
    with pytest.raises(BadInput, match="ASK in a UNION"):
        await taken(fleet, "ASK FROM Ship UNION ASK FROM Port")


A, B, C = (f"?{letter * 45}" for letter in "abc")


@pytest.mark.parametrize(
    ("line", "lines"),
    [
        ("((?a))", ["(?a)"]),
        ("(?a) F((?a + 1), (?b) * 2, ({ }))", ["(?a) F(?a + 1, (?b) * 2, { })"]),
        (f"  {A} || {B} || ?cd", [f"  {A}", f"  || {B}", "  || ?cd"]),
        (f"  {A} || {B} +?c", [f"  {A} || {B} +?c"]),
        (f"{A} && {B} || {C} = 1", [f"{A} && {B}", f"|| {C} = 1"]),
        (
            f"SELECT ?x ?y (1 AS {A}) (2 AS {B}) WHERE {{",
            ["SELECT ?x ?y", f"  (1 AS {A})", f"  (2 AS {B})", "WHERE {"],
        ),
        (f"ORDER BY DESC({A}) ASC({B})", [f"ORDER BY DESC({A})", f"  ASC({B})"]),
        (f"BIND(1) F({A}, {B}, {C})", ["BIND(1) F(", f"  {A},", f"  {B},", f"  {C}", ")"]),
        (f"F({A}{'a' * 60})", [f"F({A}{'a' * 60})"]),
    ],
)
def test_a_long_line_is_broken_at_its_loosest_joints(line, lines):
    assert laid_out([line]).splitlines() == lines


def test_a_block_is_one_line_while_that_fits():
    assert [len(block("ASK", ["x" * (WIDTH - spare)])) for spare in (6, 5)] == [1, 3]
