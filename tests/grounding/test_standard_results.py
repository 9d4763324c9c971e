"""On files, expressions and aggregates give the standard's result where bare Oxigraph does not."""

import pyoxigraph as ox
import pytest

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sources.engine import rewrite
from triplescope.grounding.sources.engine.evaluate import evaluate

PROLOGUE = f"PREFIX xsd: <{XSD}> PREFIX : <urn:x:> "


def shown(term):
    if not isinstance(term, ox.Literal):
        return term and str(term)
    kind = term.language or term.datatype.value.removeprefix(XSD)
    return term.value if kind == "string" else f"{term.value} {kind}"


def rows(query, data=""):
    store = ox.Store()
    store.load(PROLOGUE + data, ox.RdfFormat.TRIG)
    return [tuple(map(shown, row)) for row in evaluate(store, PROLOGUE + query)]


def value(expression):
    return rows(f"SELECT ({expression} AS ?value) {{}}")[0][0]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0/2.5", "0 decimal"),
        ("0.0 / 2.5", "0 decimal"),
        ("(1/3)*0.5", "0.166666666666666666 decimal"),
        ("-(1/3*0.5)", "-0.166666666666666666 decimal"),
        ("2 -0/2.5*4", "2 decimal"),
        ("10 - 0/2.5 - 3", "7 decimal"),
        ("10000000000/3.333333333333333333", "3000000000.0000000003 decimal"),
        ("ROUND(100 * ROUND(0/2.5 + 1/3*0.75 * 8))", "200 decimal"),
        ("1 + COALESCE(0/2.5, 7)", "1 decimal"),
        ("0/2.5 + 1e0", "1 double"),
        ('0/2.5 + "0.1"^^xsd:float', "0.1 float"),
        ("(0/2.5 - 1e0) / 0", "-INF double"),
        ("(0/2.5) / 0e0", "NaN double"),
        ('"0"^^xsd:int/2.5', "0 decimal"),
        (f'"0"^^<{XSD}integer> # a comment\n/2.5', "0 decimal"),
        ("9223372036854775807 + 1", "9223372036854775808 integer"),
        ("0.5000000000000000000001 * 2", "1 decimal"),
        ("1/0", None),
        ("1.5/0.0", None),
        ('"2" * 1.5', None),
        ('"two"^^xsd:integer * 1.5', None),
        (":a * 1.5", None),
        ("?unbound * 1.5", None),
        ("xsd:int(9007199254740993.5)", "9007199254740993 integer"),
    ],
)
def test_arithmetic(expression, expected):
    assert value(expression) == expected


def typed(text):
    """SPARQL for "2020-01-01 date + P1D duration"."""
    first, first_type, sign, second, second_type = text.split()
    return f'"{first}"^^xsd:{first_type} {sign} "{second}"^^xsd:{second_type}'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("2024-02-01 date + P30D dayTimeDuration", "2024-03-02 date"),
        ("2024-03-01+02:00 date - PT1H dayTimeDuration", "2024-02-29+02:00 date"),
        ("2024-01-31 date + P1M yearMonthDuration", "2024-02-29 date"),
        ("2024-02-29 date - P1Y yearMonthDuration", "2023-02-28 date"),
        ("-0044-03-15 date + P1D dayTimeDuration", "-0044-03-16 date"),
        ("9999-12-31 date + P1D dayTimeDuration", "10000-01-01 date"),
        ("2023-12-31T23:59:59.5Z dateTime + PT0.75S dayTimeDuration", "2024-01-01T00:00:00.25Z dateTime"),
        ("P1D dayTimeDuration + 2024-02-28 date", "2024-02-29 date"),
        ("P1DT2H dayTimeDuration * 1.5 decimal", "P1DT15H dayTimeDuration"),
        ("P1Y yearMonthDuration / -4 integer", "-P3M yearMonthDuration"),
        ("P1D dayTimeDuration / PT90M dayTimeDuration", "16 decimal"),
        ("P1D dayTimeDuration / 0 integer", None),
        ("2023-02-30 date + P1D dayTimeDuration", None),
        ("2024-02-01 date + P1Y dayTimeDuration", None),
        ("2024-02-01 date + 1 integer", None),
    ],
)
def test_dates_and_durations(expression, expected):
    assert value(typed(expression)) == expected


def test_a_difference_of_moments_can_be_divided():
    difference = typed("2024-01-02T00:00:00+02:00 dateTime - 2024-01-01T00:00:00Z dateTime")
    assert value(f'({difference}) / "PT1H"^^xsd:dayTimeDuration') == "22 decimal"


def test_arithmetic_is_mended_in_every_clause():
    query = """SELECT ?key (SUM(?n/2.5) / 1.5 AS ?share) {
        { SELECT ?s (?m/2.5 AS ?n) { ?s :n ?m } } BIND(?n/2.5 AS ?b)
        FILTER(?b/2.5 = 0) FILTER EXISTS { ?s :n ?o FILTER(?o/2.5 = 0) }
    } GROUP BY (?n/2.5 AS ?key) HAVING(SUM(?n)/2.5 = 0) ORDER BY DESC(?key/2.5)"""
    assert rows(query, ":a :n 0 . :b :n 0 . :c :n 1 .") == [("0 decimal", "0 decimal")]


def test_long_and_deep_expressions_stay_small():
    assert value("0/2.5" + " + 1" * 1_500) == "1500 decimal"
    assert value("ABS(1 * " * 40 + "0/2.5" + ")" * 40) == "0 decimal"


def test_a_query_that_needs_nothing_is_not_parsed(monkeypatch):
    monkeypatch.setattr(rewrite, "parse", None)
    query = 'SELECT (COUNT(*) AS ?n) { ?s a/:P279* <http://a.example/1/2> ; :b-c "1/2" } # 1 + 2'
    assert rows(query) == [("0 integer",)]


async def test_a_file_gets_the_rewrites_and_errors_name_the_line_as_written(source_of, turtle):
    source = source_of(turtle("<urn:a> <urn:n> 0 ."))
    assert (await source.run("SELECT (?n/2.5 AS ?x) { ?s ?p ?n }")).rows[0][0].value == "0"
    with pytest.raises(BadInput, match="line 4"):
        await source.run("SELECT (ABS(\n?n\n)/2.5 AS ?x) {\n?s nowhere:p ?n }")
