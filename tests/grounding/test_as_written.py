"""Queries on files see each literal as the file wrote it, and still compute with its value."""

import random

import pyoxigraph as ox
import pytest

from tests.conftest import EX
from tests.form.test_forms import assert_rows, taken
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files.language_tags import LanguageTags, usual_spellings
from triplescope.grounding.model.terms import to_ntriples
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.model.worker_messages import Spellings
from triplescope.grounding.results.native import from_native
from triplescope.grounding.sources import local
from triplescope.grounding.sources.engine.evaluate import evaluate
from triplescope.grounding.sources.engine.marks import with_marks, written

P = f"PREFIX : <{EX}> PREFIX xsd: <{XSD}> "
BINS = """
:a :code 007, 7 ; :depth "12"^^xsd:short ; :cost 2.50 ; :full "0"^^xsd:boolean ; :name "bin"@pt-BR ;
   :seen "2021-05-01T08:00:00.500+00:00"^^xsd:dateTime ; :mass 1.5E3 ; :keeps "P24M"^^xsd:duration .
:b :code 8 ; :depth "9"^^xsd:short ; :cost 10.0 ; :full "1"^^xsd:boolean ; :name "tub"@en ; :size 12 .
:c :cost 2.5 ; :says <<( :a :cost 3.0 )>> .
"""
ANSWERS = {
    "SELECT ?o { :a :code ?o }": "007 integer|7 integer",
    "SELECT (COUNT(DISTINCT ?o) AS ?n) { ?s :cost ?o }": "3 integer",
    "SELECT ?s { ?s :cost 2.50 }": "a",
    "SELECT ?s { ?s :cost 2.5 }": "c",
    "SELECT ?s { ?s :code 08 }": "",
    'SELECT ?s { VALUES ?o { "9"^^xsd:short } ?s :depth ?o }': "b",
    "SELECT ?s { ?s :cost ?o FILTER(?o = 2.5) }": "a|c",
    "SELECT ?s { ?s :cost ?o FILTER(?o IN (10)) }": "b",
    "SELECT ?s { ?s :cost ?o FILTER(sameTerm(?o, 2.50)) }": "a",
    "SELECT ?s { ?s :cost ?o FILTER(STR(?o) = '10.0') }": "b",
    "SELECT ?s { ?s :depth ?d . ?t :size ?z FILTER(?d = ?z) }": "a",
    "SELECT ?s { ?s :full ?o FILTER(?o) }": "b",
    "SELECT ?s { ?s :full ?o FILTER(IF(?o, false, true)) }": "a",
    "SELECT ?s { ?s ?p ?o FILTER(DATATYPE(?o) = xsd:short) }": "a|b",
    "SELECT ?o { ?s ?p ?o FILTER(CONTAINS(?o, '0') || LANGMATCHES(LANG(?o), '*')) }": "bin pt-BR|tub en",
    "SELECT (LANG(?o) AS ?l) { :a :name|:cost ?o }": "|pt-BR",
    "SELECT ?s { ?s :name ?o FILTER(LANG(?o) = 'pt-BR' && 'pt-br' = LANG(?o)) }": "a",
    "SELECT ?s { VALUES ?l { 'pt-BR' } ?s :name ?o FILTER(LANG(?o) IN (?l)) }": "a",
    "SELECT ?o { ?s :depth ?o } ORDER BY ?o LIMIT 1": "9 short",
    "SELECT (SUM(?o) AS ?n) { ?s :cost ?o }": "15 decimal",
    "SELECT (YEAR(?o) AS ?n) { ?s :seen ?o }": "2021 integer",
    "SELECT ?s { { SELECT (MAX(?o) AS ?m) { ?t :cost ?o } } ?s :cost ?m }": "b",
    "SELECT (MIN(?o) AS ?m) { ?s :depth|:size ?o }": "9 short",
    "SELECT (MAX(?o) AS ?m) { ?s :code ?o }": "8 integer",
    "SELECT ?o { ?s :depth ?o } GROUP BY ?o HAVING(?o > 10)": "12 short",
    "SELECT (?y + 1 AS ?z) { { SELECT (SAMPLE(?x) AS ?y) { :b :cost ?o BIND(?o AS ?x) } } }": "11 decimal",
    "SELECT (COALESCE(?none, 0.0) AS ?x) (?x + 1 AS ?y) {}": "0.0 decimal,1 decimal",
    "SELECT (?o * 2 AS ?x) { ?o ^:depth :b }": "18 integer",
    "SELECT ?s { BIND(STRDT('12', xsd:short) AS ?o) ?s :depth ?o }": "a",
    "SELECT ?s { ?s :depth [] FILTER NOT EXISTS { ?s :cost ?o FILTER(?o > 5) } }": "a",
    "SELECT (GROUP_CONCAT(DISTINCT ?o) AS ?x) { :b :cost ?o }": "10.0",
    "SELECT ?o (?o + 1 AS ?x) { :c :says <<( :a :cost ?o )>> }": "3.0 decimal,4 decimal",
    "SELECT (OBJECT(?t) + 1 AS ?x) { :c :says ?t }": "4 decimal",
}


def shown(term):
    return f"{term.value.removeprefix(EX)} {term.language or term.datatype.removeprefix(XSD)}".strip()


async def test_terms_are_as_written_and_values_still_count(source_of, turtle):
    source = source_of(turtle(BINS))
    for query, expected in ANSWERS.items():
        rows = (await source.run(P + query)).rows
        assert "|".join(sorted(",".join(map(shown, row)) for row in rows)) == expected, query


@pytest.mark.parametrize("in_memory_bytes", [local.IN_MEMORY_BYTES, 0])
async def test_an_export_has_the_literals_of_the_file(source_of, turtle, monkeypatch, in_memory_bytes):
    monkeypatch.setattr(local, "IN_MEMORY_BYTES", in_memory_bytes)
    file = turtle(BINS)
    expected = {
        to_ntriples(from_native(quad.object)).replace("pt-br", "pt-BR") for quad in ox.parse(path=file)
    }
    for _ in ("read", "from the cache"):
        source = source_of(file)
        for query in ("CONSTRUCT WHERE { ?s ?p ?o }", "DESCRIBE :a :b :c"):
            assert {to_ntriples(row[2]) for row in (await source.run(P + query)).rows} == expected
        await source.close()


async def test_numbers_of_any_length_are_numbers(source_of, turtle):
    big = 10**21
    source = source_of(turtle(f":a :n {big} . :b :n {big + 1} . :c :n {big}.0 . :d :n 4 . :e :n 'four' ."))
    for condition, expected in {
        "isNumeric(?n)": "abcd",
        "?n = ?m": "ac",
        "?n != ?m && isNumeric(?n)": "bd",
        "?n IN (4, ?m, :a)": "acd",
        "?n NOT IN (?m, 4) && isNumeric(?n)": "b",
        "xsd:double(?n) > 1e20": "abc",
    }.items():
        found = await source.run(P + f"SELECT ?s {{ :a :n ?m . ?s :n ?n FILTER({condition}) }} ORDER BY ?s")
        assert "".join(map(shown, found.column("s"))) == expected, condition


async def test_a_query_that_cannot_be_rewritten_is_refused_and_not_answered_wrongly(source_of, turtle):
    with pytest.raises(BadInput, match="Syntax error"):
        await source_of(turtle(BINS)).run(P + "SELECTDISTINCT ?s { ?s :cost ?o FILTER(?o > 1) }")


async def test_a_file_joins_an_endpoint_by_value(source_of, turtle, oxigraph):
    shelves = oxigraph(turtle(':top :fits "12"^^xsd:short . :low :fits 2.50 .', "shelves.ttl"))
    many = "".join(f":x{n} :depth {n + 100} ; :cost {n}.75 ." for n in range(300))
    federation = source_of(turtle(BINS + many), shelves)
    for link, expected in (":depth", ["a"]), (":cost", ["a", "c"]):
        found = await federation.run(P + f"SELECT ?s {{ ?shelf :fits ?n . ?s {link} ?n }} ORDER BY ?s")
        assert list(map(shown, found.column("s"))) == expected


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (ox.RdfFormat.TURTLE, """ "a"@sr-Latn, 'b'@sr-Latn, "c"@sr-latn, "d"@de, "e"@de, "f"@DE, "g@FR" """),
        (ox.RdfFormat.RDF_XML, '<p xml:lang="sr-Latn">a</p><p xml:lang="de">b</p>'),
        (ox.RdfFormat.JSON_LD, '{"@value": "a", "@language": "sr-Latn"}'),
        (ox.RdfFormat.JSON_LD, '{"label": {"sr-Latn": "a", "de": "en-GB"}}'),
    ],
)
def test_a_tag_has_its_most_common_spelling_wherever_the_blocks_end(syntax, text):
    for cut in range(len(text)):
        tags = LanguageTags()
        for block in (text[:cut], text[cut:]):
            tags.watch(block.encode(), syntax)
        assert usual_spellings([tags.counts]) == {"sr-latn": "sr-Latn"}, cut


def random_literal(rng):
    def pick(*choices):
        return "".join(rng.choice(each.split("|")) for each in choices)

    number = pick(
        "||-|+", "0|00|1|12|007|16777217|99999999999999999999", "||.|.0|.5|.50|.1234567", "|||e0|E-7"
    )
    year, zone = pick("2020|0000|-0000|-0044|12020|02020"), pick("|Z|+00:00|-00:00|+01:00")
    time = pick("10:00:00|24:00:00", "|.0|.50|.5")
    name, text = rng.choice(
        [
            *((name, number) for name in ("integer", "decimal", "double", "float", "int", "unsignedByte")),
            *((name, f"{year}-01-31T{time}{zone}") for name in ("dateTime", "dateTimeStamp")),
            ("date", f"{year}-12-01{zone}"),
            ("time", time + zone),
            ("gYear", year + zone),
            ("boolean", pick("0|1|true|false")),
            (pick("duration|dayTimeDuration"), pick("P1D|PT24H|PT90M|PT1.50S|-PT0S")),
        ]
    )
    return ox.Literal(text, datatype=ox.NamedNode(XSD + name))


def test_random_literals_come_back_whole_and_have_the_value_that_the_bare_engine_gives_them():
    rng, link = random.Random(22), ox.NamedNode(EX + "p")
    quads = [ox.Quad(ox.NamedNode(f"{EX}{n:04}"), link, random_literal(rng)) for n in range(1_500)]
    bare, marked, spellings = ox.Store(), ox.Store(), Spellings()
    bare.extend(quads)
    marked.extend(with_marks(iter(quads), spellings))
    rows = evaluate(marked, "SELECT ?o { ?s ?p ?o } ORDER BY ?s", spellings)
    assert [to_ntriples(written({}, row[0])) for row in rows] == [str(quad.object) for quad in quads]
    for expression in ("?o + 1", "?o < 1.5", "!?o", "YEAR(?o)", "TZ(?o)", "xsd:integer(?o)"):
        query = P + f"SELECT ({expression} AS ?x) {{ ?s :p ?o }} ORDER BY ?s"
        ours, theirs = evaluate(marked, query, spellings), evaluate(bare, query)
        assert [row[0] for row in ours] == [row[0] for row in theirs], expression


LAMPS = """
:a a :Lamp ; :cost 2.50 ; :lit "1"^^xsd:boolean ; :watts 9.0 .
:b a :Lamp ; :cost 2.5 ; :lit true ; :watts 9.0 .
:c a :Lamp ; :cost 4.0 ; :lit false ; :watts 6.50 .
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--by", "cost"], ["2.5,2", "4,1"]),
        (["--by", "watts"], ["6.50,1", "9.0,2"]),
        (["--by", "lit"], ["false,1", "true,2"]),
        (["--where", "lit=true"], [f"{EX}a,2.50,1,9.0", f"{EX}b,2.5,true,9.0"]),
    ],
)
def test_a_table_shows_literals_as_written_and_groups_them_by_value(cli, turtle, arguments, expected):
    ran = cli("instances", ":Lamp", "-s", turtle(LAMPS), "--format", "csv", *arguments)
    assert ran.out.splitlines()[1:] == expected


async def test_a_form_takes_two_spellings_for_one_value(graph_of, turtle):
    graph = await graph_of(turtle(LAMPS))
    for form, expected in {
        "SELECT COUNT(DISTINCT Lamp.cost) FROM Lamp": "2",
        "SELECT Lamp FROM Lamp WHERE Lamp.lit = 'true'": "a, b",
        "SELECT Lamp FROM Lamp WHERE Lamp.lit = 1": "a, b",
        "SELECT Lamp FROM Lamp WHERE Lamp.cost = 2.5": "a, b",
        "SELECT Lamp FROM Lamp WHERE Lamp.cost IN (4, 7)": "c",
        "SELECT Lamp FROM Lamp WHERE Lamp.cost = (SELECT MIN(Lamp.cost) FROM Lamp)": "a, b",
        "SELECT DISTINCT Lamp.cost FROM Lamp": "2.5, 4",
    }.items():
        assert_rows(await taken(graph, form), expected)
